/* For `advisor` and `compare`, whose workbooks have msprof-analyze's sheets. For `once` stages. */
#ifndef CA_INTERNAL_SHEETS_H
#define CA_INTERNAL_SHEETS_H

#include <clusteran/recipe.h>

/* Fills behind a figure that changed, and behind a total. */
enum { CA_WORSE_FILL = 0xF6B8A8, CA_BETTER_FILL = 0xEAF4FB, CA_BAND_FILL = 0xECECEC };

/* A table whose columns are chosen at run time: a sheet of the workbook, and a table of the page.
 */
struct ca_loose_table {
    const char *name;
    const char *doc;  /* what it holds, for the index */
    const char *note; /* on what it leaves out; may be NULL */
    ca_str_vec headers;
    const struct ca_value *cells; /* row after row */
    size_t rows;
};

void ca_say_loose_table(struct ca_job *job, const struct ca_loose_table *table);

/*
 * A sheet of the run's workbook on which the recipe lays out one of its tables itself. Tables that
 * it does not lay out then get no sheet.
 */
struct ca_sheet *ca_table_sheet(struct ca_job *job, const struct ca_table *table);

/* Writes a text, and raises its row if it wraps. Returns the lines that it takes. */
size_t ca_sheet_wrapped(struct ca_sheet *sheet, size_t row, size_t column, const char *text,
                        struct ca_style style, size_t width);

/* The terminal draws this grid with rules and uncut, as msprof-analyze draws its table. */
void ca_box_grid(struct ca_grid *grid);

#endif
