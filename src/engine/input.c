/* Finding and selecting ranks. The passes are in input_pass.c. */
#include "engine/input.h"

#include "base/threads.h"
#include "engine/mpi/ranks.h"
#include "engine/rank_status.h"
#include "engine/unpack.h"
#include "model/rank.h"

#include <internal/pattern.h>

bool ca_selects_rank(const struct ca_selection *selection, int32_t rank)
{
    CA_FOR (range, &selection->ranks)
        if (rank >= range->first && rank <= range->last)
            return true;
    return !selection->ranks.count;
}

bool ca_selects_role(const struct ca_selection *selection, const struct ca_role *role)
{
    CA_FOR (rank, &role->ranks)
        if (ca_selects_rank(selection, rank->rank))
            return true;
    return false;
}

static void report_absent_selection(struct ca_input *input, struct ca_issues *issues)
{
    struct ca_map found = CA_MAP(input->arena, bool);
    CA_FOR (rank, &input->found)
        ca_map_put(&found, CA_KEY(*rank));
    ca_i32_vec absent = {0};
    CA_FOR (range, &input->selection->ranks)
        for (int32_t rank = range->first; rank <= range->last; rank++)
            if (!ca_map_get(&found, CA_KEY(rank)))
                CA_PUSH(input->arena, &absent, rank);
    absent.count = ca_unique_i32(absent.items, absent.count);
    if (absent.count)
        ca_add_issue(issues, NULL, "unknown_ranks", (int64_t)absent.count,
                     "--rank_list names %s, for which there is no data",
                     ca_name_ranks(input->arena, absent.items, absent.count));
}

/* As in msprof-analyze, one database among the ranks makes the whole of it database input. */
static bool has_text_summaries(const ca_sources *sources)
{
    bool has_text = false;
    CA_FOR (source, sources) {
        const struct ca_capture_facts *facts = &source->format->facts;
        if (facts->follows_msprof_rules && !facts->has_text_summaries)
            return false;
        has_text |= facts->has_text_summaries;
    }
    return has_text;
}

static bool select_ranks(struct ca_input *input, struct ca_issues *issues, struct ca_error *err)
{
    const ca_sources *all = &input->all;
    ca_i32_vec selected = {0};
    CA_FOR (source, all) {
        CA_PUSH(input->arena, &input->found, source->rank);
        if (ca_selects_rank(input->selection, source->rank)) {
            CA_PUSH(input->arena, &input->sources, *source);
            CA_PUSH(input->arena, &selected, source->rank);
        }
    }
    input->info = (struct ca_run_info){input->info.path, selected.items, selected.count, CA_NULL32,
                                       has_text_summaries(all)};
    if (!selected.count)
        return ca_fail(err, "--rank_list selects nothing: %s has %s", input->selection->path,
                       ca_name_ranks(input->arena, input->found.items, input->found.count));
    report_absent_selection(input, issues);
    return true;
}

static void survey_here(void *context, ca_sources *captures)
{
    struct ca_input *input = context;
    struct ca_load_request request = ca_load_request_for(input);
    ca_survey(input->arena, captures, &request);
}

static bool was_any_glanced_at(const ca_sources *captures)
{
    CA_FOR (capture, captures)
        if (capture->was_glanced_at)
            return true;
    return false;
}

/* Keeps it for the passes. False if it is not what the glance took it for, or cannot be kept. */
static bool load_lone_trace(struct ca_input *input)
{
    if (!input->assembly.runs.count)
        return false;
    const struct ca_source *source = input->assembly.runs.items->roles.items->ranks.items;
    if (!ca_may_keep(input, source))
        return false;
    struct ca_load_request request = ca_load_request_for(input);
    request.needs = input->lone_needs = *input->all_needs;
    struct ca_arena *arena = ca_child_arena(input->arena);
    struct ca_rank_status *status = CA_NEW(arena, struct ca_rank_status, 1);
    status->source = source;
    struct ca_rank_data *data = ca_read_rank(input, &request, arena, arena, status);
    CA_FOR (issue, &status->issues.list)
        data = ca_same_text(issue->kind, CA_WRONG_GLANCE) ? NULL : data;
    if (!data)
        ca_arena_free(arena);
    input->lone_rank = data;
    input->early_status = data ? status : NULL;
    return data != NULL;
}

/*
 * Telling the ranks of a trace that states none at its start takes a pass over all of it. Nearly
 * always it is one rank, so a lone trace is loaded as such, and searched only if that was wrong.
 */
static bool search_alone(struct ca_input *input, struct ca_discovery *found,
                         struct ca_issues *issues, struct ca_error *err)
{
    if (!ca_unpack_input(input, issues, err))
        return false;
    struct ca_load_request request = ca_load_request_for(input);
    request.only_glances = input->all_needs != NULL;
    for (size_t known_issues = issues->list.count;; request.only_glances = false) {
        issues->list.count = known_issues;
        if (!ca_search_path(input->arena, input->selection->path, &request, found, issues, err))
            return false;
        bool is_guess = was_any_glanced_at(&found->captures);
        if (is_guess && found->captures.count > 1)
            continue;
        input->assembly = ca_assemble(input->arena, found->captures, survey_here, input);
        if (!is_guess || load_lone_trace(input))
            return true;
    }
}

bool ca_input_search(struct ca_input *input, struct ca_issues *issues, struct ca_error *err)
{
    struct ca_discovery found = {0};
    if (!ca_input_prepare(input, err) ||
        !(ca_in_team() ? ca_discover_on_all_processes : search_alone)(input, &found, issues, err))
        return false;
    if (!input->assembly.runs.count && !found.has_only_logs)
        return ca_explain_nothing_found(found.root, issues, err);
    input->info = (struct ca_run_info){found.root, .world_size = CA_NULL32};
    input->logs = found.logs;
    return true;
}

bool ca_input_prepare(struct ca_input *input, struct ca_error *err)
{
    input->lists = ca_list_memo_new(input->arena);
    const char *marker = input->selection->step_marker;
    input->step_marker = marker ? ca_pattern_compile(input->arena, marker, err) : NULL;
    if (marker && !input->step_marker)
        return ca_context(err, "--step_marker");
    return ca_load_kernel_rules(input->arena, input->resources->kernel_rules, &input->rules, err);
}

static const char *flag_for(const struct ca_input *input, const char *name)
{
    return ca_format(input->arena, "--%s%s", input->is_baseline ? "bp_" : "", name);
}

static void log_issues(struct ca_input *input, const struct ca_issues *met, size_t first)
{
    for (size_t i = first; i < met->list.count; i++) {
        const struct input_issue *issue = &met->list.items[i];
        if (!CA_KNOWN(issue->rank) || ca_selects_rank(input->selection, issue->rank))
            ca_log_issue(input->issues, issue);
    }
    ca_print_issues(input->issues);
}

static bool choose_run(struct ca_input *input, struct ca_issues *met, struct ca_error *err)
{
    const char *root = input->info.path, *flag = flag_for(input, "run");
    CA_FOR (each, &input->assembly.left_out)
        CA_PUSH(met->arena, &met->list,
                (struct input_issue){each->rank, each->path, each->kind, 1, each->why});
    input->run =
        ca_choose_run(input->arena, &input->assembly, root, input->selection->run, flag, err);
    CA_FOR (run, &input->assembly.runs)
        if (run != input->run && !input->selection->run)
            CA_PUSH(
                met->arena, &met->list,
                (struct input_issue){CA_NULL32, root, "other_run", 1,
                                     ca_format(met->arena, "%s, %s, is left out; %s %s reads it",
                                               input->run ? "an older run" : "a run",
                                               ca_describe_run(met->arena, run), flag, run->name)});
    return input->run;
}

const struct ca_role *ca_input_find_role(const struct ca_input *input, const char *name,
                                         struct ca_error *err)
{
    const struct ca_run *run = input->run;
    const struct ca_role *role = name ? ca_find_role(run, name) : NULL;
    const char *flag = flag_for(input, "role"), *path = input->info.path;
    if (role || (run->roles.count == 1 && !name))
        return role ? role : run->roles.items;
    if (!name)
        ca_set_error(err, "%s has %zu roles. Choose one with %s: %s", path, run->roles.count, flag,
                     ca_role_names(input->arena, run));
    else if (run->roles.items->name)
        ca_set_error(err, "%s has no role %s. Choose one with %s: %s", path, name, flag,
                     ca_role_names(input->arena, run));
    else
        ca_set_error(err,
                     "%s %s selects nothing: the ranks in %s are all of one role, so leave "
                     "the option out",
                     flag, name, path);
    return NULL;
}

bool ca_input_take_role(struct ca_input *input, const char *name, struct ca_error *err)
{
    const struct ca_role *role = input->role = ca_input_find_role(input, name, err);
    if (!role)
        return false;
    struct ca_issues met = {input->arena, CA_NULL32};
    if (role->guessed_ranks)
        ca_add_issue(&met, input->info.path, "no_rank", (int64_t)role->guessed_ranks,
                     "%zu capture%s without a rank in the data or the name, numbered in order: %s",
                     role->guessed_ranks, ca_plural(role->guessed_ranks), role->numbering);
    input->all = role->ranks;
    bool ok = select_ranks(input, &met, err);
    log_issues(input, &met, 0);
    return ok;
}

void ca_input_take_all_roles(struct ca_input *input)
{
    CA_FOR (role, &input->run->roles) {
        CA_FOR (rank, &role->ranks) {
            CA_PUSH(input->arena, &input->all, *rank);
            CA_PUSH(input->arena, &input->found, rank->rank);
        }
    }
}

bool ca_input_open(struct ca_input *input, struct ca_error *err)
{
    struct ca_issues met = {input->arena, CA_NULL32};
    bool is_found = ca_input_search(input, &met, err);
    bool ok = is_found && (!input->assembly.runs.count || choose_run(input, &met, err));
    /* When nothing was found, the error already tells the first issue. */
    log_issues(input, &met, !is_found);
    if (!ok || !input->run)
        return ok;
    if (input->run->roles.count == 1 || input->selection->role)
        return ca_input_take_role(input, input->selection->role, err);
    CA_FOR (role, &input->run->roles)
        if (ca_selects_role(input->selection, role))
            return true;
    return ca_fail(err, "--rank_list selects nothing in any role of %s", input->selection->path);
}

struct ca_input ca_input_for_role(const struct ca_input *whole, struct ca_arena *arena,
                                  struct ca_issue_log *issues)
{
    struct ca_input input = *whole;
    input.arena = arena;
    input.issues = issues;
    CA_FOR (issue, &whole->issues->all)
        if (!ca_same_text(issue->kind, "role_skipped"))
            ca_log_issue(issues, issue);
    issues->printed = issues->all.count;
    return input;
}

struct ca_load_request ca_load_request_for(const struct ca_input *input)
{
    return (struct ca_load_request){.step = input->selection->step,
                                    .rules = &input->rules,
                                    .hints = &input->selection->logs,
                                    .threads = input->resources->jobs,
                                    .lists = input->lists,
                                    .step_marker = input->step_marker};
}

bool ca_may_keep(const struct ca_input *input, const struct ca_source *rank)
{
    return ca_memory_to_read(rank) < ca_memory_for_ranks(input->resources) / 2;
}

size_t ca_memory_to_pass_over(const struct ca_input *input)
{
    size_t largest = 0;
    CA_FOR (source, &input->sources)
        largest = CA_MAX(largest, ca_memory_to_read(source));
    CA_FOR (log, &input->logs)
        largest = CA_MAX(largest, ca_memory_to_read(log));
    return largest ? CA_MIN(largest * input->resources->jobs, ca_memory_for_ranks(input->resources))
                   : 0;
}

struct preparation {
    const struct ca_needs *needs;
    atomic_bool is_stopped;
};

static void prepare_rules(void *context)
{
    const struct preparation *preparation = context;
    if (!preparation->is_stopped)
        ca_prepare_kernel_rules();
    ca_prepare_model(preparation->needs, &preparation->is_stopped);
}

struct ca_rank_data *ca_load_source(const struct ca_input *input, struct ca_arena *arena,
                                    const struct ca_source *source,
                                    const struct ca_load_request *request, struct ca_issues *issues)
{
    /* Compiling the built-in rules would be a tenth of the time that a small rank takes. */
    struct preparation preparation = {&request->needs};
    struct ca_task preparing = {prepare_rules, &preparation};
    static atomic_bool has_prepared; /* the rules stay compiled for the ranks that follow */
    if (request->threads > 1 && !source->is_log && !atomic_exchange(&has_prepared, true))
        ca_start_task(&preparing);
    struct ca_load_request events = *request;
    events.needs = ca_needs_behind_model(&request->needs);
    struct ca_rank_data *data = source->is_far
                                    ? ca_fetch_rank(input, arena, source, &events, issues)
                                    : ca_load_rank(arena, source, &events, issues);
    if (data && !source->is_log)
        ca_model_rank(data, &request->needs, request->revision, issues);
    preparation.is_stopped = true;
    ca_finish_task(&preparing);
    return data;
}

const char *ca_explain_logs_only(const struct ca_input *input)
{
    return ca_format(input->arena, "%s has no profiler output, only logs for -m telemetry",
                     input->info.path);
}

const char *ca_input_describe(struct ca_input *input)
{
    if (!input->found.count)
        return CA_T("logs, and no ranks");
    struct ca_arena *arena = input->arena;
    struct ca_buffer text = {.arena = arena};
    const struct ca_run_info *info = &input->info;
    size_t total = CA_MAX(input->found.count, (size_t)CA_MAX(info->world_size, 0));
    if (input->run->name)
        ca_printf(&text, CA_T("run %s, "), input->run->name);
    if (input->role->name)
        ca_printf(&text, CA_T("role %s, "), input->role->name);
    const char *ranges = ca_rank_ranges(arena, info->ranks, info->rank_count);
    if (CA_KNOWN(info->world_size) || total > info->rank_count)
        ca_printf(&text, CA_T("%zu of %zu rank%s (%s)"), info->rank_count, total, ca_plural(total),
                  ranges);
    else
        ca_printf(&text, CA_T("%zu rank%s (%s)"), total, ca_plural(total), ranges);
    if (input->steps.count)
        ca_printf(&text, CA_T(", step%s %s"), ca_plural(input->steps.count),
                  ca_rank_ranges(arena, input->steps.items, input->steps.count));
    size_t cycles = 0;
    CA_FOR (source, &input->sources)
        cycles = CA_MAX(cycles, source->later.count + 1);
    if (cycles > 1)
        ca_printf(&text, CA_T(" in %zu captures"), cycles);
    struct ca_map formats = CA_MAP(arena, bool);
    CA_FOR (source, &input->sources) {
        ca_map_put(&formats, CA_KEY(source->format));
        if (formats.added)
            ca_printf(&text, "%s%s", formats.values.count > 1 ? CA_T(" and ") : CA_T(", "),
                      source->format->facts.title);
    }
    return ca_buffer_text(&text);
}

const char *ca_input_numbering(const struct ca_input *input)
{
    return input->role && !input->role->guessed_ranks ? input->role->numbering : NULL;
}
