/* The conclusion in words, for the terminal, the workbook and the page. */
#include "compare/comparison.h"

enum { MOST_PARTS = 4, EXIT_REGRESSION = 4 };

static void state_step(struct comparison *both, const struct compare_step *step)
{
    const struct mean_pair *mean = &both->phases.items[step->position];
    const char *what = mean->base.source == CA_WHOLE_CAPTURE && mean->now.source == CA_WHOLE_CAPTURE
                           ? CA_T("The capture")
                           : ca_format(both->arena, CA_T("A %s"), step_noun(step->phase));
    if (step->diff_ms == 0) {
        ca_say(both->job, CA_T("No change. %s takes %.3f ms in both runs."), what, step->base_ms);
        return;
    }
    ca_say(both->job, CA_T("%s takes %.3f ms against %.3f ms in the base: %.3f ms (%.1f%%) %s."),
           what, step->cmp_ms, step->base_ms, fabs(step->diff_ms), fabs(step->change),
           step->diff_ms > 0 ? CA_T("slower") : CA_T("faster"));
    if (!CA_KNOWN(step->noise_ms))
        ca_say(both->job, CA_T("With one step in each run, the step-to-step noise is unknown."));
    else
        ca_say(
            both->job,
            step->within_noise
                ? CA_T("That is within the step-to-step noise of %.3f ms, so it may be no change.")
                : CA_T("That is beyond the step-to-step noise of %.3f ms."),
            step->noise_ms);
}

/* The files have a table of the parts instead. */
static void state_budgets(struct comparison *both, const struct compare_step *step)
{
    const struct mean_pair *mean = &both->phases.items[step->position];
    const char *base = ca_budget_text(both->arena, &mean->base),
               *now = ca_budget_text(both->arena, &mean->now);
    ca_say_where(both->job, CA_TERMINAL_ONLY);
    if (!ca_same_text(base, now))
        ca_say(both->job, CA_T("The base takes %s."), base);
    ca_say(both->job, CA_T("This run takes %s."), now);
    ca_say_where(both->job, CA_EVERYWHERE);
}

/* The parts whose change is at least a tenth of the largest, whichever way they went. */
static void state_parts(struct comparison *both, const struct compare_step *step)
{
    struct ca_rows rows = compare_phase_rows(both, &compare_step_part_table, step->position);
    struct compare_step_part *parts = ca_copy(both->arena, rows.data, rows.count * sizeof *parts);
    ca_sort_rows(&compare_step_part_table, parts, rows.count, "-weight");
    struct ca_buffer text = {.arena = both->arena};
    for (size_t i = 0; i < CA_MIN(rows.count, MOST_PARTS); i++)
        if (compare_matters(step, parts[i].diff_ms) && parts[i].weight >= parts[0].weight / 10)
            ca_put_item(&text, CA_T("; "),
                        ca_format(both->arena, CA_T("%s (%+.3f ms)"), ca_translate(parts[i].part),
                                  parts[i].diff_ms));
    if (text.len)
        ca_say(both->job, CA_T("The step changed most in %s."), ca_buffer_text(&text));
}

/* Whether a part of the step accounts for much of its change. */
static bool is_major(double base_us, double now_us, const struct compare_step *step)
{
    return step->diff_ms != 0 && (now_us - base_us) / 1e3 / step->diff_ms >= 0.25;
}

/* Whether much of the step's change, or a twentieth of the step, is put down to the speed of
 * kernels. */
static bool blames_speed(const struct comparison *both, const struct compare_step *step)
{
    double ms = 0;
    CA_EACH (compare_change, change,
             compare_phase_rows(both, &compare_change_table, step->position))
        if ((ca_same_text(change->kind, "operator") || ca_same_text(change->kind, "kernel")) &&
            (ca_same_text(change->cause, "slower calls") ||
             ca_same_text(change->cause, "faster calls")) &&
            !CA_KNOWN(change->from_work_ms))
            ms += change->diff_ms;
    return step->within_noise != 1 &&
           (is_major(0, 1e3 * ms, step) || fabs(ms) >= step->base_ms / 20);
}

/* Tells more work from slower work, if either has changed. */
static void state_work(struct comparison *both, const struct compare_step *step)
{
    static const double LEAST_CHANGE = 2;
    double work = 100 * (step->cmp_gflop / step->base_gflop - 1),
           rate = 100 * (step->cmp_tflops / step->base_tflops - 1);
    if (fabs(work) >= LEAST_CHANGE || fabs(rate) >= LEAST_CHANGE)
        ca_say(both->job,
               CA_T("Matmuls, convolutions and attention do %.4g TFLOP a step (%+.1f%%), at %s "
                    "(%+.1f%%)."),
               step->cmp_gflop / 1e3, work,
               ca_quantity_text(both->arena, step->cmp_tflops, CA_UNIT_TFLOP_PER_S), rate);
    else if (!CA_KNOWN(work) && blames_speed(both, step))
        ca_say(both->job,
               CA_T("Calls that seem slower or faster may do more or less work. Telling "
                    "that takes shapes in both runs: record_shapes=True, and no graphs."));
}

static void state_passes(struct comparison *both, const struct compare_step *step)
{
    const struct mean_pair *mean = &both->phases.items[step->position];
    struct ca_rows passes = compare_phase_rows(both, &compare_pass_table, step->position);
    if (passes.count < 2 || !is_major(mean->base.compute_us, mean->now.compute_us, step))
        return;
    struct ca_buffer text = {.arena = both->arena};
    CA_EACH (compare_pass, pass, passes)
        ca_put_item(&text, CA_T(", "),
                    ca_format(both->arena, "%s %+.3f ms", ca_translate(pass->part), pass->diff_ms));
    ca_say(both->job, CA_T("Compute by pass: %s."), ca_buffer_text(&text));
}

static void state_absent_ranks(struct comparison *both, const struct compare_step *step)
{
    const struct mean_pair *mean = &both->phases.items[step->position];
    enum compare_side slower = step->diff_ms > 0 ? COMPARE_CMP : COMPARE_BASE;
    if (is_major(mean->base.wait_us, mean->now.wait_us, step) &&
        waits_for_absent_ranks(compare_model_rows(both->job, slower, &group_budget_table)))
        ca_say(both->job, CA_T("%s."), absent_ranks_text(both->arena, mean));
}

/* Where the host sets the pace, faster kernels gain nothing, which is easy to miss. */
static void state_idleness(struct comparison *both, const struct compare_step *step)
{
    const struct mean_pair *mean = &both->phases.items[step->position];
    const struct step_budget *now = &mean->now;
    double for_host =
        now->idle_us - ca_or_zero(now->idle_queued_us) - ca_or_zero(now->idle_unexplained_us);
    if (for_host > now->step_us / 2 && step->diff_ms != 0)
        ca_say(both->job,
               CA_T("The device is idle for %.0f%% of the time, and the host sets the pace. All "
                    "kernels together changed by %+.3f ms."),
               100 * now->idle_us / now->step_us, (now->compute_us - mean->base.compute_us) / 1e3);
}

/* The ranks whose own work changed far more than a typical rank's, and all the same way. */
struct outliers {
    ca_i32_vec ranks;
    double computing_ms, idle_ms; /* their changes, added up */
};

static struct outliers find_outliers(const struct comparison *both, const struct compare_step *step)
{
    struct ca_rows rows = compare_phase_rows(both, &compare_rank_change_table, step->position);
    struct outliers found = {0};
    if (rows.count < 2)
        return found;
    const struct compare_rank_change *first = ca_row(rows, 0),
                                     *typical = ca_row(rows, rows.count / 2);
    double sign = copysign(1, first->computing_ms + first->idle_ms),
           least = fmax(fmax(2 * typical->weight, first->weight / 2),
                        fmax(fabs(step->diff_ms) / 4, step->base_ms / 100));
    CA_EACH (compare_rank_change, rank, rows) {
        if (sign * (rank->computing_ms + rank->idle_ms) > least) {
            CA_PUSH(both->arena, &found.ranks, rank->rank);
            found.computing_ms += rank->computing_ms;
            found.idle_ms += rank->idle_ms;
        }
    }
    ca_sort_i32(found.ranks.items, found.ranks.count);
    return found;
}

/* They are the cause if the step and its communication changed the same way as their own work. */
static void state_outliers(struct comparison *both, const struct compare_step *step)
{
    const struct mean_pair *mean = &both->phases.items[step->position];
    struct outliers found = find_outliers(both, step);
    if (!found.ranks.count)
        return;
    bool computes = fabs(found.computing_ms) >= fabs(found.idle_ms);
    double diff = (computes ? found.computing_ms : found.idle_ms) / (double)found.ranks.count;
    bool is_cause = step->within_noise != 1 && diff * step->diff_ms > 0 &&
                    is_major(mean->base.communication_us, mean->now.communication_us, step);
    ca_say(both->job,
           !is_cause  ? CA_T("Unlike on the other ranks, on %s the %s changed by %+.3f ms a step.")
           : diff > 0 ? CA_T("The cause is %s, whose %s changed by %+.3f ms a step, so the other "
                             "ranks wait longer in communication.")
                      : CA_T("The cause is %s, whose %s changed by %+.3f ms a step, so the other "
                             "ranks wait less in communication."),
           ca_name_ranks(both->arena, found.ranks.items, found.ranks.count),
           computes ? CA_T("computing time") : CA_T("idle and copy time"), diff);
}

static void state_chips(struct comparison *both)
{
    if (compare_chips_differ(both))
        ca_say(
            both->job,
            CA_T("The base ran on %s and this run on %s, so a kernel or runtime call that is new "
                 "or gone may be the same work under another name."),
            both->runs[COMPARE_BASE].traced.chip, both->runs[COMPARE_CMP].traced.chip);
}

/* Each phase is judged by its own mean step, so a different mix of phases is no regression. */
static void apply_gate(struct comparison *both)
{
    double most = both->settings.most_growth;
    const struct compare_step *worst = CA_FIRST(compare_step, both->job);
    if (!CA_KNOWN(most) || !worst)
        return;
    CA_EACH (compare_step, step, both->job)
        worst = step->change > worst->change ? step : worst;
    bool fails = worst->change > most + 1e-9;
    ca_say(both->job, CA_T("%s: the %s time changed by %+.2f%%, and --fail_above allows %g%%."),
           fails ? CA_T("Regression") : CA_T("Passed"), step_noun(worst->phase), worst->change,
           most);
    if (fails)
        ca_set_exit_status(both->job, EXIT_REGRESSION);
}

static void say_headlines(const struct comparison *both, const struct compare_step *step)
{
    const char *phase = CA_KNOWN(step->phase) ? step_noun(step->phase) : NULL;
    ca_say_where(both->job, CA_FILES_ONLY);
    CA_SAY_QUANTITY(both->job, "base_step_time", CA_T("Step of the base run"), step->base_ms,
                    CA_UNIT_MS, phase, .is_headline = true);
    CA_SAY_QUANTITY(both->job, "step_time", CA_T("Step of this run"), step->cmp_ms, CA_UNIT_MS,
                    phase, .is_headline = true);
    CA_SAY_QUANTITY(both->job, "step_change", CA_T("Change"), step->change, CA_UNIT_PERCENT,
                    step->within_noise == 1 ? CA_T("within noise") : NULL, .is_change = true,
                    .is_headline = true);
    ca_say_where(both->job, CA_EVERYWHERE);
}

void compare_conclude(struct comparison *both)
{
    if (!both->phases.count)
        ca_say(both->job,
               CA_T("The runs' steps have no phase in common, so they are not compared."));
    else
        say_headlines(both, CA_FIRST(compare_step, both->job));
    CA_EACH (compare_step, step, both->job) {
        state_step(both, step);
        state_outliers(both, step);
        state_parts(both, step);
        state_absent_ranks(both, step);
        state_work(both, step);
        state_passes(both, step);
        state_idleness(both, step);
        state_budgets(both, step);
    }
    state_chips(both);
    apply_gate(both);
    CA_EACH (compare_step, step, both->job)
        compare_say_details(both, step, find_outliers(both, step).ranks.count > 0);
    ca_say_where(both->job, CA_TERMINAL_ONLY); /* the files have OverallMetrics */
    if (CA_FIRST(compare_metric, both->job))
        compare_print_overall(both);
    ca_say_where(both->job, CA_EVERYWHERE);
    compare_say_notes(both);
}
