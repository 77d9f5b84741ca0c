/* Uncovered communication by group, and the waiting within it. */
#include "compare/overall.h"

/* When a group's planes wait for a peer, and when they move data. */
struct activity {
    ca_intervals waiting, moving;
};

enum task_code { OTHER_TASK, RDMA_SEND, NOTIFY_WAIT };

/* The waits that follow these patterns are part of an RDMA transfer, not waits for a peer. */
static bool ends_transfer(unsigned history)
{
    enum {
        TWO_SENDS = RDMA_SEND << 2 | RDMA_SEND,
        ACKNOWLEDGED = TWO_SENDS << 4 | NOTIFY_WAIT << 2 | RDMA_SEND,
    };
    return (history & 0xF) == TWO_SENDS || (history & 0xFF) == ACKNOWLEDGED;
}

/* `history` has two bits for each of the plane's last tasks, the latest lowest. */
static void add_task(struct ca_arena *arena, struct activity *activity, unsigned *history,
                     const struct transfer *task)
{
    enum task_code code = ca_same_text(task->type, "Notify_Wait") ? NOTIFY_WAIT
                          : ca_same_text(task->type, "RDMASend")  ? RDMA_SEND
                                                                  : OTHER_TASK;
    if (!ca_same_text(task->type, "Notify_Record"))
        ca_add_interval(arena,
                        code == NOTIFY_WAIT && !ends_transfer(*history) ? &activity->waiting
                                                                        : &activity->moving,
                        task->start_ns, task->end_ns);
    *history = *history << 2 | code;
}

/* Planes also wait for each other, so a wait counts only while none of them moves data. */
static void find_waits(const struct compare_view *view, const struct ca_map *positions,
                       struct compare_overall *all)
{
    struct ca_map histories = CA_MAP(view->arena, unsigned);
    struct activity *activities = CA_NEW(view->arena, struct activity, all->groups.count);
    CA_EACH (transfer, task, CA_ALL_ROWS(transfer, view->rank)) {
        const struct comm_op *op = CA_AT(comm_op, view->rank, task->comm_op);
        const size_t *group = op && compare_stated(task->type) && COMPARE_SEES(view, op)
                                  ? ca_map_get(positions, CA_KEY(op->group_name))
                                  : NULL;
        if (group)
            add_task(view->arena, &activities[*group],
                     ca_map_put(&histories, CA_KEY(*group, task->plane)), task);
    }
    all->has_transfers = histories.values.count > 0;
    for (size_t i = 0; i < all->groups.count; i++) {
        struct compare_group *group = &all->groups.items[i];
        ca_intervals only_waiting =
            ca_subtract(view->arena, &activities[i].waiting, &activities[i].moving);
        ca_intervals rest = ca_subtract(view->arena, &group->uncovered, &only_waiting);
        ca_intervals waiting = ca_subtract(view->arena, &group->uncovered, &rest);
        group->wait = ca_length(&waiting);
        all->waiting = ca_unite(view->arena, &all->waiting, &waiting);
    }
    all->wait = ca_length(&all->waiting);
}

static ca_str role_of(const struct ca_rank *rank, ca_str group_name)
{
    CA_EACH (comm_group, group, rank)
        if (group->group_name == group_name)
            return ca_same_text(group->role, "undefined") ? NULL : compare_stated(group->role);
    return NULL;
}

void compare_split_by_group(const struct compare_view *view, const ca_intervals *computing,
                            struct compare_overall *all)
{
    struct ca_map positions = CA_MAP(view->arena, size_t);
    CA_EACH (comm_op, op, CA_ALL_ROWS(comm_op, view->rank)) {
        if (!op->group_name || !COMPARE_SEES(view, op) ||
            ca_starts_with(op->communicator, "unnamed_"))
            continue;
        size_t *position = ca_map_put(&positions, CA_KEY(op->group_name));
        if (positions.added) {
            *position = all->groups.count;
            CA_PUSH(view->arena, &all->groups,
                    (struct compare_group){op->communicator, op->group_name,
                                           role_of(view->rank, op->group_name)});
        }
        ca_add_interval(view->arena, &all->groups.items[*position].uncovered, op->start_ns,
                        op->end_ns);
    }
    CA_FOR (group, &all->groups)
        group->uncovered = ca_subtract(view->arena, &group->uncovered, computing);
    find_waits(view, &positions, all);
}
