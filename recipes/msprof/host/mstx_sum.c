/* mstx_sum: how long each marked region takes at each level, and which rank stands out. */
#include "msprof/host/regions.h"

enum { REGIONS_SHOWN = 5 };

#define REGION_COLUMNS(COL)                                                                        \
    COL(i64, index, "Row number", .indexed = true, .db_only = true, .counts_rows = true)           \
    COL(str, name, "A range's path, as outer::inner; repeats in a step end in _0, _1...",          \
        .name = "Name")                                                                            \
    COL(f64, framework, "Between the framework calls that set two marks; 0 for a range",           \
        .name = "FrameworkDurationNs")                                                             \
    COL(f64, framework_share, "Of that of all the rank's regions",                                 \
        .name = "FrameworkDurationRatio(%)")                                                       \
    COL(f64, runtime, "On the host", .name = "CannDurationNs")                                     \
    COL(f64, runtime_share, "Of that of all the rank's regions", .name = "CannDurationRatio(%)")   \
    COL(f64, device, "On the device; NULL for a range without work there",                         \
        .name = "DeviceDurationNs")                                                                \
    COL(f64, device_share, "Of that of all the rank's regions", .name = "DeviceDurationRatio(%)")  \
    COL(i32, rank, "Rank", .name = "Rank")                                                         \
    COL(i32, step, "The step in which it began, or 0", .name = "StepId")
CA_TABLE(timed_region, REGION_COLUMNS, .key = "step, name", .is_consumed = true);
CA_TABLE(listed_region, REGION_COLUMNS, .name = "MSTXMarkStats",
         .doc = CA_WORDS("Each region of each rank"), .order = "-runtime_share",
         .csv = "MstxSum/mark_stats.csv", .csv_time_unit = "Ms");

#define LEVEL_COLUMNS(COL)                                                                         \
    COL(str, name, "Region", .name = "Name", .indexed = true)                                      \
    COL(f64, count, "Known durations", .name = "Count")                                            \
    COL(f64, mean, "Mean", .name = "MeanNs")                                                       \
    COL(f64, deviation, "Sample standard deviation", .name = "StdNs")                              \
    COL(f64, min, "Least", .name = "MinNs")                                                        \
    COL(i32, min_rank, "The rank that had it", .name = "MinRank")                                  \
    COL(f64, q1, "Lower quartile", .name = "Q1Ns")                                                 \
    COL(f64, median, "Median", .name = "MedianNs")                                                 \
    COL(f64, q3, "Upper quartile", .name = "Q3Ns")                                                 \
    COL(f64, max, "Greatest", .name = "MaxNs")                                                     \
    COL(i32, max_rank, "The rank that had it", .name = "MaxRank")                                  \
    COL(f64, sum, "Sum", .name = "SumNs")                                                          \
    COL(f64, dispersion, "The greatest less the upper quartile, over the sum",                     \
        .name = "Dispersion(%)")                                                                   \
    COL(i32, step, "Step", .name = "StepId")
#define LEVEL_TABLE(row, level, file, words)                                                       \
    CA_TABLE(row, LEVEL_COLUMNS, .name = "MSTXAll" level "Stats", .doc = (words),                  \
             .order = "step, -dispersion, name", .csv = "MstxSum/all_" file "_stats.csv",          \
             .csv_time_unit = "Ms")
LEVEL_TABLE(framework_stats, "Framework", "fwk",
            CA_WORDS("Each region's durations in the framework, over the ranks"));
LEVEL_TABLE(runtime_stats, "Cann", "cann",
            CA_WORDS("Each region's durations on the host, over the ranks"));
LEVEL_TABLE(device_stats, "Device", "device",
            CA_WORDS("Each region's durations on the device, over the ranks"));

#define HEADLINE_COLUMNS(COL)                                                                      \
    COL(str, name, "Region")                                                                       \
    COL(i32, step, "Step")                                                                         \
    COL(str, level, "host or device")                                                              \
    COL(f64, median, "Over the ranks")                                                             \
    COL(f64, max, "Longest")                                                                       \
    COL(f64, excess, "That less the median")                                                       \
    COL(i32, rank, "The rank that took longest")
CA_TABLE(headline, HEADLINE_COLUMNS, .order = "-excess, -max, step, name", .limit = REGIONS_SHOWN);

static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    marked_regions regions = host_find_regions(job, rank);
    double sums[REGION_LEVELS] = {0};
    CA_FOR (region, &regions)
        for (size_t level = 0; level < REGION_LEVELS; level++)
            sums[level] +=
                CA_KNOWN(region->durations[level]) ? (double)region->durations[level] : 0;
    CA_FOR (region, &regions) {
        double times[REGION_LEVELS], shares[REGION_LEVELS];
        for (size_t level = 0; level < REGION_LEVELS; level++) {
            ca_ns duration = region->durations[level];
            times[level] = CA_KNOWN(duration) ? (double)duration : CA_NULL_REAL;
            shares[level] = 100 * ca_ratio(times[level], sums[level]);
        }
        struct timed_region row = {.name = region->name,
                                   .framework = times[REGION_FRAMEWORK],
                                   .framework_share = shares[REGION_FRAMEWORK],
                                   .runtime = times[REGION_RUNTIME],
                                   .runtime_share = shares[REGION_RUNTIME],
                                   .device = times[REGION_DEVICE],
                                   .device_share = shares[REGION_DEVICE],
                                   .rank = rank->id,
                                   .step = region->step};
        ca_emit(job, &timed_region_table, &row);
        ca_emit(job, &listed_region_table, &row);
    }
    return regions.count ||
           ca_no_data(job, "it has neither ranges nor pairs of marks named x_start and x_stop. Use "
                           "mstx.range_start() with a stream on Ascend, and record_function() or "
                           "NVTX ranges on a GPU");
}

static double time_at(const struct timed_region *region, enum region_level level)
{
    return (const double[]){region->framework, region->runtime, region->device}[level];
}

/* On a tie, the rank that MSTXMarkStats lists first. */
static int32_t rank_with(const struct ca_group *group, enum region_level level, double time)
{
    const struct timed_region *found = NULL;
    CA_EACH (timed_region, region, group)
        if (time_at(region, level) == time &&
            (!found || region->runtime_share > found->runtime_share))
            found = region;
    return found ? found->rank : CA_NULL32;
}

static struct device_stats level_stats(struct ca_job *job, const struct ca_group *group,
                                       enum region_level level)
{
    ca_i64_vec times = {0};
    CA_EACH (timed_region, region, group)
        if (CA_KNOWN(time_at(region, level)))
            CA_PUSH(ca_scratch(job), &times, (int64_t)time_at(region, level));
    struct ca_stats stats = ca_stats_of(times.items, times.count);
    const struct timed_region *first = CA_FIRST(timed_region, group);
    struct device_stats row = {.name = first->name,
                               .count = (double)stats.count,
                               .mean = stats.mean,
                               .deviation = ca_sample_deviation(&stats),
                               .min = ca_quantile(times.items, times.count, 0),
                               .q1 = stats.q1,
                               .median = stats.median,
                               .q3 = stats.q3,
                               .max = ca_quantile(times.items, times.count, 1),
                               .sum = (double)stats.sum,
                               .step = first->step};
    row.dispersion = 100 * ca_ratio(row.max - row.q3, row.sum);
    if (stats.min || stats.max) {
        row.min_rank = rank_with(group, level, row.min);
        row.max_rank = rank_with(group, level, row.max);
    }
    return row;
}

static bool compare_ranks(struct ca_job *job, const struct ca_group *group)
{
    struct device_stats framework = level_stats(job, group, REGION_FRAMEWORK),
                        runtime = level_stats(job, group, REGION_RUNTIME),
                        device = level_stats(job, group, REGION_DEVICE);
    ca_emit(job, &framework_stats_table, &framework);
    ca_emit(job, &runtime_stats_table, &runtime);
    ca_emit(job, &device_stats_table, &device);
    const struct device_stats *shown = device.sum > 0 ? &device : &runtime;
    CA_EMIT(job, headline, shown->name, shown->step, shown == &device ? "device" : "host",
            shown->median, shown->max, shown->max - shown->median, shown->max_rank);
    return true;
}

static bool summarise(struct ca_job *job)
{
    struct ca_grid *grid =
        CA_SAY_GRID(job, NULL, {CA_T("Region")}, {CA_T("Step")}, {CA_T("Measured on")},
                    {CA_T("Median"), CA_UNIT_NS}, {CA_T("Longest"), CA_UNIT_NS}, {CA_T("On rank")});
    CA_EACH (headline, line, job)
        CA_GRID_ROW(grid, {line->name}, CA_NUMBER(line->step), {line->level},
                    CA_NUMBER(line->median), CA_NUMBER(line->max), CA_NUMBER(line->rank));
    return true;
}

CA_RECIPE(mstx_sum) = {
    .abi = CA_ABI,
    .name = "mstx_sum",
    .alias = "annotation_sum",
    .summary = "Marked regions (MSTX, record_function, NVTX): their time, and who stands out",
    .question = CA_WORDS("Which marked regions differ most between ranks?"),
    .doc =
        "A region is a range, or the time from a mark `x_start` to a mark `x_stop` on the same\n"
        "thread. On Ascend, only those that were set on a stream count. The columns named `Cann`\n"
        "hold the time on the host, on a GPU too. There, a range that waits for the autograd\n"
        "thread also covers that thread's kernels.",
    .stages = CA_STAGES({.map = map, .reads = REGION_READS},
                        {.reduce = compare_ranks, .over = &timed_region_table},
                        {.once = summarise}),
    .writes = CA_TABLES(&listed_region_table, &framework_stats_table, &runtime_stats_table,
                        &device_stats_table),
    .charts = CA_CHARTS({CA_BARS, CA_WORDS("Regions that differ most between ranks"),
                         &headline_table, .x = "name", .values = "median, max", .unit = "ns"}),
};
