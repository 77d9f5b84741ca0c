/* How one rank's messages are sized and timed: alignment, contention and small packets. */
#include "advisor/check.h"

#include <clusteran/comm.h>

struct copies {
    const struct comm_op *op;
    int64_t bytes;
    ca_ns time, misaligned_time;
    bool is_misaligned;
};

static struct ca_map copies_by_op(const struct adv_check *check, int64_t alignment)
{
    struct ca_map ops = CA_MAP(check->arena, struct copies);
    struct adv_matcher types = adv_matcher(check, "task");
    CA_EACH (transfer, t, check->rank) {
        if (t->bytes <= alignment || !CA_KNOWN(t->comm_op) || !ca_same_text(t->transport, "SDMA") ||
            ca_same_text(t->link, "ON_CHIP") || !adv_is_match(&types, t->type))
            continue;
        struct copies *copies = ca_map_put(&ops, CA_KEY(t->comm_op));
        copies->op = CA_AT(comm_op, check->rank, t->comm_op);
        copies->bytes += t->bytes;
        copies->time += CA_DURATION(t);
        if (t->bytes % alignment) {
            copies->misaligned_time += CA_DURATION(t);
            copies->is_misaligned = true;
        }
    }
    return ops;
}

void adv_check_alignment(struct adv_check *check)
{
    const struct adv_rule *rule = check->rule;
    struct ca_map ops = copies_by_op(check, llround(fmin(fmax(adv_limit(rule, "bytes"), 1), 1e15)));
    struct adv_grid grid = adv_grid(check->arena, "op name|total size(Byte)|duration(us)|"
                                                  "abnormal duration(us)|bandwidth(GB/s)");
    ca_ns time = 0, misaligned = 0;
    CA_MAP_EACH (struct copies, copies, &ops) {
        time += copies->time;
        misaligned += copies->misaligned_time;
        if (copies->is_misaligned)
            ADV_ROW(&grid, text_cell(copies->op->name), whole_cell(copies->bytes),
                    us_cell(copies->time), us_cell(copies->misaligned_time),
                    real_cell(ca_ratio((double)copies->bytes, (double)copies->time), 4));
    }
    if (!CA_FIRST(transfer, check->rank))
        adv_skip(check, "collect");
    if (!adv_row_count(&grid))
        return;
    double share = ca_ratio((double)misaligned, (double)time);
    ADV_REPORT(check, .grid = &grid, .gain = &misaligned,
               .evidence =
                   ADV_WORDS(check, "evidence", {"count", .whole = (int64_t)adv_row_count(&grid)},
                             {"time", .whole = misaligned}, {"share", .real = share}),
               .severity = ADV_SEVERITY(share >= adv_limit(rule, "high_share")     ? ADV_HIGH
                                        : share >= adv_limit(rule, "medium_share") ? ADV_MEDIUM
                                                                                   : ADV_LOW));
}

static bool touches(const ca_intervals *set, const struct comm_time *op)
{
    if (!(fabs(op->start_us) < 9e15 && fabs(op->elapsed_ms) < 1e9))
        return false;
    ca_ns start = llround(op->start_us * 1e3), end = start + llround(op->elapsed_ms * 1e6);
    size_t at = ca_first_ending_after(set, start - 1);
    return at < set->count && set->items[at].start <= end;
}

void adv_check_contention(struct adv_check *check)
{
    const struct adv_facts *facts = check->facts;
    double rated = adv_limit(check->rule, "link_gb_per_s"), lowest = INFINITY, lost_ms = 0;
    double least = ca_round_even(rated * adv_limit(check->rule, "least_share"), 9);
    struct adv_matcher heavy = adv_matcher(check, "kernel");
    ca_intervals matmuls = {0};
    CA_FOR (k, &facts->kernels)
        if (adv_is_match(&heavy, k->row->name))
            ca_add_interval(check->arena, &matmuls, k->row->start_ns, k->row->end_ns);
    struct adv_grid grid = adv_grid(check->arena, "op name|duration(ms)|bandwidth(GB/s)|step");
    CA_FOR (traffic, &facts->traffic) {
        const struct adv_flow *sdma = &traffic->sdma;
        if (sdma->mb <= 0 || !(sdma->bandwidth < least) || !touches(&matmuls, traffic->op))
            continue;
        ADV_ROW(&grid, text_cell(traffic->op->name), real_cell(traffic->op->elapsed_ms, 4),
                real_cell(sdma->bandwidth, 2), whole_cell(traffic->op->step));
        lowest = fmin(lowest, sdma->bandwidth);
        /* Transit times add up the links that work at once, so they can exceed the operator's. */
        lost_ms += fmin(sdma->ms, traffic->op->elapsed_ms) * (1 - sdma->bandwidth / rated);
    }
    if (!facts->traffic.count || !facts->kernels.count)
        adv_skip(check, facts->traffic.count ? "no_kernel" : "no_transfer");
    else if (adv_row_count(&grid))
        ADV_REPORT(check, .grid = &grid, .gain = ADV_GAIN(llround(lost_ms * 1e6)),
                   .evidence = ADV_WORDS(check, "evidence",
                                         {"count", .whole = (int64_t)adv_row_count(&grid)},
                                         {"least", .real = least}, {"lowest", .real = lowest}));
}

struct packets {
    const char *transport;
    double limit_mb, small_ms;
    int64_t count, small;
    const char *evidence; /* the key of the rule's words, if not the usual one */
};

static void add_packet(struct packets *packets, double mb, double ms)
{
    packets->count += mb > 0;
    if (mb > 0 && mb < packets->limit_mb) {
        packets->small++;
        packets->small_ms += ms;
    }
}

static void report_packets(struct adv_check *check, const struct packets *packets)
{
    const char *x = packets->transport;
    double share = ca_ratio((double)packets->small, (double)packets->count);
    if (share <= adv_limit(check->rule, "small_share"))
        return;
    struct adv_grid grid =
        adv_grid(check->arena,
                 ca_format(check->arena,
                           "%s total count|Small %s count|Small %s ratio|Small %s duration(ms)", x,
                           x, x, x));
    ADV_ROW(&grid, whole_cell(packets->count), whole_cell(packets->small), real_cell(share, 4),
            real_cell(packets->small_ms, 4));
    ca_ns time = llround(packets->small_ms * 1e6);
    const struct step_window *step = CA_FIRST(step_window, check->rank);
    bool is_server = step && CA_KNOWN(step->phase);
    ADV_REPORT(check, .variant = x, .grid = &grid, .gain = &time,
               .advice = adv_words(check, is_server ? "server_advice" : "advice"),
               .evidence =
                   ADV_WORDS(check, ca_or(packets->evidence, "evidence"), {"transport", x},
                             {"small", .whole = packets->small}, {"count", .whole = packets->count},
                             {"limit", .real = packets->limit_mb}, {"time", .whole = time}));
}

/*
 * An operator's time includes waiting, so each message counts as the quickest of its group, and
 * only as far as no compute hides it. A pipeline's sends cannot be merged, and do not count.
 */
static void check_whole_operators(struct adv_check *check)
{
    struct packets packets = {ca_facts(check->rank)->device, adv_limit(check->rule, "gpu_mb"),
                              .evidence = "estimate_evidence"};
    ca_intervals exposed = ca_activity_of(check->arena, check->rank, CA_RUNS_COMMUNICATION);
    struct ca_map quickest = CA_MAP(check->arena, ca_ns);
    bool has_sizes = false;
    CA_EACH (comm_op, op, check->rank) {
        ca_ns *time = ca_map_put(&quickest, CA_KEY(op->group_name));
        *time = quickest.added ? CA_DURATION(op) : CA_MIN(*time, CA_DURATION(op));
        has_sizes |= CA_KNOWN(op->bytes);
    }
    CA_EACH (comm_op, op, check->rank) {
        const ca_ns *time = ca_map_put(&quickest, CA_KEY(op->group_name));
        ca_ns felt = ca_length_within(&exposed, op->start_ns, op->end_ns);
        if (CA_KNOWN(op->bytes) && !ca_is_p2p(op->collective))
            add_packet(&packets, (double)op->bytes / 1e6, ca_ms(CA_MIN(*time, felt)));
    }
    if (!has_sizes)
        adv_skip(check, "gpu_collect");
    report_packets(check, &packets);
}

void adv_check_packets(struct adv_check *check)
{
    if (!ca_facts(check->rank)->measures_transfers) {
        check_whole_operators(check);
        return;
    }
    struct packets sdma = {"SDMA", adv_limit(check->rule, "sdma_mb")};
    struct packets rdma = {"RDMA", adv_limit(check->rule, "rdma_mb")};
    CA_FOR (traffic, &check->facts->traffic) {
        add_packet(&sdma, traffic->sdma.mb, traffic->sdma.ms);
        add_packet(&rdma, traffic->rdma.mb, traffic->rdma.ms);
    }
    if (!check->facts->traffic.count)
        adv_skip(check, "no_transfer");
    report_packets(check, &sdma);
    report_packets(check, &rdma);
}
