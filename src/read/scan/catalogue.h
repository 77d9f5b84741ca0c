/*
 * What tables a database has, and their columns. The library needs longer to open a file than a
 * small rank takes to read, so it is asked only about files and tables that are out of the
 * ordinary.
 */
#ifndef CA_READ_SCAN_CATALOGUE_H
#define CA_READ_SCAN_CATALOGUE_H

#include "read/scan/database.h"

struct ca_db_table {
    const char *name, *sql;
    int64_t root_page;
};

struct ca_db_columns {
    ca_str_vec names;
    int rowid_column; /* the INTEGER PRIMARY KEY, or -1 */
    bool is_plain;    /* a rowid table whose records hold all of its values */
};

/* Fills db->tables. Both report failure in `db`. */
CA_MUST_USE bool ca_read_catalogue(struct ca_db *db);
CA_MUST_USE bool ca_read_columns(struct ca_db *db, const struct ca_db_table *table,
                                 struct ca_db_columns *columns);

#endif
