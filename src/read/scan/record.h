/*
 * The values of an SQLite record. A table's records have few distinct headers, so where each wanted
 * value lies is worked out once for each header, and not for each row.
 */
#ifndef CA_READ_SCAN_RECORD_H
#define CA_READ_SCAN_RECORD_H

#include "read/scan/database.h"

enum {
    CA_RECORD_SLACK = 32, /* readable bytes after every record, so that loads come before checks */
    CA_RECORDS_AT_ONCE = 256,
    CA_LAYOUT_BITS = 8,
    CA_LAYOUT_KEY_WORDS = 3,
};

/* The latest time that was written as text, without its last eight digits. */
struct ca_epoch_memo {
    uint64_t first, second; /* its digits from 0 and from 3 on */
    int64_t time;
};

struct ca_decoder {
    struct ca_arena *arena;
    int *slots; /* for each column of the table, its place among the values, or -1 */
    int wanted; /* columns up to the last one asked for */
    size_t width;
    uint64_t key_mask[CA_LAYOUT_KEY_WORDS];
    struct ca_epoch_memo epoch;
    struct ca_layout *layouts[1 << CA_LAYOUT_BITS];
};

/* False if the scan asks for a column twice, which is left to the library. */
bool ca_decoder_init(struct ca_decoder *decoder, struct ca_arena *arena, int column_count,
                     const struct ca_scan *scan);

struct ca_record {
    const uint8_t *bytes;
    uint64_t size;
};

/* Adds a row for each to a batch that has room for them. False if one is damaged. */
bool ca_decode_records(struct ca_decoder *decoder, const struct ca_scan *scan,
                       const struct ca_record *records, size_t count, struct ca_db_batch *batch);

#endif
