/* One pass over the ranks of an input. */
#include "base/arena.h"
#include "base/log.h"
#include "engine/census.h"
#include "engine/pipeline.h"

struct slot {
    struct ca_arena arena;
    struct ca_reading reading;
    struct ca_rank_data *kept;
};

struct passing {
    struct ca_census census;
    const struct ca_pass *pass;
    struct ca_load_request request;
    CA_VEC(const struct ca_source *) wanted;
    size_t next, done;
    struct slot *slots;
    struct ca_arena *rank_arenas; /* one for each thread */
};

static bool take_rank(void *context, size_t slot, size_t *memory)
{
    struct passing *passing = context;
    if (passing->next == passing->wanted.count)
        return false;
    const struct ca_source *source = passing->slots[slot].reading.source =
        passing->wanted.items[passing->next++];
    *memory = ca_memory_to_read(source);
    return true;
}

static void load_and_visit(void *context, size_t slot_number, size_t thread)
{
    struct passing *passing = context;
    struct slot *slot = &passing->slots[slot_number];
    bool is_kept = passing->pass->commit_reads_rank;
    struct ca_arena *arena = is_kept ? &slot->arena : &passing->rank_arenas[thread];
    struct ca_rank_data *data =
        ca_read_rank(passing->census.input, &passing->request, arena, &slot->arena, &slot->reading);
    slot->kept = is_kept ? data : NULL;
    if (data) {
#ifdef CA_CHECK_READS
        ca_hide_unneeded(data, &passing->pass->needs);
#endif
        passing->pass->visit(passing->pass->context, data, slot_number, thread);
    }
    if (!is_kept)
        ca_arena_reset(arena);
}

static bool commit_rank(void *context, size_t slot_number)
{
    struct passing *passing = context;
    struct slot *slot = &passing->slots[slot_number];
    ca_count_rank(&passing->census, &slot->reading);
    bool goes_on = slot->reading.fate != CA_LOADED ||
                   passing->pass->commit(passing->pass->context, slot->kept, slot_number);
    ca_arena_reset(&slot->arena);
    ca_progress("Reading ranks", goes_on ? ++passing->done : SIZE_MAX, passing->wanted.count);
    return goes_on;
}

bool ca_input_pass(struct ca_input *input, const struct ca_pass *pass, struct ca_error *err)
{
    size_t threads = input->resources->jobs;
    bool reads_ranks = ca_needs_ranks(&pass->needs) && input->found.count;
    if (!reads_ranks && !ca_needs_logs(&pass->needs))
        return ca_fail(err, "%s", ca_explain_logs_only(input));
    struct passing passing = {
        .census = ca_census_of(input),
        .pass = pass,
        .request = {pass->needs, input->selection->step, &input->rules, &input->selection->logs},
        .slots = CA_NEW(input->arena, struct slot, ca_slot_count(threads)),
        .rank_arenas = CA_NEW(input->arena, struct ca_arena, threads),
    };
    CA_FOR (source, &input->sources)
        if (reads_ranks &&
            (!input->was_read || !pass->wants || pass->wants(pass->context, source->rank)))
            CA_PUSH(input->arena, &passing.wanted, source);
    for (size_t i = 0; ca_needs_logs(&pass->needs) && i < input->logs.count; i++)
        CA_PUSH(input->arena, &passing.wanted, &input->logs.items[i]);
    struct ca_pipeline pipeline = {
        .context = &passing,
        .take = take_rank,
        .work = load_and_visit,
        .commit = commit_rank,
        .memory = ca_memory_for_ranks(input->resources),
        .holds_memory_to_commit = pass->commit_reads_rank,
    };
    bool completed = ca_run_pipeline(&pipeline, CA_MIN(threads, CA_MAX(passing.wanted.count, 1)));
    for (size_t i = 0; i < ca_slot_count(threads); i++)
        ca_arena_free(&passing.slots[i].arena);
    for (size_t i = 0; i < threads; i++)
        ca_arena_free(&passing.rank_arenas[i]);
    bool ok =
        input->was_read || !reads_ranks || !completed || ca_conclude_census(&passing.census, err);
    ca_print_issues(input->issues);
    return ok;
}
