/* What changed, as grids and charts: the parts of a step, then operators, host calls and ranks. */
#include "common/rows.h"
#include "compare/comparison.h"

#define LEADING_COLUMNS(COL)                                                                       \
    COL(str, name, "What changed", .header = "")                                                   \
    COL(f64, diff_ms, "By how much", .header = CA_WORDS("Change"))
CA_TABLE(leading_part, LEADING_COLUMNS);

#define TIME_COLUMNS                                                                               \
    {CA_T("Change"), CA_UNIT_MS, true}, {CA_T("Share of the change"), CA_UNIT_PERCENT},            \
        {CA_T("Base"), CA_UNIT_MS},                                                                \
    {                                                                                              \
        CA_T("This run"), CA_UNIT_MS                                                               \
    }
#define TIME_CELLS(step, row)                                                                      \
    CA_TONED((row)->diff_ms, tone_of(step, (row)->diff_ms, (row)->within_noise)),                  \
        CA_NUMBER((row)->share), CA_NUMBER((row)->base_ms), CA_NUMBER((row)->cmp_ms)

static enum ca_tone tone_of(const struct compare_step *step, double diff_ms, int32_t within_noise)
{
    if (within_noise == 1 || !compare_matters(step, diff_ms))
        return CA_NEUTRAL;
    return diff_ms > 0 ? CA_WORSE : CA_BETTER;
}

static void say_heading(const struct comparison *both, const struct compare_step *step,
                        const char *title, const char *explanation)
{
    if (CA_KNOWN(step->phase))
        title = ca_format(both->arena, CA_T("%s (%s)"), title, step_noun(step->phase));
    ca_say_heading(both->job, "%s", title);
    ca_say_note(both->job, "%s", explanation);
}

static void say_parts(const struct comparison *both, const struct compare_step *step)
{
    struct ca_rows parts = compare_phase_rows(both, &compare_step_part_table, step->position);
    bool has_changed = compare_matters(step, step->diff_ms);
    CA_EACH (compare_step_part, part, parts)
        has_changed |= compare_matters(step, part->diff_ms);
    if (!has_changed)
        return;
    say_heading(
        both, step, CA_T("Where is the change?"),
        CA_T("Mean time per step and rank. Communication and copies count only where no kernel "
             "hides them. A change is coloured if it is beyond the noise and at least "
             "a thousandth of the step."));
    struct ca_grid *grid = CA_SAY_GRID(both->job, NULL, {CA_T("Part of the step")}, TIME_COLUMNS,
                                       {CA_T("Step-to-step noise"), CA_UNIT_MS});
    CA_EACH (compare_step_part, part, parts) {
        CA_GRID_ROW(grid, {ca_translate(part->part)}, TIME_CELLS(step, part),
                    CA_NUMBER(part->noise_ms));
        if (step->position == 0)
            CA_EMIT(both->job, leading_part, ca_translate(part->part), part->diff_ms);
    }
    if (step->position == 0)
        ca_say_chart(both->job,
                     &(struct ca_chart){
                         CA_BARS, CA_WORDS("Change in step time, by part"), &leading_part_table,
                         .x = "name", .values = "diff_ms", .unit = "ms", .is_headline = true,
                         .note = CA_WORDS("The parts add up to the change; more is slower.")});
}

/* Ours are phrases. A single word is the job's own, even if the catalogue has it. */
const char *compare_shown_name(const char *name)
{
    return ca_contains(name, " ") ? ca_translate(name) : name;
}

static const char *cause_text(const struct comparison *both, const struct compare_change *change)
{
    const char *cause = ca_translate(change->cause);
    return change->within_noise == 1 ? ca_format(both->arena, CA_T("%s, within noise"), cause)
                                     : cause;
}

struct section {
    struct ca_rows changes; /* of compare_change, the largest first */
    const char *title, *explanation, *subject;
    bool is_idle;
    size_t most;
};

static void say_changes(const struct comparison *both, const struct compare_step *step,
                        struct section section)
{
    struct ca_grid *grid = NULL;
    CA_EACH (compare_change, change, section.changes) {
        bool is_idle = ca_same_text(change->kind, "host") || ca_same_text(change->kind, "device");
        if (is_idle != section.is_idle || !compare_matters(step, change->diff_ms))
            continue;
        if (!grid) {
            say_heading(both, step, section.title, section.explanation);
            grid = CA_SAY_GRID(both->job, NULL, {section.subject}, TIME_COLUMNS, {CA_T("Cause")},
                               {CA_T("Calls a step")});
        }
        const char *name = compare_shown_name(change->name);
        if (ca_same_text(change->kind, "collective"))
            name = ca_format(both->arena, CA_T("%s (%s)"), name, ca_translate(change->kind));
        CA_GRID_ROW(
            grid, {name}, TIME_CELLS(step, change), {cause_text(both, change)},
            {change->base_calls + change->cmp_calls > 0
                 ? ca_format(both->arena, "%.4g → %.4g", change->base_calls, change->cmp_calls)
                 : NULL});
        if (!--section.most)
            break;
    }
}

static void say_ranks(const struct comparison *both, const struct compare_step *step)
{
    enum { MOST_RANKS = 5 };
    struct ca_rows ranks = compare_phase_rows(both, &compare_rank_change_table, step->position);
    if (ranks.count < 2 || !compare_matters(step, CA_FIRST(compare_rank_change, ranks)->weight))
        return;
    say_heading(
        both, step, CA_T("Which ranks' own work changed most?"),
        CA_T("Changes per step. A slow rank waits less in communication, so its step may grow "
             "by less than its work; the others wait for it. RankCompare has all ranks."));
    struct ca_grid *grid = CA_SAY_GRID(
        both->job, NULL, {CA_T("Rank")}, {CA_T("Computing"), CA_UNIT_MS, true},
        {CA_T("Idle and copies"), CA_UNIT_MS, true}, {CA_T("Communication"), CA_UNIT_MS, true},
        {CA_T("Step time"), CA_UNIT_MS, true});
    ranks.count = CA_MIN(ranks.count, MOST_RANKS);
    CA_EACH (compare_rank_change, rank, ranks)
        if (compare_matters(step, rank->weight))
            CA_GRID_ROW(grid, CA_NUMBER(rank->rank),
                        CA_TONED(rank->computing_ms, tone_of(step, rank->computing_ms, 0)),
                        CA_TONED(rank->idle_ms, tone_of(step, rank->idle_ms, 0)),
                        CA_NUMBER(rank->communication_ms), CA_NUMBER(rank->diff_ms));
}

/* The compute kernels of the rank that is compared call by call, as rows of compare_change. */
static struct ca_rows traced_kernels(const struct comparison *both)
{
    double base_steps = both->runs[COMPARE_BASE].whole_steps,
           cmp_steps = both->runs[COMPARE_CMP].whole_steps;
    struct ca_map kernels = CA_MAP(both->arena, struct compare_change);
    CA_EACH (compare_launch, launch, both->job) {
        if (launch->kind != CA_COMPUTE)
            continue;
        struct compare_change *sum = ca_map_put(&kernels, CA_KEY(launch->kernel));
        sum->name = launch->kernel;
        sum->base_ms += launch->base_us / 1e3 / base_steps;
        sum->cmp_ms += launch->cmp_us / 1e3 / cmp_steps;
        sum->base_calls += (double)launch->base_calls / base_steps;
        sum->cmp_calls += (double)launch->cmp_calls / cmp_steps;
        sum->diff_ms += launch->step_diff;
        sum->weight = fabs(sum->diff_ms);
        sum->share = CA_NULL_REAL;
    }
    CA_VEC(struct compare_change) rows = {0};
    CA_MAP_EACH (struct compare_change, sum, &kernels)
        CA_PUSH(both->arena, &rows, *sum);
    ca_sort_rows(&compare_change_table, rows.items, rows.count, "-weight");
    return ROWS_IN(&rows);
}

/* A mean over all ranks would hide the kernels of one that stands out. */
static void say_kernels(const struct comparison *both, const struct compare_step *step,
                        bool has_outliers)
{
    int32_t traced = both->runs[COMPARE_CMP].traced.rank;
    struct section section = {
        compare_phase_rows(both, &compare_kernel_change_table, step->position),
        CA_T("Which kernels changed most?"),
        CA_T("The operators' time again, by type of kernel. StepKernelChanges has them all."),
        CA_T("Kernel"), .most = 6};
    if (has_outliers && both->phases.count == 1 && CA_FIRST(compare_launch, both->job) &&
        traced == CA_FIRST(compare_rank_change, both->job)->rank) {
        section.changes = traced_kernels(both);
        section.title =
            ca_format(both->arena, CA_T("Which kernels changed most on rank %d?"), traced);
        section.explanation =
            CA_T("Time per step on that rank alone. OperatorKernels has them all.");
    }
    if (!compare_chips_differ(both))
        say_changes(both, step, section);
}

static void say_briefly(const struct comparison *both, const struct compare_step *step,
                        struct ca_rows changes)
{
    enum { MOST_CHANGES = 5 };
    if (!changes.count || !compare_matters(step, CA_FIRST(compare_change, changes)->diff_ms))
        return;
    ca_say(both->job, "%s", "");
    struct ca_grid *grid =
        CA_SAY_GRID(both->job, NULL,
                    {ca_format(both->arena, CA_T("Changed most in a %s"), step_noun(step->phase))},
                    {CA_T("Kind")}, {CA_T("Change"), CA_UNIT_MS, true}, {CA_T("Cause")});
    changes.count = CA_MIN(changes.count, MOST_CHANGES);
    CA_EACH (compare_change, change, changes)
        if (compare_matters(step, change->diff_ms))
            CA_GRID_ROW(grid, {compare_shown_name(change->name)}, {ca_translate(change->kind)},
                        CA_NUMBER(change->diff_ms), {cause_text(both, change)});
}

void compare_say_details(const struct comparison *both, const struct compare_step *step,
                         bool has_outliers)
{
    struct ca_rows changes = compare_phase_rows(both, &compare_change_table, step->position);
    ca_say_where(both->job, CA_TERMINAL_ONLY);
    say_briefly(both, step, changes);
    ca_say_where(both->job, CA_FILES_ONLY);
    if (has_outliers) {
        say_ranks(both, step);
        say_kernels(both, step, true);
    }
    say_parts(both, step);
    say_changes(
        both, step,
        (struct section){changes, CA_T("Which operators and collectives changed most?"),
                         CA_T("The device time that each adds to a step, without what other work "
                              "hides. A collective's time includes waiting for other ranks. "
                              "StepChanges has them all."),
                         CA_T("Operator or collective"), .most = 10});
    say_changes(
        both, step,
        (struct section){changes, CA_T("What was the host doing while the device was idle?"),
                         CA_T("The idle part of the step, by the host call that was running. "
                              "Gaps before queued work are not the host's doing."),
                         CA_T("Host call"), .is_idle = true, .most = 8});
    if (!has_outliers) {
        say_ranks(both, step);
        say_kernels(both, step, false);
    }
    ca_say_where(both->job, CA_EVERYWHERE);
}
