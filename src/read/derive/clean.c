#include "read/derive/derive.h"

static const ca_ns LATEST_TIME = 7258118400 * 1000000000; /* the year 2200 */
static const ca_ns REAL_CLOCK_AGE = 1000000000;
static const ca_ns NORMAL_OVERLAP = 5000;

struct time_rule {
    bool has_end;
    ca_ns placeholder; /* a start that means "not recorded", or unknown */
};

bool ca_are_sound_times(const ca_ns *times, bool has_end)
{
    return times[0] >= 0 && times[has_end] >= times[0] && times[has_end] < LATEST_TIME;
}

static inline bool has_sound_times(const void *row, const void *context)
{
    const struct time_rule *rule = context;
    return ca_are_sound_times(row, rule->has_end) && *(const ca_ns *)row != rule->placeholder;
}

static bool are_all_sound(const struct ca_time_survey *times, ca_ns placeholder)
{
    return times->first_start >= 0 && times->first_start > placeholder &&
           !times->has_negative_durations && times->last_end < LATEST_TIME;
}

/* A time of 0 is real only in a capture that counts from its own start. */
static ca_ns placeholder_time(const struct ca_loader *loader)
{
    ca_ns earliest = loader->extent.start;
    struct ca_rows kernels = CA_ALL_ROWS(kernel, &loader->data->rank);
    const struct kernel *first =
        ca_row_at(kernels, (int64_t)ca_count_before(kernels, loader->time_origin + 1));
    if (first)
        earliest = CA_MIN(earliest, first->start_ns);
    bool counts_from_start = earliest - loader->time_origin < REAL_CLOCK_AGE;
    return counts_from_start ? CA_NULL64 : loader->time_origin;
}

static bool has_kernel(const void *row, const void *context)
{
    (void)context;
    return CA_KNOWN(*(const int32_t *)row);
}

static void drop_rows_without_kernel(struct ca_rank_data *data, enum ca_schema_index index)
{
    struct ca_rows rows = ca_rank_all_rows(&data->rank, ca_schema[index]);
    size_t sound = 0;
    while (sound < rows.count && has_kernel(ca_row(rows, sound), NULL))
        sound++;
    if (sound < rows.count)
        ca_filter_rows(data, index, has_kernel, NULL);
}

void ca_drop_bad_events(struct ca_loader *loader, const struct ca_time_surveys *times)
{
    struct time_rule rule = {.placeholder = placeholder_time(loader)};
    size_t on_device = 0, elsewhere = 0;
    for (enum ca_schema_index index = 0; index < CA_SCHEMA_SIZE; index++) {
        const struct ca_table *table = ca_schema[index];
        if (!ca_is_timed(table) || index == CA_T_allocation)
            continue;
        rule.has_end = table->columns[1].type == CA_NS;
        if (are_all_sound(&times->of[index], rule.placeholder))
            continue;
        size_t dropped = ca_filter_rows(loader->data, index, has_sound_times, &rule);
        if (ca_is_device_work(index))
            on_device = CA_MAX(on_device, dropped); /* these tables overlap */
        else
            elsewhere += dropped;
    }
    drop_rows_without_kernel(loader->data, CA_T_counter);
    drop_rows_without_kernel(loader->data, CA_T_kernel_detail);
    size_t count = on_device + elsewhere;
    if (count)
        ca_add_issue(
            loader->issues, loader->source->path, "bad_times", (int64_t)count,
            "%zu event%s left out for a timestamp of 0, no valid time or a negative duration",
            count, ca_plural(count));
}

static bool has_what_is_always_there(enum ca_schema_index index, const void *row, size_t id)
{
    if (index == CA_T_framework_op)
        return ((const struct framework_op *)row)->parent < (int64_t)id;
    if (index == CA_T_comm_op)
        return CA_KNOWN(((const struct comm_op *)row)->collective);
    return (index != CA_T_counter && index != CA_T_kernel_detail) || has_kernel(row, NULL);
}

bool ca_is_sound_table(const struct ca_rank_data *data, enum ca_schema_index index)
{
    const struct ca_table *table = ca_schema[index];
    struct ca_rows rows = ca_rank_all_rows(&data->rank, table);
    bool has_events = ca_is_timed(table) && !ca_is_log_table(index);
    for (size_t i = 0; i < rows.count; i++) {
        const ca_ns *times = ca_row(rows, i);
        if (has_events && i && times[0] < *(const ca_ns *)ca_row(rows, i - 1))
            return false;
        if (has_events && index != CA_T_allocation &&
            !ca_are_sound_times(times, table->columns[1].type == CA_NS))
            return false;
        if (!has_what_is_always_there(index, times, i))
            return false;
    }
    return true;
}

void ca_check_streams(struct ca_loader *loader)
{
    struct stream {
        const struct kernel *longest; /* the one that ends last so far */
        size_t covered;
    };
    struct ca_map streams = CA_MAP(loader->arena, struct stream);
    const struct kernel *first = NULL;
    size_t count = 0;
    CA_ROWS_OF (kernel, kernel, loader->data) {
        if (!CA_KNOWN(kernel->stream))
            continue;
        struct stream *stream =
            ca_map_put(&streams, CA_KEY((uint64_t)kernel->device << 32 | (uint32_t)kernel->stream));
        if (!stream->longest || kernel->end_ns > stream->longest->end_ns)
            *stream = (struct stream){kernel, 0};
        else if (stream->longest->end_ns - kernel->start_ns > NORMAL_OVERLAP &&
                 ++stream->covered == 2 && !count++)
            first = stream->longest;
    }
    if (first)
        ca_add_issue(
            loader->issues, loader->source->path, "doubtful_duration", (int64_t)count,
            "%zu kernel%s kept with a doubtful duration that covers later kernels of the same "
            "stream; the first is %.120s, %.3f us on stream %d",
            count, ca_plural(count), ca_or(first->name, "unnamed"), ca_us(CA_DURATION(first)),
            first->stream);
}
