/* Both runs side by side, while the result tables are being made. */
#ifndef RECIPES_COMPARE_COMPARISON_H
#define RECIPES_COMPARE_COMPARISON_H

#include "common/like_steps.h"
#include "compare/tables.h"
#include "compare/trace.h"

struct compare_run {
    const char *path;
    struct compare_rank traced; /* the rank that is compared call by call */
    struct ca_rows budgets;     /* the model's step_budget */
    ca_i32_vec summarised;      /* the ranks that have only the profiler's summaries */
    size_t ranks, steps;        /* with events; of all phases, and in means or not */
    double whole_steps;         /* what a total is divided by: a step cut short is a part of one */
};

struct comparison {
    struct ca_job *job; /* of the present callback */
    struct ca_arena *arena;
    struct compare_settings settings;
    struct compare_run runs[COMPARE_SIDES];
    struct ca_map left_out;         /* the steps that are not in means, by side, rank and step */
    struct ca_map groups;           /* struct group_budget, by side, rank and group name */
    mean_pairs phases;              /* that are compared; a result's `position` is an index here */
    double least_ms, least_percent; /* a smaller change has no trend */
};

static inline const struct step_budget *compare_mean_of(const struct mean_pair *phase,
                                                        enum compare_side side)
{
    return side == COMPARE_BASE ? &phase->base : &phase->now;
}

static inline bool compare_has_clusters(const struct comparison *both)
{
    return ca_run(both->job)->rank_count > 1 || ca_baseline_run(both->job)->rank_count > 1;
}

/* As far as the captures name their chips. */
static inline bool compare_chips_differ(const struct comparison *both)
{
    ca_str base = both->runs[COMPARE_BASE].traced.chip, cmp = both->runs[COMPARE_CMP].traced.chip;
    return base && cmp && !ca_same_text(base, cmp);
}

/* ---- sums.c ---- */

/* A table of the model, for one run. */
struct ca_rows compare_model_rows(struct ca_job *job, enum compare_side side,
                                  const struct ca_table *table);
/* Prepares the next one: fills in `left_out` and `groups`. */
bool compare_index_model(struct ca_job *job);
/* The reduce stage from compare_share to compare_sum. */
bool compare_add_shares(struct ca_job *job, const struct ca_group *group);

/* One key of a topic. Its figures are means of the ranks with events, or 0 for a side without it.
 */
struct compare_pair {
    int32_t item;
    ca_str name, detail;
    struct compare_sum sides[COMPARE_SIDES];
};

struct ca_rows compare_topic_rows(const struct comparison *both, enum compare_topic topic);
/* A map from item, name and detail to struct compare_pair: the base's first, as first seen. */
struct ca_map compare_pairs(const struct comparison *both, enum compare_topic topic);
/* Never NULL: all 0 if neither run has it. */
const struct compare_pair *compare_pair_of(const struct ca_map *pairs, int32_t item, ca_str name,
                                           ca_str detail);

/* ---- trend.c: differences ---- */

/* Whether a change in a step is large enough to be shown. */
static inline bool compare_matters(const struct compare_step *step, double diff_ms)
{
    return diff_ms != 0 && fabs(diff_ms) >= step->base_ms / 1000;
}

/* 1 if both are 0, and infinite if only the base is. */
double compare_ratio(double base, double cmp);

enum { COMPARE_LEAST_MB = 1 }; /* a smaller change in memory has no trend */

struct compare_trend {
    double diff, percent;
    const char *word;
};

/* Of two times in ms, or of two sizes in MB. With `per_step` they are totals of all steps. */
struct compare_trend compare_time_trend(const struct comparison *both, double base, double cmp,
                                        bool per_step);
struct compare_trend compare_size_trend(const struct comparison *both, double base, double cmp,
                                        bool per_step);
/* Of the total time of a kernel or host call, which on another chip may only have another name. */
struct compare_trend compare_named_trend(const struct comparison *both, double base, double cmp);

#define COMPARE_DIFF_OF(base, cmp) .diff = (cmp) - (base), .ratio = compare_ratio(base, cmp)
#define COMPARE_TREND_OF(of) .change = (of).percent, .trend = (of).word, .weight = fabs((of).diff)
#define COMPARE_STEP_TREND_OF(of) .step_diff = (of).diff, COMPARE_TREND_OF(of)

/* ---- notes.c ---- */

CA_PRINTF(3, 4)
void compare_note(const struct comparison *both, const char *subject, const char *format, ...);
void compare_say_notes(const struct comparison *both);
/* False, with a note, unless both runs have these facts. */
bool compare_both_have(const struct comparison *both, const char *sheets,
                       const bool has[COMPARE_SIDES], const char *facts, const char *recorded_by);

/* ---- The tables ---- */

/* runs.c: fills in `runs`, `phases` and RankCompare. False if a run has nothing to compare. */
bool compare_describe_runs(struct comparison *both);
/* changes.c: the rows of one of the summary's tables that are of the phase at a position. */
struct ca_rows compare_phase_rows(const struct comparison *both, const struct ca_table *table,
                                  int32_t position);
void compare_explain_step(struct comparison *both); /* changes.c */
void compare_conclude(struct comparison *both);     /* verdict.c, a stage later */
/* details.c: where some ranks stand out, they come first. */
void compare_say_details(const struct comparison *both, const struct compare_step *step,
                         bool has_outliers);
/* Translates the name of a row of StepChanges, if it is ours and not the job's. */
const char *compare_shown_name(const char *name);
void compare_tabulate_overall(const struct comparison *both); /* metrics.c */
void compare_print_overall(const struct comparison *both);    /* distribution.c */
void compare_tabulate_totals(const struct comparison *both);  /* total_tables.c */
void compare_tabulate_calls(const struct comparison *both);   /* operators.c */
void compare_write_sheets(const struct comparison *both);     /* sheets.c */

#endif
