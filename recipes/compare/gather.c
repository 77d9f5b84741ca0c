/* From one rank to its shares of the sums. */
#include "common/msprof_rules/totals.h"
#include "compare/sums.h"

CA_DEFINE_TABLE(compare_share, COMPARE_SUM_COLUMNS,
                .key = "topic, side, item, name, detail, step, phase");
CA_DEFINE_TABLE(compare_sum, COMPARE_SUM_COLUMNS, .order = "topic, side, first");
CA_DEFINE_TABLE(compare_rank, COMPARE_RANK_COLUMNS, .order = "side, rank");

void compare_share(struct compare_gathering *from, struct compare_share share)
{
    share.side = from->facts.side;
    share.rank = from->facts.rank;
    share.first = (int64_t)from->facts.rank << 32 | from->emitted++;
    ca_emit(from->job, &compare_share_table, &share);
}

#define AMOUNT(amount) .calls = (double)(amount).count, .time = (double)(amount).time

static void share_total(struct compare_gathering *from, enum compare_topic topic, int32_t item,
                        const struct compare_total *total)
{
    COMPARE_SHARE_OF(from, topic, item, .name = total->name, .detail = total->detail,
                     .calls = (double)total->calls, .time = (double)total->time,
                     .extra = (double)total->self, .least = (double)total->least,
                     .most = (double)total->most);
}

static void share_totals(struct compare_gathering *from, enum compare_topic topic, int32_t item,
                         struct ca_map totals)
{
    CA_MAP_EACH (struct compare_total, total, &totals)
        share_total(from, topic, item, total);
}

/* The process's own figure, APP, is only in text captures and includes more than tensors. */
static void share_peak_memory(struct compare_gathering *from)
{
    int64_t peak = 0;
    CA_EACH (memory_sample, sample, from->view.rank)
        if (!ca_same_text(sample->component, "APP"))
            peak = CA_MAX(peak, sample->reserved_bytes);
    COMPARE_SHARE_OF(from, COMPARE_TOP, COMPARE_PEAK_MEMORY, .most = (double)peak);
}

/* Of the collectives of the last step. */
static void share_bandwidth(struct compare_gathering *from, enum compare_top item,
                            const char *transport)
{
    struct ca_map seen = CA_MAP(from->view.arena, bool);
    struct compare_share share = {COMPARE_TOP, item};
    int32_t last = CA_NULL32;
    CA_EACH (comm_bandwidth, use, from->view.rank)
        last = CA_MAX(last, use->step);
    CA_EACH (comm_bandwidth, use, from->view.rank) {
        if (use->step != last || use->type != CA_COLLECTIVE ||
            !ca_same_text(use->transport, transport))
            continue;
        ca_map_put(&seen, CA_KEY(use->name, use->group_name));
        if (seen.added) {
            share.time += ca_or_zero(use->transit_ms) * 1e6;
            share.extra += ca_or_zero(use->transit_mb) * 1e6;
        }
    }
    compare_share(from, share);
}

static void share_overall(struct compare_gathering *from)
{
    const struct compare_overall *all = &from->overall;
    COMPARE_SHARE_OF(from, COMPARE_TOP, COMPARE_E2E, .time = (double)all->e2e);
    COMPARE_SHARE_OF(from, COMPARE_TOP, COMPARE_COMPUTING, .time = (double)all->computing);
    COMPARE_SHARE_OF(from, COMPARE_TOP, COMPARE_UNCOVERED, .time = (double)all->uncovered);
    COMPARE_SHARE_OF(from, COMPARE_TOP, COMPARE_FREE, .time = (double)all->free);
    COMPARE_SHARE_OF(from, COMPARE_TOP, COMPARE_COPIES, AMOUNT(all->copies));
    COMPARE_SHARE_OF(from, COMPARE_TOP, COMPARE_LCCL, AMOUNT(all->lccl));
    share_bandwidth(from, COMPARE_RDMA, "RDMA");
    share_bandwidth(from, COMPARE_SDMA, "SDMA");
    share_peak_memory(from);
    for (int32_t class = 0; class < COMPARE_CLASS_COUNT; ++class)
        COMPARE_SHARE_OF(from, COMPARE_CLASSES, class, AMOUNT(all->classes[class]));
    CA_FOR (fused, &all->fused) {
        COMPARE_SHARE_OF(from, COMPARE_FUSED, COMPARE_FUSED_ALL, fused->name, AMOUNT(fused->all));
        COMPARE_SHARE_OF(from, COMPARE_FUSED, COMPARE_FUSED_COMPUTING, fused->name,
                         .time = (double)fused->computing);
        COMPARE_SHARE_OF(from, COMPARE_FUSED, COMPARE_FUSED_COMMUNICATION, fused->name,
                         .time = (double)fused->communication);
    }
    compare_gather_groups(from);
}

/* Both by type and by name, since the other run may have recorded no types. */
static void share_kernels(struct compare_gathering *from, bool by_type)
{
    const struct compare_view *view = &from->view;
    share_totals(
        from, COMPARE_KERNELS, CA_COMPUTE,
        compare_kernel_totals(view, CA_COMPUTE, by_type ? COMPARE_BY_CORE : COMPARE_BY_SHAPE));
    if (!by_type && ca_facts(view->rank)->has_text_summaries)
        share_totals(from, COMPARE_KERNELS, CA_COMMUNICATION,
                     compare_kernel_totals(view, CA_COMMUNICATION, COMPARE_BY_SHAPE));
    if (ca_facts(view->rank)->describes_kernels)
        share_totals(from, COMPARE_KERNEL_NAMES, CA_COMPUTE,
                     compare_kernel_totals(view, CA_COMPUTE, COMPARE_BY_NAME));
}

void compare_gather(struct compare_gathering *from, const struct compare_settings *settings)
{
    const struct ca_rank *rank = from->view.rank;
    from->facts.has_steps = CA_FIRST(step_window, rank) != NULL;
    if (!from->facts.has_steps)
        return;
    CA_EACH (kernel, kernel, CA_ALL_ROWS(kernel, rank))
        from->facts.has_types |= kernel->kind == CA_COMPUTE && compare_stated(kernel->op_type);
    from->facts.has_calls |= from->host.calls.count > 0;
    from->kernels = compare_classify(&from->view, &from->host);
    from->overall = compare_overall_of(&from->view, from->kernels);
    share_overall(from);
    compare_gather_steps(from);
    if (settings->api)
        share_totals(from, COMPARE_APIS, 0, compare_api_totals(&from->view, &from->host));
    if (settings->communication)
        share_totals(from, COMPARE_COLLECTIVES, 0, compare_collective_totals(&from->view));
    if (settings->kernels)
        share_kernels(from, settings->by_kernel_type);
}
