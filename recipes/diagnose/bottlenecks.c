/* The costs that all ranks share: what the examined ranks show, priced for the whole job. */
#include "diagnose/causes/cause.h"
#include "diagnose/examine.h"
#include "diagnose/verdict.h"

/* One cost, as the typical ranks have it. */
struct shared {
    dx_effects effects;
    const struct dx_rank_cost *largest;
    double gain;
};

struct pricing {
    struct dx_verdict *verdict;
    ca_i32_vec examined;
    struct ca_map costs; /* to a struct shared */
    dx_effects together;
};

static bool blames_host(const struct dx_candidate *finding)
{
    return finding->category == DX_HOST &&
           (finding->cause == DX_SLOW_HOST || finding->cause == DX_SLOW_NODE);
}

static bool is_rare(const struct dx_study *study, const struct dx_candidate *finding)
{
    return 2 * dx_hit_count(study, finding) < study->steps.count;
}

/* Whether one long gap of the rank is most of what a finding costs in the few steps that it hits.
 */
static bool is_rare_stall(const struct dx_study *study, const struct dx_candidate *finding,
                          int32_t rank)
{
    double per_hit =
        finding->excess * (double)study->steps.count / (double)dx_hit_count(study, finding);
    return is_rare(study, finding) && ca_ms(dx_rank_of(study, rank)->profile->stall) > per_hit / 2;
}

/* A rank that stalls only now and then still shows what its host costs in every step. */
static bool is_blamed_for_host(const struct dx_verdict *verdict, int32_t rank)
{
    CA_FOR (finding, &verdict->findings)
        if (blames_host(*finding) && dx_has_rank(&(*finding)->ranks, rank) &&
            !is_rare(verdict->study, *finding))
            return true;
    return false;
}

static bool is_on_host(const struct dx_rank_cost *row)
{
    return row->scenario != DX_ALL_COSTS && dx_shared_causes[row->scenario]->is_on_host;
}

/* What the same fix wins on the typical peer of a row's rank; 0 if that is the rank itself. */
static double usual_gain(const struct dx_study *study, const struct dx_rank_cost *row)
{
    CA_EACH (dx_rank_cost, other, study->job) {
        const struct dx_rank *peer = dx_rank_of(study, other->rank);
        if (other->is_typical && other != row && other->phase == row->phase &&
            other->scenario == row->scenario && peer &&
            peer->peer_set == dx_rank_of(study, row->rank)->peer_set)
            return other->gain;
    }
    return 0;
}

/*
 * The cause on the host that most sets a candidate's ranks apart, or of a rare stall the one that
 * lasts longest at a time. NULL if none of the ranks is examined.
 */
static const struct dx_rank_cost *finer_cause(const struct dx_study *study,
                                              const struct dx_candidate *candidate)
{
    const struct dx_rank_cost *best = NULL;
    double most = -INFINITY;
    CA_EACH (dx_rank_cost, row, study->job) {
        if (row->phase != study->phase || !is_on_host(row) ||
            !dx_has_rank(&candidate->ranks, row->rank))
            continue;
        double excess = is_rare_stall(study, candidate, row->rank)
                            ? row->longest
                            : row->gain - usual_gain(study, row);
        if (excess > most) {
            best = row;
            most = excess;
        }
    }
    return best;
}

/* By how much longer a rank takes to launch a step than its typical peer, or else than any stage.
 */
static double extra_dispatch(const struct dx_study *study, int32_t id)
{
    double own = CA_NULL_REAL, usual = CA_NULL_REAL, elsewhere = CA_NULL_REAL;
    CA_EACH (dx_rank_cost, row, study->job) {
        const struct dx_rank *rank = dx_rank_of(study, row->rank);
        if (row->phase != study->phase || row->scenario != DX_ALL_COSTS || !rank)
            continue;
        if (rank->id == id)
            own = row->dispatch;
        else if (row->is_typical && rank->peer_set == dx_rank_of(study, id)->peer_set)
            usual = row->dispatch;
        else if (row->is_typical)
            elsewhere = fmax(elsewhere, row->dispatch);
    }
    return own - (CA_KNOWN(usual) ? usual : elsewhere);
}

/* What all of a stage's several ranks do in one place, such as loading data, is no fault of theirs.
 */
static bool is_work_of_its_stage(const struct dx_study *study, const struct dx_candidate *candidate)
{
    size_t peers =
        study->peer_sets.items[dx_rank_of(study, candidate->finer->rank)->peer_set].peers.count;
    return study->peer_sets.count > 1 && peers > 1 && candidate->ranks.count == peers &&
           candidate->finer->is_typical && candidate->finer->is_in_one_place &&
           dx_shared_causes[candidate->finer->scenario] != &dx_launch_bound_cause &&
           !is_rare(study, candidate) && !study->baseline;
}

/*
 * Where no host keeps up with its device, the one that is slowest by a hair shows all the idle
 * time, and the others wait for it. Its launches then take no longer than theirs, and it is not at
 * fault.
 */
void dx_refine_slow_hosts(const struct dx_study *study, dx_candidates *all)
{
    static const double least_part_of_excess = 0.25;
    size_t cleared = 0, confirmed = 0;
    CA_FOR (each, all) {
        struct dx_candidate *candidate = *each;
        candidate->finer = blames_host(candidate) ? finer_cause(study, candidate) : NULL;
        if (!candidate->finer)
            continue;
        if (is_work_of_its_stage(study, candidate)) {
            candidate->is_dropped = true;
            continue;
        }
        candidate->is_dropped =
            dx_shared_causes[candidate->finer->scenario] == &dx_launch_bound_cause &&
            extra_dispatch(study, candidate->finer->rank) <
                least_part_of_excess * candidate->excess;
        ++*(candidate->is_dropped ? &cleared : &confirmed);
    }
    /* The worst suspects were examined, so those that were not are no worse. */
    CA_FOR (each, all)
        (*each)->is_dropped |= blames_host(*each) && cleared && !confirmed;
    dx_remove_dropped(all);
}

/* What the other stages win at most from the same cost. */
static double gain_elsewhere(const struct dx_study *study, const struct dx_candidate *finding,
                             const struct dx_rank_cost *cost)
{
    double most = 0;
    CA_EACH (dx_rank_cost, row, study->job)
        if (row->phase == cost->phase && row->scenario == cost->scenario && row->key == cost->key &&
            !dx_has_rank(&finding->ranks, row->rank))
            most = fmax(most, row->compute_gain);
    return most;
}

/* A heavy stage gets the cause in its kernels that the others lack, if that is much of its excess.
 */
static void refine_heavy_stages(const struct dx_verdict *verdict)
{
    const struct dx_study *study = verdict->study;
    CA_FOR (each, &verdict->findings) {
        struct dx_candidate *finding = *each;
        double least = finding->excess / 4;
        CA_EACH (dx_rank_cost, row, study->job) {
            if (finding->cause != DX_STAGE_IMBALANCE || row->phase != study->phase ||
                row->scenario == DX_ALL_COSTS || !dx_has_rank(&finding->ranks, row->rank) ||
                row->compute_gain <= least ||
                gain_elsewhere(study, finding, row) > row->compute_gain / 4)
                continue;
            finding->finer = row;
            least = row->compute_gain;
        }
    }
}

static bool explains_a_finding(const struct dx_verdict *verdict, const struct dx_rank_cost *row)
{
    CA_FOR (finding, &verdict->findings)
        if ((*finding)->finer == row)
            return true;
    return false;
}

static void gather(struct pricing *pricing)
{
    const struct dx_study *study = pricing->verdict->study;
    CA_EACH (dx_rank_cost, row, study->job) {
        if (row->phase != study->phase || !row->is_typical || !dx_rank_of(study, row->rank))
            continue;
        bool is_blamed = is_blamed_for_host(pricing->verdict, row->rank);
        if (row->scenario == DX_ALL_COSTS)
            CA_PUSH(study->arena, &pricing->examined, row->rank);
        if ((is_blamed && (is_on_host(row) || row->scenario == DX_ALL_COSTS)) ||
            explains_a_finding(pricing->verdict, row))
            continue;
        if (row->scenario == DX_ALL_COSTS) {
            CA_PUSH(study->arena, &pricing->together, row);
            continue;
        }
        struct shared *cost = ca_map_put(&pricing->costs, CA_KEY(row->scenario, row->key));
        CA_PUSH(study->arena, &cost->effects, row);
        cost->largest = !cost->largest || row->gain > cost->largest->gain ? row : cost->largest;
    }
}

static bool is_worth_it(const struct dx_study *study, double gain)
{
    return gain >= DX_LEAST_SHARED_GAIN * study->mean_step;
}

/* Returns false for communication that the ranks' programs do not hold. */
static bool apply_transfers(const struct pricing *pricing, const struct shared *cost,
                            struct dx_scenarios *scenarios, size_t scenario)
{
    return !CA_KNOWN(cost->largest->transfer_factor) ||
           dx_scale_role(pricing->verdict->study, cost->largest->key,
                         cost->largest->transfer_factor, scenarios, scenario);
}

/*
 * Each cost is fixed alone, and after the findings of Diagnosis. The lesser gain holds, so that a
 * slow link's time is not claimed again as exposed communication. Returns the gain of everything.
 */
static double price_in_job(const struct pricing *pricing)
{
    enum { AS_IT_WAS, DIAGNOSED, EVERYTHING, FIRST_COST };
    const struct dx_verdict *verdict = pricing->verdict;
    const struct dx_study *study = verdict->study;
    size_t width = verdict->findings.count ? 2 : 1, at = FIRST_COST;
    struct dx_scenarios scenarios =
        dx_new_scenarios(study->arena, FIRST_COST + width * pricing->costs.values.count);
    CA_FOR (finding, &verdict->findings)
        for (size_t k = DIAGNOSED; k < scenarios.count; k += k < FIRST_COST - 1 ? 1 : 2)
            dx_apply_candidate(&scenarios, k, *finding);
    dx_apply_effects(study, &pricing->examined, &pricing->together, &scenarios, EVERYTHING);
    bool *is_replayed = CA_NEW(study->arena, bool, scenarios.count);
    CA_MAP_EACH (struct shared, cost, &pricing->costs) {
        for (size_t k = at; k < at + width; k++) {
            dx_apply_effects(study, &pricing->examined, &cost->effects, &scenarios, k);
            is_replayed[k] = apply_transfers(pricing, cost, &scenarios, k);
        }
        if (is_worth_it(study, cost->gain))
            apply_transfers(pricing, cost, &scenarios, EVERYTHING);
        at += width;
    }
    const double *steps = dx_run_replay(study, &scenarios).step;
    double unreplayed = 0;
    at = FIRST_COST;
    CA_MAP_EACH (struct shared, cost, &pricing->costs) {
        if (is_replayed[at])
            cost->gain =
                fmin(CA_KNOWN(cost->largest->transfer_factor)
                         ? steps[AS_IT_WAS] - steps[at]
                         : dx_job_gain(study, steps[AS_IT_WAS] - steps[at], cost->gain),
                     verdict->findings.count ? steps[DIAGNOSED] - steps[at + 1] : INFINITY);
        else if (is_worth_it(study, cost->gain))
            unreplayed += cost->gain;
        at += width;
    }
    return dx_job_gain(study, steps[AS_IT_WAS] - steps[EVERYTHING] + unreplayed,
                       dx_mean_gain(&pricing->examined, &pricing->together));
}

/*
 * Operators that take far longer than their group's bandwidth explains were waiting for ranks that
 * were not read. Takes that time off the largest cost of communication, and returns it.
 */
static double leave_out_absent_wait(const struct pricing *pricing)
{
    const struct dx_study *study = pricing->verdict->study;
    struct shared *largest = NULL;
    CA_MAP_EACH (struct shared, cost, &pricing->costs)
        if (CA_KNOWN(cost->largest->transfer_factor) && (!largest || cost->gain > largest->gain))
            largest = cost;
    double wait = dx_unexplained_time(study);
    if (!largest || CA_KNOWN(study->mean.wait_us) ||
        !(wait >= DX_NOTE_OF_STEP * study->typical_step))
        return 0;
    wait = fmin(wait, largest->gain);
    largest->gain -= wait;
    return wait;
}

static const char *confidence_of(const struct dx_verdict *verdict, bool is_rough, bool is_slowed)
{
    const struct dx_study *study = verdict->study;
    int doubts = dx_has_few_steps(study) + !dx_is_complete(study) + !verdict->is_replayed +
                 is_rough + is_slowed;
    return doubts > 1 ? "low" : doubts ? "medium" : "high";
}

/* `row` is NULL for a cost that no examined rank shows alone. */
static void add_bottleneck(struct dx_verdict *verdict, const struct dx_shared_cause *cause,
                           const struct dx_cost *cost, const struct dx_rank_cost *row)
{
    const struct dx_study *study = verdict->study;
    /* A fix in the kernels may win mostly by the launches that it spares the host. */
    bool wins_on_host = cause->is_on_host ||
                        (row && row->compute_gain > 0 && row->own_gain > 2 * row->compute_gain);
    bool has_stacks = row && row->has_stacks, is_slowed = wins_on_host && has_stacks;
    struct dx_bottleneck found = {
        {.cause = cause->name,
         .phase = study->phase,
         .gain_us = 1e3 * cost->gain,
         .gain_pct = 100 * cost->gain / study->mean_step,
         .gain_kind = cost->is_bound ? "bound" : "estimate",
         .confidence = confidence_of(verdict, cost->is_bound || cost->is_guess, is_slowed),
         .source = cost->source,
         .evidence = cost->evidence,
         .advice = cost->advice,
         .title = cost->title},
        cost->is_bound,
        wins_on_host,
        has_stacks};
    CA_PUSH(study->arena, &verdict->bottlenecks, found);
}

/* The words are those of the rank that has the most to win, among `examined` that could have. */
static void add_shared(struct dx_verdict *verdict, const struct shared *shared, size_t examined)
{
    struct ca_arena *arena = verdict->study->arena;
    const struct dx_rank_cost *row = shared->largest;
    struct dx_cost cost = {.gain = shared->gain,
                           .is_bound = row->is_bound,
                           .is_guess = row->is_guess,
                           .title = row->title,
                           .source = row->source,
                           .evidence = row->evidence,
                           .advice = row->advice};
    ca_i32_vec ranks = {0};
    CA_FOR (effect, &shared->effects) {
        CA_PUSH(arena, &ranks, (*effect)->rank);
        cost.exposed += (*effect)->exposed / (double)shared->effects.count;
    }
    if (is_on_host(row) && ranks.count < examined)
        dx_add_line(arena, &cost.evidence,
                    ca_format(arena, CA_T("Of the stages, only those of %s have it"),
                              ca_name_ranks(arena, ranks.items, ranks.count)));
    if (dx_shared_causes[row->scenario] == &dx_exposed_communication_cause &&
        cost.exposed > 1.5 * row->exposed)
        dx_add_line(arena, &cost.evidence,
                    ca_format(arena,
                              CA_T("The mean over the stages is %s, but the others spend longer in "
                                   "it only to wait, which this fix does not change"),
                              dx_ms_text(arena, cost.exposed)));
    else if (fabs(cost.exposed - row->exposed) > row->exposed / 50)
        dx_add_line(arena, &cost.evidence,
                    ca_format(arena, CA_T("The mean over one rank of each stage (%s) is %s"),
                              ca_name_ranks(arena, ranks.items, ranks.count),
                              dx_ms_text(arena, cost.exposed)));
    if (verdict->study->peer_sets.count > 1 && row->gain > 0 && cost.gain > 1.2 * row->gain)
        dx_add_line(
            arena, &cost.evidence,
            ca_format(
                arena,
                CA_T("One rank saves %s; the step wins more, since the stages' savings add up"),
                dx_ms_text(arena, row->gain)));
    add_bottleneck(verdict, dx_shared_causes[row->scenario], &cost, row);
}

static int larger_gain_first(const void *left, const void *right)
{
    const struct bottleneck *a = left, *b = right;
    return a->gain_us != b->gain_us ? CA_ORDER(b->gain_us, a->gain_us)
                                    : ca_compare_text(a->title, b->title);
}

void dx_find_bottlenecks(struct dx_verdict *verdict)
{
    const struct dx_study *study = verdict->study;
    struct pricing pricing = {verdict, .costs = CA_MAP(study->arena, struct shared)};
    refine_heavy_stages(verdict);
    gather(&pricing);
    CA_MAP_EACH (struct shared, cost, &pricing.costs)
        cost->gain = dx_mean_gain(&pricing.examined, &cost->effects);
    double of_all = pricing.costs.values.count && dx_can_replay_job(study, verdict->is_replayed)
                        ? price_in_job(&pricing)
                        : verdict->gain_of_all + dx_mean_gain(&pricing.examined, &pricing.together);
    of_all -= leave_out_absent_wait(&pricing);
    CA_MAP_EACH (struct shared, cost, &pricing.costs) {
        if (is_worth_it(study, cost->gain))
            add_shared(verdict, cost, verdict->findings.count ? 0 : pricing.examined.count);
        else if (cost->largest->is_hidden &&
                 (!verdict->hidden || cost->largest->compute_gain > verdict->hidden->compute_gain))
            verdict->hidden = cost->largest;
    }
    for (const struct dx_shared_cause *const *cause = dx_shared_causes; *cause; cause++) {
        struct dx_cost cost;
        if (!(*cause)->detect_in_job || !(*cause)->detect_in_job(verdict, &cost) ||
            !is_worth_it(study, cost.gain))
            continue;
        add_bottleneck(verdict, *cause, &cost, NULL);
        /* It shrinks with the step that the other fixes leave. */
        of_all += fmax(cost.gain_last, cost.gain) * (1 - of_all / study->mean_step);
    }
    CA_SORT(&verdict->bottlenecks, larger_gain_first);
    /* The examined ranks' joint gain also holds the causes that only explain a finding. */
    if (verdict->findings.count && !dx_can_replay_job(study, verdict->is_replayed)) {
        double sum = verdict->gain_of_all;
        CA_FOR (found, &verdict->bottlenecks)
            sum += found->row.gain_us / 1e3;
        of_all = fmin(of_all, sum);
    }
    if (verdict->bottlenecks.count)
        verdict->gain_of_all =
            fmin(fmax(of_all, verdict->bottlenecks.items->row.gain_us / 1e3), study->mean_step);
}
