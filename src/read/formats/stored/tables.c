#include "read/formats/stored/tables.h"

#include "read/derive/derive.h"
#include "schema/stored_form.h"
#include "schema/table.h"

_Static_assert((int)CA_MAX_SCHEMA_COLUMNS < (int)CA_MAX_SCAN_COLUMNS,
               "one scan reads a whole row, and one more column");

struct table_reader {
    struct ca_loader *loader;
    struct ca_db *db;
    enum ca_schema_index index;
    const struct ca_table *table;
    struct ca_stored_range range;
    /* The needed columns. A scan's values are one of its own, and then these. */
    const struct ca_column *columns[CA_MAX_SCHEMA_COLUMNS];
    size_t count;
    struct ca_scan scan;
};

static bool open_scan(struct table_reader *reader, const char *table, const char *own_column)
{
    struct ca_buffer names = {.arena = reader->loader->arena};
    ca_put(&names, own_column);
    for (size_t i = 0; i < reader->count; i++)
        ca_printf(&names, ",%s", reader->columns[i]->field);
    return ca_scan_range(&reader->scan, reader->db, table, ca_buffer_text(&names),
                         reader->range.first, reader->range.last);
}

static void take_cell(struct table_reader *reader, size_t at, void *row)
{
    const struct ca_scan *scan = &reader->scan;
    enum ca_db_kind kind = ca_scan_kind(scan, 1 + at);
    struct ca_value value = {CA_VALUE_NULL};
    if (kind == CA_DB_TEXT)
        value = (struct ca_value){CA_VALUE_TEXT,
                                  .text = ca_keep(reader->loader, ca_scan_text(scan, 1 + at))};
    else if (kind == CA_DB_REAL)
        value = (struct ca_value){CA_VALUE_REAL, .real = ca_scan_stored_real(scan, 1 + at)};
    else if (kind == CA_DB_INT)
        value = (struct ca_value){CA_VALUE_INT, scan->words[1 + at]};
    ca_set_cell(reader->columns[at], row, value);
}

static void take_cells(struct table_reader *reader, void *row)
{
    for (size_t i = 0; i < reader->count; i++)
        take_cell(reader, i, row);
}

/* A reference must not lead outside its table. */
static void check_references(const struct table_reader *reader)
{
    const struct ca_row_list *rows = &reader->loader->data->tables[reader->index];
    for (size_t at = 0; at < reader->count; at++) {
        const struct ca_column *column = reader->columns[at];
        if (column->type != CA_REF)
            continue;
        struct ca_stored_range target =
            reader->loader->source->ranges[ca_schema_index_of(column->target)];
        int64_t last = target.first ? target.last - target.first : -1;
        for (size_t i = 0; i < rows->count; i++) {
            int32_t *id = &CA_FIELD(int32_t, column, rows->data + i * reader->table->row_size);
            *id = *id < 0 || *id > last ? CA_NULL32 : *id;
        }
    }
}

/* Each of the two forms' readers returns how many rows it found in their places. */
static int64_t read_whole_rows(struct table_reader *reader)
{
    struct ca_loader *loader = reader->loader;
    int64_t found = 0;
    for (; ca_scan_next(&reader->scan); found++)
        take_cells(reader, reader->index == CA_T_capture
                               ? loader->capture
                               : ca_add_row(loader->data, reader->index, reader->table->row_size));
    check_references(reader);
    return found;
}

struct bases {
    struct ca_buffer rows;
    ca_i64_vec ids; /* of the row that each is */
};

static struct bases read_bases(struct table_reader *reader)
{
    struct ca_arena *arena = reader->loader->arena;
    struct bases bases = {{.arena = arena}};
    if (!open_scan(reader, ca_format(arena, CA_BASES_NAME, reader->table->id), "delta_row"))
        return bases;
    while (ca_scan_next(&reader->scan)) {
        void *row = ca_buffer_room(&bases.rows, reader->table->row_size);
        bases.rows.len += reader->table->row_size;
        ca_clear_row(reader->table, row);
        take_cells(reader, row);
        CA_PUSH(arena, &bases.ids, ca_scan_int(&reader->scan, 0) - reader->range.first);
    }
    return bases;
}

struct delta {
    size_t at, offset;
    bool is_wide;
    enum ca_delta_rule rule;
};

static size_t list_deltas(const struct table_reader *reader, struct delta *deltas)
{
    size_t count = 0;
    for (size_t at = 0; at < reader->count; at++) {
        const struct ca_column *column = reader->columns[at];
        if (reader->scan.sources[1 + at] >= 0)
            deltas[count++] =
                (struct delta){at, column->offset, column->type == CA_I64 || column->type == CA_NS,
                               ca_delta_rule_of(reader->table, column)};
    }
    return count;
}

static inline int64_t difference(const struct ca_scan *scan, size_t at)
{
    int64_t change = ca_scan_int(scan, 1 + at);
    return CA_KNOWN(change) ? change : 0;
}

/* Turns a copy of the base into the row. */
static inline void apply_deltas(struct table_reader *reader, const struct delta *deltas,
                                size_t count, int64_t back, char *row)
{
    const struct ca_scan *scan = &reader->scan;
    const int64_t shifts[] = {
        [CA_DELTA_WITH_START] = difference(scan, 0), [CA_DELTA_WITH_ROW] = back};
    for (const struct delta *delta = deltas; delta < deltas + count; delta++) {
        if (delta->rule <= CA_DELTA_REPLACES) {
            if (ca_scan_kind(scan, 1 + delta->at) != CA_DB_NULL)
                take_cell(reader, delta->at, row);
            continue;
        }
        int64_t change = shifts[delta->rule] + difference(scan, delta->at);
        if (delta->is_wide) {
            int64_t *field = (void *)(row + delta->offset);
            *field = CA_KNOWN(*field) ? *field + change : CA_NULL64;
        } else {
            int32_t *field = (void *)(row + delta->offset);
            *field = CA_KNOWN(*field) ? (int32_t)(*field + change) : CA_NULL32;
        }
    }
}

static bool needs_only_long_ops(const struct table_reader *reader)
{
    const struct ca_loader *loader = reader->loader;
    return reader->index == CA_T_framework_op && loader->source->ranges[CA_T_kernel].first &&
           ca_needs_only_long_ops(&loader->request->needs);
}

static int64_t read_deltas(struct table_reader *reader, const char *table)
{
    struct ca_rank_data *data = reader->loader->data;
    struct ca_row_list *rows = &data->tables[reader->index];
    struct bases bases = read_bases(reader);
    if (!open_scan(reader, table, "back"))
        return 0;
    reader->scan.has_uneven_rows = true;
    struct delta deltas[CA_MAX_SCHEMA_COLUMNS];
    size_t delta_count = list_deltas(reader, deltas), size = reader->table->row_size, begun = 0;
    bool only_long = needs_only_long_ops(reader);
    size_t expected = (size_t)(reader->range.last - reader->range.first + 1);
    ca_reserve_rows(data, reader->index, only_long ? 1 : expected);
    /* No base is further back than this, so the latest ones are all that need be found. */
    int32_t *base_at = CA_NEW(data->arena, int32_t, CA_MIN(expected, CA_FURTHEST_BASE + 1) + 1);
    ca_i32_vec new_ids = {0};
    int64_t id = 0;
    for (; ca_scan_next(&reader->scan); id++) {
        int64_t back = ca_scan_int(&reader->scan, 0);
        if (back < 0 || back > id || (uint64_t)id >= expected)
            return -1;
        if (!back)
            base_at[id % (CA_FURTHEST_BASE + 1)] = (int32_t)begun++;
        size_t base = (size_t)base_at[(uint64_t)(id - back) % (CA_FURTHEST_BASE + 1)];
        if (base >= bases.ids.count || bases.ids.items[base] != id - back)
            return -1;
        if (rows->count == rows->capacity)
            ca_grow_table(data, reader->index);
        char *row = memcpy(rows->data + rows->count * size, bases.rows.data + base * size, size);
        apply_deltas(reader, deltas, delta_count, back, row);
        bool is_kept = !only_long ||
                       (uint64_t)CA_DURATION((struct framework_op *)(void *)row) >= CA_LONG_OP_NS;
        if (only_long)
            CA_PUSH(data->arena, &new_ids, is_kept ? (int32_t)rows->count : CA_NULL32);
        rows->count += is_kept;
    }
    check_references(reader);
    if (only_long && new_ids.count == expected)
        ca_renumber_references(data, reader->table, new_ids.items);
    return id;
}

void ca_read_stored_table(struct ca_loader *loader, struct ca_db *db, enum ca_schema_index index)
{
    const struct ca_table *table = ca_schema[index];
    struct table_reader reader = {loader, db, index, table, loader->source->ranges[index]};
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].type == CA_NS || loader->needs.columns[index] >> i & 1)
            reader.columns[reader.count++] = &table->columns[i];
    const char *deltas = ca_format(loader->arena, CA_DELTAS_NAME, table->id);
    int64_t found;
    if (index != CA_T_capture && ca_db_has_table(db, deltas))
        found = read_deltas(&reader, deltas);
    else if (open_scan(&reader, table->id, "id"))
        found = read_whole_rows(&reader);
    else
        return;
    if (db->failed)
        return;
    if (found != reader.range.last - reader.range.first + 1 || found < 0)
        ca_set_error(&db->err, "rows of the table %s have been removed or renumbered", table->id);
    else if (!ca_is_sound_table(loader->data, index))
        ca_set_error(&db->err, "the table %s has been changed: it holds what no capture can",
                     table->id);
    else
        return;
    db->failed = true;
}
