/*
 * idle_breakdown: the model's idle time under four broad causes, its longest gaps, and the gaps of
 * each stream as HolisticTraceAnalysis counts them.
 */
#include "summaries/per_step.h"

enum cause { HOST_WAIT, KERNEL_WAIT, OTHER_WAIT, NO_LAUNCH, CAUSES };
static const char *const cause_names[] = {"host_wait", "kernel_wait", "other", "no_launch"};
enum { GAPS_PER_RANK = 20 };

#define CAUSE_COLUMNS(COL)                                                                         \
    US_COLUMN(COL, idle, "Nothing ran; the sum of the next four")                                  \
    US_COLUMN(COL, host_wait, "The next work was not yet launched, or only just")                  \
    US_COLUMN(COL, kernel_wait, "The next work was queued, and the gap was short")                 \
    US_COLUMN(COL, other, "It was queued, but the gap was longer, such as for an event")           \
    US_COLUMN(COL, no_launch, "Its launch was not recorded")                                       \
    US_COLUMN(COL, unknown, "Records are missing, so this is not idle time")

#define DEVICE_IDLE_COLUMNS(COL)                                                                   \
    RANK_STEP_COLUMNS(COL)                                                                         \
    COL(i32, device, "Device number")                                                              \
    US_COLUMN(COL, duration, "The step, as in StepBudget")                                         \
    US_COLUMN(COL, busy, "Some kernel, copy or collective ran")                                    \
    CAUSE_COLUMNS(COL)
CA_TABLE(device_idle, DEVICE_IDLE_COLUMNS, .name = "IdleByDevice",
         .doc = CA_WORDS("The idle time of StepBudget, in which no stream ran anything, by cause"),
         .order = "rank, step, device", .csv = "IdleBreakdown/by_device.csv");

#define STREAM_IDLE_COLUMNS(COL)                                                                   \
    RANK_STEP_COLUMNS(COL)                                                                         \
    COL(i32, device, "Device number")                                                              \
    COL(i32, stream, "Stream id")                                                                  \
    COL(i64, kernels, "Kernels, copies and collectives")                                           \
    CAUSE_COLUMNS(COL)
CA_TABLE(stream_idle, STREAM_IDLE_COLUMNS, .name = "IdleByStream",
         .doc = CA_WORDS("Gaps between the kernels of a stream, in the step of the later kernel"),
         .order = "rank, step, device, stream", .csv = "IdleBreakdown/by_stream.csv");

#define IDLE_GAP_COLUMNS(COL)                                                                      \
    RANK_STEP_COLUMNS(COL)                                                                         \
    COL(i32, device, "Device number")                                                              \
    US_COLUMN(COL, duration, "Its length within the step")                                         \
    COL(str, cause, "host_wait, kernel_wait, other or no_launch, whichever has most of it")        \
    COL(ns, start_ns, "When it began")                                                             \
    COL(str, previous_kernel, "What ran before it")                                                \
    COL(str, next_kernel, "What ended it")                                                         \
    COL(activity_kind, reason, "The column of StepBudget that has most of it")
CA_TABLE(idle_gap, IDLE_GAP_COLUMNS, .name = "IdleGaps",
         .doc = CA_WORDS("The longest times in which a device ran nothing; at most 20 of a rank"),
         .order = "-duration, rank, start_ns", .limit = 1000, .csv = "IdleBreakdown/gaps.csv");

#define CAUSE_VALUES(times)                                                                        \
    .idle = ca_us(total_of(times)), .host_wait = ca_us((times)[HOST_WAIT]),                        \
    .kernel_wait = ca_us((times)[KERNEL_WAIT]), .other = ca_us((times)[OTHER_WAIT]),               \
    .no_launch = ca_us((times)[NO_LAUNCH])

static ca_ns total_of(const ca_ns *times)
{
    return times[HOST_WAIT] + times[KERNEL_WAIT] + times[OTHER_WAIT] + times[NO_LAUNCH];
}

struct breakdown {
    struct ca_job *job;
    const struct ca_rank *rank;
    double short_gap_us;
    CA_VEC(struct idle_gap) longest; /* in descending order */
};

static enum cause queued_cause(const struct breakdown *breakdown, ca_ns gap)
{
    return ca_us(gap) < breakdown->short_gap_us ? KERNEL_WAIT : OTHER_WAIT;
}

/* HolisticTraceAnalysis gives the whole of a stream's gap one cause, by the kernel that ends it. */
static enum cause stream_cause(const struct breakdown *breakdown, ca_ns since,
                               const struct kernel *next)
{
    if (!CA_KNOWN(next->launch_ns))
        return NO_LAUNCH;
    return next->launch_ns > since ? HOST_WAIT : queued_cause(breakdown, next->start_ns - since);
}

static void emit_streams(const struct breakdown *breakdown)
{
    struct stream_times {
        int32_t step, device, stream;
        int64_t kernels;
        ca_ns by_cause[CAUSES], unknown;
    };
    const struct ca_rank *rank = breakdown->rank;
    struct ca_arena *arena = ca_scratch(breakdown->job);
    struct step_filter filter = step_filter_of(breakdown->job, rank);
    struct stream {
        ca_ns end;
        struct stream_times *times; /* of its latest kernel's step */
    } *stream = NULL;
    struct ca_map ends = CA_MAP(arena, struct stream), streams = CA_MAP(arena, struct stream_times);
    ca_intervals missing = ca_activity_of(arena, rank, CA_RECORDS_MISSING);
    bool has_cycles = CA_ALL_ROWS(cycle, rank).count > 1;
    const struct kernel *last = NULL;
    int64_t unlaunched = 0;
    CA_EACH (kernel, k, CA_ALL_ROWS(kernel, rank)) {
        if (!last || has_cycles || last->stream != k->stream || last->device != k->device) {
            stream = ca_map_put(&ends, CA_KEY(k->device, k->stream,
                                              has_cycles ? ca_cycle_at(rank, k->start_ns) : 0));
            stream->end = ends.added ? k->start_ns : stream->end;
        }
        last = k;
        ca_ns since = CA_MIN(stream->end, k->start_ns);
        stream->end = CA_MAX(stream->end, k->end_ns);
        int32_t step = step_of_kernel(rank, k);
        if (!step_counts(filter, step))
            continue;
        if (!stream->times || stream->times->step != step) {
            stream->times = ca_map_put(&streams, CA_KEY(step, k->device, k->stream));
            if (streams.added)
                *stream->times = (struct stream_times){step, k->device, k->stream};
        }
        struct stream_times *times = stream->times;
        ca_ns unknown = missing.count ? ca_length_within(&missing, since, k->start_ns) : 0;
        times->kernels++;
        times->unknown += unknown;
        times->by_cause[stream_cause(breakdown, since, k)] += k->start_ns - since - unknown;
        unlaunched += !CA_KNOWN(k->launch_ns);
    }
    CA_MAP_EACH (struct stream_times, t, &streams)
        CA_EMIT(breakdown->job, stream_idle, .rank = rank->id, .step = t->step, .device = t->device,
                .stream = t->stream, .kernels = t->kernels, CAUSE_VALUES(t->by_cause),
                .unknown = ca_us(t->unknown));
    if (unlaunched)
        ca_warn(breakdown->job, "kernels_without_launch", unlaunched,
                "some kernels have no launch in the capture; the gaps before them are no_launch");
}

static void keep_if_long(struct breakdown *breakdown, const struct idle_gap *gap)
{
    if (breakdown->longest.count < GAPS_PER_RANK)
        CA_PUSH(ca_scratch(breakdown->job), &breakdown->longest, *gap);
    else if (gap->duration > breakdown->longest.items[GAPS_PER_RANK - 1].duration)
        breakdown->longest.items[GAPS_PER_RANK - 1] = *gap;
    else
        return;
    ca_sort_rows(&idle_gap_table, breakdown->longest.items, breakdown->longest.count, "-duration");
}

static size_t place_of_greatest(const ca_ns *times, size_t count)
{
    size_t greatest = 0;
    for (size_t i = 1; i < count; i++)
        greatest = times[i] > times[greatest] ? i : greatest;
    return greatest;
}

/* Adds a gap, which is a run of idle rows, to its step's times. */
static void add_gap(struct breakdown *breakdown, const struct step_window *window,
                    struct ca_rows gap, ca_ns *step_times)
{
    ca_ns by_kind[CA_ACTIVITY_KINDS] = {0}, times[CAUSES] = {0}, length = 0;
    CA_EACH (activity, part, gap) {
        by_kind[part->kind] += CA_DURATION(part);
        length += CA_DURATION(part);
    }
    times[queued_cause(breakdown, length)] = by_kind[CA_IDLE_QUEUED];
    times[NO_LAUNCH] = by_kind[CA_IDLE_UNEXPLAINED];
    times[HOST_WAIT] = length - total_of(times);
    for (size_t cause = 0; cause < CAUSES; cause++)
        step_times[cause] += times[cause];
    keep_if_long(breakdown, &(struct idle_gap){
                                .rank = breakdown->rank->id,
                                .step = window->step,
                                .device = window->device,
                                .duration = ca_us(length),
                                .cause = cause_names[place_of_greatest(times, CAUSES)],
                                .start_ns = CA_FIRST(activity, gap)->start_ns,
                                .reason = (int32_t)place_of_greatest(by_kind, CA_ACTIVITY_KINDS)});
}

static void emit_steps(struct breakdown *breakdown)
{
    struct ca_rows rows = CA_ROWS(activity, breakdown->rank);
    int64_t at = 0;
    CA_EACH (step_window, window, breakdown->rank) {
        ca_ns times[CAUSES] = {0}, unknown = 0;
        const struct activity *row;
        while ((row = ca_row_at(rows, at)) && row->step == window->step) {
            struct ca_rows gap = {row, 0, rows.row_size};
            for (; row && row->step == window->step && ca_is_idle(row->kind); gap.count++)
                row = ca_row_at(rows, ++at);
            if (gap.count) {
                add_gap(breakdown, window, gap, times);
            } else if (row) {
                unknown += row->kind == CA_RECORDS_MISSING ? CA_DURATION(row) : 0;
                at++;
            }
        }
        CA_EMIT(breakdown->job, device_idle, .rank = breakdown->rank->id, .step = window->step,
                .device = window->device, .duration = ca_us(CA_DURATION(window)),
                .busy = ca_us(CA_DURATION(window) - total_of(times) - unknown), CAUSE_VALUES(times),
                .unknown = ca_us(unknown));
    }
}

/* Names the kernels on either side of each of the longest gaps, in one walk over the kernels. */
static void emit_gaps(struct breakdown *breakdown)
{
    const struct step_window *window = CA_FIRST(step_window, breakdown->rank);
    struct ca_rows kernels = CA_ALL_ROWS(kernel, breakdown->rank);
    const struct kernel *previous = NULL, *next = NULL;
    int64_t at = 0;
    ca_sort_rows(&idle_gap_table, breakdown->longest.items, breakdown->longest.count, "start_ns");
    CA_FOR (gap, &breakdown->longest) {
        for (; (next = ca_row_at(kernels, at)); at++) {
            if (!ca_is_on_device(window, next->device))
                continue;
            if (next->start_ns > gap->start_ns)
                break;
            previous = !previous || next->end_ns > previous->end_ns ? next : previous;
        }
        gap->previous_kernel = previous ? previous->name : NULL;
        gap->next_kernel = next ? next->name : NULL;
        ca_emit(breakdown->job, &idle_gap_table, gap);
    }
}

static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    struct breakdown breakdown = {job, rank, ca_option_real(job, "kernel_wait_us")};
    emit_streams(&breakdown);
    emit_steps(&breakdown);
    emit_gaps(&breakdown);
    return true;
}

static bool check_options(struct ca_job *job)
{
    return ca_option_real(job, "kernel_wait_us") >= 0 ||
           ca_bad_usage(job, "--kernel_wait_us must not be negative");
}

static bool summarise(struct ca_job *job)
{
    say_step_spread(job, &device_idle_table, CA_T("Per step"),
                    SPREAD_LINES({CA_WORDS("busy"), "busy"}, {CA_WORDS("idle"), "idle"},
                                 {"  " CA_WORDS("waiting for the host"), "host_wait"},
                                 {"  " CA_WORDS("between queued kernels"), "kernel_wait"},
                                 {"  " CA_WORDS("behind queued work, longer"), "other"},
                                 {"  " CA_WORDS("launch not recorded"), "no_launch"},
                                 {CA_WORDS("unknown: records are missing"), "unknown"}));
    const struct idle_gap *gap = CA_FIRST(idle_gap, job);
    if (gap)
        ca_say(job, CA_T("Longest gap: %.3f ms of %s on rank %d, before %.32s"),
               gap->duration / 1000, gap->cause, gap->rank,
               ca_or(gap->next_kernel, CA_T("the end of the step")));
    return true;
}

CA_RECIPE(idle_breakdown) = {
    .abi = CA_ABI,
    .name = "idle_breakdown",
    .summary = "Idle time of each device and stream, by cause",
    .question = CA_WORDS("Why is the device idle?"),
    .doc =
        "`IdleByDevice` has the steps and the idle time of `step_budget`. `host_wait` adds up\n"
        "its causes on the host, and its queued time is `kernel_wait` if the gap is short, else\n"
        "`other`. `IdleByStream` is HolisticTraceAnalysis's breakdown: a whole gap is `host_wait`\n"
        "if the kernel that ends it was launched after it began, so a stream that is seldom used\n"
        "has a large `host_wait` that costs nothing.",
    .needs = CA_RECIPES(&ca_model_recipe),
    .options = CA_OPTIONS({"kernel_wait_us", CA_REAL_OPTION,
                           "Shorter gaps between queued kernels are kernel_wait", "US", "30"}),
    .stages = CA_STAGES({.prepare = check_options,
                         .map = map,
                         .reads = CA_READS(CA_NEED(kernel, "launch_ns, device, stream, name"),
                                           CA_WANT(step_window, "*"), CA_WANT(activity, "*"),
                                           CA_WANT(kernel_class, "step"), CA_WANT(cycle, ""))},
                        {.once = summarise}),
    .writes = CA_TABLES(&device_idle_table, &stream_idle_table, &idle_gap_table),
    .charts = CA_CHARTS({CA_STACKED_COLUMNS, CA_WORDS("Idle time per step, by cause"),
                         &device_idle_table, .x = "rank",
                         .values = "host_wait, kernel_wait, other, no_launch", .unit = "us"}),
};
