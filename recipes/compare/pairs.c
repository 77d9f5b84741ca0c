/* Reading the sums of both runs, key by key. */
#include "compare/comparison.h"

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
