#include "report/plot.h"

#include "base/log.h"
#include "report/colors.h"
#include "report/listing.h"
#include "report/overview.h"
#include "report/plot_thin.h"
#include "report/wording.h"

enum { LONGEST_LABEL = 160 };

/* One distinct value on an axis. */
struct tick {
    const void *row; /* a copy of the first that had it */
    uint32_t place;
};

struct axis {
    const struct ca_column *column; /* NULL for an axis that the chart does not use */
    size_t row_size;
    struct ca_map ticks;
};

/* The columns that a chart names. */
struct source {
    struct ca_arena *arena;
    struct axis x, y, color, label;
    struct ca_order values;
    ca_ns origin; /* the least x, if that is a time in ns */
};

static struct axis axis_of(struct ca_arena *arena, const struct ca_table *table, const char *field)
{
    struct axis axis = {field ? ca_find_column(table, field) : NULL, table->row_size,
                        CA_MAP(arena, struct tick)};
    if (field && !axis.column)
        ca_bug("a chart names %s, which is no column of %s", field, table->id);
    return axis;
}

static struct source source_of(struct ca_arena *arena, const struct ca_chart *chart)
{
    const struct ca_table *table = chart->table;
    struct source source = {arena,
                            .x = axis_of(arena, table, chart->x),
                            .y = axis_of(arena, table, chart->y),
                            .color = axis_of(arena, table, chart->color),
                            .label = axis_of(arena, table, chart->label),
                            .origin = INT64_MAX};
    if (!source.x.column || !ca_parse_order(table, chart->values, &source.values) ||
        !source.values.count)
        ca_bug("the chart \"%s\" needs an x and values from %s", chart->title, table->id);
    return source;
}

static struct tick *tick_of(struct axis *axis, const void *row)
{
    struct tick *tick =
        ca_map_put(&axis->ticks, CA_KEY(axis->column ? ca_cell_word(axis->column, row) : 0));
    if (!tick->row)
        tick->row = ca_copy(axis->ticks.arena, row, axis->row_size);
    return tick;
}

static const char *label_of(struct ca_arena *arena, const struct ca_column *column, const void *row)
{
    struct ca_value value = ca_exported_cell(column, row);
    if (value.kind == CA_VALUE_INT)
        return ca_format(arena, "%lld", (long long)value.integer);
    if (value.kind == CA_VALUE_REAL)
        return ca_format(arena, "%.6g", value.real);
    return ca_shortened(arena, ca_or(value.text, "-"), LONGEST_LABEL);
}

static struct ca_plot_axis lay_out(struct axis *axis, bool sorted)
{
    if (!axis->column)
        return (struct ca_plot_axis){0};
    struct ca_arena *arena = axis->ticks.arena;
    size_t count = axis->ticks.values.count;
    struct ca_keyed *items = CA_NEW(arena, struct ca_keyed, count);
    for (size_t i = 0; i < count; i++)
        items[i].row = (uintptr_t)((struct tick *)axis->ticks.values.items[i])->row;
    if (sorted)
        ca_sort_addresses(&(struct ca_order){{axis->column}, .count = 1}, items, count);
    struct ca_plot_axis laid = {ca_translate(ca_column_header(axis->column)),
                                .subject = ca_subject_of(axis->column)};
    for (size_t i = 0; i < count; i++) {
        tick_of(axis, ca_keyed_row(&items[i]))->place = (uint32_t)i;
        CA_PUSH(arena, &laid.labels, label_of(arena, axis->column, ca_keyed_row(&items[i])));
    }
    return laid;
}

/* Without the unit that some headers have, since the plot may choose another. */
static const char *series_name(struct ca_arena *arena, const struct ca_column *column,
                               const char *unit)
{
    const char *header = ca_column_header(column);
    const char *mention = unit ? strcasestr(header, ca_format(arena, "(%s)", unit)) : NULL;
    if (unit && ca_ends_with(header, ca_format(arena, "_%s", unit)))
        return ca_format(arena, "%.*s", (int)(strlen(header) - strlen(unit) - 1), header);
    if (!mention)
        return header;
    return ca_format(arena, "%.*s%s", (int)(mention - header), header, mention + strlen(unit) + 2);
}

static void find_axes(struct ca_plot *plot, struct source *source, const struct ca_store *data)
{
    struct ca_cursor cursor = ca_cursor_on(data);
    for (const void *row; (row = ca_cursor_next(&cursor));) {
        int64_t x = ca_read_cell(source->x.column, row).integer;
        if (CA_KNOWN(x))
            source->origin = CA_MIN(source->origin, x);
        if (!plot->is_to_scale)
            tick_of(&source->x, row);
        tick_of(&source->y, row);
        tick_of(&source->color, row);
    }
    enum ca_chart_kind kind = plot->chart->kind;
    bool has_names = source->x.column->type == CA_STR && kind != CA_HEAT_MAP && kind != CA_LINES;
    plot->x = lay_out(&source->x, !has_names && !ca_is_turned(kind));
    plot->series = lay_out(&source->y, true);
    plot->colors = lay_out(&source->color, true);
    for (size_t i = 0; !source->y.column && i < source->values.count; i++)
        CA_PUSH(source->arena, &plot->series.labels,
                series_name(source->arena, source->values.columns[i], plot->chart->unit));
}

static double place_on_scale(const struct source *source, const struct ca_column *column,
                             const void *row)
{
    struct ca_value value = ca_read_cell(column, row);
    return column->type == CA_NS && CA_KNOWN(value.integer) ? ca_ms(value.integer - source->origin)
                                                            : value.real;
}

static void add_marks(struct ca_plot *plot, struct source *source, const void *row)
{
    struct ca_mark mark = {plot->is_to_scale ? place_on_scale(source, source->x.column, row)
                                             : tick_of(&source->x, row)->place};
    for (uint32_t i = 0; i < (source->y.column ? 1 : source->values.count); i++) {
        const struct ca_column *column = source->values.columns[i];
        mark.series = source->y.column ? tick_of(&source->y, row)->place : i;
        mark.value = ca_read_cell(column, row).real;
        mark.color = tick_of(&source->color, row)->place;
        if (plot->chart->kind == CA_GANTT)
            mark.value = place_on_scale(source, column, row);
        const struct ca_column *text = source->label.column;
        if (text && ca_read_cell(text, row).kind != CA_VALUE_NULL)
            mark.label = label_of(source->arena, text, row);
        bool has_place = plot->chart->kind != CA_LOG_SCATTER || (mark.x > 0 && mark.value > 0);
        if (isfinite(mark.x) && isfinite(mark.value) && has_place)
            CA_PUSH(source->arena, &plot->marks, mark);
    }
}

/* 2,400,000 us reads better as 2,400 ms. */
static void choose_time_unit(struct ca_plot *plot)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    bool is_gantt = plot->chart->kind == CA_GANTT;
    double greatest = 0, divisor = 1;
    CA_FOR (mark, &plot->marks)
        greatest = fmax(greatest, fabs(mark->value));
    for (size_t i = 0; i + 1 < CA_COUNT(units); i++) {
        if (ca_same_text(plot->unit, units[i]) && greatest / divisor >= 10000) {
            plot->unit = units[i + 1];
            divisor *= 1000;
        }
    }
    CA_FOR (mark, &plot->marks) {
        mark->value /= divisor;
        mark->x /= is_gantt ? divisor : 1;
    }
}

static void name_units(struct ca_plot *plot, const struct source *source)
{
    const struct ca_column *x = source->x.column;
    bool is_gantt = plot->chart->kind == CA_GANTT, is_time = x->type == CA_NS;
    plot->unit = plot->yardstick       ? "%"
                 : is_gantt && is_time ? "ms"
                                       : ca_or(plot->chart->unit, is_gantt ? x->unit : NULL);
    choose_time_unit(plot);
    if (is_gantt)
        plot->x.title = ca_format(source->arena, CA_T("Time (%s)"), ca_or(plot->unit, "-"));
    else if (plot->is_to_scale)
        plot->x.title =
            is_time ? CA_T("Time (ms)") : ca_heading(source->arena, plot->x.title, x->unit);
}

/* Timelines of one step share their axis, though their first bars begin at different times. */
static double start_of_axis(const struct ca_plot *plot)
{
    double first = INFINITY, last = 0;
    CA_FOR (mark, &plot->marks) {
        first = fmin(first, mark->x);
        last = fmax(last, mark->value);
    }
    return first > 0 && first < last / 2 ? 0 : first;
}

/* The colours span at least so much that a healthy job's noise stays pale. */
static void choose_heat_range(struct ca_plot *plot)
{
    double least = INFINITY, greatest = -INFINITY;
    CA_FOR (mark, &plot->marks) {
        least = fmin(least, mark->value);
        greatest = fmax(greatest, mark->value);
    }
    bool low_is_bad = plot->chart->low_is_bad;
    plot->good = low_is_bad ? greatest : least;
    plot->bad = low_is_bad ? fmin(least, greatest - fabs(greatest) / 2)
                           : fmax(greatest, least + fabs(least) / 10);
    if (plot->yardstick) {
        plot->good = 100;
        plot->bad = low_is_bad ? fmin(least, 50) : fmax(greatest, 200);
    }
}

/* A link between hosts is slower than one within a host, and yet healthy. */
static void judge_by_kind(struct ca_arena *arena, struct ca_plot *plot)
{
    enum { MOST_NAMED = 6 };
    size_t kinds = plot->colors.labels.count;
    ca_f64_vec *values = CA_NEW(arena, ca_f64_vec, kinds);
    double *medians = CA_NEW(arena, double, kinds);
    struct ca_buffer named = {.arena = arena};
    CA_FOR (mark, &plot->marks)
        CA_PUSH(arena, &values[mark->color], mark->value);
    for (size_t kind = 0; kind < kinds; kind++) {
        if (!values[kind].count)
            continue;
        ca_sort_f64(values[kind].items, values[kind].count);
        medians[kind] = ca_quantile_f64(values[kind].items, values[kind].count, 0.5);
        const char *name = plot->colors.labels.items[kind];
        if (kind < MOST_NAMED)
            ca_put_item(&named, CA_T(", "),
                        ca_format(arena, "%s%s%.1f %s", ca_same_text(name, "-") ? "" : name,
                                  ca_same_text(name, "-") ? "" : " ", medians[kind],
                                  ca_or(plot->chart->unit, "")));
    }
    CA_FOR (mark, &plot->marks)
        mark->value = 100 * ca_ratio(mark->value, medians[mark->color]);
    plot->yardstick = ca_format(arena, CA_T("100%% is the median of its own kind: %s%s."),
                                ca_buffer_text(&named), kinds > MOST_NAMED ? ", ..." : "");
    plot->colors = (struct ca_plot_axis){0};
}

/* A part of a stack that never shows only clutters the legend. */
static void drop_empty_series(struct ca_arena *arena, struct ca_plot *plot, struct source *source)
{
    size_t count = source->values.count, kept = 0, marks = 0;
    uint32_t *places = CA_NEW(arena, uint32_t, count); /* from 1 */
    double greatest = 0;
    CA_FOR (mark, &plot->marks)
        greatest = fmax(greatest, fabs(mark->value));
    CA_FOR (mark, &plot->marks)
        places[mark->series] |= fabs(mark->value) >= greatest / 2000;
    for (size_t i = 0; i < count; i++) {
        if (!places[i])
            continue;
        source->values.columns[kept] = source->values.columns[i];
        plot->series.labels.items[kept] = plot->series.labels.items[i];
        places[i] = (uint32_t)++kept;
    }
    source->values.count = plot->series.labels.count = kept;
    CA_FOR (mark, &plot->marks) {
        if (places[mark->series]) {
            mark->series = places[mark->series] - 1;
            plot->marks.items[marks++] = *mark;
        }
    }
    plot->marks.count = marks;
}

/* A column's name as words. In Chinese, one that means a part of a step is called by that part. */
static const char *spoken(struct ca_arena *arena, const char *label, const char *meaning)
{
    const char *part = ca_part_meant(arena, meaning);
    if (ca_translate(label) != label)
        return ca_translate(label);
    if (part && ca_translate(part) != part)
        return ca_translate(part);
    char *words = ca_text_copy(arena, ca_text_of(label));
    for (char *at = words; (at = strchr(at, '_'));)
        *at = ' ';
    return words;
}

/* Names and orders a timeline's colours as the bars of a step do. False if one is no such part. */
static bool match_step_bars(struct ca_arena *arena, struct ca_plot *plot)
{
    ca_str_vec *labels = &plot->colors.labels;
    const struct ca_column **parts = CA_NEW(arena, const struct ca_column *, labels->count);
    for (size_t i = 0; i < labels->count; i++) {
        const char *part = ca_part_meant(arena, labels->items[i]);
        if (!part)
            return false;
        parts[i] = ca_find_column(&step_bar_table, part);
    }
    uint32_t *places = CA_NEW(arena, uint32_t, labels->count);
    for (size_t i = 0; i < labels->count; i++) {
        for (size_t other = 0; other < labels->count; other++)
            places[i] += parts[other] < parts[i] || (parts[other] == parts[i] && other < i);
        labels->items[places[i]] = ca_translate(parts[i]->header);
        plot->palette[places[i]] = ca_color_meaning(parts[i]->field);
    }
    CA_FOR (mark, &plot->marks)
        mark->color = labels->count ? places[mark->color] : 0;
    return true;
}

/* The labels of lines that a column tells apart are input text, and mean nothing. */
static void choose_colors(struct ca_arena *arena, struct ca_plot *plot, const struct source *source)
{
    bool is_gantt = plot->chart->kind == CA_GANTT;
    ca_str_vec *labels = is_gantt ? &plot->colors.labels : &plot->series.labels;
    bool are_columns = !source->y.column && labels->count == source->values.count;
    plot->palette = CA_NEW(arena, uint32_t, labels->count + 1);
    plot->palette[0] = ca_series_color(0);
    for (size_t i = 0, others = 0; i < labels->count; i++) {
        const char *meaning = is_gantt      ? labels->items[i]
                              : are_columns ? source->values.columns[i]->field
                                            : NULL;
        uint32_t color = ca_color_meaning(meaning);
        /* A point is too small for a pale colour. */
        while (plot->chart->kind == CA_LOG_SCATTER && !ca_is_dark(ca_series_color(others)))
            others++;
        plot->palette[i] = color ? color : ca_series_color(others++);
    }
    if (is_gantt && match_step_bars(arena, plot))
        return;
    for (size_t i = 0; (is_gantt || are_columns) && i < labels->count; i++)
        labels->items[i] = spoken(arena, labels->items[i],
                                  is_gantt ? labels->items[i] : source->values.columns[i]->field);
}

struct ca_plot ca_make_plot(struct ca_arena *arena, const struct ca_block *figure,
                            struct ca_plot_limits limits)
{
    const struct ca_chart *chart = figure->chart;
    struct source source = source_of(arena, chart);
    struct ca_plot plot = {chart, .title = ca_translate(chart->title),
                           .is_to_scale =
                               chart->kind == CA_GANTT || chart->kind == CA_LOG_SCATTER ||
                               (chart->kind == CA_LINES && ca_is_numeric(source.x.column))};
    find_axes(&plot, &source, figure->data);
    struct ca_cursor cursor = ca_cursor_on(figure->data);
    for (const void *row; (row = ca_cursor_next(&cursor));)
        add_marks(&plot, &source, row);
    if (chart->kind == CA_HEAT_MAP && source.color.column)
        judge_by_kind(arena, &plot);
    if (chart->kind != CA_GANTT && chart->kind != CA_LOG_SCATTER)
        ca_merge_marks(&plot);
    if (ca_is_stacked(chart->kind) && !source.y.column)
        drop_empty_series(arena, &plot, &source);
    if (chart->kind == CA_HEAT_MAP && plot.marks.count == 1)
        plot.marks.count = 0; /* it has nothing to stand out from */
    if (plot.marks.count)
        ca_thin_plot(arena, &plot, limits);
    name_units(&plot, &source);
    choose_colors(arena, &plot, &source);
    choose_heat_range(&plot);
    plot.start = chart->kind == CA_GANTT && plot.marks.count ? start_of_axis(&plot) : 0;
    return plot;
}

bool ca_is_blank_figure(const struct ca_block *figure)
{
    struct ca_order values = source_of(NULL, figure->chart).values;
    struct ca_cursor cursor = ca_cursor_on(figure->data);
    bool is_blank = true;
    for (const void *row; is_blank && (row = ca_cursor_next(&cursor));)
        for (size_t i = 0; i < values.count; i++)
            is_blank &= ca_or_zero(ca_read_cell(values.columns[i], row).real) == 0;
    ca_cursor_close(&cursor);
    return is_blank;
}

bool ca_shows_rank_steps(const struct ca_chart *chart)
{
    return chart->kind == CA_STACKED_COLUMNS && ca_same_text(chart->x, "rank") &&
           ca_starts_with(chart->values, "comput");
}

const char *ca_plot_caption(struct ca_arena *arena, const struct ca_plot *plot)
{
    const char *const parts[] = {plot->yardstick, ca_translate(plot->chart->note), plot->omitted};
    struct ca_buffer text = {.arena = arena};
    for (size_t i = 0; i < CA_COUNT(parts); i++)
        if (parts[i])
            ca_put_item(&text, ca_ends_with(ca_buffer_text(&text), "。") ? "" : " ", parts[i]);
    return ca_buffer_text(&text);
}
