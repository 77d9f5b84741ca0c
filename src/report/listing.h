/* A table as the page and the workbook list it: whole, or its top rows and where the rest is. */
#ifndef CA_REPORT_LISTING_H
#define CA_REPORT_LISTING_H

#include "store/store.h"

#include <internal/sheets.h>

struct ca_listed_column {
    const char *title, *doc;
    const char *subject; /* "rank" or "step" if its cells name one; else NULL */
    bool is_numeric, is_real;
    bool is_share; /* from 0 to 1, and shown as a percentage */
    const char *unit;
};

struct ca_listing {
    const char *name, *doc;
    const char *note; /* on what was left out, or NULL */
    CA_VEC(struct ca_listed_column) columns;
    size_t total, rows;           /* that the table has, and that `cells` has */
    const struct ca_value *cells; /* row after row */
    const struct ca_store *store; /* where the rows are until ca_list_rows() */
    bool is_loose;                /* a cell that names a sheet leads to it */
    bool has_headers_first;       /* on its sheet, as in msprof-analyze's */
};

/* Has no rows yet. */
struct ca_listing ca_listing_of_store(struct ca_arena *arena, const struct ca_store *store);
/* Has all these rows. */
struct ca_listing ca_listing_of_rows(struct ca_arena *arena, const struct ca_table *table,
                                     struct ca_rows rows);
struct ca_listing ca_listing_of_loose(struct ca_arena *arena, const struct ca_loose_table *table);

/* The listing with its rows: all if it has at most `most`. The note then points to `database`. */
struct ca_listing ca_list_rows(struct ca_arena *arena, const struct ca_listing *listing,
                               size_t most, const char *database);
/* Of a listing that has its rows. */
void ca_drop_empty_columns(struct ca_arena *arena, struct ca_listing *listing);
/* The most cells that any one listing can have, for all together to have at most `cells`. */
size_t ca_fair_share(const struct ca_listing *listings, size_t count, size_t cells);

/* "rank" or "step" for a column that names one; else NULL. */
const char *ca_subject_of(const struct ca_column *column);

static inline bool ca_is_numeric(const struct ca_column *column)
{
    return column->type != CA_STR && column->type != CA_ENUM && column->type != CA_BLOB;
}

static inline bool ca_is_blank(struct ca_value value)
{
    return value.kind == CA_VALUE_NULL || (value.kind == CA_VALUE_TEXT && !*ca_or(value.text, ""));
}

static inline struct ca_value ca_listed(const struct ca_listing *listing, size_t row, size_t column)
{
    return listing->cells[row * listing->columns.count + column];
}

#endif
