#include "common/msprof_rules/host.h"

CA_DEFINE_TABLE(compare_call, COMPARE_CALL_COLUMNS);

static const struct framework_op *forward_of(const struct ca_rank *rank,
                                             const struct framework_op *op)
{
    return op->kind == CA_OP_OPERATOR ? CA_AT(framework_op, rank, op->origin) : NULL;
}

/* Unknown when the backward pass has no thread of its own. */
static int32_t backward_thread(const struct ca_rank *rank)
{
    CA_EACH (framework_op, op, CA_ALL_ROWS(framework_op, rank)) {
        const struct framework_op *forward = forward_of(rank, op);
        if (forward && forward->thread != op->thread)
            return op->thread;
    }
    return CA_NULL32;
}

static int32_t open_at(const struct compare_host *host, int32_t call, ca_ns time)
{
    while (call != COMPARE_NONE && time > host->calls.items[call].end_ns)
        call = host->calls.items[call].parent;
    return call;
}

static int32_t add_call(struct ca_arena *arena, struct compare_host *host, struct compare_call call)
{
    int32_t position = (int32_t)host->calls.count;
    /* A call that begins as another returns follows it. */
    call.parent = open_at(host, position - 1, call.start_ns + (CA_DURATION(&call) > 0));
    call.after = position + 1;
    CA_PUSH(arena, &host->calls, call);
    return position;
}

static int32_t add_op(const struct compare_view *view, struct compare_host *host,
                      const struct framework_op *op, int32_t backward)
{
    bool counts = op->kind == CA_OP_OPERATOR ||
                  (op->kind == CA_OP_ANNOTATION && !ca_facts(view->rank)->follows_msprof_rules);
    if (!counts || !op->name || !compare_covers(view, op->step))
        return COMPARE_NONE;
    const struct framework_op *forward = forward_of(view->rank, op);
    return add_call(view->arena, host,
                    (struct compare_call){
                        .step = op->step,
                        .start_ns = op->start_ns,
                        .end_ns = op->end_ns,
                        .forward_ns = forward ? forward->start_ns : CA_NULL64,
                        .name = op->name,
                        .thread = op->thread,
                        .input_shapes = op->input_shapes,
                        .input_dtypes = op->input_dtypes,
                        .call_stack = op->call_stack,
                        .is_backward = CA_KNOWN(backward) && op->thread == backward,
                    });
}

static int32_t add_runtime_call(const struct compare_view *view, struct compare_host *host,
                                const struct runtime_call *call, int32_t backward)
{
    if (!call->name || ca_same_text(call->level, "driver") || !compare_covers(view, call->step))
        return COMPARE_NONE;
    return add_call(view->arena, host,
                    (struct compare_call){
                        .step = call->step,
                        .start_ns = call->start_ns,
                        .end_ns = call->end_ns,
                        .forward_ns = CA_NULL64,
                        .name = call->name,
                        .thread = call->thread,
                        .is_backward = CA_KNOWN(backward) && call->thread == backward,
                    });
}

struct compare_host compare_read_host(const struct compare_view *view)
{
    struct ca_rows ops = CA_ALL_ROWS(framework_op, view->rank);
    struct ca_rows calls = ca_facts(view->rank)->has_launch_queue
                               ? (struct ca_rows){0}
                               : CA_ALL_ROWS(runtime_call, view->rank);
    struct compare_host host = {
        view->rank,
        .of_op = CA_NEW(view->arena, int32_t, ops.count),
        .of_runtime_call = calls.count ? CA_NEW(view->arena, int32_t, calls.count) : NULL,
    };
    host.calls.items = ca_grow(view->arena, NULL, &host.calls.capacity, ops.count + calls.count,
                               sizeof *host.calls.items);
    int32_t backward = backward_thread(view->rank);
    for (size_t next_op = 0, next_call = 0; next_op < ops.count || next_call < calls.count;) {
        const struct framework_op *op = ca_row_at(ops, (int64_t)next_op);
        const struct runtime_call *call = ca_row_at(calls, (int64_t)next_call);
        if (op && (!call || op->start_ns <= call->start_ns))
            host.of_op[next_op++] = add_op(view, &host, op, backward);
        else if (call)
            host.of_runtime_call[next_call++] = add_runtime_call(view, &host, call, backward);
    }
    for (size_t i = host.calls.count; i--;) {
        const struct compare_call *call = &host.calls.items[i];
        if (call->parent != COMPARE_NONE) {
            int32_t *after = &host.calls.items[call->parent].after;
            *after = CA_MAX(*after, call->after);
        }
    }
    return host;
}

int32_t compare_launcher(const struct compare_host *host, int32_t op, int32_t launch)
{
    if (host->of_runtime_call && CA_KNOWN(launch) && host->of_runtime_call[launch] != COMPARE_NONE)
        return host->of_runtime_call[launch];
    bool has_left_queue = false;
    while (CA_KNOWN(op) && host->of_op[op] == COMPARE_NONE) {
        const struct framework_op *inner = CA_AT(framework_op, host->rank, op);
        bool leaves_queue = inner->kind == CA_OP_DEQUEUE && !has_left_queue;
        op = leaves_queue ? inner->origin : inner->parent;
        has_left_queue |= leaves_queue;
    }
    return CA_KNOWN(op) ? host->of_op[op] : COMPARE_NONE;
}

int32_t compare_call_at(const struct compare_host *host, ca_ns time)
{
    size_t low = 0, high = host->calls.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (host->calls.items[middle].start_ns <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return open_at(host, (int32_t)low - 1, time);
}
