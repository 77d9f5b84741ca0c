#include "store/store.h"

#include <stdlib.h>

enum { FIRST_CHUNK_SIZE = 8 << 10, CHUNK_SIZE = 128 << 10 };

void ca_store_init(struct ca_store *store, const struct ca_table *table, struct ca_spill *spill)
{
    *store = (struct ca_store){.table = table, .spill = spill};
}

static size_t size_of(const struct ca_store *store, const struct ca_chunk *chunk)
{
    return chunk->count * store->table->row_size;
}

void ca_store_clear(struct ca_store *store)
{
    CA_FOR (chunk, &store->chunks) {
        if (chunk->is_claimed)
            ca_spill_release(store->spill, size_of(store, chunk));
        if (!chunk->rows)
            ca_spill_discard(store->spill, chunk->offset, size_of(store, chunk));
        free(chunk->rows);
    }
    free(store->sorted);
    ca_arena_free(&store->arena);
    ca_store_init(store, store->table, store->spill);
}

/* Keeps a full chunk if the budget allows. Otherwise spills it, and returns its memory. */
static char *retire(struct ca_store *store, struct ca_chunk *chunk)
{
    chunk->is_claimed = ca_spill_claim(store->spill, size_of(store, chunk));
    if (chunk->is_claimed)
        return NULL;
    char *memory = chunk->rows;
    chunk->offset = ca_spill_write(store->spill, memory, size_of(store, chunk));
    chunk->rows = NULL;
    store->has_spilled = true;
    return memory;
}

static struct ca_chunk *chunk_with_room(struct ca_store *store)
{
    size_t row_size = store->table->row_size;
    struct ca_chunk *last =
        store->chunks.count ? &store->chunks.items[store->chunks.count - 1] : NULL;
    if (last && last->count < last->capacity)
        return last;
    size_t capacity = (last ? CHUNK_SIZE : FIRST_CHUNK_SIZE) / row_size + 1;
    char *memory = ca_realloc(last ? retire(store, last) : NULL, capacity, row_size);
    CA_PUSH(&store->arena, &store->chunks, (struct ca_chunk){.rows = memory, .capacity = capacity});
    return &store->chunks.items[store->chunks.count - 1];
}

void ca_store_keep_first(struct ca_store *store, size_t most)
{
    struct ca_arena scratch = {0};
    struct ca_rows rows = ca_store_rows(store, &scratch, most);
    ca_store_clear(store);
    ca_store_append(store, rows.data, rows.count);
    ca_arena_free(&scratch);
}

void ca_store_append(struct ca_store *store, const void *rows, size_t count)
{
    size_t row_size = store->table->row_size;
    if (store->sorted && count)
        ca_store_keep_first(store, SIZE_MAX); /* lays them out in their sorted order */
    store->count += count;
    for (const char *from = rows; count;) {
        struct ca_chunk *chunk = chunk_with_room(store);
        size_t taken = CA_MIN(count, chunk->capacity - chunk->count);
        memcpy(chunk->rows + chunk->count * row_size, from, taken * row_size);
        chunk->count += taken;
        from += taken * row_size;
        count -= taken;
    }
}

void ca_store_finish(struct ca_store *store)
{
    const struct ca_table *table = store->table;
    if (table->order)
        ca_store_sort(store, table->order);
    if (table->limit && store->count > table->limit)
        ca_store_keep_first(store, table->limit);
}

static void load_next_chunk(struct ca_cursor *cursor)
{
    const struct ca_store *store = cursor->store;
    const struct ca_chunk *chunk = &store->chunks.items[cursor->next_chunk++];
    cursor->next = chunk->rows;
    if (!chunk->rows) {
        cursor->next = cursor->buffer = ca_realloc(cursor->buffer, size_of(store, chunk), 1);
        ca_spill_read(store->spill, chunk->offset, cursor->buffer, size_of(store, chunk));
    }
    cursor->end = cursor->next + size_of(store, chunk);
}

const void *ca_cursor_next(struct ca_cursor *cursor)
{
    enum { PREFETCH_DISTANCE = 8 };
    const struct ca_store *store = cursor->store;
    if (cursor->done < store->count && !store->sorted && cursor->next == cursor->end)
        load_next_chunk(cursor);
    if (cursor->done == store->count || store->spill->failed) {
        ca_cursor_close(cursor);
        return NULL;
    }
    cursor->done++;
    if (store->sorted) {
        size_t ahead = CA_MIN(cursor->done + PREFETCH_DISTANCE, store->count - 1);
        __builtin_prefetch(ca_keyed_row(&store->sorted[ahead]));
        return ca_keyed_row(&store->sorted[cursor->done - 1]);
    }
    cursor->next += store->table->row_size;
    return cursor->next - store->table->row_size;
}

size_t ca_cursor_read(struct ca_cursor *cursor, void *out, size_t most)
{
    size_t size = cursor->store->table->row_size, count = 0;
    for (const void *row; count < most && (row = ca_cursor_next(cursor));) {
        size_t more = CA_MIN(most - count - 1, (size_t)(cursor->end - cursor->next) / size);
        memcpy((char *)out + count * size, row, (1 + more) * size);
        count += 1 + more;
        cursor->done += more;
        cursor->next = more ? cursor->next + more * size : cursor->next;
    }
    return count;
}

void ca_cursor_close(struct ca_cursor *cursor)
{
    free(cursor->buffer);
    *cursor = (struct ca_cursor){.store = cursor->store, .done = cursor->store->count};
}

struct ca_rows ca_store_rows(const struct ca_store *store, struct ca_arena *arena, size_t most)
{
    size_t size = store->table->row_size;
    char *rows = ca_alloc_raw(arena, CA_MIN(store->count, most), size);
    struct ca_cursor cursor = ca_cursor_on(store);
    size_t count = ca_cursor_read(&cursor, rows, most);
    ca_cursor_close(&cursor);
    return (struct ca_rows){rows, count, size};
}
