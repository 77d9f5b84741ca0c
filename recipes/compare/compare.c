/*
 * compare: why one run is slower than another.
 *
 * The verdict and the first sheet explain the change in the model's mean step, phase by phase. The
 * other sheets copy msprof-analyze, by the rules in common/msprof_rules/.
 *
 * Every rank adds to the sums from which the summary and the sheets of totals come. One rank of
 * each run is also compared call by call. In a cluster the sums say which, so it is read again.
 */
#include "common/msprof_rules/totals.h"
#include "compare/comparison.h"

#define CHOICE_COLUMNS(COL)                                                                        \
    COL(i32, side, "An enum compare_side")                                                         \
    COL(i32, rank, "The rank to read again")
CA_TABLE(choice, CHOICE_COLUMNS);

static bool prepare(struct ca_job *job)
{
    struct comparison *both = CA_NEW(ca_run_arena(job), struct comparison, 1);
    ca_set_state(job, both);
    return compare_read_settings(job, &both->settings);
}

static const struct compare_settings *settings_of(const struct ca_job *job)
{
    return &((const struct comparison *)ca_state(job))->settings;
}

static struct comparison *resume(struct ca_job *job)
{
    struct comparison *both = ca_state(job);
    both->job = job;
    both->arena = ca_scratch(job);
    return both;
}

static bool needs_traces(const struct ca_job *job)
{
    return settings_of(job)->operators || settings_of(job)->memory;
}

static bool gather(struct ca_job *job, const struct ca_rank *rank)
{
    bool is_alone = (rank->is_baseline ? ca_baseline_run(job) : ca_run(job))->rank_count == 1;
    const struct device *device = CA_FIRST(device, rank);
    struct compare_gathering from = {
        job,
        .facts = {.side = compare_side_of(rank),
                  .rank = rank->id,
                  .format = rank->capture->format,
                  .level = rank->capture->level,
                  .chip = device ? device->name : NULL},
        .view = {ca_scratch(job), rank, ca_selected_step(job)},
    };
    from.host = compare_read_host(&from.view);
    compare_gather(&from, settings_of(job));
    if (is_alone && needs_traces(job))
        compare_keep_trace(job, &from.view, &from.host, settings_of(job));
    ca_emit(job, &compare_rank_table, &from.facts);
    return true;
}

static bool choose_ranks(struct ca_job *job)
{
    struct comparison *both = resume(job);
    bool is_kept[COMPARE_SIDES] = {0};
    if (!compare_describe_runs(both))
        return false;
    CA_EACH (compare_call, call, job)
        is_kept[call->side] = true;
    COMPARE_EACH_SIDE (side)
        if (needs_traces(job) && both->runs[side].traced.has_calls && !is_kept[side])
            CA_EMIT(job, choice, .side = side, .rank = both->runs[side].traced.rank);
    return true;
}

static bool is_chosen(struct ca_job *job, int32_t rank)
{
    CA_EACH (choice, choice, job)
        if (choice->rank == rank)
            return true;
    return false;
}

static bool keep_trace(struct ca_job *job, const struct ca_rank *rank)
{
    struct compare_view view = {ca_scratch(job), rank, ca_selected_step(job)};
    CA_EACH (choice, choice, job) {
        if (choice->side == (int32_t)compare_side_of(rank) && choice->rank == rank->id) {
            struct compare_host host = compare_read_host(&view);
            compare_keep_trace(job, &view, &host, settings_of(job));
        }
    }
    return true;
}

static bool tabulate(struct ca_job *job)
{
    struct comparison *both = resume(job);
    compare_explain_step(both);
    if (both->settings.overall)
        compare_tabulate_overall(both);
    compare_tabulate_totals(both);
    if (needs_traces(job))
        compare_tabulate_calls(both);
    return true;
}

static bool report(struct ca_job *job)
{
    struct comparison *both = resume(job);
    compare_conclude(both);
    compare_write_sheets(both);
    return true;
}

CA_RECIPE(compare) = {
    .abi = CA_ABI,
    .name = "compare",
    .summary = "Comparison with the base run",
    .question = CA_WORDS("Is it slower than the base run, and why?"),
    .doc = "What `clusteran compare` runs: the change in step time, split into parts that add\n"
           "up to it, and msprof-analyze's sheets on operators, modules, memory, collectives,\n"
           "host calls and kernels.",
    .options = compare_options,
    .needs = CA_RECIPES(&ca_group_budget_recipe),
    .stages = CA_STAGES(
        {.prepare = prepare,
         .map = gather,
         .reads = CA_READS(CA_WANT(kernel, "kind, device, launch"), CA_WANT(runtime_call, "thread"),
                           COMPARE_OVERALL_READS, COMPARE_KERNEL_READS, COMPARE_COLLECTIVE_READS,
                           COMPARE_TRACE_READS, CA_WORK_READS, CA_WANT(step_window, "*"),
                           CA_WANT(activity, "*"), CA_WANT(kernel_class, "class, pass"),
                           CA_WANT(gc, ""), CA_WANT(device, "name"),
                           CA_WANT(comm_op, "communicator, group_name"),
                           CA_WANT(comm_group, "group_name, role"),
                           CA_WANT(memory_sample, "component, reserved_bytes"),
                           CA_WANT(comm_time, "*"), CA_WANT(comm_bandwidth, "*"))},
        {.reduce = compare_add_shares,
         .over = &compare_share_table,
         .prepare = compare_index_model,
         .uses = CA_TABLES(&step_budget_table, &group_budget_table)},
        {.once = choose_ranks},
        {.map = keep_trace,
         .reads = CA_READS(CA_WANT(kernel, "kind, device, launch"), CA_WANT(runtime_call, "thread"),
                           COMPARE_TRACE_READS),
         .wants = is_chosen,
         .uses = CA_TABLES(&choice_table)},
        {.once = tabulate}, {.once = report}),
    /* Those of the first sheet, and then in the order of the other sheets. */
    .writes = CA_TABLES(&compare_step_table, &compare_step_part_table, &compare_pass_table,
                        &compare_note_table, &compare_metric_table, &compare_collective_table,
                        &compare_module_sum_table, &compare_module_table,
                        &compare_operator_sum_table, &compare_operator_table,
                        &compare_memory_sum_table, &compare_memory_table, &compare_api_table,
                        &compare_kernel_shape_table, &compare_kernel_type_table,
                        &compare_launch_table, &compare_change_table, &compare_kernel_change_table,
                        &compare_rank_change_table),
    .baseline = CA_BASELINE_REQUIRED,
    .hidden = true,
    .leads = true,
};
