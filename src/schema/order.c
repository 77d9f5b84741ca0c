/*
 * Puts a rank's events in order of time. A rank's tables are larger than the processor's cache, so
 * each pass over them counts: one finds the order, and one moves the rows and renumbers them.
 */
#include "base/arena.h"
#include "base/threads.h"
#include "schema/schema.h"
#include "schema/table.h"

#include <stdlib.h>

/* A larger table is reordered in place, which is slower and saves holding it twice. */
enum { MOST_COPIED_BYTES = 16 << 20 };

/* The columns of a table that refer to rows which have moved. */
struct references {
    size_t count;
    struct reference {
        size_t offset;
        const int32_t *new_ids;
    } items[CA_MAX_SCHEMA_COLUMNS];
};

/* `new_ids` is NULL for a table whose rows have not moved. */
static void find_references(const struct ca_table *table, const int32_t *const *new_ids,
                            struct references *references)
{
    references->count = 0;
    for (const struct ca_column *column = table->columns;
         column < table->columns + table->column_count; column++)
        if (column->target && new_ids[ca_schema_index_of(column->target)])
            references->items[references->count++] =
                (struct reference){column->offset, new_ids[ca_schema_index_of(column->target)]};
}

static void renumber_rows(const struct references *references, char *rows, size_t count,
                          size_t size)
{
    for (size_t at = 0; at < references->count; at++) {
        const struct reference reference = references->items[at];
        for (char *field = rows + reference.offset, *end = field + count * size; field != end;
             field += size) {
            int32_t *id = (void *)field;
            if (CA_KNOWN(*id))
                *id = reference.new_ids[*id];
        }
    }
}

/* The rows of a table are renumbered, and gathered first if `order` is given. */
struct rewriting {
    struct references references;
    const char *from;
    char *to;
    size_t size;
    const struct ca_keyed *order;
};

static void rewrite_rows(void *context, size_t first, size_t end, size_t part)
{
    enum { AT_ONCE = 128 }; /* rows that stay in the cache between their columns */
    const struct rewriting *rewriting = context;
    const size_t size = rewriting->size;
    (void)part;
    for (size_t count; first < end; first += count) {
        count = CA_MIN(end - first, AT_ONCE);
        char *to = rewriting->to + first * size;
        for (size_t i = 0; rewriting->order && i < count; i++)
            ca_copy_row(to + i * size, rewriting->from + rewriting->order[first + i].row * size,
                        size);
        renumber_rows(&rewriting->references, to, count, size);
    }
}

/* Whether the row that belongs at `place` lies after it, or for a negative `way`, before it. */
static bool lies_beyond(const struct ca_keyed *order, size_t place, ptrdiff_t way)
{
    return (ptrdiff_t)(order[place].row - place) * way > 0;
}

/*
 * Often a few rows were added after a sorted table (`way` is 1) or before it (-1). Then only those
 * are set aside, and the others shift that way in one pass. False if there are too many.
 */
static bool shift_rows(const struct ca_row_list *list, size_t size, const struct ca_keyed *order,
                       ptrdiff_t way)
{
    size_t count = list->count, first = way > 0 ? 0 : count - 1, step = (size_t)way, added = 0;
    for (size_t i = 0; i < count; i++)
        added += lies_beyond(order, i, way);
    if (added > count / 3 || added * size > MOST_COPIED_BYTES)
        return false;
    char *aside = ca_realloc(NULL, added, size), *next = aside;
    for (size_t i = first; i < count; i += step) {
        if (lies_beyond(order, i, way)) {
            ca_copy_row(next, list->data + order[i].row * size, size);
            next += size;
        }
    }
    for (size_t i = count - 1 - first; i < count; i -= step)
        if (order[i].row != i)
            ca_copy_row(
                list->data + i * size,
                lies_beyond(order, i, way) ? next -= size : list->data + order[i].row * size, size);
    free(aside);
    return true;
}

/* False if the table is better copied. */
static bool reorder_in_place(const struct ca_row_list *list, size_t size, struct ca_keyed *order)
{
    if (shift_rows(list, size, order, 1) || shift_rows(list, size, order, -1))
        return true;
    if (list->count * size <= MOST_COPIED_BYTES)
        return false;
    ca_permute_rows(list->data, size, order, list->count);
    return true;
}

/* `order` is NULL for a table whose rows stay where they are. */
static void rewrite_table(struct ca_rank_data *data, enum ca_schema_index index,
                          const struct ca_keyed *order, const int32_t *const *new_ids,
                          size_t threads)
{
    struct ca_row_list *list = &data->tables[index];
    if (!list->count)
        return;
    struct rewriting rewriting = {
        .from = list->data, .size = ca_schema[index]->row_size, .order = order};
    find_references(ca_schema[index], new_ids, &rewriting.references);
    struct ca_row_list old = *list;
    if (order) {
        list->data = ca_alloc_raw(data->arena, list->count, rewriting.size);
        list->capacity = list->count;
    }
    rewriting.to = list->data;
    if (rewriting.order || rewriting.references.count)
        ca_parallel_parts(threads, list->count, rewrite_rows, &rewriting);
    if (rewriting.order)
        ca_release(old.data, old.capacity * rewriting.size);
}

void ca_renumber_references(struct ca_rank_data *data, const struct ca_table *target,
                            const int32_t *new_ids)
{
    const int32_t *of_tables[CA_SCHEMA_SIZE] = {0};
    of_tables[ca_schema_index_of(target)] = new_ids;
    for (enum ca_schema_index index = 0; index < CA_SCHEMA_SIZE; index++)
        rewrite_table(data, index, NULL, of_tables, 1);
}

struct ordering {
    struct ca_rows rows;
    size_t end_column; /* 0 for a table of instants */
    struct ca_keyed *items;
    struct surveyed_part {
        struct ca_time_survey survey;
        bool is_unsorted;
    } parts[CA_MOST_PARTS];
};

static void survey_rows(void *context, size_t first, size_t end, size_t part)
{
    struct ordering *ordering = context;
    const struct ca_rows rows = ordering->rows;
    const size_t end_column = ordering->end_column;
    struct ca_keyed *items = ordering->items;
    ca_ns first_start = INT64_MAX, last_end = INT64_MIN;
    bool is_negative = false, is_unsorted = false;
    ca_ns before = *(const ca_ns *)ca_row(rows, first - (first > 0));
    for (size_t i = first; i < end; i++) {
        const ca_ns *times = ca_row(rows, i), start = times[0], last = times[end_column];
        first_start = CA_MIN(first_start, start);
        last_end = CA_MAX(last_end, last);
        is_negative |= last < start;
        is_unsorted |= start < before;
        before = start;
        items[i] = (struct ca_keyed){ca_int_key(start), i};
    }
    ordering->parts[part] =
        (struct surveyed_part){{first_start, last_end, is_negative}, is_unsorted};
}

/* An enclosing event must come before what it encloses, so the longer goes first. */
static void break_tie(const struct ordering *ordering, struct ca_keyed *tied, size_t count,
                      struct ca_time_survey *survey)
{
    for (size_t i = 0; i < count; i++)
        tied[i].key =
            ~ca_int_key(((const ca_ns *)ca_row(ordering->rows, tied[i].row))[ordering->end_column]);
    ca_sort_keyed(tied, count);
    for (size_t i = 1; i < count; i++)
        survey->has_equal_times |= tied[i].key == tied[i - 1].key;
}

/* False if there were none. */
static bool break_ties(const struct ordering *ordering, struct ca_time_survey *survey)
{
    struct ca_keyed *items = ordering->items;
    bool has_ties = false;
    for (size_t end = 1; end < ordering->rows.count; end++) {
        if (items[end].key != items[end - 1].key)
            continue;
        size_t first = end - 1;
        while (end < ordering->rows.count && items[end].key == items[first].key)
            end++;
        break_tie(ordering, items + first, end - first, survey);
        has_ties = true;
    }
    return has_ties;
}

static bool moves_any(const struct ca_keyed *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (items[i].row != i)
            return true;
    return false;
}

/* The rows in their order, which the caller frees; NULL if they are in order. */
static struct ca_keyed *find_order(const struct ca_rank_data *data, enum ca_schema_index index,
                                   size_t threads, struct ca_time_survey *survey)
{
    struct ordering ordering = {ca_rank_all_rows(&data->rank, ca_schema[index]),
                                ca_schema[index]->columns[1].type == CA_NS};
    size_t count = ordering.rows.count;
    ordering.items = ca_realloc(NULL, count, sizeof *ordering.items);
    bool is_unsorted = false;
    *survey = (struct ca_time_survey){INT64_MAX, INT64_MIN};
    for (size_t i = ca_parallel_parts(threads, count, survey_rows, &ordering); i--;) {
        const struct ca_time_survey *part = &ordering.parts[i].survey;
        survey->first_start = CA_MIN(survey->first_start, part->first_start);
        survey->last_end = CA_MAX(survey->last_end, part->last_end);
        survey->has_negative_durations |= part->has_negative_durations;
        is_unsorted |= ordering.parts[i].is_unsorted;
    }
    if (is_unsorted)
        ca_sort_keyed(ordering.items, count);
    bool has_ties = break_ties(&ordering, survey);
    if (is_unsorted || (has_ties && moves_any(ordering.items, count)))
        return ordering.items;
    free(ordering.items);
    return NULL;
}

/* Each row's new place. The caller frees it. */
static int32_t *places_in(const struct ca_keyed *order, size_t count)
{
    int32_t *places = ca_realloc(NULL, count, sizeof *places);
    for (size_t i = 0; i < count; i++)
        places[order[i].row] = (int32_t)i;
    return places;
}

static bool is_referred_to(const struct ca_rank_data *data, const struct ca_table *target)
{
    for (enum ca_schema_index index = 0; index < CA_SCHEMA_SIZE; index++)
        for (size_t at = 0; data->tables[index].count && at < ca_schema[index]->column_count; at++)
            if (ca_schema[index]->columns[at].target == target)
                return true;
    return false;
}

struct ca_time_surveys ca_sort_events(struct ca_rank_data *data, size_t threads)
{
    struct ca_time_surveys surveys = {0};
    struct ca_keyed *orders[CA_SCHEMA_SIZE] = {0};
    int32_t *new_ids[CA_SCHEMA_SIZE] = {0};
    for (enum ca_schema_index index = 0; index < CA_SCHEMA_SIZE; index++) {
        const struct ca_table *table = ca_schema[index];
        const struct ca_row_list *list = &data->tables[index];
        if (list->count && ca_is_timed(table))
            orders[index] = find_order(data, index, threads, &surveys.of[index]);
        if (orders[index] && is_referred_to(data, table))
            new_ids[index] = places_in(orders[index], list->count);
        if (orders[index] && reorder_in_place(list, table->row_size, orders[index])) {
            free(orders[index]);
            orders[index] = NULL;
        }
    }
    for (enum ca_schema_index index = 0; index < CA_SCHEMA_SIZE; index++) {
        rewrite_table(data, index, orders[index], (const int32_t *const *)new_ids, threads);
        free(orders[index]);
    }
    for (enum ca_schema_index index = 0; index < CA_SCHEMA_SIZE; index++)
        free(new_ids[index]);
    return surveys;
}
