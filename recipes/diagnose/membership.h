/* A rank's place in the job: its groups and its pipeline stage. */
#ifndef RECIPES_DIAGNOSE_MEMBERSHIP_H
#define RECIPES_DIAGNOSE_MEMBERSHIP_H

#include "diagnose/activity.h"

/* Fills `stage`, `pipeline` and `world` from what the capture states. */
void dx_place_rank(struct ca_job *job, const struct ca_rank *rank, struct dx_rank *about);
/* Emits the rank's rows of dx_member, names the groups in its events, and fills in its habits. */
void dx_join_groups(struct ca_job *job, const struct dx_activity *activity, struct dx_event *events,
                    struct dx_rank *about);

static inline uint64_t dx_group_id(const char *group_name, bool is_p2p)
{
    return dx_mix(dx_hash_text(group_name), is_p2p);
}

#endif
