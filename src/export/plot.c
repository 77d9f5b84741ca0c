#include "export/plot.h"

#include "base/log.h"

/* One distinct value on an axis. */
struct tick {
    const void *row; /* a copy of the first that had it */
    size_t bin;
};

struct axis {
    const struct ca_column *column;
    struct ca_map ticks;
};

static struct axis axis_of(struct ca_arena *arena, const struct ca_table *table, const char *field)
{
    struct axis axis = {field ? ca_find_column(table, field) : NULL, CA_MAP(arena, struct tick)};
    if (field && !axis.column)
        ca_bug("a chart names %s, which is no column of %s", field, table->id);
    return axis;
}

static struct tick *tick_of(struct axis *axis, const void *row, size_t row_size)
{
    struct tick *tick =
        ca_map_put(&axis->ticks, CA_KEY(axis->column ? ca_cell_word(axis->column, row) : 0));
    if (!tick->row)
        tick->row = ca_copy(axis->ticks.arena, row, row_size);
    return tick;
}

static const char *label_of(struct ca_arena *arena, const struct ca_column *column, const void *row)
{
    struct ca_value value = ca_exported_cell(column, row);
    if (value.kind == CA_VALUE_INT)
        return ca_format(arena, "%lld", (long long)value.integer);
    return value.kind == CA_VALUE_REAL ? ca_format(arena, "%.6g", value.real)
                                       : ca_or(value.text, "-");
}

static struct ca_plot_axis lay_out(struct axis *axis, size_t row_size, bool sorted, size_t most)
{
    struct ca_arena *arena = axis->ticks.arena;
    size_t count = axis->ticks.values.count, width = CA_MAX((count + most - 1) / most, 1);
    struct ca_keyed *items = CA_NEW(arena, struct ca_keyed, count);
    for (size_t i = 0; i < count; i++)
        items[i].row = (uintptr_t)((struct tick *)axis->ticks.values.items[i])->row;
    if (sorted)
        ca_sort_addresses(&(struct ca_order){{axis->column}, .count = 1}, items, count);
    struct ca_plot_axis laid = {ca_column_header(axis->column), .is_binned = width > 1};
    for (size_t first = 0; first < count; first += width) {
        size_t last = CA_MIN(first + width, count) - 1;
        const char *label = label_of(arena, axis->column, ca_keyed_row(&items[first]));
        if (last > first)
            label = ca_format(arena, "%s-%s", label,
                              label_of(arena, axis->column, ca_keyed_row(&items[last])));
        for (size_t i = first; i <= last; i++)
            tick_of(axis, ca_keyed_row(&items[i]), row_size)->bin = laid.labels.count;
        CA_PUSH(arena, &laid.labels, label);
    }
    return laid;
}

static void average(struct ca_plot *plot, const struct ca_store *data, struct axis *x,
                    struct axis *y, const struct ca_order *values)
{
    size_t width = plot->x.labels.count, cells = width * plot->series.labels.count,
           size = data->table->row_size;
    size_t *counts = CA_NEW(x->ticks.arena, size_t, cells);
    plot->values = CA_NEW(x->ticks.arena, double, cells);
    struct ca_cursor cursor = ca_cursor_on(data);
    for (const void *row; (row = ca_cursor_next(&cursor));) {
        for (size_t i = 0; i < (y->column ? 1 : values->count); i++) {
            double value = ca_read_cell(values->columns[i], row).real;
            size_t cell =
                (y->column ? tick_of(y, row, size)->bin : i) * width + tick_of(x, row, size)->bin;
            plot->values[cell] += ca_or_zero(value);
            counts[cell] += CA_KNOWN(value);
        }
    }
    for (size_t cell = 0; cell < cells; cell++)
        plot->values[cell] =
            counts[cell] ? plot->values[cell] / (double)counts[cell] : CA_NULL_REAL;
}

struct ca_plot ca_make_plot(struct ca_arena *arena, const struct ca_figure *figure, size_t most)
{
    const struct ca_chart *chart = figure->chart;
    const struct ca_table *table = chart->table;
    struct axis x = axis_of(arena, table, chart->x), y = axis_of(arena, table, chart->y);
    struct ca_order values;
    if (!x.column || !ca_parse_order(table, chart->values, &values) || !values.count)
        ca_bug("the chart \"%s\" needs an x and values from %s", chart->title, table->id);
    struct ca_cursor cursor = ca_cursor_on(figure->data);
    for (const void *row; (row = ca_cursor_next(&cursor));) {
        tick_of(&x, row, table->row_size);
        tick_of(&y, row, table->row_size);
    }
    struct ca_plot plot = {.x = lay_out(&x, table->row_size, chart->kind != CA_BARS, most)};
    if (y.column)
        plot.series = lay_out(&y, table->row_size, true, most);
    for (size_t i = 0; !y.column && i < values.count; i++)
        CA_PUSH(arena, &plot.series.labels, ca_column_header(values.columns[i]));
    average(&plot, figure->data, &x, &y, &values);
    return plot;
}
