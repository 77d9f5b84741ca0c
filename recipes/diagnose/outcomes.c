/* Splits each matched operator into waiting for the last member to start, and transfer. */
#include "diagnose/membership.h"
#include "diagnose/paces.h"

struct load {
    double bytes, ns;
};

struct splitting {
    struct ca_job *job;
    struct dx_matching matching;
    struct dx_pacing pacing;
    struct dx_outcome **outcomes; /* by party, then operator */
    bool is_whole;
    CA_VEC(struct load) incomplete;
};

static struct dx_outcome *outcome_of(const struct splitting *splitting, struct dx_seat seat)
{
    return &splitting->outcomes[seat.party - splitting->matching.parties.items]
                               [seat.op - seat.party->ops];
}

static ca_ns duration_of(struct dx_seat seat)
{
    return seat.op->end - seat.op->start;
}

static bool share_a_clock(const struct dx_seat *seats, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (seats[i].party->clock.reference != seats->party->clock.reference)
            return false;
    return true;
}

/* Without a common clock, the member with the shortest duration was the last. */
static const struct dx_seat *last_to_start(const struct dx_seat *seats, size_t count,
                                           bool has_clock)
{
    const struct dx_seat *last = seats;
    for (const struct dx_seat *seat = seats; seat < seats + count; seat++)
        if (has_clock ? dx_start(*seat) > dx_start(*last) : duration_of(*seat) < duration_of(*last))
            last = seat;
    return last;
}

static void note_upstream(struct ca_job *job, struct dx_seat seat, struct dx_seat other)
{
    if (seat.op != seat.party->ops)
        return;
    /* Of two batches that both come first, the receiver's has waited for the sender's work. */
    bool receives = seat.op->collective == CA_SEND_RECEIVE
                        ? other.op != other.party->ops || dx_start(seat) < dx_start(other)
                        : seat.op->collective == CA_RECEIVE;
    CA_EMIT(job, dx_upstream, seat.party->member->rank, seat.op->start,
            (receives ? other : seat).party->member->rank);
}

static void split_one_way(struct splitting *splitting, const struct dx_seat *seats, int32_t number)
{
    struct dx_outcome *waiter = outcome_of(splitting, seats[0]);
    waiter->instance = outcome_of(splitting, seats[1])->also = number;
    waiter->members = 2;
    waiter->transfer = (float)(dx_end(seats[0]) - dx_start(seats[1]));
}

static void split(struct splitting *splitting, const struct dx_instance *instance, int32_t number)
{
    const struct dx_matching *matching = &splitting->matching;
    const struct dx_seat *seats = dx_seats(matching, instance), *end = seats + instance->count;
    bool has_clock = share_a_clock(seats, instance->count);
    const struct dx_seat *last = last_to_start(seats, instance->count, has_clock);
    ca_ns moving = INT64_MAX;
    int64_t bytes = 0;
    for (const struct dx_seat *seat = seats; seat < end; seat++) {
        ca_ns transfer = has_clock ? dx_end(*seat) - dx_start(*last) : duration_of(*last);
        struct dx_outcome *outcome = outcome_of(splitting, *seat);
        outcome->instance = number;
        outcome->members = (int32_t)instance->count;
        outcome->is_last = seat == last;
        outcome->is_free = transfer < -dx_tolerance(*seat, *last);
        outcome->transfer = (float)(outcome->is_free ? duration_of(*seat) : CA_MAX(transfer, 0));
        moving = outcome->is_free ? moving : CA_MIN(moving, duration_of(*seat));
        bytes = CA_MAX(bytes, seat->op->bytes);
    }
    if (!matching->is_p2p && (!splitting->is_whole || instance->count < matching->parties.count)) {
        CA_PUSH(matching->arena, &splitting->incomplete,
                (struct load){(double)bytes, (double)moving});
        return;
    }
    uint32_t pace = dx_add_pace(&splitting->pacing, instance, bytes, moving);
    for (const struct dx_seat *seat = seats; seat < end; seat++)
        outcome_of(splitting, *seat)->pace = pace;
}

/* Time after the last present member started, far beyond what the best bandwidth seen predicts. */
static double unexplained_ms(const struct splitting *splitting)
{
    static const double LATENCY = 1e5, FAR_BEYOND = 5;
    double best = 0, sum = 0;
    CA_FOR (instance, &splitting->incomplete)
        best = fmax(best, ca_ratio(instance->bytes, instance->ns));
    CA_FOR (instance, &splitting->incomplete) {
        double predicted = fmax(ca_ratio(instance->bytes, best), LATENCY);
        if (instance->bytes > 0 && instance->ns > FAR_BEYOND * predicted)
            sum += instance->ns - predicted;
    }
    return sum / 1e6;
}

static void begin(struct splitting *splitting)
{
    struct dx_matching *matching = &splitting->matching;
    splitting->is_whole = CA_KNOWN(matching->size)
                              ? matching->parties.count >= (size_t)matching->size
                              : dx_has_all_ranks(splitting->job);
    splitting->outcomes = CA_NEW(matching->arena, struct dx_outcome *, matching->parties.count);
    CA_FOR (party, &matching->parties) {
        struct dx_outcome *outcomes = CA_NEW(matching->arena, struct dx_outcome, party->count);
        for (size_t i = 0; i < party->count; i++)
            outcomes[i] = (struct dx_outcome){party->ops[i].event, CA_NULL32, .also = CA_NULL32};
        splitting->outcomes[party - matching->parties.items] = outcomes;
        party->clock = *dx_clock_of(splitting->job, party->member->rank);
    }
}

bool dx_split_waits(struct ca_job *job, const struct ca_group *group)
{
    const struct dx_member *first = CA_FIRST(dx_member, group);
    uint64_t id = dx_group_id(first->group, first->is_p2p);
    struct splitting splitting = {job, dx_match_in_order(job, group)};
    struct dx_matching *matching = &splitting.matching;
    splitting.pacing = dx_begin_pacing(matching, id);
    begin(&splitting);
    dx_check_causality(matching);
    if (matching->is_p2p)
        dx_match_in_time(matching);
    CA_FOR (instance, &matching->instances) {
        const struct dx_seat *seats = dx_seats(matching, instance);
        int32_t number = (int32_t)(instance - matching->instances.items);
        if (instance->is_one_way)
            split_one_way(&splitting, seats, number);
        else
            split(&splitting, instance, number);
        for (size_t i = 0; matching->is_p2p && i < 2; i++)
            note_upstream(job, seats[i], seats[1 - i]);
    }
    CA_FOR (party, &matching->parties)
        CA_EMIT(job, dx_piece, party->member->rank,
                ca_blob_save(job, outcome_of(&splitting, (struct dx_seat){party, party->ops}),
                             party->count * sizeof(struct dx_outcome)));
    dx_emit_paces(job, &splitting.pacing);
    CA_EMIT(job, dx_group, (int64_t)id, first->role, matching->mismatches,
            unexplained_ms(&splitting));
    return true;
}
