/* efficiency: the MFU, where the rest of the chip's peak goes, and each operator on the roofline.
 */
#include "efficiency/roofline.h"

#define WATERFALL_COLUMNS(COL)                                                                     \
    COL(phase, phase, "NULL for steps that are not a server's")                                    \
    COL(str, part, "Where the time goes, named as the columns of StepEfficiency; the last is mfu") \
    COL(f64, share, "Its share of the chip's peak, and of the step; those of a phase add up to 1", \
        .is_share = true)                                                                          \
    COL(f64, time_us, "Its time in the mean step", .unit = "us")                                   \
    COL(f64, remaining, "The share of the peak that is left after it; for mfu, itself",            \
        .is_share = true)
CA_TABLE(
    waterfall, WATERFALL_COLUMNS, .name = "EfficiencyWaterfall",
    .doc = CA_WORDS("From the chip's peak to the MFU, over the steps and ranks that have FLOPs"),
    .csv = "Efficiency/efficiency_waterfall.csv");

#define FALL_COLUMNS(COL)                                                                          \
    COL(str, part, "In words, with its share", .header = CA_WORDS("Part"))                         \
    COL(f64, left, "Percent of the peak that remains", .header = CA_WORDS("Left"))                 \
    COL(f64, lost, "Percent that this part costs", .header = CA_WORDS("Lost"))
CA_TABLE(fall, FALL_COLUMNS, .doc = "The waterfall of the main phase, for the chart");

#define RANK_MFU_COLUMNS(COL)                                                                      \
    COL(i32, rank, "Rank")                                                                         \
    COL(f64, mfu, "Percent")
CA_TABLE(rank_mfu, RANK_MFU_COLUMNS, .doc = "The steps of the main phase, for the chart");

/* Parts below this share of the step are in the table, but not worth a line. */
static const double LEAST_SHOWN = 0.0005;
/* The ranks are drawn only if one's MFU is off the mean by this share of it. */
static const double LEAST_DIFFERENCE = 0.05;

static void say_waterfall(struct ca_job *job, const struct step_efficiency *mean, bool is_drawn)
{
    const struct {
        const char *name, *words;
        double share;
    } parts[] = {
        {"idle", CA_T("The device is idle"), mean->idle},
        {"communication", CA_T("Exposed communication"), mean->communication},
        {"copy", CA_T("Exposed copies"), mean->copy},
        {"other_kernels", CA_T("Kernels other than matmuls"), mean->other_kernels},
        {"uncounted", CA_T("Work that is not known"), mean->uncounted},
        {"below_peak", CA_T("Matmuls and attention below peak"), mean->below_peak},
        {"recompute", CA_T("Recomputation"), mean->recompute},
        {"mfu", CA_T("MFU"), mean->mfu},
    };
    ca_say_where(job, is_drawn ? CA_TERMINAL_ONLY : CA_EVERYWHERE);
    struct ca_grid *grid =
        CA_SAY_GRID(job, CA_T("From the chip's peak to the MFU"), {CA_T("Part")},
                    {CA_T("Of the peak"), CA_UNIT_SHARE}, {CA_T("In a step"), CA_UNIT_US},
                    {CA_T("Left"), CA_UNIT_SHARE});
    ca_say_where(job, CA_EVERYWHERE);
    if (is_drawn)
        CA_EMIT(job, fall, .part = CA_T("Peak"), .left = 100);
    double left = 1;
    for (size_t i = 0; i < CA_COUNT(parts); i++) {
        bool is_last = i + 1 == CA_COUNT(parts);
        double share = fmax(parts[i].share, 0), lost = is_last ? 0 : share;
        left = is_last ? share : fmax(left - share, 0);
        CA_EMIT(job, waterfall, .phase = mean->phase, .part = parts[i].name, .share = share,
                .time_us = share * mean->step_us, .remaining = left);
        if (share < LEAST_SHOWN && !is_last)
            continue;
        CA_GRID_ROW(grid, {parts[i].words}, CA_NUMBER(share), CA_NUMBER(share * mean->step_us),
                    CA_NUMBER(left));
        if (is_drawn)
            CA_EMIT(job, fall,
                    .part = ca_format(ca_scratch(job), "%s%s%.1f%%", parts[i].words, CA_T(": "),
                                      100 * share),
                    .left = 100 * left, .lost = 100 * lost);
    }
}

static void draw(struct ca_job *job, const struct step_efficiency *mean)
{
    ca_say_chart(job,
                 &(struct ca_chart){CA_STACKED_BARS, CA_WORDS("From the chip's peak to the MFU"),
                                    &fall_table, .x = "part", .values = "left, lost", .unit = "%"});
    struct sum {
        double mfu, steps;
    };
    struct ca_map ranks = CA_MAP(ca_scratch(job), struct sum);
    CA_EACH (step_efficiency, step, job) {
        if (step->phase != mean->phase || !CA_KNOWN(step->mfu))
            continue;
        CA_EMIT(job, rank_mfu, .rank = step->rank, .mfu = 100 * step->mfu);
        struct sum *sum = ca_map_put(&ranks, CA_KEY(step->rank));
        *sum = (struct sum){sum->mfu + step->mfu, sum->steps + 1};
    }
    bool differ = false;
    CA_MAP_EACH (struct sum, sum, &ranks)
        differ |= fabs(sum->mfu / sum->steps - mean->mfu) > LEAST_DIFFERENCE * mean->mfu;
    if (differ && ranks.values.count > 1)
        ca_say_chart(job, &(struct ca_chart){CA_COLUMNS, CA_WORDS("MFU by rank"), &rank_mfu_table,
                                             .x = "rank", .values = "mfu", .unit = "%"});
}

static void say_basis(struct ca_job *job, const struct step_efficiency *mean)
{
    size_t ranks = ca_run(job)->rank_count;
    if (!CA_KNOWN(mean->peak_tflops))
        ca_say_note(job,
                    CA_T("The peak of the chip (%s) is not known, so there are rates but no "
                         "shares. State it with --peak_tflops."),
                    ca_or(mean->chip, CA_T("the capture does not name it")));
    else if (!CA_FIRST(step_efficiency, job)->chip && !ca_option_set(job, "peak_tflops"))
        ca_say_note(job, CA_T("The capture does not name the chip. Its peak follows from the "
                              "number of its cube cores and their clock."));
    if ((size_t)mean->rank < ranks)
        ca_say_note(job,
                    CA_T("These figures are of the %d of %zu ranks that have kernels with shapes, "
                         "so they can differ from the mean step of all ranks."),
                    mean->rank, ranks);
    const char *caveats = ca_step_caveats(ca_scratch(job), CA_ROWS(step_budget, job));
    if (caveats)
        ca_say_note(job, CA_T("Note: %s"), caveats);
}

static void say_phase(struct ca_job *job, const struct step_efficiency *mean, bool is_main)
{
    struct ca_arena *arena = ca_scratch(job);
    if (CA_KNOWN(mean->phase))
        ca_say_heading(job, CA_T("Steps of the phase %s"), ca_phase_labels[mean->phase]);
    ca_say_mfu(job, mean);
    if (mean->hardware_flops > mean->flops)
        CA_SAY_QUANTITY(job, .id = "hfu", .label = CA_T("With recomputation (HFU)"),
                        .value = mean->hfu, .unit = CA_UNIT_SHARE);
    CA_SAY_QUANTITY(job, .id = "model_tflops", .label = CA_T("Model FLOPs"),
                    .value = mean->flops / mean->step_us / 1e6, .unit = CA_UNIT_TFLOP_PER_S,
                    .remark = ca_format(arena, CA_T("%.4g TFLOP a rank, in a step of %s"),
                                        mean->flops / 1e12,
                                        ca_quantity_text(arena, mean->step_us, CA_UNIT_US)));
    CA_SAY_QUANTITY(job, .id = "covered", .label = CA_T("Compute time whose work is known"),
                    .value = mean->covered, .unit = CA_UNIT_SHARE);
    if (is_main)
        say_basis(job, mean);
    if (!CA_KNOWN(mean->mfu))
        return;
    say_waterfall(job, mean, is_main);
    if (is_main)
        draw(job, mean);
}

static bool summarise(struct ca_job *job)
{
    if (!ca_row_count(job, &operator_roofline_table))
        return ca_no_data(job,
                          "it has no compute kernels. They are recorded by %s, and their shapes by "
                          "record_shapes=True",
                          kernel_table.recorded_by);
    struct ca_arena *arena = ca_scratch(job);
    ca_i32_vec phases = ca_phases_by_time(arena, CA_ROWS(step_budget, job));
    const struct step_efficiency *first = NULL;
    CA_FOR (phase, &phases) {
        const struct step_efficiency *mean = ca_mean_efficiency(
            arena, CA_ROWS(step_efficiency, job), CA_ROWS(step_budget, job), *phase);
        if (mean)
            say_phase(job, mean, !first);
        first = first ? first : mean;
    }
    if (!first)
        ca_say(job, CA_T("The MFU is not known: no step has FLOPs that could be counted."));
    roofline_say(job);
    return true;
}

CA_RECIPE(efficiency) = {
    .abi = CA_ABI,
    .name = "efficiency",
    .summary = "The MFU, where the rest of the chip's peak goes, and each operator's rate",
    .question = CA_WORDS("What is the MFU, and where does the rest go?"),
    .doc = "FLOPs and bytes come from the shapes that the capture holds (`record_shapes=True`; on\n"
           "Ascend, Level1 or above). docs/efficiency.md has the rules.",
    .options = CA_OPTIONS(CA_PEAK_OPTION),
    .needs = CA_RECIPES(&ca_model_recipe, &ca_efficiency_recipe),
    .stages = CA_STAGES({.map = roofline_map,
                         .prepare = ca_check_peak_option,
                         .reads = CA_READS(CA_WORK_READS, CA_WANT(step_window, "*"))},
                        {.reduce = roofline_pool, .over = &operator_part_table},
                        {.once = summarise}),
    .writes = CA_TABLES(&step_efficiency_table, &waterfall_table, &operator_roofline_table),
};
