/*
 * Writing a new SQLite file. The library creates the tables; their rows are then laid straight
 * into pages, which is several times faster than INSERT. The result is an ordinary database.
 */
#ifndef CA_EXPORT_DB_FILE_H
#define CA_EXPORT_DB_FILE_H

#include "export/btree.h"
#include "store/store.h"

#include <clusteran/error.h>

struct ca_db_file {
    struct ca_arena *arena;
    const char *path;
    struct sqlite3 *sql; /* while no rows are being added */
    struct ca_page_file pages;
    CA_VEC(struct ca_db_writer *) tables;
};

/* The order of calls: create, add each table, begin rows, add rows, end rows, close. */
CA_MUST_USE bool ca_db_file_create(struct ca_db_file *file, struct ca_arena *arena,
                                   const char *path, struct ca_error *err);
/* `with_rank` puts the columns rank and id before the table's own. NULL on failure. */
struct ca_db_writer *ca_db_file_add_table(struct ca_db_file *file, const struct ca_table *table,
                                          bool with_rank, struct ca_error *err);
CA_MUST_USE bool ca_db_file_begin_rows(struct ca_db_file *file, size_t threads,
                                       struct ca_error *err);
/* Rowids count from 1. `rank` is only for a table that has it; ids start at 0 in each call. */
void ca_db_file_add_rows(struct ca_db_writer *writer, struct ca_rows rows, int32_t rank,
                         size_t threads);
void ca_db_file_add_store(struct ca_db_writer *writer, const struct ca_store *store,
                          size_t threads);
/* Also makes the tables' indexes. */
CA_MUST_USE bool ca_db_file_end_rows(struct ca_db_file *file, struct ca_error *err);
/* Runs statements, before the rows are begun or after they are ended. */
CA_MUST_USE bool ca_db_file_run(struct ca_db_file *file, const char *sql, struct ca_error *err);
void ca_db_file_close(struct ca_db_file *file);

#endif
