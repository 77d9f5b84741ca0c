/*
 * pipeline_bubble: stages wait for each other although they are balanced, while the pipeline fills
 * and drains. The busiest rank waits for nothing else, so its wait is the bubble. That lasts as
 * long as one micro-batch takes through the other stages, so the fix, twice as many micro-batches
 * of half the size, wins half of it. But the host then has twice as many kernels to launch.
 *
 * A slow rank works through part of the bubble, so the fix wins less until that rank is fixed.
 */
#include "diagnose/causes/cause.h"
#include "diagnose/verdict.h"

/* A fault that all ranks have makes none of them wait. */
static bool holds_others_up(const struct dx_verdict *verdict, const struct dx_rank *rank)
{
    CA_FOR (finding, &verdict->findings)
        if ((*finding)->ranks.count < verdict->study->ranks.count &&
            dx_has_rank(&(*finding)->ranks, rank->id))
            return true;
    return false;
}

/* In ms a step. */
struct waits {
    double of_stage; /* the least of any stage, by the median of its ranks that are not at fault */
    double of_culprit; /* the least of any rank at fault; unknown without one */
    int32_t culprit;
};

static struct waits least_waits(const struct dx_verdict *verdict)
{
    const struct dx_study *study = verdict->study;
    struct waits least = {CA_NULL_REAL, CA_NULL_REAL};
    CA_FOR (set, &study->peer_sets) {
        ca_f64_vec waits = {0};
        CA_FOR (peer, &set->peers) {
            double sum = 0, count = 0;
            for (size_t step = 0; step < study->steps.count; step++) {
                sum += (*peer)->budgets[step] ? (*peer)->budgets[step]->wait_us / 1e3 : 0;
                count += (*peer)->budgets[step] != NULL;
            }
            if (!CA_KNOWN(sum))
                return (struct waits){0};
            if (count && !holds_others_up(verdict, *peer))
                CA_PUSH(study->arena, &waits, sum / count);
            else if (count && !(least.of_culprit <= sum / count))
                least = (struct waits){least.of_stage, sum / count, (*peer)->id};
        }
        least.of_stage = fmin(least.of_stage, ca_median(&waits));
    }
    return least;
}

/*
 * By how much the step grows with the busiest rank's own time, which also lengthens what is left of
 * the bubble. Nothing suggests that its host's stalls would not double too.
 */
static double added_host_time(const struct dx_study *study, double bubble)
{
    double longest = 0, longest_after = 0;
    CA_EACH (dx_rank_cost, row, study->job) {
        const struct dx_rank *rank = dx_rank_of(study, row->rank);
        if (!rank || row->phase != study->phase || row->scenario != DX_ALL_COSTS ||
            !row->is_typical)
            continue;
        double own = dx_mean_of(study, rank, "own_ms");
        longest = fmax(longest, own);
        longest_after = fmax(longest_after, fmax(own + dx_mean_of(study, rank, "host") +
                                                     dx_mean_of(study, rank, "other"),
                                                 2 * row->dispatch));
    }
    return longest > 0 ? (longest_after - longest) * (1 + bubble / 2 / longest) : 0;
}

static bool detect_in_job(const struct dx_verdict *verdict, struct dx_cost *cost)
{
    const struct dx_study *study = verdict->study;
    struct ca_arena *arena = study->arena;
    bool is_pipeline = false, is_megatron = false;
    CA_FOR (rank, &study->ranks)
        is_pipeline |= rank->profile && rank->profile->has_p2p && study->peer_sets.count > 1;
    CA_FOR (finding, &verdict->findings)
        is_pipeline &= (*finding)->cause != DX_STAGE_IMBALANCE;
    CA_EACH (dx_group, group, DX_ROWS(dx_group, study))
        is_megatron |= dx_is_megatron_role(group->role);
    struct waits waits = is_pipeline ? least_waits(verdict) : (struct waits){0};
    double once_fixed = waits.of_stage - (CA_KNOWN(waits.of_culprit) ? verdict->gain_of_all : 0),
           bubble = fmin(once_fixed, waits.of_culprit);
    if (!(bubble > 0))
        return false;
    *cost = (struct dx_cost){
        .is_bound = true, /* smaller micro-batches run less efficiently */
        .gain = bubble / 2 - added_host_time(study, bubble),
        .gain_last = once_fixed / 2 - added_host_time(study, once_fixed),
        .title = CA_T("The stages wait while the pipeline fills and drains"),
        .source = CA_T("the pipeline's schedule"),
        .evidence = ca_format(arena, CA_T("Of %zu stages, even the busiest waits %s a step"),
                              study->peer_sets.count, dx_ms_text(arena, waits.of_stage)),
        .advice = is_megatron ? CA_T("Use more micro-batches (a lower --micro-batch-size), or "
                                     "interleave with --num-layers-per-virtual-pipeline-stage.")
                              : CA_T("Use more micro-batches, an interleaved schedule or fewer "
                                     "stages.")};
    if (bubble < 0.9 * once_fixed)
        dx_add_line(
            arena, &cost->evidence,
            ca_format(
                arena,
                CA_T("Rank %d is slow and waits only %s, which limits the gain until it is fixed"),
                waits.culprit, dx_ms_text(arena, bubble)));
    dx_add_line(arena, &cost->evidence,
                CA_T("The gain is for twice as many micro-batches, of half the size"));
    return true;
}

const struct dx_shared_cause dx_pipeline_bubble_cause = {"pipeline_bubble",
                                                         .detect_in_job = detect_in_job};
