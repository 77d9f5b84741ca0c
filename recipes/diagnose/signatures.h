/* Kinds of work, by name and shapes: they tell a slow device from one that has more to do. */
#ifndef RECIPES_DIAGNOSE_SIGNATURES_H
#define RECIPES_DIAGNOSE_SIGNATURES_H

#include "diagnose/activity.h"

/* Fills a rank's `signatures` and `has_shapes`, and each step's `volume` and `uneven`. */
void dx_sign_work(struct ca_job *job, const struct dx_activity *activity, struct dx_rank *about,
                  struct dx_step *steps);

typedef CA_VEC(const struct dx_rank *) dx_ranks;

/* One rank's work against that of others. */
struct dx_contrast {
    double slowness;     /* of the work that they share, less that which depends on the data */
    double typical;      /* the median of those signatures' ratios */
    double shared;       /* that work's share of the rank's */
    const char *slowest; /* the signature that loses most time by its speed */
    double slowest_ratio;
    const char *extra;            /* the name that has most time over the others' */
    double extra_ms, extra_calls; /* a step */
};

struct dx_contrast dx_contrast_work(struct ca_job *job, const struct dx_rank *rank,
                                    const dx_ranks *others);

#endif
