/* Finds the channels whose transfers are slow: against like ones, the baseline, or their links. */
#include "diagnose/channels.h"

struct rating {
    const struct dx_study *study;
    struct ca_map channels;
    struct ca_map in_baseline; /* likeness to a ca_f64_vec of costs */
    struct ca_map over_steps;  /* a group and pace to the same */
    struct ca_map slow_links;  /* a channel and step to a struct slow_links */
    const struct dx_candidate *uneven_load;
};

struct slow_links {
    CA_VEC(const struct dx_link *) links;
    double ms; /* of the channel's transfers in that step */
};

static struct dx_channel *channel_of(struct rating *rating, const struct dx_pace *pace)
{
    struct dx_channel *channel = ca_map_put(&rating->channels, CA_KEY(pace->group, pace->ranks));
    if (rating->channels.added)
        *channel = (struct dx_channel){ca_parse_ranks(rating->study->arena, pace->ranks), pace};
    return channel;
}

static struct slow_links *slow_links_of(struct rating *rating, const struct dx_pace *pace)
{
    const int32_t *ranks = channel_of(rating, pace)->ranks.items;
    bool is_p2p = ca_is_p2p(pace->collective);
    return ca_map_get(&rating->slow_links, CA_KEY(pace->group, pace->step, is_p2p ? ranks[0] : 0,
                                                  is_p2p ? ranks[1] : 0));
}

static void gather_references(struct rating *rating)
{
    const struct dx_study *study = rating->study;
    CA_EACH (dx_link, link, DX_ROWS(dx_slow_link, study)) {
        struct slow_links *slow = ca_map_put(
            &rating->slow_links,
            CA_KEY(link->group, link->step, link->is_p2p ? CA_MIN(link->src, link->dst) : 0,
                   link->is_p2p ? CA_MAX(link->src, link->dst) : 0));
        CA_PUSH(study->arena, &slow->links, link);
    }
    CA_EACH (dx_pace, pace, DX_ROWS(dx_pace, study)) {
        dx_sample(study->arena, ca_map_put(&rating->over_steps, CA_KEY(pace->group, pace->pace)),
                  pace->cost);
        struct slow_links *slow = slow_links_of(rating, pace);
        if (slow)
            slow->ms += pace->ms;
    }
    CA_MAP_EACH (ca_f64_vec, costs, &rating->over_steps)
        ca_sort_f64(costs->items, costs->count);
    if (study->baseline)
        CA_EACH (dx_pace, pace, DX_ROWS(dx_pace, study->baseline))
            dx_sample(study->arena, ca_map_put(&rating->in_baseline, CA_KEY(pace->likeness)),
                      pace->cost);
    CA_MAP_EACH (ca_f64_vec, costs, &rating->in_baseline)
        ca_sort_f64(costs->items, costs->count);
}

/* Links of one transport work side by side, so each kind of operator loses what its worst does. */
static double factor_by_links(struct ca_arena *arena, const struct slow_links *slow)
{
    struct ca_map losses = CA_MAP(arena, double);
    double lost = 0, least = 1;
    CA_FOR (link, &slow->links) {
        double ratio = (*link)->bandwidth / (*link)->usual,
               *loss = ca_map_put(&losses, CA_KEY((*link)->transport, (*link)->kind));
        *loss = fmax(*loss, (*link)->ms * (1 - ratio));
        least = fmin(least, ratio);
    }
    CA_MAP_EACH (double, loss, &losses)
        lost += *loss;
    return fmax(1 - lost / slow->ms, least);
}

/* A rank with more work also gets more data, which an all-to-all's stated size may not show. */
static bool may_carry_more(const struct rating *rating, const struct dx_channel *channel,
                           const struct dx_pace *pace)
{
    if (!rating->uneven_load || (pace->collective != CA_ALL_TO_ALL && CA_KNOWN(pace->bandwidth)))
        return false;
    CA_FOR (rank, &channel->ranks)
        if (dx_has_rank(&rating->uneven_load->ranks, *rank))
            return true;
    return false;
}

static void slow_down(struct rating *rating, const struct dx_pace *pace, double factor,
                      const char *reference)
{
    struct dx_channel *channel = channel_of(rating, pace);
    const struct dx_study *study = rating->study;
    double excess = pace->ms * (1 - factor);
    if (excess < DX_SLOW_GROUP_OF_STEP * study->typical_step && !channel->fixes.count)
        return;
    CA_PUSH(study->arena, &channel->fixes, (struct dx_link_fix){pace, factor});
    channel->excess += excess;
    channel->reference = ca_or(channel->reference, reference);
    struct slow_links *slow = slow_links_of(rating, pace);
    for (size_t i = 0; slow && i < slow->links.count; i++)
        CA_PUSH(study->arena, &channel->links, slow->links.items[i]);
}

/* `alike` has the sorted costs of all like channels in the step. Returns ms that accuse nobody. */
static double rate(struct rating *rating, const struct dx_pace *pace, const ca_f64_vec *alike,
                   double spread)
{
    struct dx_channel *channel = channel_of(rating, pace);
    if (!dx_step_at(rating->study, pace->step) || may_carry_more(rating, channel, pace))
        return 0;
    const ca_f64_vec *before = ca_map_get(&rating->in_baseline, CA_KEY(pace->likeness)),
                     *steps = ca_map_get(&rating->over_steps, CA_KEY(pace->group, pace->pace));
    const struct slow_links *slow = slow_links_of(rating, pace);
    double of_others = dx_median_of_others(alike, pace->cost),
           of_steps = dx_median_of_others(steps, pace->cost),
           of_baseline = before ? ca_quantile_f64(before->items, before->count, 0.5) : CA_NULL_REAL,
           limit = alike->count > 4 ? DX_SLOW_GROUP_OF_MANY : DX_SLOW_GROUP;
    if (pace->cost > limit * of_others && pace->cost - of_others > rating->study->z * spread)
        slow_down(rating, pace, of_others / pace->cost, "like groups");
    else if (pace->cost > DX_SLOW_GROUP * of_baseline)
        slow_down(rating, pace, of_baseline / pace->cost, "the baseline");
    else if (slow && pace->cost > DX_SLOW_GROUP * of_steps)
        slow_down(rating, pace, of_steps / pace->cost, "other steps");
    else if (slow)
        slow_down(rating, pace, factor_by_links(rating->study->arena, slow), "sound links");
    else if (pace->cost > 2 * of_steps)
        return pace->ms * (1 - of_steps / pace->cost);
    else
        channel->is_sound |= CA_KNOWN(of_others);
    return 0;
}

struct ca_map dx_rate_channels(const struct dx_study *study, const dx_candidates *others,
                               const char **note)
{
    struct ca_arena *arena = study->arena;
    struct rating rating = {study, CA_MAP(arena, struct dx_channel), CA_MAP(arena, ca_f64_vec),
                            CA_MAP(arena, ca_f64_vec), CA_MAP(arena, struct slow_links)};
    CA_FOR (other, others)
        if ((*other)->cause == DX_LOAD_IMBALANCE)
            rating.uneven_load = *other;
    gather_references(&rating);
    struct ca_rows rows = DX_ROWS(dx_pace, study);
    const struct dx_pace *paces = rows.data;
    ca_f64_vec alike = {0};
    double worst = DX_NOTE_OF_STEP * study->typical_step;
    for (size_t first = 0, end = 0; first < rows.count; first = end) {
        for (alike.count = 0; end < rows.count && paces[end].likeness == paces[first].likeness &&
                              paces[end].step == paces[first].step;
             end++)
            dx_sample(arena, &alike, paces[end].cost);
        double spread = dx_lower_spread(&alike);
        for (const struct dx_pace *pace = paces + first; pace < paces + end; pace++) {
            double lost = rate(&rating, pace, &alike, alike.count > 4 ? spread : 0);
            if (lost <= worst)
                continue;
            worst = lost;
            *note = ca_format(arena,
                              "In step %d, %s transfers took %.1f ms longer than in other steps; "
                              "nothing shows which member is at fault",
                              pace->step, ca_collective_labels[pace->collective], lost);
        }
    }
    return rating.channels;
}
