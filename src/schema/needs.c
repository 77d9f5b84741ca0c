/* Which tables and columns are to be loaded. */
#include "schema/schema.h"
#include "schema/table.h"

bool ca_add_needs(struct ca_needs *needs, enum ca_schema_index index, const char *columns)
{
    const struct ca_table *table = ca_schema[index];
    needs->columns[index] |= ca_same_text(columns, "*") ? UINT64_MAX : 1;
    struct ca_text rest = ca_text_of(columns), field;
    while (ca_split(&rest, ',', &field)) {
        field = ca_trim(field);
        const struct ca_column *column = ca_column_named(table, field);
        if (column)
            needs->columns[index] |= (uint64_t)1 << (column - table->columns);
        else if (field.len && !ca_text_is(field, "*"))
            return false;
    }
    return true;
}

bool ca_needs_column(const struct ca_needs *needs, enum ca_schema_index index, const char *field)
{
    const struct ca_column *column = ca_find_column(ca_schema[index], field);
    return column && needs->columns[index] >> (column - ca_schema[index]->columns) & 1;
}

static bool needs_any(const struct ca_needs *needs, bool of_logs)
{
    for (enum ca_schema_index index = 0; index < CA_SCHEMA_SIZE; index++)
        if (needs->columns[index] && ca_is_log_table(index) == of_logs)
            return true;
    return false;
}

bool ca_needs_logs(const struct ca_needs *needs)
{
    return needs_any(needs, true);
}

bool ca_needs_ranks(const struct ca_needs *needs)
{
    return needs_any(needs, false) || !needs_any(needs, true);
}
