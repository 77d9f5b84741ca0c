/* Steps as msprof-analyze's tables number and bound them. */
#ifndef RECIPES_STATISTICS_STEPS_H
#define RECIPES_STATISTICS_STEPS_H

#include <clusteran/recipe.h>

/* A capture without step markers is step -1. */
static inline int32_t stats_step_id(int32_t step)
{
    return CA_KNOWN(step) ? step : -1;
}

/* The earliest step whose span on the host holds a time, both ends included; or NULL. */
static inline const struct step *stats_step_at(const struct ca_rank *rank, ca_ns time)
{
    struct ca_rows steps = CA_ALL_ROWS(step, rank);
    size_t low = 0;
    for (size_t high = steps.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (((const struct step *)ca_row(steps, middle))->end_ns < time)
            low = middle + 1;
        else
            high = middle;
    }
    const struct step *step = ca_row_at(steps, (int64_t)low);
    return step && step->start_ns <= time ? step : NULL;
}

#endif
