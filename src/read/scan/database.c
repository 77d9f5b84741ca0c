#include "read/scan/database.h"

#include "base/log.h"
#include "base/path.h"
#include "read/scan/database_open.h"
#include "read/scan/pages.h"
#include "schema/table.h"

#include <sqlite3.h>
#include <strings.h>
#include <unistd.h>

bool ca_db_library_only;

struct ca_db_table {
    const char *name;
    int64_t root_page;
    bool is_plain; /* a rowid table whose records hold all of its values */
};

static bool library_failed(struct ca_db *db)
{
    db->failed = true;
    return ca_fail(&db->err, "%s", sqlite3_errmsg(db->sql));
}

static bool finish(struct ca_db *db, sqlite3_stmt *statement, int result)
{
    bool ok = result == SQLITE_DONE || library_failed(db);
    sqlite3_finalize(statement);
    return ok;
}

static const char *column_text(sqlite3_stmt *statement, int column)
{
    return ca_or((const char *)sqlite3_column_text(statement, column), "");
}

static bool has_plain_records(const char *sql)
{
    static const char *const complications[] = {"WITHOUT", "DEFAULT", "VIRTUAL", "GENERATED",
                                                " AS ",    " AS(",    "DESC"};
    for (size_t i = 0; i < CA_COUNT(complications); i++)
        if (ca_contains_nocase(sql, complications[i]))
            return false;
    return true;
}

static bool read_catalogue(struct ca_db *db)
{
    sqlite3_stmt *rows;
    const char *sql = "SELECT name, rootpage, sql FROM sqlite_master WHERE type = 'table'";
    if (sqlite3_prepare_v2(db->sql, sql, -1, &rows, NULL) != SQLITE_OK)
        return library_failed(db);
    int result;
    while ((result = sqlite3_step(rows)) == SQLITE_ROW)
        CA_PUSH(db->arena, &db->tables,
                (struct ca_db_table){ca_copy_string(db->arena, column_text(rows, 0)),
                                     sqlite3_column_int64(rows, 1),
                                     has_plain_records(column_text(rows, 2))});
    return finish(db, rows, result);
}

bool ca_db_open(struct ca_db *db, struct ca_arena *arena, const char *path)
{
    *db = (struct ca_db){.arena = arena};
    db->failed = !ca_db_connect(db, path) || !read_catalogue(db);
    return !db->failed;
}

void ca_db_close(struct ca_db *db)
{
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
    sqlite3_stmt *row = NULL;
    sqlite3_prepare_v2(db->sql, ca_format(db->arena, "PRAGMA %s", name), -1, &row, NULL);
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

static bool read_columns(struct ca_db *db, const char *quoted_table, ca_str_vec *names,
                         int *rowid_column)
{
    enum { NAME = 1, TYPE = 2, KEY_POSITION = 5 };
    sqlite3_stmt *rows;
    const char *sql = ca_format(db->arena, "PRAGMA table_info(%s)", quoted_table);
    if (sqlite3_prepare_v2(db->sql, sql, -1, &rows, NULL) != SQLITE_OK)
        return library_failed(db);
    int result, keys = 0;
    *rowid_column = -1;
    while ((result = sqlite3_step(rows)) == SQLITE_ROW) {
        if (sqlite3_column_int(rows, KEY_POSITION))
            *rowid_column =
                !keys++ && !strcasecmp(column_text(rows, TYPE), "INTEGER") ? (int)names->count : -1;
        CA_PUSH(db->arena, names, ca_copy_string(db->arena, column_text(rows, NAME)));
    }
    return finish(db, rows, result);
}

static bool select_with_library(struct ca_scan *scan, const char *quoted_table,
                                const ca_str_vec *names, const struct ca_page_query *query)
{
    struct ca_buffer sql = {.arena = scan->db->arena};
    for (size_t i = 0; i < scan->count; i++) {
        ca_put(&sql, i ? ", " : "SELECT ");
        if (scan->sources[i] < 0 || !names->items)
            ca_put(&sql, "NULL");
        else
            ca_put_sql_name(&sql, names->items[scan->sources[i]]);
    }
    ca_printf(&sql, " FROM %s NOT INDEXED", quoted_table);
    if (query->first_rowid > INT64_MIN)
        ca_printf(&sql, " WHERE rowid BETWEEN %lld AND %lld", (long long)query->first_rowid,
                  (long long)query->last_rowid);
    return sqlite3_prepare_v2(scan->db->sql, sql.data, -1, &scan->statement, NULL) == SQLITE_OK ||
           library_failed(scan->db);
}

bool ca_scan_range(struct ca_scan *scan, struct ca_db *db, const char *table, const char *columns,
                   int64_t first, int64_t last)
{
    *scan = (struct ca_scan){.db = db, .table = table};
    const struct ca_db_table *found = db->failed ? NULL : find_table(db, table);
    if (!found)
        return false;
    struct ca_buffer quoted = {.arena = db->arena};
    ca_put_sql_name(&quoted, found->name);
    struct ca_page_query query = {(uint32_t)found->root_page, .first_rowid = first,
                                  .last_rowid = last};
    ca_str_vec names = {0};
    if (!read_columns(db, ca_buffer_text(&quoted), &names, &query.rowid_column))
        return false;
    query.column_count = (int)names.count;
    for (struct ca_text rest = ca_text_of(columns), column; ca_split(&rest, ',', &column);) {
        if (scan->count == CA_MAX_SCAN_COLUMNS)
            ca_bug("too many columns of %s", table);
        scan->sources[scan->count++] = find_column(&names, ca_trim(column));
    }
    if (db->pages && found->is_plain)
        scan->cursor = ca_pages_scan(db->pages, &query, scan);
    return scan->cursor || select_with_library(scan, quoted.data, &names, &query);
}

bool ca_scan_open(struct ca_scan *scan, struct ca_db *db, const char *table, const char *columns)
{
    return ca_scan_range(scan, db, table, columns, INT64_MIN, INT64_MAX);
}

static struct ca_db_value library_value(sqlite3_stmt *row, int column)
{
    switch (sqlite3_column_type(row, column)) {
    case SQLITE_NULL:
        return (struct ca_db_value){.kind = CA_DB_NULL};
    case SQLITE_INTEGER:
        return (struct ca_db_value){.kind = CA_DB_INT,
                                    .integer = sqlite3_column_int64(row, column)};
    case SQLITE_FLOAT:
        return (struct ca_db_value){.kind = CA_DB_REAL, .real = sqlite3_column_double(row, column)};
    default: {
        const char *text = column_text(row, column);
        return (struct ca_db_value){.kind = CA_DB_TEXT,
                                    .text = {text, (size_t)sqlite3_column_bytes(row, column)}};
    }
    }
}

bool ca_scan_next(struct ca_scan *scan)
{
    if (scan->cursor)
        return ca_pages_next(scan->cursor, scan);
    int result = sqlite3_step(scan->statement);
    if (result != SQLITE_ROW) {
        finish(scan->db, scan->statement, result);
        scan->statement = NULL;
        return false;
    }
    for (size_t i = 0; i < scan->count; i++)
        scan->values[i] = library_value(scan->statement, (int)i);
    return true;
}

int64_t ca_db_convert_int(const struct ca_db_value *value)
{
    int64_t number;
    if (value->kind == CA_DB_TEXT &&
        (ca_parse_int(value->text, &number) || ca_parse_scaled(ca_trim(value->text), 0, &number)))
        return number;
    return value->kind == CA_DB_REAL && fabs(value->real) < 9e18 ? llround(value->real) : CA_NULL64;
}

double ca_scan_real(const struct ca_scan *scan, size_t at)
{
    const struct ca_db_value *value = &scan->values[at];
    double number;
    if (value->kind == CA_DB_REAL)
        return isfinite(value->real) ? value->real : CA_NULL_REAL;
    if (value->kind == CA_DB_INT)
        return (double)value->integer;
    return value->kind == CA_DB_TEXT && ca_parse_real(ca_trim(value->text), &number) ? number
                                                                                     : CA_NULL_REAL;
}

struct ca_text ca_scan_text(const struct ca_scan *scan, size_t at)
{
    const struct ca_db_value *value = &scan->values[at];
    struct ca_buffer spelled = {.arena = scan->db->arena};
    if (value->kind == CA_DB_TEXT)
        return value->text;
    if (value->kind == CA_DB_INT)
        ca_put_int(&spelled, value->integer);
    else if (value->kind == CA_DB_REAL)
        ca_put_real(&spelled, value->real);
    return (struct ca_text){spelled.data, spelled.len};
}
