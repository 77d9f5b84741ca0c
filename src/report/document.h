/* The blocks that recipes say (clusteran/report.h), as the renderers read them. */
#ifndef CA_REPORT_DOCUMENT_H
#define CA_REPORT_DOCUMENT_H

#include <clusteran/recipe.h>

struct ca_store;

enum ca_block_kind {
    CA_PARAGRAPH,
    CA_SUBHEADING,
    CA_REMARK, /* a note */
    CA_QUANTITY,
    CA_FINDING,
    CA_GRID,
    CA_FIGURE,
};

struct ca_grid {
    struct ca_arena *arena;
    const char *title; /* may be NULL */
    CA_VEC(struct ca_grid_column) columns;
    CA_VEC(struct ca_grid_cell) cells; /* row after row */
    size_t limit;                      /* rows to show */
    const char *rest;                  /* the table that has them all, or NULL */
    bool is_boxed;
};

struct ca_block {
    enum ca_block_kind kind;
    union {
        const char *text;
        const struct ca_quantity *quantity;
        const struct ca_finding *finding;
        const struct ca_grid *grid;
        const struct ca_chart *chart;
    };
    const struct ca_store *data; /* a figure's rows, once the run is over */
    enum ca_audience audience;
};

typedef CA_VEC(struct ca_block) ca_block_list;

static inline bool ca_is_text_block(const struct ca_block *block)
{
    return block->kind <= CA_REMARK;
}

/* Copies that live in `arena`, with any text that is not UTF-8 mended. */
const char *ca_keep_words(struct ca_arena *arena, const char *text);
const struct ca_quantity *ca_keep_quantity(struct ca_arena *arena,
                                           const struct ca_quantity *quantity);
const struct ca_finding *ca_keep_finding(struct ca_arena *arena, const struct ca_finding *finding);
const struct ca_chart *ca_keep_chart(struct ca_arena *arena, const struct ca_chart *chart);
struct ca_grid *ca_new_grid(struct ca_arena *arena, const char *title,
                            const struct ca_grid_column *columns, size_t count);

static inline size_t ca_grid_rows(const struct ca_grid *grid)
{
    return grid->columns.count ? grid->cells.count / grid->columns.count : 0;
}

static inline size_t ca_shown_rows(const struct ca_grid *grid)
{
    return CA_MIN(ca_grid_rows(grid), grid->limit);
}

static inline const struct ca_grid_cell *ca_grid_at(const struct ca_grid *grid, size_t row,
                                                    size_t column)
{
    return &grid->cells.items[row * grid->columns.count + column];
}

/* A copy without the columns that show nothing. A grid in msprof-analyze's form keeps them. */
const struct ca_grid *ca_without_empty_columns(const struct ca_grid *grid);
/* Whether a column holds numbers, which are set flush right. */
bool ca_is_number_column(const struct ca_grid *grid, size_t column);
/* Tells of the rows past the limit; NULL if there are none. */
const char *ca_grid_rest(struct ca_arena *arena, const struct ca_grid *grid);

static inline bool ca_is_priced(const struct ca_finding *finding)
{
    return CA_KNOWN(finding->gain_us) && finding->gain_us != 0;
}

/* "at most 12.3 ms a step (4.1%)"; NULL if it has no price. */
const char *ca_gain_text(struct ca_arena *arena, const struct ca_finding *finding);
/* "slow_host, high priority, low confidence", as far as it states them. */
const char *ca_tags_text(struct ca_arena *arena, const struct ca_finding *finding);

/* What every form shows below a finding's title. */
struct ca_finding_part {
    const char *label, *text;
};
typedef CA_VEC(struct ca_finding_part) ca_finding_parts;
/* Those that it has of its gain, evidence, source and advice. */
ca_finding_parts ca_parts_of(struct ca_arena *arena, const struct ca_finding *finding);

#endif
