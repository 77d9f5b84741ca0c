/* The arrows of a trace: pairing their ends, and finding the rows at each. */
#ifndef CA_READ_FLOWS_H
#define CA_READ_FLOWS_H

#include "read/scan/trace.h"
#include "schema/schema.h"

struct ca_flow_end {
    ca_ns time;
    int32_t lane;
};

struct ca_flow {
    struct ca_flow_end from, to;
};

/* The arrows of one category. Start it with ca_flows_in(). */
struct ca_flows {
    struct ca_arena *arena;
    CA_VEC(struct ca_flow) whole;
    struct ca_map halves;  /* by id, until the other end is seen; in an arena of its own */
    struct ca_flow latest; /* the two ends are mostly neighbours, and then need no map */
    uint64_t latest_id;
    bool has_latest;
};

struct ca_flows ca_flows_in(struct ca_arena *arena);
/* Arrows that share an id are paired in the order of their ends. */
void ca_add_flow_end(struct ca_flows *flows, const struct ca_event *event, int32_t lane);
/* Forgets the ends that found no other. A large trace has millions waiting before that. */
void ca_end_flows(struct ca_flows *flows);

/* These need sorted events. The first row of a table that starts at or after a time. */
size_t ca_first_starting_at(const struct ca_rank_data *data, enum ca_schema_index table,
                            ca_ns time);
/* The innermost call that begins just there and is no Python frame, or unknown. */
int32_t ca_op_at(const struct ca_rank_data *data, struct ca_flow_end place);
/* Makes each arrow's source the `origin` of its target; `shift` is added to their times. */
void ca_link_origins(struct ca_rank_data *data, const struct ca_flows *flows, ca_ns shift);

#endif
