/* What db_file.c, which makes the tables, shares with db_records.c, which fills them. */
#ifndef CA_EXPORT_DB_WRITER_H
#define CA_EXPORT_DB_WRITER_H

#include "export/db_file.h"

/* What SQLite would turn a value into on storing it in the column. */
enum affinity { AS_GIVEN, AS_TEXT, AS_INTEGER };

struct stored_column {
    struct ca_column column;
    enum affinity affinity;
};

struct ca_db_writer {
    struct ca_db_file *file;
    const struct ca_table *table;
    bool with_rank;
    CA_VEC(struct stored_column) columns;
    struct ca_btree tree;
};

#endif
