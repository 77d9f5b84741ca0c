/* launch_sum: what launching costs the host, and how far the host runs ahead of the device. */
#include "summaries/per_step.h"

enum { LONG_CALL_NS = 50000, LONG_DELAY_NS = 100000 };

#define STEP_LAUNCH_COLUMNS(COL)                                                                   \
    RANK_STEP_COLUMNS(COL)                                                                         \
    COL(i64, kernels, "Kernels, copies and collectives")                                           \
    COL(i64, unmatched, "Those without a launch in the capture; the other columns omit them")      \
    COL(i64, launches, "Calls that launched the others; a graph's replay is one")                  \
    US_COLUMN(COL, call_time, "Host time in those calls")                                          \
    US_COLUMN(COL, call_median, "Median call")                                                     \
    US_COLUMN(COL, call_max, "Longest call")                                                       \
    US_COLUMN(COL, delay_mean, "Mean time from a call's end to the start of its first kernel")     \
    US_COLUMN(COL, delay_median, "Median delay")                                                   \
    US_COLUMN(COL, delay_max, "Longest delay")                                                     \
    COL(i64, long_calls, "Calls of over 50 us")                                                    \
    COL(i64, long_delays, "Delays of over 100 us")                                                 \
    COL(i64, short_kernels, "Calls that took longer than what they launched")                      \
    COL(i64, queue_max, "Most launches waiting on one stream")
CA_TABLE(step_launch, STEP_LAUNCH_COLUMNS, .name = "LaunchByRank",
         .doc = CA_WORDS("Launch calls and delays of each rank and step"), .order = "rank, step",
         .csv = "LaunchSum/by_rank.csv");

#define STREAM_QUEUE_COLUMNS(COL)                                                                  \
    RANK_STEP_COLUMNS(COL)                                                                         \
    COL(i32, device, "Device number")                                                              \
    COL(i32, stream, "Stream id")                                                                  \
    COL(i64, launches, "Launches onto it")                                                         \
    COL(f64, depth_mean, "Launches waiting to start just after each one, itself included")         \
    COL(i64, depth_max, "The most that waited")                                                    \
    COL(i64, into_empty, "Launches that found none waiting")                                       \
    US_COLUMN(COL, time_full, "Time with --queue_limit or more waiting, when launches block")
CA_TABLE(stream_queue, STREAM_QUEUE_COLUMNS, .name = "LaunchQueue",
         .doc = CA_WORDS("Depth of each stream's queue"), .order = "rank, step, device, stream",
         .csv = "LaunchSum/queue.csv");

#define KERNEL_LAUNCH_COLUMNS(COL)                                                                 \
    COL(str, name, "The first kernel of a launch")                                                 \
    COL(i64, launches, "On all ranks and in all steps")                                            \
    COL(i64, short_kernels, "Calls that took longer than what they launched")                      \
    US_COLUMN(COL, call_time, "Host time in the calls")                                            \
    US_COLUMN(COL, delay, "Sum of the delays")                                                     \
    US_COLUMN(COL, device_time, "Device time of what they launched")
CA_TABLE(kernel_launch_part, KERNEL_LAUNCH_COLUMNS, .key = "name");
CA_TABLE(kernel_launch, KERNEL_LAUNCH_COLUMNS, .name = "LaunchByKernel",
         .doc = CA_WORDS("Which kernels cost most to launch"), .key = "name",
         .order = "-call_time, name", .csv = "LaunchSum/by_kernel.csv");

struct launch {
    const struct kernel *first;
    ca_ns call, delay, device_time; /* `call` is unknown where a capture has only its start */
};

struct step_launches {
    struct step_launch row;
    CA_VEC(struct launch) launches;
};

/* A launch on one stream. */
#define ENTRY_COLUMNS(COL)                                                                         \
    COL(ns, time, "When it joined the queue")                                                      \
    COL(i32, step, "Step")
CA_TABLE(queue_entry, ENTRY_COLUMNS);

struct queue {
    int32_t device, stream;
    CA_VEC(struct queue_entry) entries;
    ca_i64_vec exits; /* ascending */
};

/* What is gathered from one rank. */
struct rank_launches {
    struct ca_job *job;
    const struct ca_rank *rank;
    struct ca_arena *arena;
    struct ca_map steps, queues, by_kernel;
    struct ca_map replays; /* the further streams that a graph's launch has entered */
};

/* What the earlier kernels of a call left behind. */
struct call_seen {
    size_t launch; /* its place in the step's launches, from 1 */
    const struct step_launches *in_step;
    const struct queue *queue;
};

static void add_launch(struct rank_launches *all, struct step_launches *in_step,
                       const struct kernel *k, struct call_seen *seen)
{
    if (seen->in_step != in_step) {
        const struct runtime_call *call = CA_AT(runtime_call, all->rank, k->launch);
        CA_PUSH(all->arena, &in_step->launches,
                (struct launch){k, call ? CA_DURATION(call) : CA_NULL64,
                                CA_MAX(k->start_ns - (call ? call->end_ns : k->launch_ns), 0)});
        seen->launch = in_step->launches.count;
        seen->in_step = in_step;
    }
    in_step->launches.items[seen->launch - 1].device_time += CA_DURATION(k);
}

static void enqueue(struct rank_launches *all, const struct kernel *k, int32_t step,
                    struct call_seen *seen)
{
    struct queue *queue = ca_map_put(&all->queues, CA_KEY(k->device, k->stream));
    if (!seen->queue) {
        seen->queue = queue;
    } else {
        ca_map_put(&all->replays, CA_KEY(k->launch, queue));
        if (seen->queue == queue || !all->replays.added)
            return;
    }
    queue->device = k->device;
    queue->stream = k->stream;
    /* Clocks can put a kernel before its launch. */
    CA_PUSH(all->arena, &queue->entries,
            (struct queue_entry){CA_MIN(k->launch_ns, k->start_ns - 1), step});
    CA_PUSH(all->arena, &queue->exits, k->start_ns);
}

static void gather(struct rank_launches *all)
{
    struct step_filter filter = step_filter_of(all->job, all->rank);
    struct call_seen *calls =
        CA_NEW(all->arena, struct call_seen, CA_ALL_ROWS(runtime_call, all->rank).count);
    CA_EACH (kernel, k, CA_ALL_ROWS(kernel, all->rank)) {
        struct call_seen alone = {0};
        struct call_seen *seen =
            CA_AT(runtime_call, all->rank, k->launch) ? &calls[k->launch] : &alone;
        int32_t step = step_of_kernel(all->rank, k);
        if (CA_KNOWN(k->launch_ns))
            enqueue(all, k, step, seen);
        if (!step_counts(filter, step))
            continue;
        struct step_launches *in_step = ca_map_put(&all->steps, CA_KEY(step));
        in_step->row.step = step;
        in_step->row.kernels++;
        if (CA_KNOWN(k->launch_ns))
            add_launch(all, in_step, k, seen);
        else
            in_step->row.unmatched++;
    }
}

/* How long the queue stays full after its entry `at`, until the next one. */
static ca_ns time_full(const struct queue *queue, size_t at, int64_t limit)
{
    ca_ns relief = queue->exits.items[at + 1 - (size_t)limit];
    if (at + 1 < queue->entries.count)
        relief = CA_MIN(relief, queue->entries.items[at + 1].time);
    return relief - queue->entries.items[at].time;
}

static void emit_queue(struct rank_launches *all, const struct queue *queue)
{
    int64_t limit = ca_option_int(all->job, "queue_limit");
    struct ca_map rows = CA_MAP(all->arena, struct stream_queue);
    ca_sort_rows(&queue_entry_table, queue->entries.items, queue->entries.count, "time");
    for (size_t at = 0, gone = 0; at < queue->entries.count; at++) {
        const struct queue_entry *entry = &queue->entries.items[at];
        while (gone < at && queue->exits.items[gone] <= entry->time)
            gone++;
        struct step_launches *in_step = ca_map_get(&all->steps, CA_KEY(entry->step));
        if (!in_step)
            continue;
        struct stream_queue *row = ca_map_put(&rows, CA_KEY(entry->step));
        if (rows.added)
            *row = (struct stream_queue){.rank = all->rank->id,
                                         .step = entry->step,
                                         .device = queue->device,
                                         .stream = queue->stream};
        int64_t depth = (int64_t)(at + 1 - gone);
        row->launches++;
        row->depth_mean += (double)depth;
        row->depth_max = CA_MAX(row->depth_max, depth);
        row->into_empty += depth == 1;
        row->time_full += depth >= limit ? ca_us(time_full(queue, at, limit)) : 0;
        in_step->row.queue_max = CA_MAX(in_step->row.queue_max, depth);
    }
    CA_MAP_EACH (struct stream_queue, row, &rows) {
        row->depth_mean /= (double)row->launches;
        ca_emit(all->job, &stream_queue_table, row);
    }
}

/* `sums` is by name. */
static void add_kernel_launches(struct ca_map *sums, const struct kernel_launch_part *part)
{
    struct kernel_launch_part *sum = ca_map_put(sums, CA_KEY(part->name));
    if (sums->added)
        *sum = (struct kernel_launch_part){part->name, .call_time = CA_NULL_REAL};
    sum->launches += part->launches;
    sum->short_kernels += part->short_kernels;
    if (CA_KNOWN(part->call_time))
        sum->call_time = ca_or_zero(sum->call_time) + part->call_time;
    sum->delay += part->delay;
    sum->device_time += part->device_time;
}

static void emit_step(struct rank_launches *all, struct step_launches *in_step)
{
    struct step_launch *row = &in_step->row;
    ca_i64_vec calls = {0}, delays = {0};
    CA_FOR (launch, &in_step->launches) {
        bool is_short = launch->device_time < launch->call;
        if (CA_KNOWN(launch->call))
            CA_PUSH(all->arena, &calls, launch->call);
        CA_PUSH(all->arena, &delays, launch->delay);
        row->long_calls += launch->call > LONG_CALL_NS;
        row->long_delays += launch->delay > LONG_DELAY_NS;
        row->short_kernels += is_short;
        add_kernel_launches(&all->by_kernel, &(struct kernel_launch_part){
                                                 .name = launch->first->name,
                                                 .launches = 1,
                                                 .short_kernels = is_short,
                                                 .call_time = ca_us(launch->call),
                                                 .delay = ca_us(launch->delay),
                                                 .device_time = ca_us(launch->device_time)});
    }
    struct ca_stats call = ca_stats_of(calls.items, calls.count);
    struct ca_stats delay = ca_stats_of(delays.items, delays.count);
    row->rank = all->rank->id;
    row->launches = delay.count;
    row->call_time = call.count ? ca_us(call.sum) : CA_NULL_REAL;
    row->call_median = call.median / 1000;
    row->call_max = ca_us(call.max);
    row->delay_mean = delay.mean / 1000;
    row->delay_median = delay.median / 1000;
    row->delay_max = ca_us(delay.max);
    ca_emit(all->job, &step_launch_table, row);
}

static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    struct ca_arena *arena = ca_scratch(job);
    struct rank_launches all = {job,
                                rank,
                                arena,
                                .steps = CA_MAP(arena, struct step_launches),
                                .queues = CA_MAP(arena, struct queue),
                                .by_kernel = CA_MAP(arena, struct kernel_launch_part),
                                .replays = CA_MAP(arena, bool)};
    gather(&all);
    int64_t kernels = 0, unmatched = 0;
    CA_MAP_EACH (struct step_launches, in_step, &all.steps) {
        kernels += in_step->row.kernels;
        unmatched += in_step->row.unmatched;
    }
    if (kernels == unmatched)
        return ca_no_data(job, "no kernel of its steps has a launch call. They are recorded by %s",
                          runtime_call_table.recorded_by);
    if (unmatched)
        ca_warn(
            job, "kernels_without_launch", unmatched,
            "some kernels have no launch in the capture; LaunchByRank counts them as unmatched");
    CA_MAP_EACH (struct queue, queue, &all.queues)
        emit_queue(&all, queue);
    CA_MAP_EACH (struct step_launches, in_step, &all.steps)
        emit_step(&all, in_step);
    CA_MAP_EACH (struct kernel_launch_part, sum, &all.by_kernel)
        ca_emit(job, &kernel_launch_part_table, sum);
    return true;
}

static bool sum_kernel(struct ca_job *job, const struct ca_group *group)
{
    struct ca_map sums = CA_MAP(ca_scratch(job), struct kernel_launch_part);
    CA_EACH (kernel_launch_part, part, group)
        add_kernel_launches(&sums, part);
    CA_MAP_EACH (struct kernel_launch_part, sum, &sums)
        ca_emit(job, &kernel_launch_table, sum);
    return true;
}

static bool check_options(struct ca_job *job)
{
    return ca_option_int(job, "queue_limit") > 0 ||
           ca_bad_usage(job, "--queue_limit must be at least 1");
}

static bool summarise(struct ca_job *job)
{
    say_step_spread(job, &step_launch_table, CA_T("Per step"),
                    SPREAD_LINES({CA_WORDS("launches"), "launches"},
                                 {CA_WORDS("ms in launch calls"), "call_time"},
                                 {CA_WORDS("median delay, ms"), "delay_median"},
                                 {CA_WORDS("deepest queue"), "queue_max"},
                                 {CA_WORDS("kernels shorter than their call"), "short_kernels"},
                                 {CA_WORDS("kernels without a launch"), "unmatched"}));
    return true;
}

CA_RECIPE(launch_sum) = {
    .abi = CA_ABI,
    .name = "launch_sum",
    .summary = "Launch calls, launch delay and queue depth",
    .question = CA_WORDS("Does the host launch kernels fast enough?"),
    .doc =
        "Short delays and shallow queues mean that the device waits for the host; long and deep\n"
        "ones, that the host is ahead. A launch waits in its stream's queue from the start of\n"
        "its call to the start of its first kernel.",
    .needs = CA_RECIPES(&ca_model_recipe),
    .options = CA_OPTIONS({"queue_limit", CA_INT_OPTION, "Launches that fill a stream's queue", "N",
                           "1024"}),
    .stages =
        CA_STAGES({.prepare = check_options,
                   .map = map,
                   .reads = CA_READS(CA_NEED(kernel, "launch_ns, launch, device, stream, name"),
                                     CA_WANT(runtime_call, ""), CA_WANT(step_window, "*"),
                                     CA_WANT(kernel_class, "step"))},
                  {.reduce = sum_kernel, .over = &kernel_launch_part_table}, {.once = summarise}),
    .writes = CA_TABLES(&step_launch_table, &stream_queue_table, &kernel_launch_table),
    .charts = CA_CHARTS(
        {CA_COLUMNS, CA_WORDS("Median launch delay"), &step_launch_table, .x = "rank",
         .values = "delay_median", .unit = "us",
         .note = CA_WORDS("A rank with far less delay than the others waits for its host.")}),
};
