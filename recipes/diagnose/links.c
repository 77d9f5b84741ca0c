/* The links that a profiler recorded one by one (comm_link), and which of them are slow. */
#include "common/rows.h"
#include "diagnose/profile.h"
#include "diagnose/thresholds.h"

#include <stdio.h>

/* What a rank sent to one other member of a group in one step. */
struct traffic {
    int32_t step, to_position;
    uint64_t kind; /* of operator */
    char transport[8];
    double mb, ms;
};

void dx_save_rank_links(struct ca_job *job, const struct ca_rank *rank)
{
    struct group_links {
        struct dx_rank_links row;
        CA_VEC(struct traffic) traffic;
    };
    struct ca_map groups = CA_MAP(ca_scratch(job), struct group_links);
    CA_EACH (comm_link, link, rank) {
        if (!ca_ends_with(link->name, "-total"))
            continue;
        bool is_p2p = link->type == CA_P2P;
        struct group_links *group = ca_map_put(&groups, CA_KEY(link->group_name, is_p2p));
        if (groups.added)
            group->row =
                (struct dx_rank_links){.group = (int64_t)dx_group_id(link->group_name, is_p2p),
                                       .rank = rank->id,
                                       .position = link->src};
        if (link->src == link->dst || !(link->transit_mb >= DX_LEAST_LINK_MB) ||
            !(link->transit_ms > 0))
            continue;
        struct traffic traffic = {.step = link->step,
                                  .to_position = link->dst,
                                  .kind = dx_hash_text(link->name),
                                  .mb = link->transit_mb,
                                  .ms = link->transit_ms};
        snprintf(traffic.transport, sizeof traffic.transport, "%s", ca_or(link->transport, "?"));
        CA_PUSH(ca_scratch(job), &group->traffic, traffic);
    }
    CA_MAP_EACH (struct group_links, group, &groups) {
        group->row.traffic = SAVE_VEC(job, &group->traffic);
        ca_emit(job, &dx_rank_links_table, &group->row);
    }
}

bool dx_index_rank_links(struct ca_job *job)
{
    struct ca_map *index = CA_NEW(ca_run_arena(job), struct ca_map, 1);
    *index = CA_MAP(ca_run_arena(job), struct dx_rank_links);
    CA_EACH (dx_rank_links, links, job)
        *(struct dx_rank_links *)ca_map_put(index, CA_KEY(links->group, links->rank)) = *links;
    ca_set_state(job, index);
    return true;
}

static struct ca_map ranks_by_position(struct ca_job *job, const struct ca_group *members,
                                       int64_t group)
{
    struct ca_map ranks = CA_MAP(ca_scratch(job), int32_t);
    CA_EACH (group_match, member, members) {
        const struct dx_rank_links *links = ca_map_get(ca_state(job), CA_KEY(group, member->rank));
        int32_t position = member->position;
        if (!CA_KNOWN(position) && links)
            position = links->position;
        if (!CA_KNOWN(position) && (size_t)member->size == members->rows.count)
            position = ca_row_id(members->rows, member);
        if (CA_KNOWN(position))
            *(int32_t *)ca_map_put(&ranks, CA_KEY(position)) = member->rank;
    }
    return ranks;
}

void dx_emit_links(struct ca_job *job, const struct ca_group *members)
{
    const struct group_match *first = CA_FIRST(group_match, members);
    int64_t group = (int64_t)dx_group_id(first->group_name, first->is_p2p);
    struct ca_map ranks = ranks_by_position(job, members, group);
    CA_EACH (group_match, member, members) {
        const struct dx_rank_links *links = ca_map_get(ca_state(job), CA_KEY(group, member->rank));
        if (!links || !links->traffic.size)
            continue;
        const struct traffic *traffic = ca_blob_load(job, links->traffic);
        for (size_t left = links->traffic.size / sizeof *traffic; left--; traffic++) {
            const int32_t *receiver = ca_map_get(&ranks, CA_KEY(traffic->to_position));
            if (!receiver || *receiver == member->rank)
                continue;
            CA_EMIT(job, dx_link, .transport = traffic->transport, .kind = (int64_t)traffic->kind,
                    .group = group, .is_p2p = member->is_p2p, .step = traffic->step,
                    .src = member->rank, .dst = *receiver, .ms = traffic->ms,
                    .bandwidth = traffic->mb / traffic->ms);
        }
    }
}

/* Reduces over the links of one transport and kind of operator. */
bool dx_find_slow_links(struct ca_job *job, const struct ca_group *group)
{
    struct ca_arena *arena = ca_scratch(job);
    ca_f64_vec negated = {0};
    CA_EACH (dx_link, link, group)
        dx_sample(arena, &negated, -link->bandwidth);
    double usual = -ca_lower_median(&negated), least = DX_SLOW_LINK_SHARE * usual;
    if (-negated.items[negated.count - 1] >= least)
        return true;
    struct ca_map clear = CA_MAP(arena, bool);
    CA_EACH (dx_link, link, group) {
        if (link->bandwidth >= least)
            continue;
        ca_map_put(&clear, CA_KEY(link->step, link->src, true));
        ca_map_put(&clear, CA_KEY(link->step, link->dst, false));
    }
    CA_EACH (dx_link, link, group) {
        bool *ends[] = {ca_map_get(&clear, CA_KEY(link->step, link->src, true)),
                        ca_map_get(&clear, CA_KEY(link->step, link->dst, false))};
        for (size_t i = 0; i < CA_COUNT(ends); i++)
            if (ends[i] && link->bandwidth >= least)
                *ends[i] = true;
    }
    CA_EACH (dx_link, link, group) {
        if (link->bandwidth >= least)
            continue;
        struct dx_link slow = *link;
        slow.usual = usual;
        slow.src_is_clear = *(bool *)ca_map_put(&clear, CA_KEY(link->step, link->src, true));
        slow.dst_is_clear = *(bool *)ca_map_put(&clear, CA_KEY(link->step, link->dst, false));
        ca_emit(job, &dx_slow_link_table, &slow);
    }
    return true;
}
