/*
 * One pass over the ranks of an input. Threads load and visit as many ranks at once as memory
 * allows, and the results are committed in rank order.
 */
#include "base/arena.h"
#include "base/log.h"
#include "base/paging.h"
#include "base/pipeline.h"
#include "engine/mpi/ranks.h"
#include "engine/rank_status.h"

struct slot {
    struct ca_arena arena;
    struct ca_rank_status status;
    struct ca_rank_data *kept;
};

/* A rank or log to read. `position` is its place in the pass, among those of all processes. */
struct work_item {
    const struct ca_source *source;
    uint64_t position;
};

typedef CA_VEC(struct work_item) work_list;

struct pass_state {
    struct ca_rank_tally tally;
    const struct ca_pass *pass;
    struct ca_load_request request;
    work_list wanted; /* of this process */
    size_t next, done;
    struct slot *slots;
    struct ca_arena *rank_arenas;   /* one for each thread */
    struct ca_exchange exchange;    /* under MPI, what became of each rank */
    struct ca_arena *lone_arena;    /* if the lone rank is to be kept */
    struct ca_rank_data *lone_rank; /* if it was kept, and serves this pass */
};

static bool take_rank(void *context, size_t slot, size_t *memory)
{
    struct pass_state *state = context;
    if (state->next == state->wanted.count)
        return false;
    const struct ca_source *source = state->slots[slot].status.source =
        state->wanted.items[state->next++].source;
    *memory = ca_memory_to_read(source);
    return true;
}

static struct ca_rank_data *load(struct pass_state *state, struct slot *slot,
                                 struct ca_arena *arena)
{
    struct ca_input *input = state->tally.input;
    if (state->lone_rank) {
        const struct ca_source *source = slot->status.source;
        slot->status = input->was_read || !input->early_status
                           ? (struct ca_rank_status){source, CA_LOADED, .world_size = CA_NULL32}
                           : *input->early_status;
        slot->status.source = source;
        return state->lone_rank;
    }
    struct ca_rank_data *data =
        ca_read_rank(input, &state->request, state->lone_arena ? state->lone_arena : arena,
                     &slot->arena, &slot->status);
    if (state->lone_arena)
        input->lone_rank = data;
    return data;
}

static void load_and_visit(void *context, size_t slot_number, size_t thread)
{
    struct pass_state *state = context;
    struct slot *slot = &state->slots[slot_number];
    bool is_kept = state->pass->commit_reads_rank;
    struct ca_arena *arena = is_kept ? &slot->arena : &state->rank_arenas[thread];
    bool is_paged = ca_page_if_large(state->tally.input, slot->status.source);
    struct ca_rank_data *data = load(state, slot, arena);
    slot->kept = is_kept ? data : NULL;
    if (data) {
#ifdef CA_CHECK_READS
        ca_hide_unneeded(data, &state->pass->needs);
#endif
        size_t count = state->request.threads;
        state->pass->visit(state->pass->context, data, slot_number,
                           (struct ca_thread_range){thread * count, count});
    }
    if (is_paged)
        ca_end_paging();
    if (!is_kept)
        ca_arena_reset(arena);
}

static bool commit_rank(void *context, size_t slot_number)
{
    struct pass_state *state = context;
    struct slot *slot = &state->slots[slot_number];
    ca_tally_rank(&state->tally, &slot->status);
    bool goes_on = slot->status.result != CA_LOADED ||
                   state->pass->commit(state->pass->context, slot->kept, slot_number);
    ca_arena_reset(&slot->arena);
    ca_progress("Reading ranks", goes_on ? ++state->done : SIZE_MAX, state->wanted.count);
    return goes_on;
}

static bool queue_rank(void *context, size_t slot_number)
{
    struct pass_state *state = context;
    struct slot *slot = &state->slots[slot_number];
    uint64_t position = state->wanted.items[state->done++].position;
    struct ca_packer packet = ca_packer_in(&slot->arena);
    ca_pack_rank_status(&packet, &slot->status);
    if (slot->status.result == CA_LOADED)
        state->pass->pack(state->pass->context, slot_number, position, &packet);
    ca_queue_packet(&state->exchange, CA_LEADER, position, &packet);
    ca_arena_reset(&slot->arena);
    return true;
}

/* How many ranks will be in memory together, at most. Any other threads can help with those. */
static size_t count_at_once(const struct pass_state *state, size_t memory)
{
    size_t smallest = SIZE_MAX, count = state->tally.input->resources->jobs;
    CA_FOR (item, &state->wanted)
        smallest = CA_MIN(smallest, ca_memory_to_read(item->source) + 1);
    count = CA_MIN(count, CA_MIN(state->wanted.count, memory / smallest));
    return CA_MAX(count, 1);
}

static bool read_wanted(struct pass_state *state, bool (*commit)(void *context, size_t slot))
{
    const struct ca_resources *resources = state->tally.input->resources;
    struct ca_pipeline pipeline = {
        .context = state,
        .take = take_rank,
        .work = load_and_visit,
        .commit = commit,
        .memory = ca_memory_for_ranks(resources),
        .holds_memory_to_commit = state->pass->commit_reads_rank,
    };
    size_t at_once = count_at_once(state, pipeline.memory);
    state->request.threads = resources->jobs / at_once;
    bool completed = ca_run_pipeline(&pipeline, at_once);
    for (size_t i = 0; i < resources->jobs; i++)
        ca_arena_free(&state->rank_arenas[i]);
    return completed;
}

/* The leader sends each work item to the process that was chosen to read its source. */
static void distribute_work(struct pass_state *state)
{
    struct ca_input *input = state->tally.input;
    work_list own = {0};
    CA_FOR (item, &state->wanted) {
        if (item->source->reader.process == CA_LEADER) {
            CA_PUSH(input->arena, &own, *item);
            continue;
        }
        struct ca_packer packet = ca_packer_in(&state->exchange.arena);
        ca_pack_int(&packet, (int64_t)item->position);
        ca_pack_source(&packet, item->source);
        ca_queue_packet(&state->exchange, item->source->reader.process, item->position, &packet);
    }
    ca_run_exchange(&state->exchange, CA_FROM_LEADER);
    for (struct ca_unpacker packet; ca_next_packet(&state->exchange, &packet);) {
        uint64_t position = (uint64_t)ca_unpack_int(&packet);
        const struct ca_source *source = ca_unpack_source(&packet, input);
        CA_PUSH(input->arena, &own, (struct work_item){source, position});
        if (state->pass->wants && !source->is_log)
            state->pass->wants(state->pass->context, source->rank);
    }
    state->wanted = own;
}

/* All processes read at once, and the leader then commits what they made, in rank order. */
static bool read_on_all_processes(struct pass_state *state)
{
    work_list all = state->wanted;
    distribute_work(state);
    read_wanted(state, queue_rank);
    ca_run_exchange(&state->exchange, CA_TO_LEADER);
    state->wanted = all;
    state->done = 0;
    struct slot *slot = &state->slots[0];
    bool goes_on = true;
    CA_FOR (item, &all) {
        struct ca_unpacker packet;
        if (!goes_on || !ca_next_packet(&state->exchange, &packet))
            break;
        slot->status = ca_unpack_rank_status(&packet, item->source);
        if (slot->status.result == CA_LOADED)
            state->pass->unpack(state->pass->context, 0, &packet);
        goes_on = commit_rank(state, 0);
    }
    ca_close_exchange(&state->exchange);
    return goes_on;
}

static work_list choose_work(struct ca_input *input, const struct ca_pass *pass, bool reads_ranks)
{
    work_list work = {0};
    CA_FOR (source, &input->sources)
        if (reads_ranks &&
            (!pass->wants || pass->wants(pass->context, source->rank) || !input->was_read))
            CA_PUSH(input->arena, &work, (struct work_item){source, work.count});
    for (size_t i = 0; ca_needs_logs(&pass->needs) && i < input->logs.count; i++)
        CA_PUSH(input->arena, &work, (struct work_item){&input->logs.items[i], work.count});
    return work;
}

/* Decides whether this pass keeps the input's only rank, or is served by the one that was kept. */
static void plan_lone_rank(struct pass_state *state)
{
    struct ca_input *input = state->tally.input;
    const struct ca_pass *pass = state->pass;
#ifdef CA_CHECK_READS
    return; /* a pass hides what it does not need */
#endif
    if (ca_in_team() || input->sources.count != 1 || pass->revision || ca_needs_logs(&pass->needs))
        return;
    if (input->lone_rank && ca_covers_needs(&input->lone_needs, &pass->needs)) {
        state->lone_rank = input->lone_rank;
    } else if (!input->was_read && pass->lasting_needs &&
               ca_may_keep(input, input->sources.items)) {
        state->lone_arena = ca_child_arena(input->arena);
        state->request.needs = input->lone_needs = *pass->lasting_needs;
    }
}

bool ca_input_pass(struct ca_input *input, const struct ca_pass *pass, struct ca_error *err)
{
    size_t threads = input->resources->jobs;
    bool reads_ranks = ca_needs_ranks(&pass->needs) && input->found.count;
    struct pass_state state = {
        .tally = ca_new_tally(input),
        .pass = pass,
        .request = ca_load_request_for(input),
        .wanted = choose_work(input, pass, reads_ranks),
        .slots = CA_NEW(input->arena, struct slot, ca_slot_count(threads)),
        .rank_arenas = CA_NEW(input->arena, struct ca_arena, threads),
        .exchange = {pass->spill},
    };
    state.request.needs = pass->needs;
    state.request.revision = pass->revision;
    plan_lone_rank(&state);
    bool completed =
        ca_in_team() ? read_on_all_processes(&state) : read_wanted(&state, commit_rank);
    for (size_t i = 0; i < ca_slot_count(threads); i++)
        ca_arena_free(&state.slots[i].arena);
    if (ca_is_follower())
        return true;
    if (!reads_ranks && !ca_needs_logs(&pass->needs))
        return ca_fail(err, "%s", ca_explain_logs_only(input));
    /* A revision may renumber the steps. */
    if (input->was_read && pass->revision && state.wanted.count >= input->sources.count)
        ca_report_lacking_ranks(&state.tally);
    bool ok = input->was_read || !reads_ranks || !completed || ca_finish_tally(&state.tally, err);
    ca_print_issues(input->issues);
    return ok;
}
