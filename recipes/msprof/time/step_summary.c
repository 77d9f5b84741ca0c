#include "msprof/time/step_summary.h"

enum { MOST_PARTS = 8, WHOLE = MOST_PARTS };

struct rank_mean {
    int32_t rank;
    double sums[WHOLE + 1], rows;
};

static double mean_ms(const struct rank_mean *rank, size_t part)
{
    return rank->sums[part] / rank->rows / 1e3;
}

static double mean_over_ranks(const struct ca_map *ranks, size_t part)
{
    double sum = 0;
    CA_MAP_EACH (const struct rank_mean, rank, ranks)
        sum += mean_ms(rank, part);
    return sum / (double)ranks->values.count;
}

static void add_part(struct ca_grid *grid, const struct ca_map *ranks, size_t part,
                     const char *title)
{
    const struct rank_mean *least = ranks->values.items[0], *most = least;
    CA_MAP_EACH (const struct rank_mean, rank, ranks) {
        least = mean_ms(rank, part) < mean_ms(least, part) ? rank : least;
        most = mean_ms(rank, part) > mean_ms(most, part) ? rank : most;
    }
    double mean = mean_over_ranks(ranks, part), whole = mean_over_ranks(ranks, WHOLE);
    if (CA_KNOWN(mean))
        CA_GRID_ROW(grid, {ca_translate(title)}, CA_NUMBER(mean),
                    CA_NUMBER(mean <= whole ? ca_ratio(mean, whole) : CA_NULL_REAL),
                    CA_NUMBER(mean_ms(least, part)), CA_NUMBER(least->rank),
                    CA_NUMBER(mean_ms(most, part)), CA_NUMBER(most->rank));
}

static struct ca_map add_up_ranks(struct ca_job *job, const struct ca_table *table,
                                  const struct step_part *parts)
{
    const struct ca_column *ids = ca_find_column(table, "rank"), *columns[MOST_PARTS];
    size_t count = 0;
    for (; count < MOST_PARTS && parts[count].title; count++)
        columns[count] = ca_find_column(table, parts[count].field);
    struct ca_map ranks = CA_MAP(ca_scratch(job), struct rank_mean);
    struct ca_rows rows = ca_job_rows(job, table);
    for (size_t i = 0; i < rows.count; i++) {
        int32_t id = (int32_t)ca_cell(ids, ca_row(rows, i)).integer;
        struct rank_mean *rank = ca_map_put(&ranks, CA_KEY(id));
        rank->rank = id;
        rank->rows++;
        for (size_t part = 0; part < count; part++) {
            double us = ca_cell(columns[part], ca_row(rows, i)).real;
            rank->sums[part] += us;
            rank->sums[WHOLE] += parts[part].is_aside ? 0 : us;
        }
    }
    return ranks;
}

void summarise_steps(struct ca_job *job, const struct ca_table *table,
                     const struct step_part *parts, const char *note)
{
    struct ca_map ranks = add_up_ranks(job, table, parts);
    if (!ranks.values.count)
        return;
    enum { WITHOUT_EXTREMES = 3 };
    const struct ca_grid_column columns[] = {{CA_T("Per step")},
                                             {CA_T("Mean"), CA_UNIT_MS},
                                             {CA_T("Share"), CA_UNIT_SHARE},
                                             {CA_T("Least"), CA_UNIT_MS},
                                             {CA_T("On rank")},
                                             {CA_T("Most"), CA_UNIT_MS},
                                             {CA_T("On rank")}};
    struct ca_grid *grid = ca_say_grid(
        job, NULL, columns, ranks.values.count > 1 ? CA_COUNT(columns) : WITHOUT_EXTREMES);
    size_t part = 0;
    for (; parts[part].title && !parts[part].is_aside; part++)
        add_part(grid, &ranks, part, parts[part].title);
    add_part(grid, &ranks, WHOLE, CA_WORDS("their sum"));
    for (; parts[part].title; part++)
        add_part(grid, &ranks, part, parts[part].title);
    ca_say_note(job, "%s", note);
}
