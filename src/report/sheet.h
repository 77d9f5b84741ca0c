/* Writing a report's blocks down a sheet, on columns of equal width that a cell may span. */
#ifndef CA_REPORT_SHEET_H
#define CA_REPORT_SHEET_H

#include "report/book.h"
#include "report/report.h"

enum { CA_SHEET_COLUMNS = 10, CA_COLUMN_WIDTH = 14, CA_COLUMN_PIXELS = 103, CA_ROW_PIXELS = 20 };

/* The sheet that has the numbers behind all charts, each below the one before. */
struct ca_chart_data {
    struct ca_sheet *sheet; /* NULL until a chart needs it */
    size_t row;
};

struct ca_pen {
    struct ca_arena *arena;
    struct ca_book *book;
    struct ca_chart_data *data;
    struct ca_sheet *sheet;
    size_t row;
    size_t findings; /* so far in this chapter */
};

/* sheet_blocks.c */
void ca_prepare_sheet(struct ca_sheet *sheet);
/* Text across so many columns of the pen's row, which grows to hold it. */
void ca_write_span(const struct ca_pen *pen, size_t first, size_t count, const char *text,
                   struct ca_style style);
/* An empty row of that height. */
void ca_write_gap(struct ca_pen *pen, double points);
void ca_write_paragraph(struct ca_pen *pen, const char *text, struct ca_style style);
/* A paragraph that leads to a row of another sheet. */
void ca_write_link(struct ca_pen *pen, const char *text, const struct ca_sheet *target, size_t row);
void ca_write_quantities(struct ca_pen *pen, const struct ca_quantity *const *quantities,
                         size_t count);
void ca_write_block(struct ca_pen *pen, const struct ca_block *block);

/* sheet_figure.c: a chart, or a link to a sheet of painted cells. */
void ca_write_figure(struct ca_pen *pen, const struct ca_block *figure);

/* sheet_table.c: from the first cell on. A cell that names another sheet leads to it. */
void ca_write_listing(struct ca_sheet *sheet, const struct ca_listing *listing);

#endif
