/* cluster_analysis.xlsx: the summary and its charts, each chart's numbers, then the tables. */
#include "export/book.h"
#include "export/export.h"
#include "export/plot.h"

enum { MOST_BARS = 512, MOST_HEAT_CELLS = 128, CHART_ROWS = 19 };

static const char *heading_of(struct ca_arena *arena, const struct ca_column *column)
{
    const char *header = ca_column_header(column);
    bool shows_unit = !column->unit || ca_contains(header, ca_format(arena, "(%s)", column->unit));
    return shows_unit ? header : ca_format(arena, "%s (%s)", header, column->unit);
}

static const char *number_format_of(const struct ca_column *column, double value)
{
    if (column->type != CA_F64)
        return "0";
    if (value != 0 && fabs(value) < 0.001)
        return "0.00E+00";
    return fabs(value) < 1e12 ? "#,##0.000" : "0";
}

void ca_sheet_part_of_table(struct ca_sheet *sheet, const struct ca_table *table,
                            struct ca_rows rows, size_t total)
{
    struct ca_arena arena = {0};
    size_t shown = CA_MIN(rows.count, CA_MOST_SHEET_ROWS), top = shown < total, place = 0;
    if (top)
        ca_sheet_line(
            sheet, 0, 0,
            ca_format(&arena,
                      "The first %zu of %zu rows; the database and the CSV files have them all.",
                      shown, total),
            CA_NOTE);
    for (size_t at = 0; at < table->column_count; at++) {
        const struct ca_column *column = &table->columns[at];
        if (!ca_column_in_text(column))
            continue;
        ca_sheet_text(sheet, top, place, heading_of(&arena, column), CA_HEADING);
        for (size_t i = 0; i < shown; i++) {
            struct ca_value value = ca_exported_cell(column, ca_row(rows, i));
            ca_sheet_value(sheet, top + 1 + i, place, value,
                           CA_STYLE(.number_format = CA_KNOWN(value.real)
                                                         ? number_format_of(column, value.real)
                                                         : NULL));
        }
        place++;
    }
    ca_sheet_freeze(sheet, top + 1, 0);
    if (place)
        ca_sheet_filter(sheet, (struct ca_cells){top, 0, top + shown, place - 1});
    ca_arena_free(&arena);
}

void ca_sheet_table(struct ca_sheet *sheet, const struct ca_table *table, struct ca_rows rows)
{
    ca_sheet_part_of_table(sheet, table, rows, rows.count);
}

/* A heat map has a row for each series; other charts have a column for each. */
static struct ca_cells write_grid(struct ca_sheet *sheet, const struct ca_plot *plot,
                                  bool is_heat_map, const char *corner)
{
    enum { TOP = 2 };
    const ca_str_vec *down = is_heat_map ? &plot->series.labels : &plot->x.labels;
    const ca_str_vec *across = is_heat_map ? &plot->x.labels : &plot->series.labels;
    ca_sheet_text(sheet, TOP, 0, corner, CA_HEADING);
    for (size_t column = 0; column < across->count; column++)
        ca_sheet_text(sheet, TOP, column + 1, across->items[column], CA_HEADING);
    for (size_t row = 0; row < down->count; row++) {
        ca_sheet_text(sheet, TOP + 1 + row, 0, down->items[row], CA_STYLE(.bold = true));
        for (size_t column = 0; column < across->count; column++) {
            double value = plot->values[is_heat_map ? row * across->count + column
                                                    : column * down->count + row];
            if (CA_KNOWN(value))
                ca_sheet_number(sheet, TOP + 1 + row, column + 1, value,
                                CA_STYLE(.number_format = is_heat_map ? "#,##0.0" : "#,##0.000"));
        }
    }
    ca_sheet_freeze(sheet, TOP + 1, 1);
    return (struct ca_cells){TOP, 0, TOP + down->count, across->count};
}

/* Returns the rows that it took on the summary sheet. */
static size_t add_figure(struct ca_book *book, struct ca_sheet *summary, size_t row,
                         const struct ca_figure *figure)
{
    struct ca_arena arena = {0};
    const struct ca_chart *chart = figure->chart;
    bool is_heat_map = chart->kind == CA_HEAT_MAP;
    struct ca_plot plot = ca_make_plot(&arena, figure, is_heat_map ? MOST_HEAT_CELLS : MOST_BARS);
    struct ca_sheet *sheet = ca_add_sheet(book, chart->title);
    ca_sheet_line(sheet, 0, 0,
                  chart->unit ? ca_format(&arena, "%s (%s)", chart->title, chart->unit)
                              : chart->title,
                  CA_TITLE);
    if (plot.x.is_binned || plot.series.is_binned)
        ca_sheet_line(sheet, 1, 0, "A label such as 0-15 stands for the mean of those.", CA_NOTE);
    const char *corner =
        is_heat_map ? ca_format(&arena, "%s \\ %s", plot.series.title, plot.x.title) : plot.x.title;
    struct ca_cells grid = write_grid(sheet, &plot, is_heat_map, corner);
    if (is_heat_map) {
        ca_sheet_heat(sheet,
                      (struct ca_cells){grid.first_row + 1, 1, grid.last_row, grid.last_column});
        ca_sheet_link(summary, row, 0, ca_format(&arena, "Heat map: %s", chart->title), sheet);
    } else {
        ca_sheet_chart(summary, row, 0,
                       &(struct ca_sheet_chart){chart->kind, chart->title, plot.x.title,
                                                chart->unit, sheet, grid});
    }
    ca_arena_free(&arena);
    return is_heat_map ? 1 : CHART_ROWS;
}

static size_t add_lines(struct ca_sheet *sheet, size_t row, const ca_str_vec *lines)
{
    CA_FOR (line, lines) /* they are laid out for a terminal */
        ca_sheet_line(sheet, row++, 0, *line, CA_STYLE(.font = "Consolas", .font_size = 10));
    return row;
}

static size_t add_table(struct ca_book *book, struct ca_sheet *summary, size_t row,
                        const struct ca_store *store)
{
    if (!store->count)
        return row;
    struct ca_arena arena = {0};
    const struct ca_table *table = store->table;
    struct ca_sheet *sheet = ca_add_sheet(book, ca_table_name(table));
    ca_sheet_part_of_table(sheet, table, ca_store_rows(store, &arena, CA_MOST_SHEET_ROWS),
                           store->count);
    ca_sheet_link(summary, row, 0, ca_table_name(table), sheet);
    ca_sheet_line(summary, row, 1,
                  ca_format(&arena, "%s (%zu row%s)", ca_or(table->doc, ""), store->count,
                            ca_plural(store->count)),
                  CA_PLAIN);
    ca_arena_free(&arena);
    return row + 1;
}

bool ca_export_workbook(const struct ca_report *report, struct ca_output *output,
                        struct ca_error *err)
{
    struct ca_book *book =
        ca_book_open(output, ca_format(&output->arena, "%s.xlsx", report->file_stem));
    struct ca_sheet *summary = ca_add_sheet(book, "Summary");
    ca_sheet_width(summary, 0, 36);
    ca_sheet_width(summary, 1, 100);
    ca_sheet_line(summary, 0, 0, "Cluster analysis", CA_TITLE);
    size_t row = add_lines(summary, 1, &report->overview);
    CA_FOR (section, &report->sections) {
        if (!section->lines.count && !section->figures.count)
            continue;
        ca_sheet_line(summary, row + 1, 0, section->title, CA_STYLE(.bold = true, .font_size = 12));
        row = add_lines(summary, row + 2, &section->lines);
        CA_FOR (figure, &section->figures)
            row += add_figure(book, summary, row, figure);
    }
    ca_sheet_line(summary, row + 1, 0, "Tables", CA_STYLE(.bold = true, .font_size = 12));
    row += 2;
    CA_FOR (section, &report->sections)
        CA_FOR (table, &section->tables)
            row = add_table(book, summary, row, *table);
    add_table(book, summary, row, report->issues);
    return ca_book_close(book, err);
}
