/* Each rank's and each stage's step times, as the recipe cluster_step_trace gathers them. */
#ifndef RECIPES_TIME_STEP_TRACE_H
#define RECIPES_TIME_STEP_TRACE_H

#include <clusteran/recipe.h>

enum { STEP_FIGURE_COUNT = 9 };

#define STEP_FIGURE(COL, field, doc, title)                                                        \
    COL(f64, field, doc, .header = (title), .unit = "us", .sql_type = "NUMERIC")

/* The figures lie together, from `computing` on. */
#define STEP_TRACE_COLUMNS(COL)                                                                    \
    COL(i32, step, "Step number", .header = "Step", .sql_type = "TEXT")                            \
    COL(str, type, "rank, or stage for the greatest values among a stage's ranks",                 \
        .header = "Type")                                                                          \
    COL(str, index, "The rank, or the stage's ranks", .header = "Index")                           \
    STEP_FIGURE(COL, computing, "Some compute kernel is running", "Computing")                     \
    STEP_FIGURE(COL, communication_not_overlapped, "Communication that no computing hides",        \
                "Communication(Not Overlapped)")                                                   \
    STEP_FIGURE(COL, overlapped, "Computing and communication at once", "Overlapped")              \
    STEP_FIGURE(COL, communication, "Some communication operator is running", "Communication")     \
    STEP_FIGURE(COL, free, "Neither computing nor communication", "Free")                          \
    STEP_FIGURE(COL, stage, "First start to last end, less the bubble", "Stage")                   \
    STEP_FIGURE(COL, bubble,                                                                       \
                "Time in receive operators; 0 for a pipeline that sends and receives in one "      \
                "operator (batchSendRecv)",                                                        \
                "Bubble")                                                                          \
    STEP_FIGURE(COL, communication_not_overlapped_and_exclude_receive,                             \
                "Communication only, less the bubble",                                             \
                "Communication(Not Overlapped and Exclude Receive)")                               \
    STEP_FIGURE(COL, preparing, "From the step's start to its first kernel", "Preparing")          \
    COL(i32, dp_index, "Data-parallel index; all three are 0 if the layout is unknown",            \
        .header = "DP Index", .null_text = "NA")                                                   \
    COL(i32, pp_index, "Pipeline index", .header = "PP Index", .null_text = "NA")                  \
    COL(i32, tp_index, "Tensor-parallel index", .header = "TP Index", .null_text = "NA")           \
    COL(i32, rank, "The rank as a number", .header = "Rank", .hidden = true)
CA_DECLARE_TABLE(step_trace, STEP_TRACE_COLUMNS);
/* The ranks' rows alone, before the layout is known. */
CA_DECLARE_TABLE(rank_step, STEP_TRACE_COLUMNS);

extern const struct ca_recipe cluster_step_trace_recipe;

#endif
