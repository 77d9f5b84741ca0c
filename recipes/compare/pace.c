/*
 * Captures without step markers need not hold the same amount of work. If nearly all kernels were
 * launched more or less often by one factor, that factor is the ratio of the work.
 */
#include "compare/comparison.h"

#define SAMPLE_COLUMNS(COL)                                                                        \
    COL(f64, ratio, "Launches of one type of kernel, over those in the base")                      \
    COL(f64, time, "Its time in the base")
CA_TABLE(sample, SAMPLE_COLUMNS);

enum { FEWEST_TYPES = 5 };
static const double AGREEMENT = 0.05, LEAST_SHARE = 0.8, SAME = 0.02;

/* The median by time of the ratios, or 1 if they do not agree. */
static double ratio_of_work(const struct comparison *both)
{
    struct ca_map types = compare_pairs(both, COMPARE_STEP_KERNELS);
    CA_VEC(struct sample) samples = {0};
    double devices =
        (double)both->runs[COMPARE_BASE].traced.devices / both->runs[COMPARE_CMP].traced.devices;
    double all = 0, below = 0, agreeing = 0, median = 1;
    CA_MAP_EACH (struct compare_pair, type, &types) {
        const struct compare_sum *base = &type->sides[COMPARE_BASE],
                                 *cmp = &type->sides[COMPARE_CMP];
        if (base->calls > 0 && cmp->calls > 0)
            CA_PUSH(both->arena, &samples,
                    (struct sample){cmp->calls / base->calls * devices, base->time});
        all += base->time;
    }
    ca_sort_rows(&sample_table, samples.items, samples.count, "ratio");
    CA_FOR (sample, &samples) {
        median = below < all / 2 ? sample->ratio : median;
        below += sample->time;
    }
    size_t count = 0;
    CA_FOR (sample, &samples) {
        bool agrees = fabs(sample->ratio / median - 1) <= AGREEMENT;
        agreeing += agrees ? sample->time : 0;
        count += agrees;
    }
    return count >= FEWEST_TYPES && agreeing >= LEAST_SHARE * all ? median : 1;
}

/* More work may itself be the regression, so only captures of equal length are scaled. */
void compare_find_pace(struct comparison *both)
{
    double ratio = ratio_of_work(both), lengths[COMPARE_SIDES] = {0};
    CA_EACH (compare_sum, whole, compare_topic_rows(both, COMPARE_STEPS))
        lengths[whole->side] = whole->time / whole->ranks;
    double growth = compare_ratio(lengths[COMPARE_BASE], lengths[COMPARE_CMP]);
    if (fabs(ratio - 1) <= SAME) {
        compare_note(both, "Steps",
                     "Neither run has step markers, so each counts as one step from its first "
                     "kernel to its last. That is fair only if both hold the same amount of work.");
    } else if (fabs(growth - 1) <= SAME) {
        both->runs[COMPARE_CMP].work = ratio;
        compare_note(both, "Steps",
                     "Neither run has step markers. The summary and the figures per step are for "
                     "the work of the whole base capture; the totals are as recorded.");
    } else {
        compare_note(
            both, "Steps",
            "Neither run has step markers, so each counts as one step. The comparison run launches "
            "its kernels %.2f times as often; for equal work, its time would differ by %+.1f%%.",
            ratio, 100 * (growth / ratio - 1));
    }
}
