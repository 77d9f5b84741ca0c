/*
 * Finds events that a capture holds twice, as it does when an export was run twice into one file
 * or a profiler flushed a buffer again. They would double the sums that they enter.
 *
 * Two rows are twins if they agree in every column that both know. Twins alone prove little: with
 * times in whole microseconds, two short events may well look alike. So a capture loses its twins
 * only if one pair cannot be real.
 */
#include "base/arena.h"
#include "read/derive/derive.h"
#include "schema/table.h"

#include <stdlib.h>

enum { MICROSECOND = 1000, ROUNDING = 2 * MICROSECOND, ROWS_PER_CHANCE_TWIN = 10, MOST_TIED = 64 };

/* How many twins show that a capture is doubled. */
enum proof {
    MANY_TWINS, /* a thread's calls may nest, and so look alike */
    ONE_TWIN,   /* a stream runs one at a time */
    NO_PROOF,   /* the parallel parts of one collective share their stream, and their times */
};

/* Each table comes after those that it refers to. */
static const struct event_table {
    enum ca_schema_index index;
    const char *identity; /* the columns that tell two events of one time apart */
    enum proof proof;
} event_tables[] = {
    {CA_T_framework_op, "name, kind, thread, sequence"},
    {CA_T_runtime_call, "name, level, thread"},
    {CA_T_marker, "message, domain, kind, thread"},
    {CA_T_gc, "thread", ONE_TWIN},
    {CA_T_comm_op, "name, communicator, device, stream", ONE_TWIN},
    {CA_T_kernel, "name, kind, device, stream, task_id", ONE_TWIN},
    {CA_T_task, "type, connection, device, stream", NO_PROOF},
    {CA_T_transfer, "*", ONE_TWIN},
};

static bool are_twins(const struct ca_table *table, const void *a, const void *b)
{
    for (size_t at = 0; at < table->column_count; at++) {
        const struct ca_column *column = &table->columns[at];
        if (ca_cell_word(column, a) != ca_cell_word(column, b) &&
            ca_read_cell(column, a).kind != CA_VALUE_NULL &&
            ca_read_cell(column, b).kind != CA_VALUE_NULL)
            return false;
    }
    return true;
}

/* The first of the rows before `id` that is its twin, or `id`. */
static size_t first_twin(const struct ca_table *table, struct ca_rows rows, size_t id)
{
    const ca_ns *times = ca_row(rows, id);
    size_t first = id;
    for (size_t other = id; other-- && id - other <= MOST_TIED;) {
        const ca_ns *others = ca_row(rows, other);
        if (others[0] != times[0] || others[1] != times[1])
            break;
        if (are_twins(table, others, times))
            first = other;
    }
    return first;
}

static bool has_impossible_twins(const struct event_table *events, struct ca_rows rows)
{
    size_t long_twins = 0;
    for (size_t id = 1; id < rows.count && events->proof != NO_PROOF; id++) {
        const ca_ns *times = ca_row(rows, id);
        if (times[0] != *(const ca_ns *)ca_row(rows, id - 1))
            continue;
        bool is_fine = times[0] % MICROSECOND || times[1] % MICROSECOND;
        if (times[1] - times[0] < (is_fine ? 1 : ROUNDING) ||
            first_twin(ca_schema[events->index], rows, id) == id)
            continue;
        if (events->proof == ONE_TWIN || ++long_twins * ROWS_PER_CHANCE_TWIN > rows.count)
            return true;
    }
    return false;
}

static void fill_unknowns(const struct ca_table *table, void *row, const void *twin)
{
    for (size_t at = 0; at < table->column_count; at++)
        if (ca_read_cell(&table->columns[at], row).kind == CA_VALUE_NULL)
            ca_set_cell(&table->columns[at], row, ca_read_cell(&table->columns[at], twin));
}

/* Returns how many rows went. References to them lead to the twin that stays. */
static size_t merge_twins(struct ca_rank_data *data, enum ca_schema_index index)
{
    const struct ca_table *table = ca_schema[index];
    struct ca_row_list *list = &data->tables[index];
    int32_t *new_ids = ca_realloc(NULL, list->count, sizeof *new_ids);
    size_t kept = 0, count = list->count;
    for (size_t id = 0; id < count; id++) {
        char *row = memmove(list->data + kept * table->row_size, list->data + id * table->row_size,
                            table->row_size);
        size_t twin = first_twin(table, ca_rank_all_rows(&data->rank, table), kept);
        new_ids[id] = (int32_t)twin;
        if (twin == kept)
            kept++;
        else
            fill_unknowns(table, list->data + twin * table->row_size, row);
    }
    list->count = kept;
    ca_renumber_references(data, table, new_ids);
    free(new_ids);
    return count - kept;
}

struct seen {
    struct ca_map *rows;
    const struct ca_table *table;
};

static bool is_new_row(const void *row, const void *context)
{
    const struct seen *seen = context;
    uint64_t words[CA_MAX_SCHEMA_COLUMNS];
    for (size_t at = 0; at < seen->table->column_count; at++)
        words[at] = ca_cell_word(&seen->table->columns[at], row);
    ca_map_put(seen->rows, (struct ca_key){words, seen->table->column_count});
    return seen->rows->added;
}

/* For the tables without times. */
static size_t drop_equal_rows(struct ca_loader *loader, enum ca_schema_index index)
{
    struct ca_map rows = CA_MAP(loader->arena, bool);
    return ca_filter_rows(loader->data, index, is_new_row, &(struct seen){&rows, ca_schema[index]});
}

void ca_report_repeats(struct ca_loader *loader, size_t count, const char *noun)
{
    if (count)
        ca_add_issue(loader->issues, loader->source->path, "duplicates", (int64_t)count,
                     "%zu %s%s left out for repeating another exactly", count, noun,
                     ca_plural(count));
}

void ca_drop_repeated_step_times(struct ca_loader *loader)
{
    ca_report_repeats(loader, drop_equal_rows(loader, CA_T_step_time), "step time");
}

static bool repeats_tied_row(const struct ca_table *table, struct ca_rows rows, size_t id)
{
    const ca_ns *row = ca_row(rows, id);
    for (size_t other = id; other-- && id - other <= MOST_TIED;) {
        const ca_ns *earlier = ca_row(rows, other);
        if (*earlier != *row)
            break;
        size_t at = 1;
        while (at < table->column_count &&
               ca_cell_word(&table->columns[at], earlier) == ca_cell_word(&table->columns[at], row))
            at++;
        if (at == table->column_count)
            return true;
    }
    return false;
}

/* Two blocks that are held at the same time cannot leave the same total allocated. */
static bool cannot_repeat(const struct allocation *allocation)
{
    return CA_KNOWN(allocation->start_ns) && allocation->end_ns != allocation->start_ns &&
           CA_KNOWN(allocation->allocated_bytes) && allocation->bytes > 0;
}

static size_t drop_repeated_memory(struct ca_loader *loader, enum ca_schema_index index)
{
    struct ca_rows rows = ca_rank_all_rows(&loader->data->rank, ca_schema[index]);
    size_t twins = 0;
    bool is_doubled = false;
    for (size_t id = 1; id < rows.count && !is_doubled; id++)
        if (repeats_tied_row(ca_schema[index], rows, id))
            is_doubled = (index == CA_T_allocation && cannot_repeat(ca_row(rows, id))) ||
                         ++twins * ROWS_PER_CHANCE_TWIN > rows.count;
    return is_doubled ? drop_equal_rows(loader, index) : 0;
}

static bool has_identity(const struct ca_loader *loader, const struct event_table *events)
{
    struct ca_needs needs = {0};
    ca_add_needs(&needs, events->index, events->identity);
    return !(needs.columns[events->index] & ~loader->request->needs.columns[events->index]);
}

void ca_need_identities(struct ca_needs *needs, const struct ca_rank_data *data)
{
    for (size_t i = 0; i < CA_COUNT(event_tables); i++)
        if (data->tables[event_tables[i].index].count)
            ca_add_needs(needs, event_tables[i].index, event_tables[i].identity);
}

bool ca_drop_duplicate_events(struct ca_loader *loader, const struct ca_time_surveys *times)
{
    bool is_doubled = false, has_identities = true;
    for (size_t i = 0; i < CA_COUNT(event_tables); i++) {
        const struct event_table *events = &event_tables[i];
        struct ca_rows rows = ca_rank_all_rows(&loader->data->rank, ca_schema[events->index]);
        /* The same calls for two devices of one process may well look alike. */
        bool may_prove = events->proof != MANY_TWINS || !loader->source->part.other_devices;
        is_doubled = is_doubled || (may_prove && times->of[events->index].has_equal_times &&
                                    has_impossible_twins(events, rows));
        has_identities &= !rows.count || has_identity(loader, events);
    }
    ca_report_repeats(loader,
                      drop_repeated_memory(loader, CA_T_allocation) +
                          drop_repeated_memory(loader, CA_T_memory_sample),
                      "memory record");
    if (!is_doubled)
        return true;
    if (!has_identities && !loader->request->has_identities)
        return false;
    size_t on_device = 0, elsewhere = 0;
    for (size_t i = 0; i < CA_COUNT(event_tables); i++) {
        const struct event_table *events = &event_tables[i];
        size_t dropped = merge_twins(loader->data, events->index);
        if (ca_is_device_work(events->index))
            on_device = CA_MAX(on_device, dropped); /* these tables overlap */
        else
            elsewhere += dropped;
        if (dropped && events->index == CA_T_kernel) {
            drop_equal_rows(loader, CA_T_kernel_detail);
            drop_equal_rows(loader, CA_T_counter);
        }
    }
    ca_report_repeats(loader, on_device + elsewhere, "event");
    return true;
}
