#include "diagnose/match.h"

enum { MOST_SHIFT = 8 };

static void take_seat(struct dx_matching *matching, struct dx_seat seat)
{
    seat.party->is_seated[seat.op - seat.party->ops] = true;
    CA_PUSH(matching->arena, &matching->seats, seat);
}

void dx_seat_pair(struct dx_matching *matching, struct dx_seat a, struct dx_seat b, bool is_one_way)
{
    CA_PUSH(matching->arena, &matching->instances,
            (struct dx_instance){matching->seats.count, 2, is_one_way});
    take_seat(matching, a);
    take_seat(matching, b);
}

struct dx_party *dx_party_at(const struct dx_matching *matching, int32_t position)
{
    struct dx_party *const *party = ca_map_get(&matching->by_position, CA_KEY(position));
    return party ? *party : NULL;
}

/* One member's operators in one step. */
struct run {
    struct dx_party *party;
    const struct dx_op *ops;
    ptrdiff_t count;
    ptrdiff_t shift; /* its operator i + shift is the model's i */
};

typedef CA_VEC(struct run) runs;

/* How much the differences between their ends vary; infinite if the kinds disagree. */
static double misfit(struct ca_arena *arena, const struct run *model, const struct run *run)
{
    ca_f64_vec differences = {0};
    ptrdiff_t first = CA_MAX(0, -run->shift), end = CA_MIN(model->count, run->count - run->shift);
    for (ptrdiff_t i = first; i < end; i++) {
        const struct dx_op *theirs = &model->ops[i], *own = &run->ops[i + run->shift];
        if (own->collective != theirs->collective)
            return INFINITY;
        dx_sample(arena, &differences,
                  (double)((own->end - run->ops->end) - (theirs->end - model->ops->end)));
    }
    return end - first >= 3 ? dx_deviation(&differences) : INFINITY;
}

/* Profilers start and stop at different moments, so a member may have a few operators less. */
static bool line_up(struct ca_arena *arena, const struct run *model, struct run *run)
{
    ptrdiff_t surplus = run->count - model->count, best = 0;
    if (!surplus) {
        for (ptrdiff_t i = 0; i < run->count; i++)
            if (run->ops[i].collective != model->ops[i].collective)
                return false;
        return true;
    }
    double least = INFINITY;
    for (run->shift = CA_MAX(CA_MIN(surplus, 0), -MOST_SHIFT);
         run->shift <= CA_MIN(CA_MAX(surplus, 0), MOST_SHIFT); run->shift++) {
        double fit = misfit(arena, model, run);
        best = fit < least ? run->shift : best;
        least = fmin(fit, least);
    }
    run->shift = best;
    return isfinite(least);
}

static struct run usual_run(struct ca_arena *arena, const runs *all)
{
    ca_f64_vec counts = {0};
    CA_FOR (run, all)
        dx_sample(arena, &counts, (double)-run->count);
    double usual = -dx_lower_median(&counts);
    CA_FOR (run, all)
        if ((double)run->count == usual)
            return *run;
    return (struct run){0};
}

static void match_step(struct dx_matching *matching, runs *all)
{
    struct run model = usual_run(matching->arena, all);
    CA_FOR (run, all) {
        if (!line_up(matching->arena, &model, run)) {
            matching->mismatches++;
            run->count = 0;
        }
    }
    for (ptrdiff_t i = 0; i < model.count; i++) {
        struct dx_instance instance = {matching->seats.count};
        CA_FOR (run, all)
            if (i + run->shift >= 0 && i + run->shift < run->count)
                take_seat(matching, (struct dx_seat){run->party, &run->ops[i + run->shift]});
        instance.count = matching->seats.count - instance.first;
        if (instance.count > 1 || matching->parties.count == 1)
            CA_PUSH(matching->arena, &matching->instances, instance);
    }
}

static void match_collectives(struct dx_matching *matching)
{
    struct ca_map steps = CA_MAP(matching->arena, runs);
    CA_FOR (party, &matching->parties) {
        for (size_t first = 0, end = 0; first < party->count; first = end) {
            while (end < party->count && party->ops[end].step == party->ops[first].step)
                end++;
            runs *step = ca_map_put(&steps, CA_KEY(party->ops[first].step));
            CA_PUSH(matching->arena, step,
                    (struct run){party, &party->ops[first], (ptrdiff_t)(end - first)});
        }
    }
    CA_MAP_EACH (runs, step, &steps)
        match_step(matching, step);
}

static struct dx_party *peer_of(const struct dx_matching *matching, struct dx_seat seat)
{
    if (matching->size == 2 && matching->parties.count == 2)
        return &matching->parties.items[seat.party == matching->parties.items];
    struct dx_party *peer = dx_party_at(matching, seat.op->peer);
    return peer == seat.party || seat.op->collective == CA_SEND_RECEIVE ? NULL : peer;
}

/* The k-th send in a direction meets the k-th receive; between two members, so do batches. */
static void match_directions(struct dx_matching *matching)
{
    struct direction {
        CA_VEC(struct dx_seat) ends[2];
    };
    struct ca_map directions = CA_MAP(matching->arena, struct direction);
    CA_FOR (party, &matching->parties) {
        for (const struct dx_op *op = party->ops; op < party->ops + party->count; op++) {
            struct dx_party *peer = peer_of(matching, (struct dx_seat){party, op});
            if (!peer)
                continue;
            bool is_batch = op->collective == CA_SEND_RECEIVE,
                 receives = is_batch ? party > peer : op->collective == CA_RECEIVE;
            struct direction *direction =
                ca_map_put(&directions, CA_KEY(receives ? peer : party, receives ? party : peer,
                                               op->step, is_batch));
            CA_PUSH(matching->arena, &direction->ends[receives], (struct dx_seat){party, op});
        }
    }
    CA_MAP_EACH (struct direction, direction, &directions)
        for (size_t i = 0;
             direction->ends[0].count == direction->ends[1].count && i < direction->ends[0].count;
             i++)
            dx_seat_pair(matching, direction->ends[0].items[i], direction->ends[1].items[i], false);
}

struct dx_matching dx_match_in_order(struct ca_job *job, const struct ca_group *group)
{
    struct ca_arena *arena = ca_scratch(job);
    struct dx_matching matching = {arena, .by_position = CA_MAP(arena, struct dx_party *),
                                   .size = CA_NULL32, .is_p2p = CA_FIRST(dx_member, group)->is_p2p};
    CA_EACH (dx_member, member, group) {
        size_t count = member->ops.size / sizeof(struct dx_op);
        CA_PUSH(arena, &matching.parties,
                (struct dx_party){member, ca_blob_load(job, member->ops), count,
                                  CA_NEW(arena, bool, count)});
        matching.size = CA_MAX(matching.size, member->size);
    }
    CA_FOR (party, &matching.parties) {
        int32_t position = party->member->position;
        if (!CA_KNOWN(position) && (size_t)matching.size == matching.parties.count)
            position = (int32_t)(party - matching.parties.items);
        if (CA_KNOWN(position))
            *(struct dx_party **)ca_map_put(&matching.by_position, CA_KEY(position)) = party;
    }
    if (matching.is_p2p)
        match_directions(&matching);
    else
        match_collectives(&matching);
    return matching;
}

/* A send may end before its receive starts, if it is buffered, but no receive before its send. */
static bool breaks_causality(const struct dx_matching *matching, const struct dx_instance *instance)
{
    const struct dx_seat *seats = dx_seats(matching, instance), *last = seats;
    for (const struct dx_seat *seat = seats; seat < seats + instance->count; seat++)
        last = dx_start(*seat) > dx_start(*last) ? seat : last;
    for (const struct dx_seat *seat = seats; seat < seats + instance->count; seat++)
        if ((dx_synchronises(seat->op->collective) || seat->op->collective == CA_RECEIVE) &&
            seat->party->clock.reference == last->party->clock.reference &&
            dx_end(*seat) + dx_tolerance(*seat, *last) < dx_start(*last))
            return true;
    return false;
}

void dx_check_causality(struct dx_matching *matching)
{
    size_t violations = 0;
    CA_FOR (instance, &matching->instances)
        violations += breaks_causality(matching, instance);
    if (violations < 2 || violations * 20 <= matching->instances.count)
        return;
    matching->mismatches++;
    matching->instances.count = matching->seats.count = 0;
    CA_FOR (party, &matching->parties)
        memset(party->is_seated, 0, party->count);
}
