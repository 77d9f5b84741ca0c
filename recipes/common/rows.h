/* Arrays as rows and blobs, and finding a time among rows. */
#ifndef RECIPES_COMMON_ROWS_H
#define RECIPES_COMMON_ROWS_H

#include <clusteran/recipe.h>

/* Of rows that begin with their start and are sorted by it, how many start before `time`. */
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
/* A CA_VEC as a blob. */
#define SAVE_VEC(job, vec) ca_blob_save(job, (vec)->items, (vec)->count * sizeof *(vec)->items)

#endif
