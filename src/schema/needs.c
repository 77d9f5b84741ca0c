/* Which tables and columns are to be loaded. */
#include "schema/schema.h"
#include "schema/table.h"

static bool add_column(struct ca_needs *needs, enum ca_schema_index index, struct ca_text field)
{
    const struct ca_table *table = ca_schema[index];
    const struct ca_column *column = ca_column_named(table, field);
    bool is_all = ca_text_is(field, "*");
    needs->columns[index] |= is_all ? UINT64_MAX : 1;
    if (column)
        needs->columns[index] |= (uint64_t)1 << (column - table->columns);
    return column || is_all || !field.len;
}

bool ca_add_needs(struct ca_needs *needs, enum ca_schema_index index, const char *columns)
{
    needs->columns[index] |= 1;
    struct ca_text rest = ca_text_of(columns), field;
    while (ca_split(&rest, ',', &field))
        if (!add_column(needs, index, ca_trim(field)))
            return false;
    return true;
}

bool ca_needs_column(const struct ca_needs *needs, enum ca_schema_index index, const char *field)
{
    const struct ca_column *column = ca_find_column(ca_schema[index], field);
    return column && needs->columns[index] >> (column - ca_schema[index]->columns) & 1;
}

bool ca_covers_needs(const struct ca_needs *loaded, const struct ca_needs *wanted)
{
    for (size_t index = 0; index < CA_SCHEMA_SIZE; index++)
        if (wanted->columns[index] & ~loaded->columns[index])
            return false;
    return (!loaded->only_long_ops || wanted->only_long_ops ||
            !wanted->columns[CA_T_framework_op]) &&
           (!loaded->only_links || wanted->only_links) &&
           (!loaded->only_compute || wanted->only_compute);
}

/* Adds a list as in the `needs` of a column or table. False if it names what does not exist. */
static bool add_declared(struct ca_needs *needs, enum ca_schema_index own, const char *list)
{
    struct ca_text rest = ca_text_of(list), item;
    while (list && ca_split(&rest, ',', &item)) {
        struct ca_text field = ca_trim(item), table;
        enum ca_schema_index index = own;
        if (memchr(field.ptr, '.', field.len) && ca_split(&field, '.', &table))
            index = ca_schema_index_named(table);
        if (index == CA_SCHEMA_SIZE || !add_column(needs, index, field))
            return false;
    }
    return true;
}

static bool add_dependencies_of(struct ca_needs *needs, enum ca_schema_index index, size_t at)
{
    const struct ca_table *table = ca_schema[index];
    const struct ca_column *column = &table->columns[at];
    if (column->type == CA_REF)
        needs->columns[ca_schema_index_of(column->target)] |= 1;
    return add_declared(needs, index, column->needs) &&
           (at > 0 || add_declared(needs, index, table->needs));
}

bool ca_add_dependencies(struct ca_needs *needs)
{
    struct ca_needs followed = {0};
    bool are_sound = true;
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (enum ca_schema_index index = 0; index < CA_SCHEMA_SIZE; index++) {
            uint64_t added = needs->columns[index] & ~followed.columns[index];
            followed.columns[index] |= added;
            has_grown |= added != 0;
            for (size_t at = 0; added && at < ca_schema[index]->column_count; at++)
                if (added >> at & 1)
                    are_sound &= add_dependencies_of(needs, index, at);
        }
    }
    return are_sound;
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
