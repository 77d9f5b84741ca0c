/* Pairing the items of two sequences. */
#ifndef RECIPES_COMPARE_ALIGN_H
#define RECIPES_COMPARE_ALIGN_H

#include <clusteran/memory.h>

struct compare_token {
    uint64_t key;     /* only tokens with equal keys are paired */
    int32_t id;       /* the caller's; not negative */
    int32_t step;     /* or unknown */
    bool is_backward; /* on the thread of the backward pass */
};

typedef CA_VEC(struct compare_token) compare_tokens;

/* The ids of the base's and the other run's token; -1 for a side that has none. */
struct compare_match {
    int32_t ids[2];
};

typedef CA_VEC(struct compare_match) compare_matches;

/*
 * Every token once, in order. The k-th step goes with the k-th step, and within it each forward
 * or backward stretch with its counterpart. Stretches are aligned as by Python's difflib: the
 * longest common run first, the earliest on a tie, and then what lies on either side of it.
 */
compare_matches compare_align(struct ca_arena *arena, const compare_tokens sides[2]);

#endif
