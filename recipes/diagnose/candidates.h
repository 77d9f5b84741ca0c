/* A candidate is a suspected fault with the change that would fix it. The replay then prices it. */
#ifndef RECIPES_DIAGNOSE_CANDIDATES_H
#define RECIPES_DIAGNOSE_CANDIDATES_H

#include "diagnose/study.h"

enum dx_cause {
    DX_SLOW_COMPUTE,
    DX_SLOW_HOST,
    DX_DATALOADER,
    DX_GC_PAUSES,
    DX_SLOW_LINK,
    DX_STAGE_IMBALANCE,
    DX_LOAD_IMBALANCE,
    DX_SLOW_NODE,
    DX_CAUSES,
};

extern const char *const dx_cause_names[DX_CAUSES];

/* Scales one class of a rank's own time in one step. */
struct dx_fix {
    const struct dx_subject *subject;
    size_t step;
    enum dx_class class;
    double factor;
};

/* Scales the transfers of one row of dx_pace. */
struct dx_link_fix {
    const struct dx_pace *pace;
    double factor;
};

typedef CA_VEC(struct dx_fix) dx_fixes;

struct dx_candidate {
    enum dx_cause cause;
    enum dx_class class;
    ca_i32_vec ranks; /* ascending */
    bool *hit;        /* by step */
    dx_fixes fixes;
    dx_fixes evening; /* for an imbalance: spreads the work instead */
    CA_VEC(struct dx_link_fix) link_fixes;
    double excess;   /* mean ms a step, on its worst rank */
    double strength; /* the excess over its threshold */
    bool is_doubtful, is_gone;
    const char *evidence;
    double gain, gain_last, gain_even; /* ms a step */
    ca_i32_vec victims;
};

typedef CA_VEC(struct dx_candidate *) dx_candidates;

struct dx_candidate *dx_new_candidate(const struct dx_study *study, dx_candidates *all,
                                      enum dx_cause cause, enum dx_class class);
/* Accuses a rank of the time over `due` ms in a step. Ranks must come in ascending order. */
void dx_accuse(const struct dx_study *study, struct dx_candidate *candidate,
               const struct dx_subject *subject, size_t step, double due);
/* Moves one candidate into another. dx_sweep() then takes it off the list. */
void dx_merge(const struct dx_study *study, struct dx_candidate *into, struct dx_candidate *from);
void dx_sweep(dx_candidates *all);
/* Adds a clause to the evidence. */
CA_PRINTF(3, 4)
void dx_testify(const struct dx_study *study, struct dx_candidate *candidate, const char *format,
                ...);

size_t dx_hit_count(const struct dx_study *study, const struct dx_candidate *candidate);
/* The host of all its ranks, or NULL. */
const char *dx_host_of(const struct dx_study *study, const struct dx_candidate *candidate);
bool dx_has_rank(const ca_i32_vec *ascending, int32_t rank);
/* Fills `evening` so that, in each step, these ranks all compute for their mean. */
void dx_even_out(const struct dx_study *study, struct dx_candidate *candidate,
                 const dx_subjects *among);

/* For an imbalance: scales the transfers among its ranks down to what like groups move. */
void dx_fix_extra_traffic(const struct dx_study *study, struct dx_candidate *candidate);

/* The tests, in the order in which they run. */
void dx_test_ranks(const struct dx_study *study, dx_candidates *all);
void dx_test_roles(const struct dx_study *study, dx_candidates *all);
void dx_consolidate(const struct dx_study *study, dx_candidates *all);
/* Returns a note on slow transfers that nobody can be accused of, or NULL. */
const char *dx_test_links(const struct dx_study *study, dx_candidates *all);

/* Whether a rank's excess of compute is its speed or its work; it sets the cause and testifies. */
void dx_explain_compute(const struct dx_study *study, struct dx_candidate *candidate,
                        const struct dx_subject *subject);
/* Adds up to `most` of these ranks, evenly spread, leaving out those with a lasting excess. */
void dx_sample_ranks(const struct dx_study *study, dx_ranks *sample, const dx_subjects *from,
                     const struct dx_subject *except, size_t most);
void dx_testify_speed(const struct dx_study *study, struct dx_candidate *candidate,
                      const struct dx_contrast *contrast);
void dx_testify_work(const struct dx_study *study, struct dx_candidate *candidate,
                     const struct dx_contrast *contrast);
void dx_explain_idle(const struct dx_study *study, struct dx_candidate *candidate,
                     const struct dx_subject *subject);

#endif
