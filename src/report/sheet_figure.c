/* A figure in a workbook: a chart, or for a heat map and a timeline a sheet of painted cells. */
#include "report/colors.h"
#include "report/plot.h"
#include "report/quantity.h"
#include "report/sheet.h"
#include "report/wording.h"

enum { TIME_SLICES = 160, MOST_LABELS = 64, TITLE_POINTS = 24 };

/* Where a figure's cells go. `top` is the row of their headings. */
struct canvas {
    struct ca_arena *arena;
    const struct ca_plot *plot;
    struct ca_sheet *sheet;
    size_t top;
    const char *number_format;
};

static struct canvas canvas_on(struct ca_arena *arena, const struct ca_plot *plot,
                               struct ca_sheet *sheet, size_t top)
{
    double greatest = 0;
    CA_FOR (mark, &plot->marks)
        greatest = fmax(greatest, fabs(mark->value));
    return (struct canvas){arena, plot, sheet, top,
                           greatest < 10     ? "0.000"
                           : greatest < 1000 ? "0.00"
                                             : "#,##0.0"};
}

static void write_labels(const struct canvas *at, const char *corner, const ca_str_vec *down,
                         const ca_str_vec *across)
{
    struct ca_style heading = CA_HEADING;
    ca_sheet_text(at->sheet, at->top, 0, corner, heading);
    heading.centered = true;
    for (size_t i = 0; i < across->count; i++)
        ca_sheet_text(at->sheet, at->top, i + 1, across->items[i], heading);
    for (size_t i = 0; i < down->count; i++)
        ca_sheet_text(at->sheet, at->top + 1 + i, 0, down->items[i], CA_STYLE(.bold = true));
}

/* Six digits are more than a picture shows, and are quicker to write than 17. */
static void write_number(const struct canvas *at, size_t row, size_t column, double value)
{
    double factor = fabs(value) > 1e-12 ? pow(10, fmax(5 - floor(log10(fabs(value))), 1)) : 1;
    ca_sheet_number(at->sheet, at->top + 1 + row, column, round(value * factor) / factor,
                    CA_STYLE(at->number_format));
}

static const char *corner_of(const struct canvas *at)
{
    return ca_format(at->arena, "%s \\ %s", ca_or(at->plot->series.title, ""), at->plot->x.title);
}

static void write_heat_map(const struct canvas *at)
{
    const struct ca_plot *plot = at->plot;
    write_labels(at, corner_of(at), &plot->series.labels, &plot->x.labels);
    CA_FOR (mark, &plot->marks)
        write_number(at, mark->series, (size_t)mark->x + 1, mark->value);
    ca_sheet_shade(at->sheet,
                   (struct ca_cells){at->top + 1, 1, at->top + plot->series.labels.count,
                                     plot->x.labels.count},
                   plot->good, plot->bad);
}

/* Each cell takes the bar at its middle, or else a shorter one within it. 0 is none. */
static uint32_t *slice_bars(const struct canvas *at, double start, double slice, size_t slices)
{
    const struct ca_plot *plot = at->plot;
    uint32_t *fills = CA_NEW(at->arena, uint32_t, plot->series.labels.count * slices);
    CA_FOR (mark, &plot->marks) {
        uint32_t *lane = fills + mark->series * slices;
        double from = (mark->x - start) / slice, to = (mark->value - start) / slice;
        for (size_t i = (size_t)fmax(from, 0); i < slices && (double)i < to; i++)
            if (!lane[i] || (from <= (double)i + 0.5 && (double)i + 0.5 < to))
                lane[i] = plot->palette[mark->color];
    }
    return fills;
}

/* Workbooks have no Gantt chart, so narrow cells are painted. */
static void write_gantt(const struct canvas *at)
{
    enum { MOST_TICKS = 10 };
    const struct ca_plot *plot = at->plot;
    double start = plot->start, end = -INFINITY;
    CA_FOR (mark, &plot->marks)
        end = fmax(end, fmax(mark->x, mark->value));
    double tick = ca_round_step(end > start ? (end - start) / MOST_TICKS : 1);
    start = tick * floor(start / tick);
    double ticks = fmin(fmax((end - start) / tick, 1), 2 * MOST_TICKS);
    size_t in_a_tick = (size_t)(TIME_SLICES / ticks);
    size_t slices = (size_t)ceil(ticks * (double)in_a_tick);
    double slice = tick / (double)in_a_tick;
    write_labels(at, corner_of(at), &plot->series.labels, &(ca_str_vec){0});
    for (size_t i = 0; i < slices; i++) {
        ca_sheet_width(at->sheet, i + 1, 0.5);
        if (i % in_a_tick == 0)
            ca_sheet_line(at->sheet, at->top, i + 1,
                          ca_format(at->arena, "|%.9g", start + slice * (double)i), CA_NOTE);
    }
    const uint32_t *fills = slice_bars(at, start, slice, slices);
    for (size_t i = 0; i < plot->series.labels.count * slices; i++)
        if (fills[i])
            ca_sheet_line(at->sheet, at->top + 1 + i / slices, 1 + i % slices, NULL,
                          CA_STYLE(.fill = fills[i]));
    for (size_t i = 0; i < plot->colors.labels.count; i++)
        ca_sheet_text(at->sheet, at->top + 2 + plot->series.labels.count + i, 0,
                      plot->colors.labels.items[i],
                      CA_STYLE(.fill = plot->palette[i],
                               .color = ca_is_dark(plot->palette[i]) ? 0xFFFFFF : 0));
}

static void paint(struct ca_pen *pen, const struct ca_plot *plot, struct ca_arena *arena)
{
    bool is_gantt = plot->chart->kind == CA_GANTT;
    struct canvas at = canvas_on(arena, plot, ca_add_sheet(pen->book, plot->title), 3);
    ca_sheet_line(at.sheet, 0, 0, ca_heading(arena, plot->title, plot->unit), CA_TITLE);
    ca_sheet_height(at.sheet, 0, TITLE_POINTS);
    (is_gantt ? write_gantt : write_heat_map)(&at);
    ca_sheet_caption(at.sheet, 1, ca_plot_caption(arena, plot));
    ca_sheet_freeze(at.sheet, at.top + 1, 1);
    ca_sheet_hide_grid(at.sheet);
    ca_write_link(pen, ca_format(arena, CA_T("Chart: %s"), plot->title), at.sheet, 0);
}

/* Each line has a column of x and one of values. */
static struct ca_cells write_pairs(const struct canvas *at)
{
    const struct ca_plot *plot = at->plot;
    size_t count = plot->series.labels.count, *rows = CA_NEW(at->arena, size_t, count), longest = 0;
    for (size_t i = 0; i < count; i++) {
        const char *label = plot->series.labels.items[i], *title = plot->series.title;
        ca_sheet_text(at->sheet, at->top, 2 * i, plot->x.title, CA_HEADING);
        ca_sheet_text(at->sheet, at->top, 2 * i + 1,
                      title ? ca_format(at->arena, "%s %s", title, label) : label, CA_HEADING);
    }
    CA_FOR (mark, &plot->marks) {
        size_t row = rows[mark->series]++, column = 2 * (size_t)mark->series;
        write_number(at, row, column, mark->x);
        write_number(at, row, column + 1, mark->value);
        longest = CA_MAX(longest, row + 1);
    }
    return (struct ca_cells){at->top, 0, at->top + longest, 2 * count - 1};
}

static struct ca_cells write_series(const struct canvas *at)
{
    const struct ca_plot *plot = at->plot;
    write_labels(at, plot->x.title, &plot->x.labels, &plot->series.labels);
    CA_FOR (mark, &plot->marks)
        write_number(at, (size_t)mark->x, mark->series + 1, mark->value);
    return (struct ca_cells){at->top, 0, at->top + plot->x.labels.count, plot->series.labels.count};
}

/* From the power of ten below the marks' x or values to the one above. */
static struct ca_axis_range decades_of(const struct ca_plot *plot, bool is_x)
{
    double least = INFINITY, most = 0;
    CA_FOR (mark, &plot->marks) {
        least = fmin(least, is_x ? mark->x : mark->value);
        most = fmax(most, is_x ? mark->x : mark->value);
    }
    return (struct ca_axis_range){pow(10, floor(log10(least))), pow(10, ceil(log10(most * 1.1)))};
}

static struct ca_chart_scale scale_of(const struct canvas *at, bool starts_at_zero)
{
    enum { LABELS_IN_A_BAR = 22 };
    const struct ca_plot *plot = at->plot;
    if (plot->chart->kind == CA_LOG_SCATTER)
        return (struct ca_chart_scale){decades_of(plot, true), decades_of(plot, false)};
    if (!starts_at_zero)
        return (struct ca_chart_scale){0};
    double *stacks = CA_NEW(at->arena, double, plot->x.labels.count), highest = 0;
    CA_FOR (mark, &plot->marks)
        highest = fmax(highest, ca_is_stacked(plot->chart->kind)
                                    ? (stacks[(size_t)mark->x] += mark->value)
                                    : mark->value);
    /* A program would give a whole room up to 120%. */
    bool is_whole = ca_same_text(plot->unit, "%") && highest > 90 && highest < 100.5;
    return (struct ca_chart_scale){
        .y.most = is_whole ? 100 : 0,
        .least_labelled = plot->chart->kind == CA_STACKED_BARS ? highest / LABELS_IN_A_BAR : 0};
}

static void draw(struct ca_pen *pen, const struct ca_plot *plot, struct ca_arena *arena)
{
    struct ca_chart_data *data = pen->data;
    if (!data->sheet)
        data->sheet = ca_add_sheet(pen->book, CA_T("Chart data"));
    const char *title = ca_heading(arena, plot->title, plot->unit);
    ca_sheet_line(data->sheet, data->row, 0, title, CA_STYLE(.bold = true, .font_size = 12));
    ca_sheet_height(data->sheet, data->row, TITLE_POINTS);
    struct canvas at = canvas_on(arena, plot, data->sheet, data->row + 1);
    struct ca_cells cells = plot->is_to_scale ? write_pairs(&at) : write_series(&at);
    data->row = cells.last_row + 2;

    bool is_turned = ca_is_turned(plot->chart->kind);
    bool *are_points = CA_NEW(arena, bool, plot->series.labels.count);
    bool is_scatter = plot->chart->kind == CA_LOG_SCATTER;
    bool starts_at_zero = plot->chart->kind != CA_LINES && !is_scatter;
    CA_FOR (mark, &plot->marks) {
        are_points[mark->series] |= mark->label != NULL;
        starts_at_zero &= mark->value >= 0;
    }
    size_t rows = is_turned ? plot->x.labels.count * 3 / 2 + 7 : is_scatter ? 24 : 17;
    /* A blank title leaves a margin, for LibreOffice lets a bar's long label reach too far. */
    const char *x_title = is_turned ? " " : plot->x.title;
    ca_write_gap(pen, 6);
    ca_sheet_chart_over(
        pen->sheet, pen->row, 0,
        &(struct ca_sheet_chart){plot->chart->kind, title, x_title, NULL, data->sheet, cells,
                                 .width = CA_SHEET_COLUMNS * CA_COLUMN_PIXELS - 8,
                                 .height = (unsigned)rows * CA_ROW_PIXELS - 4,
                                 .is_paired = plot->is_to_scale, .starts_at_zero = starts_at_zero,
                                 .colors = plot->palette, .are_points = are_points},
        scale_of(&at, starts_at_zero));
    while (rows--)
        ca_write_gap(pen, CA_ROW_PIXELS * 0.75);
    ca_write_paragraph(pen, ca_plot_caption(arena, plot), CA_NOTE);
}

void ca_write_figure(struct ca_pen *pen, const struct ca_block *figure)
{
    struct ca_arena arena = {0};
    enum ca_chart_kind kind = figure->chart->kind;
    struct ca_plot plot = ca_make_plot(
        &arena, figure, (struct ca_plot_limits){MOST_LABELS, kind == CA_GANTT ? 16384 : 4096});
    if (plot.marks.count)
        (ca_is_painted(kind) ? paint : draw)(pen, &plot, &arena);
    ca_arena_free(&arena);
}
