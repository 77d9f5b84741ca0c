/*
 * Writing a new SQLite file. The library creates the tables; their rows are then laid straight
 * into pages, which is several times faster than INSERT. The result is an ordinary database.
 */
#ifndef CA_EXPORT_DB_FILE_H
#define CA_EXPORT_DB_FILE_H

#include "export/btree.h"
#include "schema/table.h"

#include <clusteran/error.h>

struct ca_db_file {
    struct ca_arena *arena;
    const char *path;
    struct sqlite3 *sql; /* while no rows are being added */
    struct ca_page_file pages;
    CA_VEC(struct ca_db_writer *) tables;
    struct ca_buffer record;
};

/* The order of calls: create, add each table, begin rows, add rows, end rows, close. */
CA_MUST_USE bool ca_db_file_create(struct ca_db_file *file, struct ca_arena *arena,
                                   const char *path, struct ca_error *err);
/* `with_rank` puts the columns rank and id before the table's own. NULL on failure. */
struct ca_db_writer *ca_db_file_add_table(struct ca_db_file *file, const struct ca_table *table,
                                          bool with_rank, struct ca_error *err);
CA_MUST_USE bool ca_db_file_begin_rows(struct ca_db_file *file, struct ca_error *err);
/* Returns the row's rowid. `rank` and `id` count only for a table that has them. */
int64_t ca_db_file_add_row(struct ca_db_writer *writer, const void *row, int32_t rank, int64_t id);
/* Also makes the tables' indexes. */
CA_MUST_USE bool ca_db_file_end_rows(struct ca_db_file *file, struct ca_error *err);
/* Runs statements, before the rows are begun or after they are ended. */
CA_MUST_USE bool ca_db_file_run(struct ca_db_file *file, const char *sql, struct ca_error *err);
void ca_db_file_close(struct ca_db_file *file);

#endif
