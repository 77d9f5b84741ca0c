/* What the parts of a rank's model share while it is worked out. rank.c calls them in order. */
#ifndef CA_MODEL_TIMELINE_H
#define CA_MODEL_TIMELINE_H

#include "model/rank.h"
#include "model/revision.h"

/* What a runtime call is for, by the rules of rules.txt. */
enum ca_call_role {
    CA_CALL_LAUNCH, /* of a kernel or graph, which must then have a record */
    CA_CALL_BEGIN_GRAPH,
    CA_CALL_END_GRAPH,
    CA_CALL_WAIT_FOR_ALL, /* returns as soon as its stream or device has nothing left to do */
    CA_CALL_SYNC,
    CA_CALL_ALLOCATOR,
    CA_CALL_STREAM_WAIT, /* makes a stream, not the host, wait */
    CA_CALL_OTHER,
};

struct ca_timeline {
    struct ca_rank_data *data;
    struct ca_arena *arena;
    struct ca_issues *issues;
    enum ca_basis basis;
    const struct ca_revision *revision; /* or NULL */
    int32_t device;
    /* How far the device's clock is behind the host's. The model keeps the device's time. */
    ca_ns lag;
    size_t cycle;      /* the capture whose steps are being inferred */
    ca_ns backlog_end; /* of the work that was launched before the capture began */
    bool has_launches, has_several_devices;
    size_t lost_launches;      /* that have no kernel */
    uint8_t *call_roles;       /* an enum ca_call_role for each row of runtime_call */
    bool *is_fused;            /* for each row of kernel; NULL if none is */
    ca_str *found_groups;      /* likewise, for those that were found by their behaviour */
    ca_intervals dequeues;     /* in which a launch queue's thread hands work to the runtime */
    ca_i64_vec optimizer_ends; /* of the call that ends each step; on the host's clock */
    /* Unions, by kind of activity. Those of idleness are the host's spans, busy device or not. */
    ca_intervals spans[CA_ACTIVITY_KINDS];
};

static inline bool ca_is_modelled(const struct ca_timeline *timeline, int32_t device)
{
    return ca_is_on_device(&(struct step_window){.device = timeline->device}, device);
}

/* fused.c */
void ca_find_fused_kernels(struct ca_timeline *timeline);

static inline bool ca_communicates(const struct ca_timeline *timeline, const struct kernel *kernel)
{
    return kernel->kind == CA_COMMUNICATION ||
           (timeline->is_fused && timeline->is_fused[kernel - CA_ITEMS(timeline->data, kernel)]);
}

typedef CA_VEC(struct comm_call) ca_comm_calls;
/* In order of start, with only the columns that say which call each is. */
ca_comm_calls ca_list_fused_calls(const struct ca_timeline *timeline);

/* host.c */
enum ca_call_role ca_role_of_call(const char *name);
/* The longest time from one launch to the next that is dispatch, and not other work. */
ca_ns ca_longest_dispatch(struct ca_arena *arena, struct ca_rows kernels);
void ca_find_host_spans(struct ca_timeline *timeline);
/* When the host had handed over a kernel for which the device waited until `gap_end`. */
ca_ns ca_end_of_launch(const struct ca_timeline *timeline, const struct kernel *kernel,
                       ca_ns gap_end);

/* wholeness.c */
struct ca_clock_lag {
    ca_ns lag, largest_lead;
    size_t early_kernels; /* that start before their launch */
};

struct ca_clock_lag ca_find_lag(struct ca_arena *arena, struct ca_rows kernels);
void ca_check_clocks(struct ca_timeline *timeline);
/* Finds the spans of CA_RECORDS_MISSING. */
void ca_find_missing_records(struct ca_timeline *timeline);
/* Once the activity is known: marks the steps that lack records, and warns of them. */
void ca_mark_missing_records(struct ca_timeline *timeline);

/* steps.c */
void ca_lay_windows(struct ca_timeline *timeline);
/* The window that launched some work, given its `step`, `launch_ns` and `start_ns`; or NULL. */
struct step_window *ca_window_of_work(const struct ca_timeline *timeline, int32_t step,
                                      ca_ns launch, ca_ns start);

/* infer_steps.c: adds windows with their host times and source, if the capture repeats itself. */
void ca_infer_steps(struct ca_timeline *timeline);

/* activity.c */
void ca_trace_activity(struct ca_timeline *timeline);
/* comm_calls.c */
/* Gloo's sends and receives run unseen, from their call until the thread comes to wait for them. */
static inline bool ca_is_host_p2p(const struct ca_timeline *timeline, const struct comm_call *call)
{
    return timeline->basis == CA_HOST_OPERATORS && ca_is_p2p((enum ca_collective)call->collective);
}

void ca_list_comm_calls(struct ca_timeline *timeline);
/* classes.c */
void ca_classify_work(struct ca_timeline *timeline, bool wants_classes);
/* work/work.c */
void ca_count_work(struct ca_timeline *timeline, const struct ca_needs *needs);
/* The list of chips is read when it is first used, or here. */
void ca_prepare_chips(void);

#endif
