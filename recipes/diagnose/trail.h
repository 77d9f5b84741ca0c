/*
 * The critical path, built forwards. Whatever has a time in the replay has a trail: the chain of
 * work that set that time. Trails share their past, and a past that nothing leads to is reused.
 */
#ifndef RECIPES_DIAGNOSE_TRAIL_H
#define RECIPES_DIAGNOSE_TRAIL_H

#include "diagnose/profile.h"

/* The trail's latest stretch, which lies on one rank. */
struct dx_trail {
    struct dx_leg *before;
    int32_t rank, step;
    int32_t released_by; /* unknown unless it came from another rank */
    uint64_t via;        /* the group in which it did */
    ca_ns start, end;
    float own[DX_CLASSES], transfer; /* ns */
};

struct dx_leg {
    struct dx_trail trail;
    size_t users;
};

struct dx_trails {
    struct ca_arena *arena;
    struct dx_leg *unused;
    size_t legs_in_use;
};

void dx_drop_trail(struct dx_trails *trails, struct dx_trail *trail);
void dx_copy_trail(struct dx_trails *trails, struct dx_trail *to, const struct dx_trail *from);
/* Ends the latest stretch and begins an empty one on the same rank. */
void dx_cut_trail(struct dx_trails *trails, struct dx_trail *trail);

#endif
