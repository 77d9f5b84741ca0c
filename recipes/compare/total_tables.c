/* The tables of totals by name: collectives, host calls and kernels. */
#include "compare/comparison.h"

static const struct ca_capture_facts *facts_of(const struct comparison *both,
                                               enum compare_side side)
{
    return ca_format_facts(both->runs[side].traced.format);
}

static double mean_of(const struct compare_sum *sum)
{
    return ca_ratio(sum->time, sum->calls);
}

static double if_called(const struct compare_sum *sum, double value, double otherwise)
{
    return sum->calls > 0 ? value : otherwise;
}

static void find_sides(const struct ca_map *pairs, bool has[COMPARE_SIDES])
{
    CA_MAP_EACH (struct compare_pair, pair, pairs)
        COMPARE_EACH_SIDE (side)
            has[side] |= pair->sides[side].calls > 0;
}

#define SPREAD_OF(side, sum, no_mean, none)                                                        \
    .side##_us = (sum)->time / 1e3, .side##_mean_us = if_called(sum, mean_of(sum) / 1e3, no_mean), \
    .side##_max_us = if_called(sum, (sum)->most / 1e3, none),                                      \
    .side##_min_us = if_called(sum, (sum)->least / 1e3, none),                                     \
    .side##_calls = if_called(sum, (sum)->calls, none)

#define COLLECTIVE_OF(side, sum)                                                                   \
    .side##_name = (sum)->detail ? "|" : (sum)->name, .side##_task = (sum)->detail,                \
    SPREAD_OF(side, sum, CA_NULL_REAL, CA_NULL_REAL)

static void add_collective(const struct comparison *both, const struct compare_pair *pair,
                           int32_t order)
{
    const struct compare_sum *base = &pair->sides[COMPARE_BASE], *cmp = &pair->sides[COMPARE_CMP];
    struct compare_trend trend = compare_time_trend(both, base->time / 1e6, cmp->time / 1e6, true);
    struct compare_collective row = {order, COLLECTIVE_OF(base, base), COLLECTIVE_OF(cmp, cmp),
                                     COMPARE_DIFF_OF(base->time / 1e3, cmp->time / 1e3),
                                     COMPARE_STEP_TREND_OF(trend)};
    if (pair->detail) { /* tasks run side by side, so their sums are no part of the step */
        row.diff = row.ratio = row.step_diff = CA_NULL_REAL;
        row.trend = NULL;
    }
    ca_emit(both->job, &compare_collective_table, &row);
}

static void tabulate_collectives(const struct comparison *both)
{
    struct ca_map pairs = compare_pairs(both, COMPARE_COLLECTIVES);
    int32_t order = 0;
    if (!pairs.values.count)
        compare_both_have(both, "CommunicationCompare", (bool[COMPARE_SIDES]){0},
                          CA_T("collectives"), comm_op_table.recorded_by);
    CA_MAP_EACH (struct compare_pair, pair, &pairs) {
        if (pair->detail)
            continue;
        add_collective(both, pair, ++order);
        CA_MAP_EACH (struct compare_pair, task, &pairs)
            if (task->detail && task->name == pair->name)
                add_collective(both, task, ++order);
    }
}

#define API_OF(side, sum)                                                                          \
    .side##_ms = (sum)->time / 1e6, .side##_self_ms = (sum)->extra / 1e6,                          \
    .side##_mean_ms = mean_of(sum) / 1e6, .side##_calls = (sum)->calls

static void tabulate_apis(const struct comparison *both)
{
    struct ca_map pairs = compare_pairs(both, COMPARE_APIS);
    bool has[COMPARE_SIDES] = {0};
    int32_t order = 0;
    find_sides(&pairs, has);
    if (!compare_both_have(both, "ApiCompare", has, CA_T("host calls"),
                           framework_op_table.recorded_by))
        return;
    CA_MAP_EACH (struct compare_pair, pair, &pairs) {
        const struct compare_sum *base = &pair->sides[COMPARE_BASE],
                                 *cmp = &pair->sides[COMPARE_CMP];
        struct compare_trend trend = compare_named_trend(both, base->time / 1e6, cmp->time / 1e6);
        CA_EMIT(both->job, compare_api, ++order, pair->name, API_OF(base, base), API_OF(cmp, cmp),
                .ratio = compare_ratio(base->time, cmp->time),
                .self_ratio = compare_ratio(base->extra, cmp->extra),
                .mean_ratio = compare_ratio(mean_of(base), mean_of(cmp)),
                .calls_ratio = compare_ratio(base->calls, cmp->calls),
                COMPARE_STEP_TREND_OF(trend));
    }
}

/* msprof-analyze keeps the quotes that kernel_details.csv has around shapes. */
static const char *detail_of(const struct comparison *both, const struct compare_pair *pair)
{
    bool is_quoted =
        !both->settings.by_kernel_type && facts_of(both, COMPARE_BASE)->follows_msprof_rules;
    if (pair->detail && is_quoted && pair->detail[0] != '"')
        return ca_format(both->arena, "\"%s\"", pair->detail);
    return ca_or(pair->detail, "N/A");
}

static struct compare_kernel_shape kernel_row(const struct comparison *both,
                                              const struct compare_pair *pair, int32_t order)
{
    const struct compare_sum *base = &pair->sides[COMPARE_BASE], *cmp = &pair->sides[COMPARE_CMP];
    double none = both->settings.by_kernel_type ? 0 : CA_NULL_REAL;
    struct compare_trend trend = compare_named_trend(both, base->time / 1e6, cmp->time / 1e6);
    return (struct compare_kernel_shape){order,
                                         pair->name,
                                         detail_of(both, pair),
                                         SPREAD_OF(base, base, 0, none),
                                         SPREAD_OF(cmp, cmp, 0, none),
                                         .ratio = compare_ratio(base->time, cmp->time),
                                         .mean_ratio = compare_ratio(mean_of(base), mean_of(cmp)),
                                         COMPARE_STEP_TREND_OF(trend)};
}

/* Order Id is msprof-analyze's order: by ratio for types, and type by type for shapes. */
static void emit_kernels(const struct comparison *both, const struct ca_map *pairs)
{
    /* As in msprof-analyze, two text captures have their collectives here too. */
    bool lists_collectives = facts_of(both, COMPARE_BASE)->has_text_summaries &&
                             facts_of(both, COMPARE_CMP)->has_text_summaries;
    bool by_type = both->settings.by_kernel_type;
    struct ca_map types = CA_MAP(both->arena, int32_t);
    CA_VEC(struct compare_kernel_shape) rows = {0};
    CA_MAP_EACH (struct compare_pair, pair, pairs) {
        int32_t *type = ca_map_put(&types, CA_KEY(pair->name, pair->sides[COMPARE_BASE].calls > 0));
        *type = types.added ? (int32_t)types.values.count : *type;
        if (pair->item == CA_COMPUTE || lists_collectives)
            CA_PUSH(both->arena, &rows, kernel_row(both, pair, *type));
    }
    ca_sort_rows(&compare_kernel_shape_table, rows.items, rows.count,
                 by_type ? "-ratio" : "order_id");
    CA_FOR (row, &rows) {
        row->order_id = (int32_t)(row - rows.items) + 1;
        ca_emit(both->job, by_type ? &compare_kernel_type_table : &compare_kernel_shape_table, row);
    }
}

static void tabulate_kernels(const struct comparison *both)
{
    const struct compare_rank *base = &both->runs[COMPARE_BASE].traced,
                              *cmp = &both->runs[COMPARE_CMP].traced;
    const char *sheet = both->settings.by_kernel_type ? "KernelTypeCompare" : "KernelCompare";
    if (!ca_same_text(facts_of(both, COMPARE_BASE)->device, facts_of(both, COMPARE_CMP)->device)) {
        compare_note(both, sheet,
                     CA_T("Left out, since an NPU and a GPU have no kernels in common."));
        return;
    }
    bool by_name = facts_of(both, COMPARE_BASE)->describes_kernels &&
                   !(base->has_types && cmp->has_types),
         has[COMPARE_SIDES] = {0};
    struct ca_map pairs = compare_pairs(both, by_name ? COMPARE_KERNEL_NAMES : COMPARE_KERNELS);
    find_sides(&pairs, has);
    if (!compare_both_have(both, sheet, has, CA_T("kernels"), kernel_table.recorded_by))
        return;
    if (by_name)
        compare_note(both, sheet,
                     CA_T("Kernels go by name, since types and shapes are recorded only from "
                          "profiler_level Level1 up."));
    emit_kernels(both, &pairs);
}

void compare_tabulate_totals(const struct comparison *both)
{
    if (both->settings.communication)
        tabulate_collectives(both);
    if (both->settings.api)
        tabulate_apis(both);
    if (both->settings.kernels)
        tabulate_kernels(both);
}
