/*
 * Compares each rank's own time with that of its peers in the same step. An excess is suspect if it
 * lasts through most steps and is beyond the peers' spread, or if it is a burst far beyond the
 * noise.
 */
#include "diagnose/candidates.h"

/* One category of own time in one peer set. All figures are in ms. */
struct comparison {
    const struct dx_study *study;
    const struct dx_peer_set *set;
    enum dx_category category;
    double *expected; /* [peer * steps + step]: what the others take */
    double *lasting;  /* by peer: its median excess */
    double noise;     /* of an excess, from step to step */
    double spread;    /* of the lasting excesses */
    double usual;
};

static double excess_of(const struct comparison *comparison, size_t peer, size_t step)
{
    return dx_own(comparison->set->peers.items[peer], step, comparison->category) -
           comparison->expected[peer * comparison->study->steps.count + step];
}

/* A stage of one rank has no peers; its other steps stand in for them. */
static void find_expected(struct comparison *comparison)
{
    const struct dx_study *study = comparison->study;
    const dx_ranks *peers = &comparison->set->peers;
    size_t steps = study->steps.count;
    bool is_alone = peers->count == 1 && study->ranks.count > 1 && dx_is_complete(study) &&
                    !dx_has_few_steps(study) && comparison->category != DX_COMPUTE &&
                    comparison->category != DX_CATEGORIES;
    ca_f64_vec values = {0};
    comparison->expected =
        ca_alloc(study->arena, peers->count * steps, sizeof *comparison->expected);
    for (size_t step = 0; step < steps; step++) {
        values.count = 0;
        CA_FOR (peer, peers)
            if (dx_is_reference(*peer, comparison->category))
                dx_sample(study->arena, &values, dx_own(*peer, step, comparison->category));
        ca_sort_f64(values.items, values.count);
        for (size_t peer = 0; peer < peers->count; peer++)
            comparison->expected[peer * steps + step] =
                is_alone ? dx_usual_level(study, comparison->set, comparison->category)
                         : dx_median_of_others(
                               &values, dx_own(peers->items[peer], step, comparison->category));
    }
}

/* A fault in half the steps of half the peers shows in every excess, but not on steady peers. */
static double noise_of_steady(const struct comparison *comparison)
{
    struct ca_arena *arena = comparison->study->arena;
    ca_f64_vec values = {0}, deviations = {0};
    CA_FOR (peer, &comparison->set->peers) {
        values.count = 0;
        for (size_t step = 0; step < comparison->study->steps.count; step++)
            dx_sample(arena, &values, dx_own(*peer, step, comparison->category));
        dx_sample(arena, &deviations, ca_robust_deviation(&values));
    }
    ca_sort_f64(deviations.items, deviations.count);
    return deviations.count ? 3 * deviations.items[(deviations.count - 1) / 4] : 0;
}

static struct comparison compare_peers(const struct dx_study *study, const struct dx_peer_set *set,
                                       enum dx_category category)
{
    struct ca_arena *arena = study->arena;
    struct comparison comparison = {study, set, category,
                                    .lasting = CA_NEW(arena, double, set->peers.count)};
    ca_f64_vec excesses = {0}, residuals = {0}, lasting = {0};
    find_expected(&comparison);
    for (size_t peer = 0; peer < set->peers.count; peer++) {
        excesses.count = 0;
        for (size_t step = 0; step < study->steps.count; step++)
            dx_sample(arena, &excesses, excess_of(&comparison, peer, step));
        comparison.lasting[peer] = ca_median(&excesses);
        if (dx_is_reference(set->peers.items[peer], category))
            dx_sample(arena, &lasting, comparison.lasting[peer]);
        CA_FOR (excess, &excesses)
            dx_sample(arena, &residuals, *excess - comparison.lasting[peer]);
    }
    comparison.noise = dx_has_few_steps(study) ? 0 : ca_or_zero(ca_robust_deviation(&residuals));
    if (category == DX_COMPUTE || category == DX_CATEGORIES)
        comparison.noise = fmin(comparison.noise, noise_of_steady(&comparison));
    comparison.spread = lasting.count >= DX_ENOUGH_PEERS ? dx_lower_spread(&lasting) : 0;
    comparison.usual = category < DX_CATEGORIES ? dx_usual_level(study, set, category) : 0;
    if (category == DX_COMPUTE)
        comparison.spread = fmin(comparison.spread, DX_MOST_COMPUTE_SPREAD * comparison.usual);
    return comparison;
}

static double lasting_threshold(const struct comparison *comparison)
{
    const struct dx_study *study = comparison->study;
    double share = comparison->category == DX_COMPUTE ? study->leeway * DX_LASTING_COMPUTE
                                                      : DX_IDLE_EXCESS,
           by_chance = study->z * fmax(1.25 * comparison->noise / sqrt((double)study->steps.count),
                                       comparison->spread),
           threshold = fmax(by_chance, fmax(DX_LASTING_OF_STEP * study->typical_step,
                                            share * comparison->usual));
    if (!dx_has_few_steps(study))
        return threshold;
    /* Kernels are steady enough to be judged on a step or two; hosts are not. */
    return comparison->category == DX_COMPUTE ? 2 * threshold : INFINITY;
}

static double burst_threshold(const struct comparison *comparison, double own_noise,
                              double expected)
{
    const struct dx_study *study = comparison->study;
    double step = study->typical_step, noise = fmax(comparison->noise, own_noise);
    if (comparison->category == DX_COMPUTE)
        return fmax(2 * study->z * noise, fmax(DX_BURST_COMPUTE_OF_STEP * step,
                                               study->leeway * DX_BURST_COMPUTE * expected));
    return fmax(2 * study->z * fmin(noise, DX_MOST_IDLE_NOISE_OF_STEP * step),
                fmax(DX_BURST_IDLE_OF_STEP * step, DX_IDLE_EXCESS * expected));
}

/* The excess over its threshold, and the least excess that makes a step a hit. */
struct anomaly {
    double strength, least;
    bool is_lasting;
};

static struct anomaly anomaly_of(const struct comparison *comparison, double own_noise, size_t peer)
{
    size_t steps = comparison->study->steps.count;
    double above = 0, known = 0, lasting = comparison->lasting[peer];
    struct anomaly burst = {0};
    for (size_t step = 0; step < steps; step++) {
        double excess = excess_of(comparison, peer, step),
               threshold = burst_threshold(comparison, own_noise,
                                           comparison->expected[peer * steps + step]);
        above += excess > 0;
        known += CA_KNOWN(excess);
        if (excess / threshold > burst.strength)
            burst = (struct anomaly){excess / threshold, fmin(threshold, 0.75 * excess)};
    }
    double strength = lasting / lasting_threshold(comparison);
    return strength > 1 && above >= DX_MOST_STEPS * known
               ? (struct anomaly){strength, lasting / 10, true}
               : burst;
}

/* Where the host limits the step, a faster device only idles more: that is no fault of the host. */
static bool is_faster_device(const struct comparison *host, const struct comparison *compute,
                             size_t peer, double least)
{
    double idle = 0, work = 0;
    for (size_t step = 0; step < host->study->steps.count; step++) {
        if (excess_of(host, peer, step) >= least) {
            idle += excess_of(host, peer, step);
            work += excess_of(compute, peer, step);
        }
    }
    return work < -idle / 2 && work > -2 * idle;
}

static void add_candidate(const struct comparison *comparison, size_t peer, struct anomaly anomaly,
                          dx_candidates *all)
{
    static const enum dx_cause causes[] = {DX_SLOW_COMPUTE, DX_GC_PAUSES, DX_DATALOADER,
                                           DX_SLOW_HOST};
    const struct dx_study *study = comparison->study;
    struct dx_rank *rank = comparison->set->peers.items[peer];
    struct dx_candidate *candidate =
        dx_new_candidate(study, all, causes[comparison->category], comparison->category);
    double own = 0, expected = 0;
    for (size_t step = 0; step < study->steps.count; step++) {
        if (!(excess_of(comparison, peer, step) >= anomaly.least))
            continue;
        dx_add_excess(study, candidate, rank, step,
                      comparison->expected[peer * study->steps.count + step]);
        own += dx_own(rank, step, comparison->category);
        expected += comparison->expected[peer * study->steps.count + step];
    }
    static const char *const verbs[] = {CA_WORDS("computes"), CA_WORDS("collects garbage"),
                                        CA_WORDS("waits for data"), CA_WORDS("waits for its host")};
    double hits = (double)dx_hit_count(study, candidate);
    size_t others = comparison->set->peers.count - 1;
    dx_add_evidence(
        study, candidate, CA_T("rank %d %s %.1f ms a step against %s"), rank->id,
        ca_translate(verbs[comparison->category]), own / hits,
        others > 1
            ? ca_format(study->arena, CA_T("a median of %.1f ms on its %zu peers"), expected / hits,
                        others)
            : ca_format(study->arena,
                        others ? CA_T("%.1f ms on its peer") : CA_T("%.1f ms in other steps"),
                        expected / hits));
    candidate->strength = anomaly.strength;
    rank->has_lasting_excess |= anomaly.is_lasting && comparison->category == DX_COMPUTE;
}

/* A slow host slows all its ranks. Once some are suspects, half the excess is enough for others. */
static void suspect_rest_of_host(const struct comparison *comparison, struct anomaly *anomalies)
{
    struct host {
        size_t ranks, suspects, near_threshold;
    };
    const dx_ranks *peers = &comparison->set->peers;
    struct ca_map hosts = CA_MAP(comparison->study->arena, struct host);
    double lower = lasting_threshold(comparison) / 2;
    for (size_t peer = 0; peer < peers->count; peer++) {
        struct host *host = ca_map_put(&hosts, CA_KEY(peers->items[peer]->place->host));
        host->ranks++;
        host->suspects += anomalies[peer].is_lasting;
        host->near_threshold += comparison->lasting[peer] > lower;
    }
    for (size_t peer = 0; comparison->study->host_count > 1 && peer < peers->count; peer++) {
        const struct host *host = ca_map_put(&hosts, CA_KEY(peers->items[peer]->place->host));
        if (!anomalies[peer].is_lasting && comparison->lasting[peer] > lower && host->suspects &&
            host->ranks >= 4 && (double)host->near_threshold >= DX_NODE_SHARE * (double)host->ranks)
            anomalies[peer] = (struct anomaly){1, comparison->lasting[peer] / 10, true};
    }
}

static void test_peer_set(const struct dx_study *study, const struct dx_peer_set *set,
                          dx_candidates *all)
{
    static const enum dx_category categories[] = {DX_COMPUTE, DX_LOADER, DX_HOST};
    struct comparison comparisons[DX_CATEGORIES];
    struct anomaly *anomalies = CA_NEW(study->arena, struct anomaly, set->peers.count);
    double own_noise = compare_peers(study, set, DX_CATEGORIES).noise;
    for (size_t i = 0; i < CA_COUNT(categories); i++) {
        struct comparison *comparison = &comparisons[categories[i]];
        *comparison = compare_peers(study, set, categories[i]);
        for (size_t peer = 0; peer < set->peers.count; peer++)
            anomalies[peer] = anomaly_of(comparison, own_noise, peer);
        suspect_rest_of_host(comparison, anomalies);
        for (size_t peer = 0; peer < set->peers.count; peer++)
            if (anomalies[peer].strength >= 1 &&
                !(categories[i] == DX_HOST && is_faster_device(comparison, &comparisons[DX_COMPUTE],
                                                               peer, anomalies[peer].least)))
                add_candidate(comparison, peer, anomalies[peer], all);
    }
}

void dx_test_ranks(const struct dx_study *study, dx_candidates *all)
{
    CA_FOR (set, &study->peer_sets)
        test_peer_set(study, set, all);
    CA_FOR (each, all) {
        const struct dx_rank *rank = (*each)->fixes.count ? (*each)->fixes.items->rank : NULL;
        if (rank && (*each)->category == DX_COMPUTE)
            dx_explain_compute(study, *each, rank);
        else if (rank && (*each)->category == DX_HOST)
            dx_explain_idle(study, *each, rank);
        if (rank && (*each)->cause == DX_SLOW_COMPUTE)
            dx_rank_of(study, rank->id)->is_slow = true;
    }
    dx_remove_dropped(all);
}
