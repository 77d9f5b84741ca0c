/*
 * The model of a job: what every analysis asks, worked out once. docs/model.md has the rules.
 *
 * The first tables describe one rank. A map stage reads them like those of the schema:
 *
 *     .reads = CA_READS(CA_NEED(step_window, "*"), CA_WANT(activity, "*"))
 *
 * The others take all ranks to work out. A recipe names ca_model_recipe in its `.needs`, and its
 * later stages read them like their own tables:
 *
 *     struct step_budget mean = ca_mean_budget(CA_ROWS(step_budget, job), CA_ALL_RANKS, phase);
 */
#ifndef CLUSTERAN_MODEL_H
#define CLUSTERAN_MODEL_H

#include <clusteran/recipe.h>

#pragma GCC visibility push(default)

/* Of a step of a server. Other steps have none, which is an unknown value. */
enum ca_phase { CA_PREFILL, CA_DECODE, CA_MIXED };

enum ca_step_source {
    CA_BY_MARKER,
    CA_BY_OPTIMIZER, /* this and the next two are inferred */
    CA_BY_GRAPH_LAUNCH,
    CA_BY_KERNEL_PERIOD,
    CA_WHOLE_CAPTURE, /* no steps could be told, so the capture counts as one */
    CA_BY_SUMMARY,    /* the profiler's step times, of a rank without events */
    CA_BY_CYCLE,      /* no steps could be told in one of several captures, so it counts as one */
};

/* Why a step is not like the others. */
enum ca_step_flaw { CA_CUT_SHORT, CA_MISSING_RECORDS, CA_LATE_START };

/* What a rank did at an instant: the first that fits. From CA_IDLE_QUEUED on, the device is idle.
 */
enum ca_activity_kind {
    CA_RUNS_COMPUTE,
    CA_RUNS_COMMUNICATION,
    CA_RUNS_COPY,
    CA_RECORDS_MISSING,
    CA_IDLE_QUEUED,
    CA_IDLE_GC,
    CA_IDLE_DATALOADER,
    CA_IDLE_ALLOCATOR,
    CA_IDLE_SYNC,
    CA_IDLE_LAUNCHING,
    CA_IDLE_HOST_WORK,
    CA_IDLE_UNEXPLAINED, /* the capture does not say when the next work was launched */
    CA_ACTIVITY_KINDS,
};

enum ca_kernel_class {
    CA_CLASS_MATMUL,
    CA_CLASS_ATTENTION,
    CA_CLASS_CONVOLUTION,
    CA_CLASS_NORMALISATION,
    CA_CLASS_ELEMENTWISE,
    CA_CLASS_REDUCTION,
    CA_CLASS_EMBEDDING,
    CA_CLASS_OPTIMIZER,
    CA_CLASS_LAYOUT,
    CA_CLASS_ROUTING,
    CA_CLASS_GRAPH, /* a whole graph, whose kernels the capture does not list */
    CA_CLASS_OTHER,
    CA_CLASS_COMMUNICATION,
    CA_CLASS_COPY,
    CA_KERNEL_CLASSES,
};

enum ca_pass_kind { CA_FORWARD, CA_BACKWARD, CA_RECOMPUTE, CA_OPTIMIZER, CA_OTHER_PASS, CA_PASSES };

/* What stands for a rank's work. */
enum ca_basis { CA_KERNELS, CA_HOST_OPERATORS, CA_SUMMARIES };

/* How an operator's time was split into waiting and transfer; unknown where it was not. */
enum ca_split_method {
    CA_SPLIT_BY_ARRIVAL,   /* the transfer begins when the last member starts */
    CA_SPLIT_BY_RECORD,    /* members are absent, but the profiler measured the transfer */
    CA_SPLIT_BY_BEHAVIOUR, /* by arrival, among ranks that were found to end together */
};

/* How an operator's group is known. */
enum ca_group_source {
    CA_GROUP_STATED,
    CA_GROUP_GUESSED, /* from its stream or its kind */
    CA_GROUP_FOUND,   /* by which ranks end it together */
};

extern const char *const ca_phase_labels[];
extern const char *const ca_step_source_labels[];
extern const char *const ca_step_flaw_labels[];
extern const char *const ca_activity_labels[];
extern const char *const ca_kernel_class_labels[];
extern const char *const ca_pass_labels[];
extern const char *const ca_basis_labels[];
extern const char *const ca_split_labels[];
extern const char *const ca_group_source_labels[];

#define CA_CTYPE_phase int32_t
#define CA_TYPE_phase CA_ENUM, .labels = ca_phase_labels
#define CA_CTYPE_step_source int32_t
#define CA_TYPE_step_source CA_ENUM, .labels = ca_step_source_labels
#define CA_CTYPE_step_flaw int32_t
#define CA_TYPE_step_flaw CA_ENUM, .labels = ca_step_flaw_labels
#define CA_CTYPE_activity_kind int32_t
#define CA_TYPE_activity_kind CA_ENUM, .labels = ca_activity_labels
#define CA_CTYPE_kernel_class int32_t
#define CA_TYPE_kernel_class CA_ENUM, .labels = ca_kernel_class_labels
#define CA_CTYPE_pass int32_t
#define CA_TYPE_pass CA_ENUM, .labels = ca_pass_labels
#define CA_CTYPE_basis int32_t
#define CA_TYPE_basis CA_ENUM, .labels = ca_basis_labels
#define CA_CTYPE_group_source int32_t
#define CA_TYPE_group_source CA_ENUM, .labels = ca_group_source_labels
#define CA_CTYPE_split_method int32_t
#define CA_TYPE_split_method CA_ENUM, .labels = ca_split_labels

/* ---- One rank. Under --step_id, the tables that begin with `step` hold only that step. ---- */

#define CA_STEP_WINDOW_COLUMNS(COL)                                                                \
    COL(i32, step, "Step number; NULL where the whole capture counts as one step")                 \
    COL(phase, phase, "Of a server's step")                                                        \
    COL(step_source, source, "How its bounds are known")                                           \
    COL(step_flaw, flaw, "Why it is not like the others; step_budget adds late_start")             \
    COL(ns, start_ns, "Where the step before ended")                                               \
    COL(ns, end_ns, "When the host had left it and the device had finished all that it launched")  \
    COL(ns, host_start_ns, "When the host entered it; of an inferred step, its first launch")      \
    COL(ns, host_end_ns, "When the host left it")                                                  \
    COL(basis, basis,                                                                              \
        "Whether kernels, or for want of a device the host's operators, are the work")             \
    COL(i32, device, "The device that the model describes: of several, the busiest")
CA_DECLARE_TABLE(step_window, CA_STEP_WINDOW_COLUMNS);

#define CA_ACTIVITY_COLUMNS(COL)                                                                   \
    COL(i32, step, "The step whose window it lies in")                                             \
    COL(activity_kind, kind, "What ran; if nothing did, why")                                      \
    COL(ns, start_ns, "Where the row before ended")                                                \
    COL(ns, end_ns, "When it ended")
CA_DECLARE_TABLE(activity, CA_ACTIVITY_COLUMNS);

#define CA_HOST_SPAN_COLUMNS(COL)                                                                  \
    COL(activity_kind, kind, "idle_gc, idle_dataloader, idle_allocator or idle_sync")              \
    COL(ns, start_ns, "When the host entered it; rows of one kind are in order, and apart")        \
    COL(ns, end_ns, "When the host left it")
CA_DECLARE_TABLE(host_span, CA_HOST_SPAN_COLUMNS);

#define CA_KERNEL_CLASS_COLUMNS(COL)                                                               \
    COL(ref, kernel, "The kernel, which has the same id as this row", .target = &kernel_table)     \
    COL(i32, step, "Its step, also where steps are inferred")                                      \
    COL(kernel_class, class, "What it computes")                                                   \
    COL(pass, pass, "NULL where the capture has no operator that tells")
CA_DECLARE_TABLE(kernel_class, CA_KERNEL_CLASS_COLUMNS);

#define CA_COMM_CALL_COLUMNS(COL)                                                                  \
    COL(i32, step, "The step that launched it")                                                    \
    COL(ref, op, "The operator; a fused kernel has a number past the last",                        \
        .target = &comm_op_table)                                                                  \
    COL(ns, ready_ns, "When it would have started had its lane been free")                         \
    COL(ns, end_ns, "When it was done, for the work that waited for it")                           \
    COL(ns, blocked_ns, "Since when work waited for it; NULL if none did")                         \
    COL(i32, lane, "Its queue: its stream, or without streams its group; from 0")                  \
    COL(i32, follows, "1 if it could not start before the one before it in its lane had ended")    \
    COL(ref, kernel, "Only of a fused kernel, which has no row in comm_op",                        \
        .target = &kernel_table)                                                                   \
    COL(ns, start_ns, "When it began; the rows are in this order")                                 \
    COL(collective, collective, "What it does")                                                    \
    COL(str, group_name, "The group's hash")                                                       \
    COL(group_source, group_source, "stated, guessed, or found by which ranks end it together")
CA_DECLARE_TABLE(comm_call, CA_COMM_CALL_COLUMNS);

/* A call's row of comm_op, or one made from its fused kernel. Never index comm_op by `op`. */
struct comm_op ca_operator_of(const struct ca_rank *rank, const struct comm_call *call);

/* What a kernel of the kind `compute` does besides exchanging data with other ranks. */
enum ca_fusion { CA_FUSED_EXCHANGE, CA_FUSED_EXPERT_MATMUL, CA_FUSED_TENSOR_MATMUL };

/* Unknown for all other kernels. */
int32_t ca_fusion_of(const struct kernel *kernel);

/* Whether a kernel's time is the rank's own computing, with no waiting for other ranks in it. */
static inline bool ca_only_computes(const struct kernel *kernel)
{
    return kernel->kind == CA_COMPUTE && !CA_KNOWN(ca_fusion_of(kernel));
}

static inline bool ca_is_idle(int32_t activity_kind)
{
    return activity_kind >= CA_IDLE_QUEUED;
}

static inline bool ca_is_inferred(int32_t step_source)
{
    return (step_source >= CA_BY_OPTIMIZER && step_source <= CA_BY_KERNEL_PERIOD) ||
           step_source == CA_BY_CYCLE;
}

static inline bool ca_is_peer_copy(const struct kernel *kernel)
{
    return kernel->kind == CA_MEMORY && ca_starts_with(kernel->name, "Memcpy PtoP");
}

/* Whether work on that device is the rank's work in the model. */
static inline bool ca_is_on_device(const struct step_window *window, int32_t device)
{
    return device == window->device || !CA_KNOWN(device) || !CA_KNOWN(window->device);
}

/* Which of a rank's captures a time belongs to, from 0. The stage must read `cycle`. */
size_t ca_cycle_at(const struct ca_rank *rank, ca_ns time);
/* The first of a rank's windows that ends after a time, or else the last; NULL if it has none. */
const struct step_window *ca_window_near(const struct ca_rank *rank, ca_ns time);
/* The step that the host was in at a time: `marked`, the `step` of its row, unless steps are
 * inferred. */
int32_t ca_host_step(const struct ca_rank *rank, int32_t marked, ca_ns time);
/* The rank's activity of one kind, as a union. */
ca_intervals ca_activity_of(struct ca_arena *arena, const struct ca_rank *rank,
                            enum ca_activity_kind kind);
/* The same for all kinds of idleness. */
ca_intervals ca_idle_time(struct ca_arena *arena, const struct ca_rank *rank);
/* The rows of host_span of one kind, as a union. */
ca_intervals ca_host_spans_of(struct ca_arena *arena, const struct ca_rank *rank,
                              enum ca_activity_kind kind);
/* Where host operators are the work: for each row of framework_op, whether it is part of that. */
const bool *ca_find_host_work(struct ca_arena *arena, const struct ca_rank *rank);
/* The class of a kernel or a host operator by its name alone; CA_CLASS_OTHER if that tells nothing.
 */
enum ca_kernel_class ca_class_of_name(const char *name);

/* Whether a kernel or an operator of that name is the work of a mixture of experts' experts. */
bool ca_is_expert_work(const char *name);

/* What tells the passes of a rank's launches and allocations. */
struct ca_passes {
    const int32_t
        *of_operators; /* each one's own, or that of the nearest one around it that has one */
    ca_intervals backward;
};

/* Reads framework_op's name, kind, parent and sequence. */
struct ca_passes ca_find_passes(struct ca_arena *arena, const struct ca_rank *rank);
/* The pass of what an operator did at a time of the host, or unknown. Both pointers may be NULL. */
int32_t ca_pass_of(const struct ca_passes *passes, const struct ca_rank *rank,
                   const struct framework_op *op, const struct step_window *window, ca_ns time);

/* ---- The job ---- */

#define CA_BUDGET_US(COL, name, doc) COL(f64, name, doc, .unit = "us")

#define CA_STEP_BUDGET_COLUMNS(COL)                                                                \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, step, "Step number; NULL where the whole capture counts as one step")                 \
    COL(phase, phase, "prefill, decode or mixed, for a server's step")                             \
    CA_BUDGET_US(COL, step_us, "The sum of compute, communication, copy, idle and unknown")        \
    CA_BUDGET_US(COL, compute_us, "A compute kernel runs")                                         \
    CA_BUDGET_US(COL, communication_us,                                                            \
                 "Else a collective, send, receive or copy between devices runs")                  \
    CA_BUDGET_US(COL, transfer_us, "Its part in which data moves; NULL where that cannot be told") \
    CA_BUDGET_US(COL, wait_us, "Its part in which another rank is awaited; likewise")              \
    CA_BUDGET_US(COL, copy_us,                                                                     \
                 "Else a copy to or from the host or within the device, or a memset")              \
    CA_BUDGET_US(COL, idle_us, "Nothing runs; the sum of the eight idle_ columns")                 \
    CA_BUDGET_US(COL, unknown_us, "Records are missing")                                           \
    CA_BUDGET_US(COL, idle_queued_us, "The next work had been launched long before")               \
    CA_BUDGET_US(COL, idle_gc_us, "Python collects garbage")                                       \
    CA_BUDGET_US(COL, idle_dataloader_us, "The host waits for a batch")                            \
    CA_BUDGET_US(COL, idle_allocator_us, "The host allocates or frees device memory")              \
    CA_BUDGET_US(COL, idle_sync_us, "The host is in a call that waits for the device")             \
    CA_BUDGET_US(COL, idle_launching_us, "The host dispatches and launches the next work")         \
    CA_BUDGET_US(COL, idle_host_work_us, "The host does other work")                               \
    CA_BUDGET_US(COL, idle_unexplained_us,                                                         \
                 "No launch is recorded; causes that need one are then NULL")                      \
    COL(step_source, source, "How the step's bounds are known")                                    \
    COL(basis, basis, "What stands for the rank's work")                                           \
    COL(step_flaw, flaw, "cut_short, missing_records or late_start")                               \
    COL(i32, in_means, "0 for a step with a flaw, where its rank has sound ones of that phase")    \
    COL(ns, start_ns, "On the rank's own clock")
CA_DECLARE_TABLE(step_budget, CA_STEP_BUDGET_COLUMNS);

/* A column from compute_us to idle_unexplained_us, by the kind of activity that it adds up. */
double ca_budget_part(const struct step_budget *budget, enum ca_activity_kind kind);

enum { CA_ALL_RANKS = -1 };

/* ca_mean_budget() for a caller whose struct has `size` bytes, since it may gain columns. */
void ca_fill_mean_budget(struct step_budget *mean, size_t size, struct ca_rows budgets,
                         int32_t rank, int32_t phase);

/*
 * The mean of the rows that are `in_means`, of one phase (perhaps the unknown one), for one rank
 * or all. `step` is the number of rows behind it, and `step_us` is unknown if there are none.
 * Each step weighs the same, however many ranks recorded it.
 */
static inline struct step_budget ca_mean_budget(struct ca_rows budgets, int32_t rank, int32_t phase)
{
    struct step_budget mean;
    ca_fill_mean_budget(&mean, sizeof mean, budgets, rank, phase);
    return mean;
}

/* The steps of one phase that are `in_means`, each taken as its mean over the ranks. */
struct ca_step_lengths {
    size_t count;
    double median_us, p99_us;
};

struct ca_step_lengths ca_step_lengths_of(struct ca_arena *arena, struct ca_rows budgets,
                                          int32_t phase);
/* The phases that occur, the unknown one included; first the one that takes the most time. */
ca_i32_vec ca_phases_by_time(struct ca_arena *arena, struct ca_rows budgets);
/* "16.2 ms: compute 11.2, transfer 1.0, wait 3.8, idle 0.2", as every verdict words a step. */
const char *ca_budget_text(struct ca_arena *arena, const struct step_budget *budget);
/* "steps are inferred from the optimizer's calls; step 1 is left out: ...", or NULL. */
const char *ca_step_caveats(struct ca_arena *arena, struct ca_rows budgets);
/* Which kernels and groups were found by their behaviour, as a sentence; NULL if none were. */
const char *ca_rendezvous_text(struct ca_job *job);

#define CA_RANK_PLACE_COLUMNS(COL)                                                                 \
    COL(i32, rank, "Rank")                                                                         \
    COL(str, host, "Host name")                                                                    \
    COL(basis, basis, "What stands for its work")                                                  \
    COL(i32, world_size, "The job has at least this many ranks")                                   \
    COL(i32, stage, "Pipeline stage, as stated or as its first receive shows")                     \
    COL(i32, pipeline, "The first rank of its pipeline")                                           \
    COL(i32, peer_set, "Equal for ranks that should be equally busy; from 0")
CA_DECLARE_TABLE(rank_place, CA_RANK_PLACE_COLUMNS);

#define CA_RANK_CLOCK_COLUMNS(COL)                                                                 \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, reference, "The rank whose clock it is aligned with; itself if nothing joins it")     \
    COL(ns, offset_ns, "How far its clock is ahead of that one at its first step")                 \
    COL(f64, error_ns, "How uncertain offset_ns is: its standard error")                           \
    COL(f64, drift_ppm, "How much faster its clock runs")                                          \
    COL(ns, start, "Of its first step", .hidden = true)
CA_DECLARE_TABLE(rank_clock, CA_RANK_CLOCK_COLUMNS);

/* A time of a rank on the clock of its reference. */
static inline ca_ns ca_align(const struct rank_clock *clock, ca_ns time)
{
    return time - clock->offset_ns -
           (ca_ns)(clock->drift_ppm * 1e-6 * (double)(time - clock->start));
}

#define CA_COLLECTIVE_MEMBER_COLUMNS(COL)                                                          \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, step, "Step number")                                                                  \
    COL(i32, op, "As in the rank's comm_call")                                                     \
    COL(str, group_name, "The group's hash")                                                       \
    COL(collective, collective, "What it does")                                                    \
    COL(i32, instance, "Equal for all members of one collective of the group; NULL if unmatched")  \
    COL(i32, members, "Of that instance, among the ranks that were read")                          \
    COL(i32, is_last, "1 for the member that started last")                                        \
    COL(ns, start_ns, "On the rank's own clock")                                                   \
    COL(ns, end_ns, "Likewise")                                                                    \
    COL(i64, bytes, "Of the whole array")                                                          \
    COL(ns, wait_ns, "Waiting for other ranks; NULL where that cannot be told from transfer")      \
    COL(ns, transfer_ns, "The rest")                                                               \
    COL(split_method, method, "How the two were told apart")
CA_DECLARE_TABLE(collective_member, CA_COLLECTIVE_MEMBER_COLUMNS);

#define CA_GROUP_BUDGET_COLUMNS(COL)                                                               \
    COL(i32, rank, "Rank")                                                                         \
    COL(str, group_name, "The group's hash")                                                       \
    CA_BUDGET_US(COL, transfer_us, "As in step_budget, for the group's operators in all steps")    \
    CA_BUDGET_US(COL, wait_us, "Likewise; groups that run at once each count that time")           \
    COL(i32, lacks_members, "1 if it waits mostly for ranks that were not read")
CA_DECLARE_TABLE(group_budget, CA_GROUP_BUDGET_COLUMNS);

/* Fills step_budget, rank_place and rank_clock. */
extern const struct ca_recipe ca_model_recipe;
/* Also fills collective_member, which has a row for every operator of every rank. */
extern const struct ca_recipe ca_collectives_recipe;
/* Also fills group_budget. */
extern const struct ca_recipe ca_group_budget_recipe;

#pragma GCC visibility pop

#endif
