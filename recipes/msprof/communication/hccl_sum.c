/* hccl_sum: which kinds of communication, and which single operators, take longest. */
#include "msprof/statistics/durations.h"
#include "msprof/statistics/top.h"

#include <internal/group_hash.h>
#include <internal/stats_columns.h>

#define ALL_COLUMNS(COL)                                                                           \
    COL(str, op_type, "Kind of operator", .name = "OpType", .indexed = true)                       \
    CA_STATS_COLUMNS(COL)
CA_TABLE(all_stats, ALL_COLUMNS, .name = "HcclAllRankStats",
         .doc = CA_WORDS("Durations by kind of operator, over all ranks"),
         .csv = "HcclSum/all_stats.csv", .csv_time_unit = "Us");

#define RANK_COLUMNS(COL) ALL_COLUMNS(COL) COL(i32, rank, "Rank", .name = "Rank")
CA_TABLE(rank_stats, RANK_COLUMNS, .name = "HcclPerRankStats",
         .doc = CA_WORDS("Durations by kind of operator and rank"), .order = "rank, op_type",
         .csv = "HcclSum/rank_stats.csv", .csv_time_unit = "Us");

#define OP_COLUMNS(COL)                                                                            \
    COL(str, name, "Operator", .name = "OpName", .indexed = true)                                  \
    CA_STATS_COLUMNS(COL)                                                                          \
    COL(i32, min_rank, "Where it was shortest: the last to arrive", .name = "MinRank")             \
    COL(i32, max_rank, "Where it was longest", .name = "MaxRank")
#define OP_ORDER "-mean, name"
CA_TABLE(op_stats, OP_COLUMNS, .key = "min_rank", .is_consumed = true);
CA_TABLE(finalist, OP_COLUMNS, .order = OP_ORDER);
CA_TABLE(top_op, OP_COLUMNS, .name = "HcclTopOpStats",
         .doc = CA_WORDS("The operators that took longest"), .order = OP_ORDER,
         .csv = "HcclSum/top_op_stats.csv", .csv_time_unit = "Us");

#define GROUP_COLUMNS(COL)                                                                         \
    COL(str, name, "The communicator", .name = "GroupName", .indexed = true)                       \
    COL(str, id, "The three digits that its operators' names carry", .name = "GroupId")            \
    COL(str, ranks, "The ranks that have operators in it, as 0;2", .name = "Ranks")
CA_TABLE(named_group, GROUP_COLUMNS, .name = "HcclGroupNameMap", .doc = CA_WORDS("The groups"),
         .order = "id, name", .csv = "HcclSum/group_name_map.csv");

#define CALL_COLUMNS(COL)                                                                          \
    COL(str, name, "Operator")                                                                     \
    COL(ns, duration, "Its duration on this rank")                                                 \
    COL(i32, rank, "Rank")
CA_TABLE(call, CALL_COLUMNS, .key = "name", .is_consumed = true);

#define MEMBER_COLUMNS(COL)                                                                        \
    COL(str, group_name, "The communicator's hash")                                                \
    COL(str, communicator, "Its name")                                                             \
    COL(i32, rank, "A rank that has operators in it")
CA_TABLE(member, MEMBER_COLUMNS, .key = "group_name");

STATS_TABLES(run, headline);

static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    struct ca_map types = CA_MAP(ca_scratch(job), struct stats_sample),
                  groups = CA_MAP(ca_scratch(job), bool);
    CA_EACH (comm_op, op, rank) {
        stats_add(&types, CA_KEY(op->op_type), op, CA_DURATION(op));
        CA_EMIT(job, call, op->name, CA_DURATION(op), rank->id);
        ca_map_put(&groups, CA_KEY(op->group_name));
        if (groups.added)
            CA_EMIT(job, member, op->group_name, op->communicator, rank->id);
    }
    stats_complete(job, &types);
    CA_MAP_EACH (struct stats_sample, sample, &types) {
        const struct comm_op *op = sample->first;
        struct ca_stats stats = sample->stats;
        stats_keep_run(job, &run_table, (struct stats_run){op->op_type, .rank = rank->id}, sample);
        CA_EMIT(job, rank_stats, op->op_type, CA_STATS_VALUES(stats), .rank = rank->id);
    }
    return types.values.count || ca_no_data(job, "it did not communicate in the chosen time");
}

static bool pool_type(struct ca_job *job, const struct ca_group *group)
{
    const struct stats_run *run = group->rows.data;
    struct ca_stats stats = stats_pool_runs(job, group, &headline_table);
    CA_EMIT(job, all_stats, run->name, CA_STATS_VALUES(stats));
    return true;
}

static bool pool_op(struct ca_job *job, const struct ca_group *group)
{
    const struct call *shortest = CA_FIRST(call, group), *longest = shortest;
    int64_t *durations = ca_alloc_raw(ca_scratch(job), group->rows.count, sizeof *durations);
    size_t count = 0;
    CA_EACH (call, call, group) {
        shortest = call->duration < shortest->duration ? call : shortest;
        longest = call->duration > longest->duration ? call : longest;
        durations[count++] = call->duration;
    }
    struct ca_stats stats = ca_stats_of(durations, count);
    CA_EMIT(job, op_stats, shortest->name, CA_STATS_VALUES(stats), .min_rank = shortest->rank,
            .max_rank = longest->rank);
    return true;
}

static bool pick_finalists(struct ca_job *job, const struct ca_group *group)
{
    stats_emit_top(job, &finalist_table, group->rows, stats_top_num(job));
    return true;
}

static bool list_members(struct ca_job *job, const struct ca_group *group)
{
    const struct member *first = CA_FIRST(member, group);
    ca_i32_vec ranks = {0};
    CA_EACH (member, member, group)
        CA_PUSH(ca_scratch(job), &ranks, member->rank);
    CA_EMIT(job, named_group, ca_or(first->communicator, first->group_name),
            first->group_name ? ca_group_hash_tail(first->group_name) : NULL,
            ca_join_ranks(ca_scratch(job), ranks.items, ranks.count, ";"));
    return true;
}

static bool conclude(struct ca_job *job)
{
    stats_check_top_num(job);
    stats_emit_top(job, &top_op_table, CA_ROWS(finalist, job), stats_top_num(job));
    stats_say_headlines(job, &headline_table, CA_T("operator type"));
    const struct finalist *top = CA_FIRST(finalist, job);
    if (top)
        ca_say(job, CA_T("Longest: %s, %.3f ms on average and shortest on rank %d"),
               ca_or(top->name, "(unnamed)"), top->mean / 1e6, top->min_rank);
    return true;
}

CA_RECIPE(hccl_sum) = {
    .abi = CA_ABI,
    .name = "hccl_sum",
    .alias = "comm_op_sum",
    .summary = "Communication operators (HCCL, NCCL, RCCL, Gloo): which take longest",
    .question = CA_WORDS("Which communication operators take longest?"),
    .doc = "Statistics of the durations of communication operators, sends and receives included.\n"
           "A duration includes the wait for the other members. Single operators are matched\n"
           "across ranks by name, so two groups with the same `GroupId` share their rows.",
    .options = CA_OPTIONS(STATS_TOP_NUM_OPTION("How many of the longest operators to list")),
    .stages = CA_STAGES(
        {.map = map,
         .reads = CA_READS(CA_NEED(comm_op, "name, op_type, communicator, group_name"))},
        {.reduce = pool_type, .over = &run_table}, {.reduce = pool_op, .over = &call_table},
        {.reduce = pick_finalists, .over = &op_stats_table},
        {.reduce = list_members, .over = &member_table}, {.once = conclude}),
    .writes = CA_TABLES(&all_stats_table, &rank_stats_table, &top_op_table, &named_group_table),
    .charts = CA_CHARTS({CA_BARS, CA_WORDS("Communication time by kind, all ranks"),
                         &headline_table, .x = "name", .values = "total", .unit = "ms"}),
};
