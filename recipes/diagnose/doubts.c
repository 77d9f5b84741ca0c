/*
 * A straggler shows only where the others are seen to wait for it. So that no finding means that
 * there is none, a verdict says when it could not see that.
 */
#include "diagnose/verdict.h"

#include <clusteran/words.h>

double dx_unexplained_time(const struct dx_study *study)
{
    struct ca_map groups = CA_MAP(study->arena, double);
    double most = 0;
    CA_EACH (dx_unexplained, time, DX_ROWS(dx_unexplained, study)) {
        if (!dx_step_at(study, time->step))
            continue;
        double *sum = ca_map_put(&groups, CA_KEY(time->group));
        *sum += time->ms / (double)study->steps.count;
        most = fmax(most, *sum);
    }
    return most;
}

static bool has_operators(const struct dx_study *study)
{
    CA_FOR (rank, &study->ranks)
        if (dx_mean_of(study, rank, "operators") > 0)
            return true;
    return study->mean.communication_us > 0;
}

/* Of a rank's time in communication; where operators failed to match, that of the worst rank. */
static double unmatched_share(const struct dx_verdict *verdict)
{
    const struct dx_study *study = verdict->study;
    ca_f64_vec shares = {0};
    CA_FOR (rank, &study->ranks)
        CA_PUSH(study->arena, &shares, rank->program->unmatched);
    double median = ca_median(&shares);
    return verdict->mismatches ? shares.items[shares.count - 1] : median;
}

static const char *why_unmatched(const struct dx_verdict *verdict)
{
    const struct dx_study *study = verdict->study;
    const struct dx_rank *rank = study->ranks.items;
    if (rank->place->basis == CA_HOST_OPERATORS && rank->profile->has_p2p &&
        !rank->profile->has_shapes)
        return CA_T("Sends and receives name their peers only with record_shapes=True.");
    if (verdict->mismatches)
        return CA_T("The ranks disagree about their operators: check that they are of one job and "
                    "recorded the same steps.");
    return CA_T("The operators state neither their groups nor their peers.");
}

/* At most. */
static double waiting_us(const struct step_budget *mean)
{
    return CA_KNOWN(mean->wait_us) ? mean->wait_us : mean->communication_us;
}

bool dx_waits_for_absent_ranks(const struct dx_study *study)
{
    /* A lone rank has only transfers to judge by: those that their bandwidth does not explain. */
    bool is_unexplained = dx_unexplained_time(study) >= DX_NOTE_OF_STEP * study->typical_step;
    return waiting_us(&study->mean) >= DX_NOTE_OF_STEP * study->mean.step_us &&
           (is_unexplained || (study->ranks.count > 1 && !dx_is_complete(study)));
}

ca_i32_vec dx_ranks_without_kernels(const struct dx_study *study)
{
    ca_i32_vec ranks = {0};
    CA_FOR (rank, &study->ranks)
        if (rank->profile && rank->profile->lacks_kernels)
            CA_PUSH(study->arena, &ranks, rank->id);
    return ranks;
}

const char *dx_why_cannot_judge(const struct dx_verdict *verdict)
{
    const struct dx_study *study = verdict->study;
    const struct step_budget *mean = &study->mean;
    ca_i32_vec unread = dx_ranks_without_kernels(study);
    if (unread.count)
        return ca_format(
            study->arena,
            CA_T("none of the kernels launched by %s was read. Record the device's activity, "
                 "without hardware counters; the warnings say if the device is not supported."),
            ca_name_ranks(study->arena, unread.items, unread.count));
    if (!study->steps.count)
        return CA_T("no step is whole enough.");
    if (study->ranks.count == 1)
        return dx_is_complete(study)
                   ? NULL
                   : ca_format(study->arena,
                               CA_T("only one of %zu was read. Add the others' traces."),
                               study->world);
    if (dx_waits_for_absent_ranks(study))
        return ca_format(study->arena,
                         CA_T("%.0f%% of the step may be waiting for ranks that were not read. Add "
                              "their traces."),
                         100 * waiting_us(mean) / mean->step_us);
    if (!study->has_timelines)
        return NULL;
    if (!has_operators(study))
        return CA_T(
            "no kernel communicates, by its name or by its behaviour, so waiting for a slow rank "
            "would pass for computing. If one does, name it with --kernel_rules.");
    double share = unmatched_share(verdict);
    if (share <= DX_UNMATCHED_SHARE || mean->communication_us < DX_LEAST_GAIN * mean->step_us)
        return NULL;
    return ca_format(study->arena,
                     CA_T("%.0f%% of the time in communication matches nothing on other ranks. %s"),
                     100 * share, why_unmatched(verdict));
}
