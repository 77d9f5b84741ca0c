#include "base/threads.h"

#include "base/arena.h"

#include <stdatomic.h>
#include <stdlib.h>

struct thread {
    pthread_t handle;
    ca_thread_fn *work;
    void *context;
    size_t number;
};

static void *start(void *argument)
{
    struct thread *thread = argument;
    thread->work(thread->context, thread->number);
    return NULL;
}

void ca_run_threads(size_t count, ca_thread_fn *work, void *context)
{
    struct thread *threads = ca_calloc(count, sizeof *threads);
    size_t started = 1;
    for (; started < count; started++) {
        threads[started] = (struct thread){.work = work, .context = context, .number = started};
        if (pthread_create(&threads[started].handle, NULL, start, &threads[started]))
            break; /* those that did start share the work */
    }
    work(context, 0);
    for (size_t i = 1; i < started; i++)
        pthread_join(threads[i].handle, NULL);
    free(threads);
}

struct loop {
    atomic_size_t next;
    size_t items;
    ca_item_fn *work;
    void *context;
};

static void take_items(void *context, size_t thread)
{
    struct loop *loop = context;
    for (size_t item; (item = atomic_fetch_add(&loop->next, 1)) < loop->items;)
        loop->work(loop->context, item, thread);
}

void ca_parallel_for(size_t threads, size_t items, ca_item_fn *work, void *context)
{
    struct loop loop = {.items = items, .work = work, .context = context};
    ca_run_threads(CA_MIN(threads, items), take_items, &loop);
}

static void *do_task(void *argument)
{
    const struct ca_task *task = argument;
    task->work(task->context);
    return NULL;
}

void ca_start_task(struct ca_task *task)
{
    task->is_started = !pthread_create(&task->thread, NULL, do_task, task);
}

void ca_finish_task(struct ca_task *task)
{
    if (task->is_started)
        pthread_join(task->thread, NULL);
    else
        do_task(task);
}

size_t ca_least_rows_in_part = 50000;

struct parts {
    size_t rows, count;
    ca_part_fn *work;
    void *context;
};

static void take_part(void *context, size_t part, size_t thread)
{
    const struct parts *parts = context;
    (void)thread;
    parts->work(parts->context, parts->rows * part / parts->count,
                parts->rows * (part + 1) / parts->count, part);
}

size_t ca_parallel_parts(size_t threads, size_t count, ca_part_fn *work, void *context)
{
    size_t most = CA_MIN(CA_MIN(threads, CA_MOST_PARTS), count / ca_least_rows_in_part);
    struct parts parts = {count, CA_MAX(most, 1), work, context};
    ca_parallel_for(threads, parts.count, take_part, &parts);
    return parts.count;
}
