/* The table OverallMetrics: msprof-analyze's rows, with the model's wait and transfer. */
#include "compare/breakdown.h"

struct metrics {
    const struct comparison *both;
    struct ca_map tops, classes, groups;
    struct compare_figure e2e;
};

/* A group of each run, or of one. */
struct couple {
    const struct compare_pair *of[COMPARE_SIDES];
};

static const struct compare_figure UNKNOWN = {{CA_NULL_REAL, CA_NULL_REAL},
                                              {CA_NULL_REAL, CA_NULL_REAL}};

#define METRIC_OF(side, at)                                                                        \
    .side##_ms = figure.ms[at], .side##_e2e_ratio = figure.ms[at] / metrics->e2e.ms[at],           \
    .side##_number = figure.count[at], .side##_transit_ms = transit.ms[at]

static void emit(const struct metrics *metrics, int32_t depth, const char *name,
                 struct compare_figure figure, struct compare_figure transit)
{
    double base = figure.ms[COMPARE_BASE], cmp = figure.ms[COMPARE_CMP];
    struct compare_trend trend = compare_time_trend(metrics->both, base, cmp, true);
    if (ca_or_zero(base) != 0 || ca_or_zero(cmp) != 0)
        CA_EMIT(metrics->both->job, compare_metric, .depth = depth, .name = name,
                METRIC_OF(base, COMPARE_BASE), METRIC_OF(cmp, COMPARE_CMP),
                COMPARE_DIFF_OF(base, cmp), COMPARE_STEP_TREND_OF(trend));
}

static struct compare_figure uncounted(struct compare_figure figure)
{
    figure.count[COMPARE_BASE] = figure.count[COMPARE_CMP] = CA_NULL_REAL;
    return figure;
}

static void add_time(const struct metrics *metrics, int32_t depth, const char *name,
                     struct compare_figure figure)
{
    emit(metrics, depth, name, uncounted(figure), UNKNOWN);
}

static void add_classes(const struct metrics *metrics, int32_t depth, const char *name,
                        int32_t first, int32_t count)
{
    emit(metrics, depth, name, compare_items(&metrics->classes, first, count), UNKNOWN);
}

static void add_fused(const struct metrics *metrics)
{
    struct ca_map parts = compare_pairs(metrics->both, COMPARE_FUSED);
    CA_MAP_EACH (struct compare_pair, fused, &parts) {
        if (fused->item != COMPARE_FUSED_ALL)
            continue;
        emit(metrics, 1, fused->name, compare_figure_of(fused), UNKNOWN);
        add_time(
            metrics, 2, "Computing",
            compare_figure_of(compare_pair_of(&parts, COMPARE_FUSED_COMPUTING, fused->name, NULL)));
        add_time(metrics, 2, "Communication",
                 compare_figure_of(
                     compare_pair_of(&parts, COMPARE_FUSED_COMMUNICATION, fused->name, NULL)));
    }
}

static void add_computing(const struct metrics *metrics)
{
    static const char *const families[] = {"Flash Attention (Forward)",
                                           "Flash Attention (Backward)", "Conv (Forward)",
                                           "Conv (Backward)", "Matmul"};
    struct ca_arena *arena = metrics->both->arena;
    struct compare_figure computing = compare_items(&metrics->tops, COMPARE_COMPUTING, 1);
    memcpy(computing.count, compare_items(&metrics->classes, 0, COMPARE_MC2).count,
           sizeof computing.count);
    emit(metrics, 0, "Computing Time", computing, UNKNOWN);
    add_fused(metrics);
    for (int32_t i = 0; i < (int32_t)CA_COUNT(families); i++) {
        add_classes(metrics, 1, families[i], 2 * i, 2);
        add_classes(metrics, 2, ca_format(arena, "%s (Cube)", families[i]), 2 * i, 1);
        add_classes(metrics, 2, ca_format(arena, "%s (Vector)", families[i]), 2 * i + 1, 1);
    }
    add_classes(metrics, 1, "Page Attention", COMPARE_PAGE_ATTENTION, 1);
    add_classes(metrics, 1, "Vector", COMPARE_VECTOR_TRANS, 2);
    add_classes(metrics, 2, "Vector (Trans)", COMPARE_VECTOR_TRANS, 1);
    add_classes(metrics, 2, "Vector (No Trans)", COMPARE_VECTOR_NO_TRANS, 1);
    add_classes(metrics, 1, "Cube", COMPARE_CUBE, 1);
    add_classes(metrics, 1, "SDMA (Tensor Move)", COMPARE_TENSOR_MOVE, 1);
    add_time(metrics, 1, "Other", compare_other_time(&metrics->tops, &metrics->classes));
}

/* A run that lacks the group has no time in it. */
static struct compare_figure group_part(const struct metrics *metrics, struct couple couple,
                                        enum compare_group_part part)
{
    struct compare_figure figure = {0};
    COMPARE_EACH_SIDE (side) {
        const struct compare_pair *group = couple.of[side];
        if (group)
            figure.ms[side] = compare_pair_of(&metrics->groups, part, group->name, group->detail)
                                  ->sides[side]
                                  .time /
                              1e6;
    }
    return figure;
}

static void add_group(const struct metrics *metrics, struct couple couple, bool is_by_role)
{
    const struct compare_pair *named =
        couple.of[couple.of[COMPARE_BASE] ? COMPARE_BASE : COMPARE_CMP];
    const char *name = is_by_role ? "Communication" : named->name;
    struct compare_figure all = group_part(metrics, couple, COMPARE_GROUP_ALL);
    struct compare_figure transit = group_part(metrics, couple, COMPARE_GROUP_TRANSIT);
    COMPARE_EACH_SIDE (side)
        transit.ms[side] = transit.ms[side] > 0 ? transit.ms[side] : CA_NULL_REAL;
    emit(metrics, 1,
         named->detail ? ca_format(metrics->both->arena, "%s: %s", named->detail, name) : name,
         uncounted(all), transit);
    add_time(metrics, 2, "Wait", group_part(metrics, couple, COMPARE_GROUP_WAIT));
    add_time(metrics, 2, "Transmit", group_part(metrics, couple, COMPARE_GROUP_TRANSFER));
}

typedef CA_VEC(const struct compare_pair *) group_list; /* one that has been paired is NULL */

enum pairing { BY_ROLE, BY_NAME, BY_ORDER, PAIRING_COUNT };

/* The places in a list of the groups that have some name and role. */
struct candidates {
    ca_i32_vec places;
    size_t next;
};

static const char ANY_ROLE[] = "any";

static struct ca_map index_groups(struct ca_arena *arena, const group_list *groups,
                                  enum pairing how)
{
    struct ca_map index = CA_MAP(arena, struct candidates);
    for (size_t i = 0; i < groups->count; i++) {
        if (!groups->items[i])
            continue;
        ca_str name = how == BY_NAME ? groups->items[i]->name : NULL;
        struct candidates *of_role = ca_map_put(&index, CA_KEY(name, groups->items[i]->detail)),
                          *of_any = ca_map_put(&index, CA_KEY(name, ANY_ROLE));
        CA_PUSH(arena, &of_role->places, (int32_t)i);
        CA_PUSH(arena, &of_any->places, (int32_t)i);
    }
    return index;
}

/* The list's length if there is none. */
static size_t first_unpaired(const group_list *groups, struct candidates *candidates)
{
    for (; candidates && candidates->next < candidates->places.count; candidates->next++)
        if (groups->items[candidates->places.items[candidates->next]])
            return (size_t)candidates->places.items[candidates->next];
    return groups->count;
}

static bool is_only_one(const struct ca_map *index, ca_str role)
{
    const struct candidates *candidates = ca_map_get(index, CA_KEY(NULL, role));
    return role && candidates && candidates->places.count == 1;
}

/* A group without a role goes with one of any role. */
static size_t find_partner(const struct compare_pair *base, const group_list *cmp,
                           const struct ca_map indexes[COMPARE_SIDES], enum pairing how)
{
    const struct ca_map *index = &indexes[COMPARE_CMP];
    ca_str name = how == BY_NAME ? base->name : NULL, role = base->detail;
    size_t alike = first_unpaired(cmp, ca_map_get(index, CA_KEY(name, ca_or(role, ANY_ROLE))));
    if (how == BY_ROLE)
        return is_only_one(&indexes[COMPARE_BASE], role) && is_only_one(index, role) ? alike
                                                                                     : cmp->count;
    size_t without_role = first_unpaired(cmp, ca_map_get(index, CA_KEY(name, NULL)));
    return CA_MIN(alike, without_role);
}

/* A communicator's name changes from run to run, so the order of first use is the last resort. */
static void add_groups(const struct metrics *metrics)
{
    group_list groups[COMPARE_SIDES] = {0};
    CA_EACH (compare_sum, sum, compare_topic_rows(metrics->both, COMPARE_GROUPS))
        if (sum->item == COMPARE_GROUP_ALL)
            CA_PUSH(metrics->both->arena, &groups[sum->side],
                    compare_pair_of(&metrics->groups, sum->item, sum->name, sum->detail));
    for (enum pairing how = BY_ROLE; how < PAIRING_COUNT; how++) {
        struct ca_map indexes[COMPARE_SIDES];
        COMPARE_EACH_SIDE (side)
            indexes[side] = index_groups(metrics->both->arena, &groups[side], how);
        group_list *cmp = &groups[COMPARE_CMP];
        CA_FOR (base, &groups[COMPARE_BASE]) {
            size_t partner = *base ? find_partner(*base, cmp, indexes, how) : cmp->count;
            if (partner == cmp->count)
                continue;
            add_group(metrics, (struct couple){{*base, cmp->items[partner]}}, how == BY_ROLE);
            *base = cmp->items[partner] = NULL;
        }
    }
    COMPARE_EACH_SIDE (side) {
        CA_FOR (group, &groups[side]) {
            struct couple alone = {0};
            alone.of[side] = *group;
            if (*group)
                add_group(metrics, alone, false);
        }
    }
}

static void add_overlaps(const struct metrics *metrics)
{
    struct ca_map overlaps = compare_pairs(metrics->both, COMPARE_OVERLAPS);
    struct compare_figure sum = {0};
    CA_MAP_EACH (struct compare_pair, overlap, &overlaps)
        sum = compare_combine(sum, 1, compare_figure_of(overlap));
    add_time(metrics, 1, "Uncovered Communication Overlapped", sum);
    CA_MAP_EACH (struct compare_pair, overlap, &overlaps)
        add_time(metrics, 2, overlap->name, compare_figure_of(overlap));
}

void compare_tabulate_overall(const struct comparison *both)
{
    struct metrics metrics = {both, compare_pairs(both, COMPARE_TOP),
                              compare_pairs(both, COMPARE_CLASSES),
                              compare_pairs(both, COMPARE_GROUPS)};
    metrics.e2e = compare_items(&metrics.tops, COMPARE_E2E, 1);
    bool has[] = {metrics.e2e.ms[COMPARE_BASE] > 0, metrics.e2e.ms[COMPARE_CMP] > 0};
    if (!compare_both_have(both, "OverallMetrics", has, CA_T("kernels"), kernel_table.recorded_by))
        return;
    add_computing(&metrics);
    add_time(&metrics, 0, "Uncovered Communication Time",
             compare_items(&metrics.tops, COMPARE_UNCOVERED, 1));
    add_groups(&metrics);
    add_overlaps(&metrics);
    struct compare_figure free = compare_items(&metrics.tops, COMPARE_FREE, 1),
                          copies = compare_items(&metrics.tops, COMPARE_COPIES, 1);
    add_time(&metrics, 0, "Free Time", free);
    add_time(&metrics, 1, "SDMA", copies);
    add_time(&metrics, 1, "Free", compare_combine(free, -1, copies));
    add_time(&metrics, 0, "E2E Time", metrics.e2e);
    compare_note(
        both, "OverallMetrics", "%s%s",
        CA_T("Its figures follow msprof-analyze, and are totals of all steps. E2E Time and "
             "Free Time leave out the idle time before the device's first work and after "
             "its last, so go by the step time. On any chip, Cube means matrix kernels, "
             "Vector other kernels, and SDMA copies."),
        metrics.groups.values.count
            ? CA_T(" Wait and Transmit split a group's time where the captures tell them "
                   "apart. Overlapped is time that counts in two groups at once.")
            : "");
}
