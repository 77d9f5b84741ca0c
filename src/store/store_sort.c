/* Sorting a store: by address when it is in memory, and by merging sorted runs when it is not. */
#include "base/log.h"
#include "store/store.h"

#include <stdlib.h>

enum { SORT_BYTES_PER_ROW = 2 * sizeof(struct ca_keyed), SHORTEST_RUN = 1024 };

static void sort_in_memory(struct ca_store *store, const struct ca_order *order)
{
    struct ca_keyed *items = ca_realloc(NULL, store->count, sizeof *items);
    struct ca_cursor cursor = ca_cursor_on(store);
    size_t count = 0;
    for (const void *row; (row = ca_cursor_next(&cursor));)
        items[count++].row = (uintptr_t)row;
    ca_sort_addresses(order, items, count);
    free(store->sorted);
    store->sorted = items;
}

struct run {
    struct ca_store rows;
    struct ca_cursor cursor;
    const void *head;
};

struct merge {
    const struct ca_order *order;
    struct run **heap;
    size_t count;
};

/* The runs lie in one array, so on a tie the earlier run has the lower address. */
static bool comes_first(const struct merge *merge, const struct run *a, const struct run *b)
{
    int sign = ca_compare_rows(merge->order, a->head, b->head);
    return sign ? sign < 0 : a < b;
}

static void sift_down(struct merge *merge, size_t at)
{
    struct run **heap = merge->heap, *moving = heap[at];
    for (size_t child; (child = 2 * at + 1) < merge->count; at = child) {
        child += child + 1 < merge->count && comes_first(merge, heap[child + 1], heap[child]);
        if (!comes_first(merge, heap[child], moving))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

static void merge_runs(struct ca_store *store, const struct ca_order *order, struct run *runs,
                       size_t count)
{
    struct merge merge = {order, ca_calloc(count, sizeof *merge.heap), 0};
    for (size_t i = 0; i < count; i++) {
        runs[i].cursor = ca_cursor_on(&runs[i].rows);
        runs[i].head = ca_cursor_next(&runs[i].cursor);
        if (runs[i].head)
            merge.heap[merge.count++] = &runs[i];
    }
    for (size_t i = merge.count / 2; i--;)
        sift_down(&merge, i);
    while (merge.count) {
        struct run *least = merge.heap[0];
        ca_store_append(store, least->head, 1);
        least->head = ca_cursor_next(&least->cursor);
        if (!least->head) {
            ca_store_clear(&least->rows);
            merge.heap[0] = merge.heap[--merge.count];
        }
        sift_down(&merge, 0);
    }
    free(merge.heap);
}

/* Room to sort one run. */
struct workbench {
    char *rows;
    struct ca_keyed *items;
    size_t capacity, count;
};

static void sort_next_run(struct workbench *bench, struct ca_cursor *cursor,
                          const struct ca_order *order)
{
    size_t size = cursor->store->table->row_size, count = 0;
    for (const void *row; count < bench->capacity && (row = ca_cursor_next(cursor)); count++)
        bench->items[count].row = (uintptr_t)memcpy(bench->rows + count * size, row, size);
    ca_sort_addresses(order, bench->items, count);
    bench->count = count;
}

static void append_run(struct ca_store *store, const struct workbench *bench)
{
    enum { PREFETCH_DISTANCE = 8 };
    for (size_t i = 0; i < bench->count; i++) {
        if (i + PREFETCH_DISTANCE < bench->count)
            __builtin_prefetch(ca_keyed_row(&bench->items[i + PREFETCH_DISTANCE]));
        ca_store_append(store, ca_keyed_row(&bench->items[i]), 1);
    }
}

static void sort_on_disk(struct ca_store *store, const struct ca_order *order)
{
    size_t row_size = store->table->row_size;
    size_t fitting = store->spill->sort_budget / (row_size + SORT_BYTES_PER_ROW);
    size_t run_length = CA_MIN(CA_MAX(fitting, SHORTEST_RUN), store->count);
    size_t run_count = (store->count + run_length - 1) / run_length;
    struct run *runs = ca_calloc(run_count, sizeof *runs);
    struct workbench bench = {ca_realloc(NULL, run_length, row_size),
                              ca_realloc(NULL, run_length, sizeof *bench.items), run_length};
    struct ca_cursor cursor = ca_cursor_on(store);
    for (size_t run = 0; run < run_count; run++) {
        sort_next_run(&bench, &cursor, order);
        if (run + 1 == run_count) { /* first, so that the last run can have its memory */
            ca_cursor_close(&cursor);
            ca_store_clear(store);
        }
        ca_store_init(&runs[run].rows, store->table, store->spill);
        append_run(run_count == 1 ? store : &runs[run].rows, &bench);
    }
    free(bench.items);
    free(bench.rows);
    merge_runs(store, order, runs, run_count);
    for (size_t i = 0; i < run_count; i++)
        ca_store_clear(&runs[i].rows);
    free(runs);
}

/* Rows often come in order, and any others soon show that they do not. */
static bool is_in_order(const struct ca_store *store, const struct ca_order *order)
{
    size_t size = store->table->row_size;
    void *before = ca_realloc(NULL, 1, size);
    struct ca_cursor cursor = ca_cursor_on(store);
    const void *row;
    while ((row = ca_cursor_next(&cursor)) &&
           (cursor.done == 1 || ca_compare_rows(order, before, row) <= 0))
        memcpy(before, row, size);
    ca_cursor_close(&cursor);
    free(before);
    return !row;
}

void ca_store_sort(struct ca_store *store, const char *order)
{
    struct ca_order columns;
    if (!ca_parse_order(store->table, order, &columns))
        ca_bug("\"%s\" is not a list of columns of %s", order, store->table->id);
    if (store->count < 2 || !columns.count || is_in_order(store, &columns))
        return;
    if (store->has_spilled || store->count * SORT_BYTES_PER_ROW > store->spill->sort_budget)
        sort_on_disk(store, &columns);
    else
        sort_in_memory(store, &columns);
}
