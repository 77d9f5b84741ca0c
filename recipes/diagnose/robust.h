/* Statistics that a few faulty ranks cannot move. Unknown values are left out. */
#ifndef RECIPES_DIAGNOSE_ROBUST_H
#define RECIPES_DIAGNOSE_ROBUST_H

#include <clusteran/recipe.h>

#include <stdlib.h>

static inline void dx_sample(struct ca_arena *arena, ca_f64_vec *values, double value)
{
    if (CA_KNOWN(value))
        CA_PUSH(arena, values, value);
}

/* These sort the values, and give unknown for none. */
double dx_median(ca_f64_vec *values);
double dx_lower_median(ca_f64_vec *values);
/* A standard deviation from the lower half alone, which slow outliers cannot widen. */
double dx_lower_spread(ca_f64_vec *values);
/* A standard deviation from the median distance to the median. It overwrites the values. */
double dx_deviation(ca_f64_vec *values);
/* The lower median of sorted values without one that equals `own`; unknown if that is all. */
double dx_median_of_others(const ca_f64_vec *sorted, double own);

/* The same in every process and run, unlike the address of an interned text. */
uint64_t dx_hash_text(const char *text);

static inline uint64_t dx_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U + 1;
    return hash ^ hash >> 29;
}

#define DX_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#define DX_SORT(vec, compare)                                                                      \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

#endif
