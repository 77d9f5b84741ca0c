#include "read/scan/catalogue.h"

#include "read/scan/database_open.h"
#include "read/scan/pages.h"
#include "schema/table.h"

#include <sqlite3.h>
#include <strings.h>

static bool is_name_character(char c)
{
    return c == '_' || ca_is_digit(c) || (ca_lower(c) >= 'a' && ca_lower(c) <= 'z');
}

/* Each of these moves `at` past what it finds, and the blanks before that. */
static struct ca_text take_word(const char **at)
{
    const char *start = *at += strspn(*at, " \t\r\n");
    while (is_name_character(**at))
        ++*at;
    return (struct ca_text){start, (size_t)(*at - start)};
}

static bool take_keyword(const char **at, const char *keyword)
{
    const char *after = *at;
    struct ca_text word = take_word(&after);
    bool is_there = word.len == strlen(keyword) && strncasecmp(word.ptr, keyword, word.len) == 0;
    *at = is_there ? after : *at;
    return is_there;
}

static bool take_sign(const char **at, char sign)
{
    *at += strspn(*at, " \t\r\n");
    bool is_there = **at == sign;
    *at += is_there;
    return is_there;
}

static struct ca_text take_name(const char **at)
{
    if (!take_sign(at, '"'))
        return take_word(at);
    struct ca_text name = {*at, strcspn(*at, "\"")};
    *at += name.len;
    return take_sign(at, '"') ? name : (struct ca_text){0};
}

/* The name in CREATE TABLE NAME; empty for any other text. */
static struct ca_text take_heading(const char **at)
{
    return take_keyword(at, "CREATE") && take_keyword(at, "TABLE") ? take_name(at)
                                                                   : (struct ca_text){0};
}

/* The columns of sqlite_master, and its rowid. */
enum { ENTRY_TYPE, ENTRY_NAME, ENTRY_TABLE, ENTRY_ROOT, ENTRY_SQL, ENTRY_ROWID, ENTRY_SIZE };

/* False if the entry contradicts itself or the earlier ones: damage must not hide a table. */
static bool take_entry(struct ca_db *db, const struct ca_scan *entry)
{
    struct ca_text type = ca_scan_text(entry, ENTRY_TYPE);
    const char *owner = ca_text_copy(db->arena, ca_scan_text(entry, ENTRY_TABLE));
    if (ca_text_is(type, "index") || ca_text_is(type, "trigger"))
        return ca_db_has_table(db, owner);
    if (!ca_text_is(type, "table"))
        return ca_text_is(type, "view");
    const char *sql = ca_text_copy(db->arena, ca_scan_text(entry, ENTRY_SQL));
    int64_t root_page = ca_scan_int(entry, ENTRY_ROOT);
    CA_PUSH(db->arena, &db->tables, (struct ca_db_table){owner, sql, root_page});
    return root_page > 1 && root_page <= UINT32_MAX && *owner &&
           ca_text_is(ca_scan_text(entry, ENTRY_NAME), owner) &&
           ca_text_is(take_heading(&sql), owner);
}

static bool list_from_pages(struct ca_db *db)
{
    static const struct ca_page_query query = {1, ENTRY_SIZE, ENTRY_ROWID, INT64_MIN, INT64_MAX};
    struct ca_scan entry = {db, "sqlite_master", ENTRY_SIZE};
    for (int i = 0; i < ENTRY_SIZE; i++)
        entry.sources[i] = i;
    ca_scan_pages(&entry, ca_pages_scan(db->pages, &query, &entry));
    for (int64_t last = 0; ca_scan_next(&entry); last = ca_scan_int(&entry, ENTRY_ROWID))
        if (ca_scan_int(&entry, ENTRY_ROWID) <= last || !take_entry(db, &entry))
            return false;
    return !db->failed && db->tables.count;
}

static const char *copy_column(struct ca_db *db, sqlite3_stmt *row, int column)
{
    return ca_copy_string(db->arena, ca_or((const char *)sqlite3_column_text(row, column), ""));
}

static bool list_with_library(struct ca_db *db)
{
    sqlite3_stmt *rows =
        ca_db_prepare(db, "SELECT name, sql, rootpage FROM sqlite_master WHERE type = 'table'");
    while (rows && ca_db_step(db, rows))
        CA_PUSH(db->arena, &db->tables,
                (struct ca_db_table){copy_column(db, rows, 0), copy_column(db, rows, 1),
                                     sqlite3_column_int64(rows, 2)});
    return !db->failed;
}

bool ca_read_catalogue(struct ca_db *db)
{
    if (db->pages && ca_pages_have_ordinary_header(db->pages) && list_from_pages(db))
        return true;
    db->tables.count = 0;
    db->failed = false; /* the library has the last word */
    return list_with_library(db);
}

/* NAME TYPE [PRIMARY KEY] */
static bool take_column(struct ca_arena *arena, const char **at, struct ca_db_columns *columns)
{
    struct ca_text name = take_name(at);
    bool is_integer = take_keyword(at, "INTEGER");
    bool is_typed = is_integer || take_keyword(at, "TEXT") || take_keyword(at, "NUMERIC") ||
                    take_keyword(at, "REAL");
    bool is_key = take_keyword(at, "PRIMARY");
    if (is_key && is_integer)
        columns->rowid_column = (int)columns->names.count;
    CA_PUSH(arena, &columns->names, ca_text_copy(arena, name));
    return name.len && is_typed && (!is_key || take_keyword(at, "KEY"));
}

/* False for a statement with anything more than such columns. */
static bool parse_simple_table(struct ca_arena *arena, const char *at,
                               struct ca_db_columns *columns)
{
    enum { MOST_COLUMNS = 2000 }; /* the library's limit */
    *columns = (struct ca_db_columns){.rowid_column = -1, .is_plain = true};
    bool ok = take_heading(&at).len && take_sign(&at, '(') && take_column(arena, &at, columns);
    while (ok && take_sign(&at, ','))
        ok = columns->names.count < MOST_COLUMNS && take_column(arena, &at, columns);
    return ok && take_sign(&at, ')') && !*at;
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

static bool describe_with_library(struct ca_db *db, const struct ca_db_table *table,
                                  struct ca_db_columns *columns)
{
    enum { NAME = 1, TYPE = 2, KEY_POSITION = 5 };
    *columns =
        (struct ca_db_columns){.rowid_column = -1, .is_plain = has_plain_records(table->sql)};
    struct ca_buffer sql = {.arena = db->arena};
    ca_put(&sql, "PRAGMA table_info = ");
    ca_put_sql_name(&sql, table->name);
    sqlite3_stmt *rows = ca_db_prepare(db, ca_buffer_text(&sql));
    for (int keys = 0; rows && ca_db_step(db, rows);) {
        if (sqlite3_column_int(rows, KEY_POSITION))
            columns->rowid_column = !keys++ && !strcasecmp(copy_column(db, rows, TYPE), "INTEGER")
                                        ? (int)columns->names.count
                                        : -1;
        CA_PUSH(db->arena, &columns->names, copy_column(db, rows, NAME));
    }
    return !db->failed;
}

bool ca_read_columns(struct ca_db *db, const struct ca_db_table *table,
                     struct ca_db_columns *columns)
{
    return (db->pages && parse_simple_table(db->arena, table->sql, columns)) ||
           describe_with_library(db, table, columns);
}
