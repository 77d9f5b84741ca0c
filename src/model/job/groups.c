/* Sorts a rank's operators into its groups, for matching with those of the other members. */
#include "base/hash.h"
#include "model/job/job.h"

struct listed_op {
    struct ca_group_op op;
    ca_ns launch, blocked;
    int32_t group_size;
};

struct membership {
    struct group_match row;
    const struct comm_group *stated;
    CA_VEC(struct listed_op) ops;
    bool lacks_launches;
};

static struct membership *join(struct ca_map *groups, const struct ca_map *stated_groups,
                               const struct comm_op *op, const struct rank_facts *facts)
{
    bool is_p2p = ca_is_p2p((enum ca_collective)op->collective);
    struct membership *group = ca_map_put(groups, CA_KEY(op->group_name, is_p2p));
    if (!groups->added)
        return group;
    const struct comm_group **stated = ca_map_get(stated_groups, CA_KEY(op->group_name));
    group->stated = stated ? *stated : NULL;
    group->row = (struct group_match){.group_name = op->group_name,
                                      .is_p2p = is_p2p,
                                      .rank = facts->rank,
                                      .position = CA_NULL32,
                                      .size = op->group_size,
                                      .role = group->stated ? group->stated->role : NULL,
                                      .host = facts->host,
                                      .start = facts->start,
                                      .is_on_host = facts->basis == CA_HOST_OPERATORS};
    if (group->stated && !CA_KNOWN(op->group_size))
        group->row.size = group->stated->size;
    return group;
}

/* Ascend's transfers show a rank's position and its group's size, even if members are absent. */
static void read_transfers(const struct ca_rank *rank, const struct ca_map *groups)
{
    struct membership *group = NULL;
    struct ca_rows ops = CA_ALL_ROWS(comm_op, rank);
    int32_t id = CA_NULL32;
    CA_EACH (transfer, transfer, CA_ALL_ROWS(transfer, rank)) {
        if (transfer->comm_op != id) {
            const struct comm_op *op = ca_row_at(ops, id = transfer->comm_op);
            group = op ? ca_map_get(groups, CA_KEY(op->group_name,
                                                   ca_is_p2p((enum ca_collective)op->collective)))
                       : NULL;
        }
        if (!group || transfer->src < 0 || transfer->dst < 0 || transfer->dst == transfer->src)
            continue;
        group->row.position = transfer->src;
        group->row.size = CA_MAX(group->row.size, CA_MAX(transfer->src, transfer->dst) + 1);
    }
}

static int by_step_and_start(const void *left, const void *right)
{
    const struct listed_op *a = left, *b = right;
    if (a->op.step != b->op.step)
        return CA_ORDER(a->op.step, b->op.step);
    return a->op.start != b->op.start ? CA_ORDER(a->op.start, b->op.start)
                                      : CA_ORDER(a->op.id, b->op.id);
}

static int by_step_and_launch(const void *left, const void *right)
{
    const struct listed_op *a = left, *b = right;
    return a->op.step == b->op.step && a->launch != b->launch ? CA_ORDER(a->launch, b->launch)
                                                              : by_step_and_start(left, right);
}

/* They mostly start in the order of their launches, so that there is nothing to do. */
static void sort_operators(struct membership *group)
{
    int (*compare)(const void *, const void *) =
        group->lacks_launches ? by_step_and_start : by_step_and_launch;
    for (size_t i = 1; i < group->ops.count; i++) {
        if (compare(&group->ops.items[i - 1], &group->ops.items[i]) > 0) {
            CA_SORT(&group->ops, compare);
            return;
        }
    }
}

static void note_habits(const struct membership *group, struct ca_map *kinds,
                        struct rank_facts *facts)
{
    CA_FOR (listed, &group->ops) {
        uint64_t kind =
            ca_mix(ca_mix(0, (uint64_t)listed->op.collective), (uint64_t)listed->group_size);
        if (group->row.is_p2p) {
            if (listed->op.step == group->ops.items->op.step)
                facts->p2p_habits = (int64_t)ca_mix((uint64_t)facts->p2p_habits, kind);
            continue;
        }
        ca_map_put(kinds, CA_KEY(kind));
        facts->habits += kinds->added ? (int64_t)kind : 0;
    }
}

static void emit_member(struct ca_job *job, const struct ca_rank *rank, struct membership *group)
{
    struct ca_arena *arena = ca_scratch(job);
    CA_VEC(struct ca_group_op) ops = {0};
    CA_FOR (listed, &group->ops) {
        listed->op.bytes = ca_array_bytes(
            &(struct comm_op){.bytes = listed->op.bytes, .collective = listed->op.collective},
            ca_facts(rank), CA_MAX(group->row.size, 1));
        CA_PUSH(arena, &ops, listed->op);
    }
    /* A large group's list is long, so it is read only for sends and receives, which need it. */
    if (group->stated && !CA_KNOWN(group->row.position) && group->row.is_p2p) {
        ca_i32_vec ranks = ca_parse_ranks(arena, group->stated->ranks);
        group->row.position = ca_position_in(&ranks, rank->id);
    }
    group->row.has_shards = ca_facts(rank)->counts_one_shard && !CA_KNOWN(group->row.size);
    group->row.ops = CA_SAVE_VEC(job, &ops);
    if (group->row.is_p2p && group->row.is_on_host) {
        ca_i64_vec blocks = {0};
        CA_FOR (listed, &group->ops)
            CA_PUSH(arena, &blocks, listed->blocked);
        group->row.blocks = CA_SAVE_VEC(job, &blocks);
    }
    ca_emit(job, &group_member_table, &group->row);
}

void ca_join_groups(struct ca_job *job, const struct ca_rank *rank, struct rank_facts *facts)
{
    struct ca_arena *arena = ca_scratch(job);
    struct ca_map groups = CA_MAP(arena, struct membership), kinds = CA_MAP(arena, bool);
    struct ca_map stated = CA_MAP(arena, const struct comm_group *);
    CA_EACH (comm_group, group, rank)
        *(const struct comm_group **)ca_map_put(&stated, CA_KEY(group->group_name)) = group;
    bool has_steps = CA_KNOWN(CA_FIRST(step_window, rank)->step);
    CA_EACH (comm_call, call, rank) {
        struct comm_op op = ca_operator_of(rank, call);
        if (has_steps && !CA_KNOWN(call->step))
            continue;
        struct membership *group = join(&groups, &stated, &op, facts);
        if (group->row.source != CA_GROUP_GUESSED)
            group->row.source = call->group_source;
        group->lacks_launches |= !CA_KNOWN(op.launch_ns);
        CA_PUSH(arena, &group->ops,
                (struct listed_op){{call->start_ns, call->end_ns, op.bytes, call->op, call->step,
                                    op.peer, op.collective},
                                   op.launch_ns,
                                   CA_KNOWN(call->blocked_ns) ? call->end_ns - call->blocked_ns : 0,
                                   op.group_size});
    }
    read_transfers(rank, &groups);
    CA_MAP_EACH (struct membership, group, &groups) {
        sort_operators(group);
        note_habits(group, &kinds, facts);
        emit_member(job, rank, group);
        facts->world_size = CA_MAX(facts->world_size, group->row.size);
    }
}
