/*
 * Some rows of a database table, decoded at once. Most values are whole numbers, so each is one
 * word, and a reader that expects a number need not ask what kind it is.
 */
#ifndef CA_READ_SCAN_BATCH_H
#define CA_READ_SCAN_BATCH_H

#include <clusteran/text.h>

/* Each has a bit for each value of a row. */
struct ca_db_kinds {
    uint64_t others; /* it is neither a whole number nor NULL */
    uint64_t texts;  /* those of the others that are no reals */
};

struct ca_db_batch {
    struct ca_arena *arena;
    size_t count, width; /* rows, and the values of each */
    /* Row after row: a number, CA_NULL64 for NULL, a real's bits, or a place in `texts`. */
    ca_i64_vec words;
    CA_VEC(struct ca_db_kinds) kinds;
    uint64_t others; /* of any row */
    CA_VEC(struct ca_text) texts;
};

static inline void ca_batch_clear(struct ca_db_batch *batch, size_t width)
{
    batch->count = batch->texts.count = 0;
    batch->others = 0;
    batch->width = width;
}

static inline void ca_batch_reserve(struct ca_db_batch *batch, size_t more_rows)
{
    size_t rows = batch->count + more_rows;
    batch->words.items = ca_grow(batch->arena, batch->words.items, &batch->words.capacity,
                                 rows * batch->width, sizeof *batch->words.items);
    batch->kinds.items = ca_grow(batch->arena, batch->kinds.items, &batch->kinds.capacity, rows,
                                 sizeof *batch->kinds.items);
}

/* Returns the word that stands for it. The text is not copied. */
static inline int64_t ca_batch_add_text(struct ca_db_batch *batch, struct ca_text text)
{
    CA_PUSH(batch->arena, &batch->texts, text);
    return (int64_t)batch->texts.count - 1;
}

/* The words of the row that comes next, for which there must be room. */
static inline int64_t *ca_batch_next_words(const struct ca_db_batch *batch)
{
    return batch->words.items + batch->count * batch->width;
}

static inline void ca_batch_end_row(struct ca_db_batch *batch, struct ca_db_kinds kinds)
{
    batch->kinds.items[batch->count++] = kinds;
    batch->others |= kinds.others;
}

#endif
