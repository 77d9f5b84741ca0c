#include "report/document.h"

#include "base/utf8.h"
#include "report/wording.h"

#include <internal/sheets.h>

/* In bytes. The name of a templated kernel can fill a page. */
enum { LONGEST_CELL = 160 };

/* A text may quote a name that was cut in the middle of a character. */
const char *ca_keep_words(struct ca_arena *arena, const char *text)
{
    if (!text)
        return NULL;
    struct ca_buffer mended = {.arena = arena};
    ca_put_mended(&mended, ca_text_of(text));
    return ca_buffer_text(&mended);
}

static void keep_all(struct ca_arena *arena, const char **const *texts)
{
    for (; *texts; texts++)
        **texts = ca_keep_words(arena, **texts);
}

#define KEEP(arena, ...) keep_all(arena, (const char **const[]){__VA_ARGS__, NULL})

static ca_i32_vec keep_numbers(struct ca_arena *arena, ca_i32_vec numbers)
{
    ca_i32_vec kept = {0};
    CA_FOR (number, &numbers)
        CA_PUSH(arena, &kept, *number);
    return kept;
}

const struct ca_quantity *ca_keep_quantity(struct ca_arena *arena,
                                           const struct ca_quantity *quantity)
{
    struct ca_quantity *kept = ca_copy(arena, quantity, sizeof *kept);
    KEEP(arena, &kept->id, &kept->label, &kept->remark);
    return kept;
}

const struct ca_finding *ca_keep_finding(struct ca_arena *arena, const struct ca_finding *finding)
{
    struct ca_finding *kept = ca_copy(arena, finding, sizeof *kept);
    KEEP(arena, &kept->cause, &kept->title, &kept->gain_remark, &kept->confidence, &kept->priority,
         &kept->evidence, &kept->source, &kept->advice, &kept->detail);
    kept->title = ca_or(kept->title, ca_or(kept->cause, ""));
    kept->ranks = keep_numbers(arena, finding->ranks);
    kept->steps = keep_numbers(arena, finding->steps);
    return kept;
}

const struct ca_chart *ca_keep_chart(struct ca_arena *arena, const struct ca_chart *chart)
{
    struct ca_chart *kept = ca_copy(arena, chart, sizeof *kept);
    KEEP(arena, &kept->title, &kept->x, &kept->y, &kept->values, &kept->unit, &kept->label,
         &kept->color, &kept->note);
    return kept;
}

struct ca_grid *ca_new_grid(struct ca_arena *arena, const char *title,
                            const struct ca_grid_column *columns, size_t count)
{
    struct ca_grid *grid = CA_NEW(arena, struct ca_grid, 1);
    *grid = (struct ca_grid){arena, ca_keep_words(arena, title), .limit = SIZE_MAX};
    for (size_t i = 0; i < count; i++) {
        struct ca_grid_column column = columns[i];
        column.label = ca_keep_words(arena, ca_or(column.label, ""));
        CA_PUSH(arena, &grid->columns, column);
    }
    return grid;
}

void ca_grid_row(struct ca_grid *grid, const struct ca_grid_cell *cells, size_t count)
{
    for (size_t i = 0; i < grid->columns.count; i++) {
        struct ca_grid_cell cell = i < count ? cells[i] : (struct ca_grid_cell){0};
        if (cell.text)
            cell.text =
                ca_keep_words(grid->arena, ca_shortened(grid->arena, cell.text, LONGEST_CELL));
        CA_PUSH(grid->arena, &grid->cells, cell);
    }
}

void ca_grid_limit(struct ca_grid *grid, size_t rows, const char *table)
{
    grid->limit = rows;
    grid->rest = ca_keep_words(grid->arena, table);
}

void ca_box_grid(struct ca_grid *grid)
{
    grid->is_boxed = true;
}

static bool is_empty_column(const struct ca_grid *grid, size_t column)
{
    for (size_t row = 0; row < ca_shown_rows(grid); row++) {
        const struct ca_grid_cell *cell = ca_grid_at(grid, row, column);
        if (cell->is_number ? isfinite(cell->number) : cell->text && *cell->text)
            return false;
    }
    return column > 0 && !grid->is_boxed;
}

const struct ca_grid *ca_without_empty_columns(const struct ca_grid *grid)
{
    struct ca_grid *kept = ca_new_grid(grid->arena, grid->title, NULL, 0);
    ca_grid_limit(kept, grid->limit, grid->rest);
    kept->is_boxed = grid->is_boxed;
    bool *is_empty = CA_NEW(grid->arena, bool, grid->columns.count);
    for (size_t i = 0; i < grid->columns.count; i++)
        if (!(is_empty[i] = is_empty_column(grid, i)))
            CA_PUSH(grid->arena, &kept->columns, grid->columns.items[i]);
    for (size_t i = 0; kept->columns.count && i < grid->cells.count; i++)
        if (!is_empty[i % grid->columns.count])
            CA_PUSH(grid->arena, &kept->cells, grid->cells.items[i]);
    return kept;
}

bool ca_is_number_column(const struct ca_grid *grid, size_t column)
{
    for (size_t row = 0; row < ca_shown_rows(grid); row++)
        if (ca_grid_at(grid, row, column)->is_number)
            return true;
    return false;
}

const char *ca_grid_rest(struct ca_arena *arena, const struct ca_grid *grid)
{
    size_t left = ca_grid_rows(grid) - ca_shown_rows(grid);
    if (!left)
        return NULL;
    return grid->rest ? ca_format(arena, CA_T("The table %s has %zu more."), grid->rest, left)
                      : ca_format(arena, CA_T("%zu more are left out."), left);
}

const char *ca_gain_text(struct ca_arena *arena, const struct ca_finding *finding)
{
    if (!ca_is_priced(finding))
        return NULL;
    const char *time = ca_quantity_text(arena, finding->gain_us, CA_UNIT_US);
    const char *gain = finding->gain_is_bound ? ca_format(arena, CA_T("at most %s a step"), time)
                                              : ca_format(arena, CA_T("%s a step"), time);
    if (!CA_KNOWN(finding->gain_share) || finding->gain_share == 0)
        return gain;
    return ca_format(arena, CA_T("%s (%s)"), gain,
                     ca_quantity_text(arena, finding->gain_share, CA_UNIT_SHARE));
}

const char *ca_tags_text(struct ca_arena *arena, const struct ca_finding *finding)
{
    static const struct {
        const char *level, *priority, *confidence;
    } levels[] = {
        {"high", CA_WORDS("high priority"), CA_WORDS("high confidence")},
        {"medium", CA_WORDS("medium priority"), CA_WORDS("medium confidence")},
        {"low", CA_WORDS("low priority"), CA_WORDS("low confidence")},
    };
    struct ca_buffer text = {.arena = arena};
    if (finding->cause && !ca_starts_with(finding->title, finding->cause))
        ca_put(&text, finding->cause);
    for (size_t i = 0; i < CA_COUNT(levels); i++)
        if (ca_same_text(finding->priority, levels[i].level))
            ca_put_item(&text, CA_T(", "), ca_translate(levels[i].priority));
    for (size_t i = 0; i < CA_COUNT(levels); i++)
        if (ca_same_text(finding->confidence, levels[i].level))
            ca_put_item(&text, CA_T(", "), ca_translate(levels[i].confidence));
    return ca_buffer_text(&text);
}

ca_finding_parts ca_parts_of(struct ca_arena *arena, const struct ca_finding *finding)
{
    struct ca_buffer gain = {.arena = arena};
    ca_put(&gain, ca_gain_text(arena, finding));
    if (finding->gain_remark && *finding->gain_remark)
        ca_put_item(&gain, CA_T("; "), finding->gain_remark);
    const struct ca_finding_part all[] = {
        {CA_T("Gain"), ca_buffer_text(&gain)},
        {CA_T("Evidence"), finding->evidence},
        {CA_T("Source"), finding->source},
        {CA_T("Next"), finding->advice},
    };
    ca_finding_parts parts = {0};
    for (size_t i = 0; i < CA_COUNT(all); i++)
        if (all[i].text && *all[i].text)
            CA_PUSH(arena, &parts, all[i]);
    return parts;
}
