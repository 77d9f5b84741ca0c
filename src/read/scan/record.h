/*
 * The values of an SQLite record. A table's records have few distinct headers, so where each wanted
 * value lies is worked out once for each header, and not for each row.
 */
#ifndef CA_READ_SCAN_RECORD_H
#define CA_READ_SCAN_RECORD_H

#include "base/hash.h"
#include "base/sqlite_format.h"
#include "read/scan/database.h"

enum {
    CA_RECORD_SLACK = 32, /* readable bytes after every record, so that loads come before checks */
    CA_LAYOUT_BITS = 6,
    CA_LAYOUT_KEY_WORDS = 3,
};

struct ca_field {
    uint32_t offset, size;
    uint8_t type;  /* the serial type, or CA_SQLITE_FIRST_BLOB for all later ones */
    uint8_t shift; /* that turns eight bytes into an integer of this size */
    uint8_t slot;
};

struct ca_layout {
    uint64_t key[CA_LAYOUT_KEY_WORDS]; /* the header up to the last wanted column */
    uint64_t size;                     /* of a record up to there; 0 while it is unused */
    struct ca_field *fields;           /* integers first */
    size_t integer_count;
};

struct ca_decoder {
    struct ca_arena *arena;
    int *slots; /* for each column of the table, its place among the values, or -1 */
    int wanted; /* columns up to the last one asked for */
    size_t field_count;
    uint64_t key_mask[CA_LAYOUT_KEY_WORDS];
    struct ca_layout layouts[1 << CA_LAYOUT_BITS], *last;
};

/* False if the scan asks for a column twice, which is left to the library. */
bool ca_decoder_init(struct ca_decoder *decoder, struct ca_arena *arena, int column_count,
                     const struct ca_scan *scan);
/* False if the header runs past the record. */
bool ca_learn_layout(struct ca_decoder *decoder, const uint8_t *record, uint64_t size,
                     struct ca_layout *layout);

static inline void ca_decode_other(struct ca_field field, const uint8_t *at,
                                   struct ca_db_value *value)
{
    if (field.type == CA_SQLITE_FIRST_BLOB) {
        value->kind = CA_DB_TEXT;
        value->text = (struct ca_text){(const char *)at, field.size};
    } else if (field.type == CA_SQLITE_REAL) {
        uint64_t bits = ca_get64(at);
        value->kind = CA_DB_REAL;
        memcpy(&value->real, &bits, sizeof bits);
    } else {
        bool is_constant = field.type == CA_SQLITE_ZERO || field.type == CA_SQLITE_ONE;
        value->kind = is_constant ? CA_DB_INT : CA_DB_NULL;
        value->integer = field.type == CA_SQLITE_ONE;
    }
}

static inline bool ca_layout_fits(const struct ca_layout *layout, const uint64_t *key,
                                  uint64_t size)
{
    uint64_t different =
        (key[0] ^ layout->key[0]) | (key[1] ^ layout->key[1]) | (key[2] ^ layout->key[2]);
    return !different && layout->size - 1 < size;
}

/* The layout of the row before is tried first, since the processor can run ahead on that guess. */
static inline const struct ca_layout *ca_layout_of(struct ca_decoder *decoder,
                                                   const uint8_t *record, uint64_t size)
{
    const char *bytes = (const char *)record;
    const uint64_t *mask = decoder->key_mask;
    const uint64_t key[] = {ca_load64(bytes) & mask[0], ca_load64(bytes + 8) & mask[1],
                            ca_load64(bytes + 16) & mask[2]};
    if (ca_layout_fits(decoder->last, key, size))
        return decoder->last;
    uint64_t hash = (key[0] + key[1] * 31 + key[2] * 961) * 0x9E3779B97F4A7C15U;
    struct ca_layout *layout = decoder->last = &decoder->layouts[hash >> (64 - CA_LAYOUT_BITS)];
    return ca_layout_fits(layout, key, size) || ca_learn_layout(decoder, record, size, layout)
               ? layout
               : NULL;
}

/* False if the record is damaged. */
static inline bool ca_decode_record(struct ca_decoder *decoder, const uint8_t *record,
                                    uint64_t size, struct ca_db_value *values)
{
    const struct ca_layout *layout = ca_layout_of(decoder, record, size);
    if (!layout)
        return false;
    const struct ca_field *field = layout->fields, *end = field + decoder->field_count;
    for (const struct ca_field *others = field + layout->integer_count; field < others; field++) {
        struct ca_db_value *value = &values[field->slot];
        value->integer = (int64_t)ca_get64(record + field->offset) >> field->shift;
        value->kind = CA_DB_INT;
    }
    for (; field < end; field++)
        ca_decode_other(*field, record + field->offset, &values[field->slot]);
    return true;
}

#endif
