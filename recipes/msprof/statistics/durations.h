/* Durations by name: statistics for each rank, exact ones over all ranks, and their summary. */
#ifndef RECIPES_STATISTICS_DURATIONS_H
#define RECIPES_STATISTICS_DURATIONS_H

#include <clusteran/recipe.h>

/* The durations of one key on one rank: the value of a ca_map. */
struct stats_sample {
    const void *first; /* a row that has the key */
    ca_i64_vec durations;
    struct ca_stats stats;
};

static inline void stats_add(struct ca_map *samples, struct ca_key key, const void *row,
                             ca_ns duration)
{
    struct stats_sample *sample = ca_map_put(samples, key);
    if (samples->added)
        sample->first = row;
    CA_PUSH(samples->arena, &sample->durations, duration);
}

/* Sorts the durations of each sample, and fills in its `stats`. */
void stats_complete(struct ca_job *job, struct ca_map *samples);

#define STATS_RUN_COLUMNS(COL)                                                                     \
    COL(str, name, "What was timed")                                                               \
    COL(str, variant, "The rest of the key")                                                       \
    COL(i32, rank, "Rank")                                                                         \
    COL(ns, sum, "Total")                                                                          \
    COL(ns, min, "Shortest")                                                                       \
    COL(ns, max, "Longest")                                                                        \
    COL(blob, durations, "All of them, ascending")
CA_DECLARE_TABLE(stats_run, STATS_RUN_COLUMNS);

#define STATS_HEADLINE_COLUMNS(COL)                                                                \
    COL(str, name, "What was timed")                                                               \
    COL(i64, count, "How often, on all ranks")                                                     \
    COL(f64, total, "Time on all ranks", .unit = "ms")                                             \
    COL(i32, rank, "The rank that spent longest in it")                                            \
    COL(f64, excess, "That rank's total over the mean of the ranks that have it, less 1")
CA_DECLARE_TABLE(stats_headline, STATS_HEADLINE_COLUMNS);

/* The two above only describe rows: each recipe emits into a pair of its own. */
#define STATS_TABLES(runs, headlines)                                                              \
    CA_TABLE(runs, STATS_RUN_COLUMNS, .key = "name, variant", .is_consumed = true);                \
    CA_TABLE(headlines, STATS_HEADLINE_COLUMNS, .order = "-total, name")

/* In a map: keeps a complete sample for pooling under the key and rank of `run`. */
void stats_keep_run(struct ca_job *job, const struct ca_table *runs, struct stats_run run,
                    const struct stats_sample *sample);
/* In a reduce over the runs: the statistics of all ranks' values. It also adds a headline. */
struct ca_stats stats_pool_runs(struct ca_job *job, const struct ca_group *group,
                                const struct ca_table *headlines);
void stats_say_headlines(struct ca_job *job, const struct ca_table *headlines, const char *noun);

#endif
