#include "diagnose/activity.h"

#include "common/rows.h"

enum {
    ROUNDING = 2000,           /* by which neighbours on a device may seem to overlap */
    LEAST_BLOCK = 20000,       /* less is chance: an operator that ended between two kernels */
    LEAST_HOST_BLOCK = 500000, /* the same between host operators */
    QUEUE_LATENCY = 50000,
    HOST_LATENCY = 1000000,
    FURTHEST = 4096, /* kernels that a search looks at */
};

static bool is_work_kernel(const struct kernel *kernel)
{
    return kernel->kind != CA_COMMUNICATION;
}

static ca_intervals find_loading(const struct dx_activity *activity)
{
    ca_intervals spans = {0};
    CA_EACH (framework_op, op, CA_ALL_ROWS(framework_op, activity->rank))
        if (CA_DURATION(op) >= CA_LONG_OP_NS && ca_starts_with(op->name, "enumerate(DataLoader)"))
            ca_add_interval(activity->arena, &spans, op->start_ns, op->end_ns);
    return spans;
}

/* An operator that calls c10d may also wait for it, so only its other children count as work. */
static ca_intervals find_host_work(struct dx_activity *activity, const ca_intervals *loading)
{
    struct ca_rows rows = CA_ALL_ROWS(framework_op, activity->rank);
    struct ca_map workers = CA_MAP(activity->arena, bool);
    CA_EACH (comm_op, op, CA_ALL_ROWS(comm_op, activity->rank))
        ca_map_put(&workers, CA_KEY(op->stream));
    CA_EACH (framework_op, op, rows)
        if (ca_starts_with(op->name, "c10d::") && ca_map_get(&workers, CA_KEY(op->thread)))
            *(bool *)ca_map_put(&workers, CA_KEY(op->thread)) = true;
    bool *is_work = activity->is_work = CA_NEW(activity->arena, bool, rows.count);
    CA_EACH (framework_op, op, rows) {
        const bool *also_computes = ca_map_get(&workers, CA_KEY(op->thread));
        is_work[ca_row_id(rows, op)] = op->kind == CA_OP_OPERATOR &&
                                       (!also_computes || *also_computes) &&
                                       !ca_length_within(loading, op->start_ns, op->end_ns);
        if (ca_contains(op->name, "c10d") || ca_same_text(op->name, "record_param_comms"))
            for (const struct framework_op *up = op; up; up = ca_row_at(rows, up->parent))
                is_work[ca_row_id(rows, up)] = false;
    }
    ca_intervals work = {0};
    CA_EACH (framework_op, op, rows)
        if (is_work[ca_row_id(rows, op)])
            ca_add_interval(activity->arena, &work, op->start_ns, op->end_ns);
    return work;
}

static void find_work(struct dx_activity *activity, const ca_intervals *loading)
{
    ca_intervals *work = &activity->own[DX_COMPUTE];
    CA_EACH (kernel, kernel, CA_ALL_ROWS(kernel, activity->rank))
        if (is_work_kernel(kernel))
            ca_add_interval(activity->arena, work, kernel->start_ns, kernel->end_ns);
    if (!work->count && !ca_is_ascend(activity->rank->capture->format)) {
        activity->basis = DX_HOST_OPERATORS;
        *work = find_host_work(activity, loading);
    }
}

/* What a step launched on the device. */
struct reach {
    const struct kernel *first;
    ca_ns work_end, end;
};

static struct ca_map find_reaches(const struct dx_activity *activity)
{
    struct ca_map reaches = CA_MAP(activity->arena, struct reach);
    struct reach *reach = NULL;
    int32_t step = 0;
    CA_EACH (kernel, kernel, CA_ALL_ROWS(kernel, activity->rank)) {
        if (!reach || kernel->step != step)
            reach = ca_map_put(&reaches, CA_KEY(step = kernel->step));
        reach->end = CA_MAX(reach->end, kernel->end_ns);
        if (kernel->kind == CA_COMPUTE) {
            reach->work_end = CA_MAX(reach->work_end, kernel->end_ns);
            reach->first = reach->first ? reach->first : kernel;
        }
    }
    return reaches;
}

/* Work that was launched long before it ran stood behind work that the capture does not have. */
static ca_ns start_of_capture(const struct dx_activity *activity, const struct step *step)
{
    const struct kernel *first = ca_row_at(CA_ALL_ROWS(kernel, activity->rank), 0);
    bool was_queued = first && first->step == step->step && CA_KNOWN(first->launch_ns) &&
                      first->start_ns - first->launch_ns > HOST_LATENCY;
    return was_queued ? CA_MAX(first->start_ns, step->start_ns) : step->start_ns;
}

static void lay_tiles(struct dx_activity *activity, int32_t selected)
{
    struct ca_map reaches = find_reaches(activity);
    struct dx_tile tile = {.end = INT64_MIN, .step = CA_NULL32};
    CA_EACH (step, step, CA_ALL_ROWS(step, activity->rank)) {
        const struct reach *own = ca_map_get(&reaches, CA_KEY(step->step)),
                           *next = ca_map_get(&reaches, CA_KEY(step->step + 1));
        ca_ns end = own ? own->end : step->end_ns;
        /* Communication that runs on under the next step's work does not prolong this one. */
        if (own && next && next->first)
            end = CA_MAX(CA_MIN(end, next->first->start_ns), own->work_end);
        bool adjoins = CA_KNOWN(tile.step) && step->step == tile.step + 1;
        tile.start = adjoins ? tile.end : CA_MAX(tile.end, start_of_capture(activity, step));
        tile.end = CA_MAX(CA_MAX(end, step->end_ns), tile.start);
        tile.step = step->step;
        if (!CA_KNOWN(selected) || step->step == selected)
            CA_PUSH(activity->arena, &activity->tiles, tile);
    }
}

size_t dx_tile_at(const struct dx_activity *activity, ca_ns time)
{
    size_t low = 0, high = activity->tiles.count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (activity->tiles.items[middle].end <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* An operator is ready once it is launched and the work launched before it is done. */
static ca_ns ready_time(const struct dx_activity *activity, const struct comm_op *op, ca_ns launch)
{
    struct ca_rows kernels = CA_ALL_ROWS(kernel, activity->rank);
    size_t low = ca_count_before(kernels, op->start_ns);
    for (size_t back = 1; back <= CA_MIN(low, FURTHEST); back++) {
        const struct kernel *kernel = ca_row(kernels, low - back);
        if (kernel->kind == CA_COMPUTE && kernel->launch_ns <= launch)
            return CA_MAX(kernel->end_ns, launch);
    }
    return low > FURTHEST ? op->start_ns : launch;
}

/* Gloo's operators are launched by c10d's, in the same order. NULL unless they are as many. */
static const ca_ns *find_host_launches(const struct dx_activity *activity)
{
    ca_i64_vec launches = {0};
    if (activity->basis == DX_HOST_OPERATORS)
        CA_EACH (framework_op, op, CA_ALL_ROWS(framework_op, activity->rank))
            if (ca_starts_with(op->name, "c10d::"))
                CA_PUSH(activity->arena, &launches, op->start_ns);
    return launches.count == CA_ALL_ROWS(comm_op, activity->rank).count ? launches.items : NULL;
}

static void list_calls(struct dx_activity *activity)
{
    struct lane {
        uint16_t number;
        ca_ns ready, end; /* of its latest operator */
    };
    struct ca_map lanes = CA_MAP(activity->arena, struct lane);
    ca_ns first = activity->tiles.items[0].start,
          last = activity->tiles.items[activity->tiles.count - 1].end,
          latency = activity->basis == DX_KERNELS ? QUEUE_LATENCY : HOST_LATENCY;
    const ca_ns *launches = find_host_launches(activity);
    CA_EACH (comm_op, op, CA_ALL_ROWS(comm_op, activity->rank)) {
        if (op->end_ns < first || op->start_ns > last)
            continue;
        struct lane *lane =
            ca_map_put(&lanes, CA_KEY(op->stream, CA_KNOWN(op->stream) ? NULL : op->group_name));
        if (lanes.added)
            lane->number = (uint16_t)(lanes.values.count - 1);
        struct dx_call call = {.op = op,
                               .ready = op->start_ns,
                               .end = op->end_ns,
                               .blocked_from = CA_NULL64,
                               .lane = lane->number,
                               .follows = !lanes.added && lane->end <= op->start_ns + ROUNDING};
        ca_ns launch = launches ? launches[CA_ID(comm_op, activity->rank, op)] : op->launch_ns;
        if (call.follows && op->start_ns - lane->end < latency && CA_KNOWN(launch)) {
            ca_ns ready = ready_time(activity, op, launch);
            call.ready = CA_MIN(CA_MAX(ready, lane->ready), op->start_ns);
        }
        *lane = (struct lane){lane->number, call.ready, call.end};
        CA_PUSH(activity->arena, &activity->calls, call);
    }
}

/*
 * Gloo stamps an operator's end on a worker thread, often well after the main thread went on. So
 * it was waited for in every long gap that it covers shortly before its end, and ends in the last.
 */
static void find_host_block(struct dx_call *call, const ca_intervals *gaps)
{
    ca_ns start = call->op->start_ns, stamp = call->end,
          slack = CA_MAX(HOST_LATENCY, (stamp - start) / 5);
    for (size_t at = ca_first_ending_after(gaps, stamp - slack);
         at < gaps->count && gaps->items[at].start < stamp; at++) {
        ca_ns from = CA_MAX(gaps->items[at].start, start), end = CA_MIN(gaps->items[at].end, stamp);
        if (end - from >= LEAST_HOST_BLOCK) {
            call->blocked_from = CA_KNOWN(call->blocked_from) ? call->blocked_from : from;
            call->end = end;
        }
    }
}

/* An operator was waited for if it ends in a gap in the work. One that spans a gap was not. */
static void find_block(struct dx_call *call, const ca_intervals *gaps, ca_ns least)
{
    size_t at = ca_first_ending_after(gaps, call->end - ROUNDING - 1);
    if (at == gaps->count || gaps->items[at].start > call->end)
        return;
    ca_ns start = call->op->start_ns, from = CA_MAX(gaps->items[at].start, start);
    if (from - start <= ROUNDING || call->end - from >= least) {
        call->blocked_from = from;
        call->end = CA_MAX(CA_MIN(call->end, gaps->items[at].end), from);
    }
}

/*
 * Work on a side stream, such as a prefetch, cuts a wait into several gaps. The wait began when the
 * stream that goes on after the operator had run dry, with its next kernel already launched.
 */
static void look_past_side_work(const struct dx_activity *activity, struct dx_call *call)
{
    struct ca_rows kernels = CA_ALL_ROWS(kernel, activity->rank);
    size_t at = ca_count_before(kernels, call->end), next = at;
    const struct kernel *resumed;
    while ((resumed = ca_row_at(kernels, (int64_t)next)) && !is_work_kernel(resumed) &&
           next - at < FURTHEST)
        next++;
    if (!resumed || !CA_KNOWN(resumed->launch_ns) || resumed->start_ns - call->end > QUEUE_LATENCY)
        return;
    ca_ns from = CA_MAX(call->op->start_ns, resumed->launch_ns);
    for (size_t back = 1; back <= CA_MIN(at, FURTHEST); back++) {
        const struct kernel *kernel = ca_row(kernels, at - back);
        if (is_work_kernel(kernel) && kernel->stream == resumed->stream) {
            call->blocked_from = CA_MIN(call->blocked_from, CA_MAX(from, kernel->end_ns));
            return;
        }
    }
}

/* A background operator that ends while a later one holds the rank up ended there by chance. */
static void excuse_background(struct dx_activity *activity)
{
    struct dx_call *end = activity->calls.items + activity->calls.count;
    CA_FOR (call, &activity->calls) {
        if (!CA_KNOWN(call->blocked_from) || call->blocked_from - call->ready <= LEAST_BLOCK)
            continue;
        for (struct dx_call *later = call + 1; later < end && later->op->start_ns < call->end;
             later++)
            if (CA_KNOWN(later->blocked_from) &&
                later->blocked_from <= call->blocked_from + LEAST_BLOCK && later->end > call->end &&
                later->lane != call->lane) {
                call->blocked_from = CA_NULL64;
                break;
            }
    }
}

static ca_intervals find_blocked(struct dx_activity *activity, const ca_intervals *gaps)
{
    CA_FOR (call, &activity->calls) {
        bool is_on_host = activity->basis == DX_HOST_OPERATORS;
        if (is_on_host)
            find_host_block(call, gaps);
        if (!CA_KNOWN(call->blocked_from))
            find_block(call, gaps, is_on_host ? LEAST_HOST_BLOCK : LEAST_BLOCK);
        if (call->blocked_from > call->op->start_ns)
            look_past_side_work(activity, call);
    }
    excuse_background(activity);
    ca_intervals blocked = {0};
    CA_FOR (call, &activity->calls)
        if (CA_KNOWN(call->blocked_from))
            ca_add_interval(activity->arena, &blocked, call->blocked_from, call->end);
    ca_merge_intervals(&blocked);
    return blocked;
}

/* Takes the part of the idle time that lies in `spans` away from the host, and returns it. */
static ca_intervals claim_idle(struct dx_activity *activity, const ca_intervals *spans)
{
    ca_intervals *idle = &activity->own[DX_HOST], rest = {0}, claimed = {0};
    if (!spans->count)
        return claimed;
    size_t next = 0;
    CA_FOR (gap, idle) {
        ca_ns from = gap->start;
        for (; next < spans->count && spans->items[next].start < gap->end; next++) {
            struct ca_interval span = spans->items[next];
            if (span.start > from)
                CA_PUSH(activity->arena, &rest, (struct ca_interval){from, span.start});
            if (span.end > from)
                CA_PUSH(activity->arena, &claimed,
                        (struct ca_interval){CA_MAX(span.start, from), CA_MIN(span.end, gap->end)});
            from = CA_MAX(from, span.end);
            if (span.end > gap->end)
                break;
        }
        if (from < gap->end)
            CA_PUSH(activity->arena, &rest, (struct ca_interval){from, gap->end});
    }
    *idle = rest;
    return claimed;
}

struct dx_activity dx_trace_activity(struct ca_job *job, const struct ca_rank *rank)
{
    struct dx_activity activity = {ca_scratch(job), rank};
    ca_intervals loading = find_loading(&activity), collecting = {0};
    find_work(&activity, &loading);
    if (activity.own[DX_COMPUTE].count)
        lay_tiles(&activity, ca_selected_step(job));
    if (!activity.tiles.count) {
        activity.basis = DX_SUMMARIES;
        return activity;
    }
    list_calls(&activity);
    CA_EACH (gc, pause, CA_ALL_ROWS(gc, rank))
        ca_add_interval(activity.arena, &collecting, pause->start_ns, pause->end_ns);
    if (activity.basis == DX_HOST_OPERATORS)
        activity.own[DX_COMPUTE] =
            ca_subtract(activity.arena, &activity.own[DX_COMPUTE], &collecting);
    ca_intervals gaps = ca_gaps(activity.arena, &activity.own[DX_COMPUTE],
                                activity.tiles.items[0].start,
                                activity.tiles.items[activity.tiles.count - 1].end),
                 blocked = find_blocked(&activity, &gaps);
    activity.own[DX_HOST] = gaps;
    claim_idle(&activity, &blocked);
    activity.own[DX_GC] = claim_idle(&activity, &collecting);
    activity.own[DX_LOADER] = claim_idle(&activity, &loading);
    return activity;
}
