#include "export/xlsx_figure.h"

#include "export/plot.h"

#include <clusteran/workbook.h>

enum { TOP = 3, ROW_PIXELS = 20, TIME_SLICES = 200 };

static void write_labels(struct ca_sheet *sheet, const char *corner, const ca_str_vec *down,
                         const ca_str_vec *across)
{
    struct ca_style heading = CA_HEADING;
    ca_sheet_text(sheet, TOP, 0, corner, heading);
    heading.centered = true;
    for (size_t i = 0; i < across->count; i++)
        ca_sheet_text(sheet, TOP, i + 1, across->items[i], heading);
    for (size_t i = 0; i < down->count; i++)
        ca_sheet_text(sheet, TOP + 1 + i, 0, down->items[i], CA_STYLE(.bold = true));
    ca_sheet_freeze(sheet, TOP + 1, 1);
}

static void write_number(struct ca_sheet *sheet, size_t row, size_t column, double value)
{
    ca_sheet_number(sheet, TOP + 1 + row, column, value, CA_STYLE(.number_format = "#,##0.00"));
}

static void write_heat_map(struct ca_sheet *sheet, const struct ca_plot *plot,
                           struct ca_arena *arena)
{
    write_labels(sheet, ca_format(arena, "%s \\ %s", ca_or(plot->series.title, ""), plot->x.title),
                 &plot->series.labels, &plot->x.labels);
    CA_FOR (mark, &plot->marks)
        write_number(sheet, mark->series, (size_t)mark->x + 1, mark->value);
    ca_sheet_shade(
        sheet, (struct ca_cells){TOP + 1, 1, TOP + plot->series.labels.count, plot->x.labels.count},
        plot->good, plot->bad);
}

/* Workbooks have no Gantt chart, so narrow cells are painted: each by the bar at its middle. */
static void write_gantt(struct ca_sheet *sheet, const struct ca_plot *plot, struct ca_arena *arena)
{
    enum { TICK_SLICES = 20 };
    double start = INFINITY, end = -INFINITY;
    CA_FOR (mark, &plot->marks) {
        start = fmin(start, mark->x);
        end = fmax(end, mark->value);
    }
    double slice = end > start ? (end - start) / TIME_SLICES : 1;
    write_labels(sheet, ca_format(arena, "%s \\ %s", ca_or(plot->series.title, ""), plot->x.title),
                 &plot->series.labels, &(ca_str_vec){0});
    for (size_t i = 0; i < TIME_SLICES; i++) {
        ca_sheet_width(sheet, i + 1, 0.5);
        if (i % TICK_SLICES == 0)
            ca_sheet_line(sheet, TOP, i + 1, ca_format(arena, "|%.5g", start + slice * (double)i),
                          CA_NOTE);
    }
    CA_FOR (mark, &plot->marks) {
        long last = CA_MIN(lround((mark->value - start) / slice), TIME_SLICES);
        for (long i = lround((mark->x - start) / slice); i < last; i++)
            ca_sheet_line(sheet, TOP + 1 + mark->series, (size_t)i + 1, NULL,
                          CA_STYLE(.fill = ca_series_color(mark->color)));
    }
    for (size_t i = 0; i < plot->colors.labels.count; i++)
        ca_sheet_text(sheet, TOP + 2 + plot->series.labels.count + i, 0,
                      plot->colors.labels.items[i],
                      CA_STYLE(.fill = ca_series_color(i), .color = 0xFFFFFF, .bold = true));
}

/* Each line has a column of x and one of values. */
static struct ca_cells write_pairs(struct ca_sheet *sheet, const struct ca_plot *plot,
                                   struct ca_arena *arena)
{
    size_t count = plot->series.labels.count, *rows = CA_NEW(arena, size_t, count), longest = 0;
    for (size_t i = 0; i < count; i++) {
        const char *label = plot->series.labels.items[i];
        ca_sheet_text(sheet, TOP, 2 * i, plot->x.title, CA_HEADING);
        ca_sheet_text(sheet, TOP, 2 * i + 1,
                      plot->series.title ? ca_format(arena, "%s %s", plot->series.title, label)
                                         : label,
                      CA_HEADING);
    }
    CA_FOR (mark, &plot->marks) {
        size_t row = rows[mark->series]++, column = 2 * (size_t)mark->series;
        ca_sheet_number(sheet, TOP + 1 + row, column, mark->x, CA_PLAIN);
        write_number(sheet, row, column + 1, mark->value);
        longest = CA_MAX(longest, row + 1);
    }
    ca_sheet_freeze(sheet, TOP + 1, 0);
    return (struct ca_cells){TOP, 0, TOP + longest, 2 * count - 1};
}

static struct ca_cells write_grid(struct ca_sheet *sheet, const struct ca_plot *plot)
{
    write_labels(sheet, plot->x.title, &plot->x.labels, &plot->series.labels);
    CA_FOR (mark, &plot->marks)
        write_number(sheet, (size_t)mark->x, mark->series + 1, mark->value);
    return (struct ca_cells){TOP, 0, TOP + plot->x.labels.count, plot->series.labels.count};
}

static size_t add_plot(struct ca_book *book, struct ca_sheet *summary, size_t row,
                       const struct ca_plot *plot, struct ca_arena *arena)
{
    const struct ca_chart *chart = plot->chart;
    const char *caption = ca_plot_caption(arena, plot);
    struct ca_sheet *sheet = ca_add_sheet(book, chart->title);
    ca_sheet_line(sheet, 0, 0, ca_heading(arena, chart->title, plot->unit), CA_TITLE);
    ca_sheet_line(sheet, 1, 0, caption, CA_NOTE);
    if (chart->kind == CA_HEAT_MAP || chart->kind == CA_GANTT) {
        (chart->kind == CA_GANTT ? write_gantt : write_heat_map)(sheet, plot, arena);
        ca_sheet_link(summary, row, 0,
                      ca_format(arena, "%s: %s", chart->kind == CA_GANTT ? "Timeline" : "Heat map",
                                chart->title),
                      sheet);
        return 1;
    }
    size_t rows = chart->kind == CA_BARS ? CA_MAX(plot->x.labels.count + 6, 10) : 18;
    ca_sheet_chart(
        summary, row, 0,
        &(struct ca_sheet_chart){
            chart->kind, chart->title, plot->x.title, plot->unit, sheet,
            .data = plot->is_to_scale ? write_pairs(sheet, plot, arena) : write_grid(sheet, plot),
            .height = (unsigned)rows * ROW_PIXELS - 4, .is_paired = plot->is_to_scale});
    ca_sheet_line(summary, row + rows, 0, caption, CA_NOTE);
    return rows + 1;
}

size_t ca_add_figure(struct ca_book *book, struct ca_sheet *summary, size_t row,
                     const struct ca_figure *figure)
{
    struct ca_arena arena = {0};
    struct ca_plot plot =
        ca_make_plot(&arena, figure, (struct ca_plot_limits){.labels = 128, .marks = 128 * 128});
    size_t rows = plot.marks.count ? add_plot(book, summary, row, &plot, &arena) : 0;
    ca_arena_free(&arena);
    return rows;
}
