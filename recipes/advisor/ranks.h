/* The recipe advisor_ranks: the checks that set ranks against each other, or against a baseline. */
#ifndef RECIPES_ADVISOR_RANKS_H
#define RECIPES_ADVISOR_RANKS_H

#include "advisor/check.h"

#define ADV_STEP_COLUMNS(COL)                                                                      \
    COL(i32, is_baseline, "Of the run of -bp")                                                     \
    COL(i32, step, "Step number")                                                                  \
    COL(i32, rank, "Rank")                                                                         \
    COL(f64, computing, "In us")                                                                   \
    COL(f64, communication, "Not overlapped, in us")                                               \
    COL(f64, free, "In us")
CA_DECLARE_TABLE(adv_step, ADV_STEP_COLUMNS);

#define ADV_BUDGET_COLUMNS(COL)                                                                    \
    COL(i32, rank, "Rank", .header = "Rank")                                                       \
    COL(i64, steps, "Its steps")                                                                   \
    COL(f64, computing, "Of a mean step", .header = "Computing", .unit = "ms")                     \
    COL(f64, communication, "Not overlapped", .header = "Communication", .unit = "ms")             \
    COL(f64, free, "Neither", .header = "Free", .unit = "ms")
CA_DECLARE_TABLE(adv_budget, ADV_BUDGET_COLUMNS);
CA_DECLARE_TABLE(adv_base_budget, ADV_BUDGET_COLUMNS);

static inline double adv_budget_total(const struct adv_budget *budget)
{
    return budget->computing + budget->communication + budget->free;
}

extern const struct ca_recipe advisor_ranks_recipe;

/* checks/spread.c */
bool adv_map_links(struct ca_job *job, const struct ca_rank *rank);
adv_check_function adv_check_slow_rank, adv_check_slow_link;

/* NULL for a rank without step times. */
const struct adv_budget *adv_budget_of(struct ca_rows budgets, int32_t rank);

#endif
