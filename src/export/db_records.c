/* Rows become SQLite records on several threads, while earlier ones are laid into pages. */
#include "export/db_writer.h"

#include "base/arena.h"
#include "base/pipeline.h"
#include "base/sqlite_format.h"

#include <stdlib.h>

enum { BATCH_BYTES = 96 << 10, LONGEST_VARINT = 9 };

struct record_span {
    size_t start, end;
};

struct batch {
    struct ca_arena arena;
    struct ca_rows rows;
    size_t first_id;
    struct ca_buffer copies, records;
    CA_VEC(struct record_span) spans;
    uint8_t *types;
    struct ca_text *last_texts; /* of each column */
};

struct filling {
    struct ca_db_writer *writer;
    int32_t rank;
    struct ca_rows rows;      /* they come from here, */
    struct ca_cursor *cursor; /* or from here */
    size_t taken, batch_rows;
    struct batch *batches;
};

/* Each of these appends a value's bytes and returns its serial type. */
static inline uint64_t put_big_endian(struct ca_buffer *body, uint64_t bits, size_t size,
                                      uint64_t type)
{
    bits = htobe64(bits << (64 - 8 * size));
    memcpy(ca_buffer_room(body, sizeof bits), &bits, sizeof bits);
    body->len += size;
    return type;
}

static inline uint64_t put_integer(struct ca_buffer *body, int64_t value)
{
    static const uint8_t sizes[] = {1, 2, 3, 4, 6, 6, 8, 8}, types[] = {1, 2, 3, 4, 5, 5, 6, 6};
    if (value == 0 || value == 1)
        return CA_SQLITE_ZERO + (uint64_t)value;
    int extra_bytes = (63 - __builtin_clrsbll(value)) / 8;
    return put_big_endian(body, (uint64_t)value, sizes[extra_bytes], types[extra_bytes]);
}

static inline uint64_t put_real(struct ca_buffer *body, double value, bool may_be_integer)
{
    if (may_be_integer && fabs(value) < 9e18 && value == (double)(int64_t)value)
        return put_integer(body, (int64_t)value);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return put_big_endian(body, bits, sizeof bits, CA_SQLITE_REAL);
}

static inline uint64_t put_cell(struct ca_buffer *body, const struct stored_column *stored,
                                struct ca_value value, struct ca_text *last)
{
    size_t start = body->len;
    if (value.kind == CA_VALUE_NULL)
        return 0;
    if (value.kind == CA_VALUE_TEXT) {
        if (value.text != last->ptr) /* neighbouring rows repeat their texts */
            *last = ca_text_of(value.text);
        ca_put_bytes(body, last->ptr, last->len);
    } else if (stored->affinity != AS_TEXT) {
        return value.kind == CA_VALUE_INT
                   ? put_integer(body, value.integer)
                   : put_real(body, value.real, stored->affinity == AS_INTEGER);
    } else if (value.kind == CA_VALUE_INT) {
        ca_put_int(body, value.integer);
    } else {
        ca_put_real(body, value.real);
    }
    return CA_SQLITE_FIRST_TEXT + 2 * (body->len - start);
}

static void put_record(const struct filling *filling, struct batch *batch, size_t at)
{
    /* The values come first, with room before them for the header, whose size is not yet known. */
    const struct ca_db_writer *writer = filling->writer;
    const void *row = ca_row(batch->rows, at);
    struct ca_value id = {CA_VALUE_INT, (int64_t)(batch->first_id + at)};
    struct ca_buffer *body = &batch->records;
    size_t header_room = (writer->columns.count + 3) * LONGEST_VARINT;
    ca_buffer_room(body, header_room);
    size_t values_at = body->len += header_room;
    uint8_t *types = batch->types;
    if (writer->with_rank) {
        *types++ = CA_KNOWN(filling->rank) ? (uint8_t)put_integer(body, filling->rank) : 0;
        *types++ = (uint8_t)put_integer(body, id.integer);
    }
    for (size_t i = 0; i < writer->columns.count; i++) {
        const struct stored_column *stored = &writer->columns.items[i];
        struct ca_value value =
            stored->column.counts_rows ? id : ca_exported_cell(&stored->column, row);
        types = ca_put_varint(types, put_cell(body, stored, value, &batch->last_texts[i]));
    }
    size_t types_size = (size_t)(types - batch->types);
    size_t header_size = types_size + 1 + (types_size + 1 >= 0x80) + (types_size + 2 >= 0x4000);
    size_t start = values_at - header_size;
    memcpy(ca_put_varint((uint8_t *)body->data + start, header_size), batch->types, types_size);
    CA_PUSH(&batch->arena, &batch->spans, (struct record_span){start, body->len});
}

static struct ca_rows next_rows(struct filling *filling, struct ca_buffer *copies)
{
    size_t size = filling->rows.row_size,
           count = CA_MIN(filling->batch_rows, filling->rows.count - filling->taken);
    if (!filling->cursor)
        return (struct ca_rows){count ? ca_row(filling->rows, filling->taken) : NULL, count, size};
    char *rows = ca_buffer_room(copies, count * size);
    return (struct ca_rows){rows, ca_cursor_read(filling->cursor, rows, count), size};
}

static bool take_batch(void *context, size_t slot, size_t *memory)
{
    struct filling *filling = context;
    struct batch *batch = &filling->batches[slot];
    *memory = 0;
    batch->copies.arena = batch->records.arena = &batch->arena;
    batch->rows = next_rows(filling, &batch->copies);
    batch->first_id = filling->taken;
    filling->taken += batch->rows.count;
    return batch->rows.count > 0;
}

static void encode_batch(void *context, size_t slot, size_t thread)
{
    const struct filling *filling = context;
    struct batch *batch = &filling->batches[slot];
    size_t columns = filling->writer->columns.count;
    (void)thread;
    if (!batch->types) {
        batch->types = ca_alloc(&batch->arena, columns + 2, LONGEST_VARINT);
        batch->last_texts = CA_NEW(&batch->arena, struct ca_text, columns);
    }
    batch->records.len = batch->spans.count = 0;
    for (size_t at = 0; at < batch->rows.count; at++)
        put_record(filling, batch, at);
}

static bool append_batch(void *context, size_t slot)
{
    struct filling *filling = context;
    const struct batch *batch = &filling->batches[slot];
    CA_FOR (span, &batch->spans)
        ca_btree_append(&filling->writer->tree, (const uint8_t *)batch->records.data + span->start,
                        span->end - span->start);
    return !filling->writer->file->pages.problem;
}

static void fill(struct filling *filling, size_t threads)
{
    /* More threads than this only wait for the one that writes. */
    enum { MOST_THREADS = 4 };
    filling->batch_rows = BATCH_BYTES / filling->rows.row_size + 1;
    threads = CA_MIN(CA_MIN(threads, MOST_THREADS), filling->rows.count / filling->batch_rows + 1);
    filling->batches = ca_calloc(ca_slot_count(threads), sizeof *filling->batches);
    ca_run_pipeline(&(struct ca_pipeline){filling, take_batch, encode_batch, append_batch},
                    threads);
    for (size_t i = 0; i < ca_slot_count(threads); i++)
        ca_arena_free(&filling->batches[i].arena);
    free(filling->batches);
}

void ca_db_file_add_rows(struct ca_db_writer *writer, struct ca_rows rows, int32_t rank,
                         size_t threads)
{
    fill(&(struct filling){writer, rank, rows}, threads);
}

void ca_db_file_add_store(struct ca_db_writer *writer, const struct ca_store *store, size_t threads)
{
    struct ca_cursor cursor = ca_cursor_on(store);
    fill(&(struct filling){writer, .rows = {NULL, store->count, store->table->row_size},
                           .cursor = &cursor},
         threads);
    ca_cursor_close(&cursor);
}
