/* A profiler database's host side: CANN calls, framework calls, the links between them, MSTX. */
#include "base/radix.h"
#include "read/derive/derive.h"
#include "read/formats/ascend/profiler_db.h"

enum { API_OPERATOR = 50001, API_QUEUE, API_TRACE, API_MSTX };

/* Then nothing refers to an operator, so neither the short ones nor their links are read. */
static bool needs_only_long_ops(const struct ca_loader *loader)
{
    return ca_needs_only_long_ops(&loader->request->needs) && CA_SIZE(loader->data, step);
}

static bool needs_only_launch_times(const struct ca_loader *loader)
{
    const struct ca_needs *asked = &loader->request->needs;
    return !asked->columns[CA_T_runtime_call] &&
           (!CA_WANTS(loader, framework_op) || needs_only_long_ops(loader)) &&
           !ca_needs_column(asked, CA_T_kernel, "launch") &&
           !ca_needs_column(asked, CA_T_comm_op, "launch") &&
           !ca_needs_column(asked, CA_T_task, "launch") &&
           CA_SIZE(loader->data, step); /* without steps, the calls help to bound the capture */
}

/* Spares making, checking and sorting a row for each call. */
static void read_call_starts(struct ca_profiler_db *reader)
{
    struct ca_scan scan;
    if (!ca_scan_open(&scan, reader->db, "CANN_API", "connectionId, startNs, endNs"))
        return;
    while (ca_scan_next(&scan)) {
        ca_ns start = ca_scan_int(&scan, 1);
        if (start <= 0 || ca_scan_int(&scan, 2) < start)
            continue;
        ca_id_set(&reader->calls, ca_scan_int(&scan, 0), (int32_t)reader->call_starts.count);
        CA_PUSH(reader->loader->arena, &reader->call_starts, start);
    }
}

static void read_runtime_calls(struct ca_profiler_db *reader)
{
    enum { CONNECTION, THREAD };
    struct ca_loader *loader = reader->loader;
    if (!CA_WANTS(loader, runtime_call))
        return;
    if (needs_only_launch_times(loader)) {
        read_call_starts(reader);
        return;
    }
    struct ca_dictionary levels =
        ca_read_dictionary(loader, reader->db, "ENUM_API_TYPE", "id, name");
    const char *extra =
        CA_WANTS_COLUMN(loader, runtime_call, thread) ? "connectionId, globalTid" : "connectionId,";
    bool has_dependants = CA_WANTS(loader, kernel) || CA_WANTS(loader, task) ||
                          CA_WANTS(loader, comm_op) || CA_WANTS(loader, framework_op);
    struct ca_db_rows rows;
    if (!ca_profiler_db_open(reader, &rows, "CANN_API", extra, CA_T_runtime_call,
                             CA_BINDINGS({"startNs", "start_ns"}, {"endNs", "end_ns"},
                                         {"name", "name", &reader->strings},
                                         {"type", "level", &levels})))
        return;
    while (ca_db_rows_next(&rows)) {
        CA_ADD_FROM(&rows, runtime_call)->thread = ca_thread_of(ca_scan_int(&rows.scan, THREAD));
        if (has_dependants)
            ca_id_set(&reader->calls, ca_scan_int(&rows.scan, CONNECTION),
                      CA_LAST_ID(loader->data, runtime_call));
    }
}

/* Joins the frames of each call chain into one text. */
static struct ca_dictionary read_call_stacks(struct ca_profiler_db *reader)
{
    struct ca_loader *loader = reader->loader;
    struct ca_dictionary stacks = ca_dictionary_for(loader);
    struct ca_scan scan;
    if (!CA_WANTS_COLUMN(loader, framework_op, call_stack) ||
        !ca_scan_open(&scan, reader->db, "PYTORCH_CALLCHAINS", "id, stackDepth, stack"))
        return stacks;
    CA_VEC(struct ca_keyed) order = {0};
    ca_str_vec frames = {0};
    while (ca_scan_next(&scan)) {
        uint64_t place =
            (uint64_t)ca_scan_int(&scan, 0) << 20 | ((uint64_t)ca_scan_int(&scan, 1) & 0xFFFFF);
        CA_PUSH(loader->arena, &order, (struct ca_keyed){place, frames.count});
        CA_PUSH(loader->arena, &frames, ca_look_up(&reader->strings, ca_scan_int(&scan, 2)));
    }
    ca_sort_keyed(order.items, order.count);
    struct ca_buffer stack = {.arena = loader->arena};
    for (size_t i = 0; i < order.count; i++) {
        uint64_t chain = order.items[i].key >> 20;
        ca_put_item(&stack, "\n", frames.items[order.items[i].row]);
        if (i + 1 < order.count && order.items[i + 1].key >> 20 == chain)
            continue;
        ca_define(&stacks, (int64_t)chain, (struct ca_text){stack.data, stack.len});
        stack.len = 0;
    }
    return stacks;
}

static enum ca_op_kind kind_of(int64_t api_type, const char *name)
{
    if (api_type == API_QUEUE)
        return name && name[0] == 'D' && ca_starts_with(name, "Dequeue") ? CA_OP_DEQUEUE
                                                                         : CA_OP_ENQUEUE;
    if (api_type == API_TRACE)
        return CA_OP_PYTHON;
    return api_type == API_MSTX ? CA_OP_ANNOTATION : CA_OP_OPERATOR;
}

static bool has_letters(const char *text)
{
    for (; text && *text; text++)
        if (ca_lower(*text) >= 'a' && ca_lower(*text) <= 'z')
            return true;
    return false;
}

/* Some producers write the shapes under inputDtypes and the types under inputShapes. */
static void tell_shapes_from_types(struct framework_op *op)
{
    if (has_letters(op->input_shapes) && !has_letters(op->input_dtypes)) {
        ca_str types = op->input_shapes;
        op->input_shapes = op->input_dtypes;
        op->input_dtypes = types;
    }
}

enum { OP_LINK, OP_THREAD, OP_TYPE, OP_START, OP_END };

static bool is_short_and_launches_nothing(const struct ca_db_rows *rows)
{
    const struct ca_scan *scan = &rows->scan;
    return (ca_scan_int(scan, OP_TYPE) == API_QUEUE || !CA_KNOWN(ca_scan_int(scan, OP_LINK))) &&
           (uint64_t)(ca_scan_int(scan, OP_END) - ca_scan_int(scan, OP_START)) < CA_LONG_OP_NS;
}

/* Returns the map from each call's link id to its row. */
static struct ca_id_map read_framework_ops(struct ca_profiler_db *reader)
{
    struct ca_loader *loader = reader->loader;
    struct ca_id_map linked = ca_id_map_in(loader->arena);
    struct ca_dictionary stacks = read_call_stacks(reader), *strings = &reader->strings;
    struct ca_db_rows rows;
    if (!ca_profiler_db_open(
            reader, &rows, "PYTORCH_API", "connectionId, globalTid, type", CA_T_framework_op,
            CA_BINDINGS({"startNs", "start_ns"}, {"endNs", "end_ns"}, {"name", "name", strings},
                        {"sequenceNumber", "sequence"}, {"inputShapes", "input_shapes", strings},
                        {"inputDtypes", "input_dtypes", strings},
                        {"callchainId", "call_stack", &stacks})))
        return linked;
    bool only_long = needs_only_long_ops(loader),
         may_leave_out = loader->request->needs.only_long_ops && CA_SIZE(loader->data, step);
    bool begins_with_times =
        rows.scan.sources[rows.first] == 0 && rows.scan.sources[rows.first + 1] == 1;
    rows.scan.shortest = only_long && begins_with_times ? CA_LONG_OP_NS : 0;
    while (ca_db_rows_next(&rows)) {
        if (may_leave_out && is_short_and_launches_nothing(&rows))
            continue;
        struct framework_op *op = CA_ADD_FROM(&rows, framework_op);
        op->thread = ca_thread_of(ca_scan_int(&rows.scan, OP_THREAD));
        op->kind = (int32_t)kind_of(ca_scan_int(&rows.scan, OP_TYPE), op->name);
        tell_shapes_from_types(op);
        if (!only_long)
            ca_id_set(&linked, ca_scan_int(&rows.scan, OP_LINK),
                      CA_LAST_ID(loader->data, framework_op));
    }
    return linked;
}

static void link_pair(struct framework_op *ops, int32_t a, int32_t b)
{
    bool a_is_first = ops[a].kind == CA_OP_ENQUEUE ||
                      (ops[b].kind != CA_OP_ENQUEUE && ops[a].start_ns <= ops[b].start_ns);
    ops[a_is_first ? b : a].origin = a_is_first ? a : b;
}

/* The calls that share a connection id, in the order of the table. */
struct connection {
    int64_t id;
    int32_t queue[2], callers[3];
    uint8_t queue_count, caller_count;
};

/*
 * One connection id can mean three things at once, since their counters are unrelated: a launch,
 * the two ends of the task queue, and a forward operator with its backward one.
 */
static void resolve_connection(struct ca_profiler_db *reader, struct connection *connection)
{
    struct framework_op *ops = CA_ITEMS(reader->loader->data, framework_op);
    int32_t *callers = connection->callers;
    size_t caller_count = connection->caller_count;
    if (connection->queue_count == 2)
        link_pair(ops, connection->queue[0], connection->queue[1]);

    int32_t call_id = ca_id_get(&reader->calls, connection->id);
    struct runtime_call *call =
        CA_KNOWN(call_id) ? &CA_ITEMS(reader->loader->data, runtime_call)[call_id] : NULL;
    if (caller_count % 2 && (!call || !call->level || ca_same_text(call->level, "node"))) {
        size_t nearest = 0;
        for (size_t i = 1; call && i < caller_count; i++)
            if ((uint64_t)call->start_ns - (uint64_t)ops[callers[i]].start_ns <
                (uint64_t)call->start_ns - (uint64_t)ops[callers[nearest]].start_ns)
                nearest = i;
        ca_id_set(&reader->launchers, connection->id, callers[nearest]);
        if (call)
            call->op = callers[nearest];
        callers[nearest] = callers[--caller_count];
    }
    if (caller_count == 2)
        link_pair(ops, callers[0], callers[1]);
}

static void join_connection(struct connection *connection, int32_t kind, int32_t op)
{
    bool is_queue = kind == CA_OP_ENQUEUE || kind == CA_OP_DEQUEUE;
    if (is_queue && connection->queue_count < CA_COUNT(connection->queue))
        connection->queue[connection->queue_count++] = op;
    else if (!is_queue && connection->caller_count < CA_COUNT(connection->callers))
        connection->callers[connection->caller_count++] = op;
}

static void read_connections(struct ca_profiler_db *reader, struct ca_id_map *linked)
{
    struct ca_scan scan;
    if (!linked->count || !ca_scan_open(&scan, reader->db, "CONNECTION_IDS", "id, connectionId"))
        return;
    const struct framework_op *ops = CA_ITEMS(reader->loader->data, framework_op);
    struct ca_id_map places = ca_id_map_in(reader->loader->arena);
    CA_VEC(struct connection) connections = {0};
    while (ca_scan_next(&scan)) {
        int32_t op = ca_id_get(linked, ca_scan_int(&scan, 0));
        int64_t id = ca_scan_int(&scan, 1);
        if (!CA_KNOWN(op) || id < 0)
            continue;
        int32_t place = ca_id_get(&places, id);
        if (!CA_KNOWN(place)) {
            place = (int32_t)connections.count;
            ca_id_set(&places, id, place);
            CA_PUSH(reader->loader->arena, &connections, (struct connection){id});
        }
        join_connection(&connections.items[place], ops[op].kind, op);
    }
    CA_FOR (connection, &connections)
        resolve_connection(reader, connection);
}

static void read_markers(struct ca_profiler_db *reader)
{
    enum { CONNECTION, THREAD, TYPE };
    struct ca_db_rows rows;
    if (!ca_profiler_db_open(reader, &rows, "MSTX_EVENTS", "connectionId, globalTid, eventType",
                             CA_T_marker,
                             CA_BINDINGS({"startNs", "start_ns"}, {"endNs", "end_ns"},
                                         {"message", "message", &reader->strings},
                                         {"domainId", "domain", &reader->strings})))
        return;
    while (ca_db_rows_next(&rows)) {
        struct marker *marker = CA_ADD_FROM(&rows, marker);
        int64_t connection = ca_scan_int(&rows.scan, CONNECTION),
                type = ca_scan_int(&rows.scan, TYPE);
        marker->thread = ca_thread_of(ca_scan_int(&rows.scan, THREAD));
        marker->kind = type >= CA_MARK && type <= CA_DEVICE_MARK ? (int32_t)type : CA_NULL32;
        if (marker->end_ns <= 0)
            marker->end_ns = marker->start_ns;
        if (connection < 0 || connection == UINT32_MAX)
            continue;
        marker->connection = connection;
        marker->op = ca_id_get(&reader->launchers, connection);
        ca_id_set(&reader->markers, connection, CA_LAST_ID(reader->loader->data, marker));
    }
}

void ca_profiler_db_read_host(struct ca_profiler_db *reader)
{
    read_runtime_calls(reader);
    struct ca_id_map linked = read_framework_ops(reader);
    read_connections(reader, &linked);
    read_markers(reader);
}
