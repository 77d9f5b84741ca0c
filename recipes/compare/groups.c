/* The rows of OverallMetrics for each communication group, from one rank. */
#include "compare/sums.h"

struct group {
    ca_str communicator, name, role, label;
    ca_intervals running, uncovered; /* its operators, and those where no compute kernel runs */
    double transit_ns;
};

static void describe_groups(const struct ca_rank *rank, struct ca_map *groups)
{
    struct ca_rows stated = CA_ROWS(comm_group, rank);
    for (size_t i = stated.count; i--;) { /* the first to state a role counts */
        const struct comm_group *row = ca_row(stated, i);
        struct group *group = ca_map_get(groups, CA_KEY(row->group_name));
        if (group)
            group->role = ca_same_text(row->role, "undefined") ? NULL : compare_stated(row->role);
    }
    CA_EACH (comm_time, op, rank) {
        struct group *group = ca_map_get(groups, CA_KEY(op->group_name));
        if (group)
            group->transit_ns += ca_or_zero(op->transit_ms) * 1e6;
    }
}

/* In the order of their first use. Groups that the capture does not name are left out. */
static struct ca_map find_groups(const struct compare_view *view)
{
    struct ca_map groups = CA_MAP(view->arena, struct group);
    CA_EACH (comm_op, op, CA_ALL_ROWS(comm_op, view->rank)) {
        if (!op->group_name || !COMPARE_SEES(view, op) ||
            ca_starts_with(op->communicator, "unnamed_"))
            continue;
        struct group *group = ca_map_put(&groups, CA_KEY(op->group_name));
        if (groups.added)
            *group = (struct group){.communicator = op->communicator, .name = op->group_name};
        ca_add_interval(view->arena, &group->running, op->start_ns, op->end_ns);
    }
    describe_groups(view->rank, &groups);
    return groups;
}

/*
 * As msprof-analyze calls it. In a cluster each rank has communicators of its own, so there groups
 * go by their position among those of the same role.
 */
static ca_str label_of(const struct compare_gathering *from, const struct group *group,
                       size_t position)
{
    const struct ca_rank *rank = from->view.rank;
    const struct ca_capture_facts *facts = ca_facts(rank);
    const struct ca_run_info *run =
        rank->is_baseline ? ca_baseline_run(from->job) : ca_run(from->job);
    const char *own = group->communicator;
    /* An older text trace numbers its groups, and leaves only a hash to call them by. */
    bool is_named = own && (!facts->follows_msprof_rules || own[strspn(own, "0123456789")]);
    if (run->rank_count > 1 || !is_named)
        return ca_format(from->view.arena, "Group %zu Communication", position);
    return facts->follows_msprof_rules && !facts->has_text_summaries
               ? own
               : ca_format(from->view.arena, "Group %s Communication", own);
}

static void share_group(struct compare_gathering *from, const struct group *group)
{
    struct compare_share parts[] = {
        {.item = COMPARE_GROUP_TRANSIT, .time = group->transit_ns},
        {.item = COMPARE_GROUP_ALL, .time = (double)ca_length(&group->uncovered)},
        {.item = COMPARE_GROUP_WAIT},
        {.item = COMPARE_GROUP_TRANSFER}};
    for (struct compare_share *part = parts; part < parts + CA_COUNT(parts); part++) {
        part->topic = COMPARE_GROUPS;
        part->name = group->label;
        part->detail = group->role;
        part->group_name = group->name;
        compare_share(from, *part);
    }
}

/* Groups are given by their places in the order of first use. */
#define SPAN_COLUMNS(COL)                                                                          \
    COL(ns, start, "Of a stretch in which a group runs uncovered")                                 \
    COL(ns, end, "Likewise")                                                                       \
    COL(i32, group, "The group")
CA_TABLE(group_span, SPAN_COLUMNS);

#define OVERLAP_COLUMNS(COL)                                                                       \
    COL(i32, later, "A group")                                                                     \
    COL(i32, earlier, "Another")                                                                   \
    COL(ns, time, "In which both run uncovered")
CA_TABLE(group_overlap, OVERLAP_COLUMNS);

/* One sweep through time, which meets only the pairs of groups that do overlap. */
static struct ca_rows find_overlaps(struct ca_arena *arena, const struct ca_map *groups)
{
    CA_VEC(struct group_span) spans = {0}, open = {0};
    for (size_t i = 0; i < groups->values.count; i++)
        CA_FOR (span, &((const struct group *)groups->values.items[i])->uncovered)
            CA_PUSH(arena, &spans, (struct group_span){span->start, span->end, (int32_t)i});
    ca_sort_rows(&group_span_table, spans.items, spans.count, "start");
    struct ca_map pairs = CA_MAP(arena, struct group_overlap);
    CA_FOR (span, &spans) {
        size_t kept = 0;
        CA_FOR (other, &open) {
            if (other->end <= span->start)
                continue;
            int32_t later = CA_MAX(span->group, other->group),
                    earlier = CA_MIN(span->group, other->group);
            struct group_overlap *pair = ca_map_put(&pairs, CA_KEY(later, earlier));
            *pair = (struct group_overlap){
                later, earlier, pair->time + CA_MIN(span->end, other->end) - span->start};
            open.items[kept++] = *other;
        }
        open.count = kept;
        CA_PUSH(arena, &open, *span);
    }
    CA_VEC(struct group_overlap) overlaps = {0};
    CA_MAP_EACH (struct group_overlap, pair, &pairs)
        CA_PUSH(arena, &overlaps, *pair);
    ca_sort_rows(&group_overlap_table, overlaps.items, overlaps.count, "later, earlier");
    return (struct ca_rows){overlaps.items, overlaps.count, sizeof *overlaps.items};
}

void compare_gather_groups(struct compare_gathering *from)
{
    struct ca_arena *arena = from->view.arena;
    struct ca_map groups = find_groups(&from->view), of_role = CA_MAP(arena, size_t);
    CA_MAP_EACH (struct group, group, &groups) {
        size_t *position = ca_map_put(&of_role, CA_KEY(group->role));
        group->label = label_of(from, group, (*position)++);
        group->uncovered = ca_subtract(arena, &group->running, &from->overall.computing_spans);
        share_group(from, group);
    }
    struct ca_rows overlaps = find_overlaps(arena, &groups);
    CA_EACH (group_overlap, overlap, overlaps) {
        const struct group *earlier = groups.values.items[overlap->earlier],
                           *later = groups.values.items[overlap->later];
        COMPARE_SHARE_OF(from, COMPARE_OVERLAPS,
                         .name = ca_format(arena, "%s & %s", ca_or(earlier->role, earlier->label),
                                           ca_or(later->role, later->label)),
                         .time = (double)overlap->time);
    }
}
