/* free_analysis: the longest idle gaps of each device, and what caused them. */
#include "msprof/host/gap_cause.h"

#include <clusteran/model.h>

enum { DEFAULT_GAPS = 10, SHOWN_GAPS = 5 };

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
         .doc = CA_WORDS("The longest idle gaps of each rank"),
         .csv = "FreeAnalysis/free_analysis.csv");
CA_TABLE(longest_gap, FREE_GAP_COLUMNS, .doc = "The longest gap of each rank");

#define GAP_COLUMNS(COL)                                                                           \
    COL(ns, start, "Start")                                                                        \
    COL(ns, end, "End")                                                                            \
    COL(ns, length, "Length")                                                                      \
    COL(i32, previous, "The task that ended last before it")
CA_TABLE(gap, GAP_COLUMNS, .doc = "A stretch without computing or communication");

typedef CA_VEC(struct gap) gap_list;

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

static ca_intervals busy_times(struct ca_arena *arena, const struct ca_rank *rank)
{
    ca_intervals computing = {0}, communicating = {0};
    CA_EACH (kernel, kernel, CA_ALL_ROWS(kernel, rank))
        if (kernel->kind == CA_COMPUTE)
            ca_add_interval(arena, &computing, kernel->start_ns, kernel->end_ns);
    /* Without a device, an operator of a PyTorch trace is gloo's, and runs on the host. */
    CA_EACH (comm_op, op, CA_ALL_ROWS(comm_op, rank))
        if (CA_KNOWN(op->device) || !ca_facts(rank)->may_run_on_host)
            ca_add_interval(arena, &communicating, op->start_ns, op->end_ns);
    return ca_unite(arena, &computing, &communicating);
}

static gap_list longest_gaps(struct ca_arena *arena, const struct ca_rank *rank, size_t count)
{
    ca_intervals busy = busy_times(arena, rank);
    gap_list gaps = {0};
    ca_ns shortest = INT64_MIN; /* of those that are known to be enough */
    for (size_t i = 1; count && i < busy.count; i++) {
        ca_ns start = busy.items[i - 1].end, end = busy.items[i].start;
        if (end - start <= shortest || !ca_in_window(rank, start) ||
            ca_cycle_at(rank, start) != ca_cycle_at(rank, end))
            continue;
        CA_PUSH(arena, &gaps, (struct gap){start, end, end - start, CA_NULL32});
        if (gaps.count / 4 == count) {
            ca_sort_rows(&gap_table, gaps.items, gaps.count, "-length");
            gaps.count = count;
            shortest = gaps.items[count - 1].length;
        }
    }
    ca_sort_rows(&gap_table, gaps.items, gaps.count, "-length");
    gaps.count = CA_MIN(gaps.count, count);
    return gaps;
}

/* Each task is offered to the first gap after it; a gap that gets none inherits. */
static void find_previous_tasks(struct ca_rows tasks, gap_list *gaps)
{
    ca_sort_rows(&gap_table, gaps->items, gaps->count, "start");
    size_t first = 0; /* of the gaps that do not begin before the task does */
    CA_EACH (task, task, tasks) {
        while (first < gaps->count && gaps->items[first].start < task->start_ns)
            first++;
        size_t at = first;
        while (at < gaps->count && gaps->items[at].start < task->end_ns)
            at++;
        if (at == gaps->count)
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

static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    struct ca_arena *arena = ca_scratch(job);
    struct ca_rows tasks = CA_ALL_ROWS(task, rank);
    gap_list gaps = longest_gaps(arena, rank, wanted_gaps(job));
    find_previous_tasks(tasks, &gaps);
    CA_FOR (gap, &gaps) {
        struct gap_cause cause =
            gap_cause_of(arena, rank, tasks, (struct ca_interval){gap->start, gap->end},
                         ca_row_at(tasks, gap->previous));
        struct free_gap row = {.rank = rank->id,
                               .start = ca_us_text(arena, gap->start),
                               .end = ca_us_text(arena, gap->end),
                               .duration = ca_us(gap->length),
                               .framework_idle = ca_us(cause.framework_idle),
                               .runtime_idle = ca_us(cause.runtime_idle),
                               .reason = cause.reason};
        ca_emit(job, &free_gap_table, &row);
        if (gap == gaps.items)
            ca_emit(job, &longest_gap_table, &row);
    }
    return true;
}

static bool summarise(struct ca_job *job)
{
    struct ca_rows rows = CA_ROWS(longest_gap, job);
    if (!rows.count) {
        ca_say(job, CA_T("No gaps to list"));
        return true;
    }
    struct longest_gap *gaps = ca_copy(ca_scratch(job), rows.data, rows.count * rows.row_size);
    ca_sort_rows(&longest_gap_table, gaps, rows.count, "-duration");
    struct ca_grid *grid =
        CA_SAY_GRID(job, NULL, {CA_T("Rank")}, {CA_T("Longest gap"), CA_UNIT_US}, {CA_T("Cause")});
    for (size_t i = 0; i < CA_MIN(rows.count, SHOWN_GAPS); i++)
        CA_GRID_ROW(grid, CA_NUMBER(gaps[i].rank), CA_NUMBER(gaps[i].duration), {gaps[i].reason});
    ca_say_note(
        job,
        CA_T("Gaps are msprof-analyze's and may hold copies; idle_breakdown has the idle time"));
    return true;
}

CA_RECIPE(free_analysis) = {
    .abi = CA_ABI,
    .name = "free_analysis",
    .summary = "The longest idle gaps of each device, and what caused them",
    .question = CA_WORDS("What caused the longest idle gaps?"),
    .doc =
        "A gap lies between two stretches of computing or communication. On Ascend its reason\n"
        "is msprof-analyze's: the other tasks that ran inside it, if any did; else CANN, if the\n"
        "later launch trailed its operator by 50 us more than the earlier one did; else PyTorch.\n"
        "Elsewhere the reason is the column of `StepBudget` that has most of the gap.",
    .options = CA_OPTIONS({"top_num", CA_TEXT_OPTION, "Gaps to list for each rank", "N", "10"}),
    .stages = CA_STAGES(
        {.once = check_options},
        {.map = map,
         .reads = CA_READS(CA_NEED(kernel, "kind"), CA_WANT(cycle, ""), CA_WANT(comm_op, "device"),
                           CA_WANT(task, "type, launch, op"), CA_WANT(runtime_call, "name"),
                           {&framework_op_table, "", .optional = true, .only_long = true},
                           CA_WANT(step_window, "*"), CA_WANT(activity, "*"),
                           CA_WANT(host_span, "*"))},
        {.once = summarise}),
    .writes = CA_TABLES(&free_gap_table),
    .charts = CA_CHARTS({.kind = CA_COLUMNS,
                         .title = CA_WORDS("Longest idle gap"),
                         .table = &longest_gap_table,
                         .x = "rank",
                         .values = "duration",
                         .unit = "us"}),
};
