#include "report/plot_thin.h"

#include <stdlib.h>

enum { MOST_SERIES = 12, MOST_BARS = 20, MOST_POINTS = 2000, FEWEST_LANES = 32 };

#define DROPPED UINT32_MAX

struct thinning {
    struct ca_arena *arena;
    struct ca_plot *plot;
    struct ca_plot_limits limits;
    struct ca_buffer omitted;
};

static int by_place(const void *left, const void *right)
{
    const struct ca_mark *a = left, *b = right;
    int order = a->series != b->series ? CA_ORDER(a->series, b->series) : CA_ORDER(a->x, b->x);
    return order ? order : CA_ORDER(a->value, b->value);
}

static size_t rounded_up(size_t count, size_t divisor)
{
    return (count + divisor - 1) / divisor;
}

/* The value that `index` others are below. It reorders them. */
static double ranked(double *values, size_t count, size_t index)
{
    ca_sort_f64(values, count);
    return values[index];
}

enum merging { MEAN, SUM, LEAST, GREATEST };

static void merge(struct ca_plot *plot, enum merging how)
{
    struct ca_mark *marks = plot->marks.items;
    size_t count = plot->marks.count, kept = 0;
    if (count)
        qsort(marks, count, sizeof *marks, by_place);
    for (size_t first = 0, end = 0; first < count; first = end) {
        struct ca_mark mark = marks[first];
        double sum = 0;
        for (; end < count && marks[end].series == mark.series && marks[end].x == mark.x; end++)
            sum += marks[end].value;
        const double results[] = {[MEAN] = sum / (double)(end - first),
                                  [SUM] = sum,
                                  [LEAST] = mark.value,
                                  [GREATEST] = marks[end - 1].value};
        mark.value = results[how];
        marks[kept++] = mark;
    }
    plot->marks.count = kept;
}

void ca_merge_marks(struct ca_plot *plot)
{
    merge(plot, MEAN);
}

/* Keeps the chosen labels of an axis. The others' marks go to the label `rest`, or are dropped. */
static void keep_labels(struct thinning *t, struct ca_plot_axis *axis, const bool *chosen,
                        uint32_t rest)
{
    uint32_t *places = CA_NEW(t->arena, uint32_t, axis->labels.count), labels = 0;
    for (size_t i = 0; i < axis->labels.count; i++) {
        places[i] = chosen[i] ? labels : rest;
        if (chosen[i])
            axis->labels.items[labels++] = axis->labels.items[i];
    }
    axis->labels.count = labels;
    size_t kept = 0;
    CA_FOR (mark, &t->plot->marks) {
        bool is_x = axis == &t->plot->x;
        uint32_t place = places[is_x ? (size_t)mark->x : mark->series];
        if (is_x)
            mark->x = place;
        else
            mark->series = place;
        if (place != DROPPED)
            t->plot->marks.items[kept++] = *mark;
    }
    t->plot->marks.count = kept;
}

/* Chooses the greatest score, or the least, among those not yet chosen in [first, end). */
static void choose(bool *chosen, const double *scores, size_t first, size_t end, double sign)
{
    size_t best = end;
    for (size_t i = first; i < end; i++)
        if (!chosen[i] && (best == end || sign * scores[i] > sign * scores[best]))
            best = i;
    if (best < end)
        chosen[best] = true;
}

static void keep_largest_series(struct thinning *t)
{
    struct ca_plot *plot = t->plot;
    size_t count = plot->series.labels.count;
    bool *chosen = CA_NEW(t->arena, bool, count);
    double *totals = CA_NEW(t->arena, double, count);
    CA_FOR (mark, &plot->marks)
        totals[mark->series] += fabs(mark->value);
    for (size_t i = 0; i < MOST_SERIES - 1; i++)
        choose(chosen, totals, 0, count, 1);
    if (ca_is_stacked(plot->chart->kind)) {
        keep_labels(t, &plot->series, chosen, MOST_SERIES - 1);
        CA_PUSH(t->arena, &plot->series.labels,
                ca_format(t->arena, CA_T("%zu others"), count - (MOST_SERIES - 1)));
        merge(plot, SUM);
    } else {
        keep_labels(t, &plot->series, chosen, DROPPED);
        ca_printf(&t->omitted, CA_T(" The %d largest of %zu series are shown."), MOST_SERIES - 1,
                  count);
    }
}

static void keep_extreme_lines(struct thinning *t)
{
    size_t count = t->plot->series.labels.count;
    bool *chosen = CA_NEW(t->arena, bool, count);
    double *peaks = CA_NEW(t->arena, double, count), *dips = CA_NEW(t->arena, double, count);
    for (size_t i = 0; i < count; i++) {
        peaks[i] = -INFINITY;
        dips[i] = INFINITY;
    }
    CA_FOR (mark, &t->plot->marks) {
        peaks[mark->series] = fmax(peaks[mark->series], mark->value);
        dips[mark->series] = fmin(dips[mark->series], mark->value);
    }
    for (size_t i = 0; i < MOST_SERIES / 2; i++) {
        choose(chosen, peaks, 0, count, 1);
        choose(chosen, dips, 0, count, -1);
    }
    keep_labels(t, &t->plot->series, chosen, DROPPED);
    ca_printf(&t->omitted, CA_T(" Of %zu lines, the %d that reach highest and lowest are shown."),
              count, MOST_SERIES);
}

static size_t end_of_series(const struct ca_plot *plot, size_t first)
{
    size_t end = first;
    while (end < plot->marks.count &&
           plot->marks.items[end].series == plot->marks.items[first].series)
        end++;
    return end;
}

/* Of each run of points, the least and the greatest remain, and so do a line's ends. */
static void keep_peaks(struct thinning *t)
{
    struct ca_plot *plot = t->plot;
    struct ca_mark *marks = plot->marks.items;
    size_t most = CA_MIN(MOST_POINTS, CA_MAX(t->limits.marks / plot->series.labels.count, 4));
    size_t kept = 0;
    for (size_t first = 0, end; first < plot->marks.count; first = end) {
        end = end_of_series(plot, first);
        size_t width = end - first > most ? rounded_up(end - first, most / 2 - 1) : 1;
        for (size_t run = first; run < end; run += width) {
            size_t low = run, high = run, stop = CA_MIN(run + width, end);
            for (size_t i = run; i < stop; i++) {
                low = marks[i].value < marks[low].value ? i : low;
                high = marks[i].value > marks[high].value ? i : high;
            }
            for (size_t i = run; i < stop; i++)
                if (i == low || i == high || i == first || i == end - 1)
                    marks[kept++] = marks[i];
        }
    }
    if (kept < plot->marks.count)
        ca_put(&t->omitted, CA_T(" Lines are thinned to their peaks and dips."));
    plot->marks.count = kept;
}

/* Of each run of columns, the one that is furthest from the series' medians remains. */
static void keep_unusual_columns(struct thinning *t)
{
    struct ca_plot *plot = t->plot;
    size_t count = plot->x.labels.count;
    size_t most = CA_MIN(t->limits.labels, CA_MAX(t->limits.marks / plot->series.labels.count, 1));
    if (count <= most)
        return;
    double *distances = CA_NEW(t->arena, double, count), *values = CA_NEW(t->arena, double, count);
    for (size_t first = 0, end; first < plot->marks.count; first = end) {
        end = end_of_series(plot, first);
        for (size_t i = first; i < end; i++)
            values[i - first] = plot->marks.items[i].value;
        double median = ranked(values, end - first, (end - first) / 2);
        for (size_t i = first; i < end; i++)
            distances[(size_t)plot->marks.items[i].x] += fabs(plot->marks.items[i].value - median);
    }
    bool *chosen = CA_NEW(t->arena, bool, count);
    size_t width = rounded_up(count, most);
    for (size_t first = 0; first < count; first += width)
        choose(chosen, distances, first, CA_MIN(first + width, count), 1);
    keep_labels(t, &plot->x, chosen, DROPPED);
    ca_printf(&t->omitted, CA_T(" Of every %zu neighbours, the most unusual is shown."), width);
}

static void keep_first_bars(struct thinning *t)
{
    size_t count = t->plot->x.labels.count;
    if (count <= MOST_BARS)
        return;
    bool *chosen = CA_NEW(t->arena, bool, count);
    memset(chosen, true, MOST_BARS);
    keep_labels(t, &t->plot->x, chosen, DROPPED);
    ca_printf(&t->omitted, CA_T(" The first %d of %zu are shown."), MOST_BARS, count);
}

/* The range that has the label `worst` names it too: "77 (64-79)". */
static void join_labels(struct ca_arena *arena, ca_str_vec *labels, size_t width, size_t worst)
{
    size_t kept = 0;
    for (size_t first = 0; first < labels->count; first += width) {
        size_t last = CA_MIN(first + width, labels->count) - 1;
        const char *label = labels->items[first];
        if (last > first)
            label = ca_format(arena, "%s-%s", label, labels->items[last]);
        if (last > first && worst / width == kept)
            label = ca_format(arena, "%s (%s)", labels->items[worst], label);
        labels->items[kept++] = label;
    }
    labels->count = kept;
}

/* Doubles the cells' size until they fit. Each takes the worst value in it. */
static void join_cells(struct thinning *t)
{
    struct ca_plot *plot = t->plot;
    struct ca_mark worst = plot->marks.items[0];
    CA_FOR (mark, &plot->marks)
        if (plot->chart->low_is_bad ? mark->value < worst.value : mark->value > worst.value)
            worst = *mark;
    size_t width = 1, height = 1;
    for (;;) {
        size_t columns = rounded_up(plot->x.labels.count, width);
        size_t rows = rounded_up(plot->series.labels.count, height);
        if (CA_MAX(columns, rows) <= t->limits.labels && plot->marks.count <= t->limits.marks)
            break;
        uint32_t across = 1 + (columns >= rows), down = 1 + (rows >= columns);
        width *= across;
        height *= down;
        CA_FOR (mark, &plot->marks) {
            mark->x = floor(mark->x / across);
            mark->series /= down;
        }
        merge(plot, plot->chart->low_is_bad ? LEAST : GREATEST);
    }
    join_labels(t->arena, &plot->x.labels, width, (size_t)worst.x);
    join_labels(t->arena, &plot->series.labels, height, worst.series);
    if (width * height > 1)
        ca_put(&t->omitted, plot->chart->low_is_bad
                                ? CA_T(" A cell that spans a range shows the least value in it. "
                                       "The least of all is named before its range.")
                                : CA_T(" A cell that spans a range shows the greatest value in it. "
                                       "The greatest of all is named before its range."));
}

static void keep_spaced_lanes(struct thinning *t)
{
    size_t count = t->plot->series.labels.count;
    size_t stride = CA_MIN(rounded_up(t->plot->marks.count, t->limits.marks), count / FEWEST_LANES);
    stride = CA_MAX(stride, rounded_up(count, t->limits.labels));
    if (stride < 2)
        return;
    bool *chosen = CA_NEW(t->arena, bool, count);
    for (size_t i = 0; i < count; i += stride)
        chosen[i] = true;
    keep_labels(t, &t->plot->series, chosen, DROPPED);
    ca_printf(&t->omitted, CA_T(" One lane in %zu is shown."), stride);
}

static void keep_longest_bars(struct thinning *t)
{
    struct ca_plot *plot = t->plot;
    size_t count = plot->marks.count, most = t->limits.marks, kept = 0;
    if (count <= most)
        return;
    double *lengths = CA_NEW(t->arena, double, count);
    for (size_t i = 0; i < count; i++)
        lengths[i] = plot->marks.items[i].value - plot->marks.items[i].x;
    double shortest = ranked(lengths, count, count - most);
    size_t ties = 0;
    while (ties < most && lengths[count - most + ties] == shortest)
        ties++;
    CA_FOR (mark, &plot->marks) {
        bool is_tie = mark->value - mark->x == shortest && ties;
        ties -= is_tie;
        if (is_tie || mark->value - mark->x > shortest)
            plot->marks.items[kept++] = *mark;
    }
    plot->marks.count = kept;
    ca_printf(&t->omitted, CA_T(" The %zu longest of %zu bars are shown."), kept, count);
}

static void thin_series(struct thinning *t)
{
    enum ca_chart_kind kind = t->plot->chart->kind;
    if (t->plot->series.labels.count > MOST_SERIES)
        (kind == CA_LINES ? keep_extreme_lines : keep_largest_series)(t);
    if (ca_is_turned(kind))
        keep_first_bars(t);
    else if (t->plot->is_to_scale)
        keep_peaks(t);
    else
        keep_unusual_columns(t);
}

void ca_thin_plot(struct ca_arena *arena, struct ca_plot *plot, struct ca_plot_limits limits)
{
    struct thinning t = {arena, plot, limits, {.arena = arena}};
    if (plot->chart->kind == CA_HEAT_MAP) {
        join_cells(&t);
    } else if (plot->chart->kind == CA_GANTT) {
        keep_spaced_lanes(&t);
        keep_longest_bars(&t);
    } else if (plot->chart->kind == CA_LOG_SCATTER) {
        plot->marks.count = CA_MIN(plot->marks.count, limits.marks);
    } else {
        thin_series(&t);
    }
    plot->omitted = t.omitted.len ? ca_buffer_text(&t.omitted) + 1 : NULL;
}
