/* The tables DiagnosisRankStep and DiagnosisCriticalPath. */
#include "diagnose/verdict.h"

#define RANK_STEP_COLUMNS(COL)                                                                     \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, step, "Step number")                                                                  \
    COL(f64, step_ms, "The step: compute + communication + copy + idle + unknown", .unit = "ms")   \
    COL(f64, own_ms, "The step, less the time in which the rank's work waited for communication",  \
        .unit = "ms")                                                                              \
    COL(f64, compute_ms, "A compute kernel runs", .unit = "ms")                                    \
    COL(f64, gc_ms, "Part of idle_ms: during garbage collection", .unit = "ms")                    \
    COL(f64, dataloader_ms, "Part of idle_ms: during data loading", .unit = "ms")                  \
    COL(f64, host_ms,                                                                              \
        "Part of idle_ms: the host allocates, synchronises, launches or does other work",          \
        .unit = "ms")                                                                              \
    COL(f64, transfer_ms, "Part of communication_ms: data moves", .unit = "ms")                    \
    COL(f64, wait_ms, "Part of communication_ms: another rank is awaited", .unit = "ms")           \
    COL(f64, communication_ms, "All communication that no compute hides", .unit = "ms")            \
    COL(f64, copy_ms, "Copies that neither compute nor communication hides", .unit = "ms")         \
    COL(f64, idle_ms, "All the time in which nothing runs, whether or not its cause is known",     \
        .unit = "ms")                                                                              \
    COL(f64, unknown_ms, "Records are missing", .unit = "ms")                                      \
    COL(phase, phase, "prefill, decode or mixed, for a server's step")
CA_ROW_STRUCT(diagnosis_step, RANK_STEP_COLUMNS);
CA_DEFINE_TABLE(diagnosis_step, RANK_STEP_COLUMNS, .name = "DiagnosisRankStep",
                .shown_first = "-own_ms",
                .doc = CA_WORDS("Where each rank's time went in each step that was judged"));
CA_DEFINE_TABLE(
    critical_run, CRITICAL_RUN_COLUMNS, .name = "DiagnosisCriticalPath", .order = "step",
    .doc =
        CA_WORDS("The chain of work that set the job's pace: a row for each stretch on one rank"));

static void emit_step(struct ca_job *job, const struct step_budget *budget,
                      const struct dx_step *own)
{
    CA_EMIT(job, diagnosis_step, .rank = budget->rank, .step = budget->step,
            .step_ms = budget->step_us / 1e3, .own_ms = own->own_ms,
            .compute_ms = budget->compute_us / 1e3, .gc_ms = budget->idle_gc_us / 1e3,
            .dataloader_ms = budget->idle_dataloader_us / 1e3,
            .host_ms = dx_host_idle_us(budget) / 1e3, .transfer_ms = budget->transfer_us / 1e3,
            .wait_ms = budget->wait_us / 1e3, .communication_ms = budget->communication_us / 1e3,
            .copy_ms = budget->copy_us / 1e3, .idle_ms = budget->idle_us / 1e3,
            .unknown_ms = budget->unknown_us / 1e3, .phase = budget->phase);
}

static void list_path(struct dx_verdict *verdict)
{
    const struct dx_study *study = verdict->study;
    struct ca_map group_roles = CA_MAP(study->arena, ca_str);
    CA_EACH (dx_group, group, DX_ROWS(dx_group, study))
        *(ca_str *)ca_map_put(&group_roles, CA_KEY(group->group)) = group->role;
    size_t count = 0;
    for (const struct dx_segment *segment = verdict->path_end.before; segment;
         segment = segment->path.before)
        count++;
    verdict->path.items = CA_NEW(study->arena, struct critical_run, count);
    verdict->path.count = count;
    for (const struct dx_segment *segment = verdict->path_end.before; segment;
         segment = segment->path.before) {
        const struct dx_path *run = &segment->path;
        double us[] = {run->own[DX_COMPUTE] / 1e3, run->own[DX_GC] / 1e3,
                       run->own[DX_LOADER] / 1e3,  run->own[DX_HOST] / 1e3,
                       run->own[DX_OTHER] / 1e3,   run->transfer / 1e3};
        size_t most = dx_largest(us, CA_COUNT(us));
        verdict->path.items[--count] = (struct critical_run){
            .step = run->step,
            .rank = run->rank,
            .start_ns = run->start,
            .end_ns = run->end,
            .released_by = run->released_by,
            .via = CA_KNOWN(run->released_by)
                       ? *(ca_str *)ca_map_put(&group_roles, CA_KEY(run->via))
                       : NULL,
            .mostly = most < DX_CATEGORIES ? dx_category_names[most] : "transfer",
            .compute_us = us[DX_COMPUTE],
            .transfer_us = us[DX_CATEGORIES],
            .gc_us = us[DX_GC],
            .dataloader_us = us[DX_LOADER],
            .host_us = us[DX_HOST],
            .other_us = us[DX_OTHER],
        };
    }
}

/* The longest step that the first finding hit. */
static size_t choose_focus(const struct dx_verdict *verdict)
{
    const struct dx_study *study = verdict->study;
    const struct dx_rank *rank = dx_rank_in_focus(verdict);
    double *lengths = CA_NEW(study->arena, double, study->steps.count);
    for (size_t step = 0; step < study->steps.count; step++)
        if (rank->steps[step] &&
            (!verdict->findings.count || verdict->findings.items[0]->hit[step]))
            lengths[step] = rank->steps[step]->step_ms;
    return dx_largest(lengths, study->steps.count);
}

const struct dx_rank *dx_rank_in_focus(const struct dx_verdict *verdict)
{
    const struct dx_rank *rank =
        verdict->findings.count
            ? dx_rank_of(verdict->study, verdict->findings.items[0]->ranks.items[0])
            : NULL;
    return rank ? rank : verdict->study->ranks.items;
}

void dx_emit_details(struct dx_verdict *verdict)
{
    const struct dx_study *study = verdict->study;
    verdict->focus = choose_focus(verdict);
    CA_FOR (rank, &study->ranks)
        for (size_t step = 0; step < study->steps.count; step++)
            if (rank->steps[step])
                emit_step(study->job, rank->budgets[step], rank->steps[step]);
    list_path(verdict);
    CA_FOR (run, &verdict->path)
        ca_emit(study->job, &critical_run_table, run);
}
