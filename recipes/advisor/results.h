/* What the checks said of each rank, and the same merged over the ranks. */
#ifndef RECIPES_ADVISOR_RESULTS_H
#define RECIPES_ADVISOR_RESULTS_H

#include "advisor/check.h"

#define ADV_HIT_COLUMNS(COL)                                                                       \
    COL(i32, check, "Position of the rule among the checks")                                       \
    COL(str, variant, "Tells the findings of one check apart")                                     \
    COL(i32, rank, "The rank; once merged, the one that could win most")                           \
    COL(str, ranks, "Once merged, all of them as ranges")                                          \
    COL(ns, gain, "Time that it could win in so many steps; once merged, in a mean step")          \
    COL(i64, steps, "0 for all the rank's steps")                                                  \
    COL(i64, all_steps, "Steps that its counts and times add up; 0 if they are no such totals")    \
    COL(i32, is_accused, "A finding of diagnose names the rank")                                   \
    COL(ns, step_time, "Once merged, the rank's mean step")                                        \
    COL(i32, is_remark, "The check passed all the same")                                           \
    COL(i32, severity, "By the rule")                                                              \
    COL(i64, count, "Kernels or matches; 0 if the check counts none")                              \
    COL(ns, flagged_time, "Time of those kernels")                                                 \
    COL(ns, kernel_time, "Time of all kernels")                                                    \
    COL(i64, rank_count, "Once merged, how many they are")                                         \
    COL(str, headline, "What is wrong; NULL for a survey")                                         \
    COL(str, evidence, "What was seen")                                                            \
    COL(str, advice, "What to do, an action a line")                                               \
    COL(str, sheet, "Name of a sheet of its own")                                                  \
    COL(blob, grid, "Its rows for the detail sheet")                                               \
    COL(i64, grid_hash, "Equal for equal rows")                                                    \
    COL(i64, ranks_left_out, "Once merged, ranks whose rows are not kept")
CA_DECLARE_TABLE(adv_hit, ADV_HIT_COLUMNS);
CA_DECLARE_TABLE(adv_merged_hit, ADV_HIT_COLUMNS);

#define ADV_DETAIL_COLUMNS(COL)                                                                    \
    COL(i32, check, "Position of the rule")                                                        \
    COL(str, sheet, "Name of a sheet of its own")                                                  \
    COL(i32, first_rank, "The lowest of the ranks")                                                \
    COL(str, ranks, "Ranks with just these rows, as ranges")                                       \
    COL(blob, grid, "The rows")
CA_DECLARE_TABLE(adv_detail, ADV_DETAIL_COLUMNS);

/* ADV_BARE is skipped on a rank without kernels and calls, which the summary says once. */
enum adv_status { ADV_TRIGGERED, ADV_PASSED, ADV_SKIPPED, ADV_BARE };

#define ADV_OUTCOME_COLUMNS(COL)                                                                   \
    COL(i32, check, "Position of the rule")                                                        \
    COL(i32, status, "An enum adv_status")                                                         \
    COL(i32, rank, "The rank; once merged, the lowest")                                            \
    COL(str, ranks, "Once merged, all of them as ranges")                                          \
    COL(str, reason, "Why it was skipped")
CA_DECLARE_TABLE(adv_outcome, ADV_OUTCOME_COLUMNS);
CA_DECLARE_TABLE(adv_merged_outcome, ADV_OUTCOME_COLUMNS);

/* Reduce stages over adv_hit and adv_outcome. The first uses step_budget and diagnosis. */
bool adv_merge_hits(struct ca_job *job, const struct ca_group *group);
bool adv_merge_outcomes(struct ca_job *job, const struct ca_group *group);

#endif
