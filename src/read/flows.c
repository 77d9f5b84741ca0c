#include "read/flows.h"

#include "base/arena.h"
#include "base/hash.h"

/* The ends with one id that wait for their other end. All are starts, or all are finishes. */
struct waiting {
    struct ca_flow first;
    CA_VEC(struct ca_flow) others;
    size_t next;
};

struct ca_flows ca_flows_in(struct ca_arena *arena)
{
    return (struct ca_flows){arena, .halves = CA_MAP(ca_child_arena(arena), struct waiting)};
}

void ca_end_flows(struct ca_flows *flows)
{
    ca_arena_free(flows->halves.arena);
    flows->halves = CA_MAP(flows->halves.arena, struct waiting);
}

/* An end that has not been seen has the time 0. False if the two are the same end. */
static bool join(struct ca_flows *flows, const struct ca_flow *half, const struct ca_flow *other)
{
    struct ca_flow whole = other->from.time ? (struct ca_flow){other->from, half->to}
                                            : (struct ca_flow){half->from, other->to};
    if (whole.from.time && whole.to.time)
        CA_PUSH(flows->arena, &flows->whole, whole);
    return whole.from.time && whole.to.time;
}

static void join_or_wait(struct ca_flows *flows, struct waiting *waiting, struct ca_flow seen)
{
    if (!join(flows, &waiting->first, &seen))
        CA_PUSH(flows->halves.arena, &waiting->others, seen);
    else if (waiting->next < waiting->others.count)
        waiting->first = waiting->others.items[waiting->next++];
    else
        waiting->first = (struct ca_flow){0};
}

void ca_add_flow_end(struct ca_flows *flows, const struct ca_event *event, int32_t lane)
{
    struct ca_flow seen = {0};
    *(event->phase == 's' ? &seen.from : &seen.to) =
        (struct ca_flow_end){ca_json_time(event->time), lane};
    uint64_t id =
        ca_hash_bytes(event->id.text.ptr, event->id.text.len); /* ids can exceed 64 bits */
    if (flows->has_latest) {
        flows->has_latest = false;
        if (flows->latest_id == id && join(flows, &flows->latest, &seen))
            return;
        struct waiting *parked = ca_map_put(&flows->halves, CA_KEY(flows->latest_id));
        parked->first = flows->latest;
    }
    struct waiting *waiting = ca_map_get(&flows->halves, CA_KEY(id));
    if (waiting && (waiting->first.from.time || waiting->first.to.time)) {
        join_or_wait(flows, waiting, seen);
        return;
    }
    flows->latest = seen;
    flows->latest_id = id;
    flows->has_latest = true;
}

size_t ca_first_starting_at(const struct ca_rank_data *data, enum ca_schema_index table, ca_ns time)
{
    return ca_count_before(ca_rank_all_rows(&data->rank, ca_schema[table]), time);
}

int32_t ca_op_at(const struct ca_rank_data *data, struct ca_flow_end place)
{
    const struct framework_op *ops = CA_ITEMS(data, framework_op);
    int32_t found = CA_NULL32;
    for (size_t i = ca_first_starting_at(data, CA_T_framework_op, place.time);
         i < CA_SIZE(data, framework_op) && ops[i].start_ns == place.time; i++)
        if (ops[i].thread == place.lane && ops[i].kind != CA_OP_PYTHON)
            found = (int32_t)i;
    return found;
}

void ca_link_origins(struct ca_rank_data *data, const struct ca_flows *flows, ca_ns shift)
{
    struct framework_op *ops = CA_ITEMS(data, framework_op);
    CA_FOR (flow, &flows->whole) {
        int32_t to = ca_op_at(data, (struct ca_flow_end){flow->to.time + shift, flow->to.lane});
        if (CA_KNOWN(to))
            ops[to].origin =
                ca_op_at(data, (struct ca_flow_end){flow->from.time + shift, flow->from.lane});
    }
}
