/*
 * Chooses the rows of a table that is too long to read. A table may say by what (`shown_first`).
 * Otherwise one that is ranked already keeps its first rows, and any other those with the greatest
 * value in its first column of durations. The rows with the greatest and least values of every
 * other number follow, so that the one slow rank or link among thousands is there whichever column
 * shows it.
 */
#include "report/listing.h"

#include "base/log.h"
#include "report/document.h"
#include "report/wording.h"

#include <stdlib.h>

enum { EXTREMES = 3 };

const char *ca_subject_of(const struct ca_column *column)
{
    if (column->type == CA_F64 || column->unit)
        return NULL;
    if (ca_is_among(column->field, "rank|rank_id|rankId|src_rank|dst_rank|sender|receiver"))
        return "rank";
    return ca_is_among(column->field, "step|step_id") ? "step" : NULL;
}

static struct ca_listing listing_of(struct ca_arena *arena, const struct ca_table *table,
                                    size_t total)
{
    struct ca_listing listing = {ca_table_name(table), ca_translate(ca_or(table->doc, "")),
                                 .total = total};
    for (size_t i = 0; i < table->column_count; i++) {
        const struct ca_column *column = &table->columns[i];
        if (ca_column_in_text(column))
            CA_PUSH(
                arena, &listing.columns,
                (struct ca_listed_column){ca_heading(arena, ca_column_header(column), column->unit),
                                          column->doc, ca_subject_of(column), ca_is_numeric(column),
                                          column->type == CA_F64, column->is_share, column->unit});
    }
    return listing;
}

static void fill_row(struct ca_arena *arena, struct ca_value *cells, const struct ca_table *table,
                     const void *row)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (!ca_column_in_text(&table->columns[i]))
            continue;
        *cells = ca_exported_cell(&table->columns[i], row);
        if (cells->text)
            cells->text = ca_as_ranges(arena, cells->text);
        cells++;
    }
}

struct ca_listing ca_listing_of_store(struct ca_arena *arena, const struct ca_store *store)
{
    struct ca_listing listing = listing_of(arena, store->table, store->count);
    listing.store = store;
    return listing;
}

struct ca_listing ca_listing_of_rows(struct ca_arena *arena, const struct ca_table *table,
                                     struct ca_rows rows)
{
    struct ca_listing listing = listing_of(arena, table, rows.count);
    struct ca_value *cells = CA_NEW(arena, struct ca_value, rows.count * listing.columns.count);
    for (; listing.rows < rows.count; listing.rows++)
        fill_row(arena, cells + listing.rows * listing.columns.count, table,
                 ca_row(rows, listing.rows));
    listing.cells = cells;
    return listing;
}

struct ca_listing ca_listing_of_loose(struct ca_arena *arena, const struct ca_loose_table *table)
{
    size_t width = table->headers.count;
    struct ca_value *cells = CA_NEW(arena, struct ca_value, table->rows * width);
    struct ca_listing listing = {ca_keep_words(arena, table->name),
                                 ca_keep_words(arena, ca_or(table->doc, "")),
                                 ca_keep_words(arena, table->note),
                                 .total = table->rows,
                                 .rows = table->rows,
                                 .cells = cells,
                                 .is_loose = true,
                                 .has_headers_first = true};
    for (size_t at = 0; at < width; at++) {
        struct ca_listed_column column = {ca_keep_words(arena, table->headers.items[at])};
        for (size_t i = at; i < table->rows * width; i += width) {
            cells[i] = table->cells[i];
            cells[i].text = ca_keep_words(arena, cells[i].text);
            column.is_real |= cells[i].kind == CA_VALUE_REAL;
            column.is_numeric |= column.is_real || cells[i].kind == CA_VALUE_INT;
        }
        CA_PUSH(arena, &listing.columns, column);
    }
    return listing;
}

void ca_drop_empty_columns(struct ca_arena *arena, struct ca_listing *listing)
{
    struct ca_listing all = *listing;
    CA_VEC(size_t) kept = {0};
    listing->columns = (__typeof__(listing->columns)){0};
    for (size_t i = 0; i < all.columns.count; i++) {
        size_t row = 0;
        while (row < all.rows && ca_is_blank(ca_listed(&all, row, i)))
            row++;
        if (row < all.rows || !all.rows) {
            CA_PUSH(arena, &kept, i);
            CA_PUSH(arena, &listing->columns, all.columns.items[i]);
        }
    }
    struct ca_value *cells = CA_NEW(arena, struct ca_value, all.rows * kept.count);
    listing->cells = cells;
    for (size_t row = 0; row < all.rows; row++)
        CA_FOR (column, &kept)
            *cells++ = ca_listed(&all, row, *column);
}

struct pick {
    double value;
    size_t row;
};

/* The rows with the greatest values of a column; for the least, the values are negated. */
struct podium {
    size_t places;
    CA_VEC(struct pick) picks;
    double to_beat;
};

static int best_first(const void *left, const void *right)
{
    const struct pick *a = left, *b = right;
    return a->value != b->value ? CA_ORDER(b->value, a->value) : CA_ORDER(a->row, b->row);
}

static void settle(struct podium *podium)
{
    CA_SORT(&podium->picks, best_first);
    if (podium->picks.count >= podium->places) {
        podium->picks.count = podium->places;
        podium->to_beat = podium->picks.items[podium->places - 1].value;
    }
}

static inline void compete(struct ca_arena *arena, struct podium *podium, double value, size_t row)
{
    if (!(value > podium->to_beat))
        return;
    CA_PUSH(arena, &podium->picks, (struct pick){value, row});
    if (podium->picks.count == 2 * podium->places)
        settle(podium);
}

/* What the top rows are chosen by. */
struct criterion {
    const struct ca_column *column; /* NULL for the first rows */
    double sign;                    /* 1 for its greatest values, -1 for its least */
    const struct ca_column *kind;   /* whose values take turns; may be NULL */
};

static bool is_measure(const struct ca_column *column)
{
    bool is_instant = ca_contains(column->field, "start") || ca_contains(column->field, "stamp") ||
                      ca_starts_with(column->field, "end");
    return ca_column_in_text(column) && ca_is_numeric(column) && !is_instant &&
           !ca_subject_of(column);
}

static const struct ca_column *first_duration(const struct ca_table *table)
{
    for (size_t i = 0; i < table->column_count && !ca_starts_with(table->order, "-"); i++)
        if (is_measure(&table->columns[i]) && ca_is_among(table->columns[i].unit, "ns|us|ms|s"))
            return &table->columns[i];
    return NULL;
}

static struct criterion criterion_of(const struct ca_table *table)
{
    struct ca_order order;
    if (!ca_parse_order(table, table->shown_first, &order) || order.count > 2)
        ca_bug("shown_first of %s must name one or two of its columns", table->id);
    if (order.count)
        return (struct criterion){order.columns[order.count - 1],
                                  order.descending[order.count - 1] ? 1 : -1,
                                  order.count > 1 ? order.columns[0] : NULL};
    return (struct criterion){first_duration(table), 1};
}

/* A table's `shown_last`: a bound on one column, or else texts in any. */
struct demotion {
    const struct ca_table *table;
    const struct ca_column *column;
    double bound;
};

static struct demotion demotion_of(const struct ca_table *table)
{
    const char *rule = ca_or(table->shown_last, ""), *less = strstr(rule, " < ");
    if (!less)
        return (struct demotion){table};
    return (struct demotion){table,
                             ca_column_named(table, (struct ca_text){rule, (size_t)(less - rule)}),
                             strtod(less + strlen(" < "), NULL)};
}

static bool is_demoted(struct demotion rule, const void *row)
{
    if (rule.column)
        return ca_read_cell(rule.column, row).real < rule.bound;
    const struct ca_table *table = rule.table;
    for (size_t i = 0; table->shown_last && i < table->column_count; i++)
        if (table->columns[i].type == CA_STR &&
            ca_is_among(CA_CONST_FIELD(ca_str, &table->columns[i], row), table->shown_last))
            return true;
    return false;
}

struct choice {
    size_t row, place; /* in the table, and in the listing */
};

struct selection {
    CA_VEC(struct choice) rows;
    struct ca_map taken;
    size_t top; /* the rows that the criterion chose */
};

static int by_row(const void *left, const void *right)
{
    return CA_ORDER(((const struct choice *)left)->row, ((const struct choice *)right)->row);
}

/* The best of each podium, then the second best of each, until `most` rows are chosen. */
static void take_turns(struct selection *chosen, const struct ca_map *podiums, size_t most)
{
    size_t turns = 0;
    CA_MAP_EACH (struct podium, podium, podiums) {
        settle(podium);
        turns = CA_MAX(turns, podium->picks.count);
    }
    for (size_t turn = 0; turn < turns && chosen->rows.count < most; turn++) {
        CA_MAP_EACH (struct podium, podium, podiums) {
            if (turn >= podium->picks.count || chosen->rows.count == most)
                continue;
            struct choice choice = {podium->picks.items[turn].row, chosen->rows.count};
            ca_map_put(&chosen->taken, CA_KEY(choice.row));
            if (chosen->taken.added)
                CA_PUSH(podiums->arena, &chosen->rows, choice);
        }
    }
}

static struct podium *podium_of(struct ca_map *podiums, uint64_t key, size_t places)
{
    struct podium *podium = ca_map_put(podiums, CA_KEY(key));
    if (podiums->added)
        *podium = (struct podium){places, .to_beat = -INFINITY};
    return podium;
}

/* In the table's order. */
static struct selection choose_rows(struct ca_arena *arena, const struct ca_store *store,
                                    struct criterion by, size_t most)
{
    struct measure {
        const struct ca_column *column;
        struct podium *greatest, *least;
    };
    CA_VEC(struct measure) measures = {0};
    struct ca_map first = CA_MAP(arena, struct podium), last = first, extremes = first;
    for (size_t i = 0; i < store->table->column_count; i++) {
        const struct ca_column *column = &store->table->columns[i];
        if (is_measure(column))
            CA_PUSH(arena, &measures,
                    (struct measure){column, podium_of(&extremes, 2 * i, EXTREMES),
                                     podium_of(&extremes, 2 * i + 1, EXTREMES)});
    }
    struct demotion demotion = demotion_of(store->table);
    struct ca_cursor cursor = ca_cursor_on(store);
    const void *row;
    for (size_t index = 0; (row = ca_cursor_next(&cursor)); index++) {
        bool is_last = is_demoted(demotion, row);
        uint64_t kind = by.kind ? ca_cell_word(by.kind, row) : 0;
        compete(arena, podium_of(is_last ? &last : &first, kind, most),
                by.column ? by.sign * ca_read_cell(by.column, row).real : 0, index);
        if (is_last)
            continue;
        CA_FOR (measure, &measures) {
            double value = ca_read_cell(measure->column, row).real;
            compete(arena, measure->greatest, value, index);
            compete(arena, measure->least, -value, index);
        }
    }
    struct selection chosen = {.taken = CA_MAP(arena, bool)};
    take_turns(&chosen, &first, most);
    take_turns(&chosen, &last, most);
    chosen.top = chosen.rows.count;
    take_turns(&chosen, &extremes, SIZE_MAX);
    CA_SORT(&chosen.rows, by_row);
    return chosen;
}

static const char *explain_cut(struct ca_arena *arena, const struct ca_listing *listed,
                               struct criterion by, size_t top, const char *database)
{
    const char *name = by.column ? ca_column_header(by.column) : NULL;
    const char *which = !name ? ca_format(arena, CA_T("the first %zu"), top)
                        : by.sign > 0
                            ? ca_format(arena, CA_T("the %zu with the greatest %s"), top, name)
                            : ca_format(arena, CA_T("the %zu with the least %s"), top, name);
    if (by.kind)
        which = ca_format(arena, CA_T("%s for their %s"), which, ca_column_header(by.kind));
    const char *last = listed->store->table->shown_last;
    if (last)
        which = ca_format(arena, CA_T("%s (rows with %s count last)"), which, last);
    return ca_format(arena, CA_T("%zu of %zu rows: %s, then those with each number's extremes. %s"),
                     listed->rows, listed->total, which,
                     database ? ca_format(arena, CA_T("%s has them all."), database)
                              : CA_T("--export_type db writes them all."));
}

struct ca_listing ca_list_rows(struct ca_arena *arena, const struct ca_listing *listing,
                               size_t most, const char *database)
{
    const struct ca_store *store = listing->store;
    struct ca_listing listed = *listing;
    if (!store)
        return listed;
    if (store->table->most_shown)
        most = CA_MIN(most, store->table->most_shown);
    if (store->count <= most)
        return ca_listing_of_rows(arena, store->table, ca_store_rows(store, arena, most));
    struct criterion by = criterion_of(store->table);
    struct selection chosen = choose_rows(arena, store, by, CA_MAX(most, 1));
    if (!chosen.top) { /* that column is unknown throughout */
        by = (struct criterion){0};
        chosen = choose_rows(arena, store, by, CA_MAX(most, 1));
    }
    listed.rows = chosen.rows.count;
    struct ca_value *cells = CA_NEW(arena, struct ca_value, listed.rows * listed.columns.count);
    struct ca_cursor cursor = ca_cursor_on(store);
    size_t next = 0;
    CA_FOR (choice, &chosen.rows) {
        const void *row = NULL;
        for (; next <= choice->row; next++)
            row = ca_cursor_next(&cursor);
        if (row)
            fill_row(arena, cells + choice->place * listed.columns.count, store->table, row);
    }
    ca_cursor_close(&cursor);
    listed.cells = cells;
    listed.note = explain_cut(arena, &listed, by, chosen.top, database);
    return listed;
}

size_t ca_fair_share(const struct ca_listing *listings, size_t count, size_t cells)
{
    for (size_t share = cells;; share -= share / 8 + 1) {
        size_t used = 0;
        for (size_t i = 0; i < count; i++)
            used += CA_MIN(listings[i].total * listings[i].columns.count, share);
        if (used <= cells)
            return share;
    }
}
