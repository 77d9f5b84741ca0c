/* How far the ranks lie apart, in their step times and in their bandwidths. */
#include "advisor/ranks.h"
#include "advisor/steps.h"
#include "common/steps.h"

#include <internal/main_device.h>

#define STEP_TIME_COLUMNS(COL)                                                                     \
    COL(i32, step, "Step number")                                                                  \
    COL(i32, rank, "Rank")                                                                         \
    COL(f64, computing_us, "As in msprof-analyze's step times")                                    \
    COL(f64, exposed_us, "Likewise")                                                               \
    COL(f64, free_us, "Likewise")
CA_TABLE(slow_rank_row, STEP_TIME_COLUMNS, .order = "step, rank");

#define LINK_COLUMNS(COL)                                                                          \
    COL(i32, step, "Step number")                                                                  \
    COL(i32, rank, "Rank")                                                                         \
    COL(f64, rdma_mb, "Sent by RDMA")                                                              \
    COL(f64, rdma_ms, "Time for that")                                                             \
    COL(f64, sdma_mb, "Sent by SDMA")                                                              \
    COL(f64, sdma_ms, "Time for that")
CA_TABLE(link_use, LINK_COLUMNS, .key = "step, rank", .order = "step, rank");

#define MEASURED_COLUMNS(COL) COL(i32, rank, "A rank whose platform can record its transfers")
CA_TABLE(measured_rank, MEASURED_COLUMNS);

static void emit_step_times(struct ca_job *job, const struct ca_rank *rank)
{
    int32_t device = ca_main_device(ca_scratch(job), rank);
    CA_EACH (step_time, time, rank)
        if (ca_is_main_device(time->device, device))
            CA_EMIT(job, slow_rank_row, .step = time->step, .rank = rank->id,
                    .computing_us = time->computing_us, .exposed_us = time->exposed_us,
                    .free_us = time->free_us);
}

static void emit_link_use(struct ca_job *job, const struct ca_rank *rank)
{
    struct ca_map seen = CA_MAP(ca_scratch(job), bool);
    CA_EACH (comm_bandwidth, row, rank) {
        bool is_rdma = ca_same_text(row->transport, "RDMA");
        if (!is_rdma && !ca_same_text(row->transport, "SDMA"))
            continue;
        ca_map_put(&seen, CA_KEY(row->step, row->name, row->group_name, is_rdma));
        if (!seen.added) /* the figures repeat for each packet size */
            continue;
        struct link_use *use = CA_UPSERT(job, link_use, .step = row->step, .rank = rank->id);
        *(is_rdma ? &use->rdma_mb : &use->sdma_mb) += ca_or_zero(row->transit_mb);
        *(is_rdma ? &use->rdma_ms : &use->sdma_ms) += ca_or_zero(row->transit_ms);
    }
}

bool adv_map_spreads(struct ca_job *job, const struct ca_rank *rank)
{
    if (!rank->is_baseline) {
        emit_step_times(job, rank);
        emit_link_use(job, rank);
        if (ca_facts(rank)->measures_transfers)
            CA_EMIT(job, measured_rank, .rank = rank->id);
    }
    return true;
}

struct extremes {
    double least, most;
    int32_t least_rank, most_rank;
    ca_f64_vec values;
};

static void add_value(struct ca_arena *arena, struct extremes *extremes, int32_t rank, double value)
{
    if (!extremes->values.count || value < extremes->least) {
        extremes->least = value;
        extremes->least_rank = rank;
    }
    if (!extremes->values.count || value > extremes->most) {
        extremes->most = value;
        extremes->most_rank = rank;
    }
    CA_PUSH(arena, &extremes->values, value);
}

static struct ca_value step_cell(int32_t step)
{
    return whole_cell(step_or_minus_one(step));
}

/* A sentence for each part of the mean step in which two ranks lie far apart. */
static struct ca_buffer describe_gaps(const struct adv_check *check, const adv_budget_vec *means)
{
    bool is_split = true;
    double step_us = 0;
    CA_FOR (mean, means) {
        is_split &= CA_KNOWN(mean->wait_us);
        step_us += mean->step_us / (double)means->count;
    }
    const char *const parts[] = {"computing_gap", is_split ? "wait_gap" : "communication_gap",
                                 "free_gap"};
    struct extremes spreads[CA_COUNT(parts)] = {0};
    CA_FOR (mean, means) {
        const double times[] = {mean->compute_us, is_split ? mean->wait_us : mean->communication_us,
                                mean->idle_us};
        if (mean->unknown_us > adv_limit(check->rule, "gap_share") * step_us)
            continue; /* its missing records alone would make a gap */
        for (size_t i = 0; i < CA_COUNT(parts); i++)
            add_value(check->arena, &spreads[i], mean->rank, times[i]);
    }
    struct ca_buffer gaps = {.arena = check->arena};
    for (size_t i = 0; i < CA_COUNT(parts); i++) {
        double gap_us = spreads[i].most - spreads[i].least;
        if (ca_round_even(ca_ratio(gap_us, step_us), 9) > adv_limit(check->rule, "gap_share"))
            ca_put_item(&gaps, "\n",
                        ADV_WORDS(check, parts[i], {"gap", .real = gap_us * 1e3},
                                  {"most", .whole = spreads[i].most_rank},
                                  {"least", .whole = spreads[i].least_rank}));
    }
    return gaps;
}

/* The sheet has msprof-analyze's step times, and the check goes by the model's. */
void adv_check_slow_rank(struct adv_check *check)
{
    adv_budget_vec means = adv_rank_means(check->arena, CA_ROWS(step_budget, check->job));
    if (means.count < 2) {
        adv_skip(check, ca_run(check->job)->rank_count < 2 ? "one_rank" : "no_kernel");
        return;
    }
    struct ca_buffer gaps = describe_gaps(check, &means);
    struct adv_grid grid =
        adv_grid(check->arena, "step|rank_id|compute(us)|communication(us)|free(us)");
    CA_EACH (slow_rank_row, row, check->job)
        ADV_ROW(&grid, step_cell(row->step), whole_cell(row->rank), real_cell(row->computing_us, 3),
                real_cell(row->exposed_us, 3), real_cell(row->free_us, 3));
    ADV_REPORT(check, .grid = adv_row_count(&grid) ? &grid : NULL, .is_remark = !gaps.len,
               .evidence = gaps.len ? ca_buffer_text(&gaps) : adv_words(check, "no_gap"));
}

/* Says what a transport achieved, and whether its slowest rank lags. */
static bool describe_transport(const struct adv_check *check, const char *transport,
                               struct extremes *speeds, struct ca_buffer *out)
{
    if (!speeds->values.count)
        return false;
    ca_sort_f64(speeds->values.items, speeds->values.count);
    double median = ca_quantile_f64(speeds->values.items, speeds->values.count, 0.5);
    ca_put_item(out, "\n",
                ADV_WORDS(check, "evidence", {"transport", transport}, {"median", .real = median},
                          {"least", .real = speeds->least}, {"most", .real = speeds->most},
                          {"rank", .whole = speeds->least_rank}));
    return speeds->least < adv_limit(check->rule, "median_share") * median;
}

void adv_check_slow_link(struct adv_check *check)
{
    struct adv_grid grid =
        adv_grid(check->arena, "step|rank_id|RDMA bandwidth(GB/s)|RDMA size(mb)|RDMA time(ms)|"
                               "SDMA bandwidth(GB/s)|SDMA size(mb)|SDMA time(ms)");
    struct extremes rdma = {0}, sdma = {0};
    check->is_foreign = !CA_FIRST(measured_rank, check->job);
    CA_EACH (link_use, use, check->job) {
        double rdma_speed = ca_ratio(use->rdma_mb, use->rdma_ms);
        double sdma_speed = ca_ratio(use->sdma_mb, use->sdma_ms);
        ADV_ROW(&grid, step_cell(use->step), whole_cell(use->rank), real_cell(rdma_speed, 4),
                real_cell(use->rdma_mb, 6), real_cell(use->rdma_ms, 6), real_cell(sdma_speed, 4),
                real_cell(use->sdma_mb, 6), real_cell(use->sdma_ms, 6));
        if (rdma_speed > 0)
            add_value(check->arena, &rdma, use->rank, rdma_speed);
        if (sdma_speed > 0)
            add_value(check->arena, &sdma, use->rank, sdma_speed);
    }
    if (ca_run(check->job)->rank_count < 2 || !(rdma.values.count || sdma.values.count)) {
        adv_skip(check, ca_run(check->job)->rank_count < 2 ? "one_rank" : "no_transfer");
        return;
    }
    struct ca_buffer evidence = {.arena = check->arena};
    bool lags = describe_transport(check, "RDMA", &rdma, &evidence);
    lags |= describe_transport(check, "SDMA", &sdma, &evidence);
    ADV_REPORT(check, .grid = &grid, .is_remark = !lags, .evidence = ca_buffer_text(&evidence));
}
