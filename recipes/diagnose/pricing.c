/* What each fix wins: alone, after all the others, and with the work spread evenly. */
#include "diagnose/replay.h"
#include "diagnose/verdict.h"

enum {
    MOST_SINGLY = 8,
    MOST_PRICED = MOST_SINGLY + DX_CAUSES,
    MOST_SCENARIOS = 3 * MOST_PRICED + 2
};

struct scenario {
    uint32_t fixed, evened; /* a bit for each candidate */
};

struct plan {
    struct scenario scenarios[MOST_SCENARIOS];
    size_t count;
};

static size_t scenario_of(struct plan *plan, uint32_t fixed, uint32_t evened)
{
    size_t at = 0;
    while (at < plan->count &&
           (plan->scenarios[at].fixed != fixed || plan->scenarios[at].evened != evened))
        at++;
    plan->scenarios[at] = (struct scenario){fixed, evened};
    plan->count += at == plan->count;
    return at;
}

static double *factors_at(struct ca_map *map, struct ca_key key)
{
    double *factors = ca_map_put(map, key);
    for (size_t i = 0; map->added && i < map->value_size / sizeof *factors; i++)
        factors[i] = 1;
    return factors;
}

static void apply_fixes(struct dx_scenarios *scenarios, size_t scenario, const dx_fixes *fixes)
{
    CA_FOR (fix, fixes)
        factors_at(&scenarios->own,
                   CA_KEY(fix->subject, fix->step))[scenario * DX_CLASSES + fix->class] *=
            fix->factor;
}

static struct dx_replay replay_plan(const struct dx_study *study, const struct plan *plan,
                                    const dx_candidates *all)
{
    struct dx_scenarios scenarios = {
        plan->count,
        {study->arena, .value_size = plan->count * DX_CLASSES * sizeof(double)},
        {study->arena, .value_size = plan->count * sizeof(double)}};
    for (size_t k = 0; k < plan->count; k++) {
        for (size_t i = 0; i < all->count; i++) {
            if (plan->scenarios[k].evened >> i & 1)
                apply_fixes(&scenarios, k, &all->items[i]->evening);
            if (!(plan->scenarios[k].fixed >> i & 1))
                continue;
            apply_fixes(&scenarios, k, &all->items[i]->fixes);
            CA_FOR (fix, &all->items[i]->link_fixes)
                factors_at(&scenarios.transfers, CA_KEY(fix->pace->group, fix->pace->pace,
                                                        fix->pace->step))[k] *= fix->factor;
        }
    }
    return dx_run_replay(study, &scenarios);
}

static void find_victims(const struct dx_study *study, struct dx_candidate *candidate,
                         const double *blocked, size_t width, size_t before, size_t after)
{
    candidate->victims.count = 0;
    for (size_t i = 0; i < study->subjects.count; i++) {
        int32_t rank = study->subjects.items[i].about->rank;
        if (blocked[i * width + before] - blocked[i * width + after] >=
                DX_VICTIM_OF_STEP * study->typical_step &&
            !dx_has_rank(&candidate->ranks, rank))
            CA_PUSH(study->arena, &candidate->victims, rank);
    }
}

static void price_by_replay(struct dx_verdict *verdict, const dx_candidates *all)
{
    const struct dx_study *study = verdict->study;
    uint32_t everything = (1U << all->count) - 1;
    struct plan plan = {.count = 1};
    size_t all_fixed = scenario_of(&plan, everything, 0);
    struct {
        size_t alone, others, evened;
    } at[MOST_PRICED];
    for (size_t i = 0; i < all->count; i++) {
        at[i].alone = scenario_of(&plan, 1U << i, 0);
        at[i].others = scenario_of(&plan, everything ^ 1U << i, 0);
        at[i].evened = all->items[i]->evening.count ? scenario_of(&plan, 0, 1U << i) : 0;
    }
    struct dx_replay replay = replay_plan(study, &plan, all);
    for (size_t i = 0; i < all->count; i++) {
        struct dx_candidate *candidate = all->items[i];
        candidate->gain = fmax(replay.step[0] - replay.step[at[i].alone], 0);
        candidate->gain_last = fmax(replay.step[at[i].others] - replay.step[all_fixed], 0);
        candidate->gain_even =
            at[i].evened ? fmax(replay.step[0] - replay.step[at[i].evened], 0) : CA_NULL_REAL;
        find_victims(study, candidate, replay.blocked, plan.count, 0, at[i].alone);
        if (!candidate->victims.count)
            find_victims(study, candidate, replay.blocked, plan.count, at[i].others, all_fixed);
    }
    verdict->gain_of_all = replay.step[0] - replay.step[all_fixed];
    verdict->replay_error = fabs(replay.step[0] / study->mean_step - 1);
    verdict->trail = replay.trail;
    verdict->mismatches = replay.deadlocks;
}

static void price_by_excess(struct dx_verdict *verdict, const dx_candidates *all)
{
    verdict->gain_of_all = 0;
    CA_FOR (candidate, all) {
        (*candidate)->gain = (*candidate)->gain_last =
            fmin((*candidate)->excess, verdict->study->mean_step);
        (*candidate)->gain_even = CA_NULL_REAL;
        (*candidate)->victims.count = 0;
        verdict->gain_of_all = fmax(verdict->gain_of_all, (*candidate)->gain);
    }
}

static int larger_gain_first(const void *left, const void *right)
{
    const struct dx_candidate *a = *(struct dx_candidate *const *)left,
                              *b = *(struct dx_candidate *const *)right;
    if (a->gain != b->gain)
        return DX_ORDER(b->gain, a->gain);
    if (a->excess != b->excess)
        return DX_ORDER(b->excess, a->excess);
    return a->cause != b->cause ? DX_ORDER(a->cause, b->cause)
                                : DX_ORDER(a->ranks.items[0], b->ranks.items[0]);
}

/* The replay's cost grows with its scenarios, so the lesser candidates are priced by cause. */
static void shorten(const struct dx_study *study, dx_candidates *all)
{
    struct dx_candidate *rest[DX_CAUSES] = {0};
    DX_SORT(all, larger_gain_first);
    for (size_t i = MOST_SINGLY; i < all->count; i++) {
        struct dx_candidate **into = &rest[all->items[i]->cause];
        if (*into)
            dx_merge(study, *into, all->items[i]);
        else
            *into = all->items[i];
    }
    dx_sweep(all);
}

/*
 * Drops the candidates that are worth too little. Of several equal faults, each masks the others,
 * so one that wins nothing alone may win much as the last. Returns whether any was dropped.
 */
static bool apply_gate(const struct dx_study *study, dx_candidates *all)
{
    size_t before = all->count;
    CA_FOR (each, all) {
        struct dx_candidate *candidate = *each;
        bool is_weak =
            dx_has_few_steps(study) || (candidate->cause == DX_SLOW_LINK && candidate->is_doubtful);
        candidate->is_gone = fmax(candidate->gain, candidate->gain_last) <
                             (is_weak ? DX_GATE_OF_WEAK : DX_GATE) * study->mean_step;
    }
    dx_sweep(all);
    return all->count < before;
}

void dx_price(struct dx_verdict *verdict, dx_candidates *candidates)
{
    const struct dx_study *study = verdict->study;
    double blocked = dx_typical(study, "transfer") + dx_typical(study, "wait");
    verdict->is_replayed =
        study->has_timelines && (study->subjects.count == 1 ||
                                 dx_typical(study, "unmatched") <= DX_UNMATCHED_SHARE * blocked);
    shorten(study, candidates);
    if (study->has_timelines)
        price_by_replay(verdict, candidates);
    if (!verdict->is_replayed)
        price_by_excess(verdict, candidates);
    if (apply_gate(study, candidates) && candidates->count)
        (verdict->is_replayed ? price_by_replay : price_by_excess)(verdict, candidates);
    DX_SORT(candidates, larger_gain_first);
    verdict->findings = *candidates;
    CA_EACH (dx_group, group, DX_ROWS(dx_group, study))
        verdict->mismatches += study->has_timelines ? (size_t)group->mismatches : 0;
}
