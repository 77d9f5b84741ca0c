/* A plug-in as someone wrote it for version 1 of the interface. Never change it. */
#include <clusteran/recipe.h>

#define RUN_COLUMNS(COL)                                                                           \
    COL(str, op_type, "Operator type")                                                             \
    COL(blob, durations, "One rank's, ascending")
CA_TABLE(run, RUN_COLUMNS, .key = "op_type");

#define RESULT_COLUMNS(COL)                                                                        \
    COL(str, op_type, "Operator type")                                                             \
    COL(i64, count, "Kernels")                                                                     \
    COL(ns, sum, "Their time")                                                                     \
    COL(ns, longest, "The longest")                                                                \
    COL(i32, ranks, "Ranks that ran it")
CA_TABLE(result, RESULT_COLUMNS, .name = "FirstPlugin", .doc = "Long kernels", .order = "-sum");

struct sample {
    ca_str op_type;
    ca_i64_vec durations;
};

static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    struct ca_map samples = CA_MAP(ca_scratch(job), struct sample);
    CA_EACH (kernel, k, rank) {
        if (k->kind != CA_COMPUTE || CA_DURATION(k) < ca_option_int(job, "least_ns"))
            continue;
        struct sample *sample = ca_map_put(&samples, CA_KEY(k->op_type));
        sample->op_type = k->op_type;
        CA_PUSH(ca_scratch(job), &sample->durations, CA_DURATION(k));
    }
    CA_MAP_EACH (struct sample, sample, &samples) {
        size_t count = sample->durations.count;
        ca_sort_i64(sample->durations.items, count);
        CA_EMIT(job, run, sample->op_type,
                ca_blob_save(job, sample->durations.items, count * sizeof(int64_t)));
    }
    return true;
}

static bool reduce(struct ca_job *job, const struct ca_group *group)
{
    struct ca_stats stats = ca_pooled_stats(job, group, "durations");
    CA_EMIT(job, result, CA_FIRST(run, group)->op_type, stats.count, stats.sum, stats.max,
            (int32_t)group->rows.count);
    return true;
}

static bool conclude(struct ca_job *job)
{
    ca_say(job, "%zu types on %zu ranks", CA_ROWS(result, job).count, ca_run(job)->rank_count);
    return true;
}

CA_RECIPE(first_plugin) = {
    .abi = CA_ABI,
    .name = "first_plugin",
    .summary = "Long kernels by type",
    .options = CA_OPTIONS({"least_ns", CA_INT_OPTION, "The shortest that counts", "N", "0"}),
    .stages = CA_STAGES({.map = map, .reads = CA_READS(CA_NEED(kernel, "op_type, kind"))},
                        {.reduce = reduce, .over = &run_table}, {.once = conclude}),
    .writes = CA_TABLES(&result_table),
    .charts = CA_CHARTS({CA_BARS, "Time", &result_table, .x = "op_type", .values = "sum"}),
};
