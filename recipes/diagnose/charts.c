/* The rows behind the charts. */
#include "diagnose/verdict.h"

enum { MOST_LANES = 16, SLICES = 400 };
/* What a bar can show, besides the categories of own time. */
enum { TRANSFER = DX_CATEGORIES, WAIT, UNSPLIT, ACTIVITIES };

#define STEP_BAR_COLUMNS(COL)                                                                      \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, step, "Step number")                                                                  \
    COL(f64, own_ms, "As in DiagnosisRankStep", .unit = "ms")                                      \
    COL(f64, compute, "In ms, like the rest")                                                      \
    COL(f64, host, "As in DiagnosisRankStep")                                                      \
    COL(f64, dataloader, "Likewise")                                                               \
    COL(f64, gc, "Likewise")                                                                       \
    COL(f64, transfer, "Likewise")                                                                 \
    COL(f64, wait, "Likewise")                                                                     \
    COL(f64, communication, "Where it is not split")                                               \
    COL(f64, other, "Copies, idle time that is not the host's, and unknown time")
CA_ROW_STRUCT(dx_step_bar, STEP_BAR_COLUMNS);
CA_DEFINE_TABLE(dx_step_bar, STEP_BAR_COLUMNS);
CA_DEFINE_TABLE(dx_bar, DX_BAR_COLUMNS);
CA_ROW_STRUCT(dx_blame_bar, DX_BAR_COLUMNS);
CA_DEFINE_TABLE(dx_blame_bar, DX_BAR_COLUMNS);

static const char *activity_name(size_t activity)
{
    static const char *const names[] = {"transfer", "wait", "communication"};
    return activity < DX_CATEGORIES ? dx_category_names[activity] : names[activity - DX_CATEGORIES];
}

/* A step cut into slices, each with the time of every activity in it. */
struct slicing {
    ca_ns start;
    double width;
    double times[SLICES][ACTIVITIES];
};

static double fill_slices(struct slicing *slicing, double from, double length, size_t activity)
{
    double to = from + length;
    for (size_t i = (size_t)fmin(fmax(from / slicing->width, 0), SLICES);
         i < SLICES && (double)i * slicing->width < to; i++)
        slicing->times[i][activity] +=
            fmin(to, (double)(i + 1) * slicing->width) - fmax(from, (double)i * slicing->width);
    return to;
}

/* A program keeps only the sums between two events, so they are drawn in their likeliest order. */
static void slice_step(struct ca_arena *arena, struct slicing *slicing,
                       const struct dx_event *begin)
{
    static const size_t after_block[] = {WAIT,  TRANSFER, UNSPLIT,  DX_LOADER,
                                         DX_GC, DX_HOST,  DX_OTHER, DX_COMPUTE},
                        before_block[] = {DX_LOADER,  DX_GC, DX_HOST,  DX_OTHER,
                                          DX_COMPUTE, WAIT,  TRANSFER, UNSPLIT};
    struct ca_map issues = CA_MAP(arena, const struct dx_event *);
    for (const struct dx_event *event = begin + 1; event[-1].kind != DX_END; event++) {
        double at = (double)(event[-1].at - slicing->start), times[ACTIVITIES] = {0},
               blocked = (double)(event->at - event[-1].at);
        for (enum dx_category category = 0; category < DX_CATEGORIES; category++)
            blocked -= times[category] = event->own[category];
        if (event->is_needed)
            *(const struct dx_event **)ca_map_put(&issues, CA_KEY(event->id)) = event;
        const struct dx_event *needed = event[-1].blocks ? event - 1 : NULL;
        if (!needed && event->kind == DX_NEED)
            needed = *(const struct dx_event **)ca_map_put(&issues, CA_KEY(event->id));
        if (needed && needed->is_whole) {
            times[TRANSFER] = fmin(needed->transfer, blocked);
            times[WAIT] = blocked - times[TRANSFER];
        } else {
            times[UNSPLIT] = blocked;
        }
        const size_t *order = event[-1].blocks ? after_block : before_block;
        for (size_t i = 0; i < ACTIVITIES; i++)
            at = fill_slices(slicing, at, fmax(times[order[i]], 0), order[i]);
    }
}

static void draw_rank(const struct dx_study *study, const struct dx_rank *rank, size_t step)
{
    const struct dx_event *events = ca_blob_load(study->job, rank->program->events),
                          *end = events + rank->program->events.size / sizeof *events;
    while (events < end && (events->kind != DX_BEGIN || events->id != study->steps.items[step]))
        events++;
    if (events == end || !rank->steps[step] || !(rank->steps[step]->step_ms > 0))
        return;
    struct slicing *slicing = CA_NEW(study->arena, struct slicing, 1);
    slicing->start = events->at;
    slicing->width = rank->steps[step]->step_ms * 1e6 / SLICES;
    slice_step(study->arena, slicing, events);
    for (size_t first = 0, last = 0; first < SLICES; first = last) {
        size_t activity = dx_largest(slicing->times[first], ACTIVITIES);
        while (last < SLICES && dx_largest(slicing->times[last], ACTIVITIES) == activity)
            last++;
        CA_EMIT(study->job, dx_bar, .rank = rank->id,
                .start = slicing->start + (ca_ns)((double)first * slicing->width),
                .end = slicing->start + (ca_ns)((double)last * slicing->width),
                .activity = activity_name(activity));
    }
}

/* The pipeline of the rank at fault, and for contrast another pipeline or a few peers. */
static void draw_pipelines(const struct dx_verdict *verdict, const struct dx_rank *first)
{
    const struct dx_study *study = verdict->study;
    bool has_stages = study->peer_sets.count > 1 && CA_KNOWN(first->place->pipeline);
    int32_t other = first->place->pipeline;
    CA_FOR (rank, &study->ranks)
        if (rank->place->pipeline != first->place->pipeline)
            other = rank->place->pipeline;
    size_t lanes = 1;
    CA_FOR (rank, &study->ranks) {
        bool is_wanted =
            !has_stages || study->ranks.count <= MOST_LANES ||
            rank->place->pipeline == first->place->pipeline ||
            (rank->place->pipeline == other && 2 * study->peer_sets.count <= MOST_LANES);
        if (rank == first || (is_wanted && lanes++ < (has_stages ? 4 : 1) * (size_t)MOST_LANES))
            draw_rank(study, rank, verdict->focus);
    }
}

static void draw_step(struct ca_job *job, const struct step_budget *budget,
                      const struct dx_step *own)
{
    CA_EMIT(job, dx_step_bar, .rank = budget->rank, .step = budget->step, .own_ms = own->own_ms,
            .compute = budget->compute_us / 1e3, .host = ca_or_zero(dx_host_idle_us(budget)) / 1e3,
            .dataloader = ca_or_zero(budget->idle_dataloader_us) / 1e3,
            .gc = ca_or_zero(budget->idle_gc_us) / 1e3,
            .transfer = ca_or_zero(budget->transfer_us) / 1e3,
            .wait = ca_or_zero(budget->wait_us) / 1e3,
            .communication = CA_KNOWN(budget->wait_us) ? 0 : budget->communication_us / 1e3,
            .other = (budget->copy_us + ca_or_zero(budget->idle_queued_us) +
                      budget->idle_unexplained_us + budget->unknown_us) /
                     1e3);
}

static void compare_ranks(const struct dx_verdict *verdict)
{
    const struct dx_study *study = verdict->study;
    CA_FOR (rank, &study->ranks)
        for (size_t step = 0; step < study->steps.count; step++)
            if (rank->steps[step])
                draw_step(study->job, rank->budgets[step], rank->steps[step]);
    CA_FOR (run, &verdict->path)
        if (run->step == study->steps.items[verdict->focus])
            CA_EMIT(study->job, dx_blame_bar, .rank = run->rank, .start = run->start_ns,
                    .end = run->end_ns, .activity = run->mostly,
                    .label =
                        CA_KNOWN(run->released_by)
                            ? ca_format(study->arena, CA_T("after rank %d%s%s"), run->released_by,
                                        run->via ? CA_T(" in ") : "", ca_or(run->via, ""))
                            : "");
}

void dx_emit_charts(const struct dx_verdict *verdict)
{
    if (verdict->study->ranks.count > 1)
        compare_ranks(verdict);
    if (verdict->study->has_timelines)
        draw_pipelines(verdict, dx_rank_in_focus(verdict));
}
