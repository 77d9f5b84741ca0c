/* What the recipe diagnose tells other recipes: its findings and the critical path. */
#ifndef RECIPES_COMMON_DIAGNOSIS_H
#define RECIPES_COMMON_DIAGNOSIS_H

#include <clusteran/work.h>

#define DIAGNOSIS_COLUMNS(COL)                                                                     \
    COL(i32, finding,                                                                              \
        "Its place in this table, by gain. The verdict numbers the rows of Diagnosis and "         \
        "Bottleneck together")                                                                     \
    COL(str, cause,                                                                                \
        "slow_compute, slow_host, dataloader, gc, slow_link, stage_imbalance, load_imbalance or "  \
        "slow_node")                                                                               \
    COL(str, ranks, "The ranks at fault, as 3 or 8,9,10")                                          \
    COL(str, host, "Their host, if they share one")                                                \
    COL(str, steps, "The numbers of the steps in which it shows, as 2,3")                          \
    COL(f64, gain_us, "Mean step time won by fixing this alone", .unit = "us")                     \
    COL(f64, gain_pct, "The gain as a share of the mean step", .unit = "%")                        \
    COL(str, confidence, "high, medium or low")                                                    \
    COL(str, evidence, "What the traces show")                                                     \
    COL(str, advice, "The next thing to do")                                                       \
    COL(f64, gain_last_us,                                                                         \
        "Mean step time won by fixing it once the other findings of this table are fixed",         \
        .unit = "us")                                                                              \
    COL(f64, gain_per_hit_us, "Time won in each of the steps in which it shows", .unit = "us")     \
    COL(f64, gain_rebalanced_us,                                                                   \
        "For an imbalance: mean step time won by spreading the extra work over all ranks, where "  \
        "gain_us removes it",                                                                      \
        .unit = "us")                                                                              \
    COL(f64, excess_us,                                                                            \
        "How much longer than its peers or the baseline the worst rank takes in a mean step; not " \
        "all of that need delay the job",                                                          \
        .unit = "us")                                                                              \
    COL(str, victims, "The other ranks that would wait less once it is fixed")                     \
    COL(phase, phase, "Of a server: the steps that the finding and its gains are about")           \
    COL(str, finer_cause,                                                                          \
        "What a slow host or a heavy stage spends the time on, such as host_work or "              \
        "unfused_elementwise")                                                                     \
    COL(str, source,                                                                               \
        "Where that time goes: the operator, and the user's Python if stacks are recorded")        \
    COL(str, title, "For people", .hidden = true)                                                  \
    COL(i32, is_bound, "A fix wins at most the gain", .hidden = true)
CA_DECLARE_TABLE(diagnosis, DIAGNOSIS_COLUMNS);

#define BOTTLENECK_COLUMNS(COL)                                                                    \
    COL(i32, finding,                                                                              \
        "Its place in this table, by gain. The verdict numbers the rows of Diagnosis and "         \
        "Bottleneck together")                                                                     \
    COL(str, cause, "Such as launch_bound, host_sync or exposed_communication")                    \
    COL(phase, phase, "Of a server: the steps that the finding and its gain are about")            \
    COL(f64, gain_us, "Mean step time won by the fix", .unit = "us")                               \
    COL(f64, gain_pct, "The gain as a share of the mean step", .unit = "%")                        \
    COL(str, gain_kind,                                                                            \
        "estimate if a fix should win about the gain; bound if it wins at most that")              \
    COL(str, confidence, "high, medium or low")                                                    \
    COL(str, source, "The operator, and the user's Python if stacks are recorded")                 \
    COL(str, evidence, "What the traces show")                                                     \
    COL(str, advice, "The next thing to do")                                                       \
    COL(str, title, "For people", .hidden = true)
CA_DECLARE_TABLE(bottleneck, BOTTLENECK_COLUMNS);

#define RANK_PATH_COLUMNS(COL)                                                                     \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, step, "Step number")                                                                  \
    COL(phase, phase, "Of a server's step")                                                        \
    COL(ns, start_ns, "When the path came to it, on the rank's own clock")                         \
    COL(ns, end_ns, "When the path left it")                                                       \
    COL(f64, time_us, "From start_ns to end_ns", .unit = "us")                                     \
    COL(ns, delay_ns, "The part of time_us that passed before the kernel or call began")           \
    COL(str, kind,                                                                                 \
        "compute, communication or copy; on the host dispatch, host_work, dataloader, "            \
        "gc, allocator, sync, or held by a queue; step for the rest of a step")                    \
    COL(kernel_class, class, "What a kernel computes, such as matmul")                             \
    COL(str, name, "Of the kernel, or of the call that ends it")                                   \
    COL(str, source, "The operator, and the user's Python if stacks are recorded")
CA_DECLARE_TABLE(rank_path, RANK_PATH_COLUMNS);

#define CRITICAL_RUN_COLUMNS(COL)                                                                  \
    COL(i32, step, "Step number")                                                                  \
    COL(i32, rank, "The rank that the job was waiting for")                                        \
    COL(ns, start_ns, "When the path came to it, on the aligned clock")                            \
    COL(ns, end_ns, "When the path left it")                                                       \
    COL(i32, released_by,                                                                          \
        "The rank that this one had been waiting for until start_ns; NULL if the path was here "   \
        "already")                                                                                 \
    COL(str, via, "The role of the communication group in which it waited, such as tp or pp")      \
    COL(str, mostly,                                                                               \
        "What takes most of the stretch: compute, transfer, gc, dataloader, host or other")        \
    COL(f64, compute_us, "Computing", .unit = "us")                                                \
    COL(f64, transfer_us, "Moving data", .unit = "us")                                             \
    COL(f64, gc_us, "Idle during garbage collection", .unit = "us")                                \
    COL(f64, dataloader_us, "Idle during data loading", .unit = "us")                              \
    COL(f64, host_us, "Held up by the host for another reason", .unit = "us")                      \
    COL(f64, other_us, "Copies, idle behind queued work, or unknown", .unit = "us")
CA_DECLARE_TABLE(critical_run, CRITICAL_RUN_COLUMNS);

/* One row if much of the step goes to waiting for ranks that were not captured. */
#define ABSENT_WAIT_COLUMNS(COL)                                                                   \
    COL(i32, rank, "The rank with the longest such wait; NULL if none stands out")                 \
    COL(i32, absent, "The rank that it waited for, if that is known")                              \
    COL(f64, wait_ms, "Of a mean step", .unit = "ms")                                              \
    COL(f64, step_ms, "That rank's mean step, or else the job's", .unit = "ms")
CA_DECLARE_TABLE(absent_wait, ABSENT_WAIT_COLUMNS);

/* What the verdict says besides its findings, as far as it bears on them. */
#define VERDICT_NOTE_COLUMNS(COL)                                                                  \
    COL(str, text, "For people")                                                                   \
    COL(i32, cannot_judge, "It says why the ranks could not be compared")                          \
    COL(i32, is_total, "It says what all the findings win together")
CA_DECLARE_TABLE(verdict_note, VERDICT_NOTE_COLUMNS);

/* The rows of StepEfficiency of a typical rank of each stage. */
CA_DECLARE_TABLE(typical_efficiency, CA_STEP_EFFICIENCY_COLUMNS);

/* Their work over the job's mean step of one phase, for ca_say_mfu(); NULL if it is not known. */
static inline const struct step_efficiency *diagnosed_mfu(struct ca_job *job, int32_t phase)
{
    struct ca_rows budgets = CA_ROWS(step_budget, job);
    struct step_efficiency *mean =
        ca_mean_efficiency(ca_scratch(job), CA_ROWS(typical_efficiency, job), budgets, phase);
    if (!ca_knows_mfu(mean))
        return NULL;
    double step_us = ca_mean_budget(budgets, CA_ALL_RANKS, phase).step_us;
    mean->mfu *= mean->step_us / step_us;
    mean->step_us = step_us;
    return mean;
}

/* The table DiagnosisStep. It has no rows if the capture held nothing to diagnose. */
extern const struct ca_table diagnosis_step_table;

extern const struct ca_recipe diagnose_recipe;

#endif
