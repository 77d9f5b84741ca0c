#include "diagnose/study.h"

struct ca_rows dx_rows(const struct dx_study *study, const struct ca_table *table)
{
    return study->is_baseline ? ca_baseline_rows(study->job, table)
                              : ca_job_rows(study->job, table);
}

struct dx_subject *dx_subject_of(const struct dx_study *study, int32_t rank)
{
    struct dx_subject *const *subject = ca_map_get(&study->by_rank, CA_KEY(rank));
    return subject ? *subject : NULL;
}

const size_t *dx_step_at(const struct dx_study *study, int32_t number)
{
    return ca_map_get(&study->by_step, CA_KEY(number));
}

double dx_own(const struct dx_subject *subject, size_t step, enum dx_class class)
{
    const struct dx_step *row = subject->steps[step];
    return row ? (double[]){row->compute, row->gc, row->dataloader, row->host, row->own_ms}[class]
               : CA_NULL_REAL;
}

double dx_mean_of(const struct dx_study *study, const struct dx_subject *subject,
                  const char *column)
{
    const struct ca_column *field = ca_find_column(&dx_step_table, column);
    double sum = 0, count = 0;
    for (size_t step = 0; step < study->steps.count; step++) {
        sum += subject->steps[step] ? ca_cell(field, subject->steps[step]).real : 0;
        count += subject->steps[step] != NULL;
    }
    return count ? sum / count : CA_NULL_REAL;
}

double dx_typical(const struct dx_study *study, const char *column)
{
    ca_f64_vec means = {0};
    CA_FOR (subject, &study->subjects)
        dx_sample(study->arena, &means, dx_mean_of(study, subject, column));
    return dx_median(&means);
}

double dx_usual_level(const struct dx_study *study, const struct dx_role *role, enum dx_class class)
{
    ca_f64_vec levels = {0};
    for (size_t step = 0; step < study->steps.count; step++)
        dx_sample(study->arena, &levels, role->level[step][class]);
    return dx_lower_median(&levels);
}

static void leave_out(const struct dx_study *study, ca_i32_vec *ranks, const char *why)
{
    ranks->count = ca_unique_i32(ranks->items, ranks->count);
    if (ranks->count)
        ca_warn(study->job, "not_diagnosed", (int64_t)ranks->count, "diagnose leaves out %s%s: %s",
                ca_name_ranks(study->arena, ranks->items, ranks->count),
                study->is_baseline ? " of the baseline" : "", why);
}

/* Kernels, host operators and summaries are not alike, so the study takes what most ranks have. */
static void choose_subjects(struct dx_study *study)
{
    size_t counts[DX_SUMMARIES + 1] = {0};
    CA_EACH (dx_rank, rank, DX_ROWS(dx_rank, study)) {
        counts[rank->basis]++;
        study->world = CA_MAX(study->world, (size_t)rank->world);
    }
    int32_t basis =
        counts[DX_KERNELS] >= counts[DX_HOST_OPERATORS] ? DX_KERNELS : DX_HOST_OPERATORS;
    study->has_timelines = counts[basis] > counts[DX_SUMMARIES];
    ca_i32_vec others = {0};
    struct ca_map hosts = CA_MAP(study->arena, bool);
    CA_EACH (dx_rank, rank, DX_ROWS(dx_rank, study)) {
        if (study->has_timelines && rank->basis != basis) {
            CA_PUSH(study->arena, &others, rank->rank);
            continue;
        }
        CA_PUSH(study->arena, &study->subjects,
                (struct dx_subject){rank, .stage = rank->stage, .pipeline = rank->pipeline});
        if (rank->host)
            ca_map_put(&hosts, CA_KEY(rank->host));
    }
    leave_out(study, &others, "no timeline like that of the other ranks");
    study->host_count = hosts.values.count;
    CA_FOR (subject, &study->subjects)
        *(struct dx_subject **)ca_map_put(&study->by_rank, CA_KEY(subject->about->rank)) = subject;
    CA_EACH (dx_program, program, DX_ROWS(dx_program, study))
        if (study->has_timelines && dx_subject_of(study, program->rank))
            dx_subject_of(study, program->rank)->program = program;
}

/* The steps are those that more than half as many ranks have as the commonest. */
static void choose_steps(struct dx_study *study)
{
    struct tally {
        int32_t step;
        size_t ranks;
    };
    struct ca_rows rows = dx_rows(study, study->has_timelines ? &dx_step_table : &dx_summary_table);
    struct ca_map tallies = CA_MAP(study->arena, struct tally);
    size_t most = 0;
    CA_EACH (dx_step, row, rows) {
        struct tally *tally = ca_map_put(&tallies, CA_KEY(row->step));
        *tally =
            (struct tally){row->step, tally->ranks + (dx_subject_of(study, row->rank) != NULL)};
        most = CA_MAX(most, tally->ranks);
    }
    CA_MAP_EACH (struct tally, tally, &tallies)
        if (2 * tally->ranks > most)
            CA_PUSH(study->arena, &study->steps, tally->step);
    ca_sort_i32(study->steps.items, study->steps.count);
    CA_FOR (step, &study->steps)
        *(size_t *)ca_map_put(&study->by_step, CA_KEY(*step)) = (size_t)(step - study->steps.items);
    CA_FOR (subject, &study->subjects)
        subject->steps = CA_NEW(study->arena, const struct dx_step *, study->steps.count);
    CA_EACH (dx_step, row, rows)
        if (dx_subject_of(study, row->rank) && dx_step_at(study, row->step))
            dx_subject_of(study, row->rank)->steps[*dx_step_at(study, row->step)] = row;
}

/* Where no stage is stated, a rank is one stage after the rank that it first receives from. */
static void infer_stages(struct dx_study *study)
{
    enum { DEEPEST = 256 };
    struct ca_map sources = CA_MAP(study->arena, int32_t);
    CA_EACH (dx_upstream, upstream, DX_ROWS(dx_upstream, study))
        *(int32_t *)ca_map_put(&sources, CA_KEY(upstream->rank)) = upstream->source;
    CA_VEC(struct dx_subject) placed = {0};
    CA_FOR (subject, &study->subjects) {
        struct dx_subject found = {.pipeline = subject->about->rank};
        const int32_t *source;
        while ((source = ca_map_get(&sources, CA_KEY(found.pipeline))) &&
               *source != found.pipeline && ++found.stage < DEEPEST)
            found.pipeline = *source;
        if (CA_KNOWN(subject->stage) || !source || found.stage == DEEPEST)
            return;
        CA_PUSH(study->arena, &placed, found);
    }
    for (size_t i = 0; i < placed.count; i++) {
        study->subjects.items[i].stage = placed.items[i].stage;
        study->subjects.items[i].pipeline = placed.items[i].pipeline;
    }
}

static void assign_roles(struct dx_study *study)
{
    struct ca_map numbers = CA_MAP(study->arena, size_t);
    study->roles.items = CA_NEW(study->arena, struct dx_role, study->subjects.count);
    CA_FOR (subject, &study->subjects) {
        const struct dx_rank *about = subject->about;
        bool goes_by_habits = study->has_timelines && !CA_KNOWN(subject->stage);
        size_t *number =
            ca_map_put(&numbers, CA_KEY(subject->stage, goes_by_habits ? about->habits : 0,
                                        goes_by_habits ? about->p2p_habits : 0));
        if (numbers.added) {
            *number = study->roles.count++;
            study->roles.items[*number].stage = subject->stage;
        }
        subject->role = *number;
        CA_PUSH(study->arena, &study->roles.items[*number].peers, subject);
    }
}

/* A step that lacks much of its communication was cut off, and its idle time is not real. */
static void drop_cut_steps(struct dx_study *study, const struct dx_role *role, ca_i32_vec *cut)
{
    ca_f64_vec negated = {0};
    for (size_t step = 0; step < study->steps.count; step++) {
        negated.count = 0;
        CA_FOR (peer, &role->peers)
            if ((*peer)->steps[step])
                dx_sample(study->arena, &negated, -(*peer)->steps[step]->operators);
        double usual = -dx_lower_median(&negated);
        CA_FOR (peer, &role->peers) {
            const struct dx_step *row = (*peer)->steps[step];
            if (row && row->operators < 0.7 * usual - 1) {
                (*peer)->steps[step] = NULL;
                CA_PUSH(study->arena, cut, row->rank);
            }
        }
    }
}

/*
 * The median is the standard unless most peers are at fault. That shows where the fastest quarter
 * does the very same work faster; having less work does not make a rank the standard.
 */
static void find_outpaced(struct dx_study *study, const struct dx_role *role)
{
    enum { MOST_SAMPLED = 15 };
    ca_f64_vec means = {0};
    CA_FOR (peer, &role->peers)
        dx_sample(study->arena, &means, dx_mean_of(study, *peer, "compute"));
    double median = dx_lower_median(&means),
           limit = means.count < 4
                       ? INFINITY
                       : (1 + DX_LASTING_COMPUTE) * means.items[CA_MAX((means.count - 1) / 4, 1)];
    if (!study->has_timelines || !(median > limit))
        return;
    dx_ranks fast = {0};
    CA_FOR (peer, &role->peers)
        if (fast.count < MOST_SAMPLED && dx_mean_of(study, *peer, "compute") <= limit)
            CA_PUSH(study->arena, &fast, (*peer)->about);
    size_t stride = role->peers.count / 32 + 1, slower = 0;
    for (size_t i = 0; i < role->peers.count; i += stride) {
        const struct dx_subject *peer = role->peers.items[i];
        if (dx_mean_of(study, peer, "compute") > limit && peer->about->has_shapes &&
            dx_contrast_work(study->job, peer->about, &fast).slowness > 1 + DX_STAGE_SPEED)
            slower += stride;
    }
    CA_FOR (peer, &role->peers)
        (*peer)->is_outpaced =
            4 * slower >= role->peers.count && dx_mean_of(study, *peer, "compute") > limit;
}

static void find_levels(struct dx_study *study, struct dx_role *role)
{
    ca_f64_vec values = {0};
    role->level = ca_alloc(study->arena, study->steps.count, sizeof *role->level);
    for (size_t step = 0; step < study->steps.count; step++) {
        for (enum dx_class class = 0; class < DX_CLASSES; ++class) {
            values.count = 0;
            CA_FOR (peer, &role->peers)
                if (dx_sets_standard(*peer, class))
                    dx_sample(study->arena, &values, dx_own(*peer, step, class));
            role->level[step][class] = dx_lower_median(&values);
        }
    }
}

struct dx_study *dx_open_study(struct ca_job *job, bool is_baseline)
{
    struct ca_arena *arena = ca_scratch(job);
    struct dx_study *study = CA_NEW(arena, struct dx_study, 1);
    *study =
        (struct dx_study){job, arena, is_baseline, .by_rank = CA_MAP(arena, struct dx_subject *),
                          .by_step = CA_MAP(arena, size_t)};
    choose_subjects(study);
    choose_steps(study);
    infer_stages(study);
    assign_roles(study);
    ca_i32_vec cut = {0};
    CA_FOR (role, &study->roles) {
        drop_cut_steps(study, role, &cut);
        find_outpaced(study, role);
        find_levels(study, role);
    }
    leave_out(study, &cut, "in some steps, where the trace lacks much of the peers' communication");
    ca_f64_vec lengths = {0};
    CA_FOR (subject, &study->subjects)
        for (size_t step = 0; step < study->steps.count; step++)
            if (subject->steps[step])
                dx_sample(arena, &lengths, subject->steps[step]->step_ms);
    study->typical_step = dx_lower_median(&lengths);
    study->mean_step = dx_typical(study, "step_ms");
    study->z = fmax(4, 1 + sqrt(2 * log((double)lengths.count + 1)));
    if (!(study->typical_step > 0))
        study->subjects.count = 0;
    return study;
}
