/* What each fix wins: alone, after all the others, and with the work spread evenly. */
#include "diagnose/verdict.h"

enum {
    MOST_SINGLY = 8,
    MOST_ESTIMATED = MOST_SINGLY + DX_CAUSES,
    MOST_SCENARIOS = 3 * MOST_ESTIMATED + 2
};

struct scenario {
    uint32_t fixed, rebalanced; /* a bit for each candidate */
};

struct plan {
    struct scenario scenarios[MOST_SCENARIOS];
    size_t count;
};

static size_t scenario_of(struct plan *plan, uint32_t fixed, uint32_t rebalanced)
{
    size_t at = 0;
    while (at < plan->count &&
           (plan->scenarios[at].fixed != fixed || plan->scenarios[at].rebalanced != rebalanced))
        at++;
    plan->scenarios[at] = (struct scenario){fixed, rebalanced};
    plan->count += at == plan->count;
    return at;
}

static void apply_fixes(struct dx_scenarios *scenarios, size_t scenario, const dx_fixes *fixes)
{
    CA_FOR (fix, fixes)
        dx_own_factors(scenarios, fix->rank, fix->step, scenario)[fix->category] *= fix->factor;
}

void dx_apply_candidate(struct dx_scenarios *scenarios, size_t scenario,
                        const struct dx_candidate *candidate)
{
    apply_fixes(scenarios, scenario, &candidate->fixes);
    CA_FOR (fix, &candidate->link_fixes)
        dx_rate_factors(scenarios, fix->rate)[scenario] *= fix->factor;
}

static struct dx_replay replay_plan(const struct dx_study *study, const struct plan *plan,
                                    const dx_candidates *all)
{
    struct dx_scenarios scenarios = dx_new_scenarios(study->arena, plan->count);
    scenarios.wants_path = true;
    for (size_t k = 0; k < plan->count; k++) {
        for (size_t i = 0; i < all->count; i++) {
            if (plan->scenarios[k].rebalanced >> i & 1)
                apply_fixes(&scenarios, k, &all->items[i]->rebalancing);
            if (plan->scenarios[k].fixed >> i & 1)
                dx_apply_candidate(&scenarios, k, all->items[i]);
        }
    }
    return dx_run_replay(study, &scenarios);
}

static void find_victims(const struct dx_study *study, struct dx_candidate *candidate,
                         const double *blocked, size_t width, size_t before, size_t after)
{
    candidate->victims.count = 0;
    for (size_t i = 0; i < study->ranks.count; i++) {
        int32_t rank = study->ranks.items[i].id;
        if (blocked[i * width + before] - blocked[i * width + after] >=
                DX_VICTIM_OF_STEP * study->typical_step &&
            !dx_has_rank(&candidate->ranks, rank))
            CA_PUSH(study->arena, &candidate->victims, rank);
    }
}

/* The figure that the replay should reproduce: the median over the ranks of their mean step. */
static double measured_step(const struct dx_study *study)
{
    ca_f64_vec means = {0};
    CA_FOR (rank, &study->ranks)
        dx_sample(study->arena, &means, dx_mean_of(study, rank, "step_ms"));
    return ca_median(&means);
}

static void estimate_by_replay(struct dx_verdict *verdict, const dx_candidates *all)
{
    const struct dx_study *study = verdict->study;
    uint32_t everything = (1U << all->count) - 1;
    struct plan plan = {.count = 1};
    size_t all_fixed = scenario_of(&plan, everything, 0);
    struct {
        size_t alone, others, rebalanced;
    } at[MOST_ESTIMATED];
    for (size_t i = 0; i < all->count; i++) {
        at[i].alone = scenario_of(&plan, 1U << i, 0);
        at[i].others = scenario_of(&plan, everything ^ 1U << i, 0);
        at[i].rebalanced = all->items[i]->rebalancing.count ? scenario_of(&plan, 0, 1U << i) : 0;
    }
    struct dx_replay replay = replay_plan(study, &plan, all);
    for (size_t i = 0; i < all->count; i++) {
        struct dx_candidate *candidate = all->items[i];
        candidate->gain = fmax(replay.step[0] - replay.step[at[i].alone], 0);
        candidate->gain_last = fmax(replay.step[at[i].others] - replay.step[all_fixed], 0);
        candidate->gain_rebalanced = at[i].rebalanced
                                         ? fmax(replay.step[0] - replay.step[at[i].rebalanced], 0)
                                         : CA_NULL_REAL;
        find_victims(study, candidate, replay.blocked, plan.count, 0, at[i].alone);
        if (!candidate->victims.count)
            find_victims(study, candidate, replay.blocked, plan.count, at[i].others, all_fixed);
    }
    verdict->gain_of_all = replay.step[0] - replay.step[all_fixed];
    verdict->replay_error = fabs(replay.step[0] / measured_step(study) - 1);
    verdict->path_end = replay.path;
    verdict->mismatches = replay.deadlocks;
}

/* The most that spreading the work takes off any rank, in ms a step; unknown without such a plan.
 */
static double most_relief(const struct dx_study *study, const dx_fixes *rebalancing)
{
    struct ca_map by_rank = CA_MAP(study->arena, double);
    double most = CA_NULL_REAL;
    CA_FOR (fix, rebalancing)
        *(double *)ca_map_put(&by_rank, CA_KEY(fix->rank)) +=
            ca_or_zero(dx_own(fix->rank, fix->step, fix->category)) * (1 - fix->factor);
    CA_MAP_EACH (double, relief, &by_rank)
        most = fmax(most, *relief / (double)study->steps.count);
    return most;
}

static void estimate_by_excess(struct dx_verdict *verdict, const dx_candidates *all)
{
    verdict->gain_of_all = 0;
    CA_FOR (candidate, all) {
        (*candidate)->gain = (*candidate)->gain_last =
            fmin((*candidate)->excess, verdict->study->mean_step);
        double relief = most_relief(verdict->study, &(*candidate)->rebalancing);
        (*candidate)->gain_rebalanced =
            relief > 0 ? fmin(relief, (*candidate)->gain) : CA_NULL_REAL;
        (*candidate)->victims.count = 0;
        verdict->gain_of_all = fmax(verdict->gain_of_all, (*candidate)->gain);
    }
}

static int larger_gain_first(const void *left, const void *right)
{
    const struct dx_candidate *a = *(struct dx_candidate *const *)left,
                              *b = *(struct dx_candidate *const *)right;
    if (a->gain != b->gain)
        return CA_ORDER(b->gain, a->gain);
    if (a->excess != b->excess)
        return CA_ORDER(b->excess, a->excess);
    return a->cause != b->cause ? CA_ORDER(a->cause, b->cause)
                                : CA_ORDER(a->ranks.items[0], b->ranks.items[0]);
}

/* The replay's cost grows with its scenarios, so the lesser candidates are estimated together, by
 * cause. */
static void shorten(const struct dx_study *study, dx_candidates *all)
{
    struct dx_candidate *rest[DX_CAUSES] = {0};
    CA_SORT(all, larger_gain_first);
    for (size_t i = MOST_SINGLY; i < all->count; i++) {
        struct dx_candidate **into = &rest[all->items[i]->cause];
        if (*into)
            dx_merge(study, *into, all->items[i]);
        else
            *into = all->items[i];
    }
    dx_remove_dropped(all);
}

/*
 * Drops the candidates that are worth too little. Of several equal faults, each masks the others,
 * so one that wins nothing alone may win much as the last. Returns whether any was dropped.
 */
static bool drop_small_gains(const struct dx_study *study, dx_candidates *all)
{
    size_t before = all->count;
    CA_FOR (each, all) {
        struct dx_candidate *candidate = *each;
        bool is_weak =
            dx_has_few_steps(study) || (candidate->cause == DX_SLOW_LINK && candidate->is_doubtful);
        candidate->is_dropped = fmax(candidate->gain, candidate->gain_last) <
                                (is_weak ? DX_LEAST_WEAK_GAIN : DX_LEAST_GAIN) * study->mean_step;
    }
    dx_remove_dropped(all);
    return all->count < before;
}

void dx_estimate_gains(struct dx_verdict *verdict, dx_candidates *candidates)
{
    const struct dx_study *study = verdict->study;
    verdict->is_replayed = dx_can_replay(study);
    shorten(study, candidates);
    if (study->has_timelines)
        estimate_by_replay(verdict, candidates);
    if (!verdict->is_replayed)
        estimate_by_excess(verdict, candidates);
    if (drop_small_gains(study, candidates) && candidates->count)
        (verdict->is_replayed ? estimate_by_replay : estimate_by_excess)(verdict, candidates);
    CA_SORT(candidates, larger_gain_first);
    verdict->findings = *candidates;
    CA_EACH (dx_group, group, DX_ROWS(dx_group, study))
        verdict->mismatches += study->has_timelines ? (size_t)group->mismatches : 0;
}
