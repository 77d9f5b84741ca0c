/* One pass over the ranks of an input. */
#include "base/arena.h"
#include "base/log.h"
#include "base/path.h"
#include "engine/input.h"
#include "engine/pipeline.h"

#include <stdlib.h>

enum fate { LOADED, UNUSABLE, LACKS_STEP };

/* What outlives a rank's memory until its commit. */
struct slot {
    struct ca_arena arena;
    struct ca_issues issues;
    const struct ca_source *source;
    const struct ca_rank_data *kept;
    enum fate fate;
    int32_t world_size;
    ca_i32_vec steps;
};

struct passing {
    struct ca_input *input;
    const struct ca_pass *pass;
    struct ca_load_request request;
    ca_sources wanted;
    size_t next, done;
    struct slot *slots;
    struct ca_arena *rank_arenas; /* one for each thread */
    ca_sources loaded;
    ca_i32_vec lacking_step, unusable;
    struct ca_map steps;
    const char *first_issue;
};

static bool take_rank(void *context, size_t slot, size_t *memory)
{
    struct passing *passing = context;
    if (passing->next == passing->wanted.count)
        return false;
    passing->slots[slot].source = &passing->wanted.items[passing->next++];
    const struct ca_source *source = passing->slots[slot].source;
    /* A sample's row is some four times as long as its line. */
    bool is_raw_log = source->is_log && !source->is_stored;
    int64_t size = is_raw_log ? ca_file_size(source->path) * 4 : source->memory;
    *memory = (size_t)CA_MAX(size, 0);
    return true;
}

static void note_steps(struct slot *slot, const struct ca_rank_data *data)
{
    CA_ROWS_OF (step, step, data)
        CA_PUSH(&slot->arena, &slot->steps, step->step);
    CA_ROWS_OF (step_time, step, data)
        CA_PUSH(&slot->arena, &slot->steps, step->step);
}

static void load_and_visit(void *context, size_t slot_number, size_t thread)
{
    struct passing *passing = context;
    struct slot *slot = &passing->slots[slot_number];
    bool is_kept = passing->pass->commit_reads_rank;
    struct ca_arena *arena = is_kept ? &slot->arena : &passing->rank_arenas[thread];
    slot->issues = (struct ca_issues){&slot->arena, slot->source->rank};
    slot->steps = (ca_i32_vec){0};
    struct ca_rank_data *data = ca_load_rank(arena, slot->source, &passing->request, &slot->issues);
    slot->fate = data ? LOADED : UNUSABLE;
    slot->kept = is_kept ? data : NULL;
    slot->world_size = CA_NULL32;
    if (data && !slot->source->is_log) {
        slot->world_size = data->rank.capture->world_size;
        note_steps(slot, data);
        if (CA_KNOWN(passing->request.step) && !ca_select_step(data, passing->request.step))
            slot->fate = LACKS_STEP;
    }
    if (data && slot->fate == LOADED) {
#ifdef CA_CHECK_READS
        ca_hide_unneeded(data, &passing->pass->needs);
#endif
        data->rank.is_baseline = passing->input->is_baseline;
        passing->pass->visit(passing->pass->context, data, slot_number, thread);
    }
    if (!is_kept)
        ca_arena_reset(arena);
}

static bool commit_rank(void *context, size_t slot_number)
{
    struct passing *passing = context;
    struct ca_input *input = passing->input;
    struct slot *slot = &passing->slots[slot_number];
    CA_FOR (issue, &slot->issues.list) {
        ca_log_issue(input->issues, issue);
        if (!passing->first_issue)
            passing->first_issue = ca_issue_text(input->arena, issue);
    }
    CA_FOR (step, &slot->steps)
        if (CA_KNOWN(*step))
            *(int32_t *)ca_map_put(&passing->steps, CA_KEY(*step)) = *step;
    bool goes_on = true;
    if (slot->fate == LOADED) {
        if (!slot->source->is_log)
            CA_PUSH(input->arena, &passing->loaded, *slot->source);
        goes_on = passing->pass->commit(passing->pass->context, slot->kept, slot_number);
    } else if (!slot->source->is_log) {
        CA_PUSH(input->arena, slot->fate == UNUSABLE ? &passing->unusable : &passing->lacking_step,
                slot->source->rank);
    }
    if (slot->fate != UNUSABLE)
        input->info.world_size =
            CA_MAX(input->info.world_size, CA_MIN(slot->world_size, CA_MAX_RANK + 1));
    ca_arena_reset(&slot->arena);
    ca_progress("Reading ranks", goes_on ? ++passing->done : SIZE_MAX, passing->wanted.count);
    return goes_on;
}

static void report_missing_ranks(struct passing *passing)
{
    struct ca_input *input = passing->input;
    ca_i32_vec missing = {0};
    size_t at = 0;
    for (int32_t rank = 0; rank < input->info.world_size && !input->selection->ranks.count;
         rank++) {
        while (at < input->found.count && input->found.items[at] < rank)
            at++;
        if (at == input->found.count || input->found.items[at] != rank)
            CA_PUSH(input->arena, &missing, rank);
    }
    if (missing.count)
        ca_log_issue(input->issues,
                     &(struct input_issue){
                         CA_NULL32, input->info.path, "missing_ranks", (int64_t)missing.count,
                         ca_format(input->arena, "the job has %d ranks, but %s %s not captured",
                                   input->info.world_size,
                                   ca_name_ranks(input->arena, missing.items, missing.count),
                                   missing.count == 1 ? "was" : "were")});
}

static void keep_steps(struct passing *passing)
{
    struct ca_input *input = passing->input;
    CA_MAP_EACH (int32_t, step, &passing->steps)
        CA_PUSH(input->arena, &input->steps, *step);
    input->steps.count = ca_unique_i32(input->steps.items, input->steps.count);
}

static bool explain_no_rank(const struct passing *passing, struct ca_error *err)
{
    const struct ca_input *input = passing->input;
    if (!passing->lacking_step.count)
        return ca_fail(err, "nothing usable in %s: %s", input->info.path,
                       ca_or(passing->first_issue, "no rank has data"));
    const ca_i32_vec *steps = &input->steps;
    return ca_fail(
        err, "step %d selects nothing: %s has %s", passing->request.step, input->info.path,
        steps->count ? ca_format(input->arena, "step%s %s", ca_plural(steps->count),
                                 ca_rank_ranges(input->arena, steps->items, steps->count))
                     : "no step markers");
}

/* The first pass settles which ranks the run is about. */
static bool conclude_first_pass(struct passing *passing, struct ca_error *err)
{
    struct ca_input *input = passing->input;
    if (!passing->loaded.count)
        return explain_no_rank(passing, err);
    const ca_i32_vec *lacking = &passing->lacking_step;
    if (lacking->count)
        ca_log_issue(input->issues,
                     &(struct input_issue){
                         CA_NULL32, input->info.path, "no_such_step", (int64_t)lacking->count,
                         ca_format(input->arena, "%s left out for having no step %d",
                                   ca_name_ranks(input->arena, lacking->items, lacking->count),
                                   passing->request.step)});
    report_missing_ranks(passing);
    ca_i32_vec ranks = {0};
    CA_FOR (source, &passing->loaded)
        CA_PUSH(input->arena, &ranks, source->rank);
    input->sources = passing->loaded;
    input->info.ranks = ranks.items;
    input->info.rank_count = ranks.count;
    input->was_read = true;
    return true;
}

static void free_arenas(struct passing *passing, size_t threads)
{
    for (size_t i = 0; i < ca_slot_count(threads); i++)
        ca_arena_free(&passing->slots[i].arena);
    for (size_t i = 0; i < threads; i++)
        ca_arena_free(&passing->rank_arenas[i]);
}

bool ca_input_pass(struct ca_input *input, const struct ca_pass *pass, struct ca_error *err)
{
    size_t threads = input->resources->jobs;
    bool reads_ranks = ca_needs_ranks(&pass->needs) && input->found.count;
    if (!reads_ranks && !ca_needs_logs(&pass->needs))
        return ca_fail(err, "%s", ca_explain_logs_only(input));
    struct passing passing = {
        input,
        pass,
        {pass->needs, input->selection->step, &input->rules, &input->selection->logs},
        .slots = CA_NEW(input->arena, struct slot, ca_slot_count(threads)),
        .rank_arenas = CA_NEW(input->arena, struct ca_arena, threads),
        .steps = CA_MAP(input->arena, int32_t),
    };
    CA_FOR (source, &input->sources)
        if (reads_ranks &&
            (!input->was_read || !pass->wants || pass->wants(pass->context, source->rank)))
            CA_PUSH(input->arena, &passing.wanted, *source);
    for (size_t i = 0; ca_needs_logs(&pass->needs) && i < input->logs.count; i++)
        CA_PUSH(input->arena, &passing.wanted, input->logs.items[i]);
    struct ca_pipeline pipeline = {&passing,
                                   take_rank,
                                   load_and_visit,
                                   commit_rank,
                                   .memory = input->resources->memory_limit / 5 * 2,
                                   .holds_memory_to_commit = pass->commit_reads_rank};
    bool completed = ca_run_pipeline(&pipeline, CA_MIN(threads, CA_MAX(passing.wanted.count, 1)));
    free_arenas(&passing, threads);
    keep_steps(&passing);
    bool ok = input->was_read || !reads_ranks || !completed || conclude_first_pass(&passing, err);
    if (CA_KNOWN(passing.request.step))
        input->steps =
            (ca_i32_vec){ca_copy(input->arena, &passing.request.step, sizeof(int32_t)), 1, 1};
    ca_print_issues(input->issues);
    return ok;
}
