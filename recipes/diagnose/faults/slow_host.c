/* slow_host: the device idles for its host longer than on its peers. bottlenecks.c adds why. */
#include "diagnose/faults/fault.h"

void dx_explain_idle(const struct dx_study *study, struct dx_candidate *candidate,
                     const struct dx_rank *rank)
{
    const struct dx_profile *profile = rank->profile;
    if (!study->has_timelines)
        return;
    if (ca_ms(profile->long_stalls) < candidate->excess * (double)study->steps.count / 2) {
        dx_add_evidence(study, candidate,
                        CA_T("in many short gaps, so the host launches work too slowly"));
        return;
    }
    dx_add_evidence(study, candidate, CA_T("the device's longest gap is %.1f ms, %s%.60s"),
                    ca_ms(profile->stall),
                    profile->stall_op ? CA_T("in ") : CA_T("outside any operator"),
                    ca_or(profile->stall_op, ""));
    if (!profile->has_gc && !profile->stall_op)
        dx_add_evidence(study, candidate, CA_T("no garbage collection is recorded"));
}

static double copy_ms(const struct dx_rank *rank, size_t step)
{
    return rank->budgets[step] ? rank->budgets[step]->copy_us / 1e3 : CA_NULL_REAL;
}

/* Copies that take far longer than the peers' in most steps point to the rank's way to its host. */
static void test_copies(const struct dx_study *study, const struct dx_peer_set *set,
                        dx_candidates *all)
{
    double *usual = CA_NEW(study->arena, double, study->steps.count),
           least = DX_LEAST_WEAK_GAIN * study->typical_step;
    ca_f64_vec times = {0};
    for (size_t step = 0; step < study->steps.count; step++) {
        times.count = 0;
        CA_FOR (peer, &set->peers)
            dx_sample(study->arena, &times, copy_ms(*peer, step));
        usual[step] = ca_lower_median(&times);
    }
    CA_FOR (peer, &set->peers) {
        double hits = 0, own = 0, expected = 0;
        for (size_t step = 0; step < study->steps.count; step++)
            hits += copy_ms(*peer, step) > usual[step] + fmax(least, DX_IDLE_EXCESS * usual[step]);
        if (hits < DX_MOST_STEPS * (double)study->steps.count)
            continue;
        struct dx_candidate *candidate = dx_new_candidate(study, all, DX_SLOW_HOST, DX_OTHER);
        for (size_t step = 0; step < study->steps.count; step++) {
            if (!(copy_ms(*peer, step) > usual[step]))
                continue;
            dx_add_excess(
                study, candidate, *peer, step,
                fmax(dx_own(*peer, step, DX_OTHER) - copy_ms(*peer, step) + usual[step], 0));
            own += copy_ms(*peer, step);
            expected += usual[step];
        }
        hits = (double)dx_hit_count(study, candidate);
        candidate->strength = (own - expected) / hits / least;
        candidate->advice =
            CA_T("Check that its memory is pinned and on the device's own NUMA node, and the "
                 "width and generation of its PCIe link.");
        dx_add_evidence(study, candidate,
                        CA_T("rank %d copies for %.1f ms a step against %.1f on its peers"),
                        (*peer)->id, own / hits, expected / hits);
    }
}

static void detect(struct dx_study *study, dx_candidates *all)
{
    CA_FOR (set, &study->peer_sets)
        if (study->has_timelines && set->peers.count > 1)
            test_copies(study, set, all);
}

const struct dx_fault dx_slow_host_fault = {
    "slow_host", CA_WORDS("the host keeps the device waiting"),
    CA_WORDS("Look for CPU contention, wrong core binding, logging, I/O or garbage collection."),
    detect, DX_AFTER_PEERS};
