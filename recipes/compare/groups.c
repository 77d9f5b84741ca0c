/* Uncovered communication by group, and the waiting within it. */
#include "compare/overall.h"

struct plane {
    size_t group;
    unsigned history; /* two bits for each of its last tasks, the latest lowest */
    ca_intervals waits;
    ca_ns waited;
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

static void add_task(struct ca_arena *arena, struct plane *plane, const struct transfer *task)
{
    enum task_code code = ca_same_text(task->type, "Notify_Wait") ? NOTIFY_WAIT
                          : ca_same_text(task->type, "RDMASend")  ? RDMA_SEND
                                                                  : OTHER_TASK;
    if (code == NOTIFY_WAIT && !ends_transfer(plane->history)) {
        ca_add_interval(arena, &plane->waits, task->start_ns, task->end_ns);
        plane->waited += CA_DURATION(task);
    }
    plane->history = plane->history << 2 | code;
}

static void find_waits(const struct compare_view *view, const struct ca_map *positions,
                       struct compare_overall *all)
{
    struct ca_map planes = CA_MAP(view->arena, struct plane);
    CA_EACH (transfer, task, CA_ALL_ROWS(transfer, view->rank)) {
        const struct comm_op *op = CA_AT(comm_op, view->rank, task->comm_op);
        const size_t *group = op && compare_covers(view, op->step)
                                  ? ca_map_get(positions, CA_KEY(op->group_name))
                                  : NULL;
        if (!group)
            continue;
        struct plane *plane = ca_map_put(&planes, CA_KEY(*group, task->plane));
        plane->group = *group;
        add_task(view->arena, plane, task);
    }
    const struct plane **least = CA_NEW(view->arena, const struct plane *, all->groups.count);
    CA_MAP_EACH (struct plane, plane, &planes)
        if (plane->waits.count &&
            (!least[plane->group] || plane->waited < least[plane->group]->waited))
            least[plane->group] = plane;
    for (size_t i = 0; i < all->groups.count; i++) {
        struct compare_group *group = &all->groups.items[i];
        group->wait = least[i] ? ca_overlap(&least[i]->waits, &group->uncovered) : 0;
        all->wait += group->wait;
    }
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
        if (!op->group_name || !compare_covers(view, op->step) ||
            !compare_on_device(view, all, op->device))
            continue;
        size_t *position = ca_map_put(&positions, CA_KEY(op->group_name));
        if (positions.added) {
            *position = all->groups.count;
            CA_PUSH(view->arena, &all->groups,
                    (struct compare_group){ca_or(op->communicator, op->group_name), op->group_name,
                                           role_of(view->rank, op->group_name)});
        }
        ca_add_interval(view->arena, &all->groups.items[*position].uncovered, op->start_ns,
                        op->end_ns);
    }
    CA_FOR (group, &all->groups)
        group->uncovered = ca_subtract(view->arena, &group->uncovered, computing);
    find_waits(view, &positions, all);
}
