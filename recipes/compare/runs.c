/* What each run consists of, and which of its ranks is compared call by call. */
#include "compare/comparison.h"

/* The last `parts` parts of a path. */
static const char *tail_of(const char *path, size_t parts)
{
    const char *at = path + strlen(path);
    while (at > path && (at[-1] != '/' || --parts))
        at--;
    return at;
}

/* The last part in which the two paths differ. */
static void find_labels(struct comparison *both)
{
    enum { LONGEST_LABEL = 40 };
    const char *base = both->runs[COMPARE_BASE].path, *cmp = both->runs[COMPARE_CMP].path;
    size_t parts = 1;
    while (!ca_same_text(base, cmp) && ca_same_text(tail_of(base, parts), tail_of(cmp, parts)))
        parts++;
    COMPARE_EACH_SIDE (side) {
        const char *tail = tail_of(both->runs[side].path, parts);
        size_t len = strcspn(tail, "/");
        both->runs[side].label =
            len && len <= LONGEST_LABEL && !ca_same_text(base, cmp)
                ? ca_text_copy(ca_run_arena(both->job), (struct ca_text){tail, len})
                : (side == COMPARE_BASE ? "base" : "comparison");
    }
}

/* Waiting only passes a change on, so look at the rank whose own work changed most. */
static void compare_ranks(struct comparison *both)
{
    struct ca_map bases = CA_MAP(both->arena, const struct compare_rank *);
    double greatest = -1;
    CA_EACH (compare_rank, rank, both->job) {
        if (rank->step == 0)
            continue;
        if (rank->side == COMPARE_BASE) {
            *(const struct compare_rank **)ca_map_put(&bases, CA_KEY(rank->rank)) = rank;
            continue;
        }
        const struct compare_rank *const *found = ca_map_get(&bases, CA_KEY(rank->rank));
        if (!found)
            continue;
        const struct compare_rank *base = *found;
        double scale = (double)both->runs[COMPARE_CMP].steps / both->runs[COMPARE_CMP].work;
        double diff = (scale * rank->step - base->step) / 1e6,
               computing = (scale * rank->computing - base->computing) / 1e6;
        double communication = (scale * rank->communication - base->communication) / 1e6,
               own = diff - communication;
        CA_EMIT(both->job, compare_rank_change, rank->rank, base->step / 1e6,
                scale * rank->step / 1e6, diff, computing, communication, own - computing,
                fabs(own));
        if (fabs(own) > greatest) {
            greatest = fabs(own);
            both->runs[COMPARE_BASE].traced = *base;
            both->runs[COMPARE_CMP].traced = *rank;
        }
    }
}

static void warn_of_differences(const struct comparison *both)
{
    const struct compare_run *base = &both->runs[COMPARE_BASE], *cmp = &both->runs[COMPARE_CMP];
    if (base->has_step_markers != cmp->has_step_markers)
        ca_warn(both->job, "no_step_markers", 1,
                "the %s run has no step markers, so all of it is set against one step of the other",
                base->has_step_markers ? "comparison" : "base");
    else if (base->steps != cmp->steps)
        ca_warn(both->job, "step_counts_differ", 1,
                "the base run has %zu step%s and the comparison run %zu: go by the figures per "
                "step, not the totals",
                base->steps, ca_plural(base->steps), cmp->steps);
    if (base->traced.devices > 1 || cmp->traced.devices > 1)
        compare_note(both, "Devices",
                     "A capture holds several devices. Figures are means per device, and the "
                     "operator, module and memory sheets are of the first.");
    if (base->ranks > 1 || cmp->ranks > 1)
        compare_note(both, "Ranks",
                     "Figures are means per rank. The operator, module and memory sheets set "
                     "rank %d against rank %d of the base run; --rank_list chooses another.",
                     cmp->traced.rank, base->traced.rank);
}

bool compare_describe_runs(struct comparison *both)
{
    both->runs[COMPARE_BASE].path = ca_baseline_run(both->job)->path;
    both->runs[COMPARE_CMP].path = ca_run(both->job)->path;
    find_labels(both);
    CA_EACH (compare_rank, rank, both->job)
        if (!both->runs[rank->side].ranks++)
            both->runs[rank->side].traced = *rank;
    CA_EACH (compare_sum, step, compare_topic_rows(both, COMPARE_STEPS)) {
        both->runs[step->side].steps++;
        both->runs[step->side].work++;
        both->runs[step->side].has_step_markers |= CA_KNOWN(step->step);
    }
    COMPARE_EACH_SIDE (side)
        if (!both->runs[side].steps)
            return ca_job_fail(
                both->job,
                "the %s run, %s, has neither kernels nor operators. Kernels are recorded by %s",
                side == COMPARE_BASE ? "base" : "comparison", both->runs[side].path,
                kernel_table.recorded_by);
    if (!both->runs[COMPARE_BASE].has_step_markers && !both->runs[COMPARE_CMP].has_step_markers)
        compare_find_pace(both);
    if (both->runs[COMPARE_BASE].ranks > 1 || both->runs[COMPARE_CMP].ranks > 1)
        compare_ranks(both);
    warn_of_differences(both);
    return true;
}
