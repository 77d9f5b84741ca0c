/* Cells of any table. Sorting is in sort.c. */
#include "schema/table.h"

const struct ca_column *ca_column_named(const struct ca_table *table, struct ca_text field)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (ca_text_is(field, table->columns[i].field))
            return &table->columns[i];
    return NULL;
}

const struct ca_column *ca_find_column(const struct ca_table *table, const char *field)
{
    return ca_column_named(table, ca_text_of(field));
}

struct ca_value ca_cell(const struct ca_column *column, const void *row)
{
    return ca_read_cell(column, row);
}

static int32_t label_number(const struct ca_column *column, const char *label)
{
    for (int32_t i = 0; label && column->labels[i]; i++)
        if (ca_same_text(column->labels[i], label))
            return i;
    return CA_NULL32;
}

void ca_set_cell(const struct ca_column *column, void *row, struct ca_value value)
{
    int64_t integer = value.kind == CA_VALUE_INT ? value.integer : CA_NULL64;
    double real = value.kind == CA_VALUE_REAL ? value.real : CA_NULL_REAL;
    const char *text = value.kind == CA_VALUE_TEXT ? value.text : NULL;
    switch (column->type) {
    case CA_I32:
    case CA_REF:
        CA_FIELD(int32_t, column, row) = integer == (int32_t)integer ? (int32_t)integer : CA_NULL32;
        break;
    case CA_I64:
    case CA_NS:
        CA_FIELD(int64_t, column, row) = integer;
        break;
    case CA_F64:
        CA_FIELD(double, column, row) = CA_KNOWN(integer) ? (double)integer : real;
        break;
    case CA_STR:
        CA_FIELD(ca_str, column, row) = text;
        break;
    case CA_ENUM:
        CA_FIELD(int32_t, column, row) = label_number(column, text);
        break;
    case CA_BLOB:
        CA_FIELD(struct ca_blob, column, row) = (struct ca_blob){0};
        break;
    }
}

void ca_clear_row(const struct ca_table *table, void *row)
{
    memset(row, 0, table->row_size);
    for (size_t i = 0; i < table->column_count; i++)
        ca_set_cell(&table->columns[i], row, (struct ca_value){.kind = CA_VALUE_NULL});
}

const char *ca_sql_type(const struct ca_column *column)
{
    if (column->sql_type)
        return column->sql_type;
    if (column->type == CA_STR || column->type == CA_ENUM)
        return "TEXT";
    return column->type == CA_F64 ? "REAL" : "INTEGER";
}

void ca_put_sql_name(struct ca_buffer *out, const char *name)
{
    ca_put_char(out, '"');
    for (; *name; name++) {
        if (*name == '"')
            ca_put_char(out, '"');
        ca_put_char(out, *name);
    }
    ca_put_char(out, '"');
}
