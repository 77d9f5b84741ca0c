/* The review as tables for the page and as JSON for --agent, and the list of kernels to tune. */
#include "advisor/report/review.h"

#include <clusteran/json.h>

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

static void put_cells(struct ca_buffer *out, const struct ca_value *cells, size_t count)
{
    ca_json_next(out);
    ca_put_char(out, '[');
    for (const struct ca_value *cell = cells; cell < cells + count; cell++) {
        ca_json_next(out);
        if (cell->kind == CA_VALUE_INT)
            ca_put_int(out, cell->integer);
        else if (cell->kind == CA_VALUE_REAL)
            ca_json_real(out, cell->real);
        else
            ca_json_string(out, ca_or(cell->text, ""));
    }
    ca_put_char(out, ']');
}

static void put_sheet(struct ca_buffer *out, const char *name, const struct adv_grid *grid)
{
    ca_json_key(out, name);
    ca_put(out, "{\"headers\": [");
    CA_FOR (header, &grid->headers) {
        ca_json_next(out);
        ca_json_string(out, *header);
    }
    ca_put(out, "], \"data\": [");
    for (size_t row = 0; row < adv_row_count(grid); row++)
        put_cells(out, adv_row(grid, row), grid->headers.count);
    ca_put(out, "]}");
}

void adv_say_json(const struct adv_review *review)
{
    struct ca_buffer out = {.arena = review->arena};
    struct adv_grid verdict = adv_grid(review->arena, adv_word(review, "verdict"));
    CA_FOR (sentence, &review->verdict)
        ADV_ROW(&verdict, text_cell(*sentence));
    ADV_ROW(&verdict, text_cell(review->coverage));
    ca_put_char(&out, '{');
    put_sheet(&out, adv_word(review, "summary_sheet"), &verdict);
    CA_FOR (sheet, &review->sheets)
        if (!sheet->rule || adv_choice("overall|slow_rank|slow_link", sheet->rule->id) >= 0)
            put_sheet(&out, sheet->name, &sheet->grid);
    ca_say(review->job, "%s}", ca_buffer_text(&out));
}

void adv_write_tuning_file(const struct adv_review *review)
{
    enum { NAMES_OF_A_CHECK = 10 };
    struct ca_buffer names = {.arena = review->arena};
    struct ca_map listed = CA_MAP(review->arena, bool);
    CA_FOR (sheet, &review->details) {
        struct adv_grid grid = sheet->grid;
        struct ca_map own = CA_MAP(review->arena, bool);
        if (adv_choice("block_dim|no_bound", sheet->rule->id) < 0)
            continue;
        adv_sort_by(&grid, "task_duration");
        for (size_t row = 0; row < adv_row_count(&grid) && own.values.count < NAMES_OF_A_CHECK;
             row++) {
            ca_str name = ca_intern(review->job, adv_row(&grid, row)->text);
            ca_map_put(&own, CA_KEY(name));
            ca_map_put(&listed, CA_KEY(name));
            if (listed.added && name) {
                ca_json_next(&names);
                ca_json_string(&names, name);
            }
        }
    }
    if (names.len)
        ca_printf(ca_file(review->job, ca_format(review->arena, "operator_tuning_file_%s.cfg",
                                                 ca_option_text(review->job, "stamp"))),
                  "{\"tune_ops_name\": [%s]}\n", ca_buffer_text(&names));
}
