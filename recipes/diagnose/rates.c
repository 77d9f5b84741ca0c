/*
 * How fast a group moved its data, from the instances that the model matched. The time of an
 * instance is that of its quickest member, which did not have to wait. Instances of one kind, size
 * and step give one row of dx_rate.
 */
#include "diagnose/profile.h"
#include "diagnose/thresholds.h"

struct instance {
    /* Two of its members: the sender and the receiver, where it has those. */
    const struct group_match *first, *second;
    int32_t collective, step, members;
    bool is_whole;
    int64_t bytes;
    ca_ns time;
    uint32_t rate;
};

typedef CA_VEC(struct instance) instances;

static void add_member(struct instance *instance, const struct group_match *member,
                       const struct ca_group_op *op, const struct ca_op_match *match)
{
    if (!instance->first)
        instance->time = INT64_MAX;
    if (!instance->first || op->collective == CA_SEND) {
        instance->second = instance->first;
        instance->first = member;
        instance->collective = op->collective;
        instance->step = op->step;
    } else if (!instance->second) {
        instance->second = member;
    }
    instance->members = match->members;
    instance->is_whole = match->is_whole;
    instance->bytes = CA_MAX(instance->bytes, op->bytes);
    if (!match->is_free)
        instance->time = CA_MIN(instance->time, op->end - op->start);
}

/* Indexed by the model's numbers. One in which nothing is known to move has no members. */
static instances gather_instances(struct ca_job *job, const struct ca_group *members)
{
    enum { ROOM = 64 };
    instances all = {.items = CA_NEW(ca_scratch(job), struct instance, ROOM), .capacity = ROOM};
    CA_EACH (group_match, member, members) {
        const struct ca_group_op *ops = ca_blob_load(job, member->ops);
        const struct ca_op_match *matches = ca_blob_load(job, member->matches);
        for (size_t i = 0; i < member->ops.size / sizeof *ops; i++) {
            if (!CA_KNOWN(matches[i].instance))
                continue;
            while (all.count <= (size_t)matches[i].instance)
                CA_PUSH(ca_scratch(job), &all, (struct instance){0});
            if (!matches[i].is_one_way)
                add_member(&all.items[matches[i].instance], member, &ops[i], &matches[i]);
        }
    }
    return all;
}

/* The instances behind one row of dx_rate. */
struct sample {
    const struct instance *first;
    int size_class; /* 0 where sizes are unknown */
    ca_f64_vec costs;
    double bytes, ns;
};

/*
 * A small message measures latency. A kernel that moves data by itself records no size and may
 * compute meanwhile, and a send or receive on a host lasts until it is waited for.
 */
static bool shows_rate(const struct instance *instance)
{
    const struct group_match *member = instance->first;
    if (member->is_p2p && member->is_on_host)
        return false;
    return instance->bytes > 0 ? instance->bytes >= DX_LEAST_GROUP_BYTES
                               : member->source != CA_GROUP_FOUND;
}

static void add_to_sample(struct ca_map *samples, struct instance *instance)
{
    int64_t bytes = instance->bytes;
    if (!instance->is_whole || !instance->second || !shows_rate(instance) || instance->time <= 0)
        return;
    /* Sizes are often powers of two, so those lie in the middle of a class. */
    int size_class = bytes > 0 ? (int)lround(log2((double)bytes)) : 0;
    uint64_t ends =
        dx_mix(dx_mix(0, (uint64_t)instance->first->rank), (uint64_t)instance->second->rank);
    instance->rate =
        (uint32_t)dx_mix(dx_mix(ends, (uint64_t)instance->collective), (uint64_t)size_class) | 1;
    struct sample *sample = ca_map_put(samples, CA_KEY(instance->rate, instance->step));
    if (samples->added)
        *sample = (struct sample){.first = instance, .size_class = size_class};
    CA_PUSH(samples->arena, &sample->costs, (double)instance->time / (double)CA_MAX(bytes, 1));
    sample->bytes += (double)CA_MAX(bytes, 1);
    sample->ns += (double)instance->time;
}

/* Who takes part in an instance, and over what kind of links. */
struct placement {
    ca_i32_vec ranks; /* in the order of the members */
    ca_str rank_list; /* ascending */
    uint64_t layout;
    bool crosses_hosts;
};

static struct placement placement_of(struct ca_job *job, struct ca_rows members)
{
    struct ca_arena *arena = ca_scratch(job);
    struct ca_map hosts = CA_MAP(arena, bool);
    struct placement placement = {0};
    CA_EACH (group_match, member, members) {
        CA_PUSH(arena, &placement.ranks, member->rank);
        ca_map_put(&hosts, CA_KEY(member->host));
    }
    int32_t *sorted = ca_copy(arena, placement.ranks.items, members.count * sizeof *sorted);
    ca_sort_i32(sorted, members.count);
    placement.rank_list = ca_intern(job, ca_join_ranks(arena, sorted, members.count, ","));
    placement.layout = hosts.values.count;
    placement.crosses_hosts = hosts.values.count > 1;
    /* Without host names, only groups that lie alike in blocks of 4 and 8 ranks are compared. */
    if (ca_map_get(&hosts, CA_KEY(NULL))) {
        int32_t low = sorted[0], high = sorted[members.count - 1];
        placement.layout =
            dx_mix(dx_mix((uint64_t)(high - low), low / 4 == high / 4), low / 8 == high / 8);
        placement.crosses_hosts = low / 8 != high / 8;
    }
    return placement;
}

static struct dx_rate rate_of(struct sample *sample, const struct placement *placement)
{
    const struct instance *instance = sample->first;
    const struct group_match *member = instance->first;
    uint64_t key = dx_mix(dx_mix(dx_mix(0, placement->layout), (uint64_t)instance->collective),
                          (uint64_t)instance->members);
    /* Without sizes, as many operators of the same role are taken to move as much. */
    key = sample->size_class ? dx_mix(key, (uint64_t)sample->size_class)
                             : dx_mix(key ^ dx_hash_text(member->role), ~sample->costs.count);
    double cost = ca_median(&sample->costs),
           factor = ca_bus_factor((enum ca_collective)instance->collective, instance->members);
    return (struct dx_rate){.comparison_key = (int64_t)key,
                            .step = instance->step,
                            .group = (int64_t)dx_group_id(member->group_name, member->is_p2p),
                            .rate = instance->rate,
                            .ranks = placement->rank_list,
                            .role = member->role,
                            .collective = instance->collective,
                            .crosses_hosts = placement->crosses_hosts,
                            .cost = cost,
                            .bandwidth = sample->size_class ? factor / cost : CA_NULL_REAL,
                            .bytes = sample->bytes,
                            .ms = sample->ns / 1e6};
}

static void emit_rates(struct ca_job *job, const struct ca_group *members, instances *all)
{
    struct ca_map samples = CA_MAP(ca_scratch(job), struct sample);
    CA_FOR (instance, all)
        add_to_sample(&samples, instance);
    dx_emit_links(job, members);
    struct placement placement = {0};
    CA_MAP_EACH (struct sample, sample, &samples) {
        const struct group_match pair[] = {*sample->first->first, *sample->first->second};
        if (pair->is_p2p)
            placement = placement_of(job, (struct ca_rows){pair, CA_COUNT(pair), sizeof *pair});
        else if (!placement.rank_list)
            placement = placement_of(job, members->rows);
        struct dx_rate rate = rate_of(sample, &placement);
        ca_emit(job, &dx_rate_table, &rate);
    }
}

static void emit_unexplained_time(struct ca_job *job, int64_t group, const instances *all)
{
    static const double LATENCY_NS = 1e5, FAR_BEYOND = 5;
    double best = 0; /* bytes a ns */
    CA_FOR (instance, all)
        if (instance->first && !instance->is_whole)
            best = fmax(best, ca_ratio((double)instance->bytes, (double)instance->time));
    CA_FOR (instance, all) {
        double predicted = fmax(ca_ratio((double)instance->bytes, best), LATENCY_NS);
        if (!instance->is_whole && instance->bytes > 0 &&
            (double)instance->time > FAR_BEYOND * predicted)
            CA_UPSERT(job, dx_unexplained, .group = group, .step = instance->step)->ms +=
                ((double)instance->time - predicted) / 1e6;
    }
}

static void emit_program_part(struct ca_job *job, int64_t group, const struct group_match *member,
                              const instances *all)
{
    const struct ca_group_op *ops = ca_blob_load(job, member->ops);
    const struct ca_op_match *matches = ca_blob_load(job, member->matches);
    size_t count = member->ops.size / sizeof *ops;
    struct dx_matched_op *matched = CA_NEW(ca_scratch(job), struct dx_matched_op, count);
    for (size_t i = 0; i < count; i++) {
        size_t instance = (size_t)matches[i].instance;
        matched[i] =
            (struct dx_matched_op){.match = matches[i],
                                   .id = ops[i].id,
                                   .rate = instance < all->count ? all->items[instance].rate : 0};
    }
    CA_EMIT(job, dx_program_part, .rank = member->rank, .group = group,
            .items = ca_blob_save(job, matched, count * sizeof *matched));
}

bool dx_measure_group(struct ca_job *job, const struct ca_group *members)
{
    const struct group_match *first = CA_FIRST(group_match, members);
    int64_t group = (int64_t)dx_group_id(first->group_name, first->is_p2p);
    instances all = gather_instances(job, members);
    emit_rates(job, members, &all);
    emit_unexplained_time(job, group, &all);
    CA_EACH (group_match, member, members)
        emit_program_part(job, group, member, &all);
    CA_EMIT(job, dx_group, .group = group, .role = first->role, .mismatches = first->mismatches);
    return true;
}
