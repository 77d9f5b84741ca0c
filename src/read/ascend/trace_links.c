/* Follows an Ascend trace's arrows: operator to task, forward to backward, marker to task. */
#include "read/ascend/trace.h"

static void mark_launched(struct ca_rank_data *data, enum ca_schema_index table,
                          const struct ca_flow *flow, int32_t op)
{
    size_t size = ca_schema[table]->row_size;
    for (size_t i = ca_first_starting_at(data, table, flow->to.time); i < data->tables[table].count;
         i++) {
        struct ca_device_work *work = (void *)(data->tables[table].data + i * size);
        if (work->start_ns != flow->to.time)
            break;
        if (CA_KNOWN(work->stream) && work->stream != flow->to.lane)
            continue;
        work->launch_ns = flow->from.time; /* unless there is a CANN call, which comes later */
        work->op = op;
        if (CA_KNOWN(work->launch))
            CA_ITEMS(data, runtime_call)[work->launch].op = op;
    }
}

static void pair_marker(struct ca_rank_data *data, size_t marker_id, struct task *task)
{
    struct marker *marker = &CA_ITEMS(data, marker)[marker_id];
    task->marker = (int32_t)marker_id;
    marker->connection = CA_KNOWN(task->connection) ? task->connection : (int64_t)marker_id;
    marker->op = task->op;
    ca_extend_marker(marker, task->start_ns, task->end_ns);
}

static void follow_marker_flows(struct ca_ascend_trace *trace)
{
    struct ca_rank_data *data = trace->loader->data;
    CA_FOR (flow, &trace->markers.whole) {
        size_t marker = ca_first_starting_at(data, CA_T_marker, flow->from.time);
        if (marker == CA_SIZE(data, marker) ||
            CA_ITEMS(data, marker)[marker].start_ns != flow->from.time)
            continue;
        for (size_t i = ca_first_starting_at(data, CA_T_task, flow->to.time);
             i < CA_SIZE(data, task) && CA_ITEMS(data, task)[i].start_ns == flow->to.time; i++)
            if (CA_ITEMS(data, task)[i].stream == flow->to.lane)
                pair_marker(data, marker, &CA_ITEMS(data, task)[i]);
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
    CA_FOR (flow, &trace->launches.whole) {
        int32_t op = ca_op_at(data, flow->from);
        mark_launched(data, CA_T_kernel, flow, op);
        mark_launched(data, CA_T_comm_op, flow, op);
        mark_launched(data, CA_T_task, flow, op);
    }
    ca_link_origins(data, &trace->origins, 0);
    ca_link_origins(data, &trace->queue, 0);
    if (trace->markers.whole.count)
        follow_marker_flows(trace);
    else if (trace->marker_tasks.values.count)
        pair_markers_in_order(trace);
}
