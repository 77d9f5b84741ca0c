/* A rank's program: its communication in time order, with the own time that lies between. */
#include "diagnose/activity.h"
#include "diagnose/clocks.h"

struct mark {
    size_t tile;
    ca_ns at;
    struct dx_call *call;
    enum dx_event_kind kind;
};

typedef CA_VEC(struct mark) marks;

static int compare_marks(const void *left, const void *right)
{
    const struct mark *a = left, *b = right;
    if (a->tile != b->tile)
        return DX_ORDER(a->tile, b->tile);
    if (a->at != b->at)
        return DX_ORDER(a->at, b->at);
    return a->call != b->call ? DX_ORDER(a->call, b->call) : DX_ORDER(a->kind, b->kind);
}

static marks list_marks(struct dx_activity *activity)
{
    marks all = {0};
    const struct dx_tile *tiles = activity->tiles.items;
    CA_FOR (call, &activity->calls) {
        size_t first = dx_tile_at(activity, call->ready),
               last = dx_tile_at(activity, call->end - 1);
        last = CA_MAX(first, last);
        ca_ns issued = CA_MAX(call->ready, tiles[first].start);
        CA_PUSH(activity->arena, &all, (struct mark){first, issued, call, DX_ISSUE});
        /* What work hid is still due by the step's end, which bounds the gain of faster work. */
        ca_ns due = CA_KNOWN(call->blocked_from) ? CA_MAX(call->end, issued) : tiles[last].end;
        if (call->end <= tiles[last].end)
            CA_PUSH(activity->arena, &all, (struct mark){last, due, call, DX_NEED});
    }
    DX_SORT(&all, compare_marks);
    return all;
}

struct writer {
    struct dx_activity *activity;
    dx_events events;
    ca_ns now;
    size_t next[DX_CLASSES]; /* the first interval that is not used up */
};

static ca_ns take_own_time(struct writer *writer, enum dx_class class, ca_ns until)
{
    const ca_intervals *set = &writer->activity->own[class];
    ca_ns sum = 0;
    for (size_t *at = &writer->next[class]; *at < set->count; ++*at) {
        struct ca_interval span = set->items[*at];
        sum += CA_MAX(CA_MIN(span.end, until) - CA_MAX(span.start, writer->now), 0);
        if (span.end > until)
            break;
    }
    return sum;
}

static struct dx_event event_at(struct writer *writer, enum dx_event_kind kind, ca_ns at,
                                int32_t id)
{
    struct dx_event event = {at, .id = id, .kind = (uint8_t)kind};
    for (enum dx_class class = 0; class < DX_CLASSES; ++class)
        event.own[class] = (float)take_own_time(writer, class, at);
    writer->now = at;
    return event;
}

static float own_time(const struct dx_event *event)
{
    return event->own[DX_COMPUTE] + event->own[DX_GC] + event->own[DX_LOADER] + event->own[DX_HOST];
}

static void write_mark(struct writer *writer, const struct mark *mark)
{
    struct dx_call *call = mark->call;
    struct dx_event event =
        event_at(writer, mark->kind, mark->at, CA_ID(comm_op, writer->activity->rank, call->op));
    if (mark->kind == DX_ISSUE) {
        call->event = (int32_t)writer->events.count;
        event.follows = call->follows;
        event.lane = call->lane;
        event.duration = event.transfer = (float)(call->end - CA_MAX(call->op->start_ns, mark->at));
        event.instance = event.also = CA_NULL32;
    } else {
        struct dx_event *issue = &writer->events.items[call->event];
        issue->blocks = (size_t)call->event + 1 == writer->events.count && own_time(&event) == 0;
        issue->is_needed = !issue->blocks;
        if (issue->blocks)
            return;
    }
    CA_PUSH(writer->activity->arena, &writer->events, event);
}

dx_events dx_write_program(struct dx_activity *activity)
{
    struct writer writer = {activity};
    marks all = list_marks(activity);
    size_t next = 0;
    for (size_t at = 0; at < activity->tiles.count; at++) {
        const struct dx_tile *tile = &activity->tiles.items[at];
        writer.now = tile->start;
        CA_PUSH(activity->arena, &writer.events,
                event_at(&writer, DX_BEGIN, tile->start, tile->step));
        for (; next < all.count && all.items[next].tile == at; next++)
            write_mark(&writer, &all.items[next]);
        CA_PUSH(activity->arena, &writer.events, event_at(&writer, DX_END, tile->end, tile->step));
    }
    return writer.events;
}

static void apply_outcomes(struct ca_job *job, struct dx_event *events, struct ca_blob blob)
{
    const struct dx_outcome *outcomes = ca_blob_load(job, blob);
    for (size_t i = 0; i < blob.size / sizeof *outcomes; i++) {
        struct dx_event *event = &events[outcomes[i].event];
        event->also = outcomes[i].also;
        if (!CA_KNOWN(outcomes[i].instance))
            continue;
        event->instance = outcomes[i].instance;
        event->members = outcomes[i].members;
        event->transfer = fminf(outcomes[i].transfer, event->duration);
        event->pace = outcomes[i].pace;
        event->is_free = outcomes[i].is_free;
        event->is_last = outcomes[i].is_last;
    }
}

static void add_blocked(struct dx_step *step, const struct dx_event *issue, double blocked)
{
    double transfer = issue ? fmin(blocked, issue->transfer) : 0;
    step->transfer += transfer / 1e6;
    step->wait += (blocked - transfer) / 1e6;
    if (issue && issue->members < 2)
        step->unmatched += blocked / 1e6;
}

/* Blocked time goes to the operator that is needed next: its transfer comes last, wait before. */
static void emit_steps(struct ca_job *job, const struct dx_event *events, size_t count,
                       const struct dx_step *steps)
{
    struct ca_map issues = CA_MAP(ca_scratch(job), const struct dx_event *);
    struct dx_step step = {0};
    double blocked = 0;
    for (const struct dx_event *event = events; event < events + count; event++) {
        if (event->kind == DX_BEGIN) {
            step = *steps++;
            continue;
        }
        blocked += fmax((double)(event->at - event[-1].at) - own_time(event), 0);
        const struct dx_event *const *needed =
            event->kind == DX_NEED ? ca_map_get(&issues, CA_KEY(event->id)) : NULL;
        if (event[-1].blocks || event->kind != DX_ISSUE) {
            add_blocked(&step, event[-1].blocks ? event - 1 : needed ? *needed : NULL, blocked);
            blocked = 0;
        }
        if (event->is_needed)
            *(const struct dx_event **)ca_map_put(&issues, CA_KEY(event->id)) = event;
        if (event->kind == DX_END)
            ca_emit(job, &dx_step_table, &step);
    }
}

bool dx_link_program(struct ca_job *job, const struct ca_group *group)
{
    const struct dx_piece *pieces = group->rows.data;
    size_t size = pieces[0].items.size, count = size / sizeof(struct dx_event);
    struct dx_event *events = ca_alloc_raw(ca_scratch(job), size, 1);
    ca_blob_read(job, pieces[0].items, 0, size, events);
    for (size_t i = 2; i < group->rows.count; i++)
        apply_outcomes(job, events, pieces[i].items);
    emit_steps(job, events, count, ca_blob_load(job, pieces[1].items));
    const struct dx_clock *clock = dx_clock_of(job, pieces->rank);
    int32_t lanes = 0;
    for (size_t i = 0; i < count; i++) {
        events[i].at = dx_align(clock, events[i].at);
        lanes = CA_MAX(lanes, events[i].lane + 1);
    }
    CA_EMIT(job, dx_program, pieces->rank, lanes, ca_blob_save(job, events, size));
    return true;
}
