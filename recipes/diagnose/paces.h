/* How fast one group moved its data, by its transfers and by Ascend's record of each link. */
#ifndef RECIPES_DIAGNOSE_PACES_H
#define RECIPES_DIAGNOSE_PACES_H

#include "diagnose/match.h"

struct dx_pacing {
    const struct dx_matching *matching;
    uint64_t group;
    struct ca_map paces;
};

struct dx_pacing dx_begin_pacing(const struct dx_matching *matching, uint64_t group);
/* Counts a complete instance. Returns the `pace` of its events; 0 if it is too small to tell. */
uint32_t dx_add_pace(struct dx_pacing *pacing, const struct dx_instance *instance, int64_t bytes,
                     ca_ns transfer);
/* Emits dx_pace, dx_link and dx_bandwidth. */
void dx_emit_paces(struct ca_job *job, const struct dx_pacing *pacing);

#endif
