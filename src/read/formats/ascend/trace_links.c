/* Follows an Ascend trace's arrows: operator to task, forward to backward, marker to task. */
#include "read/formats/ascend/trace.h"

/* What an arrow from the host points at. Others may begin in the same nanosecond. */
struct target {
    const struct ca_flow *flow;
    int32_t op, device;
    int32_t stream;
    const ca_str *comm_name; /* if it is a communication operator, which has no stream */
};

static bool is_target(const struct target *target, enum ca_schema_index table,
                      const struct ca_device_work *work)
{
    if (CA_KNOWN(work->device) && CA_KNOWN(target->device) && work->device != target->device)
        return false;
    if (!target->comm_name)
        return work->stream == target->stream &&
               (CA_KNOWN(work->stream) || !CA_KNOWN(work->launch_ns));
    if (table == CA_T_comm_op)
        return ((const struct comm_op *)work)->name == *target->comm_name;
    return table == CA_T_kernel && ((const struct kernel *)work)->name == *target->comm_name;
}

static bool mark_launched(struct ca_rank_data *data, const struct target *target)
{
    static const enum ca_schema_index tables[] = {CA_T_kernel, CA_T_comm_op, CA_T_task};
    ca_ns start = target->flow->to.time;
    bool found = false;
    for (size_t t = 0; t < CA_COUNT(tables); t++) {
        const struct ca_row_list *rows = &data->tables[tables[t]];
        size_t size = ca_schema[tables[t]]->row_size;
        for (size_t i = ca_first_starting_at(data, tables[t], start); i < rows->count; i++) {
            struct ca_device_work *work = (void *)(rows->data + i * size);
            if (work->start_ns != start)
                break;
            if (!is_target(target, tables[t], work))
                continue;
            found = true;
            work->launch_ns = target->flow->from.time; /* a CANN call's time will replace it */
            work->op = target->op;
            if (CA_KNOWN(work->launch))
                CA_ITEMS(data, runtime_call)[work->launch].op = target->op;
        }
    }
    return found;
}

static void follow_launch(struct ca_ascend_trace *trace, const struct ca_flow *flow)
{
    struct ca_rank_data *data = trace->loader->data;
    const struct ca_trace_lane *lane = trace->lanes.values.items[flow->to.lane];
    struct target target = {
        .flow = flow,
        .op = ca_op_at(data, flow->from),
        .device = lane->device,
        .stream = lane->tid,
        .comm_name = ca_map_get(&trace->comm_names, CA_KEY(lane->number, flow->to.time)),
    };
    if (mark_launched(data, &target))
        return;
    target.stream = CA_NULL32; /* what a cut trace lacks, the CSV may list without a stream */
    mark_launched(data, &target);
}

/* The outermost call that is running at a place, or unknown. */
static int32_t call_around(const struct ca_rank_data *data, struct ca_flow_end place)
{
    enum { FURTHEST_BACK = 64 };
    const struct runtime_call *calls = CA_ITEMS(data, runtime_call);
    size_t after = ca_first_starting_at(data, CA_T_runtime_call, place.time + 1);
    for (size_t i = after - CA_MIN(after, FURTHEST_BACK); i < after; i++)
        if (calls[i].thread == place.lane && calls[i].end_ns >= place.time)
            return (int32_t)i;
    return CA_NULL32;
}

/* Level0 of 2024 records CANN's interface but not its launches, which the arrows still begin at. */
static void follow_handover(struct ca_ascend_trace *trace, const struct ca_flow *flow)
{
    struct ca_rank_data *data = trace->loader->data;
    const struct ca_trace_lane *lane = trace->lanes.values.items[flow->to.lane];
    struct kernel *kernels = CA_ITEMS(data, kernel);
    for (size_t i = ca_first_starting_at(data, CA_T_kernel, flow->to.time);
         i < CA_SIZE(data, kernel) && kernels[i].start_ns == flow->to.time; i++)
        if (kernels[i].stream == lane->tid && !CA_KNOWN(kernels[i].launch))
            kernels[i].launch = call_around(data, flow->from);
}

static void pair_marker(struct ca_rank_data *data, size_t marker_id, struct task *task)
{
    struct marker *marker = &CA_ITEMS(data, marker)[marker_id];
    task->marker = (int32_t)marker_id;
    marker->connection = CA_KNOWN(task->connection) ? task->connection : (int64_t)marker_id;
    marker->op = task->op;
    ca_extend_marker(marker, task->start_ns, task->end_ns);
}

/* Of the markers that begin just then, the one on that thread, or else the first; or unknown. */
static int32_t marker_at(const struct ca_rank_data *data, struct ca_flow_end place)
{
    const struct marker *markers = CA_ITEMS(data, marker);
    int32_t found = CA_NULL32;
    for (size_t i = ca_first_starting_at(data, CA_T_marker, place.time);
         i < CA_SIZE(data, marker) && markers[i].start_ns == place.time; i++) {
        if (markers[i].thread == place.lane)
            return (int32_t)i;
        found = CA_KNOWN(found) ? found : (int32_t)i;
    }
    return found;
}

static void follow_marker_flows(struct ca_ascend_trace *trace)
{
    struct ca_rank_data *data = trace->loader->data;
    CA_FOR (flow, &trace->markers.whole) {
        int32_t marker = marker_at(data, flow->from);
        if (!CA_KNOWN(marker))
            continue;
        for (size_t i = ca_first_starting_at(data, CA_T_task, flow->to.time);
             i < CA_SIZE(data, task) && CA_ITEMS(data, task)[i].start_ns == flow->to.time; i++)
            if (CA_ITEMS(data, task)[i].stream == flow->to.lane)
                pair_marker(data, (size_t)marker, &CA_ITEMS(data, task)[i]);
    }
}

/* Without arrows, the k-th marker with a message is the k-th task of that name. */
static void pair_markers_in_order(struct ca_ascend_trace *trace)
{
    struct queue {
        CA_VEC(size_t) markers;
        size_t next;
    };
    struct ca_rank_data *data = trace->loader->data;
    struct ca_map queues = CA_MAP(data->arena, struct queue);
    CA_ROWS_OF (marker, marker, data) {
        struct queue *queue = ca_map_put(&queues, CA_KEY(marker->message));
        CA_PUSH(data->arena, &queue->markers, (size_t)(marker - CA_ITEMS(data, marker)));
    }
    CA_ROWS_OF (task, task, data) {
        const ca_str *name =
            ca_map_get(&trace->marker_tasks, CA_KEY(task->start_ns, task->end_ns, task->stream));
        struct queue *queue = name ? ca_map_get(&queues, CA_KEY(*name)) : NULL;
        if (queue && queue->next < queue->markers.count)
            pair_marker(data, queue->markers.items[queue->next++], task);
    }
}

void ca_ascend_follow_flows(struct ca_ascend_trace *trace)
{
    struct ca_rank_data *data = trace->loader->data;
    if (!trace->has_launch_calls)
        CA_FOR (flow, &trace->handovers.whole)
            follow_handover(trace, flow);
    CA_FOR (flow, &trace->launches.whole)
        follow_launch(trace, flow);
    ca_link_origins(data, &trace->origins, 0);
    ca_link_origins(data, &trace->queue, 0);
    if (trace->markers.whole.count)
        follow_marker_flows(trace);
    else if (trace->marker_tasks.values.count)
        pair_markers_in_order(trace);
}
