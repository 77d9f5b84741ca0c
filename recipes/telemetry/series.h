/* One device's samples in one log, column by column, and the analyses of them. */
#ifndef RECIPES_TELEMETRY_SERIES_H
#define RECIPES_TELEMETRY_SERIES_H

#include <clusteran/recipe.h>
#include <clusteran/telemetry.h>

/* From this utilisation on, a sample counts as one of a device at work. */
enum { TELEMETRY_BUSY_PCT = 50 };

struct device_series {
    const struct telemetry_device *info;
    size_t count;
    double *rounds, *elapsed;        /* `elapsed` is NULL for a log without times */
    double *values[CA_METRIC_COUNT]; /* NULL for a metric that the log never has */
    int64_t *reasons;                /* likewise */
    ca_ns origin;                    /* when `elapsed` is 0, or unknown */
    double means[CA_METRIC_COUNT];
};

#define SERIES_COLUMNS(COL)                                                                        \
    COL(str, log, "The log file", .name = "Log")                                                   \
    COL(str, host, "Host name, if the log states it", .name = "Host")                              \
    COL(str, device, "The device, as the log numbers it", .name = "Device")

#define SERIES_VALUES(from) .log = (from)->log, .host = (from)->host, .device = (from)->device

/* The devices of a log that have samples, as `struct device_series`. */
struct ca_map telemetry_split_series(struct ca_job *job, const struct ca_rank *log);

static inline double telemetry_value(const struct device_series *series, enum ca_metric metric,
                                     size_t at)
{
    return series->values[metric] ? series->values[metric][at] : CA_NULL_REAL;
}

/* Under MIG there is no utilisation, but the idle bit still tells. */
static inline bool telemetry_is_busy(double utilization, int64_t reasons)
{
    return CA_KNOWN(utilization) ? utilization >= TELEMETRY_BUSY_PCT
                                 : CA_KNOWN(reasons) && !(reasons & 1);
}

/* The greatest value, or unknown. */
double telemetry_peak(const struct device_series *series, enum ca_metric metric);
/* How far a counter rose; a fall is a reset. Unknown without two values. */
double telemetry_counter_rise(const struct device_series *series, enum ca_metric metric);
/* The median of the known values, which it reorders. */
double telemetry_median(double *values, size_t count);
/* For any clock in the lower half of these, which it sorts, the median of the others. */
double telemetry_peer_clock(ca_f64_vec *clocks);
/* Rounded, with commas between the thousands. */
const char *telemetry_grouped(struct ca_arena *arena, double value);

/* "clock fell to 1,350 MHz at 88 C". */
const char *telemetry_clock_fall(struct ca_arena *arena, double clock, double temperature);

/* These emit their rows. The first sets `means`, which the others use. */
void telemetry_describe(struct ca_job *job, struct device_series *series);
void telemetry_study_memory(struct ca_job *job, const struct device_series *series);
void telemetry_study_throttling(struct ca_job *job, const struct device_series *series);
void telemetry_study_sharing(struct ca_job *job, const struct device_series *series);

#endif
