#include "diagnose/replay.h"

enum { WINDOW_BYTES = 32 << 20, MOST_LEGS = 500000, MOST_SINGLE_BREAKS = 256 };

/* A time in each scenario, and the trail that set the first. */
struct moment {
    struct dx_trail trail;
    double *at;
};

/* An operator that has been issued. Its moment is its arrival, and then its finish. */
struct flight {
    struct dx_event event;
    struct runner *runner;
    int32_t step;
    struct moment moment;
    bool is_done, is_awaited;
    struct flight *successor;    /* on its lane, waiting for it */
    struct flight *next;         /* in a meeting, among those due to arrive, or unused */
    struct flight *next_awaited; /* of its rank */
};

struct lane {
    struct flight *open; /* its latest operator, unless that is done */
    struct moment free;
};

struct runner {
    const struct dx_subject *subject;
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
    struct flight *awaited, *parked_on;
    struct runner *next_ready;
};

/* An instance that some of its members have reached. */
struct meeting {
    uint64_t group;
    int32_t instance, missing;
    ca_ns seen;
    bool is_broken;
    struct moment latest;
    struct flight *waiting;
    struct meeting *next; /* in its bucket, or unused */
};

struct replay {
    const struct dx_study *study;
    const struct dx_scenarios *scenarios;
    size_t width, window_size;
    ca_ns origin;
    struct runner *runners, *ready, *last_ready;
    struct flight *due, *unused_flights;
    struct meeting **buckets, *unused_meetings;
    size_t bucket_count, deadlocks;
    struct dx_trails trails;
};

static double *new_times(const struct replay *replay)
{
    return CA_NEW(replay->study->arena, double, replay->width);
}

static void set_moment(struct replay *replay, struct moment *to, const struct moment *from)
{
    dx_copy_trail(&replay->trails, &to->trail, &from->trail);
    memcpy(to->at, from->at, replay->width * sizeof *to->at);
}

static void delay_until(struct replay *replay, struct moment *moment, const struct moment *until)
{
    if (until->at[0] > moment->at[0])
        dx_copy_trail(&replay->trails, &moment->trail, &until->trail);
    for (size_t k = 0; k < replay->width; k++)
        moment->at[k] = CA_MAX(moment->at[k], until->at[k]);
}

static void make_ready(struct replay *replay, struct runner *runner)
{
    runner->next_ready = NULL;
    *(replay->ready ? &replay->last_ready->next_ready : &replay->ready) = runner;
    replay->last_ready = runner;
}

static void recycle(struct replay *replay, struct flight *flight)
{
    dx_drop_trail(&replay->trails, &flight->moment.trail);
    flight->next = replay->unused_flights;
    replay->unused_flights = flight;
}

static void finish(struct replay *replay, struct flight *flight, double transfer)
{
    const struct dx_event *event = &flight->event;
    const double *factors = event->pace && replay->scenarios->transfers.values.count
                                ? ca_map_get(&replay->scenarios->transfers,
                                             CA_KEY(event->group, event->pace, flight->step))
                                : NULL;
    for (size_t k = 0; k < replay->width; k++)
        flight->moment.at[k] += factors ? transfer * factors[k] : transfer;
    flight->moment.trail.transfer += (float)transfer;
    flight->moment.trail.end += (ca_ns)transfer;
    flight->is_done = true;
    struct lane *lane = &flight->runner->lanes[event->lane];
    if (lane->open == flight) {
        set_moment(replay, &lane->free, &flight->moment);
        lane->open = NULL;
    }
    if (flight->successor) {
        delay_until(replay, &flight->successor->moment, &flight->moment);
        flight->successor->next = replay->due;
        replay->due = flight->successor;
    }
    if (flight->runner->parked_on == flight)
        make_ready(replay, flight->runner);
    else if (!flight->is_awaited)
        recycle(replay, flight);
}

/* A member that waited takes over the releaser's trail. A negligible wait counts as transfer. */
static void release(struct replay *replay, struct meeting *meeting)
{
    double negligible =
        replay->study->typical_step * 1e6 * (replay->trails.legs_in_use < MOST_LEGS ? 2e-4 : 1e-2);
    bool is_cut = false;
    for (struct flight *flight = meeting->waiting, *next; flight; flight = next) {
        struct dx_trail *trail = &flight->moment.trail;
        double wait = meeting->latest.at[0] - flight->moment.at[0];
        next = flight->next;
        if (wait > negligible) {
            int32_t rank = flight->runner->subject->about->rank;
            if (!is_cut)
                dx_cut_trail(&replay->trails, &meeting->latest.trail);
            is_cut = true;
            dx_copy_trail(&replay->trails, trail, &meeting->latest.trail);
            trail->released_by = trail->rank;
            trail->rank = rank;
            trail->step = flight->step;
            trail->via = meeting->group;
        } else {
            trail->transfer += (float)wait;
        }
        memcpy(flight->moment.at, meeting->latest.at, replay->width * sizeof(double));
        finish(replay, flight, flight->event.transfer);
    }
}

static void meet(struct replay *replay, struct flight *flight, int32_t instance, int32_t members,
                 bool waits)
{
    uint64_t group = flight->event.group;
    struct meeting **link =
        &replay->buckets[dx_mix(group, (uint64_t)instance) % replay->bucket_count];
    while (*link && ((*link)->group != group || (*link)->instance != instance))
        link = &(*link)->next;
    struct meeting *meeting = *link;
    if (!meeting) {
        meeting = replay->unused_meetings ? replay->unused_meetings
                                          : CA_NEW(replay->study->arena, struct meeting, 1);
        replay->unused_meetings = meeting->next;
        *meeting = (struct meeting){group, instance, members, flight->event.at,
                                    .latest.at = meeting->latest.at ? meeting->latest.at
                                                                    : new_times(replay)};
        set_moment(replay, &meeting->latest, &flight->moment);
        *link = meeting;
    }
    delay_until(replay, &meeting->latest, &flight->moment);
    if (waits && meeting->is_broken) {
        finish(replay, flight, flight->event.duration);
    } else if (waits) {
        flight->next = meeting->waiting;
        meeting->waiting = flight;
    }
    if (--meeting->missing > 0)
        return;
    *link = meeting->next;
    release(replay, meeting);
    dx_drop_trail(&replay->trails, &meeting->latest.trail);
    meeting->next = replay->unused_meetings;
    replay->unused_meetings = meeting;
}

static void settle_arrivals(struct replay *replay)
{
    while (replay->due) {
        struct flight *flight = replay->due;
        struct dx_event event = flight->event;
        bool waits = CA_KNOWN(event.instance) && !event.is_free;
        replay->due = flight->next;
        if (CA_KNOWN(event.also))
            meet(replay, flight, event.also, 2, false);
        if (CA_KNOWN(event.instance))
            meet(replay, flight, event.instance, event.members, waits);
        if (!waits)
            finish(replay, flight, event.transfer);
    }
}

static void issue(struct replay *replay, struct runner *runner, const struct dx_event *event)
{
    struct flight *flight = replay->unused_flights ? replay->unused_flights
                                                   : CA_NEW(replay->study->arena, struct flight, 1);
    replay->unused_flights = flight->next;
    *flight = (struct flight){
        *event, runner, runner->step, .is_awaited = event->is_needed || event->blocks,
        .moment.at = flight->moment.at ? flight->moment.at : new_times(replay)};
    set_moment(replay, &flight->moment, &runner->now);
    if (flight->is_awaited) {
        flight->next_awaited = runner->awaited;
        runner->awaited = flight;
    }
    struct lane *lane = &runner->lanes[event->lane];
    struct flight *before = event->follows ? lane->open : NULL;
    lane->open = flight;
    if (before) {
        before->successor = flight;
        return;
    }
    if (event->follows)
        delay_until(replay, &flight->moment, &lane->free);
    replay->due = flight;
    settle_arrivals(replay);
}

static void resume(struct replay *replay, struct runner *runner, struct flight *flight)
{
    for (size_t k = 0; k < replay->width; k++)
        runner->blocked[k] += fmax(flight->moment.at[k] - runner->now.at[k], 0);
    delay_until(replay, &runner->now, &flight->moment);
    runner->parked_on = NULL;
    recycle(replay, flight);
}

static void need(struct replay *replay, struct runner *runner, int32_t id)
{
    struct flight **link = &runner->awaited;
    while (*link && (*link)->event.id != id)
        link = &(*link)->next_awaited;
    struct flight *flight = *link;
    if (!flight)
        return;
    *link = flight->next_awaited;
    if (flight->is_done)
        resume(replay, runner, flight);
    else
        runner->parked_on = flight;
}

static void begin_step(struct replay *replay, struct runner *runner, const struct dx_event *event)
{
    const size_t *step = dx_step_at(replay->study, event->id);
    runner->is_in_step = step != NULL;
    if (!step)
        return;
    runner->step = runner->now.trail.step = event->id;
    runner->factors = ca_map_get(&replay->scenarios->own, CA_KEY(runner->subject, *step));
    bool adjoins = runner->steps++ && event->at == runner->step_end;
    replay->origin = CA_KNOWN(replay->origin) ? replay->origin : event->at;
    for (size_t k = 0; k < replay->width; k++) {
        runner->now.at[k] = adjoins ? runner->now.at[k] : (double)(event->at - replay->origin);
        runner->elapsed[k] -= runner->now.at[k];
    }
    runner->now.trail.start = event->at;
}

static void spend_own_time(const struct replay *replay, struct runner *runner,
                           const struct dx_event *event)
{
    for (enum dx_class class = 0; class < DX_CLASSES; ++class) {
        runner->now.trail.own[class] += event->own[class];
        for (size_t k = 0; event->own[class] > 0 && k < replay->width; k++)
            runner->now.at[k] +=
                event->own[class] * (runner->factors ? runner->factors[k * DX_CLASSES + class] : 1);
    }
    runner->now.trail.end = CA_MAX(event->at, runner->now.trail.start);
}

static const struct dx_event *next_event(const struct replay *replay, struct runner *runner)
{
    if (runner->next == runner->loaded) {
        struct ca_blob program = runner->subject->program->events;
        size_t size =
            CA_MIN(replay->window_size * sizeof(struct dx_event), program.size - runner->read);
        if (!size)
            return NULL;
        if (!runner->window)
            runner->window = ca_alloc_raw(replay->study->arena, size, 1);
        ca_blob_read(replay->study->job, program, runner->read, size, runner->window);
        runner->read += size;
        runner->loaded = size / sizeof(struct dx_event);
        runner->next = 0;
    }
    return &runner->window[runner->next++];
}

static void run(struct replay *replay, struct runner *runner)
{
    if (runner->parked_on)
        resume(replay, runner, runner->parked_on);
    for (const struct dx_event *event;
         !runner->parked_on && (event = next_event(replay, runner));) {
        if (event->kind == DX_BEGIN)
            begin_step(replay, runner, event);
        if (!runner->is_in_step)
            continue;
        spend_own_time(replay, runner, event);
        if (event->kind == DX_ISSUE)
            issue(replay, runner, event);
        if (event->kind == DX_NEED || event->blocks)
            need(replay, runner, event->id);
        if (event->kind != DX_END)
            continue;
        for (size_t k = 0; k < replay->width; k++)
            runner->elapsed[k] += runner->now.at[k];
        runner->step_end = event->at;
        dx_cut_trail(&replay->trails, &runner->now.trail);
    }
}

static void break_meeting(struct replay *replay, struct meeting *meeting)
{
    meeting->is_broken = true;
    replay->deadlocks++;
    while (meeting->waiting) {
        struct flight *flight = meeting->waiting;
        meeting->waiting = flight->next;
        finish(replay, flight, flight->event.duration);
    }
}

/* When all ranks wait, the oldest open instance was a wrong match. False if there is none. */
static bool break_deadlock(struct replay *replay)
{
    struct meeting *oldest = NULL;
    size_t before = replay->deadlocks;
    for (size_t i = 0; i < replay->bucket_count; i++) {
        for (struct meeting *meeting = replay->buckets[i]; meeting; meeting = meeting->next) {
            if (meeting->waiting && before >= MOST_SINGLE_BREAKS)
                break_meeting(replay, meeting);
            else if (meeting->waiting && (!oldest || meeting->seen < oldest->seen))
                oldest = meeting;
        }
    }
    if (oldest)
        break_meeting(replay, oldest);
    settle_arrivals(replay);
    return replay->deadlocks > before;
}

static void add_runner(struct replay *replay, struct runner *runner,
                       const struct dx_subject *subject)
{
    *runner = (struct runner){
        subject, .elapsed = new_times(replay), .blocked = new_times(replay),
        .now = {{.rank = subject->about->rank, .released_by = CA_NULL32}, new_times(replay)},
        .lanes = CA_NEW(replay->study->arena, struct lane, (size_t)subject->program->lanes)};
    for (int32_t lane = 0; lane < subject->program->lanes; lane++) {
        runner->lanes[lane].free.at = new_times(replay);
        for (size_t k = 0; k < replay->width; k++)
            runner->lanes[lane].free.at[k] = -INFINITY;
    }
    make_ready(replay, runner);
}

static struct dx_replay results(const struct replay *replay)
{
    struct ca_arena *arena = replay->study->arena;
    size_t count = replay->study->subjects.count;
    struct dx_replay out = {new_times(replay), CA_NEW(arena, double, count * replay->width),
                            .deadlocks = replay->deadlocks};
    const struct runner *last = replay->runners;
    ca_f64_vec steps = {0};
    for (size_t k = 0; k < replay->width; k++) {
        steps.count = 0;
        for (size_t i = 0; i < count; i++) {
            const struct runner *runner = &replay->runners[i];
            if (!runner->steps)
                continue;
            dx_sample(arena, &steps, runner->elapsed[k] / 1e6 / (double)runner->steps);
            out.blocked[i * replay->width + k] = runner->blocked[k] / 1e6 / (double)runner->steps;
            last = !last->steps || runner->now.at[0] > last->now.at[0] ? runner : last;
        }
        out.step[k] = dx_median(&steps);
    }
    out.trail = last->now.trail;
    return out;
}

struct dx_replay dx_run_replay(const struct dx_study *study, const struct dx_scenarios *scenarios)
{
    size_t count = study->subjects.count;
    struct replay replay = {study,
                            scenarios,
                            scenarios->count,
                            .window_size =
                                CA_MAX(WINDOW_BYTES / sizeof(struct dx_event) / count, 16),
                            .origin = CA_NULL64,
                            .runners = CA_NEW(study->arena, struct runner, count),
                            .buckets = CA_NEW(study->arena, struct meeting *, 4 * count + 1021),
                            .bucket_count = 4 * count + 1021,
                            .trails = {study->arena}};
    for (size_t i = 0; i < count; i++)
        add_runner(&replay, &replay.runners[i], &study->subjects.items[i]);
    do {
        while (replay.ready) {
            struct runner *runner = replay.ready;
            replay.ready = runner->next_ready;
            run(&replay, runner);
        }
    } while (break_deadlock(&replay));
    return results(&replay);
}
