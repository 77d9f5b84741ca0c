#include "read/db_rows.h"

#include "base/log.h"

bool ca_db_rows_open(struct ca_db_rows *rows, struct ca_loader *loader, struct ca_db *db,
                     const char *table, const char *extra, enum ca_schema_index target,
                     const struct ca_binding *bindings)
{
    struct ca_buffer columns = {.arena = loader->arena};
    ca_put(&columns, extra);
    rows->loader = loader;
    rows->target = target;
    rows->count = rows->more_room = rows->first_ready = rows->ready_count = 0;
    rows->ready = NULL;
    for (const struct ca_binding *binding = bindings; binding->column; binding++) {
        const struct ca_column *column = ca_find_column(ca_schema[target], binding->field);
        if (!column)
            ca_bug("%s has no column %s", ca_schema[target]->id, binding->field);
        if (column->type != CA_NS && !ca_needs_column(&loader->needs, target, binding->field))
            continue;
        ca_put_item(&columns, ",", binding->column);
        rows->bound[rows->count++] = (struct ca_bound){
            .type = column->type, .offset = column->offset, .dictionary = binding->dictionary};
    }
    if (!ca_scan_open(&rows->scan, db, table, ca_buffer_text(&columns)))
        return false;
    rows->first = rows->scan.count - rows->count;
    for (size_t i = 0; i < rows->count; i++)
        rows->scan.whole_numbers |= (uint64_t)(rows->bound[i].type == CA_NS) << (rows->first + i);
    return true;
}

static ca_str text_of(struct ca_db_rows *rows, struct ca_bound *bound, size_t at)
{
    struct ca_text text = ca_scan_text(&rows->scan, at);
    if (!text.ptr)
        return NULL;
    if (!bound->last || text.len != bound->last_len ||
        memcmp(text.ptr, bound->last, text.len) != 0) {
        bound->last = ca_keep(rows->loader, text);
        bound->last_len = text.len;
    }
    return bound->last;
}

static int64_t large_value(int64_t value)
{
    return value == -1 || value == INT64_MAX ? CA_NULL64 : value;
}

/* Any value of the current row, into any column. */
static void convert(struct ca_db_rows *rows, struct ca_bound *bound, size_t at, void *field)
{
    const struct ca_scan *scan = &rows->scan;
    if (bound->dictionary && ca_scan_kind(scan, at) == CA_DB_INT)
        *(ca_str *)field = ca_look_up(bound->dictionary, scan->words[at]);
    else if (bound->type == CA_STR)
        *(ca_str *)field = text_of(rows, bound, at);
    else if (bound->type == CA_F64)
        *(double *)field = ca_scan_real(scan, at);
    else if (bound->type == CA_I32)
        *(int32_t *)field = ca_small_id(ca_scan_int(scan, at));
    else
        *(int64_t *)field = large_value(ca_scan_int(scan, at));
}

static void convert_column(struct ca_db_rows *rows, struct ca_bound *bound, size_t at, size_t size)
{
    struct ca_scan *scan = &rows->scan;
    const int64_t *words = scan->words;
    char *field = rows->ready + bound->offset;
    for (size_t i = 0; i < rows->ready_count; i++, field += size) {
        scan->row = rows->first_ready + i;
        scan->words = words + i * scan->count;
        convert(rows, bound, at, field);
    }
    scan->row = rows->first_ready;
    scan->words = words;
}

static bool has_texts(const struct ca_db_rows *rows, size_t at)
{
    const struct ca_db_kinds *kinds = rows->scan.batch->kinds.items + rows->first_ready;
    uint64_t texts = 0;
    for (size_t i = 0; i < rows->ready_count; i++)
        texts |= kinds[i].texts;
    return texts >> at & 1;
}

/* SQLite stores a real that happens to be whole as an integer. */
static void fill_reals(const struct ca_db_rows *rows, size_t at, char *field, size_t size)
{
    const struct ca_db_kinds *kinds = rows->scan.batch->kinds.items + rows->first_ready;
    const int64_t *word = rows->scan.words + at;
    for (size_t i = 0; i < rows->ready_count; i++, field += size, word += rows->scan.count) {
        double real = CA_KNOWN(*word) ? (double)*word : CA_NULL_REAL;
        if (kinds[i].others >> at & 1)
            memcpy(&real, word, sizeof real);
        *(double *)(void *)field = isfinite(real) ? real : CA_NULL_REAL;
    }
}

/* Columns of whole numbers, which are nearly all, each have a loop without a choice in it. */
static void fill_column(struct ca_db_rows *rows, struct ca_bound *bound, size_t size)
{
    size_t at = rows->first + (size_t)(bound - rows->bound), width = rows->scan.count;
    const int64_t *word = rows->scan.words + at;
    char *field = rows->ready + bound->offset, *end = field + rows->ready_count * size;
    bool has_others = rows->scan.batch->others >> at & 1;
    if (bound->type == CA_F64 && !has_texts(rows, at)) {
        fill_reals(rows, at, field, size);
    } else if (has_others || (bound->type == CA_STR && !bound->dictionary)) {
        convert_column(rows, bound, at, size);
    } else if (bound->dictionary) {
        for (; field != end; field += size, word += width)
            *(ca_str *)(void *)field = ca_look_up(bound->dictionary, *word);
    } else if (bound->type == CA_I32) {
        for (; field != end; field += size, word += width)
            *(int32_t *)(void *)field = ca_small_id(*word);
    } else {
        for (; field != end; field += size, word += width)
            *(int64_t *)(void *)field = large_value(*word);
    }
}

void ca_db_rows_prepare(struct ca_db_rows *rows)
{
    enum { AT_ONCE = 128 }; /* rows that stay in the cache while their columns are filled */
    struct ca_rank_data *data = rows->loader->data;
    const struct ca_scan *scan = &rows->scan;
    if (!rows->ready && !scan->shortest)
        ca_reserve_rows(data, rows->target, scan->size + rows->more_room);
    rows->first_ready = scan->row;
    rows->ready_count = CA_MIN(scan->row_count - scan->row, AT_ONCE);
    rows->ready = ca_blank_rows_after(data, rows->target, rows->ready_count);
    for (size_t i = 0; i < rows->count; i++)
        fill_column(rows, &rows->bound[i], ca_schema[rows->target]->row_size);
}
