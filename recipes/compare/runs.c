/* What each run consists of, and which of its ranks is compared call by call. */
#include "common/rows.h"
#include "compare/comparison.h"

static void count_steps(const struct comparison *both, struct compare_run *run)
{
    struct ca_map steps = CA_MAP(both->arena, bool), usual_compute = CA_MAP(both->arena, double);
    ca_i32_vec *summarised = &run->summarised;
    CA_EACH (step_budget, step, run->budgets) {
        if (step->source == CA_BY_SUMMARY) {
            if (!summarised->count || summarised->items[summarised->count - 1] != step->rank)
                CA_PUSH(ca_run_arena(both->job), summarised, step->rank);
            continue;
        }
        ca_map_put(&steps, CA_KEY(step->step));
        double *usual = ca_map_put(&usual_compute, CA_KEY(step->phase));
        if (usual_compute.added)
            *usual = ca_mean_budget(run->budgets, CA_ALL_RANKS, step->phase).compute_us;
        run->whole_steps += step->flaw == CA_CUT_SHORT ? fmin(step->compute_us / *usual, 1) : 1;
    }
    run->steps = steps.values.count;
    run->whole_steps /= (double)run->ranks;
}

/*
 * The training steps that all ranks hold, or every step if there are none. A rank that lacks a slow
 * step would otherwise seem to be faster than its peers.
 */
static struct ca_rows common_steps(struct ca_arena *arena, struct ca_rows budgets)
{
    struct ca_map holders = CA_MAP(arena, size_t), ranks = CA_MAP(arena, bool);
    CA_VEC(struct step_budget) common = {0};
    CA_EACH (step_budget, step, budgets) {
        ca_map_put(&ranks, CA_KEY(step->rank));
        *(size_t *)ca_map_put(&holders, CA_KEY(step->step)) += step->in_means != 0;
    }
    CA_EACH (step_budget, step, budgets)
        if (CA_KNOWN(step->phase) ||
            *(size_t *)ca_map_put(&holders, CA_KEY(step->step)) == ranks.values.count)
            CA_PUSH(arena, &common, *step);
    return common.count ? ROWS_IN(&common) : budgets;
}

/* Fills RankCompare. Returns the rank with events whose own work changed most, if there is one. */
static int32_t compare_ranks(const struct comparison *both, const struct mean_pair *phase)
{
    mean_pairs ranks =
        pair_ranks(both->arena, common_steps(both->arena, both->runs[COMPARE_BASE].budgets),
                   common_steps(both->arena, both->runs[COMPARE_CMP].budgets), phase);
    int32_t most_changed = CA_NULL32;
    double greatest = -1;
    CA_FOR (rank, &ranks) {
        double diff = (rank->now.step_us - rank->base.step_us) / 1e3,
               computing = (rank->now.compute_us - rank->base.compute_us) / 1e3,
               communication = (rank->now.communication_us - rank->base.communication_us) / 1e3,
               own = diff - communication;
        CA_EMIT(both->job, compare_rank_change, .rank = rank->now.rank,
                .base_ms = rank->base.step_us / 1e3, .cmp_ms = rank->now.step_us / 1e3,
                .diff_ms = diff, .computing_ms = computing, .communication_ms = communication,
                .idle_ms = own - computing, .weight = fabs(own), .phase = phase_of_pair(phase),
                .position = (int32_t)(phase - both->phases.items));
        if (fabs(own) > greatest && rank->base.source != CA_BY_SUMMARY &&
            rank->now.source != CA_BY_SUMMARY) {
            greatest = fabs(own);
            most_changed = rank->now.rank;
        }
    }
    return most_changed;
}

/* Waiting only passes a change on, so the rank whose own work changed most is the one to trace. */
static void choose_traced_rank(struct comparison *both)
{
    CA_FOR (phase, &both->phases) {
        int32_t most_changed = compare_ranks(both, phase);
        CA_EACH (compare_rank, rank, both->job)
            if (phase == both->phases.items && rank->rank == most_changed)
                both->runs[rank->side].traced = *rank;
    }
}

static void note_steps(const struct comparison *both)
{
    const struct compare_run *base = &both->runs[COMPARE_BASE], *cmp = &both->runs[COMPARE_CMP];
    bool base_is_one = CA_FIRST(step_budget, base->budgets)->source == CA_WHOLE_CAPTURE,
         cmp_is_one = CA_FIRST(step_budget, cmp->budgets)->source == CA_WHOLE_CAPTURE;
    if (base_is_one != cmp_is_one)
        ca_warn(both->job, "no_step_markers", 1,
                "the %s run has no step markers, so all of it is set against one step of the other",
                base_is_one ? "base" : "comparison");
    else if (base->steps != cmp->steps)
        ca_warn(both->job, "step_counts_differ", 1,
                "the base run has %zu step%s and the comparison run %zu: go by the figures per "
                "step, not the totals",
                base->steps, ca_plural(base->steps), cmp->steps);
    ca_str_vec notes = pairing_notes(both->arena, base->budgets, cmp->budgets);
    if (base_is_one && cmp_is_one)
        CA_PUSH(both->arena, &notes,
                CA_T("That is fair only if both hold the same amount of work"));
    if (ca_phases_by_time(both->arena, base->budgets).count > 1 ||
        ca_phases_by_time(both->arena, cmp->budgets).count > 1)
        CA_PUSH(
            both->arena, &notes,
            CA_T(
                "msprof-analyze's sheets and table add up all phases, so they also change with the "
                "mix"));
    struct ca_buffer text = {.arena = both->arena};
    CA_FOR (note, &notes)
        ca_put_item(&text, CA_T(". "), *note);
    if (text.len)
        compare_note(both, CA_WORDS("Steps"), CA_T("%s."), ca_buffer_text(&text));
}

static void note_ranks(const struct comparison *both)
{
    const char *without_events[COMPARE_SIDES] = {0};
    COMPARE_EACH_SIDE (side) {
        const ca_i32_vec *ranks = &both->runs[side].summarised;
        if (ranks->count)
            without_events[side] = ca_name_ranks(both->arena, ranks->items, ranks->count);
    }
    const char *base = without_events[COMPARE_BASE], *cmp = without_events[COMPARE_CMP];
    if (base || cmp)
        compare_note(both, CA_WORDS("Ranks"),
                     CA_T("There are no events, only the profiler's summaries, for %s. The step "
                          "time and its parts are means of all ranks, and the other figures of "
                          "the ranks with events."),
                     ca_same_text(base, cmp)
                         ? base
                         : ca_format(both->arena, CA_T("%s of the base and %s of this run"),
                                     ca_or(base, CA_T("no rank")), ca_or(cmp, CA_T("no rank"))));
    else
        compare_note(both, CA_WORDS("Ranks"), CA_T("Figures are means per rank."));
}

bool compare_describe_runs(struct comparison *both)
{
    both->runs[COMPARE_BASE].path = ca_baseline_run(both->job)->path;
    both->runs[COMPARE_CMP].path = ca_run(both->job)->path;
    CA_EACH (compare_rank, rank, both->job)
        if (rank->has_steps && !both->runs[rank->side].ranks++)
            both->runs[rank->side].traced = *rank;
    COMPARE_EACH_SIDE (side) {
        struct compare_run *run = &both->runs[side];
        run->budgets = compare_model_rows(both->job, side, &step_budget_table);
        if (!run->ranks || !run->budgets.count)
            return ca_job_fail(
                both->job,
                "the %s run, %s, has neither kernels nor operators. Kernels are recorded by %s",
                side == COMPARE_BASE ? "base" : "comparison", run->path, kernel_table.recorded_by);
        count_steps(both, run);
    }
    both->phases = pair_phases(ca_run_arena(both->job), both->runs[COMPARE_BASE].budgets,
                               both->runs[COMPARE_CMP].budgets);
    if (!both->phases.count && CA_KNOWN(both->settings.most_growth))
        return ca_job_fail(both->job,
                           "--fail_above has nothing to judge, since the runs' steps have "
                           "no phase in common");
    note_steps(both);
    if (compare_has_clusters(both)) {
        choose_traced_rank(both);
        note_ranks(both);
    }
    return true;
}
