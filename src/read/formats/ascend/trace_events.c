/* The events of trace_view.json and msprof_*.json. Their args, not their lanes, tell their kind. */
#include "read/formats/ascend/trace.h"

// clang-format off
#define ARGS(ARG)                                                                                  \
    ARG(NAME, "name") ARG(LABELS, "labels") ARG(CONNECTION, "connection_id") ARG(LEVEL, "level")   \
    ARG(TASK_TYPE, "Task Type") ARG(TASK_ID, "Task Id") ARG(MODEL, "Model Id")                     \
    ARG(STREAM, "Physic Stream Id") ARG(OLD_STREAM, "Stream Id")                                   \
    ARG(SEQUENCE, "Sequence number") ARG(SHAPES, "Input Dims") ARG(DTYPES, "Input type")           \
    ARG(STACK, "Call stack") ARG(DATA_TYPE, "data_type") ARG(ALGORITHM, "alg_type")                \
    ARG(COUNT, "count") ARG(GROUP_SIZE, "rank_size") ARG(RETRY, "retry")                           \
    ARG(TRANSPORT, "transport type") ARG(LINK, "link type") ARG(BYTES, "size(Byte)")               \
    ARG(SRC, "src rank") ARG(DST, "dst rank") ARG(EVENT_TYPE, "event_type")                        \
    ARG(DOMAIN, "domain") ARG(MHZ, "MHz")
enum arg { ARGS(CA_ARG_NUMBER) };
// clang-format on

static struct ca_trace_lane *lane_of(struct ca_ascend_trace *trace, const struct ca_event *event)
{
    int64_t pid = ca_json_int(event->pid);
    int32_t tid = ca_lane_number(event->tid);
    struct ca_trace_lane *lane = trace->latest_lane;
    if (lane && lane->tid == tid && lane->process->pid == pid)
        return lane;
    lane = trace->latest_lane = ca_map_put(&trace->lanes, CA_KEY(pid, tid));
    if (trace->lanes.added) {
        *lane = (struct ca_trace_lane){ca_map_put(&trace->processes, CA_KEY(pid)),
                                       (int32_t)trace->lanes.values.count - 1, tid};
        lane->process->pid = pid;
    }
    return lane;
}

static ca_str text_arg(const struct ca_ascend_trace *trace, const struct ca_event *event,
                       enum arg arg)
{
    return ca_keep_arg(trace->loader, event, (int)arg);
}

static ca_str enum_arg(const struct ca_ascend_trace *trace, const struct ca_event *event,
                       enum arg arg)
{
    struct ca_text text = ca_event_arg(event, (int)arg).text;
    return ca_text_is(text, "N/A") || ca_text_is(text, "INVALID_TYPE")
               ? NULL
               : text_arg(trace, event, arg);
}

static void take_names(struct ca_ascend_trace *trace, const struct ca_event *event)
{
    if (ca_text_is(event->name.text, "process_name"))
        lane_of(trace, event)->process->name = text_arg(trace, event, NAME);
    else if (ca_text_is(event->name.text, "process_labels"))
        lane_of(trace, event)->process->label = text_arg(trace, event, LABELS);
    else if (ca_text_is(event->name.text, "thread_name"))
        lane_of(trace, event)->name = text_arg(trace, event, NAME);
}

static void take_framework_op(struct ca_ascend_trace *trace, const struct ca_event *event,
                              struct ca_interval span, enum ca_op_kind kind)
{
    struct ca_loader *loader = trace->loader;
    ca_note_extent(loader, span.start, span.end);
    if (kind == CA_OP_OPERATOR)
        ca_take_step(loader, event->name.text, span);
    if (!CA_WANTS(loader, framework_op))
        return;
    bool is_mstx_call = kind == CA_OP_OPERATOR && ca_text_starts_with(event->name.text, "mstx_");
    ca_add_traced_op(loader, event, span, is_mstx_call ? CA_OP_ANNOTATION : kind, &trace->op_args);
}

/* "AscendCL@aclrtMemcpyAsync" is the call aclrtMemcpyAsync. */
static void take_runtime_call(struct ca_ascend_trace *trace, const struct ca_event *event,
                              struct ca_interval span)
{
    struct ca_loader *loader = trace->loader;
    ca_note_extent(loader, span.start, span.end);
    if (!CA_WANTS(loader, runtime_call))
        return;
    struct ca_json_value name = event->name;
    const char *at = name.text.len ? memchr(name.text.ptr, '@', name.text.len) : NULL;
    if (at)
        name.text = (struct ca_text){at + 1, (size_t)(name.text.ptr + name.text.len - at - 1)};
    struct runtime_call *call = CA_ADD(loader->data, runtime_call);
    call->start_ns = span.start;
    call->end_ns = span.end;
    call->name = ca_keep_json(loader, name);
    call->level = text_arg(trace, event, LEVEL);
    call->thread = ca_lane_number(event->tid);
    int64_t connection = ca_arg_int(event, CONNECTION);
    bool is_launch = ca_same_text(call->level, "node");
    trace->has_launch_calls |= is_launch;
    if (is_launch || !CA_KNOWN(ca_id_get(&trace->calls, connection)))
        ca_id_set(&trace->calls, connection, CA_LAST_ID(loader->data, runtime_call));
}

static void take_task(struct ca_ascend_trace *trace, const struct ca_event *event,
                      struct ca_interval span)
{
    struct ca_loader *loader = trace->loader;
    struct task *task = CA_ADD(loader->data, task);
    struct ca_trace_task more = {ca_keep_json(loader, event->name),
                                 ca_small_id(ca_arg_int(event, TASK_ID))};
    const struct ca_trace_lane *lane = lane_of(trace, event);
    task->start_ns = span.start;
    task->end_ns = span.end;
    task->device = lane->number;
    task->stream = lane->tid;
    task->model_id = ca_small_id(ca_arg_int(event, MODEL));
    task->connection = ca_arg_int(event, CONNECTION);
    task->type = text_arg(trace, event, TASK_TYPE);
    /* Databases call a copy MEMCPY_ASYNC, which here is its name; its type is the queue entry's. */
    if (more.name && (ca_ends_with(task->type, "_SQE") || ca_same_text(task->type, "Other")) &&
        !more.name[strspn(more.name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")])
        task->type = more.name;
    CA_PUSH(loader->arena, &trace->tasks, more);
}

static void take_comm_op(struct ca_ascend_trace *trace, const struct ca_event *event,
                         struct ca_interval span)
{
    struct ca_loader *loader = trace->loader;
    struct comm_op *op = CA_ADD(loader->data, comm_op);
    struct ca_text retry = ca_event_arg(event, RETRY).text;
    op->start_ns = span.start;
    op->end_ns = span.end;
    op->device = lane_of(trace, event)->number;
    op->name = ca_keep_json(loader, event->name);
    op->op_type = ca_ascend_op_type(loader, op->name);
    op->dtype = enum_arg(trace, event, DATA_TYPE);
    op->algorithm = text_arg(trace, event, ALGORITHM);
    op->count = ca_arg_int(event, COUNT) >= 0 ? ca_arg_int(event, COUNT) : CA_NULL64;
    op->group_size = ca_small_id(ca_arg_int(event, GROUP_SIZE));
    op->retry = retry.len ? ca_text_is(retry, "yes") || ca_text_is(retry, "1") : CA_NULL32;
    CA_PUSH(loader->arena, &trace->op_connections, ca_arg_int(event, CONNECTION));
}

static void take_transfer(struct ca_ascend_trace *trace, const struct ca_event *event,
                          struct ca_interval span)
{
    struct ca_loader *loader = trace->loader;
    if (!CA_WANTS(loader, transfer))
        return;
    struct transfer *transfer = CA_ADD(loader->data, transfer);
    transfer->start_ns = span.start;
    transfer->end_ns = span.end;
    transfer->type = ca_keep_json(loader, event->name);
    transfer->transport = enum_arg(trace, event, TRANSPORT);
    transfer->link = enum_arg(trace, event, LINK);
    transfer->bytes = ca_arg_int(event, BYTES) >= 0 ? ca_arg_int(event, BYTES) : CA_NULL64;
    transfer->src = ca_small_id(ca_arg_int(event, SRC));
    transfer->dst = ca_small_id(ca_arg_int(event, DST));
    CA_PUSH(loader->arena, &trace->transfer_lanes, lane_of(trace, event)->number);
}

static void take_marker(struct ca_ascend_trace *trace, const struct ca_event *event,
                        struct ca_interval span)
{
    struct marker *marker = CA_ADD(trace->loader->data, marker);
    ca_str type = text_arg(trace, event, EVENT_TYPE);
    marker->start_ns = span.start;
    marker->end_ns = event->duration.kind ? span.end : span.start;
    marker->message = ca_keep_json(trace->loader, event->name);
    marker->domain = text_arg(trace, event, DOMAIN);
    marker->thread = ca_lane_number(event->tid);
    marker->kind = marker->end_ns > marker->start_ns ? CA_RANGE : CA_DEVICE_MARK;
    if (type)
        marker->kind = ca_same_text(type, "marker")      ? CA_MARK
                       : ca_same_text(type, "push/pop")  ? CA_PUSH_POP
                       : ca_same_text(type, "marker_ex") ? CA_DEVICE_MARK
                                                         : CA_RANGE;
}

static bool take_segment(struct ca_ascend_trace *trace, const struct ca_event *event,
                         struct ca_interval span)
{
    static const char *const names[] = {"Computing", "Communication",
                                        "Communication(Not Overlapped)", "Free"};
    for (unsigned kind = 0; kind < CA_COUNT(names); kind++) {
        if (!ca_text_is(event->name.text, names[kind]))
            continue;
        if (span.start > 0 && span.end >= span.start)
            CA_PUSH(trace->loader->arena, &trace->loader->segments,
                    (struct ca_segment){span.start, span.end, lane_of(trace, event)->number, kind});
        return true;
    }
    return false;
}

static bool take_host_event(struct ca_ascend_trace *trace, const struct ca_event *event,
                            struct ca_interval span)
{
    struct ca_text category = event->category.text;
    if (ca_text_is(category, "cpu_op") || ca_text_is(category, "user_annotation"))
        take_framework_op(trace, event, span, CA_OP_OPERATOR);
    else if (ca_text_is(category, "python_function"))
        take_framework_op(trace, event, span, CA_OP_PYTHON);
    else if (ca_text_is(category, "enqueue"))
        take_framework_op(trace, event, span, CA_OP_ENQUEUE);
    else if (ca_text_is(category, "dequeue"))
        take_framework_op(trace, event, span, CA_OP_DEQUEUE);
    else if (ca_text_is(category, "GC"))
        *CA_ADD(trace->loader->data, gc) =
            (struct gc){span.start, span.end, CA_NULL32, ca_lane_number(event->tid)};
    else if (ca_has_arg(event, LEVEL))
        take_runtime_call(trace, event, span);
    else if (ca_text_is(category, "mstx") ||
             (ca_has_arg(event, EVENT_TYPE) && !ca_has_arg(event, STREAM)))
        take_marker(trace, event, span);
    else
        return false;
    return true;
}

static bool take_device_event(struct ca_ascend_trace *trace, const struct ca_event *event,
                              struct ca_interval span)
{
    bool is_task =
        ca_has_arg(event, TASK_TYPE) || ca_has_arg(event, STREAM) || ca_has_arg(event, OLD_STREAM);
    bool is_transfer = ca_has_arg(event, SRC) || ca_has_arg(event, TRANSPORT);
    bool is_comm_op = ca_has_arg(event, CONNECTION) || ca_has_arg(event, ALGORITHM);
    if (!is_task && !is_transfer && !is_comm_op)
        return take_segment(trace, event, span);
    if (!trace->wants_device)
        return true;
    if (is_transfer)
        take_transfer(trace, event, span);
    else if (is_task)
        take_task(trace, event, span);
    else
        take_comm_op(trace, event, span);
    return true;
}

static void take_flow_end(struct ca_ascend_trace *trace, const struct ca_event *event)
{
    struct ca_text category = event->category.text;
    int32_t tid = ca_lane_number(event->tid);
    bool is_handover = !trace->has_launch_calls && ca_text_is(category, "HostToDevice");
    if ((is_handover || ca_text_is(category, "async_npu")) && trace->wants_device)
        ca_add_flow_end(is_handover ? &trace->handovers : &trace->launches, event,
                        event->phase == 's' ? tid : lane_of(trace, event)->number);
    else if ((ca_text_is(category, "fwdbwd") || ca_text_is(category, "async_task_queue")) &&
             trace->wants_origins)
        ca_add_flow_end(category.len == 6 ? &trace->origins : &trace->queue, event, tid);
    else if (ca_text_is(category, "MsTx"))
        ca_add_flow_end(&trace->markers, event, tid);
}

static void take_event(void *context, const struct ca_event *event)
{
    struct ca_ascend_trace *trace = context;
    if (event->phase == 'X') {
        struct ca_interval span = ca_event_span(event);
        trace->recognised +=
            take_host_event(trace, event, span) || take_device_event(trace, event, span);
    } else if (event->phase == 's' || event->phase == 'f') {
        take_flow_end(trace, event);
    } else if (event->phase == 'M') {
        take_names(trace, event);
    } else if (event->phase == 'C' && ca_has_arg(event, MHZ) &&
               ca_text_is(event->name.text, "AI Core Freq")) {
        *CA_ADD(trace->loader->data, frequency) =
            (struct frequency){ca_json_time(event->time), CA_NULL32, lane_of(trace, event)->number,
                               ca_small_id(ca_arg_int(event, MHZ))};
    } else if (ca_lower(event->phase) == 'i' && ca_has_arg(event, EVENT_TYPE)) {
        take_marker(trace, event, ca_event_span(event));
    }
}

void ca_ascend_scan_trace(struct ca_ascend_trace *trace, const char *path)
{
    static const char *const arg_names[] = {ARGS(CA_ARG_NAME)};
    trace->op_args =
        ca_wanted_op_args(trace->loader, (struct ca_op_args){SEQUENCE, SHAPES, DTYPES, STACK, -1});
    size_t before = trace->recognised;
    ptrdiff_t events = ca_read_trace(
        trace->loader, path,
        &(struct ca_trace_handler){trace, arg_names, CA_COUNT(arg_names), take_event});
    trace->loader->found_data |= trace->recognised > before;
    if (events >= 0 && !trace->recognised && ca_ascend_files(trace->loader)->traces.count == 1)
        ca_add_issue(trace->loader->issues, path, "no_events", 1,
                     "it holds no operators, calls or tasks");
}
