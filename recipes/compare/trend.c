/* How much a figure changed, and whether that is enough to matter. */
#include "compare/comparison.h"

double compare_ratio(double base, double cmp)
{
    if (base == 0)
        return cmp == 0 ? 1 : (double)INFINITY;
    return cmp / base;
}

static struct compare_trend trend_of(const struct comparison *both, double base, double cmp,
                                     bool per_step, double least)
{
    if (per_step) {
        base /= both->runs[COMPARE_BASE].whole_steps;
        cmp /= both->runs[COMPARE_CMP].whole_steps;
    }
    double percent = 100 * (compare_ratio(base, cmp) - 1);
    bool matters = cmp != base && fabs(cmp - base) >= least && fabs(percent) >= both->least_percent;
    return (struct compare_trend){cmp - base, isfinite(percent) ? percent : CA_NULL_REAL,
                                  !matters     ? NULL
                                  : cmp > base ? CA_WORDS("worse")
                                               : CA_WORDS("better")};
}

struct compare_trend compare_time_trend(const struct comparison *both, double base, double cmp,
                                        bool per_step)
{
    return trend_of(both, base, cmp, per_step, both->least_ms);
}

struct compare_trend compare_named_trend(const struct comparison *both, double base, double cmp)
{
    struct compare_trend trend = compare_time_trend(both, base, cmp, true);
    if (compare_chips_differ(both) && (base == 0 || cmp == 0))
        trend.word = NULL;
    return trend;
}

struct compare_trend compare_size_trend(const struct comparison *both, double base, double cmp,
                                        bool per_step)
{
    return trend_of(both, base, cmp, per_step, COMPARE_LEAST_MB);
}
