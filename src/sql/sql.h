/* The schema in SQL: one virtual table for each of its tables, and some functions. */
#ifndef CA_SQL_SQL_H
#define CA_SQL_SQL_H

#include "schema/schema.h"

#include <sqlite3.h>

/* Where the virtual tables get their ranks. */
struct ca_rank_supply {
    void *context;
    const int32_t *ranks; /* ascending */
    size_t count;
    size_t log_count;      /* logs follow the ranks, and fill the tables of logs */
    struct ca_needs needs; /* grows as statements are prepared */
    /*
     * Loads the rank at a position, or gives NULL for one that is unusable. Those before `end`
     * will be asked for next. It stays until it is released. False is an error, told in `err`.
     */
    bool (*acquire)(void *context, size_t position, size_t end, struct ca_rank_data **rank,
                    struct ca_error *err);
    void (*release)(void *context, size_t position);
};

/* A database in memory that can reach no file. */
sqlite3 *ca_sql_open(struct ca_rank_supply *supply);

void ca_sql_add_tables(sqlite3 *db, struct ca_rank_supply *supply);
void ca_sql_add_functions(sqlite3 *db);

/* The text lasts until the statement's next step. */
struct ca_value ca_sql_value(sqlite3_stmt *statement, int column);

#endif
