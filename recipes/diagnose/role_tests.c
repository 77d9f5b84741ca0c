/* Faults that peers share, which show against the other stages, the baseline, or nothing at all. */
#include "diagnose/candidates.h"

enum { MOST_SAMPLED = 16 };

static const char *name_of(const struct dx_study *study, const struct dx_role *role)
{
    return role->peers.count == 1 && !CA_KNOWN(role->stage)
               ? ca_format(study->arena, "rank %d", role->peers.items[0]->about->rank)
           : study->roles.count == 1 ? "the median rank"
           : CA_KNOWN(role->stage)
               ? ca_format(study->arena, "stage %d", role->stage)
               : ca_format(study->arena, "the role of rank %d", role->peers.items[0]->about->rank);
}

/* Accuses a whole role, scaling each rank as its level must be scaled to come down to `due`. */
static struct dx_candidate *accuse_role(const struct dx_study *study, const struct dx_role *role,
                                        dx_candidates *all, enum dx_cause cause,
                                        enum dx_class class, const double *factors)
{
    struct dx_candidate *candidate = dx_new_candidate(study, all, cause, class);
    CA_FOR (peer, &role->peers)
        for (size_t step = 0; step < study->steps.count; step++)
            dx_accuse(study, candidate, *peer, step, dx_own(*peer, step, class) * factors[step]);
    candidate->strength = 2;
    return candidate;
}

static double *factors_down_to(const struct dx_study *study, const struct dx_role *role,
                               enum dx_class class, double due)
{
    double *factors = CA_NEW(study->arena, double, study->steps.count);
    for (size_t step = 0; step < study->steps.count; step++)
        factors[step] = due / role->level[step][class];
    return factors;
}

static bool mostly_exceeds(const struct dx_study *study, const struct dx_role *role,
                           enum dx_class class, double limit)
{
    double above = 0;
    for (size_t step = 0; step < study->steps.count; step++)
        above += role->level[step][class] > limit;
    return above >= DX_MOST_STEPS * (double)study->steps.count;
}

/* The peer whose compute is nearest to the role's level. */
static const struct dx_rank *representative(const struct dx_study *study,
                                            const struct dx_role *role)
{
    double level = dx_usual_level(study, role, DX_COMPUTE), least = INFINITY;
    const struct dx_rank *nearest = role->peers.items[0]->about;
    CA_FOR (peer, &role->peers) {
        double distance = fabs(dx_mean_of(study, *peer, "compute") - level);
        nearest = distance < least ? (*peer)->about : nearest;
        least = fmin(distance, least);
    }
    return nearest;
}

static const struct dx_role *role_in_baseline(const struct dx_study *study,
                                              const struct dx_role *role)
{
    const struct dx_study *baseline = study->baseline;
    if (!baseline || baseline->roles.count != study->roles.count)
        return NULL;
    CA_FOR (before, &baseline->roles)
        if (CA_KNOWN(role->stage) && before->stage == role->stage)
            return before;
    const struct dx_subject *same = dx_subject_of(baseline, role->peers.items[0]->about->rank);
    return &baseline->roles.items[same ? same->role : 0];
}

/* Returns whether that class of own time has grown since the baseline. */
static bool test_growth(const struct dx_study *study, const struct dx_role *role,
                        enum dx_class class, dx_candidates *all)
{
    const struct dx_role *before = role_in_baseline(study, role);
    double due = before ? dx_usual_level(study->baseline, before, class) : CA_NULL_REAL,
           share = class == DX_COMPUTE ? DX_LASTING_COMPUTE : DX_IDLE_EXCESS;
    if (!before ||
        !mostly_exceeds(study, role, class,
                        due + fmax(share * due, DX_LASTING_OF_STEP * study->typical_step)))
        return false;
    enum dx_cause cause = class == DX_COMPUTE ? DX_SLOW_COMPUTE
                          : class == DX_HOST  ? DX_SLOW_HOST
                                              : DX_DATALOADER;
    struct dx_candidate *candidate =
        accuse_role(study, role, all, cause, class, factors_down_to(study, role, class, due));
    double level = dx_usual_level(study, role, class);
    dx_testify(study, candidate, "%s has %.1f ms of %s time a step against %.1f in the baseline",
               name_of(study, role), level, dx_class_names[class], due);
    if (class != DX_COMPUTE || !study->has_timelines || !study->baseline->has_timelines)
        return true;
    dx_ranks sample = {0};
    dx_sample_ranks(study, &sample, &before->peers, NULL, MOST_SAMPLED);
    struct dx_contrast contrast =
        dx_contrast_work(study->job, representative(study, role), &sample);
    if (1 - 1 / contrast.slowness > (1 - due / level) / 2) {
        dx_testify_speed(study, candidate, &contrast);
    } else {
        candidate->cause = study->roles.count > 1 ? DX_STAGE_IMBALANCE : DX_LOAD_IMBALANCE;
        dx_testify_work(study, candidate, &contrast);
    }
    return true;
}

/* A stage against the others. */
struct standing {
    struct dx_contrast contrast;
    double slowness; /* 1 unless its devices are clearly slower */
    bool has_grown[DX_CLASSES];
};

static void measure_speed(const struct dx_study *study, const struct dx_role *role,
                          const dx_ranks *representatives, struct standing *standing)
{
    const struct dx_rank *own = representatives->items[role - study->roles.items];
    dx_ranks others = {0};
    CA_FOR (other, representatives)
        if (*other != own && others.count < 4 * MOST_SAMPLED)
            CA_PUSH(study->arena, &others, *other);
    const struct dx_contrast *contrast = &standing->contrast;
    standing->contrast = dx_contrast_work(study->job, own, &others);
    /* Without shapes, one name covers other work on another stage, so most names must agree. */
    double slowness =
        own->has_shapes ? contrast->slowness : fmin(contrast->slowness, contrast->typical);
    if (slowness > 1 + DX_STAGE_SPEED && contrast->shared > 0.3)
        standing->slowness = slowness;
}

static double level_of_others(const struct dx_study *study, const struct dx_role *role,
                              const struct standing *standings, enum dx_class class)
{
    ca_f64_vec levels = {0};
    CA_FOR (other, &study->roles)
        if (other != role)
            dx_sample(
                study->arena, &levels,
                dx_usual_level(study, other, class) /
                    (class == DX_COMPUTE ? standings[other - study->roles.items].slowness : 1));
    return dx_lower_median(&levels);
}

static void test_stage_compute(const struct dx_study *study, const struct dx_role *role,
                               const struct standing *standings, dx_candidates *all)
{
    const struct standing *standing = &standings[role - study->roles.items];
    double level = dx_usual_level(study, role, DX_COMPUTE),
           due = level_of_others(study, role, standings, DX_COMPUTE);
    if (standing->slowness > 1) {
        double *factors = CA_NEW(study->arena, double, study->steps.count);
        for (size_t step = 0; step < study->steps.count; step++)
            factors[step] = 1 / standing->slowness;
        struct dx_candidate *slow =
            accuse_role(study, role, all, DX_SLOW_COMPUTE, DX_COMPUTE, factors);
        dx_testify(study, slow, "%s computes %.1f ms a step", name_of(study, role), level);
        dx_testify_speed(study, slow, &standing->contrast);
    }
    due *= standing->slowness;
    if (!mostly_exceeds(study, role, DX_COMPUTE, due * (1 + DX_STAGE_WORK)))
        return;
    struct dx_candidate *heavy = accuse_role(study, role, all, DX_STAGE_IMBALANCE, DX_COMPUTE,
                                             factors_down_to(study, role, DX_COMPUTE, due));
    heavy->strength = (level / due - 1) / DX_STAGE_WORK;
    dx_testify(study, heavy, "%s computes %.1f ms a step against %.1f on the other stages",
               name_of(study, role), level, due);
    dx_testify_work(study, heavy, &standing->contrast);
}

static bool is_on_one_host(const struct dx_role *role)
{
    CA_FOR (peer, &role->peers)
        if ((*peer)->about->host != role->peers.items[0]->about->host)
            return false;
    return role->peers.count == 1 || role->peers.items[0]->about->host;
}

/* A stage that is one rank or one host has no peer elsewhere to show that its host is slow. */
static void test_stage_idle(const struct dx_study *study, const struct dx_role *role,
                            const struct standing *standings, dx_candidates *all)
{
    double due = level_of_others(study, role, standings, DX_HOST);
    if (!is_on_one_host(role) || (role->peers.count > 1 && study->host_count < 2) ||
        dx_has_few_steps(study) ||
        !mostly_exceeds(study, role, DX_HOST,
                        due + fmax(due, DX_STAGE_IDLE_OF_STEP * study->typical_step)))
        return;
    struct dx_candidate *candidate = accuse_role(study, role, all, DX_SLOW_HOST, DX_HOST,
                                                 factors_down_to(study, role, DX_HOST, due));
    candidate->strength = 1;
    dx_testify(study, candidate, "%s idles %.1f ms a step against %.1f on the other stages",
               name_of(study, role), dx_usual_level(study, role, DX_HOST), due);
    dx_explain_idle(study, candidate, role->peers.items[0]);
}

static void test_stages(const struct dx_study *study, struct standing *standings,
                        dx_candidates *all)
{
    size_t count = study->roles.count;
    dx_ranks representatives = {CA_NEW(study->arena, const struct dx_rank *, count), count};
    for (size_t i = 0; i < count; i++) {
        const struct dx_role *role = &study->roles.items[i];
        if (!CA_KNOWN(role->stage) && !role->peers.items[0]->about->p2p_habits)
            return;
        representatives.items[i] = representative(study, role);
    }
    for (size_t i = 0; study->has_timelines && i < count; i++)
        measure_speed(study, &study->roles.items[i], &representatives, &standings[i]);
    for (size_t i = 0; i < count; i++) {
        if (!standings[i].has_grown[DX_COMPUTE])
            test_stage_compute(study, &study->roles.items[i], standings, all);
        if (!standings[i].has_grown[DX_HOST])
            test_stage_idle(study, &study->roles.items[i], standings, all);
    }
}

static void test_loader(const struct dx_study *study, const struct dx_role *role,
                        dx_candidates *all)
{
    bool is_lone_stage = role->peers.count == 1 && study->roles.count > 1 && dx_is_complete(study);
    double level = dx_usual_level(study, role, DX_LOADER),
           least = (is_lone_stage ? DX_STAGE_IDLE_OF_STEP : DX_SHARED_LOADER_OF_STEP) *
                   study->typical_step;
    if (!(level >= least))
        return;
    struct dx_candidate *candidate = accuse_role(study, role, all, DX_DATALOADER, DX_LOADER,
                                                 factors_down_to(study, role, DX_LOADER, 0));
    candidate->strength = level / least;
    dx_testify(study, candidate, "%s waits for data %.1f ms a step", name_of(study, role), level);
}

/* How far the busiest peer is over the mean in one step, and whether it had more to do. */
struct peak {
    int32_t rank;
    double over_mean;
    bool has_more_work;
};

static struct peak peak_of(const struct dx_study *study, const dx_subjects *peers, size_t step)
{
    const struct dx_step *busiest = NULL;
    double count = 0, compute = 0, volume = 0, uneven = 0;
    CA_FOR (peer, peers) {
        const struct dx_step *row = (*peer)->steps[step];
        if (!row)
            continue;
        busiest = !busiest || row->compute > busiest->compute ? row : busiest;
        count++;
        compute += row->compute;
        volume += row->volume;
        uneven += row->uneven;
    }
    if (!busiest || !study->has_timelines)
        return (struct peak){0};
    double excess = busiest->compute - compute / count;
    return (struct peak){busiest->rank, excess,
                         busiest->volume > 1.005 * volume / count ||
                             busiest->uneven - uneven / count >= DX_MOST_STEPS * excess};
}

/* Uneven batches make another rank the slowest in each step, which rank tests take for noise. */
static void test_moving_load(const struct dx_study *study, const struct dx_role *role,
                             dx_candidates *all)
{
    dx_subjects peers = {0};
    CA_FOR (peer, &role->peers)
        if (!(*peer)->has_lasting_excess)
            CA_PUSH(study->arena, &peers, *peer);
    double steps = (double)study->steps.count, over = 0, explained = 0,
           *peaks = CA_NEW(study->arena, double, study->steps.count);
    struct ca_map busiest = CA_MAP(study->arena, bool);
    for (size_t step = 0; step < study->steps.count; step++) {
        struct peak peak = peak_of(study, &peers, step);
        ca_map_put(&busiest, CA_KEY(peak.rank));
        over += (peaks[step] = peak.over_mean) / steps;
        explained += peak.has_more_work;
    }
    if (busiest.values.count < 2 || over < DX_MOVING_LOAD_OF_STEP * study->typical_step ||
        explained < DX_MOST_STEPS * steps)
        return;
    CA_FOR (burst, all) {
        const struct dx_subject *subject =
            (*burst)->fixes.count ? (*burst)->fixes.items->subject : NULL;
        (*burst)->is_gone |= subject && (*burst)->cause == DX_LOAD_IMBALANCE &&
                             !subject->has_lasting_excess &&
                             &study->roles.items[subject->role] == role;
    }
    struct dx_candidate *candidate = dx_new_candidate(study, all, DX_LOAD_IMBALANCE, DX_COMPUTE);
    CA_FOR (peer, &peers)
        for (size_t step = 0; step < study->steps.count; step++)
            if (dx_own(*peer, step, DX_COMPUTE) > role->level[step][DX_COMPUTE] + peaks[step] / 10)
                dx_accuse(study, candidate, *peer, step, role->level[step][DX_COMPUTE]);
    candidate->excess = fmax(candidate->excess, over);
    candidate->strength = over / (DX_MOVING_LOAD_OF_STEP * study->typical_step);
    dx_testify(study, candidate,
               "the busiest rank changes from step to step, has more work, and computes %.1f ms "
               "over the mean",
               over);
}

void dx_test_roles(const struct dx_study *study, dx_candidates *all)
{
    struct standing *standings = CA_NEW(study->arena, struct standing, study->roles.count);
    for (size_t i = 0; i < study->roles.count; i++) {
        const struct dx_role *role = &study->roles.items[i];
        struct standing *standing = &standings[i];
        standing->slowness = 1;
        test_moving_load(study, role, all);
        for (enum dx_class class = 0; class < DX_CLASSES; ++class)
            standing->has_grown[class] = class != DX_GC && test_growth(study, role, class, all);
        if (!standing->has_grown[DX_LOADER])
            test_loader(study, role, all);
    }
    if (study->roles.count > 1)
        test_stages(study, standings, all);
    dx_sweep(all);
}
