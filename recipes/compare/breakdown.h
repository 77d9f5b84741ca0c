/* The overall times of both runs, as the sheet and the terminal table add them up. */
#ifndef RECIPES_COMPARE_BREAKDOWN_H
#define RECIPES_COMPARE_BREAKDOWN_H

#include "compare/comparison.h"

/* A time in ms and a number of kernels, for each run. */
struct compare_figure {
    double ms[COMPARE_SIDES], count[COMPARE_SIDES];
};

struct compare_figure compare_figure_of(const struct compare_pair *pair);
/* Of the items from `first` on that have no name. */
struct compare_figure compare_items(const struct ca_map *pairs, int32_t first, int32_t count);
/* a + factor * b */
struct compare_figure compare_combine(struct compare_figure a, double factor,
                                      struct compare_figure b);
/* The computing time that no class accounts for. */
struct compare_figure compare_other_time(const struct ca_map *tops, const struct ca_map *classes);

#endif
