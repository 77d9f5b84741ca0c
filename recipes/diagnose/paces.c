#include "diagnose/paces.h"

#include "diagnose/thresholds.h"

struct pace {
    const struct dx_instance *first;
    uint32_t id;
    int size_class; /* 0 where sizes are unknown */
    ca_f64_vec costs;
    double bytes, ns;
};

struct dx_pacing dx_begin_pacing(const struct dx_matching *matching, uint64_t group)
{
    return (struct dx_pacing){matching, group, CA_MAP(matching->arena, struct pace)};
}

uint32_t dx_add_pace(struct dx_pacing *pacing, const struct dx_instance *instance, int64_t bytes,
                     ca_ns transfer)
{
    const struct dx_seat *seats = dx_seats(pacing->matching, instance);
    if (instance->count < 2 || transfer <= 0 || (bytes > 0 && bytes < DX_LEAST_GROUP_BYTES))
        return 0;
    /* Sizes are often powers of two, so those lie in the middle of a class. */
    int size_class = bytes > 0 ? (int)lround(log2((double)bytes)) : 0;
    int32_t a = seats[0].party->member->rank, b = seats[1].party->member->rank;
    bool is_directed = seats->op->collective == CA_SEND;
    uint64_t ends = dx_mix(dx_mix(0, (uint64_t)(is_directed ? a : CA_MIN(a, b))),
                           (uint64_t)(is_directed ? b : CA_MAX(a, b)));
    uint32_t id =
        (uint32_t)dx_mix(dx_mix(ends, (uint64_t)seats->op->collective), (uint64_t)size_class) | 1;
    struct pace *pace = ca_map_put(&pacing->paces, CA_KEY(id, seats->op->step));
    if (pacing->paces.added)
        *pace = (struct pace){instance, id, size_class};
    dx_sample(pacing->paces.arena, &pace->costs, (double)transfer / (double)CA_MAX(bytes, 1));
    pace->bytes += (double)CA_MAX(bytes, 1);
    pace->ns += (double)transfer;
    return id;
}

/* Who takes part in an instance, and over what kind of links. */
struct spread {
    ca_str ranks;
    uint64_t layout;
    bool crosses_hosts;
};

static struct spread spread_of(struct ca_job *job, const struct dx_seat *seats, size_t count)
{
    struct ca_arena *arena = ca_scratch(job);
    struct ca_map hosts = CA_MAP(arena, bool);
    int32_t *ranks = CA_NEW(arena, int32_t, count);
    for (size_t i = 0; i < count; i++) {
        ranks[i] = seats[i].party->member->rank;
        ca_map_put(&hosts, CA_KEY(seats[i].party->member->host));
    }
    ca_sort_i32(ranks, count);
    struct spread spread = {ca_intern(job, ca_join_ranks(arena, ranks, count, ",")),
                            hosts.values.count, hosts.values.count > 1};
    /* Without host names, only groups that lie alike in blocks of 4 and 8 ranks are compared. */
    if (ca_map_get(&hosts, CA_KEY(NULL))) {
        int32_t low = ranks[0], high = ranks[count - 1];
        spread.layout =
            dx_mix(dx_mix((uint64_t)(high - low), low / 4 == high / 4), low / 8 == high / 8);
        spread.crosses_hosts = low / 8 != high / 8;
    }
    return spread;
}

static struct dx_pace summarise(const struct dx_pacing *pacing, struct pace *pace,
                                struct spread spread)
{
    const struct dx_seat *seats = dx_seats(pacing->matching, pace->first);
    enum ca_collective collective = seats->op->collective;
    uint64_t likeness = dx_mix(dx_mix(dx_mix(0, spread.layout), collective), pace->first->count);
    /* Without sizes, as many operators of the same role are taken to move as much. */
    likeness = pace->size_class ? dx_mix(likeness, (uint64_t)pace->size_class)
                                : dx_mix(likeness ^ dx_hash_text(seats->party->member->role),
                                         ~pace->costs.count);
    double cost = dx_median(&pace->costs),
           factor = ca_bus_factor(collective, (int32_t)pace->first->count);
    return (struct dx_pace){(int64_t)likeness,
                            seats->op->step,
                            (int64_t)pacing->group,
                            pace->id,
                            spread.ranks,
                            seats->party->member->role,
                            (int32_t)collective,
                            spread.crosses_hosts,
                            cost,
                            pace->size_class ? factor / cost : CA_NULL_REAL,
                            pace->bytes,
                            pace->ns / 1e6};
}

static bool emit_links(struct ca_job *job, const struct dx_pacing *pacing)
{
    bool has_any = false;
    CA_FOR (party, &pacing->matching->parties) {
        const struct dx_member *member = party->member;
        const struct dx_traffic *traffic = ca_blob_load(job, member->traffic);
        for (size_t left = member->traffic.size / sizeof *traffic; left--; traffic++) {
            const struct dx_party *peer = dx_party_at(pacing->matching, traffic->peer);
            if (!peer || peer == party)
                continue;
            double bandwidth = traffic->mb / traffic->ms;
            CA_EMIT(job, dx_link, traffic->transport, (int64_t)traffic->kind,
                    (int64_t)pacing->group, member->is_p2p, traffic->step, member->rank,
                    peer->member->rank, traffic->ms, bandwidth);
            CA_EMIT(job, dx_bandwidth, member->rank, peer->member->rank, bandwidth);
            has_any = true;
        }
    }
    return has_any;
}

void dx_emit_paces(struct ca_job *job, const struct dx_pacing *pacing)
{
    bool has_links = emit_links(job, pacing);
    struct spread spread = {0};
    CA_MAP_EACH (struct pace, pace, &pacing->paces) {
        const struct dx_seat *seats = dx_seats(pacing->matching, pace->first);
        size_t count = pace->first->count;
        if (!spread.ranks || pacing->matching->is_p2p)
            spread = spread_of(job, seats, count);
        struct dx_pace row = summarise(pacing, pace, spread);
        ca_emit(job, &dx_pace_table, &row);
        size_t neighbours = row.collective == CA_SEND ? 1 : count;
        for (size_t i = 0; !has_links && CA_KNOWN(row.bandwidth) && i < neighbours; i++)
            CA_EMIT(job, dx_bandwidth, seats[i].party->member->rank,
                    seats[(i + 1) % count].party->member->rank, row.bandwidth);
    }
}
