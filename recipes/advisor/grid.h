/* A small table whose columns are chosen at run time: the body of a detail sheet. */
#ifndef RECIPES_ADVISOR_GRID_H
#define RECIPES_ADVISOR_GRID_H

#include <clusteran/recipe.h>

struct adv_grid {
    struct ca_arena *arena;
    ca_str_vec headers;
    CA_VEC(struct ca_value) cells; /* row by row */
    size_t left_out;               /* rows that were cut from the end */
};

/* `headers` are separated by "|". */
struct adv_grid adv_grid(struct ca_arena *arena, const char *headers);
/* Cells beyond `count` are empty. */
void adv_add_row(struct adv_grid *grid, const struct ca_value *cells, size_t count);
#define ADV_ROW(grid, ...)                                                                         \
    adv_add_row(grid, (const struct ca_value[]){__VA_ARGS__},                                      \
                sizeof((struct ca_value[]){__VA_ARGS__}) / sizeof(struct ca_value))

static inline size_t adv_row_count(const struct adv_grid *grid)
{
    return grid->headers.count ? grid->cells.count / grid->headers.count : 0;
}

static inline struct ca_value *adv_row(const struct adv_grid *grid, size_t row)
{
    return grid->cells.items + row * grid->headers.count;
}

static inline struct ca_value text_cell(const char *text)
{
    return (struct ca_value){text ? CA_VALUE_TEXT : CA_VALUE_NULL, .text = text};
}

static inline struct ca_value whole_cell(int64_t value)
{
    bool is_known = value != CA_NULL64 && value != CA_NULL32;
    return (struct ca_value){is_known ? CA_VALUE_INT : CA_VALUE_NULL, value, (double)value};
}

static inline struct ca_value real_cell(double value, int decimals)
{
    return (struct ca_value){isfinite(value) ? CA_VALUE_REAL : CA_VALUE_NULL,
                             .real = isfinite(value) ? ca_round_even(value, decimals) : 0};
}

static inline struct ca_value us_cell(ca_ns time)
{
    return real_cell(ca_us(time), 3);
}

/* The position of a header, or the number of columns. */
size_t adv_column(const struct adv_grid *grid, const char *header);
/* Puts the rows with the greatest number in that column first. Stable. */
void adv_sort_by(struct adv_grid *grid, const char *header);
/* Appends rows under the headers of the same name; `ranks`, if any, fills a last column. */
void adv_append_grid(struct adv_grid *grid, const struct adv_grid *more, const char *ranks);

/* At most `most_rows` of it as bytes without pointers, and back. */
struct ca_text adv_pack_grid(const struct adv_grid *grid, size_t most_rows);
struct adv_grid adv_unpack_grid(struct ca_arena *arena, struct ca_text bytes);

#endif
