/* diagnose: why the job is slow, and how much step time a fix wins. */
#include "common/telemetry_notes.h"
#include "diagnose/faults/fault.h"
#include "diagnose/notifiers.h"
#include "diagnose/verdict.h"

static void add_baseline(struct dx_study *study)
{
    const struct dx_study *baseline = dx_open_study(study->job, true, study->phase);
    if (!baseline->ranks.count) {
        ca_warn(study->job, "other_phases", 1, "the baseline has no %s, so those are not compared",
                CA_KNOWN(study->phase)
                    ? ca_format(study->arena, "%s steps", ca_phase_labels[study->phase])
                    : "steps without a phase");
        return;
    }
    study->baseline = baseline;
    if (baseline->peer_sets.count != study->peer_sets.count)
        ca_warn(study->job, "other_layout", 1,
                "the baseline has %zu pipeline stages or roles and this run %zu, so their "
                "ranks are not compared",
                baseline->peer_sets.count, study->peer_sets.count);
}

static struct dx_verdict diagnose_phase(struct ca_job *job, int32_t phase)
{
    struct dx_study *study = dx_open_study(job, false, phase);
    if (ca_baseline_run(job))
        add_baseline(study);
    struct dx_verdict verdict = {.study = study};
    if (!study->steps.count)
        return verdict;
    dx_candidates candidates = dx_find_candidates(study);
    dx_refine_slow_hosts(study, &candidates);
    dx_estimate_gains(&verdict, &candidates);
    dx_find_bottlenecks(&verdict);
    dx_emit_details(&verdict);
    return verdict;
}

static void warn_of_ranks_without_steps(struct ca_job *job)
{
    struct ca_arena *arena = ca_scratch(job);
    struct ca_map have_steps = CA_MAP(arena, bool);
    ca_i32_vec others = {0};
    CA_EACH (step_budget, budget, job)
        ca_map_put(&have_steps, CA_KEY(budget->rank));
    CA_EACH (rank_place, place, job)
        if (!ca_map_get(&have_steps, CA_KEY(place->rank)))
            CA_PUSH(arena, &others, place->rank);
    if (others.count)
        ca_warn(job, "not_diagnosed", (int64_t)others.count,
                "diagnose leaves out %s: neither kernels nor step times",
                ca_name_ranks(arena, others.items, others.count));
}

static bool diagnose(struct ca_job *job)
{
    ca_i32_vec phases = ca_phases_by_time(ca_scratch(job), CA_ROWS(step_budget, job));
    if (!phases.count)
        return ca_no_data(job, "it has neither kernels nor step times. They are recorded by %s",
                          kernel_table.recorded_by);
    if (ca_baseline_run(job) && !ca_baseline_rows(job, &step_budget_table).count)
        return ca_job_fail(job, "the baseline %s has neither kernels nor step times",
                           ca_baseline_run(job)->path);
    warn_of_ranks_without_steps(job);
    dx_verdicts verdicts = {0};
    for (size_t i = 0; i < phases.count; i++)
        CA_PUSH(ca_scratch(job), &verdicts, diagnose_phase(job, phases.items[i]));
    dx_report(&verdicts);
    if (ca_exports(job, CA_HTML | CA_XLSX | CA_NOTEBOOK) && verdicts.items->study->steps.count)
        dx_say_charts(verdicts.items);
    return true;
}

CA_RECIPE(diagnose) = {
    .abi = CA_ABI,
    .name = "diagnose",
    .summary = "Why the job is slow, and what a fix wins",
    .question = CA_WORDS("Why is the job slow, and what does a fix win?"),
    .doc = "Finds the ranks that differ from their peers, and the costs that all ranks share,\n"
           "and replays the job without each to price its fix. Ranks that merely wait are never\n"
           "blamed. With `--bp`, a good run, it also finds what all ranks have lost since. The\n"
           "method is in docs/diagnose.md.",
    .needs = CA_RECIPES(&ca_model_recipe, &diagnose_profile_recipe, &diagnose_costs_recipe,
                        &diagnose_notifiers_recipe, &telemetry_in_trace_recipe),
    .options = CA_OPTIONS(CA_PEAK_OPTION),
    .baseline = CA_BASELINE_OPTIONAL,
    .leads = true,
    .stages = CA_STAGES({.prepare = ca_check_peak_option, .once = diagnose}),
    .writes = CA_TABLES(&diagnosis_table, &bottleneck_table, &diagnosis_step_table,
                        &critical_run_table, &rank_path_table, &rank_clock_table),
};
