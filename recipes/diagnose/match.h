/* Matching the operators of one group into instances: a collective, or a send with its receive. */
#ifndef RECIPES_DIAGNOSE_MATCH_H
#define RECIPES_DIAGNOSE_MATCH_H

#include "diagnose/clocks.h"

struct dx_party {
    const struct dx_member *member;
    const struct dx_op *ops;
    size_t count;
    bool *is_seated;
    struct dx_clock clock; /* all zero until the caller sets it */
};

struct dx_seat {
    struct dx_party *party;
    const struct dx_op *op;
};

struct dx_instance {
    size_t first, count; /* of its seats */
    bool is_one_way;     /* the first of two waits for the second to start, and that is all */
};

struct dx_matching {
    struct ca_arena *arena;
    CA_VEC(struct dx_party) parties; /* in order of rank */
    struct ca_map by_position;       /* to a struct dx_party * */
    int32_t size;                    /* of the group; unknown if no member states it */
    bool is_p2p;
    CA_VEC(struct dx_seat) seats;
    CA_VEC(struct dx_instance) instances;
    int32_t mismatches;
};

/* Matches by the order of the operators, which needs no clock. */
struct dx_matching dx_match_in_order(struct ca_job *job, const struct ca_group *group);
/* Matches the sends and receives that are left by their times; the clocks must be set. */
void dx_match_in_time(struct dx_matching *matching);
/* Forgets all instances if, by the parties' clocks, too many end before a member starts. */
void dx_check_causality(struct dx_matching *matching);

/* The loaded member at a position, or NULL. */
struct dx_party *dx_party_at(const struct dx_matching *matching, int32_t position);
void dx_seat_pair(struct dx_matching *matching, struct dx_seat a, struct dx_seat b,
                  bool is_one_way);

static inline struct dx_seat *dx_seats(const struct dx_matching *matching,
                                       const struct dx_instance *instance)
{
    return matching->seats.items + instance->first;
}

static inline ca_ns dx_start(struct dx_seat seat)
{
    return dx_align(&seat.party->clock, seat.op->start);
}

static inline ca_ns dx_end(struct dx_seat seat)
{
    return dx_align(&seat.party->clock, seat.op->end);
}

/* By how much two members' times may disagree. */
static inline ca_ns dx_tolerance(struct dx_seat a, struct dx_seat b)
{
    return 50000 + (ca_ns)(3 * (a.party->clock.error_ns + b.party->clock.error_ns));
}

/* No member can finish these before all have started. */
static inline bool dx_synchronises(enum ca_collective collective)
{
    return collective == CA_ALL_REDUCE || collective == CA_ALL_GATHER ||
           collective == CA_REDUCE_SCATTER || collective == CA_BARRIER;
}

#endif
