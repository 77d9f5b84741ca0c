/* Sorting rows by columns: one stable radix sort for each, from the last column to the first. */
#include "base/arena.h"
#include "base/log.h"
#include "base/text_keys.h"
#include "schema/table.h"

#include <stdlib.h>

enum { FEW_ROWS = 24 };

bool ca_parse_order(const struct ca_table *table, const char *list, struct ca_order *order)
{
    order->count = 0;
    struct ca_text rest = ca_text_of(list), item;
    while (ca_split(&rest, ',', &item)) {
        item = ca_trim(item);
        bool descending = item.len && item.ptr[0] == '-';
        struct ca_text field = {item.ptr + descending, item.len - descending};
        const struct ca_column *column = ca_column_named(table, field);
        if (!column || order->count == CA_MAX_ORDER_COLUMNS)
            return false;
        order->columns[order->count] = column;
        order->descending[order->count++] = descending;
    }
    return true;
}

uint64_t ca_cell_word(const struct ca_column *column, const void *row)
{
    switch (column->type) {
    case CA_STR:
        return (uintptr_t)CA_CONST_FIELD(ca_str, column, row);
    case CA_F64:
        return ca_real_key(CA_CONST_FIELD(double, column, row));
    case CA_I64:
    case CA_NS:
    case CA_BLOB:
        return ca_int_key(CA_CONST_FIELD(int64_t, column, row));
    default:
        return ca_int_key(CA_CONST_FIELD(int32_t, column, row));
    }
}

int ca_compare_rows(const struct ca_order *order, const void *a, const void *b)
{
    for (size_t i = 0; i < order->count; i++) {
        const struct ca_column *column = order->columns[i];
        uint64_t x = ca_cell_word(column, a), y = ca_cell_word(column, b);
        if (x == y)
            continue;
        int sign = x < y ? -1 : 1;
        if (column->type == CA_STR)
            sign = ca_compare_text(CA_CONST_FIELD(ca_str, column, a),
                                   CA_CONST_FIELD(ca_str, column, b));
        if (sign)
            return order->descending[i] ? -sign : sign;
    }
    return 0;
}

static void set_keys(const struct ca_column *column, struct ca_keyed *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        items[i].key = ca_cell_word(column, ca_keyed_row(&items[i]));
    if (column->type == CA_STR)
        ca_rank_text_keys(items, count);
}

static void insertion_sort(const struct ca_order *order, struct ca_keyed *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct ca_keyed item = items[i];
        size_t at = i;
        for (; at && ca_compare_rows(order, ca_keyed_row(&items[at - 1]), ca_keyed_row(&item)) > 0;
             at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

void ca_sort_addresses(const struct ca_order *order, struct ca_keyed *items, size_t count)
{
    if (count <= FEW_ROWS) {
        insertion_sort(order, items, count);
        return;
    }
    for (size_t at = order->count; at--;) {
        set_keys(order->columns[at], items, count);
        if (order->descending[at])
            for (size_t i = 0; i < count; i++)
                items[i].key = ~items[i].key;
        ca_sort_keyed(items, count);
    }
}

static inline void swap_pieces(char *a, char *b, size_t size)
{
    char held[16];
    memcpy(held, a, size);
    memcpy(a, b, size);
    memcpy(b, held, size);
}

/* Pieces of fixed sizes stay in registers. Rows are made of columns of 4 or 8 bytes. */
static void swap_rows(char *a, char *b, size_t size)
{
    size_t at = 0;
    for (; at + 16 <= size; at += 16)
        swap_pieces(a + at, b + at, 16);
    for (; at < size; at += 4)
        swap_pieces(a + at, b + at, 4);
}

/*
 * Fills the places in turn, by swaps. Following the permutation's cycles would copy less, but jump
 * all over a large table, and wait for memory at each row.
 */
void ca_permute_rows(void *rows, size_t row_size, struct ca_keyed *items, size_t count)
{
    char *base = rows;
    for (size_t at = 0; at < count; at++)
        items[items[at].row].key = at; /* where the row that lies there belongs */
    for (size_t at = 0; at < count; at++) {
        size_t from = items[at].row, home = items[at].key;
        if (from == at)
            continue;
        swap_rows(base + at * row_size, base + from * row_size, row_size);
        items[home].row = from;
        items[from].key = home;
    }
}

void ca_sort_rows(const struct ca_table *table, void *rows, size_t count, const char *order)
{
    struct ca_order columns;
    if (!ca_parse_order(table, order, &columns))
        ca_bug("\"%s\" is not a list of columns of %s", order, table->id);
    struct ca_keyed *items = ca_realloc(NULL, count, sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i].row = (uintptr_t)rows + i * table->row_size;
    ca_sort_addresses(&columns, items, count);
    for (size_t i = 0; i < count; i++)
        items[i].row = (items[i].row - (uintptr_t)rows) / table->row_size;
    ca_permute_rows(rows, table->row_size, items, count);
    free(items);
}
