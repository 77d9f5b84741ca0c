/* Copying the columns of a database table into rows of the schema, by a list of bindings. */
#ifndef CA_READ_DB_ROWS_H
#define CA_READ_DB_ROWS_H

#include "read/dictionary.h"

/* A column that nothing needs is not read. */
struct ca_binding {
    const char *column; /* as in ca_scan_open() */
    const char *field;
    struct ca_dictionary *dictionary; /* for text that is stored as an id */
};

#define CA_BINDINGS(...) ((const struct ca_binding[]){__VA_ARGS__, {0}})

struct ca_db_rows {
    struct ca_scan scan; /* its first values are the `extra` columns */
    struct ca_loader *loader;
    enum ca_schema_index target;
    size_t first, count;
    size_t more_room; /* in rows, for what the caller will add to the table after the scan */
    /* These rows of the scan's batch are ready, past the end of the table. The first is at `ready`.
     */
    size_t first_ready, ready_count;
    char *ready;
    struct ca_bound {
        enum ca_type type;
        size_t offset;
        struct ca_dictionary *dictionary;
        ca_str last; /* neighbouring rows often repeat a text */
        size_t last_len;
    } bound[CA_MAX_SCAN_COLUMNS];
};

/* `extra` lists the columns that the caller reads itself, or is NULL. */
CA_MUST_USE bool ca_db_rows_open(struct ca_db_rows *rows, struct ca_loader *loader,
                                 struct ca_db *db, const char *table, const char *extra,
                                 enum ca_schema_index target, const struct ca_binding *bindings);
/* Fills in the bound columns of the current row and of some that follow it. */
void ca_db_rows_prepare(struct ca_db_rows *rows);

/* Goes to the scan's next row. */
static inline bool ca_db_rows_next(struct ca_db_rows *rows)
{
    if (rows->scan.row + 1 >= rows->scan.row_count)
        rows->ready_count = 0;
    return ca_scan_next(&rows->scan);
}

static inline void *ca_db_rows_add(struct ca_db_rows *rows, size_t size)
{
    if (rows->scan.row - rows->first_ready >= rows->ready_count)
        ca_db_rows_prepare(rows);
    struct ca_row_list *list = &rows->loader->data->tables[rows->target];
    char *row = list->data + list->count++ * size;
    const char *ready = rows->ready + (rows->scan.row - rows->first_ready) * size;
    return row == ready ? row : memcpy(row, ready, size);
}

/* Adds the current row to the table, to which nothing else may add until the scan ends. */
#define CA_ADD_FROM(rows, row) ((struct row *)ca_db_rows_add(rows, sizeof(struct row)))

#endif
