/* The rows of OverallMetrics for each communication group, from one rank. */
#include "compare/sums.h"

struct group {
    ca_str communicator, name, role, label;
    ca_intervals running, uncovered; /* its operators, and those where no compute kernel runs */
};

static ca_str role_of(const struct ca_rank *rank, ca_str group_name)
{
    CA_EACH (comm_group, group, rank)
        if (group->group_name == group_name)
            return ca_same_text(group->role, "undefined") ? NULL : compare_stated(group->role);
    return NULL;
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
            *group = (struct group){.communicator = op->communicator,
                                    .name = op->group_name,
                                    .role = role_of(view->rank, op->group_name)};
        ca_add_interval(view->arena, &group->running, op->start_ns, op->end_ns);
    }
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
        {.item = COMPARE_GROUP_TRANSIT},
        {.item = COMPARE_GROUP_ALL, .time = (double)ca_length(&group->uncovered)},
        {.item = COMPARE_GROUP_WAIT},
        {.item = COMPARE_GROUP_TRANSFER}};
    CA_EACH (comm_time, op, from->view.rank)
        if (op->group_name == group->name)
            parts[0].time += ca_or_zero(op->transit_ms) * 1e6;
    for (struct compare_share *part = parts; part < parts + CA_COUNT(parts); part++) {
        part->topic = COMPARE_GROUPS;
        part->name = group->label;
        part->detail = group->role;
        part->group_name = group->name;
        compare_share(from, *part);
    }
}

void compare_gather_groups(struct compare_gathering *from)
{
    struct ca_arena *arena = from->view.arena;
    struct ca_map groups = find_groups(&from->view), of_role = CA_MAP(arena, size_t);
    CA_VEC(const struct group *) earlier = {0};
    CA_MAP_EACH (struct group, group, &groups) {
        size_t *position = ca_map_put(&of_role, CA_KEY(group->role));
        group->label = label_of(from, group, (*position)++);
        group->uncovered = ca_subtract(arena, &group->running, &from->overall.computing_spans);
        share_group(from, group);
        CA_FOR (other, &earlier) {
            ca_ns both = ca_overlap(&(*other)->uncovered, &group->uncovered);
            if (both)
                COMPARE_SHARE_OF(from, COMPARE_OVERLAPS,
                                 .name = ca_format(arena, "%s & %s",
                                                   ca_or((*other)->role, (*other)->label),
                                                   ca_or(group->role, group->label)),
                                 .time = (double)both);
        }
        CA_PUSH(arena, &earlier, group);
    }
}
