/* Adding up the ranks' shares, and reading the sums of both runs key by key. */
#include "compare/comparison.h"

struct ca_rows compare_model_rows(struct ca_job *job, enum compare_side side,
                                  const struct ca_table *table)
{
    return side == COMPARE_BASE ? ca_baseline_rows(job, table) : ca_job_rows(job, table);
}

bool compare_index_model(struct ca_job *job)
{
    struct comparison *both = ca_state(job);
    both->left_out = CA_MAP(ca_run_arena(job), bool);
    both->groups = CA_MAP(ca_run_arena(job), struct group_budget);
    COMPARE_EACH_SIDE (side) {
        CA_EACH (step_budget, step, compare_model_rows(job, side, &step_budget_table))
            if (!step->in_means)
                ca_map_put(&both->left_out, CA_KEY(side, step->rank, step->step));
        CA_EACH (group_budget, group, compare_model_rows(job, side, &group_budget_table))
            *(struct group_budget *)ca_map_put(
                &both->groups, CA_KEY(side, group->rank, group->group_name)) = *group;
    }
    return true;
}

/* A group's wait and transfer take all ranks to work out, so its shares came without them. */
static double time_of(const struct comparison *both, const struct compare_share *share)
{
    bool is_wait = share->item == COMPARE_GROUP_WAIT;
    if (share->topic != COMPARE_GROUPS || !(is_wait || share->item == COMPARE_GROUP_TRANSFER))
        return share->time;
    const struct group_budget *group =
        ca_map_get(&both->groups, CA_KEY(share->side, share->rank, share->group_name));
    return group ? 1e3 * (is_wait ? group->wait_us : group->transfer_us) : CA_NULL_REAL;
}

bool compare_add_shares(struct ca_job *job, const struct ca_group *group)
{
    const struct comparison *both = ca_state(job);
    struct compare_share sum = *CA_FIRST(compare_share, group);
    sum.calls = sum.time = sum.extra = sum.flops = sum.bytes = sum.counted = sum.unread = sum.size =
        0;
    bool has_any = false;
    CA_EACH (compare_share, share, group) {
        if (compare_is_of_steps(share->topic) &&
            ca_map_get(&both->left_out, CA_KEY(share->side, share->rank, share->step)))
            continue;
        has_any = true;
        sum.calls += share->calls;
        sum.time += time_of(both, share);
        sum.extra += share->extra;
        sum.flops += share->flops;
        sum.bytes += share->bytes;
        sum.counted += share->counted;
        sum.unread += share->unread;
        sum.size += share->size;
        sum.least = fmin(sum.least, share->least);
        sum.most = fmax(sum.most, share->most);
    }
    if (has_any)
        ca_emit(job, &compare_sum_table, &sum);
    return true;
}

struct ca_rows compare_topic_rows(const struct comparison *both, enum compare_topic topic)
{
    struct ca_rows own = {.row_size = sizeof(struct compare_sum)};
    CA_EACH (compare_sum, sum, both->job)
        if (sum->topic == (int32_t)topic && !own.count++)
            own.data = sum;
    return own;
}

struct ca_map compare_pairs(const struct comparison *both, enum compare_topic topic)
{
    struct ca_map pairs = CA_MAP(both->arena, struct compare_pair);
    CA_EACH (compare_sum, sum, compare_topic_rows(both, topic)) {
        struct compare_pair *pair = ca_map_put(&pairs, CA_KEY(sum->item, sum->name, sum->detail));
        if (pairs.added)
            *pair = (struct compare_pair){sum->item, sum->name, sum->detail};
        struct compare_sum *mean = &pair->sides[sum->side];
        double ranks = (double)both->runs[sum->side].ranks;
        *mean = *sum;
        mean->calls /= ranks;
        mean->time /= ranks;
        mean->extra /= ranks;
    }
    return pairs;
}

const struct compare_pair *compare_pair_of(const struct ca_map *pairs, int32_t item, ca_str name,
                                           ca_str detail)
{
    static const struct compare_pair none;
    const struct compare_pair *pair = ca_map_get(pairs, CA_KEY(item, name, detail));
    return pair ? pair : &none;
}
