/* Kernels that ran while the AI cores were clocked down. */
#include "advisor/check.h"

struct clocked {
    ca_str name;
    int64_t count, mhz_sum;
    int32_t most, least;
    ca_ns time;
};

/* A sample holds until the next. Returns the lowest in force within [from, to], or 0. */
static int32_t lowest_clock(struct ca_rows samples, size_t *cursor, ca_ns from, ca_ns to)
{
    const struct frequency *next;
    while ((next = ca_row_at(samples, (int64_t)*cursor + 1)) && next->time_ns <= from)
        ++*cursor;
    int32_t lowest = 0;
    for (size_t at = *cursor; (next = ca_row_at(samples, (int64_t)at)) && next->time_ns <= to; at++)
        if (next->mhz > 0 && (!lowest || next->mhz < lowest))
            lowest = next->mhz;
    return lowest;
}

static struct ca_map clocks_by_kernel(const struct adv_check *check)
{
    struct ca_map kernels = CA_MAP(check->arena, struct clocked);
    struct adv_matcher cores = adv_matcher(check, "core");
    struct ca_rows samples = CA_ALL_ROWS(frequency, check->rank);
    size_t cursor = 0;
    ca_ns since = INT64_MAX;
    CA_FOR (k, &check->facts->kernels) {
        const struct kernel *row = k->row;
        if (!adv_is_match(&cores, row->core))
            continue;
        /* Samples are sparse, so a dip since the call before counts too. */
        int32_t mhz = lowest_clock(samples, &cursor, CA_MIN(since, row->start_ns), row->end_ns);
        since = row->end_ns;
        if (!mhz)
            continue;
        struct clocked *c = ca_map_put(&kernels, CA_KEY(row->name));
        *c = (struct clocked){row->name,
                              c->count + 1,
                              c->mhz_sum + mhz,
                              CA_MAX(c->most, mhz),
                              c->count ? CA_MIN(c->least, mhz) : mhz,
                              c->time + CA_DURATION(row)};
    }
    return kernels;
}

void adv_check_frequency(struct adv_check *check)
{
    const struct device *device = CA_FIRST(device, check->rank);
    double rated = device ? ca_or_zero(device->core_mhz) : 0, lost = 0, lowest = rated;
    struct ca_map kernels = clocks_by_kernel(check);
    if (rated <= 0 || !kernels.values.count) {
        adv_skip(check, kernels.values.count ? "no_device" : "collect");
        return;
    }
    struct adv_grid grid = adv_grid(
        check->arena, "Operator name|Count|Total duration(us)|AI CORE frequency decreased ratio|"
                      "Average frequency|Max frequency|Min frequency");
    int64_t calls = 0;
    CA_MAP_EACH (const struct clocked, c, &kernels) {
        double mean = (double)c->mhz_sum / (double)c->count, drop = (rated - mean) / rated;
        if (drop < adv_limit(check->rule, "least_drop"))
            continue;
        ADV_ROW(&grid, text_cell(c->name), whole_cell(c->count), real_cell(ca_us(c->time), 2),
                text_cell(ca_format(check->arena, "%.2f%%", 100 * drop)), real_cell(mean, 2),
                whole_cell(c->most), whole_cell(c->least));
        calls += c->count;
        lost += (double)c->time * drop;
        lowest = fmin(lowest, c->least);
    }
    adv_sort_by(&grid, "Total duration(us)");
    if (adv_row_count(&grid))
        ADV_REPORT(check, .grid = &grid, .gain = ADV_GAIN(llround(lost)),
                   .evidence = ADV_WORDS(check, "evidence", {"count", .whole = calls},
                                         {"rated", .real = rated}, {"lowest", .real = lowest}));
}
