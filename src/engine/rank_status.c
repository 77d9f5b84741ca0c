#include "engine/rank_status.h"

#include "base/paging.h"
#include "base/path.h"

#include <stdlib.h>

size_t ca_memory_to_read(const struct ca_source *source)
{
    /* A sample's row is some four times as long as its line. */
    int64_t size =
        source->is_log && !source->is_stored ? ca_file_size(source->path) * 4 : source->memory;
    return (size_t)CA_MAX(size, 0);
}

bool ca_page_if_large(const struct ca_input *input, const struct ca_source *source)
{
    const struct ca_resources *resources = input->resources;
    if (!source->is_log || ca_memory_to_read(source) <= ca_memory_for_ranks(resources))
        return false;
    ca_begin_paging(ca_or(getenv("TMPDIR"), "/var/tmp"), resources->memory_limit / 5);
    return true;
}

struct ca_rank_data *ca_read_rank(const struct ca_input *input,
                                  const struct ca_load_request *request,
                                  struct ca_arena *rank_arena, struct ca_arena *notes,
                                  struct ca_rank_status *status)
{
    *status = (struct ca_rank_status){
        status->source, CA_UNUSABLE, {notes, status->source->rank}, CA_NULL32};
    struct ca_rank_data *data =
        ca_load_source(input, rank_arena, status->source, request, &status->issues);
    if (!data)
        return NULL;
    status->result = CA_LOADED;
    data->rank.is_baseline = input->is_baseline;
    if (status->source->is_log)
        return data;
    status->world_size = data->rank.capture->world_size;
    CA_ROWS_OF (step, step, data)
        CA_PUSH(notes, &status->steps, step->step);
    CA_ROWS_OF (step_window, window, data)
        if (ca_is_inferred(window->source))
            CA_PUSH(notes, &status->steps, window->step);
    CA_ROWS_OF (step_time, step, data)
        CA_PUSH(notes, &status->steps, step->step);
    if (CA_KNOWN(request->step) && !ca_select_step(data, request->step))
        status->result = CA_LACKS_STEP;
    return status->result == CA_LOADED ? data : NULL;
}

struct ca_rank_tally ca_new_tally(struct ca_input *input)
{
    return (struct ca_rank_tally){input, .steps = CA_MAP(input->arena, int32_t)};
}

void ca_tally_rank(struct ca_rank_tally *tally, const struct ca_rank_status *status)
{
    struct ca_input *input = tally->input;
    CA_FOR (issue, &status->issues.list) {
        ca_log_issue(input->issues, issue);
        if (!tally->first_issue)
            tally->first_issue = ca_issue_text(input->arena, issue);
    }
    CA_FOR (step, &status->steps)
        if (CA_KNOWN(*step))
            *(int32_t *)ca_map_put(&tally->steps, CA_KEY(*step)) = *step;
    if (status->result == CA_LOADED && status->source->is_log && !status->source->is_stored)
        CA_PUSH(input->arena, &input->read_logs, status->source->path);
    if (status->result == CA_LOADED && !status->source->is_log)
        CA_PUSH(input->arena, &tally->loaded, *status->source);
    else if (status->result == CA_LACKS_STEP)
        CA_PUSH(input->arena, &tally->lacking_step, status->source->rank);
    input->info.world_size =
        CA_MAX(input->info.world_size, CA_MIN(status->world_size, CA_MAX_RANK + 1));
}

static void report(struct ca_input *input, const char *kind, size_t count, const char *detail)
{
    ca_log_issue(input->issues,
                 &(struct input_issue){CA_NULL32, input->info.path, kind, (int64_t)count, detail});
}

static void report_missing_ranks(struct ca_input *input)
{
    ca_i32_vec missing = {0};
    size_t at = 0;
    for (int32_t rank = 0; rank < input->info.world_size; rank++) {
        while (at < input->found.count && input->found.items[at] < rank)
            at++;
        if (at == input->found.count || input->found.items[at] != rank)
            CA_PUSH(input->arena, &missing, rank);
    }
    if (missing.count)
        report(input, "missing_ranks", missing.count,
               ca_format(input->arena, "the job has %d ranks, but %s %s not captured",
                         input->info.world_size,
                         ca_name_ranks(input->arena, missing.items, missing.count),
                         missing.count == 1 ? "was" : "were"));
}

static ca_i32_vec steps_seen(const struct ca_rank_tally *tally)
{
    ca_i32_vec steps = {0};
    CA_MAP_EACH (int32_t, step, &tally->steps)
        CA_PUSH(tally->input->arena, &steps, *step);
    ca_sort_i32(steps.items, steps.count);
    return steps;
}

static bool explain_no_rank(const struct ca_rank_tally *tally, struct ca_error *err)
{
    const struct ca_input *input = tally->input;
    if (!tally->lacking_step.count)
        return ca_fail(err, "nothing usable in %s: %s", input->info.path,
                       ca_or(tally->first_issue, "no rank has data"));
    ca_i32_vec steps = steps_seen(tally);
    const char *has = ca_format(input->arena, "step%s %s", ca_plural(steps.count),
                                ca_rank_ranges(input->arena, steps.items, steps.count));
    return ca_fail(err, "step %d selects nothing: %s has %s", input->selection->step,
                   input->info.path, steps.count ? has : "no such step");
}

void ca_report_lacking_ranks(struct ca_rank_tally *tally)
{
    struct ca_input *input = tally->input;
    ca_i32_vec *lacking = &tally->lacking_step;
    ca_sort_i32(lacking->items, lacking->count);
    if (lacking->count)
        report(input, "no_such_step", lacking->count,
               ca_format(input->arena, "%s left out for having no step %d",
                         ca_name_ranks(input->arena, lacking->items, lacking->count),
                         input->selection->step));
}

bool ca_finish_tally(struct ca_rank_tally *tally, struct ca_error *err)
{
    struct ca_input *input = tally->input;
    int32_t step = input->selection->step;
    ca_i32_vec ranks = {0};
    if (!tally->loaded.count)
        return explain_no_rank(tally, err);
    ca_report_lacking_ranks(tally);
    if (!input->selection->ranks.count)
        report_missing_ranks(input);
    CA_FOR (source, &tally->loaded)
        CA_PUSH(input->arena, &ranks, source->rank);
    input->steps = CA_KNOWN(step) ? (ca_i32_vec){ca_copy(input->arena, &step, sizeof step), 1, 1}
                                  : steps_seen(tally);
    input->sources = tally->loaded;
    input->info.ranks = ranks.items;
    input->info.rank_count = ranks.count;
    input->was_read = true;
    return true;
}
