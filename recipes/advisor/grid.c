#include "advisor/grid.h"

struct adv_grid adv_grid(struct ca_arena *arena, const char *headers)
{
    struct adv_grid grid = {arena};
    for (struct ca_text rest = ca_text_of(headers), header; ca_split(&rest, '|', &header);)
        CA_PUSH(arena, &grid.headers, ca_text_copy(arena, header));
    return grid;
}

void adv_add_row(struct adv_grid *grid, const struct ca_value *cells, size_t count)
{
    for (size_t i = 0; i < grid->headers.count; i++)
        CA_PUSH(grid->arena, &grid->cells, i < count ? cells[i] : text_cell(NULL));
}

size_t adv_column(const struct adv_grid *grid, const char *header)
{
    size_t column = 0;
    while (column < grid->headers.count && !ca_same_text(grid->headers.items[column], header))
        column++;
    return column;
}

#define PLACE_COLUMNS(COL)                                                                         \
    COL(f64, value, "What to sort by")                                                             \
    COL(i64, row, "Where the row was")
CA_TABLE(place, PLACE_COLUMNS);

void adv_sort_by(struct adv_grid *grid, const char *header)
{
    size_t count = adv_row_count(grid), column = adv_column(grid, header);
    struct place *places = CA_NEW(grid->arena, struct place, count);
    for (size_t row = 0; row < count; row++)
        places[row] = (struct place){adv_row(grid, row)[column].real, (int64_t)row};
    ca_sort_rows(&place_table, places, count, "-value");
    struct adv_grid sorted = {grid->arena, grid->headers, .left_out = grid->left_out};
    for (size_t row = 0; row < count; row++)
        adv_add_row(&sorted, adv_row(grid, (size_t)places[row].row), grid->headers.count);
    *grid = sorted;
}

static void add_columns(struct adv_grid *grid, const ca_str_vec *headers, bool has_ranks)
{
    struct adv_grid wider = {grid->arena, .left_out = grid->left_out};
    size_t kept = adv_column(grid, "ranks");
    for (size_t i = 0; i < kept; i++)
        CA_PUSH(grid->arena, &wider.headers, grid->headers.items[i]);
    CA_FOR (header, headers)
        if (adv_column(&wider, *header) == wider.headers.count)
            CA_PUSH(grid->arena, &wider.headers, *header);
    if (has_ranks || kept < grid->headers.count)
        CA_PUSH(grid->arena, &wider.headers, "ranks");
    for (size_t row = 0; row < adv_row_count(grid); row++) {
        adv_add_row(&wider, adv_row(grid, row), kept);
        if (kept < grid->headers.count)
            adv_row(&wider, row)[wider.headers.count - 1] = adv_row(grid, row)[kept];
    }
    *grid = wider;
}

void adv_append_grid(struct adv_grid *grid, const struct adv_grid *more, const char *ranks)
{
    add_columns(grid, &more->headers, ranks != NULL);
    for (size_t row = 0; row < adv_row_count(more); row++) {
        adv_add_row(grid, NULL, 0);
        struct ca_value *cells = adv_row(grid, adv_row_count(grid) - 1);
        for (size_t i = 0; i < more->headers.count; i++)
            cells[adv_column(grid, more->headers.items[i])] = adv_row(more, row)[i];
        if (ranks)
            cells[grid->headers.count - 1] = text_cell(ranks);
    }
    grid->left_out += more->left_out;
}

/* A cell is its kind, then a text with its NUL or a double. */
static void pack_cell(struct ca_buffer *out, struct ca_value cell)
{
    ca_put_char(out, (char)cell.kind);
    if (cell.kind == CA_VALUE_TEXT)
        ca_put_bytes(out, cell.text, strlen(cell.text) + 1);
    else if (cell.kind != CA_VALUE_NULL)
        ca_put_bytes(out, &cell.real, sizeof cell.real);
}

static struct ca_value unpack_cell(const char **at)
{
    struct ca_value cell = {(unsigned char)*(*at)++};
    if (cell.kind == CA_VALUE_TEXT) {
        cell.text = *at;
        *at += strlen(*at) + 1;
    } else if (cell.kind != CA_VALUE_NULL) {
        memcpy(&cell.real, *at, sizeof cell.real);
        cell.integer = cell.kind == CA_VALUE_INT ? llround(cell.real) : 0;
        *at += sizeof cell.real;
    }
    return cell;
}

struct ca_text adv_pack_grid(const struct adv_grid *grid, size_t most_rows)
{
    struct ca_buffer out = {.arena = grid->arena};
    size_t rows = CA_MIN(adv_row_count(grid), most_rows);
    pack_cell(&out, whole_cell((int64_t)(grid->left_out + adv_row_count(grid) - rows)));
    pack_cell(&out, whole_cell((int64_t)grid->headers.count));
    CA_FOR (header, &grid->headers)
        pack_cell(&out, text_cell(*header));
    for (size_t i = 0; i < rows * grid->headers.count; i++)
        pack_cell(&out, grid->cells.items[i]);
    return (struct ca_text){out.data, out.len};
}

struct adv_grid adv_unpack_grid(struct ca_arena *arena, struct ca_text bytes)
{
    const char *at = bytes.ptr;
    struct adv_grid grid = {arena, .left_out = (size_t)unpack_cell(&at).integer};
    for (int64_t left = unpack_cell(&at).integer; left > 0; left--)
        CA_PUSH(arena, &grid.headers, unpack_cell(&at).text);
    while (at < bytes.ptr + bytes.len)
        CA_PUSH(arena, &grid.cells, unpack_cell(&at));
    return grid;
}
