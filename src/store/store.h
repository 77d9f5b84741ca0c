/*
 * All the rows of one table, in chunks that lie in memory while the budget lasts and then on disk.
 * Spilled rows keep their string pointers, since the run's strings stay in memory.
 */
#ifndef CA_STORE_STORE_H
#define CA_STORE_STORE_H

#include "base/arena.h"
#include "schema/table.h"
#include "store/spill.h"

struct ca_chunk {
    char *rows; /* NULL once on disk */
    uint64_t offset;
    size_t count, capacity;
    bool is_claimed;
};

struct ca_store {
    const struct ca_table *table;
    struct ca_spill *spill;
    struct ca_arena arena;
    CA_VEC(struct ca_chunk) chunks; /* only the last is still being filled */
    size_t count;
    bool has_spilled;
    struct ca_keyed *sorted; /* the order of the rows, when that is not the chunks' */
};

void ca_store_init(struct ca_store *store, const struct ca_table *table, struct ca_spill *spill);
/* Leaves an empty store. */
void ca_store_clear(struct ca_store *store);
void ca_store_append(struct ca_store *store, const void *rows, size_t count);
/* Those rows must fit in memory. */
void ca_store_keep_first(struct ca_store *store, size_t most);
/* Stable. `order` is a list of the table's columns. */
void ca_store_sort(struct ca_store *store, const char *order);
/* Applies the table's `order` and `limit`. */
void ca_store_finish(struct ca_store *store);

/* Reads a store in order. Any number may do so at once, while nothing changes it. */
struct ca_cursor {
    const struct ca_store *store;
    size_t done, next_chunk;
    const char *next, *end;
    char *buffer;
};

static inline struct ca_cursor ca_cursor_on(const struct ca_store *store)
{
    return (struct ca_cursor){.store = store};
}

/* The next row, valid until the one after; NULL at the end, where the cursor closes itself. */
const void *ca_cursor_next(struct ca_cursor *cursor);
/* Copies the next rows, and returns how many there were. */
size_t ca_cursor_read(struct ca_cursor *cursor, void *out, size_t most);
void ca_cursor_close(struct ca_cursor *cursor);

/* The first rows, side by side in the arena. */
struct ca_rows ca_store_rows(const struct ca_store *store, struct ca_arena *arena, size_t most);

#endif
