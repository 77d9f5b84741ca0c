/* The calls of the one rank of each run that is compared call by call, and what each caused. */
#ifndef RECIPES_COMPARE_TRACE_H
#define RECIPES_COMPARE_TRACE_H

#include "compare/sums.h"

#define COMPARE_TRACE_READS                                                                        \
    COMPARE_HOST_READS, CA_WANT(framework_op, "input_shapes, input_dtypes, call_stack"),           \
        CA_WANT(kernel, "name, kind, core, task_id, input_shapes, step, device, op, launch"),      \
        CA_WANT(comm_op, "name, op_type, collective, step, device, op, launch"),                   \
        CA_WANT(allocation, "name, bytes, device")

#define COMPARE_MODULE_PREFIX "nn.Module:"

#define COMPARE_WORK_COLUMNS(COL)                                                                  \
    COL(i32, side, "An enum compare_side")                                                         \
    COL(i32, call, "The call that launched it, or COMPARE_NONE")                                   \
    COL(ns, time, "Duration")                                                                      \
    COL(kernel_kind, kind, "What it does")                                                         \
    COL(i32, task_id, "Ascend task id")                                                            \
    COL(str, name, "Kernel name, or the kind of collective")                                       \
    COL(str, core, "Ascend core type")                                                             \
    COL(str, input_shapes, "On Ascend")
CA_DECLARE_TABLE(compare_work, COMPARE_WORK_COLUMNS);

#define COMPARE_BLOCK_COLUMNS(COL)                                                                 \
    COL(i32, side, "An enum compare_side")                                                         \
    COL(i32, call, "The call that asked for the memory")                                           \
    COL(ns, start_ns, "When it was allocated")                                                     \
    COL(ns, end_ns, "When it was released")                                                        \
    COL(i64, bytes, "Size")                                                                        \
    COL(str, name, "Who asked for it")
CA_DECLARE_TABLE(compare_block, COMPARE_BLOCK_COLUMNS);

#define COMPARE_FRAME_COLUMNS(COL)                                                                 \
    COL(i32, side, "An enum compare_side")                                                         \
    COL(i32, step, "Step in which it began")                                                       \
    COL(ns, start_ns, "When it began")                                                             \
    COL(ns, end_ns, "When it returned")                                                            \
    COL(str, name, "A Python function or a module")
CA_DECLARE_TABLE(compare_frame, COMPARE_FRAME_COLUMNS);

struct compare_trace {
    const struct compare_call *calls;
    const struct compare_work *work;    /* by call */
    const struct compare_block *blocks; /* by call */
    const struct compare_frame *frames; /* none unless there are modules among them */
    size_t call_count, frame_count, block_count;
    size_t *first_work, *first_block; /* of each call, and of one past the last */
    ca_ns unclaimed;                  /* device time that no call launched */
    bool lacks_copy_links;            /* it has copies, but does not say who launched any */
};

/* In a map stage. */
void compare_keep_trace(struct ca_job *job, const struct compare_view *view,
                        const struct compare_host *host, const struct compare_settings *settings);
/* In a later `once` stage. */
struct compare_trace compare_load_trace(struct ca_job *job, enum compare_side side);
void compare_drop_copies(struct ca_arena *arena, struct compare_trace *trace);

/* Device time with communication apart, so that it never depends on how long a peer took. */
struct compare_load {
    ca_ns device; /* kernels and copies */
    ca_ns copies, communication;
    int64_t kernels;
};

void compare_add_work(struct compare_load *load, const struct compare_work *work);
/* Adds a line to a cell of kernel details. */
void compare_describe_work(struct ca_buffer *cell, const struct compare_work *work);
/* Whether a cell of details takes another line. The first refusal marks the cell as cut. */
bool compare_has_room(struct ca_buffer *cell);
/* Whether a Python frame is the user's own code, not a library's. */
bool compare_is_user_frame(const char *frame);

#endif
