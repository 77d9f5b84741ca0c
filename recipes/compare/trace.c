#include "compare/trace.h"

#include "common/msprof_rules/totals.h"
#include "common/rows.h"
#include "common/text.h"

CA_DEFINE_TABLE(compare_work, COMPARE_WORK_COLUMNS, .order = "side, call");
CA_DEFINE_TABLE(compare_block, COMPARE_BLOCK_COLUMNS, .order = "side, call");
CA_DEFINE_TABLE(compare_frame, COMPARE_FRAME_COLUMNS);

static void keep_work(struct ca_job *job, const struct compare_view *view,
                      const struct compare_host *host)
{
    int32_t side = compare_side_of(view->rank);
    bool is_described = ca_facts(view->rank)->describes_kernels;
    CA_EACH (kernel, kernel, CA_ALL_ROWS(kernel, view->rank))
        if (kernel->kind != CA_COMMUNICATION && !compare_is_memset(kernel) &&
            COMPARE_SEES(view, kernel))
            CA_EMIT(job, compare_work, side, compare_launcher(host, kernel->op, kernel->launch),
                    CA_DURATION(kernel), kernel->kind, is_described ? kernel->task_id : CA_NULL32,
                    ca_or(kernel->name, "N/A"), kernel->core,
                    is_described ? compare_stated(kernel->input_shapes) : NULL);
    CA_EACH (comm_op, op, CA_ALL_ROWS(comm_op, view->rank))
        if (COMPARE_SEES(view, op))
            CA_EMIT(job, compare_work, side, compare_launcher(host, op->op, op->launch),
                    CA_DURATION(op), CA_COMMUNICATION, CA_NULL32, compare_collective_name(op));
}

/*
 * CANN allocates on the thread that empties the task queue, while the main thread has moved on.
 * Text marks such rows; in a database they are those that no host operator is named after.
 */
static bool is_from_queue(const struct compare_view *view, const struct ca_map *operators,
                          ca_str name)
{
    if (!ca_facts(view->rank)->has_launch_queue || !name)
        return false;
    return ca_contains(name, "cann::") ||
           (!ca_contains(name, "::") && !ca_map_get(operators, CA_KEY(name)));
}

static void keep_blocks(struct ca_job *job, const struct compare_view *view,
                        const struct compare_host *host)
{
    struct ca_map operators = CA_MAP(view->arena, bool);
    struct ca_rows ops = CA_ALL_ROWS(framework_op, view->rank);
    const struct framework_op *dequeue = NULL, *op;
    size_t next = 0;
    CA_FOR (call, &host->calls)
        if (call->after >
            call - host->calls.items + 1) /* a launch, such as Conv2D, has no children */
            ca_map_put(&operators, CA_KEY(call->name));
    CA_EACH (allocation, block, CA_ALL_ROWS(allocation, view->rank)) {
        if (!CA_KNOWN(block->start_ns) || !CA_KNOWN(block->bytes))
            continue;
        for (; (op = ca_row_at(ops, (int64_t)next)) && op->start_ns <= block->start_ns; next++)
            dequeue = op->kind == CA_OP_DEQUEUE ? op : dequeue;
        bool is_queued = dequeue && block->start_ns <= dequeue->end_ns &&
                         is_from_queue(view, &operators, block->name);
        const struct framework_op *enqueue =
            is_queued ? CA_AT(framework_op, view->rank, dequeue->origin) : NULL;
        int32_t call = compare_call_at(host, enqueue ? enqueue->start_ns : block->start_ns);
        if (call != COMPARE_NONE)
            CA_EMIT(job, compare_block, compare_side_of(view->rank), call, block->start_ns,
                    block->end_ns, block->bytes,
                    enqueue ? block->name : host->calls.items[call].name);
    }
}

/* Frames nest by time, so a thread that runs no module, such as a progress bar's, is left out. */
static void keep_frames(struct ca_job *job, const struct compare_view *view)
{
    struct ca_map threads = CA_MAP(view->arena, bool);
    CA_EACH (framework_op, op, view->rank)
        if (op->kind == CA_OP_PYTHON && ca_starts_with(op->name, COMPARE_MODULE_PREFIX))
            ca_map_put(&threads, CA_KEY(op->thread));
    CA_EACH (framework_op, op, view->rank)
        if (op->kind == CA_OP_PYTHON && op->name && ca_map_get(&threads, CA_KEY(op->thread)))
            CA_EMIT(job, compare_frame, compare_side_of(view->rank), op->step, op->start_ns,
                    op->end_ns, op->name);
}

void compare_keep_trace(struct ca_job *job, const struct compare_view *view,
                        const struct compare_host *host, const struct compare_settings *settings)
{
    CA_FOR (call, &host->calls) {
        struct compare_call row = *call;
        row.side = compare_side_of(view->rank);
        ca_emit(job, &compare_call_table, &row);
    }
    keep_work(job, view, host);
    if (settings->memory)
        keep_blocks(job, view, host);
    if (settings->operators && settings->allows_modules)
        keep_frames(job, view);
}

/* These tables begin with `side`, and each side's rows lie together. */
static struct ca_rows rows_of_side(struct ca_job *job, const struct ca_table *table,
                                   enum compare_side side)
{
    struct ca_rows all = ca_job_rows(job, table), own = {.row_size = all.row_size};
    for (size_t i = 0; i < all.count; i++)
        if (*(const int32_t *)ca_row(all, i) == (int32_t)side && !own.count++)
            own.data = ca_row(all, i);
    return own;
}

/* The second column of these rows is `call`, and they are sorted by it. */
static size_t *index_by_call(struct ca_arena *arena, struct ca_rows rows, size_t calls)
{
    size_t *first = CA_NEW(arena, size_t, calls + 1), at = 0;
    for (size_t call = 0; call <= calls; call++) {
        while (at < rows.count && ((const int32_t *)ca_row(rows, at))[1] < (int32_t)call)
            at++;
        first[call] = at;
    }
    return first;
}

struct compare_trace compare_load_trace(struct ca_job *job, enum compare_side side)
{
    struct ca_rows calls = rows_of_side(job, &compare_call_table, side);
    struct ca_rows work = rows_of_side(job, &compare_work_table, side);
    struct ca_rows blocks = rows_of_side(job, &compare_block_table, side);
    struct ca_rows frames = rows_of_side(job, &compare_frame_table, side);
    struct compare_trace trace = {
        calls.data,
        work.data,
        blocks.data,
        frames.data,
        calls.count,
        frames.count,
        blocks.count,
        .first_work = index_by_call(ca_scratch(job), work, calls.count),
        .first_block = index_by_call(ca_scratch(job), blocks, calls.count),
    };
    size_t copies = 0, linked = 0;
    CA_EACH (compare_work, item, work) {
        trace.unclaimed += item->call == COMPARE_NONE && item->kind == CA_COMPUTE ? item->time : 0;
        copies += item->kind == CA_MEMORY;
        linked += item->kind == CA_MEMORY && item->call != COMPARE_NONE;
    }
    trace.lacks_copy_links = copies && !linked;
    return trace;
}

void compare_drop_copies(struct ca_arena *arena, struct compare_trace *trace)
{
    CA_VEC(struct compare_work) kept = {0};
    for (size_t i = 0; i < trace->first_work[trace->call_count]; i++)
        if (trace->work[i].kind != CA_MEMORY)
            CA_PUSH(arena, &kept, trace->work[i]);
    trace->work = kept.items;
    trace->first_work = index_by_call(arena, ROWS_IN(&kept), trace->call_count);
}

void compare_add_work(struct compare_load *load, const struct compare_work *work)
{
    load->device += work->kind == CA_COMMUNICATION ? 0 : work->time;
    load->copies += work->kind == CA_MEMORY ? work->time : 0;
    load->communication += work->kind == CA_COMMUNICATION ? work->time : 0;
    load->kernels += work->kind != CA_COMMUNICATION;
}

bool compare_has_room(struct ca_buffer *cell)
{
    enum { LONGEST_CELL = 15000 };
    if (cell->len < LONGEST_CELL)
        return true;
    if (cell->data[cell->len - 1] == '\n')
        ca_put(cell, "... (cut)");
    return false;
}

void compare_describe_work(struct ca_buffer *cell, const struct compare_work *work)
{
    if (!compare_has_room(cell))
        return;
    ca_put(cell, work->name);
    if (CA_KNOWN(work->task_id))
        ca_printf(cell, ", %d, %s", work->task_id, ca_or(work->core, "None"));
    if (work->input_shapes)
        ca_printf(cell, ", [input shapes: %s]", work->input_shapes);
    ca_put(cell, " [duration: ");
    ca_put_real(cell, ca_us(work->time));
    ca_put(cell, "]\n");
}

bool compare_is_user_frame(const char *frame)
{
    return ca_contains(frame, ".py(") && !ca_starts_with(frame, "torch/") &&
           !ca_starts_with(frame, "torch_npu/") &&
           !text_mentions(frame, WORD_LIST("site-packages", "dist-packages", "/lib/python"));
}
