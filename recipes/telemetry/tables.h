/* What -m telemetry writes, and the parts of the recipe that fill it. */
#ifndef RECIPES_TELEMETRY_TABLES_H
#define RECIPES_TELEMETRY_TABLES_H

#include "telemetry/series.h"

#define DEVICE_SUMMARY_COLUMNS(COL)                                                                \
    SERIES_COLUMNS(COL)                                                                            \
    COL(str, name, "Product name", .name = "Name")                                                 \
    COL(str, format, "What wrote the log", .name = "Format")                                       \
    COL(str, health, "The latest state other than OK, or else OK", .name = "Health")               \
    COL(i64, samples, "Samples", .name = "Samples")                                                \
    COL(i64, gaps, "Samples without any value", .name = "Gaps")                                    \
    COL(f64, duration, "From the first to the last", .name = "DurationS")                          \
    COL(f64, interval, "Median time between two", .name = "IntervalS")                             \
    COL(f64, energy,                                                                               \
        "The counter's rise, or else power over time, without gaps of over three intervals",       \
        .name = "EnergyJ")
CA_DECLARE_TABLE(device_summary, DEVICE_SUMMARY_COLUMNS);

#define METRIC_STATS_COLUMNS(COL)                                                                  \
    SERIES_COLUMNS(COL)                                                                            \
    COL(i32, number, "As in enum ca_metric", .hidden = true)                                       \
    COL(str, metric, "A column of the schema's table `telemetry`; it ends in its unit",            \
        .name = "Metric")                                                                          \
    COL(i64, count, "Samples with a value", .name = "Count")                                       \
    COL(i64, missing, "Samples without one", .name = "Missing")                                    \
    COL(f64, min, "Least", .name = "Min")                                                          \
    COL(f64, mean, "Mean", .name = "Mean")                                                         \
    COL(f64, deviation, "Sample standard deviation", .name = "Std")                                \
    PERCENTILE_COLUMNS(COL, "")                                                                    \
    COL(f64, max, "Greatest", .name = "Max")

#define PERCENTILE_COLUMNS(COL, suffix)                                                            \
    COL(f64, p50, "Median", .name = "P50" suffix)                                                  \
    COL(f64, p90, "90th percentile, interpolated linearly", .name = "P90" suffix)                  \
    COL(f64, p95, "95th percentile", .name = "P95" suffix)                                         \
    COL(f64, p99, "99th percentile", .name = "P99" suffix)
CA_DECLARE_TABLE(metric_stats, METRIC_STATS_COLUMNS);

#define MEMORY_CURVE_COLUMNS(COL)                                                                  \
    SERIES_COLUMNS(COL)                                                                            \
    COL(f64, peak, "Most memory in use", .name = "PeakMiB")                                        \
    COL(i64, peak_round, "The round that first reached it", .name = "PeakRound")                   \
    COL(f64, peak_at, "Its time since the log began", .name = "PeakAtS")                           \
    COL(f64, capacity, "All device memory", .name = "CapacityMiB")                                 \
    COL(f64, headroom, "Capacity less the peak", .name = "HeadroomMiB")                            \
    COL(f64, per_round, "Trend of the curve's floor; NULL with under 30 samples",                  \
        .name = "GrowthMiBPerRound")                                                               \
    COL(f64, per_hour, "The same over time", .name = "GrowthMiBPerHour")                           \
    COL(i32, leaks, "1 if the floor rises in both halves, and by 1% of capacity", .name = "Leak")  \
    COL(f64, rounds_left, "Until a leak fills the device", .name = "FullInRounds")                 \
    COL(f64, hours_left, "The same in hours", .name = "FullInHours")
CA_DECLARE_TABLE(memory_curve, MEMORY_CURVE_COLUMNS);

#define THROTTLING_COLUMNS(COL)                                                                    \
    SERIES_COLUMNS(COL)                                                                            \
    COL(str, name, "Product name", .hidden = true)                                                 \
    COL(i64, busy, "Samples at a utilisation of 50% or more", .name = "BusySamples")               \
    COL(f64, power, "Share of those at the power cap", .name = "PowerCapPct")                      \
    COL(f64, thermal, "Share slowed by heat", .name = "ThermalPct")                                \
    COL(f64, hardware, "Share with a hardware slow-down or power brake", .name = "HardwarePct")    \
    COL(f64, clock, "Mean clock while busy", .name = "ClockMHz")                                   \
    COL(f64, clock_share, "The same over the highest or rated clock", .name = "ClockPct")          \
    COL(f64, least_clock, "Least clock while busy", .name = "MinClockMHz")                         \
    COL(f64, temperature, "Temperature at that time", .name = "TemperatureAtMinC")                 \
    COL(f64, capped_us, "Rise of the counter of time at the power cap", .name = "PowerCappedUs")
CA_DECLARE_TABLE(throttling, THROTTLING_COLUMNS);

#define SHARING_COLUMNS(COL)                                                                       \
    SERIES_COLUMNS(COL)                                                                            \
    COL(i32, copies, "Copies of the job that could share the device: a ceiling", .name = "Copies") \
    COL(str, limit, "What binds: SM activity, utilisation, bandwidth or memory", .name = "Limit")  \
    COL(f64, by_activity, "1 over mean SM activity", .name = "BySmActivity")                       \
    COL(f64, by_utilization, "1 over mean utilisation, where the log has no SM activity",          \
        .name = "ByUtilization")                                                                   \
    COL(f64, by_bandwidth, "0.8 over mean memory bandwidth", .name = "ByBandwidth")                \
    COL(f64, by_memory, "95% of capacity over peak memory", .name = "ByMemory")
CA_DECLARE_TABLE(device_sharing, SHARING_COLUMNS);

#define DEVICE_FINDING_COLUMNS(COL)                                                                \
    COL(str, kind,                                                                                 \
        "health, hardware_slowdown, thermal_throttling, memory_leak, memory_full, "                \
        "power_cap, low_clock or unlike_peers",                                                    \
        .name = "Kind")                                                                            \
    COL(i32, gravity, "The least is the worst", .hidden = true)                                    \
    SERIES_COLUMNS(COL)                                                                            \
    COL(str, detail, "What was seen", .name = "Detail")
CA_DECLARE_TABLE(device_finding, DEVICE_FINDING_COLUMNS);

#define REQUEST_STATS_COLUMNS(COL)                                                                 \
    COL(str, log, "The log file", .name = "Log")                                                   \
    COL(i64, batches, "Rows with a latency", .name = "Batches")                                    \
    COL(f64, min, "Least latency of a batch", .name = "MinMs")                                     \
    COL(f64, mean, "Mean, each batch counting once", .name = "MeanMs")                             \
    PERCENTILE_COLUMNS(COL, "Ms")                                                                  \
    COL(f64, max, "Greatest", .name = "MaxMs")                                                     \
    COL(i64, done, "Items done", .name = "Done")                                                   \
    COL(i64, dropped, "Items dropped", .name = "Dropped")                                          \
    COL(f64, duration, "From the first start to the last row", .name = "DurationS")                \
    COL(f64, throughput, "Items done each second", .name = "Throughput")                           \
    COL(f64, drop_rate, "Dropped over done and dropped", .name = "DropPct")
CA_DECLARE_TABLE(request_stats, REQUEST_STATS_COLUMNS);

#define OOM_VERDICT_COLUMNS(COL)                                                                   \
    COL(str, log, "The log file", .name = "Log")                                                   \
    COL(i64, line, "Line in it", .name = "Line")                                                   \
    COL(i32, rank, "The rank that the line names", .name = "Rank")                                 \
    COL(str, device, "The device, as the process numbers it", .name = "Device")                    \
    COL(str, verdict,                                                                              \
        "oversized, cap, unexplained, fragmentation, outside, full, corrupt_size or unknown",      \
        .name = "Verdict")                                                                         \
    COL(f64, request, "What was asked for", .name = "RequestMiB")                                  \
    COL(f64, total, "Capacity", .name = "TotalMiB")                                                \
    COL(f64, free, "Free on the device", .name = "FreeMiB")                                        \
    COL(f64, allocated, "Held by tensors", .name = "AllocatedMiB")                                 \
    COL(f64, unused, "In PyTorch's cache, but not allocated", .name = "UnusedCacheMiB")            \
    COL(f64, outside, "Held outside PyTorch's allocator", .name = "OutsideMiB")                    \
    COL(f64, allowed, "The cap set for the process", .name = "AllowedMiB")                         \
    COL(str, advice, "What to do", .name = "Advice")
CA_DECLARE_TABLE(oom_verdict, OOM_VERDICT_COLUMNS);

/* statistics.c: of the known values, without the columns that name the device and metric. */
struct metric_stats telemetry_stats_of(struct ca_arena *arena, const double *values, size_t count);

/* For each log. */
void telemetry_study_requests(struct ca_job *job, const struct ca_rank *log);
void telemetry_study_errors(struct ca_job *job, const struct ca_rank *log);

/* In `once` stages, in this order. */
bool telemetry_find_faults(struct ca_job *job);
bool telemetry_summarise(struct ca_job *job);

/* names.c: "GPU 0", after its host or its log's name where that is needed to tell it apart. */
struct device_namer {
    struct ca_arena *arena;
    size_t shared_path; /* bytes that the paths of all logs begin with */
    bool shows_host, shows_log;
};

struct device_namer telemetry_namer(struct ca_job *job);
const char *telemetry_name(const struct device_namer *namer, const char *log, const char *host,
                           const char *device);
/* The last part of a log's path. */
const char *telemetry_file_name(const char *path);

#endif
