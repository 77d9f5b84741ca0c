/* Opening an input database with the library, defensively and without side files. */
#ifndef CA_READ_SCAN_DATABASE_OPEN_H
#define CA_READ_SCAN_DATABASE_OPEN_H

#include "read/scan/database.h"

/* Sets db->pages if the file alone holds all of the database. */
CA_MUST_USE bool ca_db_connect(struct ca_db *db, const char *path);
/* Opens the library if need be. NULL on failure, which it reports in `db`. */
struct sqlite3_stmt *ca_db_prepare(struct ca_db *db, const char *sql);
/* False at the end and on failure, which it reports in `db`; the statement is then gone. */
bool ca_db_step(struct ca_db *db, struct sqlite3_stmt *statement);
/* Copies a database with its journal or write-ahead log, to a new file. Sets errno. */
CA_MUST_USE bool ca_copy_database(struct ca_arena *arena, const char *from, const char *to);
/* Keeps the views and triggers of an input from running. */
void ca_distrust_database(struct sqlite3 *sql);

#endif
