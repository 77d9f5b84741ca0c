/* Batched sends and receives do not name their peers, but the two ends finish together. */
#include "diagnose/match.h"

enum { MOST_TRIED = 64 };

struct timed {
    ca_ns at;
    struct dx_seat seat;
    bool is_awaited;
};

typedef CA_VEC(struct timed) timed_seats;

static int earlier_first(const void *left, const void *right)
{
    const struct timed *a = left, *b = right;
    if (a->at != b->at)
        return DX_ORDER(a->at, b->at);
    return a->seat.party != b->seat.party ? DX_ORDER(a->seat.party, b->seat.party)
                                          : DX_ORDER(a->seat.op, b->seat.op);
}

static timed_seats list_by(const struct dx_matching *matching, ca_ns (*time_of)(struct dx_seat))
{
    timed_seats all = {0};
    CA_FOR (party, &matching->parties)
        for (size_t i = 0; i < party->count; i++) {
            struct dx_seat seat = {party, &party->ops[i]};
            CA_PUSH(matching->arena, &all, (struct timed){time_of(seat), seat});
        }
    DX_SORT(&all, earlier_first);
    return all;
}

static bool is_seated(struct dx_seat seat)
{
    return seat.party->is_seated[seat.op - seat.party->ops];
}

static bool may_address(const struct dx_matching *matching, struct dx_seat from, struct dx_seat to)
{
    return !CA_KNOWN(from.op->peer) || !matching->by_position.values.count ||
           from.op->collective == CA_SEND_RECEIVE ||
           dx_party_at(matching, from.op->peer) == to.party;
}

static bool may_meet(const struct dx_matching *matching, struct dx_seat a, struct dx_seat b)
{
    return a.party != b.party &&
           (a.op->collective != b.op->collective || a.op->collective == CA_SEND_RECEIVE) &&
           may_address(matching, a, b) && may_address(matching, b, a);
}

static void pair_by_ends(struct dx_matching *matching, const timed_seats *ends)
{
    for (size_t i = 0; i < ends->count; i++) {
        struct dx_seat a = ends->items[i].seat;
        for (size_t j = i + 1; j < CA_MIN(ends->count, i + MOST_TRIED) && !is_seated(a); j++) {
            struct dx_seat b = ends->items[j].seat;
            ca_ns shortest = CA_MIN(a.op->end - a.op->start, b.op->end - b.op->start);
            if (!is_seated(b) && may_meet(matching, a, b) && dx_start(b) <= dx_end(a) &&
                dx_end(b) - dx_end(a) <= dx_tolerance(a, b) + shortest / 10)
                dx_seat_pair(matching, a, b, false);
        }
    }
}

/* What is left waited for a buffered send, or for a batch that went on with another peer. */
static void follow_starts(struct dx_matching *matching, const timed_seats *ends)
{
    timed_seats starts = list_by(matching, dx_start);
    size_t started = 0;
    CA_FOR (end, ends) {
        while (started < starts.count && starts.items[started].at < end->at)
            started++;
        for (size_t back = 1; back <= CA_MIN(started, MOST_TRIED) && !is_seated(end->seat);
             back++) {
            struct timed *cause = &starts.items[started - back];
            if (cause->at <= dx_start(end->seat))
                break;
            if (!cause->is_awaited && may_meet(matching, end->seat, cause->seat)) {
                cause->is_awaited = true;
                bool was_seated = is_seated(cause->seat);
                dx_seat_pair(matching, end->seat, cause->seat, true);
                cause->seat.party->is_seated[cause->seat.op - cause->seat.party->ops] = was_seated;
            }
        }
    }
}

void dx_match_in_time(struct dx_matching *matching)
{
    size_t operators = 0;
    CA_FOR (party, &matching->parties)
        operators += party->count;
    if (matching->seats.count == operators)
        return;
    timed_seats ends = list_by(matching, dx_end);
    pair_by_ends(matching, &ends);
    follow_starts(matching, &ends);
}
