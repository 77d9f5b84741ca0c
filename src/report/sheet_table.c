/* A table on a sheet of its own, with frozen headers, units, a filter and long texts wrapped. */
#include "report/sheet.h"

#include <internal/sheets.h>

#include <stdlib.h>

/* What the format of a column's numbers goes by. */
struct range {
    double largest;
    bool has_fractions;
};

static struct range range_of(const struct ca_listing *listing, size_t column)
{
    struct range range = {0};
    for (size_t row = 0; row < listing->rows; row++) {
        struct ca_value value = ca_listed(listing, row, column);
        if (value.kind != CA_VALUE_INT && value.kind != CA_VALUE_REAL)
            continue;
        range.largest = fmax(range.largest, fabs(value.real));
        range.has_fractions |= value.real != floor(value.real);
    }
    return range;
}

/* Small whole numbers may be ids, and huge ones epoch times. */
static const char *number_format_of(const struct ca_listed_column *column, struct ca_value value,
                                    struct range range)
{
    if (column->is_share)
        return "0.0%";
    if (column->is_real && ca_same_text(column->unit, "%"))
        return "0.0";
    if (value.kind == CA_VALUE_INT || !range.has_fractions || range.largest >= 1e9)
        return range.largest < 1e5 || range.largest >= 1e15 ? "0" : "#,##0";
    return range.largest < 0.01 ? "0.000000" : "#,##0.000";
}

/* Where a long text wraps. A table of few columns has more room for it. */
static size_t widest_in(const struct ca_listing *listing)
{
    return listing->columns.count <= 4 ? 90 : 60;
}

/* Texts are indented, so none touches the number before it. */
static void write_text(struct ca_sheet *sheet, size_t row, size_t column, const char *text,
                       const struct ca_listing *listing)
{
    enum { MOST_UNWRAPPED = 56 };
    const struct ca_sheet *named =
        listing->is_loose ? ca_find_sheet(ca_book_of(sheet), text) : NULL;
    bool is_link = named && named != sheet;
    struct ca_style style = {.color = is_link ? CA_LINK.color : 0, .indent = 1, .border = true};
    if (is_link)
        ca_link_cell(sheet, row, column, named, 0);
    if (strchr(text, '\n') || ca_display_width(ca_text_of(text)) > MOST_UNWRAPPED) {
        ca_sheet_width(sheet, column, (double)widest_in(listing));
        ca_sheet_wrapped(sheet, row, column, text, style, widest_in(listing));
    } else {
        ca_sheet_text(sheet, row, column, text, style);
    }
}

void ca_write_listing(struct ca_sheet *sheet, const struct ca_listing *listing)
{
    /* Scripts read msprof-analyze's sheets from their first row, so there the note stands aside. */
    bool is_note_above = listing->note && !listing->has_headers_first;
    size_t count = listing->columns.count, top = is_note_above;
    struct range *ranges = ca_calloc(count + 1, sizeof *ranges);
    for (size_t i = 0; i < count; i++) {
        const struct ca_listed_column *column = &listing->columns.items[i];
        struct ca_style heading = CA_HEADING;
        heading.border = true;
        heading.centered = column->is_numeric;
        heading.indent = !column->is_numeric;
        ca_sheet_text(sheet, top, i, column->title, heading);
        ranges[i] = range_of(listing, i);
    }
    /* Row by row, since the library finds the row of the last cell at once. */
    for (size_t row = 0; row < listing->rows; row++) {
        for (size_t i = 0; i < count; i++) {
            struct ca_value value = ca_listed(listing, row, i);
            if (ca_is_blank(value))
                continue;
            if (value.kind == CA_VALUE_TEXT)
                write_text(sheet, top + 1 + row, i, value.text, listing);
            else
                ca_sheet_value(
                    sheet, top + 1 + row, i, value,
                    CA_STYLE(number_format_of(&listing->columns.items[i], value, ranges[i]),
                             .border = true));
        }
    }
    free(ranges);
    ca_sheet_freeze(sheet, top + 1, 0);
    if (count)
        ca_sheet_filter(sheet, (struct ca_cells){top, 0, top + listing->rows, count - 1});
    if (is_note_above) {
        ca_sheet_caption(sheet, 0, listing->note);
    } else if (listing->note) {
        ca_sheet_width(sheet, count + 1, (double)widest_in(listing));
        ca_sheet_wrapped(sheet, 0, count + 1, listing->note, CA_NOTE, widest_in(listing));
    }
}

void ca_sheet_table(struct ca_sheet *sheet, const struct ca_table *table, struct ca_rows rows)
{
    struct ca_arena arena = {0};
    size_t total = rows.count;
    rows.count = CA_MIN(total, CA_MOST_SHEET_ROWS);
    struct ca_listing listing = ca_listing_of_rows(&arena, table, rows);
    listing.total = total;
    /* A recipe's own workbook keeps every column, since its charts may count them. */
    if (ca_is_report(ca_book_of(sheet)))
        ca_drop_empty_columns(&arena, &listing);
    if (rows.count < total)
        listing.note =
            ca_format(&arena, CA_T("The first %zu of %zu rows; the database has them all."),
                      rows.count, total);
    ca_write_listing(sheet, &listing);
    ca_arena_free(&arena);
}
