/*
 * cluster_time_summary: computing, communicating, waiting, copying and idling, by rank and step.
 * The table follows msprof-analyze's rules, which are here.
 */
#include "msprof/time/time_summary.h"

#include "common/steps.h"
#include "msprof/time/step_summary.h"
#include "msprof/time/transmit_rule.h"

#include <internal/main_device.h>

CA_DEFINE_TABLE(time_summary, TIME_SUMMARY_COLUMNS, .name = "ClusterTimeSummary",
                .doc = CA_WORDS("Where each step's time went, for each rank"),
                .order = "rank, step", .csv = "ClusterTimeSummary/cluster_time_summary_<time>.csv");
CA_TABLE(own_time, TIME_SUMMARY_COLUMNS);

#define GROUP_TIME_COLUMNS(COL)                                                                    \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, step, "Step")                                                                         \
    COL(ns, wait, "Waiting for the other members of a group")                                      \
    COL(ns, transmit, "The rest of its operators' time")                                           \
    COL(i64, incomplete, "Collectives that some member lacks; counted for one member only")
CA_TABLE(group_time, GROUP_TIME_COLUMNS, .key = "rank, step");
CA_TABLE(comm_split, GROUP_TIME_COLUMNS);

struct step_work {
    struct own_time row;
    ca_intervals busy, copying;
    ca_ns copy_time;
};

struct rank_work {
    const struct ca_rank *rank;
    struct ca_map steps;
    struct step_work *latest;
    struct step_filter filter;
    int32_t device;
    bool follows_msprof_rules;
};

static struct step_work *work_of(struct rank_work *work, int32_t step)
{
    step = step_or_minus_one(step);
    if (work->latest && work->latest->row.step == step)
        return work->latest;
    work->latest = ca_map_put(&work->steps, CA_KEY(step));
    if (work->steps.added)
        work->latest->row = (struct own_time){work->rank->id, step, .step_time = CA_NULL_REAL};
    return work->latest;
}

static void add_step_times(struct rank_work *work)
{
    CA_EACH (step, step, work->rank)
        if (CA_KNOWN(step->step))
            work_of(work, step->step)->row.step_time = ca_us(CA_DURATION(step));
    CA_EACH (step_time, time, work->rank) {
        if (CA_KNOWN(work->device) && time->device != work->device)
            continue;
        /* Work in no step must not make a step -1 beside those of the profiler's summary. */
        work->filter.has_steps |= CA_KNOWN(time->step);
        struct own_time *row = &work_of(work, time->step)->row;
        row->computation += ca_or_zero(time->computing_us);
        row->exposed += ca_or_zero(time->exposed_us);
        row->overlapped += ca_or_zero(time->overlapped_us);
        row->communication += ca_or_zero(time->communication_us);
        row->idle += ca_or_zero(time->free_us);
    }
}

/* As msprof-analyze has it, a copy belongs to the step that the host was in when it ran. */
static int32_t step_of(const struct rank_work *work, const struct kernel *k)
{
    if (k->kind != CA_MEMORY || !work->follows_msprof_rules)
        return k->step;
    const struct step *step = host_step_at(work->rank, k->start_ns);
    return step ? step->step : CA_NULL32;
}

static void add_kernels(struct rank_work *work)
{
    CA_EACH (kernel, k, CA_ALL_ROWS(kernel, work->rank)) {
        int32_t step = step_of(work, k);
        if (!step_counts(work->filter, step) || !ca_is_main_device(k->device, work->device))
            continue;
        struct step_work *in = work_of(work, step);
        ca_add_interval(work->steps.arena, k->kind == CA_MEMORY ? &in->copying : &in->busy,
                        k->start_ns, k->end_ns);
        in->copy_time += k->kind == CA_MEMORY ? CA_DURATION(k) : 0;
    }
}

/* Free time lies between a step's first and last kernel; msprof-analyze ignores that. */
static ca_ns copying_in_free_time(const struct rank_work *work, const struct step_work *step,
                                  const ca_intervals *exposed)
{
    if (work->follows_msprof_rules)
        return ca_length(exposed);
    const ca_intervals *busy = &step->busy;
    return busy->count
               ? ca_length_within(exposed, busy->items[0].start, busy->items[busy->count - 1].end)
               : 0;
}

static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    struct rank_work work = {.rank = rank,
                             .steps = CA_MAP(ca_scratch(job), struct step_work),
                             .filter = step_filter_of(job, rank),
                             .device = ca_main_device(ca_scratch(job), rank),
                             .follows_msprof_rules = ca_facts(rank)->follows_msprof_rules};
    if (CA_KNOWN(work.device))
        ca_warn(job, "several_devices", 1,
                "cluster_time_summary describes only the busiest of a rank's devices");
    add_step_times(&work);
    add_kernels(&work);
    CA_MAP_EACH (struct step_work, step, &work.steps) {
        struct own_time *row = &step->row;
        ca_intervals exposed = ca_subtract(ca_scratch(job), &step->copying, &step->busy);
        if (!CA_KNOWN(row->step_time))
            row->step_time = row->computation + row->exposed + row->idle;
        row->memory = ca_us(step->copy_time);
        row->exposed_memory = ca_us(ca_length(&exposed));
        row->idle -= ca_us(copying_in_free_time(&work, step, &exposed));
        ca_emit(job, &own_time_table, row);
    }
    time_keep_calls(job, rank, work.filter, work.device);
    return true;
}

static bool split_group(struct ca_job *job, const struct ca_group *group)
{
    int64_t incomplete = 0;
    wait_splits splits = time_split_waits(job, group, &incomplete);
    CA_FOR (split, &splits)
        CA_EMIT(job, group_time, .rank = split->rank, .step = split->step, .wait = split->wait,
                .transmit = split->transmit, .incomplete = split == splits.items ? incomplete : 0);
    return true;
}

static bool add_up_groups(struct ca_job *job, const struct ca_group *group)
{
    const struct group_time *first = CA_FIRST(group_time, group);
    struct comm_split sum = {first->rank, first->step};
    CA_EACH (group_time, time, group) {
        sum.wait += time->wait;
        sum.transmit += time->transmit;
        sum.incomplete += time->incomplete;
    }
    ca_emit(job, &comm_split_table, &sum);
    return true;
}

/* By rank and step. Empty if only one rank communicates: nothing then tells waiting apart. */
static struct ca_map index_splits(struct ca_job *job)
{
    struct ca_map index = CA_MAP(ca_scratch(job), struct comm_split);
    struct ca_rows splits = CA_ROWS(comm_split, job);
    if (!splits.count)
        return index;
    const struct comm_split *first = splits.data, *last = ca_row(splits, splits.count - 1);
    if (first->rank == last->rank) {
        ca_say_note(
            job,
            CA_T(
                "The table's wait and transmit times are 0: they take two ranks that communicate"));
        return index;
    }
    int64_t incomplete = 0;
    CA_EACH (comm_split, split, splits) {
        *(struct comm_split *)ca_map_put(&index, CA_KEY(split->rank, split->step)) = *split;
        incomplete += split->incomplete;
    }
    if (incomplete)
        ca_warn(job, "incomplete_collective", incomplete,
                "%lld collective%s missing on some member, so ClusterTimeSummary may count "
                "waiting as transmitting",
                (long long)incomplete, incomplete == 1 ? " is" : "s are");
    return index;
}

static bool conclude(struct ca_job *job)
{
    struct ca_map splits = index_splits(job);
    ca_i32_vec unsplit = {0};
    CA_EACH (own_time, own, job) {
        struct time_summary row;
        memcpy(&row, own, sizeof row);
        const struct comm_split *split = ca_map_get(&splits, CA_KEY(row.rank, row.step));
        row.wait = split ? ca_us(split->wait) : 0;
        row.transmit = split ? ca_us(split->transmit) : 0;
        ca_emit(job, &time_summary_table, &row);
        if (row.communication > 0 && !split)
            CA_PUSH(ca_scratch(job), &unsplit, row.rank);
    }
    unsplit.count = ca_unique_i32(unsplit.items, unsplit.count);
    if (unsplit.count && splits.values.count)
        ca_warn(job, "unknown_wait", (int64_t)unsplit.count,
                "wait and transmit times are unknown on %s, for want of operators in their steps: "
                "ClusterTimeSummary holds 0",
                ca_name_ranks(ca_scratch(job), unsplit.items, unsplit.count));
    return true;
}

static bool summarise(struct ca_job *job)
{
    bool is_split = false;
    CA_EACH (time_summary, row, job)
        is_split |= row->transmit > 0;
    summarise_steps(
        job, &time_summary_table,
        STEP_PARTS({CA_WORDS("computing"), "computation"},
                   {CA_WORDS("exposed communication"), "exposed"},
                   {CA_WORDS("exposed copies"), "exposed_memory"}, {CA_WORDS("free"), "idle"},
                   {is_split ? CA_WORDS("operators' wait, hidden or not") : NULL, "wait", true},
                   {CA_WORDS("operators' transmit, hidden or not"), "transmit", true}),
        CA_T("These follow msprof-analyze's rules, over all steps. -m step_budget has "
             "the steps that diagnose, compare and the advisor use."));
    return true;
}

CA_RECIPE(cluster_time_summary) = {
    .abi = CA_ABI,
    .name = "cluster_time_summary",
    .summary = "Each step's time: computing, communicating, waiting, copying and idle",
    .question = CA_WORDS("How do the ranks' steps differ?"),
    .doc =
        "It follows msprof-analyze, where `step_budget` has the model's figures: a\n"
        "collective's transmit time is its shortest duration on any selected rank, and the rest\n"
        "of a rank's duration is waiting. An operator that one rank alone has, such as a send, is\n"
        "all transmit time. The parts need not add up to the step time, which is the host's. On\n"
        "Ascend, `free` is also reduced by copies before a step's first kernel or after its last.",
    .restorable = true,
    .stages = CA_STAGES({.map = map,
                         .reads = CA_READS(CA_NEED(step_time, "*"), CA_WANT(step, "step"),
                                           CA_WANT(kernel, "step, device, kind"),
                                           CA_WANT(comm_op, WAIT_OP_COLUMNS))},
                        {.reduce = split_group, .over = &wait_batch_table},
                        {.reduce = add_up_groups, .over = &group_time_table}, {.once = conclude},
                        {.once = summarise}),
    .writes = CA_TABLES(&time_summary_table),
    .charts = CA_CHARTS(
        {CA_STACKED_COLUMNS, CA_WORDS("Mean step time per rank"), &time_summary_table, .x = "rank",
         .values = "computation, exposed, exposed_memory, idle", .unit = "us"},
        {CA_STACKED_COLUMNS, CA_WORDS("Transfer and waiting per step"), &time_summary_table,
         .x = "rank", .values = "transmit, wait", .unit = "us",
         .note = CA_WORDS("A rank that waits less than its peers is the one they wait for.")}),
};
