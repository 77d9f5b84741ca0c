#include "read/scan/database.h"

#include "base/digits.h"
#include "base/log.h"
#include "base/path.h"
#include "read/scan/ahead.h"
#include "read/scan/catalogue.h"
#include "read/scan/database_open.h"
#include "read/scan/pages.h"
#include "schema/table.h"

#include <sqlite3.h>
#include <strings.h>
#include <unistd.h>

bool ca_db_library_only;
size_t ca_db_least_rows_for_threads = 50000;

bool ca_db_open(struct ca_db *db, struct ca_arena *arena, const char *path)
{
    *db = (struct ca_db){.arena = arena, .batch = {arena}};
    db->failed = !ca_db_connect(db, path) || !ca_read_catalogue(db);
    return !db->failed;
}

void ca_db_close(struct ca_db *db)
{
    ca_stop_reading_ahead(db->ahead);
    for (sqlite3_stmt *left; db->sql && (left = sqlite3_next_stmt(db->sql, NULL));)
        sqlite3_finalize(left);
    sqlite3_close(db->sql);
    if (db->fd >= 0)
        close(db->fd);
    if (db->private_copy)
        ca_remove_tree(db->private_copy);
}

static const struct ca_db_table *find_table(const struct ca_db *db, const char *name)
{
    CA_FOR (table, &db->tables)
        if (strcasecmp(table->name, name) == 0)
            return table;
    return NULL;
}

bool ca_db_has_table(const struct ca_db *db, const char *table)
{
    return find_table(db, table) != NULL;
}

int64_t ca_db_pragma(struct ca_db *db, const char *name)
{
    sqlite3_stmt *row = ca_db_prepare(db, ca_format(db->arena, "PRAGMA %s", name));
    int64_t value = row && sqlite3_step(row) == SQLITE_ROW ? sqlite3_column_int64(row, 0) : 0;
    sqlite3_finalize(row);
    return value;
}

static bool same_name(const char *a, struct ca_text b)
{
    for (size_t at = 0;; a++, at++) {
        while (*a == '_')
            a++;
        while (at < b.len && b.ptr[at] == '_')
            at++;
        if (!*a || at == b.len || ca_lower(*a) != ca_lower(b.ptr[at]))
            return !*a && at == b.len;
    }
}

static int find_column(const ca_str_vec *names, struct ca_text choices)
{
    for (struct ca_text choice; ca_split(&choices, '|', &choice);)
        for (size_t i = 0; i < names->count; i++)
            if (same_name(names->items[i], choice))
                return (int)i;
    return -1;
}

static bool select_with_library(struct ca_scan *scan, const char *table, const ca_str_vec *names,
                                const struct ca_page_query *query)
{
    struct ca_buffer sql = {.arena = scan->db->arena};
    for (size_t i = 0; i < scan->count; i++) {
        ca_put(&sql, i ? ", " : "SELECT ");
        if (scan->sources[i] < 0 || !names->items)
            ca_put(&sql, "NULL");
        else
            ca_put_sql_name(&sql, names->items[scan->sources[i]]);
    }
    ca_put(&sql, " FROM ");
    ca_put_sql_name(&sql, table);
    ca_put(&sql, " NOT INDEXED");
    if (query->first_rowid > INT64_MIN)
        ca_printf(&sql, " WHERE rowid BETWEEN %lld AND %lld", (long long)query->first_rowid,
                  (long long)query->last_rowid);
    scan->statement = ca_db_prepare(scan->db, ca_buffer_text(&sql));
    return scan->statement != NULL;
}

static void add_library_row(struct ca_db_batch *batch, sqlite3_stmt *row)
{
    ca_batch_reserve(batch, 1);
    int64_t *words = ca_batch_next_words(batch);
    struct ca_db_kinds kinds = {0};
    for (int at = 0; at < (int)batch->width; at++) {
        int type = sqlite3_column_type(row, at);
        if (type == SQLITE_NULL || type == SQLITE_INTEGER) {
            words[at] = type == SQLITE_NULL ? CA_NULL64 : sqlite3_column_int64(row, at);
            continue;
        }
        kinds.others |= (uint64_t)1 << at;
        if (type == SQLITE_FLOAT) {
            memcpy(&words[at], &(double){sqlite3_column_double(row, at)}, sizeof(double));
            continue;
        }
        kinds.texts |= (uint64_t)1 << at;
        const char *text = ca_or((const char *)sqlite3_column_text(row, at), "");
        words[at] =
            ca_batch_add_text(batch, (struct ca_text){text, (size_t)sqlite3_column_bytes(row, at)});
    }
    ca_batch_end_row(batch, kinds);
}

static const struct ca_db_batch *next_from_library(struct ca_scan *scan)
{
    if (!ca_db_step(scan->db, scan->statement)) {
        scan->statement = NULL;
        return NULL;
    }
    ca_batch_clear(&scan->db->batch, scan->count);
    add_library_row(&scan->db->batch, scan->statement);
    return &scan->db->batch;
}

static const struct ca_db_batch *next_from_pages(struct ca_scan *scan)
{
    ca_batch_clear(&scan->db->batch, scan->count);
    return ca_pages_read(scan->cursor, scan, &scan->db->batch) ? &scan->db->batch : NULL;
}

static const struct ca_db_batch *next_from_threads(struct ca_scan *scan)
{
    return ca_next_read_ahead(scan->db->ahead, scan);
}

/* By now the caller has set the scan's options. */
static const struct ca_db_batch *first_from_pages(struct ca_scan *scan)
{
    struct ca_db *db = scan->db;
    bool is_shared = db->threads > 1 && scan->count &&
                     ca_pages_begin_large_table(scan->cursor, scan, ca_db_least_rows_for_threads);
    scan->next_batch = is_shared ? next_from_threads : next_from_pages;
    const struct ca_db_batch *batch = is_shared || db->failed ? NULL : next_from_pages(scan);
    scan->size = ca_pages_estimate_rows(scan->cursor);
    if (!is_shared)
        return batch;
    db->ahead = ca_start_reading_ahead(scan, db->threads);
    return next_from_threads(scan);
}

void ca_scan_pages(struct ca_scan *scan, struct ca_page_cursor *cursor)
{
    scan->cursor = cursor;
    scan->next_batch = first_from_pages;
}

bool ca_scan_next_batch(struct ca_scan *scan)
{
    scan->batch = scan->next_batch(scan);
    scan->row = 0;
    scan->row_count = scan->batch ? scan->batch->count : 0;
    scan->words = scan->batch ? scan->batch->words.items : NULL;
    return scan->batch != NULL;
}

bool ca_scan_range(struct ca_scan *scan, struct ca_db *db, const char *table, const char *columns,
                   int64_t first, int64_t last)
{
    ca_stop_reading_ahead(db->ahead);
    db->ahead = NULL;
    *scan = (struct ca_scan){.db = db, .table = table};
    const struct ca_db_table *found = db->failed ? NULL : find_table(db, table);
    struct ca_db_columns known;
    if (!found || !ca_read_columns(db, found, &known))
        return false;
    struct ca_page_query query = {(uint32_t)found->root_page, (int)known.names.count,
                                  known.rowid_column, first, last};
    for (struct ca_text rest = ca_text_of(columns), column; ca_split(&rest, ',', &column);) {
        if (scan->count == CA_MAX_SCAN_COLUMNS)
            ca_bug("too many columns of %s", table);
        scan->sources[scan->count++] = find_column(&known.names, ca_trim(column));
    }
    if (db->pages && known.is_plain && found->root_page > 1)
        ca_scan_pages(scan, ca_pages_scan(db->pages, &query, scan));
    if (scan->cursor)
        return true;
    scan->next_batch = next_from_library;
    return select_with_library(scan, found->name, &known.names, &query);
}

bool ca_scan_open(struct ca_scan *scan, struct ca_db *db, const char *table, const char *columns)
{
    return ca_scan_range(scan, db, table, columns, INT64_MIN, INT64_MAX);
}

int64_t ca_scan_convert_int(const struct ca_scan *scan, size_t at)
{
    enum ca_db_kind kind = ca_scan_kind(scan, at);
    if (kind == CA_DB_REAL)
        return fabs(ca_scan_stored_real(scan, at)) < 9e18 ? llround(ca_scan_stored_real(scan, at))
                                                          : CA_NULL64;
    if (kind != CA_DB_TEXT)
        return scan->words[at];
    struct ca_text text = ca_scan_text(scan, at);
    int64_t number;
    bool is_number = (text.len == CA_EPOCH_DIGITS && ca_epoch_time(text.ptr, &number)) ||
                     ca_parse_int(text, &number) || ca_parse_scaled(ca_trim(text), 0, &number);
    return is_number ? number : CA_NULL64;
}

double ca_scan_real(const struct ca_scan *scan, size_t at)
{
    enum ca_db_kind kind = ca_scan_kind(scan, at);
    double number;
    if (kind == CA_DB_REAL)
        return isfinite(ca_scan_stored_real(scan, at)) ? ca_scan_stored_real(scan, at)
                                                       : CA_NULL_REAL;
    if (kind == CA_DB_INT)
        return (double)scan->words[at];
    return kind == CA_DB_TEXT && ca_parse_real(ca_trim(ca_scan_text(scan, at)), &number)
               ? number
               : CA_NULL_REAL;
}

struct ca_text ca_scan_text(const struct ca_scan *scan, size_t at)
{
    enum ca_db_kind kind = ca_scan_kind(scan, at);
    if (kind == CA_DB_TEXT)
        return scan->batch->texts.items[scan->words[at]];
    struct ca_buffer spelled = {.arena = scan->db->arena};
    if (kind == CA_DB_INT)
        ca_put_int(&spelled, scan->words[at]);
    else if (kind == CA_DB_REAL)
        ca_put_real(&spelled, ca_scan_stored_real(scan, at));
    return (struct ca_text){spelled.data, spelled.len};
}
