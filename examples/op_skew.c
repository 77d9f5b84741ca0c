/* op_skew: for each operator type, the rank that spends longest in it. */
#include <clusteran/recipe.h>

#define TOTAL_COLUMNS(COL)                                                                         \
    COL(str, op_type, "Operator type")                                                             \
    COL(i32, rank, "Rank that ran it")                                                             \
    COL(ns, time, "Device time on that rank", .unit = "ns")
CA_TABLE(total, TOTAL_COLUMNS, .key = "op_type");
CA_TABLE(op_skew, TOTAL_COLUMNS, .doc = "Slowest rank per operator type",
         .order = "-time, op_type");

static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    CA_EACH (kernel, k, rank)
        if (k->kind == CA_COMPUTE)
            CA_UPSERT(job, total, .op_type = k->op_type, .rank = rank->id)->time += CA_DURATION(k);
    return true;
}

/* Called once for each key. Rows come in rank order, so the lowest rank wins a tie. */
static bool reduce(struct ca_job *job, const struct ca_group *group)
{
    const struct total *worst = CA_FIRST(total, group);
    CA_EACH (total, t, group)
        if (t->time > worst->time)
            worst = t;
    CA_EMIT(job, op_skew, .op_type = worst->op_type, .rank = worst->rank, .time = worst->time);
    return true;
}

CA_RECIPE(op_skew) = {
    .abi = CA_ABI,
    .name = "op_skew",
    .summary = "The slowest rank for each operator type",
    .stages = CA_STAGES({.map = map, .reads = CA_READS(CA_NEED(kernel, "op_type, kind"))},
                        {.reduce = reduce, .over = &total_table}),
    .writes = CA_TABLES(&op_skew_table),
};
