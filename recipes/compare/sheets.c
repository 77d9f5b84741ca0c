/* A sheet for each table, in msprof-analyze's layout. */
#include "compare/comparison.h"

#include <internal/sheets.h>

enum { PATH_ROW, LABEL_ROW, HEADER_ROW, FIRST_ROW, NO_SIDE = COMPARE_SIDES };

struct layout {
    const struct ca_table *table;
    size_t frozen_columns;
    bool is_of_one_rank, is_of_memory;
    bool has_vendor_names; /* of kernels or runtime calls */
};

struct column {
    const struct ca_column *source;
    int side;
    const char *format; /* of its numbers */
    bool is_count, is_tinted, is_indented;
    bool hides_zeros; /* being nearly all 0 */
    size_t width;
};

struct writer {
    const struct comparison *both;
    const struct layout *layout;
    struct ca_sheet *sheet;
    CA_VEC(struct column) columns;
    const struct ca_column *trend, *weight, *depth, *level, *module_total, *step_diff;
};

static struct column column_of(const struct ca_column *source)
{
    const char *field = source->field;
    struct column column = {
        source,
        ca_starts_with(field, "base_")  ? COMPARE_BASE
        : ca_starts_with(field, "cmp_") ? COMPARE_CMP
                                        : NO_SIDE,
        ca_contains(source->header, "(ms)") ? "#,##0.000" : "#,##0.00",
        .is_count = source->type == CA_I32 || ca_ends_with(field, "_calls") ||
                    ca_ends_with(field, "_number"),
        .is_tinted = ca_ends_with(field, "diff") || ca_same_text(field, "change") ||
                     ca_same_text(field, "trend"),
        .hides_zeros = ca_ends_with(field, "_copies") || ca_ends_with(field, "_communication"),
        .is_indented = ca_same_text(field, "module_class") || ca_same_text(field, "leaf"),
    };
    if (ca_ends_with(field, "ratio"))
        column.format = "0.00%";
    else if (ca_same_text(field, "change"))
        column.format = "+0.0\"%\";-0.0\"%\";0.0\"%\"";
    return column;
}

static bool is_blank(const struct column *column, struct ca_value value)
{
    return value.kind == CA_VALUE_NULL || (column->hides_zeros && value.real == 0);
}

static bool is_empty(const struct column *column, struct ca_rows rows)
{
    for (size_t i = 0; i < rows.count; i++)
        if (!is_blank(column, ca_cell(column->source, ca_row(rows, i))))
            return false;
    return true;
}

/* Of a column of texts, that of the longest line in its first rows. */
static size_t width_of(const struct column *column, struct ca_rows rows)
{
    enum { NARROWEST = 14, WIDEST = 80, MARGINS = 8, SAMPLE = 1000 };
    if (column->source->type != CA_STR)
        return column->is_count ? 11 : NARROWEST;
    size_t width = NARROWEST;
    for (size_t i = 0; i < CA_MIN(rows.count, SAMPLE); i++)
        for (const char *line = ca_cell(column->source, ca_row(rows, i)).text; line && *line;) {
            size_t len = strcspn(line, "\n");
            width = CA_MAX(width, ca_display_width((struct ca_text){line, len}) + MARGINS);
            line += len + (line[len] == '\n');
        }
    return CA_MIN(width, WIDEST);
}

static struct ca_style side_style(int side)
{
    static const uint32_t fills[] = {[COMPARE_BASE] = 0x5B6B7F, [COMPARE_CMP] = 0x2E75B6};
    struct ca_style style = CA_HEADING;
    style.centered = true;
    style.fill = side == NO_SIDE ? style.fill : fills[side];
    return style;
}

static void write_across(const struct writer *writer, struct ca_cells cells, const char *text,
                         struct ca_style style)
{
    size_t width = 0;
    for (size_t i = cells.first_column; i <= cells.last_column; i++)
        width += writer->columns.items[i].width;
    width -= width / 10; /* bold letters are wider */
    ca_sheet_merge(writer->sheet, cells, style);
    ca_sheet_wrapped(writer->sheet, cells.first_row, cells.first_column, text, style, width);
}

/* Which steps and ranks a side's figures cover. */
static const char *label_of(const struct writer *writer, const struct compare_run *run)
{
    struct ca_buffer label = {.arena = writer->both->arena};
    ca_printf(&label, writer->step_diff ? CA_T("Total of %zu step%s") : CA_T("Calls in %zu step%s"),
              run->steps, ca_plural(run->steps));
    if (run->ranks > 1 && !writer->layout->is_of_one_rank)
        ca_printf(&label, CA_T(", mean of %zu ranks"), run->ranks);
    else if (compare_has_clusters(writer->both))
        ca_printf(&label, CA_T(", rank %d"), run->traced.rank);
    return ca_buffer_text(&label);
}

/* What the sheet holds and how to read its differences. */
static const char *key_of(const struct writer *writer, size_t rows, size_t all_rows)
{
    const struct comparison *both = writer->both;
    struct ca_buffer key = {.arena = both->arena};
    const char *least = writer->layout->is_of_memory
                            ? ca_format(both->arena, "%d MB", COMPARE_LEAST_MB)
                            : ca_format(both->arena, "%.3g ms", both->least_ms);
    ca_printf(&key,
              CA_T("%s. A Diff Ratio of 100%% is no change, and INF means that the base has none. "
                   "Red (worse) and blue (better) mark a change of at least %.1f%% and %s%s."),
              ca_translate(writer->layout->table->doc), both->least_percent, least,
              writer->step_diff ? CA_T(" per step") : "");
    if (writer->layout->has_vendor_names && compare_chips_differ(both))
        ca_put(&key, CA_T(" The chips differ, so a name that only one run has is not marked."));
    if (ca_find_column(writer->layout->table, "base_details"))
        ca_put(&key, CA_T(" A long cell shows only its first lines; select it to read the rest."));
    if (rows < all_rows)
        ca_printf(&key,
                  CA_T(" These are the %zu of %zu rows that changed most; see --sheet_rows, or the "
                       "database."),
                  rows, all_rows);
    return ca_buffer_text(&key);
}

/* Each run's path and label stand over its first stretch of columns, and the key to their right. */
static void write_captions(const struct writer *writer, const char *key)
{
    enum { WIDE_ENOUGH = 90 };
    const struct column *columns = writer->columns.items;
    size_t count = writer->columns.count, end = 0;
    if (!count)
        return;
    COMPARE_EACH_SIDE (side) {
        const struct compare_run *run = &writer->both->runs[side];
        while (columns[end].side != (int)side)
            end++;
        size_t first = end;
        while (columns[end].side == (int)side)
            end++;
        struct ca_style style = side_style(side);
        style.centered = false;
        const char *title = ca_format(writer->both->arena, "%s Profiling: %s",
                                      side == COMPARE_BASE ? "Base" : "Comparison", run->path);
        write_across(writer, (struct ca_cells){PATH_ROW, first, PATH_ROW, end - 1}, title, style);
        write_across(writer, (struct ca_cells){LABEL_ROW, first, LABEL_ROW, end - 1},
                     label_of(writer, run), style);
    }
    size_t last = end;
    for (size_t width = columns[end].width; width < WIDE_ENOUGH && last + 1 < count;)
        width += columns[++last].width;
    struct ca_style style = CA_NOTE;
    style.indent = 1;
    write_across(writer, (struct ca_cells){PATH_ROW, end, LABEL_ROW, last}, key, style);
}

static void write_headers(const struct writer *writer)
{
    for (size_t i = 0; i < writer->columns.count; i++) {
        const struct column *column = &writer->columns.items[i];
        const char *header = column->source->header, *colon = strstr(header, ": ");
        ca_sheet_line(writer->sheet, HEADER_ROW, i, colon ? colon + 2 : header,
                      side_style(column->side));
        ca_sheet_width(writer->sheet, i, (double)column->width);
    }
    ca_sheet_height(writer->sheet, HEADER_ROW, 48);
    ca_sheet_freeze(writer->sheet, FIRST_ROW, writer->layout->frozen_columns);
}

static void write_cell(const struct writer *writer, size_t row, const struct column *column,
                       struct ca_value value, struct ca_style style)
{
    size_t at = (size_t)(column - writer->columns.items);
    if (value.kind == CA_VALUE_TEXT) {
        if (ca_ends_with(value.text, "\n"))
            value.text = ca_text_copy(writer->both->arena, ca_trim(ca_text_of(value.text)));
        if (at && column[-1].source->type != CA_STR)
            style.indent = CA_MAX(style.indent, 1); /* clear of the number before it */
        ca_sheet_wrapped(writer->sheet, row, at, value.text, style, column->width);
    } else if (is_blank(column, value)) {
        style.centered = true;
        if (style.fill || writer->depth)
            ca_sheet_line(writer->sheet, row, at, writer->depth && column->is_count ? "/" : NULL,
                          style);
    } else if (isinf(value.real)) {
        style.indent = 4; /* centred text would sink to the middle of a tall row */
        ca_sheet_line(writer->sheet, row, at, "INF", style);
    } else {
        style.number_format =
            column->is_count && value.real == floor(value.real) ? "#,##0" : column->format;
        ca_sheet_number(writer->sheet, row, at, value.real, style);
    }
}

static void write_row(const struct writer *writer, size_t row, const void *data)
{
    const char *trend = ca_cell(writer->trend, data).text;
    int64_t depth = writer->depth ? ca_cell(writer->depth, data).integer : 0;
    bool leads = writer->depth ? depth == 0
                               : writer->module_total &&
                                     ca_cell(writer->module_total, data).kind != CA_VALUE_NULL;
    CA_FOR (column, &writer->columns) {
        struct ca_value value = ca_cell(column->source, data);
        struct ca_style style = {.bold = leads, .fill = leads ? CA_BAND_FILL : 0};
        /* A module's trend is that of its total time, not of its self time. */
        bool is_self = leads && writer->module_total && ca_same_text(column->source->field, "diff");
        if (trend && column->is_tinted && !is_self && value.kind != CA_VALUE_NULL)
            style.fill = ca_same_text(trend, "worse") ? CA_WORSE_FILL : CA_BETTER_FILL;
        if (column->source == writer->trend)
            value.text = ca_translate(trend);
        if (column->is_indented)
            style.indent = (uint8_t)CA_MIN(ca_cell(writer->level, data).integer - 1, 10);
        if (writer->depth &&
            column == writer->columns.items) { /* scripts read the depth from the tabs */
            value.text = ca_format(writer->both->arena, "%.*s%s", (int)depth, "\t\t", value.text);
            style.indent = (uint8_t)depth;
        }
        write_cell(writer, row, column, value, style);
    }
}

/* Of too many rows, those that changed most stay, in their order. */
static size_t write_rows(const struct writer *writer, struct ca_rows rows)
{
    size_t most = writer->depth ? rows.count : writer->both->settings.most_rows;
    size_t ties = rows.count, written = 0;
    double least = 0;
    if (rows.count > most) {
        double *weights = CA_NEW(writer->both->arena, double, rows.count);
        for (size_t i = 0; i < rows.count; i++)
            weights[i] = ca_cell(writer->weight, ca_row(rows, i)).real;
        ca_sort_f64(weights, rows.count);
        least = weights[rows.count - most];
        ties = 0;
        for (size_t i = rows.count - most; i < rows.count; i++)
            ties += weights[i] == least;
    }
    for (size_t i = 0; i < rows.count; i++) {
        double weight = ca_cell(writer->weight, ca_row(rows, i)).real;
        if (weight < least || (weight == least && !ties))
            continue;
        ties -= weight == least;
        write_row(writer, FIRST_ROW + written++, ca_row(rows, i));
    }
    return written;
}

static void write_sheet(const struct comparison *both, const struct layout *layout)
{
    const struct ca_table *table = layout->table;
    struct ca_sheet *sheet = ca_table_sheet(both->job, table);
    struct writer writer = {
        both,
        layout,
        sheet,
        .trend = ca_find_column(table, "trend"),
        .weight = ca_find_column(table, "weight"),
        .depth = ca_find_column(table, "depth"),
        .level = ca_find_column(table, "level"),
        .module_total = ca_find_column(table, "total_diff"),
        .step_diff = ca_find_column(table, "step_diff"),
    };
    struct ca_rows all = ca_job_rows(both->job, table);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct ca_column *source = &table->columns[i];
        struct column column = column_of(source);
        column.width = width_of(&column, all);
        bool is_optional = source > writer.trend; /* msprof-analyze has none of these */
        if (!source->hidden && !source->db_only && !(is_optional && is_empty(&column, all)))
            CA_PUSH(both->arena, &writer.columns, column);
    }
    write_headers(&writer);
    size_t rows = write_rows(&writer, all);
    ca_sheet_filter(sheet,
                    (struct ca_cells){HEADER_ROW, 0, HEADER_ROW + rows, writer.columns.count - 1});
    write_captions(&writer, key_of(&writer, rows, all.count));
}

/* One of our own tables. The database keeps the English words of compare_change. */
static void write_plain_sheet(const struct comparison *both, const struct ca_table *table)
{
    struct ca_rows rows = ca_job_rows(both->job, table);
    if (table != &compare_rank_change_table) {
        struct compare_change *changes =
            ca_copy(both->arena, rows.data, rows.count * sizeof *changes);
        for (struct compare_change *change = changes; change < changes + rows.count; change++) {
            change->name = compare_shown_name(change->name);
            change->kind = ca_translate(change->kind);
            change->cause = ca_translate(change->cause);
        }
        rows.data = changes;
    }
    ca_sheet_table(ca_table_sheet(both->job, table), table, rows);
}

void compare_write_sheets(const struct comparison *both)
{
    static const struct layout layouts[] = {
        {&compare_metric_table, 1},
        {&compare_collective_table, 1},
        {&compare_module_sum_table, 2, .is_of_one_rank = true},
        {&compare_module_table, 2, .is_of_one_rank = true},
        {&compare_operator_sum_table, 2, .is_of_one_rank = true},
        {&compare_operator_table, 1, .is_of_one_rank = true},
        {&compare_memory_sum_table, 2, .is_of_one_rank = true, .is_of_memory = true},
        {&compare_memory_table, 1, .is_of_one_rank = true, .is_of_memory = true},
        {&compare_api_table, 2, .has_vendor_names = true},
        {&compare_kernel_shape_table, 2, .has_vendor_names = true},
        {&compare_kernel_type_table, 2, .has_vendor_names = true},
        {&compare_launch_table, 1, .is_of_one_rank = true, .has_vendor_names = true},
    };
    static const struct ca_table *const plain[] = {
        &compare_change_table, &compare_kernel_change_table, &compare_rank_change_table};
    for (size_t i = 0; i < CA_COUNT(layouts); i++)
        if (ca_row_count(both->job, layouts[i].table))
            write_sheet(both, &layouts[i]);
    for (size_t i = 0; i < CA_COUNT(plain); i++)
        if (ca_row_count(both->job, plain[i]))
            write_plain_sheet(both, plain[i]);
}
