#include "read/derive/derive.h"

static const ca_ns LATEST_TIME = 7258118400 * 1000000000; /* the year 2200 */
static const ca_ns REAL_CLOCK_AGE = 1000000000;
static const ca_ns NORMAL_OVERLAP = 5000;

struct time_rule {
    bool has_end;
    ca_ns placeholder; /* a start that means "not recorded", or unknown */
};

static bool has_sound_times(const void *row, const void *context)
{
    const struct time_rule *rule = context;
    const ca_ns *times = row;
    ca_ns end = times[rule->has_end];
    return times[0] >= 0 && times[0] != rule->placeholder && end >= times[0] && end < LATEST_TIME;
}

/* A time of 0 is real only in a capture that counts from its own start. */
static ca_ns placeholder_time(const struct ca_loader *loader)
{
    ca_ns earliest = loader->extent.start;
    CA_ROWS_OF (kernel, kernel, loader->data)
        if (kernel->start_ns > loader->time_origin)
            earliest = CA_MIN(earliest, kernel->start_ns);
    bool counts_from_start = earliest - loader->time_origin < REAL_CLOCK_AGE;
    return counts_from_start ? CA_NULL64 : loader->time_origin;
}

static bool has_kernel(const void *row, const void *context)
{
    (void)context;
    return CA_KNOWN(*(const int32_t *)row);
}

void ca_drop_bad_events(struct ca_loader *loader)
{
    struct time_rule rule = {.placeholder = placeholder_time(loader)};
    size_t on_device = 0, elsewhere = 0;
    for (enum ca_schema_index index = 0; index < CA_SCHEMA_SIZE; index++) {
        const struct ca_table *table = ca_schema[index];
        if (!ca_is_timed(table) || index == CA_T_allocation)
            continue;
        rule.has_end = table->columns[1].type == CA_NS;
        size_t dropped = ca_filter_rows(loader->data, index, has_sound_times, &rule);
        if (index == CA_T_kernel || index == CA_T_comm_op || index == CA_T_task)
            on_device = CA_MAX(on_device, dropped); /* these tables overlap */
        else
            elsewhere += dropped;
    }
    ca_filter_rows(loader->data, CA_T_counter, has_kernel, NULL);
    ca_filter_rows(loader->data, CA_T_kernel_detail, has_kernel, NULL);
    size_t count = on_device + elsewhere;
    if (count)
        ca_add_issue(
            loader->issues, loader->source->path, "bad_times", (int64_t)count,
            "%zu event%s left out for a timestamp of 0, no valid time or a negative duration",
            count, ca_plural(count));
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
        struct stream *stream = ca_map_put(&streams, CA_KEY(kernel->device, kernel->stream));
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
