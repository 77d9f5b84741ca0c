/*
 * cluster_trace.db: each table of the schema, with `rank` and `id` before its columns and each
 * rank's rows together, and a catalogue of where those rows are.
 *
 * A release may add tables and columns without a new version, since readers take what is absent
 * as unknown. The version goes up only for a change that an older reader would misread.
 */
#ifndef CA_SCHEMA_STORED_FORM_H
#define CA_SCHEMA_STORED_FORM_H

#include <clusteran/table.h>

enum {
    CA_STORED_APPLICATION_ID = 0x434C5354, /* "CLST" */
    CA_STORED_VERSION = 1,                 /* in PRAGMA user_version */
};

#define CA_STORED_ROWS_COLUMNS(COL)                                                                \
    COL(i32, rank, "Rank")                                                                         \
    COL(str, table_name, "A table of the schema")                                                  \
    COL(i64, first_rowid, "The rank's first row in it")                                            \
    COL(i64, last_rowid, "Its last")
CA_DECLARE_TABLE(stored_rows, CA_STORED_ROWS_COLUMNS);

#endif
