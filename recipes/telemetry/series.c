#include "telemetry/series.h"

static double *unknown_values(struct ca_arena *arena, size_t count)
{
    double *values = ca_alloc_raw(arena, count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = CA_NULL_REAL;
    return values;
}

struct filling {
    struct device_series series; /* first, since callers see only this */
    size_t capacity;
};

static void append(struct ca_arena *arena, struct filling *filling, const struct telemetry *sample)
{
    struct device_series *series = &filling->series;
    size_t at = series->count++, size = filling->capacity;
    if (!series->rounds)
        series->rounds = ca_alloc_raw(arena, size, sizeof *series->rounds);
    series->rounds[at] = (double)sample->round;
    if (CA_KNOWN(sample->elapsed_s)) {
        series->elapsed = series->elapsed ? series->elapsed : unknown_values(arena, size);
        series->elapsed[at] = sample->elapsed_s;
    }
    if (!CA_KNOWN(series->origin) && CA_KNOWN(sample->time_ns))
        series->origin = sample->time_ns - llround(sample->elapsed_s * 1e9);
    if (CA_KNOWN(sample->throttle_reasons) && !series->reasons) {
        series->reasons = ca_alloc_raw(arena, size, sizeof *series->reasons);
        for (size_t i = 0; i < at; i++)
            series->reasons[i] = CA_NULL64;
    }
    if (series->reasons)
        series->reasons[at] = sample->throttle_reasons;
    for (enum ca_metric metric = 0; metric < CA_METRIC_COUNT; metric++) {
        double value = ca_metric_of(sample, metric);
        if (!CA_KNOWN(value))
            continue;
        if (!series->values[metric])
            series->values[metric] = unknown_values(arena, size);
        series->values[metric][at] = value;
    }
}

struct ca_map telemetry_split_series(struct ca_job *job, const struct ca_rank *log)
{
    struct ca_arena *arena = ca_scratch(job);
    struct ca_map all = CA_MAP(arena, struct filling);
    CA_EACH (telemetry, sample, log)
        ((struct filling *)ca_map_put(&all, CA_KEY(sample->host, sample->device)))->capacity++;
    CA_MAP_EACH (struct device_series, series, &all)
        series->origin = CA_NULL64;
    CA_EACH (telemetry, sample, log) {
        struct filling *filling = ca_map_put(&all, CA_KEY(sample->host, sample->device));
        if (!filling->series.info) {
            struct telemetry_device *info = CA_NEW(arena, struct telemetry_device, 1);
            *info = (struct telemetry_device){SERIES_VALUES(sample)};
            filling->series.info = info;
        }
        append(arena, filling, sample);
    }
    CA_EACH (telemetry_device, device, log) {
        struct device_series *series = ca_map_get(&all, CA_KEY(device->host, device->device));
        if (series)
            series->info = device;
    }
    return all;
}

double telemetry_peak(const struct device_series *series, enum ca_metric metric)
{
    double peak = CA_NULL_REAL;
    for (size_t i = 0; series->values[metric] && i < series->count; i++)
        if (series->values[metric][i] > peak || !CA_KNOWN(peak))
            peak = series->values[metric][i];
    return peak;
}

double telemetry_median(double *values, size_t count)
{
    size_t known = 0;
    for (size_t i = 0; i < count; i++)
        if (CA_KNOWN(values[i]))
            values[known++] = values[i];
    ca_sort_f64(values, known);
    return ca_quantile_f64(values, known, 0.5);
}

const char *telemetry_grouped(struct ca_arena *arena, double value)
{
    if (!isfinite(value))
        return "-";
    const char *digits = ca_format(arena, "%.0f", value);
    struct ca_buffer text = {.arena = arena};
    for (size_t left = strlen(digits); left; left--, digits++) {
        ca_put_char(&text, *digits);
        if (left > 1 && left % 3 == 1 && *digits != '-')
            ca_put_char(&text, ',');
    }
    return ca_buffer_text(&text);
}

double telemetry_peer_clock(ca_f64_vec *clocks)
{
    if (clocks->count < 2)
        return CA_NULL_REAL;
    ca_sort_f64(clocks->items, clocks->count);
    return ca_quantile_f64(clocks->items + 1, clocks->count - 1, 0.5);
}
