/* One run as the diagnosis sees it: ranks in roles, and their own time in the steps they share. */
#ifndef RECIPES_DIAGNOSE_STUDY_H
#define RECIPES_DIAGNOSE_STUDY_H

#include "diagnose/signatures.h"
#include "diagnose/thresholds.h"

struct dx_subject {
    const struct dx_rank *about;
    const struct dx_program *program; /* NULL with summaries only */
    const struct dx_step **steps;     /* by position in the study's; NULL where it has none */
    int32_t stage, pipeline;          /* stated or inferred, or unknown */
    size_t role;
    bool is_outpaced;        /* its compute sets no standard: a faster minority of its peers does */
    bool has_lasting_excess; /* of compute over its peers */
};

typedef CA_VEC(struct dx_subject *) dx_subjects;

/* Ranks that should be equally busy. */
struct dx_role {
    dx_subjects peers;
    int32_t stage;
    double (*level)[DX_CLASSES]; /* by step: the peers' lower median, in ms */
};

struct dx_study {
    struct ca_job *job;
    struct ca_arena *arena;
    bool is_baseline;
    const struct dx_study *baseline;
    CA_VEC(struct dx_subject) subjects; /* in order of rank */
    struct ca_map by_rank;              /* to a struct dx_subject * */
    CA_VEC(struct dx_role) roles;
    ca_i32_vec steps;      /* their numbers, ascending */
    struct ca_map by_step; /* to a size_t */
    size_t world, host_count;
    bool has_timelines;
    double typical_step, mean_step; /* ms */
    double z;                       /* deviations that the largest harmless value may reach */
};

/* Reads the tables of diagnose_profile. It has no subjects if nothing can be judged. */
struct dx_study *dx_open_study(struct ca_job *job, bool is_baseline);
struct ca_rows dx_rows(const struct dx_study *study, const struct ca_table *table);
#define DX_ROWS(row, study) dx_rows(study, &row##_table)

/* NULL for a rank that is not in the study. */
struct dx_subject *dx_subject_of(const struct dx_study *study, int32_t rank);
/* The position of a step number, or NULL. */
const size_t *dx_step_at(const struct dx_study *study, int32_t number);

/* Milliseconds; unknown if the rank lacks the step. DX_CLASSES stands for their sum. */
double dx_own(const struct dx_subject *subject, size_t step, enum dx_class class);
/* A column of dx_step, averaged over a rank's steps; and the median of that over all ranks. */
double dx_mean_of(const struct dx_study *study, const struct dx_subject *subject,
                  const char *column);
double dx_typical(const struct dx_study *study, const char *column);
/* A role's level, as the median over the steps. */
double dx_usual_level(const struct dx_study *study, const struct dx_role *role,
                      enum dx_class class);

static inline bool dx_sets_standard(const struct dx_subject *subject, enum dx_class class)
{
    return !subject->is_outpaced || (class != DX_COMPUTE && class != DX_CLASSES);
}

static inline bool dx_has_few_steps(const struct dx_study *study)
{
    return study->steps.count < DX_ENOUGH_STEPS;
}

static inline bool dx_is_complete(const struct dx_study *study)
{
    return study->subjects.count >= study->world;
}

#endif
