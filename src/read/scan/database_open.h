/* Opening an input database with the library, defensively and without side files. */
#ifndef CA_READ_SCAN_DATABASE_OPEN_H
#define CA_READ_SCAN_DATABASE_OPEN_H

#include "read/scan/database.h"

/* Sets db->sql, and db->pages if the file alone holds all of the database. */
CA_MUST_USE bool ca_db_connect(struct ca_db *db, const char *path);

#endif
