/* A new SQLite file, filled row by row. */
#ifndef SIM_DATABASE_H
#define SIM_DATABASE_H

#include "ascend.h"

#define MOST_TABLES 32

/* `cells` has a letter for each column: i int, l int64_t (CA_NULL64 is NULL), d double, s text. */
struct table {
    const char *name, *cells, *columns;
};

struct database {
    struct ca_arena *arena;
    const char *path;
    const struct table *tables;
    struct sqlite3 *sql;
    struct sqlite3_stmt *inserts[MOST_TABLES];
};

struct database open_database(const struct capture *c, const char *name,
                              const struct table *tables);
/* As with the profiler, a table exists once it has a row. */
void insert(struct database *db, int table, ...);
void close_database(struct database *db);

#endif
