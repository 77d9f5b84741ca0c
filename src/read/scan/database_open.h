/* Opening an input database with the library, defensively and without side files. */
#ifndef CA_READ_SCAN_DATABASE_OPEN_H
#define CA_READ_SCAN_DATABASE_OPEN_H

#include "read/scan/database.h"

/* Sets db->sql, and db->pages if the file alone holds all of the database. */
CA_MUST_USE bool ca_db_connect(struct ca_db *db, const char *path);
/* Copies a database with its journal or write-ahead log, to a new file. Sets errno. */
CA_MUST_USE bool ca_copy_database(struct ca_arena *arena, const char *from, const char *to);
/* Keeps the views and triggers of an input from running. */
void ca_distrust_database(struct sqlite3 *sql);

#endif
