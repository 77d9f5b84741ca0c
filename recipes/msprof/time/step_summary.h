/* A table of the profiler's step times in a few lines: the mean over ranks, and the extremes. */
#ifndef RECIPES_TIME_STEP_SUMMARY_H
#define RECIPES_TIME_STEP_SUMMARY_H

#include <clusteran/recipe.h>

struct step_part {
    const char *title, *field; /* in CA_WORDS(); a column in us */
    bool is_aside;             /* it is no part of their sum */
};

#define STEP_PARTS(...) ((const struct step_part[]){__VA_ARGS__, {0}})

/* The table has a row for each rank and step, and a column `rank`. `note` says whose rules hold. */
void summarise_steps(struct ca_job *job, const struct ca_table *table,
                     const struct step_part *parts, const char *note);

#endif
