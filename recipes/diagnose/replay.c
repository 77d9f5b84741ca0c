/*
 * Each rank runs its program until it needs an operator that is not done. An operator arrives when
 * it is issued and its lane is free. When the last member of an instance has arrived, all members
 * finish, each after its measured transfer. Every time is a vector, with an entry for each
 * scenario.
 */
#include "diagnose/replay.h"

enum { WINDOW_BYTES = 4 << 20, MOST_SEGMENTS = 500000, MOST_SINGLE_BREAKS = 256 };

/* A time in each scenario, and the path that set the first. */
struct moment {
    struct dx_path path;
    double *at;
};

/* An operator that has been issued. Its moment is its arrival, and then its finish. */
struct pending_op {
    struct dx_event event;
    struct rank_state *state;
    int32_t step;
    struct moment moment;
    bool is_done, is_awaited;
    struct pending_op *successor;    /* on its lane, waiting for it */
    struct pending_op *next;         /* in an instance, among those about to arrive, or unused */
    struct pending_op *next_awaited; /* of its rank */
};

struct lane {
    struct pending_op *open; /* its latest operator, unless that is done */
    struct moment free;
};

struct rank_state {
    const struct dx_rank *rank;
    struct dx_event *window; /* a piece of the program */
    size_t next, loaded, read;
    struct moment now;
    double *elapsed, *blocked;
    const double *factors; /* of this step; NULL if all are 1 */
    size_t steps;
    int32_t step;
    bool is_in_step;
    ca_ns step_end;
    struct lane *lanes;
    struct pending_op *awaited, *waits_for;
    struct rank_state *next_ready;
};

/* An instance that some of its members have reached. */
struct open_instance {
    uint64_t group;
    int32_t number, missing;
    ca_ns seen;
    bool is_broken;
    struct moment latest;
    struct pending_op *waiting;
    struct open_instance *next; /* in its bucket, or unused */
};

struct replay {
    const struct dx_study *study;
    const struct dx_scenarios *scenarios;
    size_t width, window_size;
    ca_ns origin;
    struct rank_state *states, *ready, *last_ready;
    struct pending_op *arriving, *unused_ops;
    struct open_instance **buckets, *unused_instances;
    size_t bucket_count, deadlocks;
    struct dx_path_pool pool;
};

static double *new_times(const struct replay *replay)
{
    return CA_NEW(replay->study->arena, double, replay->width);
}

static void set_moment(struct replay *replay, struct moment *to, const struct moment *from)
{
    if (replay->scenarios->wants_path)
        dx_copy_path(&replay->pool, &to->path, &from->path);
    memcpy(to->at, from->at, replay->width * sizeof *to->at);
}

static void delay_until(struct replay *replay, struct moment *moment, const struct moment *until)
{
    if (replay->scenarios->wants_path && until->at[0] > moment->at[0])
        dx_copy_path(&replay->pool, &moment->path, &until->path);
    for (size_t k = 0; k < replay->width; k++)
        moment->at[k] = CA_MAX(moment->at[k], until->at[k]);
}

static void make_ready(struct replay *replay, struct rank_state *state)
{
    state->next_ready = NULL;
    *(replay->ready ? &replay->last_ready->next_ready : &replay->ready) = state;
    replay->last_ready = state;
}

static void recycle(struct replay *replay, struct pending_op *op)
{
    dx_drop_path(&replay->pool, &op->moment.path);
    op->next = replay->unused_ops;
    replay->unused_ops = op;
}

static void finish(struct replay *replay, struct pending_op *op, double transfer)
{
    const struct dx_event *event = &op->event;
    const double *factors =
        event->rate && replay->scenarios->transfers.values.count
            ? ca_map_get(&replay->scenarios->transfers, CA_KEY(event->group, event->rate, op->step))
            : NULL;
    const double *of_group = replay->scenarios->groups.values.count
                                 ? ca_map_get(&replay->scenarios->groups, CA_KEY(event->group))
                                 : NULL;
    for (size_t k = 0; k < replay->width; k++)
        op->moment.at[k] += transfer * (factors ? factors[k] : 1) * (of_group ? of_group[k] : 1);
    op->moment.path.transfer += (float)transfer;
    op->moment.path.end += (ca_ns)transfer;
    op->is_done = true;
    struct lane *lane = &op->state->lanes[event->lane];
    if (lane->open == op) {
        set_moment(replay, &lane->free, &op->moment);
        lane->open = NULL;
    }
    if (op->successor) {
        delay_until(replay, &op->successor->moment, &op->moment);
        op->successor->next = replay->arriving;
        replay->arriving = op->successor;
    }
    if (op->state->waits_for == op)
        make_ready(replay, op->state);
    else if (!op->is_awaited)
        recycle(replay, op);
}

/* A member that waited takes over the last member's path. A negligible wait counts as transfer. */
static void release(struct replay *replay, struct open_instance *instance)
{
    double negligible = replay->study->typical_step * 1e6 *
                        (replay->pool.segments_in_use < MOST_SEGMENTS ? 2e-4 : 1e-2);
    bool is_cut = false;
    for (struct pending_op *op = instance->waiting, *next; op; op = next) {
        struct dx_path *path = &op->moment.path;
        double wait = instance->latest.at[0] - op->moment.at[0];
        next = op->next;
        if (wait > negligible && replay->scenarios->wants_path) {
            if (!is_cut)
                dx_end_segment(&replay->pool, &instance->latest.path);
            is_cut = true;
            dx_copy_path(&replay->pool, path, &instance->latest.path);
            path->released_by = path->rank;
            path->rank = op->state->rank->id;
            path->step = op->step;
            path->via = instance->group;
        } else {
            path->transfer += (float)wait;
        }
        memcpy(op->moment.at, instance->latest.at, replay->width * sizeof(double));
        finish(replay, op, op->event.transfer);
    }
}

static void join_instance(struct replay *replay, struct pending_op *op, int32_t number,
                          int32_t members, bool waits)
{
    uint64_t group = op->event.group;
    struct open_instance **link =
        &replay->buckets[dx_mix(group, (uint64_t)number) % replay->bucket_count];
    while (*link && ((*link)->group != group || (*link)->number != number))
        link = &(*link)->next;
    struct open_instance *instance = *link;
    if (!instance) {
        instance = replay->unused_instances ? replay->unused_instances
                                            : CA_NEW(replay->study->arena, struct open_instance, 1);
        replay->unused_instances = instance->next;
        double *times = instance->latest.at ? instance->latest.at : new_times(replay);
        *instance = (struct open_instance){group, number, members, op->event.at};
        instance->latest.at = times;
        set_moment(replay, &instance->latest, &op->moment);
        *link = instance;
    }
    delay_until(replay, &instance->latest, &op->moment);
    if (waits && instance->is_broken) {
        finish(replay, op, op->event.duration);
    } else if (waits) {
        op->next = instance->waiting;
        instance->waiting = op;
    }
    if (--instance->missing > 0)
        return;
    *link = instance->next;
    release(replay, instance);
    dx_drop_path(&replay->pool, &instance->latest.path);
    instance->next = replay->unused_instances;
    replay->unused_instances = instance;
}

static void settle_arrivals(struct replay *replay)
{
    while (replay->arriving) {
        struct pending_op *op = replay->arriving;
        struct dx_event event = op->event;
        bool waits = CA_KNOWN(event.instance) && !event.is_free;
        replay->arriving = op->next;
        if (CA_KNOWN(event.awaited_by))
            join_instance(replay, op, event.awaited_by, 2, false);
        if (CA_KNOWN(event.instance))
            join_instance(replay, op, event.instance, event.members, waits);
        if (!waits)
            finish(replay, op, event.transfer);
    }
}

static void issue(struct replay *replay, struct rank_state *state, const struct dx_event *event)
{
    struct pending_op *op = replay->unused_ops ? replay->unused_ops
                                               : CA_NEW(replay->study->arena, struct pending_op, 1);
    replay->unused_ops = op->next;
    *op = (struct pending_op){*event, state, state->step,
                              .is_awaited = event->is_needed || event->blocks,
                              .moment.at = op->moment.at ? op->moment.at : new_times(replay)};
    set_moment(replay, &op->moment, &state->now);
    if (op->is_awaited) {
        op->next_awaited = state->awaited;
        state->awaited = op;
    }
    struct lane *lane = &state->lanes[event->lane];
    struct pending_op *before = event->follows ? lane->open : NULL;
    lane->open = op;
    if (before) {
        before->successor = op;
        return;
    }
    if (event->follows)
        delay_until(replay, &op->moment, &lane->free);
    replay->arriving = op;
    settle_arrivals(replay);
}

static void resume(struct replay *replay, struct rank_state *state, struct pending_op *op)
{
    for (size_t k = 0; k < replay->width; k++)
        state->blocked[k] += fmax(op->moment.at[k] - state->now.at[k], 0);
    delay_until(replay, &state->now, &op->moment);
    state->waits_for = NULL;
    recycle(replay, op);
}

static void need(struct replay *replay, struct rank_state *state, int32_t id)
{
    struct pending_op **link = &state->awaited;
    while (*link && (*link)->event.id != id)
        link = &(*link)->next_awaited;
    struct pending_op *op = *link;
    if (!op)
        return;
    *link = op->next_awaited;
    if (op->is_done)
        resume(replay, state, op);
    else
        state->waits_for = op;
}

static void begin_step(struct replay *replay, struct rank_state *state,
                       const struct dx_event *event)
{
    const size_t *step = dx_step_at(replay->study, event->id);
    state->is_in_step = step != NULL;
    if (!step)
        return;
    state->step = state->now.path.step = event->id;
    state->factors = ca_map_get(&replay->scenarios->own, CA_KEY(state->rank, *step));
    bool adjoins = state->steps++ && event->at == state->step_end;
    replay->origin = CA_KNOWN(replay->origin) ? replay->origin : event->at;
    for (size_t k = 0; k < replay->width; k++) {
        state->now.at[k] = adjoins ? state->now.at[k] : (double)(event->at - replay->origin);
        state->elapsed[k] -= state->now.at[k];
    }
    state->now.path.start = event->at;
}

static void spend_own_time(const struct replay *replay, struct rank_state *state,
                           const struct dx_event *event)
{
    for (enum dx_category category = 0; category < DX_CATEGORIES; ++category) {
        state->now.path.own[category] += event->own[category];
        for (size_t k = 0; event->own[category] > 0 && k < replay->width; k++)
            state->now.at[k] += event->own[category] *
                                (state->factors ? state->factors[k * DX_CATEGORIES + category] : 1);
    }
    state->now.path.end = CA_MAX(event->at, state->now.path.start);
}

static const struct dx_event *next_event(const struct replay *replay, struct rank_state *state)
{
    if (state->next == state->loaded) {
        struct ca_blob program = state->rank->program->events;
        size_t size =
            CA_MIN(replay->window_size * sizeof(struct dx_event), program.size - state->read);
        if (!size)
            return NULL;
        if (!state->window)
            state->window = ca_alloc_raw(replay->study->arena, size, 1);
        ca_blob_read(replay->study->job, program, state->read, size, state->window);
        state->read += size;
        state->loaded = size / sizeof(struct dx_event);
        state->next = 0;
    }
    return &state->window[state->next++];
}

static void run(struct replay *replay, struct rank_state *state)
{
    if (state->waits_for)
        resume(replay, state, state->waits_for);
    for (const struct dx_event *event; !state->waits_for && (event = next_event(replay, state));) {
        if (event->kind == DX_BEGIN)
            begin_step(replay, state, event);
        if (!state->is_in_step)
            continue;
        spend_own_time(replay, state, event);
        if (event->kind == DX_ISSUE)
            issue(replay, state, event);
        if (event->kind == DX_NEED || event->blocks)
            need(replay, state, event->id);
        if (event->kind != DX_END)
            continue;
        for (size_t k = 0; k < replay->width; k++)
            state->elapsed[k] += state->now.at[k];
        state->step_end = event->at;
        dx_end_segment(&replay->pool, &state->now.path);
    }
}

static void break_instance(struct replay *replay, struct open_instance *instance)
{
    instance->is_broken = true;
    replay->deadlocks++;
    while (instance->waiting) {
        struct pending_op *op = instance->waiting;
        instance->waiting = op->next;
        finish(replay, op, op->event.duration);
    }
}

/* When all ranks wait, the oldest open instance was a wrong match. False if there is none. */
static bool break_deadlock(struct replay *replay)
{
    struct open_instance *oldest = NULL;
    size_t before = replay->deadlocks;
    for (size_t i = 0; i < replay->bucket_count; i++) {
        for (struct open_instance *instance = replay->buckets[i]; instance;
             instance = instance->next) {
            if (instance->waiting && before >= MOST_SINGLE_BREAKS)
                break_instance(replay, instance);
            else if (instance->waiting && (!oldest || instance->seen < oldest->seen))
                oldest = instance;
        }
    }
    if (oldest)
        break_instance(replay, oldest);
    settle_arrivals(replay);
    return replay->deadlocks > before;
}

static void add_rank(struct replay *replay, struct rank_state *state, const struct dx_rank *rank)
{
    *state = (struct rank_state){
        rank, .elapsed = new_times(replay), .blocked = new_times(replay),
        .now = {{.rank = rank->id, .released_by = CA_NULL32}, new_times(replay)},
        .lanes = CA_NEW(replay->study->arena, struct lane, (size_t)rank->program->lanes)};
    for (int32_t lane = 0; lane < rank->program->lanes; lane++) {
        state->lanes[lane].free.at = new_times(replay);
        for (size_t k = 0; k < replay->width; k++)
            state->lanes[lane].free.at[k] = -INFINITY;
    }
    make_ready(replay, state);
}

static struct dx_replay results(const struct replay *replay)
{
    struct ca_arena *arena = replay->study->arena;
    size_t count = replay->study->ranks.count;
    struct dx_replay out = {new_times(replay), CA_NEW(arena, double, count * replay->width),
                            .deadlocks = replay->deadlocks};
    const struct rank_state *last = replay->states;
    ca_f64_vec steps = {0};
    for (size_t k = 0; k < replay->width; k++) {
        steps.count = 0;
        for (size_t i = 0; i < count; i++) {
            const struct rank_state *state = &replay->states[i];
            if (!state->steps)
                continue;
            dx_sample(arena, &steps, state->elapsed[k] / 1e6 / (double)state->steps);
            out.blocked[i * replay->width + k] = state->blocked[k] / 1e6 / (double)state->steps;
            last = !last->steps || state->now.at[0] > last->now.at[0] ? state : last;
        }
        out.step[k] = ca_median(&steps);
    }
    out.path = last->now.path;
    return out;
}

struct dx_replay dx_run_replay(const struct dx_study *study, const struct dx_scenarios *scenarios)
{
    size_t count = study->ranks.count;
    struct replay replay = {
        study,
        scenarios,
        scenarios->count,
        .window_size = CA_MAX(WINDOW_BYTES / sizeof(struct dx_event) / count, 16),
        .origin = CA_NULL64,
        .states = CA_NEW(study->arena, struct rank_state, count),
        .buckets = CA_NEW(study->arena, struct open_instance *, 4 * count + 1021),
        .bucket_count = 4 * count + 1021,
        .pool = {study->arena}};
    for (size_t i = 0; i < count; i++)
        add_rank(&replay, &replay.states[i], &study->ranks.items[i]);
    do {
        while (replay.ready) {
            struct rank_state *state = replay.ready;
            replay.ready = state->next_ready;
            run(&replay, state);
        }
    } while (break_deadlock(&replay));
    return results(&replay);
}
