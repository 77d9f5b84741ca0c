/* The conclusion in words, for the terminal, the workbook and the page. */
#include "common/text.h"
#include "compare/comparison.h"

enum { MOST_CAUSES = 3, MOST_CHANGES = 5, EXIT_REGRESSION = 4, LINE_WIDTH = 98 };

CA_PRINTF(2, 3) static void state(struct comparison *both, const char *format, ...)
{
    struct ca_arena *arena = ca_run_arena(both->job);
    va_list arguments;
    va_start(arguments, format);
    CA_PUSH(arena, &both->verdict, ca_vformat(arena, format, arguments));
    va_end(arguments);
}

static void state_step(struct comparison *both, const struct compare_step *step)
{
    const char *what =
        both->runs[COMPARE_BASE].has_step_markers || both->runs[COMPARE_CMP].has_step_markers
            ? "A step"
            : "The capture";
    double work = both->runs[COMPARE_CMP].work / (double)both->runs[COMPARE_CMP].steps;
    if (work != 1)
        what = "The same work";
    if (step->diff_ms == 0)
        state(both, "%s takes %.3f ms in both runs.", what, step->base_ms);
    else
        state(both, "%s takes %.3f ms against %.3f ms in the base: %.3f ms (%.1f%%) %s.", what,
              step->cmp_ms, step->base_ms, fabs(step->diff_ms), fabs(step->change),
              step->diff_ms > 0 ? "slower" : "faster");
    if (work != 1)
        state(both,
              "Both captures were cut to the same length, in which this run got through %.0f%% of "
              "the base's kernels; its times are scaled to 100%%.",
              100 * work);
    else if (CA_KNOWN(step->noise_ms))
        state(both, "That is %s the step-to-step noise of %.3f ms (%d and %d steps).",
              step->within_noise ? "within" : "beyond", step->noise_ms, step->cmp_steps,
              step->base_steps);
    else
        state(both, "With one step in each run, the step-to-step noise is unknown.");
}

static void state_causes(struct comparison *both, const struct compare_step *step)
{
    struct ca_rows rows = CA_ROWS(compare_step_part, both->job);
    if (step->diff_ms == 0 || !rows.count)
        return;
    struct compare_step_part *parts = ca_copy(both->arena, rows.data, rows.count * sizeof *parts);
    ca_sort_rows(&compare_step_part_table, parts, rows.count, "-share");
    struct ca_buffer causes = {.arena = both->arena};
    for (size_t i = 0; i < CA_MIN(rows.count, MOST_CAUSES) && parts[i].share >= 1; i++)
        ca_put_item(&causes, "; ",
                    ca_format(both->arena, "%s %+.3f ms (%.0f%%)", parts[i].part, parts[i].diff_ms,
                              parts[i].share));
    state(both, "Largest causes: %s.", ca_buffer_text(&causes));
    const struct compare_step_part *against = &parts[rows.count - 1];
    if (against->share <= -10)
        state(both, "The other way: %s %+.3f ms.", against->part, against->diff_ms);
}

/* Then faster kernels gain nothing, which is easy to miss. */
static void state_idleness(struct comparison *both, const struct compare_step *step)
{
    double kernels = 0, idle = 0;
    CA_EACH (compare_change, change, both->job) {
        idle += ca_same_text(change->kind, "host") ? change->cmp_ms : 0;
        kernels += ca_same_text(change->kind, "operator") || ca_same_text(change->kind, "kernel")
                       ? change->diff_ms
                       : 0;
    }
    if (idle > step->cmp_ms / 2)
        state(both,
              "The device is idle for %.0f%% of the time, so the host sets the pace. All kernels "
              "together changed by %+.3f ms.",
              100 * idle / step->cmp_ms, kernels);
}

static void state_rank(struct comparison *both, const struct compare_step *step)
{
    struct ca_rows ranks = CA_ROWS(compare_rank_change, both->job);
    if (ranks.count < 2)
        return;
    const struct compare_rank_change *first = ca_row(ranks, 0),
                                     *middle = ca_row(ranks, ranks.count / 2);
    if (first->weight > 2 * middle->weight &&
        first->weight > fmax(fabs(step->diff_ms) / 4, step->base_ms / 100))
        state(both,
              "Rank %d stands out: its computing changed by %+.3f ms and its idle time by %+.3f "
              "ms, against %+.3f and %+.3f ms on a typical rank.",
              first->rank, first->computing_ms, first->idle_ms, middle->computing_ms,
              middle->idle_ms);
}

static void state_e2e(struct comparison *both)
{
    struct ca_map tops = compare_pairs(both, COMPARE_TOP);
    const struct compare_sum *e2e = compare_pair_of(&tops, COMPARE_E2E, NULL, NULL)->sides;
    double base = e2e[COMPARE_BASE].time / 1e6, cmp = e2e[COMPARE_CMP].time / 1e6;
    if (base > 0 && cmp > 0 && both->runs[COMPARE_BASE].has_step_markers)
        state(both, "E2E time, first device task to last: %.3f ms against %.3f ms (%+.3f ms).", cmp,
              base, cmp - base);
}

static void apply_gate(struct comparison *both, const struct compare_step *step)
{
    double most = both->settings.most_growth;
    if (!CA_KNOWN(most))
        return;
    bool fails = step->change > most + 1e-9;
    state(both, "%s: the step time changed by %+.2f%%, and --fail_above allows %g%%.",
          fails ? "Regression" : "Passed", step->change, most);
    if (fails)
        ca_set_exit_status(both->job, EXIT_REGRESSION);
}

static void say_changes(const struct comparison *both)
{
    enum { NAME_WIDTH = 36 };
    size_t said = 0;
    CA_EACH (compare_change, change, both->job) {
        if (said == MOST_CHANGES || change->diff_ms == 0)
            break;
        if (!said++) {
            ca_say(both->job, "%s", "");
            ca_say(both->job, "%-*s %-10s %11s %6s  %s", NAME_WIDTH, "Changed most", "Kind",
                   "ms a step", "Share", "Cause");
        }
        ca_say(both->job, "%-*s %-10s %+11.3f %6s  %s%s", NAME_WIDTH,
               text_tail(both->arena, change->name, NAME_WIDTH, "..."), change->kind,
               change->diff_ms,
               CA_KNOWN(change->share) ? ca_format(both->arena, "%.0f%%", change->share) : "",
               change->cause, change->within_noise == 1 ? ", within noise" : "");
    }
}

void compare_conclude(struct comparison *both)
{
    const struct compare_step *step = CA_FIRST(compare_step, both->job);
    state_step(both, step);
    state_causes(both, step);
    state_idleness(both, step);
    state_rank(both, step);
    state_e2e(both);
    apply_gate(both, step);
    CA_FOR (sentence, &both->verdict)
        say_wrapped(both->job, LINE_WIDTH, "", 0, *sentence);
    say_changes(both);
    if (CA_FIRST(compare_metric, both->job))
        compare_print_overall(both);
    if (CA_FIRST(compare_note, both->job))
        ca_say(both->job, "%s", "");
    CA_EACH (compare_note, note, both->job)
        say_wrapped(both->job, LINE_WIDTH, "", 0,
                    ca_format(both->arena, "- %s: %s", note->subject, note->note));
}
