/* The workbook. */
#ifndef RECIPES_COMPARE_SHEETS_H
#define RECIPES_COMPARE_SHEETS_H

#include "compare/comparison.h"

enum {
    COMPARE_WORSE_FILL = 0xF8D7D3,
    COMPARE_BETTER_FILL = 0xD5EBD0,
    COMPARE_BAND_FILL = 0xE9EEF5,
};

/* What the sheet for a table is, for the list on the first one. */
struct compare_sheet {
    const struct ca_table *table;
    const struct ca_sheet *sheet;
    const char *note; /* if rows were left out */
};

typedef CA_VEC(struct compare_sheet) compare_sheets;

/* summary_sheet.c */
void compare_write_summary(const struct comparison *both, struct ca_sheet *sheet,
                           const compare_sheets *others);

#endif
