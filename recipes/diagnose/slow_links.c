/* Among the recorded links of one transport and kind of operator, those that lag. */
#include "diagnose/profile.h"
#include "diagnose/thresholds.h"

bool dx_find_slow_links(struct ca_job *job, const struct ca_group *group)
{
    struct ca_arena *arena = ca_scratch(job);
    ca_f64_vec negated = {0};
    CA_EACH (dx_link, link, group)
        dx_sample(arena, &negated, -link->bandwidth);
    double usual = -dx_lower_median(&negated), least = DX_SLOW_LINK_SHARE * usual;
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
