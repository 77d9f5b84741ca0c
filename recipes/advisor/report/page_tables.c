/* The review's sheets as tables, for the page. */
#include "advisor/report/review.h"

/* Every cell of a table made at run time takes the same room. */
union slot {
    ca_str text;
    int64_t whole;
    double real;
};

static enum ca_type type_of(const struct adv_grid *grid, size_t column)
{
    enum ca_type type = CA_STR;
    for (size_t row = 0; row < adv_row_count(grid); row++) {
        struct ca_value cell = adv_row(grid, row)[column];
        if (cell.kind == CA_VALUE_TEXT)
            return CA_STR;
        if (cell.kind != CA_VALUE_NULL)
            type = cell.kind == CA_VALUE_REAL || type == CA_F64 ? CA_F64 : CA_I64;
    }
    return type;
}

static union slot slot_of(enum ca_type type, struct ca_value cell)
{
    bool is_known = cell.kind != CA_VALUE_NULL;
    if (type == CA_STR)
        return (union slot){.text = cell.text};
    if (type == CA_I64)
        return (union slot){.whole = is_known ? cell.integer : CA_NULL64};
    return (union slot){.real = is_known ? cell.real : CA_NULL_REAL};
}

static void export_sheet(struct ca_job *job, const struct adv_sheet *sheet)
{
    const struct adv_grid *grid = &sheet->grid;
    size_t count = grid->headers.count;
    struct ca_column *columns = CA_NEW(ca_run_arena(job), struct ca_column, count);
    for (size_t i = 0; i < count; i++)
        columns[i] = (struct ca_column){ca_intern(job, grid->headers.items[i]), type_of(grid, i),
                                        i * sizeof(union slot)};
    struct ca_table *table = CA_NEW(ca_run_arena(job), struct ca_table, 1);
    *table = (struct ca_table){ca_intern(job, sheet->name), columns, count,
                               count * sizeof(union slot), .doc = ca_intern(job, sheet->note)};
    union slot *slots = CA_NEW(ca_scratch(job), union slot, count);
    for (size_t row = 0; row < adv_row_count(grid); row++) {
        for (size_t i = 0; i < count; i++)
            slots[i] = slot_of(columns[i].type, adv_row(grid, row)[i]);
        ca_emit(job, table, slots);
    }
    ca_export_table(job, table);
}

void adv_export_tables(const struct adv_review *review)
{
    CA_FOR (sheet, &review->sheets)
        export_sheet(review->job, sheet);
}
