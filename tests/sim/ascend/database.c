/* Writing a database in one transaction, without a journal. */
#include "database.h"

#include "base/path.h"

#include <sqlite3.h>

static void check(const struct database *db, int status)
{
    if (status != SQLITE_OK && status != SQLITE_DONE)
        die(1, "%s: %s", db->path, sqlite3_errmsg(db->sql));
}

static void run_sql(const struct database *db, const char *sql)
{
    check(db, sqlite3_exec(db->sql, sql, NULL, NULL, NULL));
}

struct database open_database(const struct capture *c, const char *name, const struct table *tables)
{
    struct database db = {c->arena, ca_join_path(c->arena, c->directory, name), tables};
    check(&db,
          sqlite3_open_v2(db.path, &db.sql,
                          SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL));
    run_sql(&db, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    return db;
}

static void create_table(struct database *db, int index)
{
    const struct table *table = &db->tables[index];
    run_sql(db, ca_format(db->arena, "CREATE TABLE %s (%s)", table->name, table->columns));
    const char *sql = ca_format(db->arena, "INSERT INTO %s VALUES (%s)", table->name,
                                repeat(db->arena, "?", (int)strlen(table->cells), ","));
    check(db, sqlite3_prepare_v2(db->sql, sql, -1, &db->inserts[index], NULL));
}

void insert(struct database *db, int table, ...)
{
    if (!db->inserts[table])
        create_table(db, table);
    sqlite3_stmt *statement = db->inserts[table];
    va_list values;
    va_start(values, table);
    int column = 1;
    for (const char *cell = db->tables[table].cells; *cell; cell++, column++) {
        if (*cell == 's') {
            sqlite3_bind_text(statement, column, va_arg(values, const char *), -1, SQLITE_STATIC);
        } else if (*cell == 'd') {
            sqlite3_bind_double(statement, column, va_arg(values, double));
        } else if (*cell == 'i') {
            sqlite3_bind_int(statement, column, va_arg(values, int));
        } else {
            int64_t value = va_arg(values, int64_t);
            if (CA_KNOWN(value))
                sqlite3_bind_int64(statement, column, value);
            else
                sqlite3_bind_null(statement, column);
        }
    }
    va_end(values);
    check(db, sqlite3_step(statement));
    sqlite3_reset(statement);
}

void close_database(struct database *db)
{
    for (int table = 0; table < MOST_TABLES; table++)
        sqlite3_finalize(db->inserts[table]);
    run_sql(db, "COMMIT");
    check(db, sqlite3_close(db->sql));
}
