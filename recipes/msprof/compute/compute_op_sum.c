/* compute_op_sum: which kernels cost the most, and on which rank. */
#include "msprof/statistics/durations.h"

#include <internal/stats_columns.h>

#define TYPE_KEY_COLUMNS(COL)                                                                      \
    COL(str, op_type, "Operator type; on a GPU, the kernel's name without its arguments",          \
        .name = "OpType", .indexed = true)                                                         \
    COL(str, core, "Kind of core", .name = "TaskType", .indexed = true)

#define ALL_COLUMNS(COL) TYPE_KEY_COLUMNS(COL) CA_STATS_COLUMNS(COL)
CA_TABLE(all_stats, ALL_COLUMNS, .name = "ComputeOpAllRankStats",
         .doc = CA_WORDS("Kernel durations by operator type, over all ranks"),
         .order = "-sum, op_type, core", .csv = "ComputeOpSum/all_stats.csv",
         .csv_time_unit = "Us");

#define BY_TYPE_COLUMNS(COL) ALL_COLUMNS(COL) COL(i32, rank, "Rank", .name = "Rank")
CA_TABLE(by_type, BY_TYPE_COLUMNS, .name = "ComputeOpPerRankStatsByOpType",
         .doc = CA_WORDS("Kernel durations by operator type and rank"),
         .order = "-sum, op_type, core", .csv = "ComputeOpSum/rank_stats_by_optype.csv",
         .csv_time_unit = "Us");

#define BY_NAME_COLUMNS(COL)                                                                       \
    COL(str, name, "Kernel name", .name = "OpName", .indexed = true)                               \
    TYPE_KEY_COLUMNS(COL)                                                                          \
    COL(str, shapes, "As the profiler spells them", .name = "InputShapes", .indexed = true)        \
    CA_STATS_COLUMNS(COL)                                                                          \
    COL(i32, rank, "Rank", .name = "Rank")
CA_TABLE(by_name, BY_NAME_COLUMNS, .name = "ComputeOpPerRankStatsByOpName",
         .doc = CA_WORDS("Kernel durations by name, shapes and rank"),
         .order = "-sum, name, op_type, core, shapes",
         .csv = "ComputeOpSum/rank_stats_by_opname.csv", .csv_time_unit = "Us");

STATS_TABLES(run, headline);

static void add_to_type(struct ca_map *types, const struct stats_sample *part)
{
    const struct kernel *k = part->first;
    struct stats_sample *type = ca_map_put(types, CA_KEY(k->op_type, k->core));
    type->first = k;
    CA_FOR (duration, &part->durations)
        CA_PUSH(types->arena, &type->durations, *duration);
}

static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    bool wants_names = !ca_option_set(job, "exclude_op_name");
    struct ca_map types = CA_MAP(ca_scratch(job), struct stats_sample), names = types;
    CA_EACH (kernel, k, rank)
        if (k->kind == CA_COMPUTE)
            stats_add(&names, CA_KEY(k->name, k->op_type, k->core, k->input_shapes), k,
                      CA_DURATION(k));
    stats_complete(job, &names);
    CA_MAP_EACH (struct stats_sample, sample, &names) {
        const struct kernel *k = sample->first;
        struct ca_stats stats = sample->stats;
        if (wants_names)
            CA_EMIT(job, by_name, k->name, k->op_type, k->core, k->input_shapes,
                    CA_STATS_VALUES(stats), .rank = rank->id);
        add_to_type(&types, sample); /* now sorted, so a type with one kernel is not sorted again */
    }
    stats_complete(job, &types);
    CA_MAP_EACH (struct stats_sample, sample, &types) {
        const struct kernel *k = sample->first;
        struct ca_stats stats = sample->stats;
        stats_keep_run(job, &run_table, (struct stats_run){k->op_type, k->core, rank->id}, sample);
        CA_EMIT(job, by_type, k->op_type, k->core, CA_STATS_VALUES(stats), .rank = rank->id);
    }
    return types.values.count || ca_no_data(job, "it ran no compute kernel in the chosen time");
}

static bool pool(struct ca_job *job, const struct ca_group *group)
{
    const struct stats_run *run = group->rows.data;
    struct ca_stats stats = stats_pool_runs(job, group, &headline_table);
    CA_EMIT(job, all_stats, run->name, run->variant, CA_STATS_VALUES(stats));
    return true;
}

static bool summarise(struct ca_job *job)
{
    stats_say_headlines(job, &headline_table, CA_T("operator type"));
    return true;
}

CA_RECIPE(compute_op_sum) = {
    .abi = CA_ABI,
    .name = "compute_op_sum",
    .summary = "Compute kernels: which cost the most, and on which rank",
    .question = CA_WORDS("Which kernels cost the most?"),
    .doc = "Statistics of the durations of compute kernels. Those over all ranks are taken from\n"
           "every single duration, not from the ranks' statistics. Ascend records operator types\n"
           "from Level1, and shapes with `record_shapes`.",
    .options = CA_OPTIONS({"exclude_op_name", CA_SWITCH, "Leave out the table by kernel name"}),
    .stages = CA_STAGES({.map = map,
                         .reads = CA_READS({&kernel_table,
                                            "kind, name, op_type, core, input_shapes",
                                            .only_compute = true})},
                        {.reduce = pool, .over = &run_table}, {.once = summarise}),
    .writes = CA_TABLES(&all_stats_table, &by_type_table, &by_name_table),
    .charts = CA_CHARTS({CA_BARS, CA_WORDS("Device time by operator type, all ranks"),
                         &headline_table, .x = "name", .values = "total", .unit = "ms"}),
};
