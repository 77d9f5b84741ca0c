/* Rows straight from the pages of an SQLite file: several times faster than sqlite3_step(). */
#ifndef CA_READ_SCAN_PAGES_H
#define CA_READ_SCAN_PAGES_H

#include "read/scan/database.h"

/* What to decode from an ordinary rowid table. */
struct ca_page_query {
    uint32_t root_page;
    int column_count;
    int rowid_column; /* the INTEGER PRIMARY KEY, or -1 */
    int64_t first_rowid, last_rowid;
};

/* NULL if the file has a form that only the library reads. `fd` stays the caller's. */
struct ca_pages *ca_pages_open(struct ca_arena *arena, int fd);
/* False if the file's header holds anything that only the library should judge. */
bool ca_pages_have_ordinary_header(const struct ca_pages *pages);
struct ca_page_cursor *ca_pages_scan(struct ca_pages *pages, const struct ca_page_query *query,
                                     const struct ca_scan *scan);
/* As if all pages of a level were like the one that the cursor is in. */
size_t ca_pages_estimate_rows(const struct ca_page_cursor *cursor);
/*
 * Adds the next rows to a batch; their texts last until the next call. False at the end, and on
 * damage, which it reports in scan->db.
 */
bool ca_pages_read(struct ca_page_cursor *cursor, struct ca_scan *scan, struct ca_db_batch *batch);
/* Returns false. */
bool ca_pages_report_damage(struct ca_scan *scan);

/* Goes to a table's first leaf, and says whether it has at least so many rows to deal out. */
bool ca_pages_begin_large_table(struct ca_page_cursor *cursor, struct ca_scan *scan, size_t least);
/* A cursor for parts of the same table, which shares no memory with the first. */
struct ca_page_cursor *ca_pages_part(struct ca_arena *arena, const struct ca_page_cursor *whole,
                                     const struct ca_scan *scan);
/* Gives `part` the next few leaves, which `whole` then skips. False at the end, and on damage. */
bool ca_pages_deal(struct ca_page_cursor *whole, struct ca_page_cursor *part, struct ca_scan *scan);

#endif
