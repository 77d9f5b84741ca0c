/*
 * Finds the faults that peers share, and that comparing peers therefore misses: a stage against the
 * other stages, and a run against its baseline.
 */
#include "diagnose/candidates.h"

enum { MOST_SAMPLED = 16 };

static bool mostly_exceeds(const struct dx_study *study, const struct dx_peer_set *set,
                           enum dx_category category, double limit)
{
    double above = 0;
    for (size_t step = 0; step < study->steps.count; step++)
        above += set->level[step][category] > limit;
    return above >= DX_MOST_STEPS * (double)study->steps.count;
}

/* The peer whose compute is nearest to the set's level; among summaries, any that has kernels. */
static const struct dx_profile *representative(const struct dx_study *study,
                                               const struct dx_peer_set *set)
{
    if (!study->has_timelines) {
        CA_EACH (dx_profile, profile, DX_ROWS(dx_profile, study)) {
            const struct dx_rank *rank = dx_rank_of(study, profile->rank);
            if (profile->phase == study->phase && rank &&
                &study->peer_sets.items[rank->peer_set] == set)
                return profile;
        }
        return NULL;
    }
    double level = dx_usual_level(study, set, DX_COMPUTE), least = INFINITY;
    const struct dx_profile *nearest = set->peers.items[0]->profile;
    CA_FOR (peer, &set->peers) {
        double distance = fabs(dx_mean_of(study, *peer, "compute") - level);
        nearest = distance < least ? (*peer)->profile : nearest;
        least = fmin(distance, least);
    }
    return nearest;
}

static const struct dx_peer_set *set_in_baseline(const struct dx_study *study,
                                                 const struct dx_peer_set *set)
{
    const struct dx_study *baseline = study->baseline;
    if (!baseline || baseline->peer_sets.count != study->peer_sets.count)
        return NULL;
    CA_FOR (before, &baseline->peer_sets)
        if (CA_KNOWN(set->stage) && before->stage == set->stage)
            return before;
    const struct dx_rank *same = dx_rank_of(baseline, set->peers.items[0]->id);
    return &baseline->peer_sets.items[same ? same->peer_set : 0];
}

/* Returns whether that category of own time has grown since the baseline. */
static bool test_growth(const struct dx_study *study, const struct dx_peer_set *set,
                        enum dx_category category, dx_candidates *all)
{
    const struct dx_peer_set *before = set_in_baseline(study, set);
    double expected = before ? dx_usual_level(study->baseline, before, category) : CA_NULL_REAL,
           share = category == DX_COMPUTE ? study->leeway * DX_LASTING_COMPUTE : DX_IDLE_EXCESS;
    if (!before || !mostly_exceeds(
                       study, set, category,
                       expected + fmax(share * expected, DX_LASTING_OF_STEP * study->typical_step)))
        return false;
    enum dx_cause cause = category == DX_COMPUTE ? DX_SLOW_COMPUTE
                          : category == DX_HOST  ? DX_SLOW_HOST
                                                 : DX_DATALOADER;
    struct dx_candidate *candidate = dx_suspect_peer_set(
        study, set, all, cause, category, dx_factors_down_to(study, set, category, expected));
    double level = dx_usual_level(study, set, category);
    dx_add_evidence(
        study, candidate, CA_T("%s has %.1f ms of %s time a step against %.1f in the baseline"),
        dx_name_of_set(study, set), level, ca_translate(dx_category_names[category]), expected);
    if (category != DX_COMPUTE || !study->has_timelines || !study->baseline->has_timelines)
        return true;
    dx_profiles sample = {0};
    dx_sample_ranks(study, &sample, &before->peers, NULL, MOST_SAMPLED);
    struct dx_work_difference difference =
        dx_compare_work(study->job, representative(study, set), &sample);
    if (1 - 1 / difference.slowness > (1 - expected / level) / 2) {
        dx_add_speed_evidence(study, candidate, &difference);
    } else {
        candidate->cause = study->peer_sets.count > 1 ? DX_STAGE_IMBALANCE : DX_LOAD_IMBALANCE;
        dx_add_work_evidence(study, candidate, &difference);
    }
    return true;
}

/* What is known of a stage in comparison with the others. */
struct stage {
    struct dx_work_difference difference;
    double slowness; /* 1 unless its devices are clearly slower */
    double taken;    /* see work_taken_from_level() */
};

static void measure_speed(const struct dx_study *study, const struct dx_peer_set *set,
                          const dx_profiles *representatives, struct stage *stage)
{
    const struct dx_profile *own = representatives->items[set - study->peer_sets.items];
    dx_profiles others = {0};
    CA_FOR (other, representatives)
        if (*other != own && others.count < 4 * MOST_SAMPLED)
            CA_PUSH(study->arena, &others, *other);
    const struct dx_work_difference *difference = &stage->difference;
    stage->difference = dx_compare_work(study->job, own, &others);
    /* Without shapes, one name covers other work on another stage, so most names must agree. */
    double slowness =
        own->has_shapes ? difference->slowness : fmin(difference->slowness, difference->typical);
    if (study->has_timelines && slowness > 1 + study->leeway * DX_STAGE_SPEED &&
        difference->shared > 0.3)
        stage->slowness = slowness;
}

/* Hot experts take their tokens from their peers, whose level is then below the stage's real work.
 */
static double work_taken_from_level(const struct dx_study *study, const struct dx_peer_set *set)
{
    ca_f64_vec times = {0};
    double sum = 0;
    CA_FOR (peer, &set->peers)
        if (!(*peer)->is_slow)
            dx_sample(study->arena, &times, dx_mean_of(study, *peer, "uneven"));
    CA_FOR (time, &times)
        sum += *time;
    return times.count ? fmax(sum / (double)times.count - ca_lower_median(&times), 0) : 0;
}

static double level_of_others(const struct dx_study *study, const struct dx_peer_set *set,
                              const struct stage *stages, enum dx_category category)
{
    ca_f64_vec levels = {0};
    CA_FOR (other, &study->peer_sets) {
        const struct stage *stage = &stages[other - study->peer_sets.items];
        double level = dx_usual_level(study, other, category);
        if (other != set)
            dx_sample(study->arena, &levels,
                      category == DX_COMPUTE ? (level + stage->taken) / stage->slowness : level);
    }
    return ca_lower_median(&levels);
}

static void test_stage_compute(const struct dx_study *study, const struct dx_peer_set *set,
                               const struct stage *stages, dx_candidates *all)
{
    const struct stage *stage = &stages[set - study->peer_sets.items];
    double level = dx_usual_level(study, set, DX_COMPUTE),
           expected = level_of_others(study, set, stages, DX_COMPUTE);
    if (stage->slowness > 1) {
        double *factors = CA_NEW(study->arena, double, study->steps.count);
        for (size_t step = 0; step < study->steps.count; step++)
            factors[step] = 1 / stage->slowness;
        struct dx_candidate *slow =
            dx_suspect_peer_set(study, set, all, DX_SLOW_COMPUTE, DX_COMPUTE, factors);
        dx_add_evidence(study, slow, CA_T("%s computes %.1f ms a step"), dx_name_of_set(study, set),
                        level);
        dx_add_speed_evidence(study, slow, &stage->difference);
    }
    expected *= stage->slowness;
    if (!mostly_exceeds(study, set, DX_COMPUTE, expected * (1 + DX_STAGE_WORK)))
        return;
    struct dx_candidate *heavy =
        dx_suspect_peer_set(study, set, all, DX_STAGE_IMBALANCE, DX_COMPUTE,
                            dx_factors_down_to(study, set, DX_COMPUTE, expected));
    heavy->strength = (level / expected - 1) / DX_STAGE_WORK;
    dx_add_evidence(study, heavy,
                    CA_T("%s computes %.1f ms a step against %.1f ms elsewhere in the pipeline"),
                    dx_name_of_set(study, set), level, expected);
    dx_add_work_evidence(study, heavy, &stage->difference);
}

static bool is_on_one_host(const struct dx_peer_set *set)
{
    CA_FOR (peer, &set->peers)
        if ((*peer)->place->host != set->peers.items[0]->place->host)
            return false;
    return set->peers.count == 1 || set->peers.items[0]->place->host;
}

/* A stage that is one rank or one host has no peer elsewhere to show that its host is slow. */
static void test_stage_idle(const struct dx_study *study, const struct dx_peer_set *set,
                            const struct stage *stages, dx_candidates *all)
{
    double expected = level_of_others(study, set, stages, DX_HOST);
    if (!is_on_one_host(set) || (set->peers.count > 1 && study->host_count < 2) ||
        dx_has_few_steps(study) ||
        !mostly_exceeds(study, set, DX_HOST,
                        expected + fmax(expected, DX_STAGE_IDLE_OF_STEP * study->typical_step)))
        return;
    struct dx_candidate *candidate = dx_suspect_peer_set(
        study, set, all, DX_SLOW_HOST, DX_HOST, dx_factors_down_to(study, set, DX_HOST, expected));
    candidate->strength = 1;
    dx_add_evidence(
        study, candidate,
        CA_T("%s waits for its host %.1f ms a step against %.1f ms elsewhere in the pipeline"),
        dx_name_of_set(study, set), dx_usual_level(study, set, DX_HOST), expected);
    dx_explain_idle(study, candidate, set->peers.items[0]);
}

static void compare_stages(const struct dx_study *study, struct stage *stages, dx_candidates *all)
{
    size_t count = study->peer_sets.count;
    bool has_kernels = true;
    dx_profiles representatives = {CA_NEW(study->arena, const struct dx_profile *, count), count};
    for (size_t i = 0; i < count; i++) {
        const struct dx_peer_set *set = &study->peer_sets.items[i];
        const struct dx_profile *profile = set->peers.items[0]->profile;
        if (!CA_KNOWN(set->stage) && !(profile && profile->has_p2p))
            return;
        representatives.items[i] = representative(study, set);
        has_kernels &= representatives.items[i] != NULL;
    }
    for (size_t i = 0; has_kernels && i < count; i++)
        measure_speed(study, &study->peer_sets.items[i], &representatives, &stages[i]);
    for (size_t i = 0; i < count; i++) {
        if (!study->peer_sets.items[i].has_grown[DX_COMPUTE])
            test_stage_compute(study, &study->peer_sets.items[i], stages, all);
        if (!study->peer_sets.items[i].has_grown[DX_HOST])
            test_stage_idle(study, &study->peer_sets.items[i], stages, all);
    }
}

void dx_test_stages(const struct dx_study *study, dx_candidates *all)
{
    struct stage *stages = CA_NEW(study->arena, struct stage, study->peer_sets.count);
    for (size_t i = 0; i < study->peer_sets.count; i++) {
        struct dx_peer_set *set = &study->peer_sets.items[i];
        struct stage *stage = &stages[i];
        stage->slowness = 1;
        stage->taken = work_taken_from_level(study, set);
        for (enum dx_category category = 0; category < DX_CATEGORIES; ++category)
            set->has_grown[category] =
                category != DX_GC && category != DX_OTHER && test_growth(study, set, category, all);
    }
    if (study->peer_sets.count > 1)
        compare_stages(study, stages, all);
    dx_remove_dropped(all);
}
