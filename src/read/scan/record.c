#include "read/scan/record.h"

#include "base/digits.h"
#include "base/hash.h"
#include "base/sqlite_format.h"

/*
 * One formula gives the word of every kind of value, so that no branch depends on a row's header:
 * the eight bytes at `offset`, shifted and masked, plus a constant. A text's constant is its size.
 */
struct ca_field {
    int64_t mask, constant;
    uint32_t offset, shift;
};

struct ca_layout {
    uint64_t key[CA_LAYOUT_KEY_WORDS]; /* the header up to the last wanted column */
    uint64_t size; /* of a record up to there; 0 if it is not to be used again */
    struct ca_db_kinds kinds;
    /* Texts that are wanted as numbers and have the size of an epoch time; not among `kinds`. */
    uint64_t times;
    struct ca_field fields[];
};

static bool learn_epoch(struct ca_epoch_memo *memo, const char *text, int64_t *time)
{
    enum { EIGHT_DIGITS = 100000000 };
    if (!ca_epoch_time(text, time) || *time > INT64_MAX - EIGHT_DIGITS)
        return false;
    *memo =
        (struct ca_epoch_memo){ca_load64(text), ca_load64(text + 3), *time - *time % EIGHT_DIGITS};
    return true;
}

/* Neighbouring times differ only in their last eight digits. False if the text is no time. */
static inline bool decode_time(struct ca_epoch_memo *memo, const char *text, int64_t *time)
{
    uint64_t low;
    if (ca_load64(text) != memo->first || ca_load64(text + 3) != memo->second ||
        !ca_eight_digits(text + CA_EPOCH_DIGITS - 8, &low))
        return learn_epoch(memo, text, time);
    *time = memo->time + (int64_t)low;
    return true;
}

bool ca_decoder_init(struct ca_decoder *decoder, struct ca_arena *arena, int column_count,
                     const struct ca_scan *scan)
{
    decoder->arena = arena;
    decoder->width = scan->count;
    decoder->slots = CA_NEW(arena, int, (size_t)column_count);
    for (int column = 0; column < column_count; column++)
        decoder->slots[column] = -1;
    for (size_t i = 0; i < scan->count; i++) {
        if (scan->sources[i] < 0)
            continue;
        if (decoder->slots[scan->sources[i]] >= 0)
            return false;
        decoder->slots[scan->sources[i]] = (int)i;
        decoder->wanted = CA_MAX(decoder->wanted, scan->sources[i] + 1);
    }
    memset(decoder->key_mask, 0xFF, CA_MIN((size_t)decoder->wanted + 1, sizeof decoder->key_mask));
    learn_epoch(&decoder->epoch, "0000000000000000000", &(int64_t){0});
    return true;
}

/* By serial type. The two that SQLite reserves read as NULL. */
static const struct fixed_type {
    int64_t mask, constant;
    uint32_t size, shift;
} fixed_types[CA_SQLITE_FIRST_BLOB] = {
    {0, CA_NULL64}, {-1, 0, 1, 56}, {-1, 0, 2, 48}, {-1, 0, 3, 40}, {-1, 0, 4, 32}, {-1, 0, 6, 16},
    {-1, 0, 8, 0},  {-1, 0, 8, 0},  {0, 0},         {0, 1},         {0, CA_NULL64}, {0, CA_NULL64}};

/* Walks a record's header. */
struct header {
    const uint8_t *types, *end;
    uint64_t offset, size; /* of the next value, and of the record */
    uint64_t type, length; /* of the value that was last passed */
};

static inline bool open_header(struct header *header, const uint8_t *record, uint64_t size)
{
    header->size = size;
    header->types = ca_get_varint(record, &header->offset);
    header->end = record + CA_MIN(header->offset, size);
    return header->offset <= size && size <= UINT32_MAX;
}

/* False if the value runs past the record. */
static inline bool pass_value(struct header *header)
{
    header->type = 0; /* rows older than an added column end before it */
    if (header->types < header->end)
        header->types = ca_get_varint(header->types, &header->type);
    header->length = header->type < CA_SQLITE_FIRST_BLOB
                         ? fixed_types[header->type].size
                         : (header->type - CA_SQLITE_FIRST_BLOB) / 2;
    if (header->length > header->size - header->offset)
        return false;
    header->offset += header->length;
    return true;
}

static void place_field(struct ca_layout *layout, const struct ca_scan *scan, int slot,
                        const struct header *header)
{
    uint32_t offset = (uint32_t)(header->offset - header->length);
    uint64_t bit = (uint64_t)1 << slot;
    if (header->type < CA_SQLITE_FIRST_BLOB) {
        const struct fixed_type *type = &fixed_types[header->type];
        layout->fields[slot] = (struct ca_field){type->mask, type->constant, offset, type->shift};
        layout->kinds.others |= header->type == CA_SQLITE_REAL ? bit : 0;
        return;
    }
    layout->fields[slot] = (struct ca_field){0, (int64_t)header->length, offset};
    if (header->length == CA_EPOCH_DIGITS && scan->whole_numbers & bit) {
        layout->times |= bit;
    } else {
        layout->kinds.others |= bit;
        layout->kinds.texts |= bit;
    }
}

struct key {
    uint64_t words[CA_LAYOUT_KEY_WORDS];
};

static inline struct key key_of(const struct ca_decoder *decoder, const uint8_t *record)
{
    const char *header = (const char *)record;
    return (struct key){{ca_load64(header) & decoder->key_mask[0],
                         ca_load64(header + 8) & decoder->key_mask[1],
                         ca_load64(header + 16) & decoder->key_mask[2]}};
}

static inline size_t place_of(struct key key)
{
    uint64_t sum = key.words[0] + (key.words[1] << 4) + (key.words[2] << 2);
    return sum * 0x9E3779B97F4A7C15U >> (64 - CA_LAYOUT_BITS);
}

/* Stops at the first record whose layout is not known, and returns how many came before it. */
static size_t find_layouts(const struct ca_decoder *decoder, const struct ca_record *records,
                           size_t count, const struct ca_layout **restrict layouts)
{
    for (size_t i = 0; i < count; i++) {
        struct key key = key_of(decoder, records[i].bytes);
        const struct ca_layout *layout = layouts[i] = decoder->layouts[place_of(key)];
        if (!layout || layout->size - 1 >= records[i].size ||
            (key.words[0] ^ layout->key[0]) | (key.words[1] ^ layout->key[1]) |
                (key.words[2] ^ layout->key[2]))
            return i;
    }
    return count;
}

/* NULL if the record is damaged. It may take the place of another layout. */
static const struct ca_layout *learn_layout(struct ca_decoder *decoder, const struct ca_scan *scan,
                                            struct ca_record record)
{
    struct key key = key_of(decoder, record.bytes);
    struct ca_layout **place = &decoder->layouts[place_of(key)];
    if (!*place)
        *place = ca_alloc_raw(decoder->arena, 1,
                              sizeof **place + decoder->width * sizeof(struct ca_field));
    struct ca_layout *layout = *place;
    *layout = (struct ca_layout){0};
    memcpy(layout->key, key.words, sizeof layout->key);
    for (size_t i = 0; i < decoder->width; i++)
        layout->fields[i] = (struct ca_field){.constant = CA_NULL64};
    struct header header;
    if (!open_header(&header, record.bytes, record.size))
        return NULL;
    for (int column = 0; column < decoder->wanted; column++) {
        if (!pass_value(&header))
            return NULL;
        if (decoder->slots[column] >= 0)
            place_field(layout, scan, decoder->slots[column], &header);
    }
    /* A layout is used again only if its key holds all that it was made from. */
    if ((size_t)(header.types - record.bytes) <=
        CA_MIN((size_t)decoder->wanted + 1, sizeof layout->key))
        layout->size = header.offset;
    return layout;
}

__attribute__((noinline)) static void list_texts(struct ca_db_batch *batch,
                                                 const struct ca_field *fields, const char *record,
                                                 uint64_t texts, int64_t *words)
{
    for (; texts; texts &= texts - 1) {
        int at = __builtin_ctzll(texts);
        words[at] = ca_batch_add_text(
            batch, (struct ca_text){record + fields[at].offset, (size_t)fields[at].constant});
    }
}

static void decode_rows(struct ca_decoder *decoder, const struct ca_layout *const *layouts,
                        const struct ca_record *records, size_t count, struct ca_db_batch *batch)
{
    const size_t width = decoder->width;
    int64_t *restrict words = ca_batch_next_words(batch);
    struct ca_db_kinds *restrict kinds = batch->kinds.items + batch->count;
    for (const struct ca_record *end = records + count; records != end; records++, words += width) {
        const struct ca_layout *layout = *layouts++;
        const uint8_t *bytes = records->bytes;
        const struct ca_field *fields = layout->fields;
#pragma GCC unroll 8
        for (size_t i = 0; i < width; i++)
            words[i] =
                ((int64_t)ca_get64(bytes + fields[i].offset) >> fields[i].shift & fields[i].mask) |
                fields[i].constant;
        struct ca_db_kinds own = layout->kinds;
        for (uint64_t times = layout->times; times; times &= times - 1) {
            int at = __builtin_ctzll(times);
            if (!decode_time(&decoder->epoch, (const char *)bytes + fields[at].offset,
                             &words[at])) {
                own.others |= times & -times;
                own.texts |= times & -times;
            }
        }
        if (own.others) {
            batch->others |= own.others;
            if (own.texts)
                list_texts(batch, fields, (const char *)bytes, own.texts, words);
        }
        *kinds++ = own;
    }
    batch->count += count;
}

/* The same without layouts, for tables whose headers seldom repeat. */
static bool decode_uneven_record(const struct ca_decoder *decoder, const uint8_t *record,
                                 uint64_t size, struct ca_db_batch *batch)
{
    struct header header;
    if (!open_header(&header, record, size))
        return false;
    int64_t *restrict words = ca_batch_next_words(batch);
    for (size_t i = 0; i < decoder->width; i++)
        words[i] = CA_NULL64;
    struct ca_db_kinds kinds = {0};
    for (const int *slot = decoder->slots, *end = slot + decoder->wanted; slot < end; slot++) {
        const uint8_t *at = record + header.offset;
        if (!pass_value(&header))
            return false;
        if (*slot < 0)
            continue;
        if (header.type >= CA_SQLITE_FIRST_BLOB) {
            words[*slot] =
                ca_batch_add_text(batch, (struct ca_text){(const char *)at, header.length});
            kinds.texts |= (uint64_t)1 << *slot;
            continue;
        }
        const struct fixed_type *type = &fixed_types[header.type];
        words[*slot] = ((int64_t)ca_get64(at) >> type->shift & type->mask) | type->constant;
        kinds.others |= (uint64_t)(header.type == CA_SQLITE_REAL) << *slot;
    }
    kinds.others |= kinds.texts;
    ca_batch_end_row(batch, kinds);
    return true;
}

bool ca_decode_records(struct ca_decoder *decoder, const struct ca_scan *scan,
                       const struct ca_record *records, size_t count, struct ca_db_batch *batch)
{
    for (size_t i = 0; scan->has_uneven_rows && i < count; i++)
        if (!decode_uneven_record(decoder, records[i].bytes, records[i].size, batch))
            return false;
    const struct ca_layout *layouts[CA_RECORDS_AT_ONCE];
    for (size_t done = 0, known; !scan->has_uneven_rows && done < count; done += known) {
        known = find_layouts(decoder, records + done, count - done, layouts);
        if (!known && !(layouts[known++] = learn_layout(decoder, scan, records[done])))
            return false;
        decode_rows(decoder, layouts, records + done, known, batch);
    }
    return true;
}
