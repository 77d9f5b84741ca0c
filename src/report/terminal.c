#include "report/terminal.h"

#include "base/log.h"
#include "report/quantity.h"
#include "report/report.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum { USUAL_WIDTH = 100, LEAST_WIDTH = 40, LEAST_TEXT_COLUMN = 16, GUTTER = 2 };

struct screen {
    struct ca_arena *arena;
    size_t width, findings;
    ca_str_vec lines;
};

size_t ca_terminal_width(void)
{
    int64_t asked;
    struct winsize window;
    if (ca_parse_int(ca_text_of(getenv("COLUMNS")), &asked))
        return (size_t)CA_MAX(asked, LEAST_WIDTH);
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col >= LEAST_WIDTH)
        return CA_MIN(window.ws_col, USUAL_WIDTH);
    return USUAL_WIDTH;
}

static size_t width_of(const char *text)
{
    return ca_display_width(ca_text_of(text));
}

static struct ca_text character_at(const char *at)
{
    size_t size = 1;
    while ((at[size] & 0xC0) == 0x80)
        size++;
    return (struct ca_text){at, size};
}

static bool is_one_of(struct ca_text character, const char *marks)
{
    return memmem(marks, strlen(marks), character.ptr, character.len) != NULL;
}

/* Breaks at a blank, or else between Chinese characters, or else wherever the line is full. */
static size_t line_size(const char *text, size_t width)
{
    size_t size = 0, used = 0, gap = 0;
    for (bool was_wide = false, has_opened = false; text[size] && text[size] != '\n';) {
        struct ca_text character = character_at(text + size);
        size_t columns = character.len == 1 ? 1 : ca_display_width(character);
        if (text[size] == ' ' ||
            ((was_wide || columns > 1) && !has_opened && !is_one_of(character, "，。；：、）”")))
            gap = size;
        if (used + columns > width && size)
            return gap ? gap : size;
        was_wide = columns > 1;
        has_opened = character.len > 1 && is_one_of(character, "（“");
        used += columns;
        size += character.len;
    }
    return size;
}

static const char *next_line(const char *end)
{
    return end + (*end == '\n' || *end == ' ');
}

size_t ca_line_count(const char *text, size_t width)
{
    size_t lines = 0;
    for (; text && *text; lines++)
        text = next_line(text + line_size(text, width));
    return lines;
}

ca_str_vec ca_wrap(struct ca_arena *arena, const char *text, size_t width)
{
    ca_str_vec lines = {0};
    while (text && *text) {
        size_t size = line_size(text, width);
        CA_PUSH(arena, &lines, ca_text_copy(arena, (struct ca_text){text, size}));
        text = next_line(text + size);
    }
    return lines;
}

static const char *padded(struct ca_arena *arena, const char *text, size_t width)
{
    return ca_format(arena, "%s%*s", text, (int)(width - CA_MIN(width_of(text), width)), "");
}

/* Later lines hang below the end of `lead`. */
static void put(struct screen *screen, const char *lead, const char *text)
{
    size_t indent = width_of(lead);
    size_t room = screen->width - CA_MIN(indent, screen->width - LEAST_TEXT_COLUMN);
    ca_str_vec lines = ca_wrap(screen->arena, text, room);
    CA_FOR (line, &lines)
        CA_PUSH(screen->arena, &screen->lines,
                ca_format(screen->arena, "%s%s",
                          padded(screen->arena, line == lines.items ? lead : "", indent), *line));
}

static void leave_gap(struct screen *screen)
{
    if (screen->lines.count && *screen->lines.items[screen->lines.count - 1])
        CA_PUSH(screen->arena, &screen->lines, "");
}

static void put_finding(struct screen *screen, const struct ca_finding *finding)
{
    struct ca_arena *arena = screen->arena;
    const char *number = ca_format(arena, "%zu. ", ++screen->findings);
    struct ca_buffer title = {.arena = arena};
    const char *tags = ca_tags_text(arena, finding), *gain = ca_gain_text(arena, finding);
    ca_put(&title, finding->title);
    if (finding->is_brief && gain)
        ca_put_item(&title, CA_T(": "), gain);
    if (*tags)
        ca_printf(&title, " [%s]", tags);
    put(screen, number, ca_buffer_text(&title));
    if (finding->is_brief)
        return;
    ca_finding_parts parts = ca_parts_of(arena, finding);
    size_t label_width = width_of(CA_T("Evidence"));
    CA_FOR (part, &parts)
        label_width = CA_MAX(label_width, width_of(part->label));
    CA_FOR (part, &parts)
        put(screen,
            ca_format(arena, "%*s%s", (int)strlen(number), "",
                      padded(arena, part->label, label_width + GUTTER)),
            part->text);
}

/* A text that is too wide loses its end. */
static const char *fitted(struct ca_arena *arena, const char *text, size_t width)
{
    static const char ellipsis[] = "...";
    if (width_of(text) <= width)
        return text;
    size_t size = 0;
    for (size_t used = strlen(ellipsis);;) {
        struct ca_text character = character_at(text + size);
        used += ca_display_width(character);
        if (used > width)
            return ca_format(arena, "%.*s%s", (int)size, text, ellipsis);
        size += character.len;
    }
}

struct column {
    ca_str_vec texts; /* the label, then the cells */
    size_t width;
    bool is_number;
};

static struct column column_of(struct ca_arena *arena, const struct ca_grid *grid, size_t at)
{
    struct column column = {.is_number = ca_is_number_column(grid, at)};
    struct ca_scale scale = ca_column_scale(grid, at);
    CA_PUSH(arena, &column.texts, ca_column_label(arena, grid, at));
    for (size_t row = 0; row < ca_shown_rows(grid); row++) {
        const struct ca_grid_cell *cell = ca_grid_at(grid, row, at);
        CA_PUSH(arena, &column.texts,
                ca_format(arena, "%*s%s", 2 * cell->depth, "", ca_grid_text(arena, cell, scale)));
    }
    CA_FOR (text, &column.texts)
        column.width = CA_MAX(column.width, width_of(*text));
    return column;
}

/* The widest columns of text give way until the grid fits. */
static void narrow(struct column *columns, size_t count, size_t room)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += GUTTER + columns[i].width;
    while (total > room) {
        struct column *widest = NULL;
        for (struct column *column = columns; column < columns + count; column++)
            if (!column->is_number && column->width > (widest ? widest->width : LEAST_TEXT_COLUMN))
                widest = column;
        if (!widest)
            return;
        widest->width--;
        total--;
    }
}

static void put_boxed(struct screen *screen, const struct column *columns, size_t count)
{
    struct ca_arena *arena = screen->arena;
    struct ca_buffer rule = {.arena = arena};
    for (size_t at = 0; at < count; at++)
        for (size_t i = 0; i < columns[at].width + 3; i++)
            ca_put_char(&rule, i ? '-' : '+');
    ca_put_char(&rule, '+');
    for (size_t row = 0; row < columns->texts.count; row++) {
        struct ca_buffer line = {.arena = arena};
        for (size_t at = 0; at < count; at++) {
            const char *text = columns[at].texts.items[row];
            int room = (int)(columns[at].width - width_of(text));
            ca_printf(&line, "| %*s%s%*s ", at ? room : 0, "", text, at ? 0 : room, "");
        }
        ca_put_char(&line, '|');
        if (row < 2)
            CA_PUSH(arena, &screen->lines, ca_buffer_text(&rule));
        CA_PUSH(arena, &screen->lines, ca_buffer_text(&line));
    }
    CA_PUSH(arena, &screen->lines, ca_buffer_text(&rule));
}

static void put_grid(struct screen *screen, const struct ca_grid *grid)
{
    struct ca_arena *arena = screen->arena;
    size_t count = grid->columns.count;
    struct column *columns = CA_NEW(arena, struct column, count);
    for (size_t i = 0; i < count; i++)
        columns[i] = column_of(arena, grid, i);
    if (grid->is_boxed)
        leave_gap(screen);
    put(screen, "", grid->title);
    if (grid->is_boxed) {
        put_boxed(screen, columns, count);
        return;
    }
    narrow(columns, count, screen->width);
    for (size_t row = 0; row <= ca_shown_rows(grid); row++) {
        struct ca_buffer line = {.arena = arena};
        for (const struct column *column = columns; column < columns + count; column++) {
            const char *text = fitted(arena, column->texts.items[row], column->width);
            int room = (int)(column->width - width_of(text));
            ca_printf(&line, "%*s%s%*s", GUTTER + (column->is_number ? room : 0), "", text,
                      column->is_number ? 0 : room, "");
        }
        while (line.len && line.data[line.len - 1] == ' ')
            line.len--;
        CA_PUSH(arena, &screen->lines, ca_buffer_text(&line));
    }
    put(screen, "  ", ca_grid_rest(arena, grid));
}

static void put_block(struct screen *screen, const struct ca_block *block)
{
    switch (block->kind) {
    case CA_SUBHEADING:
        leave_gap(screen);
        put(screen, "", block->text);
        break;
    case CA_PARAGRAPH:
    case CA_REMARK:
        if (!*block->text)
            leave_gap(screen);
        put(screen, "", block->text);
        break;
    case CA_QUANTITY:
        put(screen, "", ca_quantity_sentence(screen->arena, block->quantity));
        break;
    case CA_FINDING:
        put_finding(screen, block->finding);
        break;
    case CA_GRID:
        if (ca_grid_rows(block->grid))
            put_grid(screen, block->grid);
        break;
    case CA_FIGURE:
        break;
    }
}

static bool is_full_finding(const struct ca_block *block)
{
    return block->kind == CA_FINDING && !block->finding->is_brief;
}

ca_str_vec ca_text_lines(struct ca_arena *arena, const ca_block_list *blocks, size_t width)
{
    struct screen screen = {arena, width};
    const struct ca_block *last = NULL;
    CA_FOR (block, blocks) {
        if (block->kind == CA_FIGURE || block->audience == CA_FILES_ONLY)
            continue;
        if (last && last->kind != CA_SUBHEADING &&
            (is_full_finding(block) || is_full_finding(last)))
            leave_gap(&screen);
        put_block(&screen, block);
        last = block;
    }
    return screen.lines;
}

static void print_files(struct ca_arena *arena, const struct ca_output *output)
{
    enum { MOST_LISTED = 12 };
    size_t count = output->staged.count, listed = 0;
    if (count)
        ca_print_line(stdout, ca_format(arena, CA_T("\nWrote to %s"), output->directory));
    /* Where not all can be named, those at the top of the directory come first. */
    for (int depth = 0; depth < 2; depth++)
        CA_FOR (name, &output->staged)
            if (listed < MOST_LISTED && depth == (count > MOST_LISTED && strchr(*name, '/'))) {
                ca_print_line(stdout, ca_format(arena, "  %s", *name));
                listed++;
            }
    if (count > listed)
        ca_print_line(stdout, ca_format(arena, CA_T("  and %zu more files"), count - listed));
}

void ca_print_document(const struct ca_document *document, const struct ca_output *output)
{
    struct ca_arena arena = {0};
    CA_FOR (line, &document->opening)
        ca_print_line(stdout, *line);
    CA_FOR (chapter, &document->chapters) {
        ca_str_vec lines = ca_text_lines(&arena, &chapter->blocks, ca_terminal_width() - GUTTER);
        if (lines.count)
            ca_print_line(stdout, ca_format(&arena, "\n%s", chapter->title));
        CA_FOR (line, &lines)
            ca_print_line(stdout, **line ? ca_format(&arena, "  %s", *line) : "");
    }
    print_files(&arena, output);
    ca_arena_free(&arena);
}
