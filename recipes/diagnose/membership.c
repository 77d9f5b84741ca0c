#include "diagnose/membership.h"

#include "common/rows.h"
#include "diagnose/thresholds.h"

#include <stdio.h>

static int32_t position_in(const ca_i32_vec *ranks, int32_t rank)
{
    CA_FOR (member, ranks)
        if (*member == rank)
            return (int32_t)(member - ranks->items);
    return CA_NULL32;
}

void dx_place_rank(struct ca_job *job, const struct ca_rank *rank, struct dx_rank *about)
{
    const struct capture *capture = rank->capture;
    about->world = CA_MAX(capture->world_size, rank->id + 1);
    about->stage = capture->pp_size == 1 ? 0 : CA_NULL32;
    about->pipeline = CA_NULL32;
    if (capture->pp_size > 1 && capture->world_size >= capture->pp_size) {
        int32_t width = capture->world_size / capture->pp_size;
        about->stage = rank->id / width;
        about->pipeline = rank->id % width;
    }
    size_t longest = 0;
    CA_EACH (comm_group, group, rank) {
        about->world = CA_MAX(about->world, group->size);
        if (!ca_same_text(group->role, "pp"))
            continue;
        ca_i32_vec ranks = ca_parse_ranks(ca_scratch(job), group->ranks);
        if (ranks.count > longest && CA_KNOWN(position_in(&ranks, rank->id))) {
            longest = ranks.count;
            about->stage = position_in(&ranks, rank->id);
            about->pipeline = ranks.items[0];
        }
    }
}

struct membership {
    struct dx_member row;
    uint64_t id;
    const struct comm_group *stated;
    CA_VEC(const struct dx_call *) calls;
    CA_VEC(struct dx_traffic) traffic;
    bool lacks_launches;
};

static struct membership *membership_of(const struct ca_map *groups, const struct comm_op *op)
{
    return op ? ca_map_get(groups, CA_KEY(op->group_name, ca_is_p2p(op->collective))) : NULL;
}

static struct ca_map sort_into_groups(const struct dx_activity *activity,
                                      const struct dx_rank *about)
{
    struct ca_map groups = CA_MAP(activity->arena, struct membership),
                  steps = CA_MAP(activity->arena, bool);
    CA_FOR (tile, &activity->tiles)
        ca_map_put(&steps, CA_KEY(tile->step));
    CA_FOR (call, &activity->calls) {
        const struct comm_op *op = call->op;
        if (!ca_map_get(&steps, CA_KEY(op->step)))
            continue;
        bool is_p2p = ca_is_p2p(op->collective);
        struct membership *group = ca_map_put(&groups, CA_KEY(op->group_name, is_p2p));
        if (groups.added) {
            group->row = (struct dx_member){.group = op->group_name,
                                            .is_p2p = is_p2p,
                                            .rank = about->rank,
                                            .position = CA_NULL32,
                                            .size = op->group_size,
                                            .host = about->host,
                                            .start = about->start};
            group->id = dx_group_id(op->group_name, is_p2p);
            CA_EACH (comm_group, stated, activity->rank)
                if (stated->group_name == op->group_name)
                    group->stated = stated;
        }
        group->lacks_launches |= !CA_KNOWN(op->launch_ns);
        CA_PUSH(activity->arena, &group->calls, call);
    }
    return groups;
}

static int32_t rank_at(struct ca_arena *arena, const struct membership *group, int32_t position)
{
    ca_i32_vec ranks = ca_parse_ranks(arena, group->stated ? group->stated->ranks : NULL);
    if (position >= 0 && (size_t)position < ranks.count)
        return ranks.items[position];
    return group->row.position == group->row.rank ? position : CA_NULL32;
}

/* Ascend's transfers show a group's size, and whom a rank waited for, even if that is absent. */
static void read_transfers(const struct dx_activity *activity, const struct ca_map *groups,
                           struct dx_rank *about)
{
    const struct transfer *longest = NULL;
    struct membership *group = NULL, *waited_in = NULL;
    int32_t op = CA_NULL32;
    CA_EACH (transfer, transfer, activity->rank) {
        if (transfer->comm_op != op)
            group = membership_of(groups, CA_AT(comm_op, activity->rank, op = transfer->comm_op));
        if (!group || transfer->src < 0 || transfer->dst < 0 || transfer->dst == transfer->src)
            continue;
        group->row.position = transfer->src;
        group->row.size = CA_MAX(group->row.size, CA_MAX(transfer->src, transfer->dst) + 1);
        if ((!longest || CA_DURATION(transfer) > CA_DURATION(longest)) &&
            ca_same_text(transfer->type, "Notify_Wait")) {
            longest = transfer;
            waited_in = group;
        }
    }
    if (longest) {
        about->notify_wait = CA_DURATION(longest);
        about->notifier = rank_at(activity->arena, waited_in, longest->dst);
    }
}

static void read_links(const struct dx_activity *activity, const struct ca_map *groups)
{
    CA_EACH (comm_link, link, activity->rank) {
        if (link->src == link->dst || !(link->transit_mb >= DX_LEAST_LINK_MB) ||
            !(link->transit_ms > 0) || !ca_ends_with(link->name, "-total"))
            continue;
        struct membership *group =
            ca_map_get(groups, CA_KEY(link->group_name, link->type == CA_P2P));
        if (!group)
            continue;
        struct dx_traffic traffic = {link->step, link->dst, dx_hash_text(link->name),
                                     .mb = link->transit_mb, .ms = link->transit_ms};
        snprintf(traffic.transport, sizeof traffic.transport, "%s", ca_or(link->transport, "?"));
        CA_PUSH(activity->arena, &group->traffic, traffic);
    }
}

static int by_step_and_start(const void *left, const void *right)
{
    const struct dx_call *a = *(const struct dx_call *const *)left,
                         *b = *(const struct dx_call *const *)right;
    return a->op->step != b->op->step ? DX_ORDER(a->op->step, b->op->step) : DX_ORDER(a, b);
}

static int by_step_and_launch(const void *left, const void *right)
{
    const struct comm_op *a = (*(const struct dx_call *const *)left)->op,
                         *b = (*(const struct dx_call *const *)right)->op;
    return a->step == b->step && a->launch_ns != b->launch_ns ? DX_ORDER(a->launch_ns, b->launch_ns)
                                                              : by_step_and_start(left, right);
}

static void note_habits(const struct membership *group, struct ca_map *kinds, struct dx_rank *about)
{
    CA_FOR (call, &group->calls) {
        const struct comm_op *op = (*call)->op;
        uint64_t kind = dx_mix(dx_mix(0, (uint64_t)op->collective), (uint64_t)op->group_size);
        if (!group->row.is_p2p && (ca_map_put(kinds, CA_KEY(kind)), kinds->added))
            about->habits += (int64_t)kind;
        if (group->row.is_p2p && op->step == group->calls.items[0]->op->step)
            about->p2p_habits = (int64_t)dx_mix((uint64_t)about->p2p_habits, kind);
        about->bytes += (double)CA_MAX(op->bytes, 0);
    }
}

static void emit_member(struct ca_job *job, const struct ca_rank *rank, struct membership *group,
                        struct dx_event *events)
{
    struct ca_arena *arena = ca_scratch(job);
    CA_VEC(struct dx_op) ops = {0};
    CA_FOR (each, &group->calls) {
        const struct dx_call *call = *each;
        const struct comm_op *op = call->op;
        int64_t bytes = ca_array_bytes(op, rank->capture->format, CA_MAX(group->row.size, 1));
        CA_PUSH(arena, &ops,
                (struct dx_op){op->start_ns, call->end, bytes, op->step, call->event, op->peer,
                               op->collective});
        events[call->event].group = group->id;
    }
    /* The list of a large group is long, so it is read only where positions are used. */
    if (group->stated && !CA_KNOWN(group->row.position) &&
        (group->row.is_p2p || group->traffic.count)) {
        ca_i32_vec ranks = ca_parse_ranks(arena, group->stated->ranks);
        group->row.position = position_in(&ranks, rank->id);
    }
    group->row.role = group->stated ? group->stated->role : NULL;
    group->row.ops = SAVE_VEC(job, &ops);
    group->row.traffic = SAVE_VEC(job, &group->traffic);
    ca_emit(job, &dx_member_table, &group->row);
}

void dx_join_groups(struct ca_job *job, const struct dx_activity *activity, struct dx_event *events,
                    struct dx_rank *about)
{
    struct ca_map groups = sort_into_groups(activity, about), kinds = CA_MAP(activity->arena, bool);
    read_transfers(activity, &groups, about);
    read_links(activity, &groups);
    CA_MAP_EACH (struct membership, group, &groups) {
        DX_SORT(&group->calls, group->lacks_launches ? by_step_and_start : by_step_and_launch);
        note_habits(group, &kinds, about);
        emit_member(job, activity->rank, group, events);
        about->world = CA_MAX(about->world, group->row.size);
    }
}
