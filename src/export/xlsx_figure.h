/* A figure in a workbook: a sheet with its numbers, and a chart or a link on the summary sheet. */
#ifndef CA_EXPORT_XLSX_FIGURE_H
#define CA_EXPORT_XLSX_FIGURE_H

#include "export/export.h"

/* Returns the rows that it took on the summary sheet. */
size_t ca_add_figure(struct ca_book *book, struct ca_sheet *summary, size_t row,
                     const struct ca_figure *figure);

#endif
