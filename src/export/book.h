/* The owner's side of a workbook; include/clusteran/workbook.h has what goes into one. */
#ifndef CA_EXPORT_BOOK_H
#define CA_EXPORT_BOOK_H

#include "export/output.h"

#include <clusteran/workbook.h>

/* Workbooks are for people, and slow to write: longer tables are cut, with a note. */
enum { CA_MOST_SHEET_ROWS = 20000 };

/* A failure shows on closing. With no output, the workbook is thrown away. */
struct ca_book *ca_book_open(struct ca_output *output, const char *name);
CA_MUST_USE bool ca_book_close(struct ca_book *book, struct ca_error *err);

#endif
