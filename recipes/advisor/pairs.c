#include "advisor/pairs.h"

#include "advisor/steps.h"

CA_DEFINE_TABLE(adv_pair, ADV_PAIR_COLUMNS);

/* One step of the ranks that should be equally busy. */
struct peer_step {
    int32_t peer_set;
    const struct step_budget *slowest, *fastest;
    double sum, count;
};

static double time_of(const struct step_budget *budget, bool of_calls)
{
    return of_calls ? budget->idle_us : budget->compute_us;
}

static double gap_of(const struct peer_step *step, bool of_calls)
{
    return time_of(step->slowest, of_calls) - time_of(step->fastest, of_calls);
}

static struct ca_map gather_peer_steps(struct ca_job *job, bool of_calls)
{
    struct ca_map peer_sets = CA_MAP(ca_scratch(job), int32_t);
    CA_EACH (rank_place, place, job)
        *(int32_t *)ca_map_put(&peer_sets, CA_KEY(place->rank)) = place->peer_set;
    struct ca_map steps = CA_MAP(ca_scratch(job), struct peer_step);
    CA_EACH (step_budget, budget, job) {
        if (!budget->in_means || budget->flaw == CA_MISSING_RECORDS)
            continue;
        int32_t peer_set = *(int32_t *)ca_map_put(&peer_sets, CA_KEY(budget->rank));
        struct peer_step *step = ca_map_put(&steps, CA_KEY(peer_set, budget->step, budget->phase));
        double time = time_of(budget, of_calls);
        if (steps.added)
            *step = (struct peer_step){peer_set, budget, budget};
        if (time > time_of(step->slowest, of_calls))
            step->slowest = budget;
        if (time < time_of(step->fastest, of_calls))
            step->fastest = budget;
        step->sum += time;
        step->count++;
    }
    return steps;
}

/* Kernels and calls carry only a marked step's number, so other steps are compared all together. */
static void emit_peers(struct adv_check *check, const struct peer_step *step, bool of_calls)
{
    struct ca_rows budgets = CA_ROWS(step_budget, check->job);
    struct adv_pair pair = {.of_calls = of_calls,
                            .target = step->slowest->rank,
                            .benchmark = step->fastest->rank,
                            .target_step = step->slowest->step,
                            .benchmark_step = step->fastest->step,
                            .target_steps = 1,
                            .benchmark_steps = 1};
    if (step->slowest->source != CA_BY_MARKER) {
        pair.target_step = pair.benchmark_step = CA_NULL32;
        pair.target_steps = (int64_t)adv_steps_of(check->arena, budgets, pair.target).rows.count;
        pair.benchmark_steps =
            (int64_t)adv_steps_of(check->arena, budgets, pair.benchmark).rows.count;
    }
    ca_emit(check->job, &adv_pair_table, &pair);
}

/* Of each set of peers, the slowest and the fastest in the step where they lie furthest apart. */
static bool pair_ranks(struct adv_check *check, bool of_calls)
{
    enum { MOST_PAIRS = 4 };
    struct ca_map steps = gather_peer_steps(check->job, of_calls);
    struct ca_map paired = CA_MAP(check->arena, bool);
    double spread = adv_limit(check->rule, "spread");
    bool has_peers = false;
    while (paired.values.count < MOST_PAIRS) {
        const struct peer_step *widest = NULL;
        CA_MAP_EACH (const struct peer_step, step, &steps) {
            has_peers |= step->count > 1;
            double gap = gap_of(step, of_calls);
            if (gap > (widest ? gap_of(widest, of_calls) : 0) &&
                ca_round_even(gap / (step->sum / step->count), 9) >= spread &&
                !ca_map_get(&paired, CA_KEY(step->peer_set)))
                widest = step;
        }
        if (!widest)
            break;
        ca_map_put(&paired, CA_KEY(widest->peer_set));
        emit_peers(check, widest, of_calls);
    }
    if (!has_peers)
        adv_skip(check, "no_peer");
    return paired.values.count > 0;
}

/* All steps, if the mean holds them all. Else the marked step of that phase that is most like it.
 */
static void choose_steps(const struct adv_steps *steps, int32_t phase, int32_t *step,
                         int64_t *count)
{
    struct step_budget mean = ca_mean_budget(steps->rows, CA_ALL_RANKS, phase);
    double least_distance = INFINITY;
    *count = (int64_t)steps->rows.count;
    CA_EACH (step_budget, budget, steps->rows) {
        double distance = fabs(budget->step_us - mean.step_us);
        if ((size_t)mean.step < steps->rows.count && budget->source == CA_BY_MARKER &&
            budget->in_means && budget->phase == phase && distance < least_distance) {
            least_distance = distance;
            *step = budget->step;
            *count = 1;
        }
    }
}

double adv_loss_us(struct ca_job *job, int32_t rank, int32_t base_rank, bool of_calls)
{
    struct ca_arena *arena = ca_scratch(job);
    struct step_budget now = adv_steps_of(arena, CA_ROWS(step_budget, job), rank).mean;
    struct adv_steps base =
        adv_steps_of(arena, ca_baseline_rows(job, &step_budget_table), base_rank);
    struct step_budget before = ca_mean_budget(base.rows, base_rank, now.phase);
    return time_of(&now, of_calls) - time_of(&before, of_calls);
}

/* The rank that has lost most against the same rank of the baseline. */
static bool pair_runs(struct adv_check *check, bool of_calls)
{
    struct ca_job *job = check->job;
    const struct ca_run_info *run = ca_run(job), *base = ca_baseline_run(job);
    if (!run->rank_count || !base->rank_count) {
        adv_skip(check, "no_peer");
        return false;
    }
    struct adv_pair pair = {.of_calls = of_calls,
                            .target = run->ranks[0],
                            .benchmark = base->ranks[0],
                            .in_baseline = true,
                            .target_step = ca_selected_step(job),
                            .benchmark_step = ca_selected_step(job)};
    double greatest = -INFINITY;
    for (const int32_t *rank = run->ranks; rank < run->ranks + run->rank_count; rank++) {
        double loss = adv_loss_us(job, *rank, *rank, of_calls);
        if (loss > greatest) {
            greatest = loss;
            pair.target = pair.benchmark = *rank;
        }
    }
    struct adv_steps now = adv_steps_of(check->arena, CA_ROWS(step_budget, job), pair.target);
    struct adv_steps before =
        adv_steps_of(check->arena, ca_baseline_rows(job, &step_budget_table), pair.benchmark);
    choose_steps(&now, now.mean.phase, &pair.target_step, &pair.target_steps);
    choose_steps(&before, now.mean.phase, &pair.benchmark_step, &pair.benchmark_steps);
    ca_emit(job, &adv_pair_table, &pair);
    return true;
}

bool adv_choose_pairs(struct ca_job *job)
{
    for (int of_calls = 0; of_calls < 2; of_calls++) {
        struct adv_check check = adv_begin_check(job, adv_comparison_id(of_calls), CA_NULL32);
        bool has_pairs = adv_is_chosen(&check) &&
                         (ca_baseline_run(job) ? pair_runs : pair_ranks)(&check, of_calls);
        if (!has_pairs) /* otherwise their comparison has the last word */
            adv_end_check(&check);
    }
    return true;
}

bool adv_is_paired(struct ca_job *job, int32_t rank)
{
    CA_EACH (adv_pair, pair, job)
        if (pair->target == rank || pair->benchmark == rank)
            return true;
    return false;
}
