/* The charts of a verdict. */
#include "diagnose/verdict.h"

enum { MOST_LANES = 16, SLICES = 400 };
/* What a bar can show, besides the categories of own time. */
enum { TRANSFER = DX_CATEGORIES, WAIT, UNSPLIT, ACTIVITIES };

#define STEP_BAR_COLUMNS(COL)                                                                      \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, step, "Step number")                                                                  \
    COL(f64, own_ms, "As in DiagnosisRankStep", .unit = "ms")                                      \
    COL(f64, compute, "In ms, like the rest", .header = CA_WORDS("compute"))                       \
    COL(f64, transfer, "As in step_budget", .header = CA_WORDS("transfer"))                        \
    COL(f64, wait, "Likewise", .header = CA_WORDS("wait"))                                         \
    COL(f64, communication, "Where it is not split", .header = CA_WORDS("communication"))          \
    COL(f64, copy, "As in step_budget", .header = CA_WORDS("copy"))                                \
    COL(f64, dataloader, "Likewise", .header = CA_WORDS("idle: data loader"))                      \
    COL(f64, gc, "Likewise", .header = CA_WORDS("idle: garbage collection"))                       \
    COL(f64, host, "As in DiagnosisRankStep", .header = CA_WORDS("idle: host"))                    \
    COL(f64, idle, "Behind queued work, or unexplained", .header = CA_WORDS("idle: other"))        \
    COL(f64, unknown, "As in step_budget", .header = CA_WORDS("unknown"))
CA_TABLE(dx_step_bar, STEP_BAR_COLUMNS);

#define BAR_COLUMNS(COL)                                                                           \
    COL(i32, rank, "Rank")                                                                         \
    COL(f64, start, "On the aligned clock, from the first bar of either timeline", .unit = "ms")   \
    COL(f64, end, "Likewise", .unit = "ms")                                                        \
    COL(str, activity, "What fills most of it")                                                    \
    COL(str, label, "The text on it")
CA_TABLE(dx_bar, BAR_COLUMNS);
CA_TABLE(dx_path_bar, BAR_COLUMNS);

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

/* The event that begins a rank's step; NULL if it is not judged in that step. */
static const struct dx_event *find_step(const struct dx_study *study, const struct dx_rank *rank,
                                        size_t step)
{
    const struct dx_event *events = ca_blob_load(study->job, rank->program->events),
                          *end = events + rank->program->events.size / sizeof *events;
    while (events < end && (events->kind != DX_BEGIN || events->id != study->steps.items[step]))
        events++;
    return events < end && rank->steps[step] && rank->steps[step]->step_ms > 0 ? events : NULL;
}

static void draw_rank(const struct dx_study *study, const struct dx_rank *rank, size_t step,
                      ca_ns origin)
{
    const struct dx_event *begin = find_step(study, rank, step);
    struct slicing *slicing = CA_NEW(study->arena, struct slicing, 1);
    slicing->start = begin->at;
    slicing->width = rank->steps[step]->step_ms * 1e6 / SLICES;
    slice_step(study->arena, slicing, begin);
    for (size_t first = 0, last = 0; first < SLICES; first = last) {
        size_t activity = dx_largest(slicing->times[first], ACTIVITIES);
        while (last < SLICES && dx_largest(slicing->times[last], ACTIVITIES) == activity)
            last++;
        CA_EMIT(study->job, dx_bar, .rank = rank->id,
                .start = ca_ms(slicing->start - origin) + (double)first * slicing->width / 1e6,
                .end = ca_ms(slicing->start - origin) + (double)last * slicing->width / 1e6,
                .activity = activity_name(activity));
    }
}

/* The pipeline of the rank in focus, and for contrast another pipeline or a few peers. */
static dx_ranks choose_lanes(const struct dx_verdict *verdict)
{
    const struct dx_study *study = verdict->study;
    const struct dx_rank *first = dx_rank_in_focus(verdict);
    bool has_stages = study->peer_sets.count > 1 && CA_KNOWN(first->place->pipeline);
    int32_t other = first->place->pipeline;
    CA_FOR (rank, &study->ranks)
        if (rank->place->pipeline != first->place->pipeline)
            other = rank->place->pipeline;
    dx_ranks chosen = {0};
    size_t lanes = 1;
    CA_FOR (rank, &study->ranks) {
        bool is_wanted =
            !has_stages || study->ranks.count <= MOST_LANES ||
            rank->place->pipeline == first->place->pipeline ||
            (rank->place->pipeline == other && 2 * study->peer_sets.count <= MOST_LANES);
        if ((rank == first || (is_wanted && lanes++ < (has_stages ? 4 : 1) * (size_t)MOST_LANES)) &&
            find_step(study, rank, verdict->focus))
            CA_PUSH(study->arena, &chosen, rank);
    }
    return chosen;
}

static const char *describe_timeline(const struct dx_verdict *verdict, const dx_ranks *lanes)
{
    const struct dx_study *study = verdict->study;
    const struct dx_rank *first = dx_rank_in_focus(verdict);
    int32_t step = study->steps.items[verdict->focus];
    struct ca_buffer text = {.arena = study->arena};
    if (study->steps.count == 1)
        ca_put(&text, CA_T("What each rank does during the step."));
    else if (verdict->findings.count)
        ca_printf(&text, CA_T("Step %d, the longest in which rank %d is at fault."), step,
                  first->id);
    else
        ca_printf(&text, CA_T("Step %d, the longest."), step);
    ca_i32_vec pipeline = {0};
    CA_FOR (rank, lanes)
        if (CA_KNOWN(first->place->pipeline) && (*rank)->place->pipeline == first->place->pipeline)
            CA_PUSH(study->arena, &pipeline, (*rank)->id);
    if (lanes->count < study->ranks.count)
        ca_printf(&text, CA_T(" It shows %zu of the %zu ranks."), lanes->count, study->ranks.count);
    if (pipeline.count > 1 && pipeline.count < lanes->count)
        ca_printf(&text, CA_T(" One pipeline runs through %s."),
                  ca_name_ranks(study->arena, pipeline.items, pipeline.count));
    if (study->mean.copy_us > study->mean.step_us / SLICES)
        ca_put(&text, CA_T(" Copies are drawn as other idle time."));
    return ca_buffer_text(&text);
}

static void say_timelines(const struct dx_verdict *verdict)
{
    const struct dx_study *study = verdict->study;
    int32_t step = study->steps.items[verdict->focus];
    dx_ranks lanes = choose_lanes(verdict);
    ca_ns origin = INT64_MAX;
    CA_FOR (rank, &lanes)
        origin = CA_MIN(origin, find_step(study, *rank, verdict->focus)->at);
    CA_FOR (run, &verdict->path)
        origin = run->step == step ? CA_MIN(origin, run->start_ns) : origin;
    CA_FOR (rank, &lanes)
        draw_rank(study, *rank, verdict->focus, origin);
    CA_FOR (run, &verdict->path)
        if (run->step == step && study->ranks.count > 1)
            CA_EMIT(study->job, dx_path_bar, .rank = run->rank,
                    .start = ca_ms(run->start_ns - origin), .end = ca_ms(run->end_ns - origin),
                    .activity = run->mostly,
                    .label = CA_KNOWN(run->released_by)
                                 ? ca_format(study->arena, CA_T("after rank %d"), run->released_by)
                                 : "");
    ca_say_chart(study->job,
                 &(struct ca_chart){CA_GANTT, CA_WORDS("Timeline"), &dx_bar_table, .x = "start",
                                    .values = "end", .y = "rank", .color = "activity",
                                    .note = describe_timeline(verdict, &lanes)});
    ca_say_chart(
        study->job,
        &(struct ca_chart){
            CA_GANTT, CA_WORDS("Critical path"), &dx_path_bar_table, .x = "start", .values = "end",
            .y = "rank", .color = "activity", .label = "label",
            .note = CA_WORDS(
                "The rank that the job waits for at each moment of the timeline's step, "
                "whether or not it is at fault. A bar's colour is what takes most of it.")});
}

static void draw_step(struct ca_job *job, const struct step_budget *budget,
                      const struct dx_step *own)
{
    double loader = ca_or_zero(budget->idle_dataloader_us), gc = ca_or_zero(budget->idle_gc_us),
           host = ca_or_zero(dx_host_idle_us(budget));
    CA_EMIT(job, dx_step_bar, .rank = budget->rank, .step = budget->step, .own_ms = own->own_ms,
            .compute = budget->compute_us / 1e3, .transfer = ca_or_zero(budget->transfer_us) / 1e3,
            .wait = ca_or_zero(budget->wait_us) / 1e3,
            .communication = CA_KNOWN(budget->wait_us) ? 0 : budget->communication_us / 1e3,
            .copy = ca_or_zero(budget->copy_us) / 1e3, .dataloader = loader / 1e3, .gc = gc / 1e3,
            .host = host / 1e3, .idle = fmax(budget->idle_us - loader - gc - host, 0) / 1e3,
            .unknown = ca_or_zero(budget->unknown_us) / 1e3);
}

/* Other modes draw these two under the same titles, so that a report has each once. */
static void compare_ranks(const struct dx_study *study)
{
    CA_FOR (rank, &study->ranks)
        for (size_t step = 0; step < study->steps.count; step++)
            if (rank->steps[step])
                draw_step(study->job, rank->budgets[step], rank->steps[step]);
    ca_say_chart(
        study->job,
        &(struct ca_chart){
            CA_STACKED_COLUMNS, CA_WORDS("Mean step time per rank"), &dx_step_bar_table,
            .x = "rank",
            .values =
                "compute, transfer, wait, communication, copy, dataloader, gc, host, idle, unknown",
            .unit = "ms",
            .note =
                study->mean.wait_us > 0
                    ? CA_WORDS("A rank that waits less than its peers is the one they wait for.")
                    : NULL});
    if (study->steps.count > 1)
        ca_say_chart(
            study->job,
            &(struct ca_chart){
                CA_HEAT_MAP, CA_WORDS("Own time by rank and step"), &dx_step_bar_table, .x = "rank",
                .y = "step", .values = "own_ms", .unit = "ms",
                .note = CA_WORDS("All the time that a rank was not blocked on communication.")});
}

void dx_say_charts(const struct dx_verdict *verdict)
{
    if (verdict->study->ranks.count > 1)
        compare_ranks(verdict->study);
    if (verdict->study->has_timelines)
        say_timelines(verdict);
}
