#include "msprof/statistics/durations.h"

#include "common/rows.h"

#include <internal/spare_threads.h>

enum { HEADLINES_SHOWN = 5 };

CA_DEFINE_TABLE(stats_run, STATS_RUN_COLUMNS);
CA_DEFINE_TABLE(stats_headline, STATS_HEADLINE_COLUMNS);

static void complete_sample(void *samples, size_t item, size_t thread)
{
    struct stats_sample *sample = ((struct ca_map *)samples)->values.items[item];
    (void)thread;
    sample->stats = ca_stats_of(sample->durations.items, sample->durations.count);
}

void stats_complete(struct ca_job *job, struct ca_map *samples)
{
    ca_share_items(job, samples->values.count, complete_sample, samples);
}

void stats_keep_run(struct ca_job *job, const struct ca_table *runs, struct stats_run run,
                    const struct stats_sample *sample)
{
    run.sum = sample->stats.sum;
    run.min = sample->stats.min;
    run.max = sample->stats.max;
    run.durations = SAVE_VEC(job, &sample->durations);
    ca_emit(job, runs, &run);
}

struct ca_stats stats_pool_runs(struct ca_job *job, const struct ca_group *group,
                                const struct ca_table *headlines)
{
    struct ca_stats stats = ca_pooled_stats(job, group, "durations");
    const struct stats_run *most = group->rows.data;
    CA_EACH (stats_run, run, group->rows)
        most = run->sum > most->sum ? run : most;
    const char *name = ca_or(most->name, "(unnamed)");
    if (most->variant)
        name = ca_format(ca_scratch(job), "%s (%s)", name, most->variant);
    double mean = (double)stats.sum / (double)group->rows.count;
    ca_emit(job, headlines,
            &(struct stats_headline){.name = name,
                                     .count = stats.count,
                                     .total = ca_ms(stats.sum),
                                     .rank = most->rank,
                                     .excess = ca_ratio((double)most->sum - mean, mean)});
    return stats;
}

void stats_say_headlines(struct ca_job *job, const struct ca_table *headlines, const char *noun)
{
    struct ca_rows rows = ca_job_rows(job, headlines);
    double all = 0;
    CA_EACH (stats_headline, line, rows)
        all += line->total;
    const char *title =
        ca_format(ca_scratch(job), CA_T("%zu %s%s"), rows.count, noun, ca_plural(rows.count));
    struct ca_grid *grid =
        CA_SAY_GRID(job, NULL, {title}, {CA_T("Calls"), CA_UNIT_COUNT}, {CA_T("Total"), CA_UNIT_MS},
                    {CA_T("Share"), CA_UNIT_SHARE}, {CA_T("Most on rank")},
                    {CA_T("Over the mean"), CA_UNIT_SHARE, true});
    rows.count = CA_MIN(rows.count, HEADLINES_SHOWN);
    CA_EACH (stats_headline, line, rows)
        CA_GRID_ROW(grid, {line->name}, CA_NUMBER(line->count), CA_NUMBER(line->total),
                    CA_NUMBER(ca_ratio(line->total, all)), CA_NUMBER(line->rank),
                    CA_NUMBER(line->excess));
}
