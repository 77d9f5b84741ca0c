/* Working on the rows of any table through its descriptor. */
#ifndef CA_SCHEMA_TABLE_H
#define CA_SCHEMA_TABLE_H

#include "base/radix.h"

#include <clusteran/table.h>
#include <clusteran/text.h>

enum { CA_MAX_ORDER_COLUMNS = 12 };

/* ca_find_column() for a name that is part of a list. */
const struct ca_column *ca_column_named(const struct ca_table *table, struct ca_text field);

/* A parsed list of columns such as "-time, name". */
struct ca_order {
    const struct ca_column *columns[CA_MAX_ORDER_COLUMNS];
    bool descending[CA_MAX_ORDER_COLUMNS];
    size_t count;
};

/* False if the list names a column that the table lacks. NULL is an empty list. */
bool ca_parse_order(const struct ca_table *table, const char *list, struct ca_order *order);
int ca_compare_rows(const struct ca_order *order, const void *a, const void *b);
/* Equal for equal cells, provided that strings come from one pool. */
uint64_t ca_cell_word(const struct ca_column *column, const void *row);
/* Sorts items whose `row` is the address of a row. Stable. */
void ca_sort_addresses(const struct ca_order *order, struct ca_keyed *items, size_t count);
/* Moves row items[i].row to place i, in place. The items are used up. */
void ca_permute_rows(void *rows, size_t row_size, struct ca_keyed *items, size_t count);

/* Faster than memcpy() for the few words of a row. */
static inline void ca_copy_row(char *restrict to, const char *restrict from, size_t size)
{
    enum { PIECE = 16 };
    if (size < PIECE) {
        memcpy(to, from, size);
        return;
    }
    for (size_t at = 0; at + PIECE < size; at += PIECE) {
        memcpy(to + at, from + at, PIECE);
        __asm__(""); /* or the compiler makes a call of the loop */
    }
    memcpy(to + size - PIECE, from + size - PIECE, PIECE);
}

static inline const void *ca_keyed_row(const struct ca_keyed *item)
{
    return (const void *)(uintptr_t)item->row; // NOLINT(performance-no-int-to-ptr)
}

#define CA_FIELD(type, column, row) (*(type *)(void *)((char *)(row) + (column)->offset))
#define CA_CONST_FIELD(type, column, row)                                                          \
    (*(type const *)(const void *)((const char *)(row) + (column)->offset))

/* Stores a value, converting numbers. One that the column cannot hold becomes unknown. */
void ca_set_cell(const struct ca_column *column, void *row, struct ca_value value);
const char *ca_sql_type(const struct ca_column *column);
/* Appends a name in double quotes, as SQL wants it. */
void ca_put_sql_name(struct ca_buffer *out, const char *name);

/* The body of ca_cell(), for loops over millions of cells. */
static inline struct ca_value ca_read_cell(const struct ca_column *column, const void *row)
{
    struct ca_value value = {.kind = CA_VALUE_NULL, .integer = CA_NULL64, .real = CA_NULL_REAL};
    if (column->type == CA_STR) {
        value.text = CA_CONST_FIELD(ca_str, column, row);
    } else if (column->type == CA_F64) {
        value.real = CA_CONST_FIELD(double, column, row);
    } else if (column->type == CA_I64 || column->type == CA_NS) {
        value.integer = CA_CONST_FIELD(int64_t, column, row);
    } else if (column->type != CA_BLOB) {
        int32_t small = CA_CONST_FIELD(int32_t, column, row);
        if (column->type == CA_ENUM)
            value.text = small >= 0 ? column->labels[small] : NULL;
        else if (CA_KNOWN(small))
            value.integer = small;
    }
    if (CA_KNOWN(value.integer)) {
        value.kind = CA_VALUE_INT;
        value.real = (double)value.integer;
    } else if (CA_KNOWN(value.real)) {
        value.kind = CA_VALUE_REAL;
    } else if (value.text) {
        value.kind = CA_VALUE_TEXT;
    }
    return value;
}

/* A cell as it is exported, with the column's stand-in for NULL. */
static inline struct ca_value ca_exported_cell(const struct ca_column *column, const void *row)
{
    struct ca_value value = ca_read_cell(column, row);
    if (value.kind == CA_VALUE_NULL && column->null_text) {
        value.kind = CA_VALUE_TEXT;
        value.text = column->null_text;
    }
    return value;
}

static inline bool ca_column_in_db(const struct ca_column *column)
{
    return !column->hidden && !column->text_only && column->type != CA_BLOB;
}

static inline bool ca_column_in_text(const struct ca_column *column)
{
    return !column->hidden && !column->db_only && column->type != CA_BLOB;
}

#endif
