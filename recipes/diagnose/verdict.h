/* The outcome of a diagnosis, and the ways in which it is told. */
#ifndef RECIPES_DIAGNOSE_VERDICT_H
#define RECIPES_DIAGNOSE_VERDICT_H

#include "common/diagnosis.h"
#include "diagnose/candidates.h"
#include "diagnose/examine.h"

/* A cost that all ranks share. */
struct dx_bottleneck {
    struct bottleneck row;
    bool is_bound;
    bool is_on_host, has_stacks; /* recording stacks adds to a cost on the host */
};

/* The outcome for the steps of one phase. */
struct dx_verdict {
    const struct dx_study *study;
    dx_candidates findings;                   /* the largest gain first */
    CA_VEC(struct dx_bottleneck) bottlenecks; /* likewise */
    const struct dx_rank_cost *hidden;        /* the largest that the others hide; may be NULL */
    double gain_of_all;                       /* of both; ms a step */
    bool is_replayed;    /* otherwise a gain is the excess, which is an upper bound */
    double replay_error; /* of the step as it was, as a share */
    size_t mismatches;
    struct dx_path path_end;
    CA_VEC(struct critical_run) path;
    size_t focus; /* the step that the charts and the chain of waits show */
};

/* One for each phase; first the one that takes the most time. */
typedef CA_VEC(struct dx_verdict) dx_verdicts;

/* Replays the candidates, and keeps as findings those whose fix is worth enough. */
void dx_estimate_gains(struct dx_verdict *verdict, dx_candidates *candidates);
/* Makes a scenario fix a candidate. */
void dx_apply_candidate(struct dx_scenarios *scenarios, size_t scenario,
                        const struct dx_candidate *candidate);
/* Gives slow hosts their finer cause, and drops those that are no slower than their peers. */
void dx_refine_slow_hosts(const struct dx_study *study, dx_candidates *all);
/* Once the findings are known: fills `bottlenecks`. */
void dx_find_bottlenecks(struct dx_verdict *verdict);
/* Fills `path` and `focus`, and emits DiagnosisRankStep and DiagnosisCriticalPath. */
void dx_emit_details(struct dx_verdict *verdict);
/* The first rank of the first finding, or else the first of all. */
const struct dx_rank *dx_rank_in_focus(const struct dx_verdict *verdict);
void dx_say_charts(const struct dx_verdict *verdict);
/* Emits the tables Diagnosis and Bottleneck, and says the verdict. */
void dx_report(const dx_verdicts *verdicts);
/* doubts.c. Why a straggler might have gone unseen, as the end of a sentence; NULL if none could.
 */
const char *dx_why_cannot_judge(const struct dx_verdict *verdict);
/* Whether much of the step may be waiting for ranks that were not read. */
bool dx_waits_for_absent_ranks(const struct dx_study *study);
/* Those that launch work on a device, and have no kernel. */
ca_i32_vec dx_ranks_without_kernels(const struct dx_study *study);
/* What seems to be waiting for absent ranks, in ms a step, of the group that has the most. */
double dx_unexplained_time(const struct dx_study *study);

/* Keeps a note, if there is one, for other recipes, and returns it. */
const char *dx_share_note(struct ca_job *job, const char *text, bool cannot_judge);
/* The lines before and after the findings. */
void dx_say_steps(const dx_verdicts *verdicts);
void dx_say_if_ranks_are_alike(const dx_verdicts *verdicts);
void dx_say_no_finding(const dx_verdicts *verdicts);
void dx_say_notes(const dx_verdicts *verdicts);

/* "step", or for a server such as "decode step". */
const char *dx_step_word(const struct dx_study *study);

/* Idle time that is the host's, besides collections and the loader; unknown without launches. */
static inline double dx_host_idle_us(const struct step_budget *budget)
{
    return budget->idle_allocator_us + budget->idle_sync_us + budget->idle_launching_us +
           budget->idle_host_work_us;
}

#endif
