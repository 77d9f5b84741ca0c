#include "base/arena.h"
#include "read/derive/derive.h"

#include <stdlib.h>

/* Python's own limit on frames. Recipes walk up from a call, and spell out its path. */
enum { DEEPEST_CALL = 1000 };

struct ca_op_finder ca_op_finder_of(const struct ca_loader *loader)
{
    return (struct ca_op_finder){loader->data, CA_MAP(loader->arena, int32_t)};
}

static int32_t *latest_on(struct ca_op_finder *open, int32_t thread)
{
    if (!open->latest || open->latest_thread != thread) {
        open->latest = ca_map_put(&open->threads, CA_KEY(thread));
        open->latest_thread = thread;
        if (open->threads.added)
            *open->latest = CA_NULL32;
    }
    return open->latest;
}

static int32_t enclosing(const struct framework_op *ops, int32_t id, ca_ns start, ca_ns end)
{
    /* Whole-microsecond traces round a child's end past its parent's. */
    enum { ROUNDING = 1000 };
    while (CA_KNOWN(id) && ops[id].end_ns < end &&
           (ops[id].end_ns <= start || ops[id].end_ns + ROUNDING < end))
        id = ops[id].parent;
    return id;
}

void ca_nest_framework_ops(struct ca_loader *loader)
{
    struct ca_op_finder open = ca_op_finder_of(loader);
    struct framework_op *ops = CA_ITEMS(loader->data, framework_op);
    uint16_t *depths = ca_calloc(CA_SIZE(loader->data, framework_op), sizeof *depths);
    size_t too_deep = 0;
    CA_ROWS_OF (framework_op, op, loader->data) {
        int32_t *latest = latest_on(&open, op->thread);
        op->parent = enclosing(ops, *latest, op->start_ns, op->end_ns);
        if (CA_KNOWN(op->parent) && depths[op->parent] == DEEPEST_CALL) {
            op->parent = ops[op->parent].parent;
            too_deep++;
        }
        depths[op - ops] = (uint16_t)(CA_KNOWN(op->parent) ? depths[op->parent] + 1 : 1);
        *latest = (int32_t)(op - ops);
    }
    free(depths);
    if (too_deep)
        ca_add_issue(loader->issues, loader->source->path, "too_deep", (int64_t)too_deep,
                     "%zu call%s nested deeper than the limit of %d levels, and kept at that level",
                     too_deep, ca_plural(too_deep), DEEPEST_CALL);
}

int32_t ca_op_around(struct ca_op_finder *finder, int32_t thread, ca_ns start, ca_ns end)
{
    const struct framework_op *ops = CA_ITEMS(finder->data, framework_op);
    size_t count = CA_SIZE(finder->data, framework_op);
    if (!count)
        return CA_NULL32;
    for (; finder->next < count && ops[finder->next].start_ns <= start; finder->next++)
        *latest_on(finder, ops[finder->next].thread) = (int32_t)finder->next;
    int32_t id = enclosing(ops, *latest_on(finder, thread), start, end);
    while (CA_KNOWN(id) && ops[id].kind == CA_OP_PYTHON)
        id = ops[id].parent;
    return id;
}

void ca_link_calls_to_ops(struct ca_loader *loader)
{
    struct ca_op_finder finder = ca_op_finder_of(loader);
    if (!CA_SIZE(loader->data, framework_op))
        return;
    CA_ROWS_OF (runtime_call, call, loader->data)
        call->op = ca_op_around(&finder, call->thread, call->start_ns, call->end_ns);
    const struct runtime_call *calls = CA_ITEMS(loader->data, runtime_call);
    CA_EACH_DEVICE_WORK (work, loader, "op")
        if (CA_KNOWN(work->launch) && !CA_KNOWN(work->op))
            work->op = calls[work->launch].op;
}

void ca_set_launch_times(struct ca_loader *loader)
{
    const struct runtime_call *calls = CA_ITEMS(loader->data, runtime_call);
    if (!CA_SIZE(loader->data, runtime_call))
        return;
    CA_EACH_DEVICE_WORK (work, loader, "launch_ns")
        if (CA_KNOWN(work->launch))
            work->launch_ns = calls[work->launch].start_ns;
}

void ca_fill_lone_device(struct ca_loader *loader)
{
    if (!CA_WANTS_COLUMN(loader, comm_op, device) && !CA_WANTS(loader, device))
        return;
    CA_ROWS_OF (step_time, step, loader->data)
        if (CA_KNOWN(step->device))
            ca_device_row(loader, step->device);
    int32_t listed = CA_NULL32;
    bool is_any_unplaced = false;
    CA_EACH_DEVICE_WORK (work, loader, "device") {
        is_any_unplaced |= !CA_KNOWN(work->device);
        if (CA_KNOWN(work->device) && work->device != listed)
            listed = ca_device_row(loader, work->device)->device;
    }
    if (!is_any_unplaced || CA_SIZE(loader->data, device) != 1)
        return;
    CA_EACH_DEVICE_WORK (work, loader, "device")
        if (!CA_KNOWN(work->device))
            work->device = CA_ITEMS(loader->data, device)->device;
}
