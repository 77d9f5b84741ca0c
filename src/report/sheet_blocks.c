/* Paragraphs, figures with units, findings and grids on a sheet. */
#include "report/quantity.h"
#include "report/sheet.h"
#include "report/wording.h"

#include <internal/sheets.h>

enum { TINT = 0xEEF3FA, FAINT = 0x5C6B7A, INK = 0x22364F };

void ca_prepare_sheet(struct ca_sheet *sheet)
{
    for (size_t column = 0; column < CA_SHEET_COLUMNS; column++)
        ca_sheet_width(sheet, column, CA_COLUMN_WIDTH);
    ca_sheet_hide_grid(sheet);
}

void ca_write_span(const struct ca_pen *pen, size_t first, size_t count, const char *text,
                   struct ca_style style)
{
    style.wrap = true;
    ca_sheet_merge(pen->sheet, (struct ca_cells){pen->row, first, pen->row, first + count - 1},
                   style);
    /* Programs add the margins to a column's width. */
    ca_sheet_wrapped(pen->sheet, pen->row, first, text, style, count * CA_COLUMN_WIDTH + 2);
}

void ca_write_gap(struct ca_pen *pen, double points)
{
    ca_sheet_height(pen->sheet, pen->row++, points);
}

void ca_write_paragraph(struct ca_pen *pen, const char *text, struct ca_style style)
{
    if (!text || !*text)
        return;
    ca_write_span(pen, 0, CA_SHEET_COLUMNS, text, style);
    pen->row++;
}

void ca_write_link(struct ca_pen *pen, const char *text, const struct ca_sheet *target, size_t row)
{
    ca_link_cell(pen->sheet, pen->row, 0, target, row);
    ca_write_paragraph(pen, text, CA_LINK);
}

/* "#,##0.0", with a sign for a change, and a unit that is only shown. */
static const char *number_format(struct ca_arena *arena, struct ca_scale scale, bool with_unit)
{
    const char *unit = ca_same_text(scale.unit, "%") ? "\"%\""
                       : scale.unit && with_unit     ? ca_format(arena, "\" %s\"", scale.unit)
                                                     : "";
    const char *digits = ca_format(arena, "%s%s%.*s%s", scale.unit ? "#,##0" : "0",
                                   scale.decimals ? "." : "", scale.decimals, "000000", unit);
    return scale.is_signed ? ca_format(arena, "+%s;-%s;%s", digits, digits, digits) : digits;
}

/* A change too small to show would keep its sign, as in +0.000. */
static double shown_value(double value, struct ca_scale scale)
{
    value *= scale.factor;
    return scale.is_signed && fabs(value) < 0.5 * pow(10, -scale.decimals) ? 0 : value;
}

/* Side by side, each with its label above and its remark below. */
void ca_write_quantities(struct ca_pen *pen, const struct ca_quantity *const *quantities,
                         size_t count)
{
    enum { SPAN = 2, IN_A_ROW = CA_SHEET_COLUMNS / SPAN };
    struct ca_style small = {.color = FAINT, .fill = TINT, .centered = true};
    struct ca_style large = {
        .color = INK, .fill = TINT, .font_size = 18, .bold = true, .centered = true};
    for (size_t i = 0; i < count; i++) {
        const struct ca_quantity *quantity = quantities[i];
        struct ca_scale scale = ca_scale_for(quantity->value, quantity->unit, quantity->is_change);
        struct ca_pen at = *pen;
        size_t column = i % IN_A_ROW * SPAN;
        ca_write_span(&at, column, SPAN, quantity->label, small);
        at.row++;
        large.number_format = number_format(pen->arena, scale, true);
        ca_write_span(&at, column, SPAN, NULL, large);
        ca_sheet_number(at.sheet, at.row++, column, shown_value(quantity->value, scale), large);
        ca_write_span(&at, column, SPAN, ca_with_units_bound(pen->arena, quantity->remark), small);
        if (i + 1 == count || (i + 1) % IN_A_ROW == 0)
            pen->row = at.row + 1;
    }
}

static void write_part(struct ca_pen *pen, const char *label, const char *text,
                       struct ca_style style)
{
    ca_write_span(pen, 0, 1, label, CA_STYLE(.color = FAINT, .indent = 1));
    ca_write_span(pen, 1, CA_SHEET_COLUMNS - 1, text, style);
    pen->row++;
}

static void write_finding(struct ca_pen *pen, const struct ca_finding *finding)
{
    enum { TAG_SPAN = 4, TITLE_SPAN = CA_SHEET_COLUMNS - TAG_SPAN };
    if (!pen->findings)
        ca_write_gap(pen, 6);
    const char *title = ca_format(pen->arena, "%zu. %s", ++pen->findings, finding->title);
    ca_write_span(pen, 0, TITLE_SPAN, title,
                  CA_STYLE(.bold = true, .font_size = 12, .color = INK, .fill = TINT));
    ca_write_span(pen, TITLE_SPAN, TAG_SPAN, ca_tags_text(pen->arena, finding),
                  CA_STYLE(.color = FAINT, .fill = TINT, .indent = 1));
    pen->row++;
    ca_finding_parts parts = ca_parts_of(pen->arena, finding);
    CA_FOR (part, &parts)
        write_part(pen, part->label, part->text,
                   CA_STYLE(.bold = part == parts.items && ca_is_priced(finding)));
    const struct ca_sheet *detail = ca_find_sheet(pen->book, finding->detail);
    if (detail) {
        ca_link_cell(pen->sheet, pen->row, 1, detail, 0);
        write_part(pen, CA_T("Details"), finding->detail, CA_LINK);
    }
    ca_write_gap(pen, 6);
}

/* A column of numbers takes one column of the sheet. Those of text share the rest, as they need. */
static size_t *spans_of(struct ca_arena *arena, const struct ca_grid *grid)
{
    size_t count = grid->columns.count;
    size_t *spans = CA_NEW(arena, size_t, count), *widths = CA_NEW(arena, size_t, count);
    for (size_t i = 0; i < count; i++) {
        spans[i] = 1;
        for (size_t row = 0; row < ca_shown_rows(grid); row++) {
            const struct ca_grid_cell *cell = ca_grid_at(grid, row, i);
            size_t width = ca_display_width(ca_text_of(cell->text)) + 2 * ((size_t)cell->depth + 1);
            widths[i] = CA_MAX(widths[i], width);
        }
    }
    for (size_t used = count; used < CA_SHEET_COLUMNS; used++) {
        size_t tightest = 0;
        for (size_t i = 1; i < count; i++)
            if (widths[i] * spans[tightest] > widths[tightest] * spans[i])
                tightest = i;
        spans[tightest] += widths[tightest] > spans[tightest] * CA_COLUMN_WIDTH;
    }
    return spans;
}

static void write_cell(const struct ca_pen *pen, size_t column, size_t span,
                       const struct ca_grid_cell *cell, struct ca_scale scale)
{
    struct ca_style style = {.indent = cell->is_number ? 0 : cell->depth + 1, .border = true};
    style.fill = cell->tone == CA_WORSE    ? CA_WORSE_FILL
                 : cell->tone == CA_BETTER ? CA_BETTER_FILL
                                           : 0;
    ca_write_span(pen, column, span, cell->is_number ? NULL : cell->text, style);
    if (cell->is_number) {
        style.number_format = number_format(pen->arena, scale, false);
        ca_sheet_number(pen->sheet, pen->row, column, shown_value(cell->number, scale), style);
    }
}

static void write_grid(struct ca_pen *pen, const struct ca_grid *grid)
{
    size_t count = grid->columns.count, *spans = spans_of(pen->arena, grid);
    struct ca_scale *scales = CA_NEW(pen->arena, struct ca_scale, count);
    ca_write_gap(pen, 6);
    ca_write_paragraph(pen, grid->title, CA_STYLE(.bold = true));
    for (size_t i = 0, column = 0; i < count; column += spans[i++]) {
        struct ca_style style = CA_HEADING;
        style.border = true;
        style.centered = ca_is_number_column(grid, i);
        style.indent = !style.centered;
        ca_write_span(pen, column, spans[i], ca_column_label(pen->arena, grid, i), style);
        scales[i] = ca_column_scale(grid, i);
    }
    pen->row++;
    for (size_t row = 0; row < ca_shown_rows(grid); row++, pen->row++)
        for (size_t i = 0, column = 0; i < count; column += spans[i++])
            write_cell(pen, column, spans[i], ca_grid_at(grid, row, i), scales[i]);
    ca_write_paragraph(pen, ca_grid_rest(pen->arena, grid), CA_NOTE);
}

void ca_write_block(struct ca_pen *pen, const struct ca_block *block)
{
    switch (block->kind) {
    case CA_PARAGRAPH:
        ca_write_paragraph(pen, block->text, CA_PLAIN);
        break;
    case CA_SUBHEADING:
        ca_write_gap(pen, 6);
        ca_write_paragraph(pen, block->text, CA_STYLE(.bold = true, .font_size = 12));
        break;
    case CA_REMARK:
        ca_write_paragraph(pen, block->text, CA_NOTE);
        break;
    case CA_QUANTITY:
        ca_write_paragraph(pen, ca_quantity_sentence(pen->arena, block->quantity), CA_PLAIN);
        break;
    case CA_FINDING:
        write_finding(pen, block->finding);
        break;
    case CA_GRID:
        write_grid(pen, block->grid);
        break;
    case CA_FIGURE:
        ca_write_figure(pen, block);
        break;
    }
}
