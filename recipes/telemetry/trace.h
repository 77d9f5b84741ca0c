/* Telemetry lined up with the trace: a building block for the recipes that cite it. */
#ifndef RECIPES_TELEMETRY_TRACE_H
#define RECIPES_TELEMETRY_TRACE_H

#include "telemetry/series.h"

/* List it in `needs`. Without logs its tables are empty, and it costs no pass of its own. */
extern const struct ca_recipe telemetry_in_trace_recipe;

#define STEP_TELEMETRY_COLUMNS(COL)                                                                \
    COL(i32, rank, "Rank", .name = "Rank")                                                         \
    COL(i32, step, "A step with three samples or more; NULL for the whole trace", .name = "Step")  \
    SERIES_COLUMNS(COL)                                                                            \
    COL(i64, samples, "Samples in it", .name = "Samples")                                          \
    COL(f64, utilization, "Mean, without the zeros that AI Core usage reads under a profiler",     \
        .name = "UtilizationPct")                                                                  \
    COL(f64, sm_activity, "Mean", .name = "SmActivityPct")                                         \
    COL(f64, memory, "Greatest", .name = "PeakMemoryMiB")                                          \
    COL(f64, power, "Mean", .name = "PowerW")                                                      \
    COL(f64, temperature, "Greatest", .name = "MaxTemperatureC")                                   \
    COL(f64, clock, "Mean, but for samples that show the device idle", .name = "ClockMHz")         \
    COL(f64, least_clock, "Least of those", .name = "MinClockMHz")                                 \
    COL(f64, temperature_then, "Temperature at that time", .name = "TemperatureAtMinC")            \
    COL(f64, rated_clock, "The highest or rated clock", .name = "MaxClockMHz")                     \
    COL(i64, reasons, "All reasons for throttling that were seen, as NVML's mask",                 \
        .name = "ThrottleReasons")
CA_DECLARE_TABLE(step_telemetry, STEP_TELEMETRY_COLUMNS);

/* At most one for a rank, and only where its device was held back. */
#define TELEMETRY_NOTE_COLUMNS(COL)                                                                \
    COL(i32, rank, "Rank")                                                                         \
    COL(str, text, "Such as: GPU 3's clock fell to 1,350 MHz at 88 C, slowed by heat")
CA_DECLARE_TABLE(telemetry_note, TELEMETRY_NOTE_COLUMNS);

/* A text, followed by the notes on a few of these ranks if they have any. For `once` stages. */
const char *telemetry_cite(struct ca_job *job, const char *claim, const int32_t *ranks,
                           size_t count);

#endif
