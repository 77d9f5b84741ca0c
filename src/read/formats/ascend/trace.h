/* The state of reading an Ascend trace, whose lanes may be named only after their events. */
#ifndef CA_READ_ASCEND_TRACE_H
#define CA_READ_ASCEND_TRACE_H

#include "base/id_map.h"
#include "read/formats/ascend/ascend.h"
#include "read/traces.h"

struct ca_trace_process {
    int64_t pid;
    ca_str name, label;
};

/* A thread of a process. Until the whole trace is read, a row's `device` is its lane's number. */
struct ca_trace_lane {
    struct ca_trace_process *process;
    int32_t number, tid;
    ca_str name;
    int32_t device; /* once the lanes are resolved */
};

/* What `task` has no column for. */
struct ca_trace_task {
    ca_str name;
    int32_t task_id;
};

struct ca_ascend_trace {
    struct ca_loader *loader;
    struct ca_map processes, lanes;
    struct ca_trace_lane *latest_lane;
    bool wants_origins, wants_device;
    struct ca_op_args op_args;
    size_t recognised;
    CA_VEC(struct ca_trace_task) tasks;  /* beside the rows of `task` */
    ca_i32_vec transfer_lanes;           /* beside the rows of `transfer` */
    ca_i64_vec op_connections;           /* beside the rows of `comm_op` */
    struct ca_id_map calls;              /* by connection id */
    struct ca_map marker_tasks;          /* the names of MsTx tasks, by start, end and stream */
    struct ca_map comm_names;            /* of the communication operators, by lane and start */
    bool has_launch_calls;               /* so far; without them, `handovers` tell a task's call */
    struct ca_flows launches, handovers; /* these end on a lane's number, the others on a tid */
    struct ca_flows origins, queue, markers;
};

/* trace_events.c */
void ca_ascend_scan_trace(struct ca_ascend_trace *trace, const char *path);
/* trace_lanes.c: devices, planes and groups from the lanes' names; each transfer's operator. */
void ca_ascend_resolve_lanes(struct ca_ascend_trace *trace);
/* trace_links.c: once the events are sorted. */
void ca_ascend_follow_flows(struct ca_ascend_trace *trace);
/* op_groups.c: finds the group of each operator that has none from its name. */
void ca_ascend_find_groups(struct ca_loader *loader);

#endif
