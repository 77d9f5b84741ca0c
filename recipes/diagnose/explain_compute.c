/* Tells whether a rank's excess of compute is speed or work. */
#include "diagnose/candidates.h"

enum { MOST_SAMPLED = 15 };

void dx_sample_ranks(const struct dx_study *study, dx_profiles *sample, const dx_ranks *from,
                     const struct dx_rank *except, size_t most)
{
    size_t stride = from->count / most + 1, before = sample->count;
    for (size_t i = 0, expected = 0; i < from->count && sample->count - before < most; i++) {
        if (i >= expected && from->items[i] != except && !from->items[i]->has_lasting_excess &&
            !from->items[i]->is_in_slow_majority) {
            CA_PUSH(study->arena, sample, from->items[i]->profile);
            expected = i + stride;
        }
    }
}

void dx_add_speed_evidence(const struct dx_study *study, struct dx_candidate *candidate,
                           const struct dx_work_difference *difference)
{
    if (difference->slowest)
        dx_add_evidence(study, candidate, CA_T("the same work takes %.2f times as long (%s: %.2f)"),
                        difference->slowness, difference->slowest, difference->slowest_ratio);
}

void dx_add_work_evidence(const struct dx_study *study, struct dx_candidate *candidate,
                          const struct dx_work_difference *difference)
{
    if (difference->by_class)
        dx_add_evidence(study, candidate, CA_T("it has more work: %s"), difference->by_class);
    else if (difference->extra)
        dx_add_evidence(
            study, candidate, CA_T("it has more work: %+.1f ms in %s, %s"), difference->extra_ms,
            difference->extra,
            difference->extra_calls >= 0.5
                ? ca_format(study->arena, CA_T("in %.0f more calls"), difference->extra_calls)
                : CA_T("in no more calls"));
}

/* A rank's figures over those of the sample. */
struct ratios {
    double volume, bytes, mhz;
};

static struct ratios compare_figures(const struct dx_study *study, const struct dx_rank *rank,
                                     const dx_profiles *sample)
{
    ca_f64_vec volumes = {0}, bytes = {0}, clocks = {0};
    CA_FOR (other, sample) {
        dx_sample(study->arena, &volumes,
                  dx_mean_of(study, dx_rank_of(study, (*other)->rank), "volume"));
        dx_sample(study->arena, &bytes, (*other)->bytes);
        dx_sample(study->arena, &clocks, (*other)->mhz);
    }
    return (struct ratios){ca_ratio(dx_mean_of(study, rank, "volume"), ca_lower_median(&volumes)),
                           ca_ratio(rank->profile->bytes, ca_lower_median(&bytes)),
                           rank->profile->mhz / ca_median(&clocks)};
}

void dx_explain_compute(const struct dx_study *study, struct dx_candidate *candidate,
                        const struct dx_rank *rank)
{
    if (!study->has_timelines)
        return;
    dx_profiles sample = {0};
    dx_sample_ranks(study, &sample, &study->peer_sets.items[rank->peer_set].peers, rank,
                    MOST_SAMPLED);
    struct dx_work_difference difference = dx_compare_work(study->job, rank->profile, &sample);
    struct ratios ratios = compare_figures(study, rank, &sample);
    double compute = dx_mean_of(study, rank, "compute"), share = candidate->excess / compute;
    /* The shared work shows the device's speed, unless it is too small a part of the whole. */
    bool is_slower = 1 - 1 / difference.slowness > share / 2,
         has_larger_shapes = ratios.volume - 1 > share / 4 && difference.shared < 0.1,
         sends_more = !rank->profile->has_shapes && ratios.bytes - 1 > share / 4;
    if (is_slower && !has_larger_shapes && !sends_more) {
        dx_add_speed_evidence(study, candidate, &difference);
        if (ratios.mhz < 0.98) {
            dx_add_evidence(study, candidate,
                            CA_T("its cores run at %.0f MHz against its peers' %.0f MHz"),
                            rank->profile->mhz, rank->profile->mhz / ratios.mhz);
            candidate->advice = CA_T("Find out what lowers the device's clock: its temperature, "
                                     "its power cap, or a limit that was set.");
        }
    } else {
        candidate->cause = DX_LOAD_IMBALANCE;
        dx_add_work_evidence(study, candidate, &difference);
        if (ratios.volume > 1.01)
            dx_add_evidence(study, candidate, CA_T("its inputs are %.0f%% larger"),
                            100 * (ratios.volume - 1));
    }
    if (!rank->profile->has_shapes && candidate->cause == DX_SLOW_COMPUTE) {
        candidate->is_doubtful = true;
        dx_add_evidence(study, candidate,
                        CA_T("without recorded shapes, larger inputs would look the same"));
    }
}
