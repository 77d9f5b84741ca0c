/* Finding a time among rows that begin with their start and are sorted by it. */
#ifndef RECIPES_TIME_SEARCH_H
#define RECIPES_TIME_SEARCH_H

#include <clusteran/table.h>

/* How many rows start before `time`: the position of the first that does not. */
static inline size_t rows_before(struct ca_rows rows, ca_ns time)
{
    size_t low = 0;
    for (size_t left = rows.count; left;) {
        bool is_before = *(const ca_ns *)ca_row(rows, low + left / 2) < time;
        low += is_before ? left / 2 + 1 : 0;
        left = is_before ? left - left / 2 - 1 : left / 2;
    }
    return low;
}

/* The rows that start from `first` to `last`, both included. */
static inline struct ca_rows rows_between(struct ca_rows rows, ca_ns first, ca_ns last)
{
    size_t from = rows_before(rows, first), to = rows_before(rows, last + 1);
    return (struct ca_rows){from < to ? ca_row(rows, from) : NULL, from < to ? to - from : 0,
                            rows.row_size};
}

/* A CA_VEC as rows. */
#define ROWS_IN(vec) ((struct ca_rows){(vec)->items, (vec)->count, sizeof *(vec)->items})

#endif
