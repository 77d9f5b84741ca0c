/*
 * Each step's model FLOPs utilisation (MFU), and where the rest of the chip's peak goes.
 *
 * The MFU is the time that the step's FLOPs would take at the peak, over the step's time. So every
 * part of the waterfall is a share of the step, and they add up:
 *
 *     | idle | communication | copy | other kernels | uncounted | recompute | below peak | MFU |
 *     |<---- from `activity` ------>|<------------------- compute ---------------------------->|
 */
#include "model/work/count.h"

/* Of kernels that run at once, the first of these has the time. */
enum part { COUNTED, RECOMPUTED, UNCOUNTED, OTHER, PARTS };

struct sums {
    double flops, repeated_flops;
    double ideal_ns, repeated_ideal_ns; /* what those take at the peak */
    double known_ns, all_ns;            /* of its kernels */
    bool has_flops, lacks_flops;
};

static enum part part_of(const struct op_work *call)
{
    if (call->pass == CA_RECOMPUTE)
        return RECOMPUTED;
    if (CA_KNOWN(call->flops))
        return COUNTED;
    bool may_be_matrix_work = ca_is_matrix_class(call->class) || call->class == CA_CLASS_GRAPH ||
                              call->class == CA_CLASS_OTHER;
    return may_be_matrix_work && !ca_is_counted(call) ? UNCOUNTED : OTHER;
}

/* For each part, the time in which it or one before it runs. */
static void find_spans(struct ca_arena *arena, const struct ca_rank *rank, struct ca_rows calls,
                       ca_intervals *spans)
{
    CA_EACH (kernel_work, row, CA_ALL_ROWS(kernel_work, rank)) {
        const struct op_work *call = ca_row_at(calls, row->work);
        const struct kernel *kernel = CA_AT(kernel, rank, row->kernel);
        for (enum part part = call ? part_of(call) : PARTS; part < PARTS; part++)
            ca_add_interval(arena, &spans[part], kernel->start_ns, kernel->end_ns);
    }
}

static struct ca_map sum_by_step(struct ca_arena *arena, const struct ca_rank *rank,
                                 const struct ca_rated_work *work)
{
    struct ca_map steps = CA_MAP(arena, struct sums);
    const struct step_window *first = CA_FIRST(step_window, rank);
    CA_EACH (op_work, call, work->calls) {
        /* Work from before the capture's steps has no step either, but lies outside its window. */
        if (!CA_KNOWN(first->step) && CA_AT(kernel, rank, call->kernel)->end_ns <= first->start_ns)
            continue;
        struct sums *sums = ca_map_put(&steps, CA_KEY(call->step));
        sums->all_ns += (double)call->time_ns;
        sums->known_ns += ca_is_counted(call) ? (double)call->time_ns : 0;
        sums->lacks_flops |= part_of(call) == UNCOUNTED;
        if (!CA_KNOWN(call->flops))
            continue;
        double peak = ca_mfu_peak(&work->chip, call->dtype);
        bool is_repeated = call->pass == CA_RECOMPUTE;
        *(is_repeated ? &sums->repeated_flops : &sums->flops) += call->flops;
        *(is_repeated ? &sums->repeated_ideal_ns : &sums->ideal_ns) += call->flops / peak / 1e3;
        sums->has_flops = true;
    }
    return steps;
}

static void set_work(struct step_efficiency *step, const struct sums *sums, double counted_share)
{
    double length = step->step_us * 1e3;
    bool is_known = sums->has_flops || (sums->known_ns > 0 && !sums->lacks_flops);
    step->covered = sums->all_ns > 0 ? sums->known_ns / sums->all_ns : CA_NULL_REAL;
    step->flops = is_known ? sums->flops : CA_NULL_REAL;
    step->hardware_flops = step->flops + sums->repeated_flops;
    bool has_share = is_known && CA_KNOWN(step->peak_tflops) && sums->ideal_ns <= length;
    step->mfu = has_share ? sums->ideal_ns / length : CA_NULL_REAL;
    step->hfu = step->mfu + sums->repeated_ideal_ns / length;
    step->below_peak = counted_share - step->mfu;
}

struct ca_rows ca_step_efficiencies(struct ca_arena *arena, const struct ca_rank *rank,
                                    const struct ca_rated_work *work)
{
    CA_VEC(struct step_efficiency) steps = {0};
    if (!work->calls.count || !CA_FIRST(step_window, rank))
        return (struct ca_rows){.row_size = sizeof *steps.items};
    ca_intervals spans[PARTS] = {0}, idle = ca_idle_time(arena, rank),
                 communication = ca_activity_of(arena, rank, CA_RUNS_COMMUNICATION),
                 copies = ca_activity_of(arena, rank, CA_RUNS_COPY),
                 missing = ca_activity_of(arena, rank, CA_RECORDS_MISSING);
    find_spans(arena, rank, work->calls, spans);
    communication = ca_subtract(arena, &communication, &spans[OTHER]); /* fused matmuls */
    struct ca_map sums = sum_by_step(arena, rank, work);
    CA_EACH (step_window, window, rank) {
        ca_ns start = window->start_ns, end = window->end_ns;
        double length = (double)(end - start), up_to[PARTS];
        if (end <= start)
            continue;
        for (enum part part = 0; part < PARTS; part++)
            up_to[part] = (double)ca_length_within(&spans[part], start, end) / length;
        struct step_efficiency step = {
            .rank = rank->id,
            .step = window->step,
            .phase = window->phase,
            .step_us = length / 1e3,
            .idle = (double)ca_length_within(&idle, start, end) / length,
            .communication = (double)ca_length_within(&communication, start, end) / length,
            .copy = (double)ca_length_within(&copies, start, end) / length,
            .other_kernels = up_to[OTHER] - up_to[UNCOUNTED],
            .uncounted = up_to[UNCOUNTED] - up_to[RECOMPUTED] +
                         (double)ca_length_within(&missing, start, end) / length,
            .recompute = up_to[RECOMPUTED] - up_to[COUNTED],
            .peak_tflops = work->chip.fp16_tflops,
            .chip = work->chip.name};
        set_work(&step, ca_map_put(&sums, CA_KEY(window->step)), up_to[COUNTED]);
        CA_PUSH(arena, &steps, step);
    }
    return (struct ca_rows){steps.items, steps.count, sizeof *steps.items};
}

/* ---- The job ---- */

static void add_shares(struct step_efficiency *sum, const struct step_efficiency *step,
                       double weight)
{
    sum->mfu += weight * step->mfu;
    sum->hfu += weight * step->hfu;
    sum->covered += weight * ca_or_zero(step->covered);
    sum->idle += weight * step->idle;
    sum->communication += weight * step->communication;
    sum->copy += weight * step->copy;
    sum->other_kernels += weight * step->other_kernels;
    sum->uncounted += weight * step->uncounted;
    sum->recompute += weight * step->recompute;
    sum->below_peak += weight * step->below_peak;
    sum->peak_tflops += weight * step->peak_tflops;
}

struct step_efficiency *ca_mean_efficiency(struct ca_arena *arena, struct ca_rows steps,
                                           struct ca_rows budgets, int32_t phase)
{
    struct ca_map flawed = CA_MAP(arena, bool), ranks = CA_MAP(arena, bool);
    CA_EACH (step_budget, budget, budgets)
        if (!budget->in_means)
            ca_map_put(&flawed, CA_KEY(budget->rank, budget->step));
    CA_VEC(const struct step_efficiency *) chosen = {0};
    double time = 0;
    CA_EACH (step_efficiency, step, steps) {
        if (step->phase != phase || !CA_KNOWN(step->flops) ||
            ca_map_get(&flawed, CA_KEY(step->rank, step->step)))
            continue;
        CA_PUSH(arena, &chosen, step);
        ca_map_put(&ranks, CA_KEY(step->rank));
        time += step->step_us;
    }
    if (!chosen.count)
        return NULL;
    struct step_efficiency *mean = CA_NEW(arena, struct step_efficiency, 1);
    *mean = (struct step_efficiency){.rank = (int32_t)ranks.values.count,
                                     .step = CA_NULL32,
                                     .phase = phase,
                                     .step_us = time / (double)chosen.count,
                                     .chip = chosen.items[0]->chip};
    CA_FOR (step, &chosen) {
        add_shares(mean, *step, (*step)->step_us / time);
        mean->flops += (*step)->flops / (double)chosen.count;
        mean->hardware_flops += (*step)->hardware_flops / (double)chosen.count;
        mean->chip = ca_same_text(mean->chip, (*step)->chip) ? mean->chip : NULL;
    }
    return mean;
}

/* Of the time of the kernels that do matrix work, or may. */
static double uncounted_share(const struct step_efficiency *mean)
{
    return ca_ratio(mean->uncounted, mean->uncounted + mean->below_peak + mean->mfu);
}

bool ca_knows_mfu(const struct step_efficiency *mean)
{
    return mean && mean->mfu > 0 && uncounted_share(mean) <= 0.5;
}

void ca_say_mfu(struct ca_job *job, const struct step_efficiency *mean)
{
    static const double NOTICEABLE = 0.05;
    struct ca_arena *arena = ca_scratch(job);
    const char *rate =
                   ca_quantity_text(arena, mean->flops / mean->step_us / 1e6, CA_UNIT_TFLOP_PER_S),
               *peak = ca_quantity_text(arena, mean->peak_tflops, CA_UNIT_TFLOP_PER_S);
    CA_SAY_QUANTITY(job, .id = "mfu",
                    .label = ca_knows_mfu(mean) ? CA_T("MFU") : CA_T("MFU, at least"),
                    .value = mean->mfu, .unit = CA_UNIT_SHARE,
                    .remark = ca_format(arena,
                                        uncounted_share(mean) > NOTICEABLE
                                            ? CA_T("model FLOPs utilisation: %s of a peak of %s; "
                                                   "uncounted kernels would add to it")
                                            : CA_T("model FLOPs utilisation: %s of a peak of %s"),
                                        rate, peak),
                    .is_headline = true);
}

static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    struct ca_rated_work work = ca_rate_work(job, rank);
    CA_EACH (step_efficiency, step, ca_step_efficiencies(ca_scratch(job), rank, &work))
        ca_emit(job, &step_efficiency_table, step);
    return true;
}

const struct ca_recipe ca_efficiency_recipe = {
    .abi = CA_ABI,
    .name = "model_efficiency",
    .summary = "Each step's MFU",
    .hidden = true,
    .stages = CA_STAGES(
        {.map = map,
         .reads = CA_READS(CA_WORK_READS, CA_WANT(step_window, "*"), CA_WANT(activity, "*"))}),
};
