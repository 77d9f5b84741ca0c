/*
 * pipeline_bubble: stages wait for each other although they are balanced, while the pipeline fills
 * and drains. The busiest stage waits for nothing else but the ranks at fault, so the rest of its
 * wait is the bubble. It lasts as long as one micro-batch takes through the other stages, so the
 * fix, twice as many micro-batches of half the size, wins half of it. But the host then has twice
 * as many kernels to launch.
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
struct wait {
    double all, for_faults;
};

/* Of the typical rank of the stage that waits least. A rank at fault waits less, and is left out.
 */
static struct wait least_wait(const struct dx_verdict *verdict)
{
    const struct dx_study *study = verdict->study;
    struct wait least = {CA_NULL_REAL};
    CA_FOR (set, &study->peer_sets) {
        ca_f64_vec waits = {0};
        CA_FOR (peer, &set->peers) {
            double sum = 0, count = 0;
            for (size_t step = 0; step < study->steps.count; step++) {
                sum += (*peer)->budgets[step] ? (*peer)->budgets[step]->wait_us / 1e3 : 0;
                count += (*peer)->budgets[step] != NULL;
            }
            if (!CA_KNOWN(sum))
                return (struct wait){0};
            if (holds_others_up(verdict, *peer))
                least.for_faults = verdict->gain_of_all;
            else if (count)
                CA_PUSH(study->arena, &waits, sum / count);
        }
        least.all = fmin(least.all, ca_median(&waits));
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
    struct wait wait = is_pipeline ? least_wait(verdict) : (struct wait){0};
    double bubble = wait.all - wait.for_faults;
    *cost = (struct dx_cost){
        .is_bound = true, /* smaller micro-batches run less efficiently */
        .gain = bubble / 2 - added_host_time(study, bubble),
        .title = CA_T("The stages wait while the pipeline fills and drains"),
        .source = CA_T("the pipeline's schedule"),
        .evidence = ca_format(arena, CA_T("Of %zu stages, even the busiest waits %s a step"),
                              study->peer_sets.count, dx_ms_text(arena, wait.all)),
        .advice = is_megatron ? CA_T("Use more micro-batches (a lower --micro-batch-size), or "
                                     "interleave with --num-layers-per-virtual-pipeline-stage.")
                              : CA_T("Use more micro-batches, an interleaved schedule or fewer "
                                     "stages.")};
    if (wait.for_faults > 0)
        dx_add_line(arena, &cost->evidence,
                    ca_format(arena,
                              CA_T("%s of that is due to the ranks at fault, and is left out"),
                              dx_ms_text(arena, wait.for_faults)));
    dx_add_line(arena, &cost->evidence,
                CA_T("The gain is for twice as many micro-batches, of half the size"));
    return bubble > 0;
}

const struct dx_shared_cause dx_pipeline_bubble_cause = {"pipeline_bubble",
                                                         .detect_in_job = detect_in_job};
