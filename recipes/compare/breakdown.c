#include "compare/breakdown.h"

struct compare_figure compare_figure_of(const struct compare_pair *pair)
{
    const struct compare_sum *base = &pair->sides[COMPARE_BASE], *cmp = &pair->sides[COMPARE_CMP];
    return (struct compare_figure){{base->time / 1e6, cmp->time / 1e6}, {base->calls, cmp->calls}};
}

struct compare_figure compare_items(const struct ca_map *pairs, int32_t first, int32_t count)
{
    struct compare_figure sum = {0};
    for (int32_t item = first; item < first + count; item++)
        sum = compare_combine(sum, 1, compare_figure_of(compare_pair_of(pairs, item, NULL, NULL)));
    return sum;
}

struct compare_figure compare_combine(struct compare_figure a, double factor,
                                      struct compare_figure b)
{
    COMPARE_EACH_SIDE (side) {
        a.ms[side] += factor * b.ms[side];
        a.count[side] += factor * b.count[side];
        if (fabs(a.ms[side]) < 5e-7) /* times are whole nanoseconds, so this is rounding */
            a.ms[side] = 0;
    }
    return a;
}

struct compare_figure compare_other_time(const struct ca_map *tops, const struct ca_map *classes)
{
    struct compare_figure other = compare_combine(compare_items(tops, COMPARE_COMPUTING, 1), -1,
                                                  compare_items(classes, 0, COMPARE_UNCLASSIFIED));
    COMPARE_EACH_SIDE (side)
        other.ms[side] = fmax(other.ms[side], 0);
    return other;
}
