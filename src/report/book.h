/* The owner's side of a workbook; include/clusteran/workbook.h has what goes into one. */
#ifndef CA_REPORT_BOOK_H
#define CA_REPORT_BOOK_H

#include "export/output.h"

#include <clusteran/workbook.h>

/* Of a table that a recipe puts on a sheet of its own. */
enum { CA_MOST_SHEET_ROWS = 20000 };

/* A failure shows on closing. With no output, the workbook is thrown away. */
struct ca_book *ca_book_open(struct ca_output *output, const char *name);
CA_MUST_USE bool ca_book_close(struct ca_book *book, struct ca_error *err);
/* Frees one that will not be written. It may be NULL. */
void ca_book_discard(struct ca_book *book);

/* The workbook of a run's report, unlike one that a recipe lays out alone, opens with a summary. */
struct ca_sheet *ca_add_summary(struct ca_book *book);
bool ca_is_report(const struct ca_book *book);

struct ca_book *ca_book_of(const struct ca_sheet *sheet);
/* The sheet that was added under that name, or NULL. */
struct ca_sheet *ca_find_sheet(const struct ca_book *book, const char *name);
/* In the order of the tabs; NULL past the last. */
struct ca_sheet *ca_sheet_at(const struct ca_book *book, size_t index);
/* Makes a cell lead to a row of a sheet. Write its text afterwards. */
void ca_link_cell(struct ca_sheet *sheet, size_t row, size_t column, const struct ca_sheet *target,
                  size_t target_row);
/* A note across the first columns of a row. Write it last, when their widths are known. */
void ca_sheet_caption(struct ca_sheet *sheet, size_t row, const char *text);

/* {0} leaves an axis to the program that shows it. */
struct ca_axis_range {
    double least, most;
};

struct ca_chart_scale {
    struct ca_axis_range x, y;
    double least_labelled; /* a part of a bar that is so long shows its value; 0 for none */
};

void ca_sheet_chart_over(struct ca_sheet *sheet, size_t row, size_t column,
                         const struct ca_sheet_chart *chart, struct ca_chart_scale scale);

#endif
