/* cann_api_sum: which runtime calls cost the host the most, and on which rank. */
#include "msprof/statistics/durations.h"

#define TOTAL_COLUMNS(COL)                                                                         \
    COL(ns, sum, "Time in these calls", .name = "totalTimeNs")                                     \
    COL(i64, count, "Calls", .name = "totalCount")                                                 \
    COL(f64, mean, "Mean", .name = "averageNs")
#define QUARTILE_COLUMNS(COL)                                                                      \
    COL(f64, q1, "Lower quartile", .name = "Q1Ns")                                                 \
    COL(f64, median, "Median", .name = "medNs")                                                    \
    COL(f64, q3, "Upper quartile", .name = "Q3Ns")
#define TAIL_COLUMNS(COL)                                                                          \
    COL(f64, max, "Longest", .name = "maxNs")                                                      \
    COL(f64, deviation, "Population standard deviation; in nanoseconds in the CSV file too",       \
        .name = "stdev", .unit = "ns")

#define RANK_COLUMNS(COL)                                                                          \
    COL(str, name, "Function")                                                                     \
    COL(f64, share, "Of the rank's time in all calls", .name = "durationRatio", .unit = "%")       \
    TOTAL_COLUMNS(COL)                                                                             \
    COL(f64, min, "Shortest", .name = "minNs")                                                     \
    QUARTILE_COLUMNS(COL)                                                                          \
    TAIL_COLUMNS(COL)                                                                              \
    COL(i32, rank, "Rank")
CA_TABLE(rank_stats, RANK_COLUMNS, .name = "CannApiSumRank",
         .doc = CA_WORDS("Durations of each function, by rank"), .order = "rank, -share, name",
         .csv = "CannApiSum/rank_stats.csv", .csv_time_unit = "Us");

#define ALL_COLUMNS(COL)                                                                           \
    COL(str, name, "Function", .indexed = true)                                                    \
    COL(f64, share, "Of the time in all calls", .name = "timeRatio", .unit = "%")                  \
    TOTAL_COLUMNS(COL)                                                                             \
    QUARTILE_COLUMNS(COL)                                                                          \
    COL(f64, min, "Shortest", .name = "minNs")                                                     \
    TAIL_COLUMNS(COL)                                                                              \
    COL(str, min_ranks, "The ranks that had the shortest", .name = "minRank")                      \
    COL(str, max_ranks, "The ranks that had the longest", .name = "maxRank")
CA_TABLE(pooled, ALL_COLUMNS);
CA_TABLE(all_stats, ALL_COLUMNS, .name = "CannApiSum",
         .doc = CA_WORDS("Durations of each function, over all ranks"), .order = "-sum, name",
         .csv = "CannApiSum/all_stats.csv", .csv_time_unit = "Us");

STATS_TABLES(run, headline);

#define ROUNDED_VALUES(stats)                                                                      \
    .sum = (stats).sum, .count = (stats).count, .min = (double)(stats).min,                        \
    .q1 = ca_round_away((stats).q1, 1), .median = ca_round_away((stats).median, 1),                \
    .q3 = ca_round_away((stats).q3, 1), .max = (double)(stats).max,                                \
    .deviation = ca_round_away(ca_population_deviation(&(stats)), 1)

static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    struct ca_map names = CA_MAP(ca_scratch(job), struct stats_sample);
    ca_ns all = 0;
    CA_EACH (runtime_call, call, rank) {
        stats_add(&names, CA_KEY(call->name), call, CA_DURATION(call));
        all += CA_DURATION(call);
    }
    stats_complete(job, &names);
    CA_MAP_EACH (struct stats_sample, sample, &names) {
        const struct runtime_call *call = sample->first;
        struct ca_stats stats = sample->stats;
        stats_keep_run(job, &run_table, (struct stats_run){call->name, .rank = rank->id}, sample);
        CA_EMIT(job, rank_stats, call->name,
                ca_round_away(ca_ratio(100 * (double)stats.sum, (double)all), 2),
                ROUNDED_VALUES(stats), .mean = ca_round_away(stats.mean, 1), .rank = rank->id);
    }
    return names.values.count || ca_no_data(job, "it made no runtime call in the chosen time");
}

static bool pool(struct ca_job *job, const struct ca_group *group)
{
    struct ca_arena *arena = ca_scratch(job);
    struct ca_stats stats = stats_pool_runs(job, group, &headline_table);
    ca_i32_vec shortest = {0}, longest = {0};
    CA_EACH (stats_run, run, group->rows) {
        if (run->min == stats.min)
            CA_PUSH(arena, &shortest, run->rank);
        if (run->max == stats.max)
            CA_PUSH(arena, &longest, run->rank);
    }
    CA_EMIT(job, pooled, CA_FIRST(stats_run, group->rows)->name, ROUNDED_VALUES(stats),
            .mean = ca_round_even(stats.mean, 1),
            .min_ranks = ca_join_ranks(arena, shortest.items, shortest.count, ", "),
            .max_ranks = ca_join_ranks(arena, longest.items, longest.count, ", "));
    return true;
}

static bool conclude(struct ca_job *job)
{
    double all = 0;
    CA_EACH (pooled, function, job)
        all += (double)function->sum;
    CA_EACH (pooled, function, job) {
        struct pooled row = *function;
        row.share = ca_round_even(ca_ratio((double)row.sum, all) * 100, 1);
        ca_emit(job, &all_stats_table, &row);
    }
    stats_say_headlines(job, &headline_table, CA_T("function"));
    return true;
}

CA_RECIPE(cann_api_sum) = {
    .abi = CA_ABI,
    .name = "cann_api_sum",
    .alias = "runtime_api_sum",
    .summary = "Runtime calls (CANN, CUDA, HIP): which cost the host the most",
    .question = CA_WORDS("Which runtime calls cost the host the most?"),
    .doc =
        "Statistics of the durations of runtime calls, by function. A call inside another counts\n"
        "in full for both. Figures over all ranks are taken from every single duration.",
    .stages = CA_STAGES({.map = map, .reads = CA_READS(CA_NEED(runtime_call, "name"))},
                        {.reduce = pool, .over = &run_table}, {.once = conclude}),
    .writes = CA_TABLES(&all_stats_table, &rank_stats_table),
    .charts = CA_CHARTS({CA_BARS, CA_WORDS("Host time by function, all ranks"), &headline_table,
                         .x = "name", .values = "total", .unit = "ms"}),
};
