/* The one place that calls libxlsxwriter. */
#include "report/book.h"

#include "base/hash.h"
#include "base/utf8.h"
#include "report/colors.h"
#include "report/plot.h"
#include "report/terminal.h"

#include <clusteran/map.h>
#include <internal/sheets.h>

#include <stdlib.h>
#include <strings.h>
#include <xlsxwriter.h>

enum { LONGEST_SHEET_NAME = 31, LONGEST_CELL = 32000, NARROWEST = 8, WIDEST = 60 };
enum { LINE_POINTS = 15, CHINESE_LINE_POINTS = 17, TALLEST_ROW = 409, RULE_COLOR = 0xC8CED6 };

struct width {
    double fitted, fixed;
};

struct ca_sheet {
    struct ca_book *book;
    lxw_worksheet *worksheet;
    const char *name, *given_name;
    CA_VEC(struct width) widths;
    ca_f64_vec heights; /* 0 where a row has none of its own */
};

struct ca_book {
    struct ca_arena arena;
    lxw_workbook *workbook;
    const char *shown_path;
    struct ca_map formats;
    CA_VEC(struct ca_sheet *) sheets;
    bool is_wanted, is_report, failed;
    struct ca_error err;
};

struct ca_book *ca_book_open(struct ca_output *output, const char *name)
{
    struct ca_book *book = ca_calloc(1, sizeof *book);
    const char *path = output ? ca_output_stage(output, name, &book->err) : NULL;
    book->is_wanted = path != NULL;
    book->failed = output && !path;
    book->shown_path = output ? ca_format(&book->arena, "%s/%s", output->directory, name) : name;
    book->formats = CA_MAP(&book->arena, lxw_format *);
    lxw_workbook_options options = {.tmpdir = output ? (char *)output->staging : NULL};
    book->workbook = ca_allocated(workbook_new_opt(ca_or(path, ""), &options));
    /* A fixed date keeps the file the same from run to run. */
    workbook_set_properties(book->workbook,
                            &(lxw_doc_properties){.author = "clusteran", .created = 946684800});
    return book;
}

static double characters_in(struct width width)
{
    return width.fixed ? width.fixed : CA_MIN(CA_MAX(width.fitted + 2, NARROWEST), WIDEST);
}

static void apply_widths(const struct ca_sheet *sheet)
{
    const struct width *widths = sheet->widths.items;
    for (size_t first = 0, end = 0; first < sheet->widths.count; first = end) {
        double width = characters_in(widths[end++]);
        /* The many slices of a timeline share one entry. */
        while (width < 1 && end < sheet->widths.count && widths[end].fixed == width)
            end++;
        worksheet_set_column(sheet->worksheet, (lxw_col_t)first, (lxw_col_t)(end - 1), width, NULL);
    }
}

bool ca_book_close(struct ca_book *book, struct ca_error *err)
{
    CA_FOR (sheet, &book->sheets)
        apply_widths(*sheet);
    lxw_error problem = LXW_NO_ERROR;
    if (book->is_wanted)
        problem = workbook_close(book->workbook);
    else
        lxw_workbook_free(book->workbook);
    bool ok = !book->failed && !problem;
    if (!ok)
        ca_set_error(err, "cannot write %s: %s", book->shown_path,
                     problem ? lxw_strerror(problem) : book->err.text);
    ca_arena_free(&book->arena);
    free(book);
    return ok;
}

void ca_book_discard(struct ca_book *book)
{
    if (!book)
        return;
    lxw_workbook_free(book->workbook);
    ca_arena_free(&book->arena);
    free(book);
}

/* The bytes of the first `most` characters. */
static int prefix_size(const char *text, size_t most)
{
    size_t size = 0;
    for (; text[size] && most; most--)
        do
            size++;
        while ((text[size] & 0xC0) == 0x80);
    return (int)size;
}

/* libxlsxwriter copies a cell's text into charts as it is, and XML forbids some characters. */
static const char *fit_for_xml(struct ca_book *book, const char *text)
{
    for (const char *at = text; at && *at; at++) {
        bool is_control = (unsigned char)*at < ' ' && !strchr("\t\n\r", *at);
        if (!is_control && (*at != '\xEF' || (!ca_starts_with(at, "\xEF\xBF\xBE") &&
                                              !ca_starts_with(at, "\xEF\xBF\xBF"))))
            continue;
        struct ca_buffer mended = {.arena = &book->arena};
        ca_put_printable(&mended, ca_text_of(text));
        return ca_buffer_text(&mended);
    }
    return text;
}

static bool has_sheet(const struct ca_book *book, const char *name)
{
    CA_FOR (sheet, &book->sheets)
        if (strcasecmp((*sheet)->name, name) == 0)
            return true;
    return strcasecmp(name, "History") == 0; /* which Excel reserves */
}

struct ca_sheet *ca_add_sheet(struct ca_book *book, const char *name)
{
    const char *given_name = ca_copy_string(&book->arena, name);
    name = fit_for_xml(book, name);
    char *mended = ca_format(&book->arena, "%.*s", prefix_size(name, LONGEST_SHEET_NAME),
                             name[0] ? name : "Sheet");
    for (char *at = mended; *at; at++)
        if (strchr("[]:*?/\\'", *at) || (unsigned char)*at < ' ')
            *at = '_';
    name = mended;
    for (int copy = 2; has_sheet(book, name); copy++)
        name = ca_format(&book->arena, "%.*s~%d", prefix_size(mended, LONGEST_SHEET_NAME - 5),
                         mended, copy);
    struct ca_sheet *sheet = CA_NEW(&book->arena, struct ca_sheet, 1);
    *sheet = (struct ca_sheet){book, ca_allocated(workbook_add_worksheet(book->workbook, name)),
                               name, given_name};
    worksheet_set_landscape(sheet->worksheet);
    worksheet_fit_to_pages(sheet->worksheet, 1, 0);
    CA_PUSH(&book->arena, &book->sheets, sheet);
    return sheet;
}

struct ca_sheet *ca_add_summary(struct ca_book *book)
{
    book->is_report = true;
    return ca_add_sheet(book, CA_T("Summary"));
}

bool ca_is_report(const struct ca_book *book)
{
    return book->is_report;
}

struct ca_book *ca_book_of(const struct ca_sheet *sheet)
{
    return sheet->book;
}

struct ca_sheet *ca_sheet_at(const struct ca_book *book, size_t index)
{
    return index < book->sheets.count ? book->sheets.items[index] : NULL;
}

struct ca_sheet *ca_find_sheet(const struct ca_book *book, const char *name)
{
    CA_FOR (sheet, &book->sheets)
        if (ca_same_text((*sheet)->given_name, name))
            return *sheet;
    return NULL;
}

static void apply_font(lxw_format *format, struct ca_style style)
{
    if (style.font)
        format_set_font_name(format, style.font);
    if (style.font_size)
        format_set_font_size(format, style.font_size);
    if (style.color)
        format_set_font_color(format, style.color);
    if (style.bold)
        format_set_bold(format);
    if (style.italic)
        format_set_italic(format);
}

static lxw_format *format_of(struct ca_book *book, struct ca_style style)
{
    int flags =
        style.bold | style.italic << 1 | style.wrap << 2 | style.centered << 3 | style.border << 4;
    /* A number format may lie in memory that is used again, so its text is the key. */
    struct ca_text number_format = ca_text_of(style.number_format);
    lxw_format **cached = ca_map_put(
        &book->formats,
        CA_KEY(number_format.len ? ca_hash_bytes(number_format.ptr, number_format.len) : 0,
               style.font, style.color, style.fill, style.font_size, style.indent, flags));
    if (*cached)
        return *cached;
    lxw_format *format = *cached = ca_allocated(workbook_add_format(book->workbook));
    apply_font(format, style);
    /* Text that is higher than its row would lose its start, if it were centred. */
    bool is_heading = style.centered || (style.fill && style.color);
    format_set_align(format, is_heading ? LXW_ALIGN_VERTICAL_CENTER : LXW_ALIGN_VERTICAL_TOP);
    format_set_indent(format, style.indent);
    if (style.number_format)
        format_set_num_format(format, style.number_format);
    if (style.fill)
        format_set_bg_color(format, style.fill);
    if (style.wrap)
        format_set_text_wrap(format);
    if (style.centered)
        format_set_align(format, LXW_ALIGN_CENTER);
    if (style.border) {
        format_set_border(format, LXW_BORDER_THIN);
        format_set_border_color(format, RULE_COLOR);
    }
    return format;
}

static struct width *width_of(struct ca_sheet *sheet, size_t column)
{
    column = CA_MIN(column, LXW_COL_MAX - 1);
    while (sheet->widths.count <= column)
        CA_PUSH(&sheet->book->arena, &sheet->widths, (struct width){0});
    return &sheet->widths.items[column];
}

static void fit(struct ca_sheet *sheet, size_t column, double characters)
{
    struct width *width = width_of(sheet, column);
    width->fitted = CA_MAX(width->fitted, characters);
}

/* A reader takes _x000D_ for a character's code, unless its first underscore is given as one. */
static const char *with_codes_escaped(struct ca_book *book, const char *text)
{
    struct ca_buffer escaped = {.arena = &book->arena};
    const char *rest = text;
    for (const char *at = text; (at = strstr(at, "_x")); at++) {
        size_t digits = strspn(at + 2, "0123456789ABCDEFabcdef");
        if (digits && digits <= 4 && at[2 + digits] == '_') {
            ca_put_bytes(&escaped, rest, (size_t)(at - rest));
            ca_put(&escaped, "_x005F");
            rest = at;
        }
    }
    if (!escaped.len)
        return text;
    ca_put(&escaped, rest);
    return ca_buffer_text(&escaped);
}

void ca_sheet_line(struct ca_sheet *sheet, size_t row, size_t column, const char *text,
                   struct ca_style style)
{
    text = fit_for_xml(sheet->book, ca_or(text, ""));
    text = with_codes_escaped(sheet->book, text);
    if (strnlen(text, LONGEST_CELL) == LONGEST_CELL && text[prefix_size(text, LONGEST_CELL / 2)])
        text = ca_format(&sheet->book->arena, "%.*s... (cut)", prefix_size(text, LONGEST_CELL / 2),
                         text);
    /* libxlsxwriter would pass text of this form on as markup. */
    if (ca_starts_with(text, "<r>") && ca_ends_with(text, "</r>"))
        text = ca_format(&sheet->book->arena, "%s ", text);
    worksheet_write_string(sheet->worksheet, (lxw_row_t)row, (lxw_col_t)column, text,
                           format_of(sheet->book, style));
}

/* Programs do not fit a row to joined cells, and some fit none, so each row is given its height. */
static void raise_row(struct ca_sheet *sheet, size_t row, double text_points)
{
    double points = fmin(text_points + 3, TALLEST_ROW);
    if (row >= sheet->heights.count || points > sheet->heights.items[row])
        ca_sheet_height(sheet, row, points);
}

struct look {
    bool
        is_code; /* signatures, call stacks and lists of kernels have far longer words than prose */
    bool is_chinese;
    double letter_width; /* the mean, in digits, which a column's width counts */
};

static struct look look_of(const char *text)
{
    enum { LONG_WORD = 10 };
    size_t size = 0, blanks = 0, lower_case = 0, chinese = 0;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++, size++) {
        blanks += *at == ' ';
        lower_case += *at >= 'a' && *at <= 'z';
        chinese += *at >= 0xE3; /* the first byte of such a character */
    }
    return (struct look){size >= LONG_WORD * (1 + blanks + chinese), chinese > 0,
                         1 - (0.4 * (double)blanks + 0.06 * (double)lower_case) /
                                 (double)(size + 1)};
}

/* The row grows to hold the text. Code shows only its first lines, unless the style wraps. */
size_t ca_sheet_wrapped(struct ca_sheet *sheet, size_t row, size_t column, const char *text,
                        struct ca_style style, size_t width)
{
    enum { MARGINS = 2, LINES_OF_CODE = 4 };
    double scale = style.font_size ? style.font_size / 11.0 : 1;
    struct look look = look_of(ca_or(text, ""));
    double room = fmax((double)width - MARGINS - 1.3 * style.indent, 4) / scale /
                  (style.bold || look.is_chinese ? 1 : look.letter_width);
    size_t lines = text && *text ? ca_line_count(text, (size_t)room) + ca_ends_with(text, "\n") : 1;
    if (lines > LINES_OF_CODE && !style.wrap && look.is_code)
        lines = LINES_OF_CODE;
    style.wrap |= lines > 1;
    ca_sheet_line(sheet, row, column, text, style);
    if (style.wrap)
        raise_row(sheet, row,
                  (double)lines * scale *
                      (look.is_chinese && lines > 1 ? CHINESE_LINE_POINTS : LINE_POINTS));
    return lines;
}

void ca_sheet_caption(struct ca_sheet *sheet, size_t row, const char *text)
{
    enum { CAPTION_WIDTH = 110 };
    struct ca_cells cells = {row, 0, row, 0};
    double width = characters_in(*width_of(sheet, 0));
    while (width < CAPTION_WIDTH)
        width += characters_in(*width_of(sheet, ++cells.last_column));
    struct ca_style style = CA_NOTE;
    style.wrap = true;
    ca_sheet_merge(sheet, cells, style);
    ca_sheet_wrapped(sheet, row, 0, text, style, (size_t)width);
}

void ca_sheet_text(struct ca_sheet *sheet, size_t row, size_t column, const char *text,
                   struct ca_style style)
{
    ca_sheet_line(sheet, row, column, text, style);
    size_t len = text ? CA_MIN(strcspn(text, "\n"), 3 * WIDEST) : 0;
    fit(sheet, column,
        (double)ca_display_width((struct ca_text){text, len}) * (style.bold ? 1.1 : 1) +
            1.5 * style.indent);
}

void ca_sheet_number(struct ca_sheet *sheet, size_t row, size_t column, double value,
                     struct ca_style style)
{
    if (!isfinite(value)) {
        ca_sheet_line(sheet, row, column, NULL, style);
        return;
    }
    worksheet_write_number(sheet->worksheet, (lxw_row_t)row, (lxw_col_t)column, value,
                           format_of(sheet->book, style));
    const char *decimals = style.number_format ? strchr(style.number_format, '.') : ".0000";
    double digits = fabs(value) < 10 ? 1 : log10(fabs(value)) + 1;
    fit(sheet, column, digits * 4 / 3 + (decimals ? (double)strcspn(decimals, "; ") : 0) + 1);
}

void ca_sheet_value(struct ca_sheet *sheet, size_t row, size_t column, struct ca_value value,
                    struct ca_style style)
{
    /* A workbook's numbers have 15 digits, too few for an epoch time. */
    if (value.kind == CA_VALUE_INT && fabs((double)value.integer) >= 1e15) {
        style.indent = 1; /* as a text, it would touch the number before it */
        ca_sheet_text(sheet, row, column,
                      ca_format(&sheet->book->arena, "%lld", (long long)value.integer), style);
    } else if (value.kind == CA_VALUE_INT || value.kind == CA_VALUE_REAL) {
        ca_sheet_number(sheet, row, column,
                        value.kind == CA_VALUE_INT ? (double)value.integer : value.real, style);
    } else {
        ca_sheet_text(sheet, row, column, value.kind == CA_VALUE_TEXT ? value.text : NULL, style);
    }
}

#define CORNERS(cells)                                                                             \
    (lxw_row_t)(cells).first_row, (lxw_col_t)(cells).first_column, (lxw_row_t)(cells).last_row,    \
        (lxw_col_t)(cells).last_column

void ca_sheet_merge(struct ca_sheet *sheet, struct ca_cells cells, struct ca_style style)
{
    /* With a format, every joined cell is written. Only a border needs that. */
    if (cells.last_row > cells.first_row || cells.last_column > cells.first_column)
        worksheet_merge_range(sheet->worksheet, CORNERS(cells), "",
                              style.border ? format_of(sheet->book, style) : NULL);
}

void ca_link_cell(struct ca_sheet *sheet, size_t row, size_t column, const struct ca_sheet *target,
                  size_t target_row)
{
    const char *place =
        ca_format(&sheet->book->arena, "internal:'%s'!A%zu", target->name, target_row + 1);
    worksheet_write_url(sheet->worksheet, (lxw_row_t)row, (lxw_col_t)column, place, NULL);
}

void ca_sheet_link(struct ca_sheet *sheet, size_t row, size_t column, const char *text,
                   const struct ca_sheet *target)
{
    ca_link_cell(sheet, row, column, target, 0);
    ca_sheet_text(sheet, row, column, text, CA_LINK);
}

void ca_sheet_width(struct ca_sheet *sheet, size_t column, double characters)
{
    width_of(sheet, column)->fixed = characters;
}

void ca_sheet_height(struct ca_sheet *sheet, size_t row, double points)
{
    if (row >= LXW_ROW_MAX)
        return;
    while (sheet->heights.count <= row)
        CA_PUSH(&sheet->book->arena, &sheet->heights, 0);
    sheet->heights.items[row] = points;
    worksheet_set_row(sheet->worksheet, (lxw_row_t)row, points, NULL);
}

void ca_sheet_freeze(struct ca_sheet *sheet, size_t rows, size_t columns)
{
    worksheet_freeze_panes(sheet->worksheet, (lxw_row_t)rows, (lxw_col_t)columns);
}

void ca_sheet_filter(struct ca_sheet *sheet, struct ca_cells cells)
{
    enum { BUTTON_WIDTH = 2 };
    worksheet_autofilter(sheet->worksheet, CORNERS(cells));
    for (size_t column = cells.first_column; column <= cells.last_column; column++)
        width_of(sheet, column)->fitted += BUTTON_WIDTH;
}

void ca_sheet_heat(struct ca_sheet *sheet, struct ca_cells cells)
{
    lxw_conditional_format scale = {.type = LXW_CONDITIONAL_3_COLOR_SCALE,
                                    .min_color = CA_HEAT_BAD,
                                    .mid_color = CA_HEAT_MIDDLE,
                                    .max_color = CA_HEAT_GOOD};
    worksheet_conditional_format_range(sheet->worksheet, CORNERS(cells), &scale);
}

void ca_sheet_shade(struct ca_sheet *sheet, struct ca_cells cells, double good, double bad)
{
    lxw_conditional_format scale = {.type = LXW_CONDITIONAL_3_COLOR_SCALE,
                                    .min_rule_type = LXW_CONDITIONAL_RULE_TYPE_NUMBER,
                                    .mid_rule_type = LXW_CONDITIONAL_RULE_TYPE_NUMBER,
                                    .max_rule_type = LXW_CONDITIONAL_RULE_TYPE_NUMBER,
                                    .min_value = fmin(good, bad),
                                    .mid_value = (good + bad) / 2,
                                    .max_value = fmax(good, bad),
                                    .min_color = good <= bad ? CA_HEAT_GOOD : CA_HEAT_BAD,
                                    .mid_color = CA_HEAT_MIDDLE,
                                    .max_color = good <= bad ? CA_HEAT_BAD : CA_HEAT_GOOD};
    if (good != bad)
        worksheet_conditional_format_range(sheet->worksheet, CORNERS(cells), &scale);
}

void ca_sheet_hide_grid(struct ca_sheet *sheet)
{
    worksheet_gridlines(sheet->worksheet, LXW_HIDE_ALL_GRIDLINES);
}

void ca_sheet_one_page(struct ca_sheet *sheet)
{
    worksheet_fit_to_pages(sheet->worksheet, 1, 1);
}

static void add_series(lxw_chart *chart, const struct ca_sheet_chart *spec, size_t column,
                       const char *label_format)
{
    const char *source = spec->source->name;
    struct ca_cells data = spec->data;
    size_t x_column = spec->is_paired ? column - 1 : data.first_column;
    struct ca_cells labels = {data.first_row + 1, x_column, data.last_row, x_column};
    struct ca_cells values = {data.first_row + 1, column, data.last_row, column};
    lxw_chart_series *series = ca_allocated(chart_add_series(chart, NULL, NULL));
    size_t number = (column - data.first_column - 1) / (1U + spec->is_paired);
    lxw_color_t color = spec->colors ? spec->colors[number] : ca_series_color(number);
    chart_series_set_name_range(series, source, (lxw_row_t)data.first_row, (lxw_col_t)column);
    chart_series_set_categories(series, source, CORNERS(labels));
    chart_series_set_values(series, source, CORNERS(values));
    if (spec->kind == CA_LOG_SCATTER && spec->are_points && spec->are_points[number]) {
        chart_series_set_line(series, &(lxw_chart_line){.none = true});
        chart_series_set_marker_type(series, LXW_CHART_MARKER_CIRCLE);
        chart_series_set_marker_line(series, &(lxw_chart_line){.color = color});
        chart_series_set_marker_fill(series, &(lxw_chart_fill){.color = color});
    } else if (spec->kind == CA_LINES || spec->kind == CA_LOG_SCATTER) {
        chart_series_set_line(series, &(lxw_chart_line){.color = color, .width = 1.25F});
    } else {
        chart_series_set_fill(series, &(lxw_chart_fill){.color = color});
    }
    if (label_format) {
        lxw_color_t ink = ca_is_dark(color) ? LXW_COLOR_WHITE : LXW_COLOR_BLACK;
        chart_series_set_labels(series);
        chart_series_set_labels_num_format(series, label_format);
        chart_series_set_labels_font(series, &(lxw_chart_font){.size = 9, .color = ink});
    }
}

/* libxlsxwriter reads a name that begins with = as a formula. */
static const char *plain_title(struct ca_book *book, const char *title)
{
    title = fit_for_xml(book, title);
    return title && title[0] == '=' ? ca_format(&book->arena, " %s", title) : title;
}

static void set_range(lxw_chart_axis *axis, struct ca_axis_range range)
{
    if (range.most > range.least) {
        chart_axis_set_min(axis, range.least);
        chart_axis_set_max(axis, range.most);
    }
}

void ca_sheet_chart(struct ca_sheet *sheet, size_t row, size_t column,
                    const struct ca_sheet_chart *chart)
{
    ca_sheet_chart_over(sheet, row, column, chart, (struct ca_chart_scale){0});
}

void ca_sheet_chart_over(struct ca_sheet *sheet, size_t row, size_t column,
                         const struct ca_sheet_chart *chart, struct ca_chart_scale scale)
{
    enum { NATURAL_WIDTH = 480, NATURAL_HEIGHT = 288, MOST_SERIES = 255, MOST_LEVEL_LABELS = 32 };
    static const uint8_t types[] = {[CA_STACKED_COLUMNS] = LXW_CHART_COLUMN_STACKED,
                                    [CA_COLUMNS] = LXW_CHART_COLUMN,
                                    [CA_BARS] = LXW_CHART_BAR,
                                    [CA_LINES] = LXW_CHART_LINE,
                                    [CA_STACKED_BARS] = LXW_CHART_BAR_STACKED,
                                    [CA_LOG_SCATTER] = LXW_CHART_SCATTER_STRAIGHT};
    bool is_turned = ca_is_turned(chart->kind);
    struct ca_cells data = chart->data;
    if (chart->kind >= CA_COUNT(types) || !types[chart->kind] || data.last_row <= data.first_row ||
        data.last_column <= data.first_column)
        return;
    lxw_chart *drawn = ca_allocated(workbook_add_chart(
        sheet->book->workbook, chart->is_paired ? LXW_CHART_SCATTER_STRAIGHT : types[chart->kind]));
    const char *label_format =
        ca_format(&sheet->book->arena, "[>=%.6f]%s;\"\"", scale.least_labelled,
                  scale.least_labelled < 1 ? "0.00" : "0.0");
    for (size_t at = data.first_column + 1;
         at <= CA_MIN(data.last_column, data.first_column + MOST_SERIES);
         at += 1U + chart->is_paired)
        add_series(drawn, chart, at, scale.least_labelled > 0 ? label_format : NULL);
    /* A bar chart's x axis, to libxlsxwriter, is the horizontal one. */
    lxw_chart_axis *labels = is_turned ? drawn->y_axis : drawn->x_axis;
    lxw_chart_axis *values = is_turned ? drawn->x_axis : drawn->y_axis;
    chart_title_set_name(drawn, plain_title(sheet->book, chart->title));
    chart_title_set_name_font(drawn, &(lxw_chart_font){.size = 12, .bold = true});
    chart_axis_set_name(labels, plain_title(sheet->book, chart->x_title));
    chart_axis_set_name(values, plain_title(sheet->book, chart->y_title));
    chart_axis_set_label_position(labels, LXW_CHART_AXIS_LABEL_POSITION_LOW);
    chart_axis_major_gridlines_set_line(values, &(lxw_chart_line){.color = 0xDDDDDD});
    chart_axis_major_gridlines_set_visible(labels, false);
    chart_axis_set_num_format(values, "General");
    chart_legend_set_position(drawn,
                              data.last_column > data.first_column + 1 || ca_is_stacked(chart->kind)
                                  ? LXW_CHART_LEGEND_BOTTOM
                                  : LXW_CHART_LEGEND_NONE);
    chart_set_series_gap(drawn, 40);
    if (chart->starts_at_zero)
        chart_axis_set_min(values, 0);
    set_range(labels, scale.x);
    set_range(values, scale.y);
    if (!is_turned && !chart->is_paired && data.last_row - data.first_row > MOST_LEVEL_LABELS)
        chart_axis_set_num_font(labels, &(lxw_chart_font){.size = 8, .rotation = -90});
    if (chart->kind == CA_LOG_SCATTER) {
        chart_axis_set_log_base(labels, 10);
        chart_axis_set_log_base(values, 10);
        chart_axis_set_label_position(values, LXW_CHART_AXIS_LABEL_POSITION_LOW);
    }
    if (is_turned) { /* the scale would go to the top with the first label */
        chart_axis_set_reverse(labels);
        chart_axis_set_interval_unit(labels, 1);
        /* Given an angle, which here is level, LibreOffice shows every label too. */
        chart_axis_set_num_font(labels, &(lxw_chart_font){.size = 9, .rotation = 360});
        chart_axis_set_label_position(values, LXW_CHART_AXIS_LABEL_POSITION_HIGH);
    }
    lxw_chart_options size = {.x_scale = (chart->width ? chart->width : 900.0) / NATURAL_WIDTH,
                              .y_scale = (chart->height ? chart->height : 360.0) / NATURAL_HEIGHT};
    worksheet_insert_chart_opt(sheet->worksheet, (lxw_row_t)row, (lxw_col_t)column, drawn, &size);
}
