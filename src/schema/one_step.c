/* Cutting a rank down to the step of --step_id, for `query` and `load`. */
#include "schema/schema.h"
#include "schema/table.h"

/* The reference by which the rows of a table without steps belong to another's, or NULL. */
static const struct ca_column *owner_column(const struct ca_table *table)
{
    for (size_t i = 0; i < table->column_count && !ca_find_column(table, "step"); i++)
        if (table->columns[i].target)
            return &table->columns[i];
    return NULL;
}

void ca_need_steps(struct ca_needs *needs)
{
    ca_add_needs(needs, CA_T_step, "*");
    for (enum ca_schema_index index = 0; index < CA_SCHEMA_SIZE; index++) {
        const struct ca_column *owner = owner_column(ca_schema[index]);
        if (!needs->columns[index])
            continue;
        ca_add_needs(needs, index, owner ? owner->field : "step");
        if (owner)
            ca_add_needs(needs, ca_schema_index_of(owner->target), "step");
    }
}

struct test {
    const struct ca_column *column;
    int32_t step;
};

static bool is_in_step(const void *row, const void *context)
{
    const struct test *test = context;
    return CA_CONST_FIELD(int32_t, test->column, row) == test->step;
}

static bool has_owner(const void *row, const void *column)
{
    return CA_KNOWN(CA_CONST_FIELD(int32_t, (const struct ca_column *)column, row));
}

void ca_keep_selected_step(struct ca_rank_data *data)
{
    for (enum ca_schema_index index = 0; index < CA_SCHEMA_SIZE; index++) {
        struct test test = {ca_find_column(ca_schema[index], "step"), data->selected_step};
        if (test.column)
            ca_filter_rows(data, index, is_in_step, &test);
    }
    for (enum ca_schema_index index = 0; index < CA_SCHEMA_SIZE; index++)
        if (owner_column(ca_schema[index]))
            ca_filter_rows(data, index, has_owner, owner_column(ca_schema[index]));
}
