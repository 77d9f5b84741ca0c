/* One rank's tables: adding and dropping rows, and the view that recipes get. */
#include "base/arena.h"
#include "base/log.h"
#include "schema/schema.h"
#include "schema/table.h"

#include <stdlib.h>

void ca_rank_data_init(struct ca_rank_data *data, struct ca_arena *arena, int32_t rank)
{
    *data = (struct ca_rank_data){
        .rank = {.id = rank, .window_start = INT64_MIN, .window_end = INT64_MAX},
        .arena = arena,
        .strings = {.arena = arena},
        .selected_step = CA_NULL32,
    };
}

static void make_room(struct ca_rank_data *data, enum ca_schema_index index, size_t count)
{
    const struct ca_table *table = ca_schema[index];
    struct ca_row_list *list = &data->tables[index];
    if (count > INT32_MAX)
        ca_out_of_memory(); /* ids are 32 bits wide */
    if (!data->blank_rows[index]) {
        void *blank = ca_alloc_raw(data->arena, 1, table->row_size);
        ca_clear_row(table, blank);
        data->blank_rows[index] = blank;
    }
    list->data = ca_grow(data->arena, list->data, &list->capacity, count, table->row_size);
}

void ca_grow_table(struct ca_rank_data *data, enum ca_schema_index index)
{
    make_room(data, index, data->tables[index].count + 1);
}

void ca_reserve_rows(struct ca_rank_data *data, enum ca_schema_index index, size_t count)
{
    /* The count may come from a damaged file. Large tables grow without being copied anyway. */
    enum { MOST_BYTES = 16 << 20 };
    count = CA_MIN(count, MOST_BYTES / ca_schema[index]->row_size);
    if (count)
        make_room(data, index, data->tables[index].count + count);
}

void *ca_blank_rows_after(struct ca_rank_data *data, enum ca_schema_index index, size_t count)
{
    struct ca_row_list *list = &data->tables[index];
    size_t size = ca_schema[index]->row_size;
    make_room(data, index, list->count + count);
    char *rows = list->data + list->count * size;
    for (size_t i = 0; i < count; i++)
        ca_copy_row(rows + i * size, data->blank_rows[index], size);
    return rows;
}

static struct ca_rows rows_of(const struct ca_rank_data *data, enum ca_schema_index index)
{
    return (struct ca_rows){data->tables[index].data, data->tables[index].count,
                            ca_schema[index]->row_size};
}

size_t ca_filter_rows(struct ca_rank_data *data, enum ca_schema_index index,
                      bool (*keep)(const void *row, const void *context), const void *context)
{
    struct ca_rows rows = rows_of(data, index);
    size_t kept = 0;
    while (kept < rows.count && keep(ca_row(rows, kept), context))
        kept++;
    if (kept == rows.count)
        return 0;
    int32_t *new_ids = ca_realloc(NULL, rows.count, sizeof *new_ids);
    /* `keep` may remember the rows that it has seen, so it is asked once about each. */
    for (size_t i = 0; i < kept; i++)
        new_ids[i] = (int32_t)i;
    new_ids[kept] = CA_NULL32;
    for (size_t i = kept + 1; i < rows.count; i++) {
        new_ids[i] = keep(ca_row(rows, i), context) ? (int32_t)kept : CA_NULL32;
        if (CA_KNOWN(new_ids[i]))
            memmove(data->tables[index].data + kept++ * rows.row_size, ca_row(rows, i),
                    rows.row_size);
    }
    data->tables[index].count = kept;
    ca_renumber_references(data, ca_schema[index], new_ids);
    free(new_ids);
    return rows.count - kept;
}

static bool is_of_step(const void *summary, const void *step)
{
    return *(const int32_t *)summary == *(const int32_t *)step;
}

bool ca_select_step(struct ca_rank_data *data, int32_t step)
{
    data->selected_step = step;
    struct ca_rows *calls = &data->all_calls; /* until now, the table's own rows */
    if (calls->count)
        calls->data = ca_copy(data->arena, calls->data, calls->count * calls->row_size);
    bool found = false;
    for (enum ca_schema_index index = 0; index < CA_SCHEMA_SIZE; index++) {
        if (index == CA_T_step || !ca_same_text(ca_schema[index]->columns[0].field, "step"))
            continue;
        ca_filter_rows(data, index, is_of_step, &step);
        found |= data->tables[index].count > 0;
    }
    CA_ROWS_OF (step_window, window, data) {
        if (ca_is_inferred(window->source)) {
            data->rank.window_start = window->host_start_ns;
            data->rank.window_end = window->host_end_ns;
            return true;
        }
    }
    CA_ROWS_OF (step, span, data) {
        if (span->step == step) {
            data->rank.window_start = span->start_ns;
            data->rank.window_end = span->end_ns;
            return true;
        }
    }
    data->rank.window_start = INT64_MAX; /* a summary alone places no event in the step */
    return found;
}

void ca_hide_unneeded(struct ca_rank_data *data, const struct ca_needs *needs)
{
    for (enum ca_schema_index index = CA_T_capture + 1; index < CA_SCHEMA_SIZE; index++) {
        const struct ca_table *table = ca_schema[index];
        struct ca_row_list *list = &data->tables[index];
        if (!needs->columns[index])
            list->count = 0;
        for (size_t at = 1; at < table->column_count; at++) {
            const struct ca_column *column = &table->columns[at];
            bool always =
                ca_same_text(column->field, "start_ns") || ca_same_text(column->field, "end_ns");
            if (always || needs->columns[index] >> at & 1)
                continue;
            for (size_t i = 0; i < list->count; i++)
                ca_set_cell(column, list->data + i * table->row_size, (struct ca_value){0});
        }
    }
}

struct ca_rows ca_rank_all_rows(const struct ca_rank *rank, const struct ca_table *table)
{
    enum ca_schema_index index = ca_schema_index_of(table);
    if (index == CA_SCHEMA_SIZE)
        ca_bug("%s is not a table of the schema", table->id);
    return rows_of((const struct ca_rank_data *)rank, index);
}

struct ca_rows ca_rank_rows(const struct ca_rank *rank, const struct ca_table *table)
{
    struct ca_rows rows = ca_rank_all_rows(rank, table);
    int32_t selected = ((const struct ca_rank_data *)rank)->selected_step;
    if (!CA_KNOWN(selected) || !rows.count)
        return rows;
    size_t first = 0, end = rows.count;
    if (table == &step_table) {
        while (first < end && ((const struct step *)ca_row(rows, first))->step != selected)
            first++;
        end = CA_MIN(first + 1, end);
    } else if (ca_is_timed(table)) {
        first = ca_count_before(rows, rank->window_start);
        end = ca_count_before(rows, CA_MIN(rank->window_end, INT64_MAX - 1) + 1);
    }
    return (struct ca_rows){ca_row(rows, first), end - first, rows.row_size};
}

const char *ca_metadata(const struct ca_rank *rank, const char *name)
{
    CA_EACH (metadata, entry, rank)
        if (ca_same_text(entry->name, name))
            return entry->value;
    return NULL;
}
