/* Arrays as rows and blobs, and finding a time among rows. */
#ifndef RECIPES_COMMON_ROWS_H
#define RECIPES_COMMON_ROWS_H

#include <clusteran/recipe.h>

/* The rows that start from `first` to `last`, both included. */
static inline struct ca_rows rows_between(struct ca_rows rows, ca_ns first, ca_ns last)
{
    size_t from = ca_count_before(rows, first), to = ca_count_before(rows, last + 1);
    return (struct ca_rows){from < to ? ca_row(rows, from) : NULL, from < to ? to - from : 0,
                            rows.row_size};
}

/* A CA_VEC as rows. */
#define ROWS_IN(vec) ((struct ca_rows){(vec)->items, (vec)->count, sizeof *(vec)->items})
/* A CA_VEC as a blob. */
#define SAVE_VEC(job, vec) ca_blob_save(job, (vec)->items, (vec)->count * sizeof *(vec)->items)

#endif
