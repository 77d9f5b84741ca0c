/* free_analysis: the longest idle gaps of each device, and what caused them. */
#include "time/search.h"

#include <clusteran/recipe.h>

enum { DEFAULT_GAPS = 10, SHOWN_GAPS = 5 };
/* A launch that trails its operator by this much more than the one before was held up in CANN. */
static const ca_ns CANN_DELAY = 50000;

#define FREE_GAP_COLUMNS(COL)                                                                      \
    COL(i32, rank, "Rank", .name = "rankId", .header = "Rank ID")                                  \
    COL(str, start, "When the device fell idle", .name = "startTime(us)",                          \
        .header = "Start Time(us)")                                                                \
    COL(str, end, "When it next computed or communicated", .name = "endTime(us)",                  \
        .header = "End Time(us)")                                                                  \
    COL(f64, duration, "Length of the gap", .name = "duration(us)", .header = "Duration(us)")      \
    COL(f64, framework_idle, "Between the ends of the operators of the tasks on either side",      \
        .name = "pytorchIdleTime(us)", .header = "Pytorch Idle Time(us)")                          \
    COL(f64, runtime_idle, "Between the ends of their launch calls", .name = "cannIdleTime(us)",   \
        .header = "Cann Idle Time(us)")                                                            \
    COL(str, reason, "What the device or the host was doing", .header = "Reason")
CA_TABLE(free_gap, FREE_GAP_COLUMNS, .name = "FreeAnalysis",
         .doc = "The longest idle gaps of each rank", .csv = "FreeAnalysis/free_analysis.csv");
CA_TABLE(longest_gap, FREE_GAP_COLUMNS, .doc = "The longest gap of each rank");

#define GAP_COLUMNS(COL)                                                                           \
    COL(ns, start, "Start")                                                                        \
    COL(ns, end, "End")                                                                            \
    COL(ns, length, "Length")                                                                      \
    COL(i32, previous, "The task that ended last before it")
CA_TABLE(gap, GAP_COLUMNS, .doc = "A stretch without computing or communication");

#define TYPE_COUNT_COLUMNS(COL)                                                                    \
    COL(str, type, "Task type")                                                                    \
    COL(i64, count, "Tasks")
CA_TABLE(type_count, TYPE_COUNT_COLUMNS, .doc = "The tasks of one type inside a gap");

typedef CA_VEC(struct gap) gap_list;
typedef CA_VEC(struct free_gap) free_gaps;

/* A rank's device: unknown if it has only one, as all but an Nsight Systems export have. */
struct lane {
    const struct ca_rank *rank;
    int32_t device;
    struct ca_rows tasks;
};

static bool is_on(const struct lane *lane, int32_t device)
{
    return !CA_KNOWN(lane->device) || device == lane->device;
}

static bool is_count(const char *text)
{
    return text[0] && !text[strspn(text, "0123456789")];
}

static bool check_options(struct ca_job *job)
{
    const char *text = ca_option_text(job, "top_num");
    if (!is_count(text))
        ca_warn(job, "bad_option", 1, "--top_num \"%s\" is not a count, so free_analysis takes %d",
                text, DEFAULT_GAPS);
    return true;
}

static size_t wanted_gaps(struct ca_job *job)
{
    if (!is_count(ca_option_text(job, "top_num")))
        return DEFAULT_GAPS;
    int64_t count = ca_option_int(job, "top_num");
    return CA_KNOWN(count) ? (size_t)count : SIZE_MAX;
}

static ca_intervals busy_times(struct ca_arena *arena, const struct lane *lane)
{
    const struct ca_rank *rank = lane->rank;
    ca_intervals computing = {0}, communicating = {0};
    CA_EACH (kernel, kernel, CA_ALL_ROWS(kernel, rank))
        if (kernel->kind == CA_COMPUTE && is_on(lane, kernel->device))
            ca_add_interval(arena, &computing, kernel->start_ns, kernel->end_ns);
    /* Without a device, an operator of a PyTorch trace is gloo's, and runs on the host. */
    CA_EACH (comm_op, op, CA_ALL_ROWS(comm_op, rank))
        if (CA_KNOWN(op->device) ? is_on(lane, op->device) : ca_is_ascend(rank->capture->format))
            ca_add_interval(arena, &communicating, op->start_ns, op->end_ns);
    return ca_unite(arena, &computing, &communicating);
}

static gap_list longest_gaps(struct ca_arena *arena, const struct lane *lane, size_t count)
{
    ca_intervals busy = busy_times(arena, lane);
    gap_list gaps = {0};
    for (size_t i = 1; i < busy.count; i++) {
        ca_ns start = busy.items[i - 1].end, end = busy.items[i].start;
        if (ca_in_window(lane->rank, start))
            CA_PUSH(arena, &gaps, (struct gap){start, end, end - start, CA_NULL32});
    }
    ca_sort_rows(&gap_table, gaps.items, gaps.count, "-length");
    gaps.count = CA_MIN(gaps.count, count);
    return gaps;
}

/* Each task is offered to the first gap after it; a gap that gets none inherits. */
static void find_previous_tasks(struct ca_rows tasks, gap_list *gaps)
{
    ca_sort_rows(&gap_table, gaps->items, gaps->count, "start");
    CA_EACH (task, task, tasks) {
        size_t at = rows_before(ROWS_IN(gaps), task->end_ns);
        if (at >= gaps->count)
            continue;
        const struct task *best = ca_row_at(tasks, gaps->items[at].previous);
        if (!best || task->end_ns >= best->end_ns)
            gaps->items[at].previous = ca_row_id(tasks, task);
    }
    for (size_t at = 1; at < gaps->count; at++)
        if (!CA_KNOWN(gaps->items[at].previous))
            gaps->items[at].previous = gaps->items[at - 1].previous;
    ca_sort_rows(&gap_table, gaps->items, gaps->count, "-length");
}

/* NULL if no task lies inside the gap. */
static const char *describe_tasks_inside(struct ca_arena *arena, struct ca_rows tasks,
                                         const struct gap *gap)
{
    CA_VEC(struct type_count) types = {0};
    ca_ns free_from = gap->start, longest = 0;
    CA_EACH (task, task, rows_between(tasks, gap->start + 1, gap->end - 1)) {
        if (task->end_ns >= gap->end)
            continue;
        size_t at = 0;
        while (at < types.count && types.items[at].type != task->type)
            at++;
        if (at == types.count)
            CA_PUSH(arena, &types, (struct type_count){task->type, 0});
        types.items[at].count++;
        longest = CA_MAX(longest, task->start_ns - free_from);
        free_from = CA_MAX(free_from, task->end_ns);
    }
    if (!types.count)
        return NULL;
    ca_sort_rows(&type_count_table, types.items, types.count, "-count");
    struct ca_buffer text = {.arena = arena};
    ca_put(&text, "Device task running: ");
    CA_FOR (type, &types)
        ca_printf(&text, "%lld %s tasks, ", (long long)type->count, ca_or(type->type, "unnamed"));
    ca_printf(&text, "max remaining free %s us",
              ca_real_text(arena, ca_us(CA_MAX(longest, gap->end - free_from))));
    return ca_buffer_text(&text);
}

/* How a task came to the device. Without a launch call, `call` is all zero. */
struct dispatch {
    struct runtime_call call;
    const struct framework_op *op;
    bool has_call;
};

static struct dispatch dispatch_of(const struct ca_rank *rank, const struct task *task)
{
    const struct runtime_call *call = CA_AT(runtime_call, rank, task->launch);
    return (struct dispatch){call ? *call : (struct runtime_call){0},
                             CA_AT(framework_op, rank, task->op), call != NULL};
}

static const char *with_time(struct ca_arena *arena, const char *words, ca_ns time)
{
    return ca_format(arena, "%s %s us", words, ca_real_text(arena, ca_us(time)));
}

static const char idle_framework[] = "Idle Pytorch layer: no task dispatched in";

/* torch_npu queues an operator, and another thread launches it. */
static const char *blame_on_ascend(struct ca_arena *arena, const struct dispatch *previous,
                                   const struct dispatch *next)
{
    ca_ns added_delay =
        (next->call.start_ns - next->op->end_ns) - (previous->call.start_ns - previous->op->end_ns);
    if (!previous->has_call || !next->has_call || added_delay < CANN_DELAY)
        return with_time(arena, idle_framework, next->op->end_ns - previous->op->end_ns);
    ca_ns between = next->call.start_ns - previous->call.end_ns;
    ca_ns longest = CA_MAX(CA_DURATION(&previous->call), CA_DURATION(&next->call));
    if (between >= longest)
        return with_time(arena, "Abnormal CANN layer: long time between two node@launch", between);
    return with_time(arena, "Abnormal CANN layer: long node@launch", longest);
}

/* On a GPU the operator makes the launch itself, so the launch's place in the gap decides. */
static const char *blame_on_gpu(struct ca_arena *arena, const struct gap *gap,
                                const struct dispatch *previous, const struct dispatch *next)
{
    const struct runtime_call *call = &next->call;
    ca_ns before_call = CA_MAX(CA_MIN(call->start_ns, gap->end) - gap->start, 0);
    ca_ns after_call = CA_MAX(gap->end - CA_MAX(call->end_ns, gap->start), 0);
    ca_ns in_call = gap->length - before_call - after_call;
    if (after_call > CA_MAX(before_call, in_call))
        return with_time(arena, "Device waiting: the next task was queued for",
                         gap->end - call->end_ns);
    if (in_call > before_call)
        return with_time(
            arena, ca_format(arena, "Abnormal runtime layer: long %s", ca_or(call->name, "launch")),
            CA_DURATION(call));
    return with_time(arena, idle_framework, call->start_ns - previous->call.end_ns);
}

static const char *explain(struct ca_arena *arena, const struct lane *lane, const struct gap *gap,
                           struct free_gap *row)
{
    const struct ca_rank *rank = lane->rank;
    struct ca_rows tasks = lane->tasks;
    const char *inside = describe_tasks_inside(arena, tasks, gap);
    if (inside)
        return inside;
    const struct task *before = ca_row_at(tasks, gap->previous);
    const struct task *after = ca_row_at(tasks, (int64_t)rows_before(tasks, gap->end));
    if (!before || !after)
        return "Skip free analysis due to no prev or next task.";
    struct dispatch previous = dispatch_of(rank, before), next = dispatch_of(rank, after);
    bool is_ascend = ca_is_ascend(rank->capture->format);
    bool has_ops = previous.op && next.op, has_calls = previous.has_call && next.has_call;
    if (is_ascend ? !has_ops : !has_calls)
        return "Skip free analysis due to no pytorch dispatch time.";
    if (has_ops)
        row->framework_idle = ca_us(next.op->end_ns - previous.op->end_ns);
    if (has_calls)
        row->runtime_idle = ca_us(next.call.end_ns - previous.call.end_ns);
    return is_ascend ? blame_on_ascend(arena, &previous, &next)
                     : blame_on_gpu(arena, gap, &previous, &next);
}

static void add_gaps(struct ca_job *job, const struct lane *lane, free_gaps *rows)
{
    struct ca_arena *arena = ca_scratch(job);
    gap_list gaps = longest_gaps(arena, lane, wanted_gaps(job));
    find_previous_tasks(lane->tasks, &gaps);
    CA_FOR (gap, &gaps) {
        struct free_gap row = {.rank = lane->rank->id,
                               .start = ca_us_text(arena, gap->start),
                               .end = ca_us_text(arena, gap->end),
                               .duration = ca_us(gap->length),
                               .framework_idle = CA_NULL_REAL,
                               .runtime_idle = CA_NULL_REAL};
        row.reason = explain(arena, lane, gap, &row);
        if (CA_KNOWN(lane->device))
            row.reason = ca_format(arena, "[GPU %d] %s", lane->device, row.reason);
        CA_PUSH(arena, rows, row);
    }
}

static struct lane lane_of(struct ca_arena *arena, const struct ca_rank *rank, int32_t device)
{
    CA_VEC(struct task) tasks = {0};
    CA_EACH (task, task, CA_ALL_ROWS(task, rank))
        if (task->device == device)
            CA_PUSH(arena, &tasks, *task);
    return (struct lane){rank, device, ROWS_IN(&tasks)};
}

static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    free_gaps rows = {0};
    if (rank->capture->format == CA_NSYS && CA_ROWS(device, rank).count > 1) {
        CA_EACH (device, device, rank) {
            struct lane lane = lane_of(ca_scratch(job), rank, device->device);
            add_gaps(job, &lane, &rows);
        }
    } else {
        add_gaps(job, &(struct lane){rank, CA_NULL32, CA_ALL_ROWS(task, rank)}, &rows);
    }
    ca_sort_rows(&free_gap_table, rows.items, rows.count, "-duration");
    CA_FOR (row, &rows)
        ca_emit(job, &free_gap_table, row);
    if (rows.count)
        ca_emit(job, &longest_gap_table, rows.items);
    return true;
}

static bool summarise(struct ca_job *job)
{
    struct ca_rows rows = CA_ROWS(longest_gap, job);
    if (!rows.count) {
        ca_say(job, "No gaps to list");
        return true;
    }
    struct longest_gap *gaps = ca_copy(ca_scratch(job), rows.data, rows.count * rows.row_size);
    ca_sort_rows(&longest_gap_table, gaps, rows.count, "-duration");
    ca_say(job, "%5s %14s  %s", "rank", "longest gap ms", "reason");
    for (size_t i = 0; i < CA_MIN(rows.count, SHOWN_GAPS); i++)
        ca_say(job, "%5d %14.3f  %.74s", gaps[i].rank, gaps[i].duration / 1e3, gaps[i].reason);
    return true;
}

CA_RECIPE(free_analysis) = {
    .abi = CA_ABI,
    .name = "free_analysis",
    .summary = "The longest idle gaps of each device, and what caused them",
    .doc =
        "A gap lies between two stretches of computing or communication. Its reason is the other\n"
        "tasks that ran inside it, if any did. Otherwise it comes from how the tasks on either\n"
        "side were dispatched. On Ascend, CANN is blamed if the later launch trailed its operator\n"
        "by 50 us more than the earlier one did, and PyTorch if not. On a GPU, the longest part\n"
        "of the gap decides: before the next launch call (PyTorch), in it (the runtime), or after\n"
        "it (the device, which may be waiting for another stream).",
    .options = CA_OPTIONS({"top_num", CA_TEXT_OPTION, "Gaps to list for each device", "N", "10"}),
    .stages = CA_STAGES(
        {.once = check_options},
        {.map = map,
         .reads = CA_READS(CA_NEED(kernel, "kind, device"), CA_WANT(device, "device"),
                           CA_WANT(comm_op, "device"), CA_WANT(task, "type, launch, op, device"),
                           CA_WANT(runtime_call, "name"), CA_WANT(framework_op, ""))},
        {.once = summarise}),
    .writes = CA_TABLES(&free_gap_table),
    .charts = CA_CHARTS({.kind = CA_COLUMNS,
                         .title = "Longest idle gap",
                         .table = &longest_gap_table,
                         .x = "rank",
                         .values = "duration",
                         .unit = "us"}),
};
