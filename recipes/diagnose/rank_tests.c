/* Each rank's own time against that of its peers in the same step. */
#include "diagnose/candidates.h"

/* One class of own time in one role. All figures are ms. */
struct contest {
    const struct dx_study *study;
    const struct dx_role *role;
    enum dx_class class;
    double *due;     /* [peer * steps + step]: what the others take */
    double *lasting; /* by peer: its median excess */
    double noise;    /* of an excess, from step to step */
    double spread;   /* of the lasting excesses */
    double usual;
};

static double excess_of(const struct contest *contest, size_t peer, size_t step)
{
    return dx_own(contest->role->peers.items[peer], step, contest->class) -
           contest->due[peer * contest->study->steps.count + step];
}

/* A stage of one rank has no peers; its other steps stand in for them. */
static void find_dues(struct contest *contest)
{
    const struct dx_study *study = contest->study;
    const dx_subjects *peers = &contest->role->peers;
    size_t steps = study->steps.count;
    bool is_alone = peers->count == 1 && study->subjects.count > 1 && dx_is_complete(study) &&
                    !dx_has_few_steps(study) && contest->class != DX_COMPUTE &&
                    contest->class != DX_CLASSES;
    ca_f64_vec values = {0};
    contest->due = ca_alloc(study->arena, peers->count * steps, sizeof *contest->due);
    for (size_t step = 0; step < steps; step++) {
        values.count = 0;
        CA_FOR (peer, peers)
            if (dx_sets_standard(*peer, contest->class))
                dx_sample(study->arena, &values, dx_own(*peer, step, contest->class));
        ca_sort_f64(values.items, values.count);
        for (size_t peer = 0; peer < peers->count; peer++)
            contest->due[peer * steps + step] =
                is_alone ? dx_usual_level(study, contest->role, contest->class)
                         : dx_median_of_others(&values,
                                               dx_own(peers->items[peer], step, contest->class));
    }
}

/* A fault in half the steps of half the peers shows in every excess, but not on steady peers. */
static double noise_of_steady(const struct contest *contest)
{
    struct ca_arena *arena = contest->study->arena;
    ca_f64_vec values = {0}, deviations = {0};
    CA_FOR (peer, &contest->role->peers) {
        values.count = 0;
        for (size_t step = 0; step < contest->study->steps.count; step++)
            dx_sample(arena, &values, dx_own(*peer, step, contest->class));
        dx_sample(arena, &deviations, dx_deviation(&values));
    }
    ca_sort_f64(deviations.items, deviations.count);
    return deviations.count ? 3 * deviations.items[(deviations.count - 1) / 4] : 0;
}

static struct contest hold_contest(const struct dx_study *study, const struct dx_role *role,
                                   enum dx_class class)
{
    struct ca_arena *arena = study->arena;
    struct contest contest = {study, role, class,
                              .lasting = CA_NEW(arena, double, role->peers.count)};
    ca_f64_vec excesses = {0}, residuals = {0}, lasting = {0};
    find_dues(&contest);
    for (size_t peer = 0; peer < role->peers.count; peer++) {
        excesses.count = 0;
        for (size_t step = 0; step < study->steps.count; step++)
            dx_sample(arena, &excesses, excess_of(&contest, peer, step));
        contest.lasting[peer] = dx_median(&excesses);
        if (dx_sets_standard(role->peers.items[peer], class))
            dx_sample(arena, &lasting, contest.lasting[peer]);
        CA_FOR (excess, &excesses)
            dx_sample(arena, &residuals, *excess - contest.lasting[peer]);
    }
    contest.noise = dx_has_few_steps(study) ? 0 : ca_or_zero(dx_deviation(&residuals));
    if (class == DX_COMPUTE || class == DX_CLASSES)
        contest.noise = fmin(contest.noise, noise_of_steady(&contest));
    contest.spread = lasting.count >= DX_ENOUGH_PEERS ? dx_lower_spread(&lasting) : 0;
    contest.usual = class < DX_CLASSES ? dx_usual_level(study, role, class) : 0;
    if (class == DX_COMPUTE)
        contest.spread = fmin(contest.spread, DX_MOST_COMPUTE_SPREAD * contest.usual);
    return contest;
}

static double lasting_threshold(const struct contest *contest)
{
    const struct dx_study *study = contest->study;
    double share = contest->class == DX_COMPUTE ? DX_LASTING_COMPUTE : DX_IDLE_EXCESS,
           by_chance = study->z * fmax(1.25 * contest->noise / sqrt((double)study->steps.count),
                                       contest->spread),
           threshold = fmax(by_chance,
                            fmax(DX_LASTING_OF_STEP * study->typical_step, share * contest->usual));
    if (!dx_has_few_steps(study))
        return threshold;
    /* Kernels are steady enough to be judged on a step or two; hosts are not. */
    return contest->class == DX_COMPUTE ? 2 * threshold : INFINITY;
}

static double burst_threshold(const struct contest *contest, double own_noise, double due)
{
    const struct dx_study *study = contest->study;
    double step = study->typical_step, noise = fmax(contest->noise, own_noise);
    if (contest->class == DX_COMPUTE)
        return fmax(2 * study->z * noise,
                    fmax(DX_BURST_COMPUTE_OF_STEP * step, DX_BURST_COMPUTE * due));
    return fmax(2 * study->z * fmin(noise, DX_MOST_IDLE_NOISE_OF_STEP * step),
                fmax(DX_BURST_IDLE_OF_STEP * step, DX_IDLE_EXCESS * due));
}

/* The excess over its threshold, and the least excess that makes a step a hit. */
struct charge {
    double strength, least;
    bool is_lasting;
};

static struct charge charge_of(const struct contest *contest, double own_noise, size_t peer)
{
    size_t steps = contest->study->steps.count;
    double above = 0, known = 0, lasting = contest->lasting[peer];
    struct charge burst = {0};
    for (size_t step = 0; step < steps; step++) {
        double excess = excess_of(contest, peer, step),
               threshold = burst_threshold(contest, own_noise, contest->due[peer * steps + step]);
        above += excess > 0;
        known += CA_KNOWN(excess);
        if (excess / threshold > burst.strength)
            burst = (struct charge){excess / threshold, fmin(threshold, 0.75 * excess)};
    }
    double strength = lasting / lasting_threshold(contest);
    return strength > 1 && above >= DX_MOST_STEPS * known
               ? (struct charge){strength, lasting / 10, true}
               : burst;
}

/* Where the host limits the step, a faster device only idles more: that is no fault of the host. */
static bool is_faster_device(const struct contest *host, const struct contest *compute, size_t peer,
                             double least)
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

static void accuse(const struct contest *contest, size_t peer, struct charge charge,
                   dx_candidates *all)
{
    static const enum dx_cause causes[] = {DX_SLOW_COMPUTE, DX_GC_PAUSES, DX_DATALOADER,
                                           DX_SLOW_HOST};
    const struct dx_study *study = contest->study;
    struct dx_subject *subject = contest->role->peers.items[peer];
    struct dx_candidate *candidate =
        dx_new_candidate(study, all, causes[contest->class], contest->class);
    double own = 0, due = 0;
    for (size_t step = 0; step < study->steps.count; step++) {
        if (!(excess_of(contest, peer, step) >= charge.least))
            continue;
        dx_accuse(study, candidate, subject, step, contest->due[peer * study->steps.count + step]);
        own += dx_own(subject, step, contest->class);
        due += contest->due[peer * study->steps.count + step];
    }
    static const char *const verbs[] = {"computes", "collects garbage", "waits for data", "idles"};
    double hits = (double)dx_hit_count(study, candidate);
    size_t others = contest->role->peers.count - 1;
    dx_testify(study, candidate, "rank %d %s %.1f ms a step against %.1f %s", subject->about->rank,
               verbs[contest->class], own / hits, due / hits,
               others > 1 ? ca_format(study->arena, "on its %zu peers", others)
               : others   ? "on its peer"
                          : "in other steps");
    candidate->strength = charge.strength;
    subject->has_lasting_excess |= charge.is_lasting && contest->class == DX_COMPUTE;
}

/* A slow host slows all its ranks, so once some are caught, half the excess convicts the rest. */
static void add_host_mates(const struct contest *contest, struct charge *charges)
{
    struct host {
        size_t ranks, caught, leaning;
    };
    const dx_subjects *peers = &contest->role->peers;
    struct ca_map hosts = CA_MAP(contest->study->arena, struct host);
    double lower = lasting_threshold(contest) / 2;
    for (size_t peer = 0; peer < peers->count; peer++) {
        struct host *host = ca_map_put(&hosts, CA_KEY(peers->items[peer]->about->host));
        host->ranks++;
        host->caught += charges[peer].is_lasting;
        host->leaning += contest->lasting[peer] > lower;
    }
    for (size_t peer = 0; contest->study->host_count > 1 && peer < peers->count; peer++) {
        const struct host *host = ca_map_put(&hosts, CA_KEY(peers->items[peer]->about->host));
        if (!charges[peer].is_lasting && contest->lasting[peer] > lower && host->caught &&
            host->ranks >= 4 && (double)host->leaning >= DX_NODE_SHARE * (double)host->ranks)
            charges[peer] = (struct charge){1, contest->lasting[peer] / 10, true};
    }
}

static void test_role(const struct dx_study *study, const struct dx_role *role, dx_candidates *all)
{
    static const enum dx_class classes[] = {DX_COMPUTE, DX_LOADER, DX_HOST};
    struct contest contests[DX_CLASSES];
    struct charge *charges = CA_NEW(study->arena, struct charge, role->peers.count);
    double own_noise = hold_contest(study, role, DX_CLASSES).noise;
    for (size_t i = 0; i < CA_COUNT(classes); i++) {
        struct contest *contest = &contests[classes[i]];
        *contest = hold_contest(study, role, classes[i]);
        for (size_t peer = 0; peer < role->peers.count; peer++)
            charges[peer] = charge_of(contest, own_noise, peer);
        add_host_mates(contest, charges);
        for (size_t peer = 0; peer < role->peers.count; peer++)
            if (charges[peer].strength >= 1 &&
                !(classes[i] == DX_HOST &&
                  is_faster_device(contest, &contests[DX_COMPUTE], peer, charges[peer].least)))
                accuse(contest, peer, charges[peer], all);
    }
}

/* The trace names these pauses outright, so they need no peers. They move between ranks. */
static void test_collections(const struct dx_study *study, dx_candidates *all)
{
    double longest = 0;
    CA_FOR (subject, &study->subjects)
        for (size_t step = 0; step < study->steps.count; step++)
            longest = fmax(longest, dx_own(subject, step, DX_GC));
    double least = fmax(DX_PAUSE_OF_STEP * study->typical_step, DX_PAUSE_OF_LONGEST * longest);
    struct dx_candidate *candidate = dx_new_candidate(study, all, DX_GC_PAUSES, DX_GC);
    CA_FOR (subject, &study->subjects)
        for (size_t step = 0; step < study->steps.count; step++)
            if (dx_own(subject, step, DX_GC) > least)
                dx_accuse(study, candidate, subject, step, 0);
    candidate->strength = longest / least;
    dx_testify(study, candidate,
               "garbage collection idles a device %zu time%s, for up to %.1f ms a step",
               candidate->fixes.count, ca_plural(candidate->fixes.count), longest);
}

void dx_test_ranks(const struct dx_study *study, dx_candidates *all)
{
    CA_FOR (role, &study->roles)
        test_role(study, role, all);
    CA_FOR (each, all) {
        const struct dx_subject *subject =
            (*each)->fixes.count ? (*each)->fixes.items->subject : NULL;
        if (subject && (*each)->class == DX_COMPUTE)
            dx_explain_compute(study, *each, subject);
        else if (subject && (*each)->class == DX_HOST)
            dx_explain_idle(study, *each, subject);
    }
    test_collections(study, all);
    dx_sweep(all);
}
