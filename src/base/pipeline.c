#include "base/pipeline.h"

#include "base/arena.h"
#include "base/threads.h"

#include <pthread.h>
#include <stdlib.h>

struct slot {
    size_t memory;
    bool is_done;
};

struct flow {
    const struct ca_pipeline *pipeline;
    pthread_mutex_t taking; /* held from taking an item until it is admitted, to keep the order */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct slot *slots;
    size_t slot_count, taken, committed, memory_in_use;
    bool is_exhausted, is_stopped, is_committing;
};

static bool await_free_slot(struct flow *flow)
{
    pthread_mutex_lock(&flow->lock);
    while (!flow->is_stopped && flow->taken - flow->committed == flow->slot_count)
        pthread_cond_wait(&flow->changed, &flow->lock);
    bool goes_on = !flow->is_stopped;
    pthread_mutex_unlock(&flow->lock);
    return goes_on;
}

static void admit(struct flow *flow, size_t slot, size_t memory)
{
    pthread_mutex_lock(&flow->lock);
    while (!flow->is_stopped && flow->memory_in_use &&
           flow->memory_in_use + memory > flow->pipeline->memory)
        pthread_cond_wait(&flow->changed, &flow->lock);
    flow->memory_in_use += memory;
    flow->slots[slot].memory = memory;
    flow->taken++;
    pthread_mutex_unlock(&flow->lock);
}

static bool take(struct flow *flow, size_t *slot)
{
    pthread_mutex_lock(&flow->taking);
    size_t memory = 0;
    *slot = flow->taken % flow->slot_count;
    flow->is_exhausted = flow->is_exhausted || !await_free_slot(flow) ||
                         !flow->pipeline->take(flow->pipeline->context, *slot, &memory);
    bool has_item = !flow->is_exhausted;
    if (has_item)
        admit(flow, *slot, memory);
    pthread_mutex_unlock(&flow->taking);
    return has_item;
}

static void release_memory(struct flow *flow, struct slot *slot)
{
    flow->memory_in_use -= slot->memory;
    slot->memory = 0;
    pthread_cond_broadcast(&flow->changed);
}

/* Whoever finds the oldest item done commits it, and those after it, while the others work on. */
static void finish(struct flow *flow, size_t finished)
{
    pthread_mutex_lock(&flow->lock);
    flow->slots[finished].is_done = true;
    if (!flow->pipeline->holds_memory_to_commit)
        release_memory(flow, &flow->slots[finished]);
    while (!flow->is_committing && !flow->is_stopped &&
           flow->slots[flow->committed % flow->slot_count].is_done) {
        size_t slot = flow->committed % flow->slot_count;
        flow->is_committing = true;
        pthread_mutex_unlock(&flow->lock);
        bool goes_on = flow->pipeline->commit(flow->pipeline->context, slot);
        pthread_mutex_lock(&flow->lock);
        flow->is_committing = flow->slots[slot].is_done = false;
        flow->is_stopped = !goes_on;
        flow->committed++;
        release_memory(flow, &flow->slots[slot]);
    }
    pthread_mutex_unlock(&flow->lock);
}

static void run_thread(void *context, size_t thread)
{
    struct flow *flow = context;
    for (size_t slot; take(flow, &slot);) {
        flow->pipeline->work(flow->pipeline->context, slot, thread);
        finish(flow, slot);
    }
}

bool ca_run_pipeline(const struct ca_pipeline *pipeline, size_t threads)
{
    struct flow flow = {pipeline,
                        PTHREAD_MUTEX_INITIALIZER,
                        PTHREAD_MUTEX_INITIALIZER,
                        PTHREAD_COND_INITIALIZER,
                        ca_calloc(ca_slot_count(threads), sizeof *flow.slots),
                        ca_slot_count(threads)};
    ca_run_threads(threads, run_thread, &flow);
    free(flow.slots);
    return !flow.is_stopped;
}
