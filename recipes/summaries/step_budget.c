/* step_budget: where each step's time goes, by what ran, by pass and by kernel class. */
#include "common/class_words.h"
#include "common/like_steps.h"

/* Parts below this share of their whole are not worth a word. */
static const double LEAST_SHOWN = 0.005;

#define COMPUTE_COLUMNS(COL)                                                                       \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, step, "Step number")                                                                  \
    COL(pass, pass, "NULL where the capture has no operator that tells")                           \
    COL(kernel_class, class, "What the kernels compute")                                           \
    COL(f64, compute_us, "Of two kernels that run at once, the earlier has the time", .unit = "us")
CA_TABLE(step_compute, COMPUTE_COLUMNS, .name = "StepCompute",
         .doc = CA_WORDS("The compute time of StepBudget, by pass and kernel class"),
         .key = "step, pass, class", .order = "rank, step, pass, class",
         .csv = "StepBudget/step_compute.csv");

#define PHASE_COLUMNS(COL)                                                                         \
    COL(phase, phase, "NULL for steps that are not a server's")                                    \
    COL(i64, steps, "Steps that count in means")                                                   \
    COL(f64, mean_us, "Of a step, over all ranks", .unit = "us")                                   \
    COL(f64, median_us, "Of the steps, each taken as its mean over the ranks", .unit = "us")       \
    COL(f64, p99_us, "Likewise", .unit = "us")
CA_TABLE(step_phase, PHASE_COLUMNS, .name = "StepPhase",
         .doc = CA_WORDS("How many steps each phase has, and how long they are"),
         .csv = "StepBudget/step_phase.csv");

#define BAR_COLUMNS(COL)                                                                           \
    COL(i32, rank, "Rank")                                                                         \
    COL(f64, compute, "In ms, like the rest")                                                      \
    COL(f64, transfer, "As in StepBudget")                                                         \
    COL(f64, wait, "As in StepBudget")                                                             \
    COL(f64, communication, "Where it is not split")                                               \
    COL(f64, copy, "As in StepBudget")                                                             \
    COL(f64, idle, "As in StepBudget")                                                             \
    COL(f64, unknown, "As in StepBudget")
CA_TABLE(budget_bar, BAR_COLUMNS, .doc = "The steps of the main phase, for the chart");

/* Goes by the windows and not by a kernel's own step, so that the rows add up to compute_us. */
static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    struct ca_rows windows = CA_ROWS(step_window, rank);
    size_t first = 0;
    ca_ns counted_until = INT64_MIN;
    CA_EACH (kernel, kernel, CA_ALL_ROWS(kernel, rank)) {
        if (!windows.count || !ca_only_computes(kernel) ||
            !ca_is_on_device(windows.data, kernel->device))
            continue;
        const struct kernel_class *class = CA_AT(kernel_class, rank, CA_ID(kernel, rank, kernel));
        ca_ns start = CA_MAX(kernel->start_ns, counted_until);
        counted_until = CA_MAX(counted_until, kernel->end_ns);
        const struct step_window *window;
        while ((window = ca_row_at(windows, (int64_t)first)) && window->end_ns <= start)
            first++;
        for (size_t at = first;
             (window = ca_row_at(windows, (int64_t)at)) && window->start_ns < kernel->end_ns;
             at++) {
            ca_ns time = CA_MIN(kernel->end_ns, window->end_ns) - CA_MAX(start, window->start_ns);
            if (time > 0)
                CA_UPSERT(job, step_compute, .rank = rank->id, .step = window->step,
                          .pass = class->pass, .class = class->class)
                    ->compute_us += ca_us(time);
        }
    }
    return true;
}

struct share {
    const char *name;
    double us;
};

static int largest_first(const void *left, const void *right)
{
    const struct share *a = left, *b = right;
    return a->us != b->us ? CA_ORDER(b->us, a->us) : strcmp(a->name, b->name);
}

static void say_shares(struct ca_job *job, const char *title, struct share *shares, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += shares[i].us = ca_or_zero(shares[i].us);
    qsort(shares, count, sizeof *shares, largest_first);
    struct ca_buffer text = {.arena = ca_scratch(job)};
    for (size_t i = 0; i < count && shares[i].us > LEAST_SHOWN * total; i++)
        ca_printf(&text, CA_T("%s%s %.*f ms (%.0f%%)"), i ? CA_T(", ") : "",
                  ca_translate(shares[i].name), total < 10000 ? 3 : 1, shares[i].us / 1e3,
                  100 * shares[i].us / total);
    if (text.len)
        ca_say(job, "%s%s%s", title, CA_T(": "), ca_buffer_text(&text));
}

static void say_idle(struct ca_job *job, const struct step_budget *mean)
{
    static const char *const causes[] = {
        CA_WORDS("behind queued work"), CA_WORDS("garbage collection"), CA_WORDS("data loader"),
        CA_WORDS("allocator"),          CA_WORDS("synchronisation"),    CA_WORDS("launching"),
        CA_WORDS("other host work"),    CA_WORDS("cause not recorded")};
    struct share shares[CA_COUNT(causes)];
    for (size_t i = 0; i < CA_COUNT(causes); i++)
        shares[i] = (struct share){causes[i], ca_budget_part(mean, CA_IDLE_QUEUED + (unsigned)i)};
    if (mean->idle_us > LEAST_SHOWN * mean->step_us)
        say_shares(job, CA_T("Idle"), shares, CA_COUNT(shares));
}

static void say_compute(struct ca_job *job, int32_t phase)
{
    struct ca_map counted = CA_MAP(ca_scratch(job), bool);
    CA_EACH (step_budget, budget, job)
        if (budget->in_means && budget->phase == phase && budget->source != CA_BY_SUMMARY)
            ca_map_put(&counted, CA_KEY(budget->rank, budget->step));
    struct share passes[] = {{CA_WORDS("forward")},   {CA_WORDS("backward")},
                             {CA_WORDS("recompute")}, {CA_WORDS("optimizer")},
                             {CA_WORDS("other")},     {CA_WORDS("not known")}};
    _Static_assert(CA_COUNT(passes) == CA_PASSES + 1,
                   "one for each of ca_pass_labels, and one more");
    struct share classes[CA_KERNEL_CLASSES];
    for (size_t i = 0; i < CA_KERNEL_CLASSES; i++)
        classes[i] = (struct share){class_words(i)};
    bool knows_a_pass = false;
    CA_EACH (step_compute, row, job) {
        if (!ca_map_get(&counted, CA_KEY(row->rank, row->step)))
            continue;
        knows_a_pass |= CA_KNOWN(row->pass);
        passes[CA_KNOWN(row->pass) ? row->pass : CA_PASSES].us +=
            row->compute_us / (double)counted.values.count;
        classes[row->class].us += row->compute_us / (double)counted.values.count;
    }
    if (knows_a_pass)
        say_shares(job, CA_T("By pass"), passes, CA_COUNT(passes));
    say_shares(job, CA_T("By class"), classes, CA_COUNT(classes));
}

static void say_phase(struct ca_job *job, int32_t phase)
{
    struct step_budget mean = ca_mean_budget(CA_ROWS(step_budget, job), CA_ALL_RANKS, phase);
    struct ca_step_lengths lengths =
        ca_step_lengths_of(ca_scratch(job), CA_ROWS(step_budget, job), phase);
    struct step_phase row = {.phase = phase,
                             .steps = (int64_t)lengths.count,
                             .mean_us = mean.step_us,
                             .median_us = lengths.median_us,
                             .p99_us = lengths.p99_us};
    ca_emit(job, &step_phase_table, &row);
    const char *steps = ca_format(ca_scratch(job), CA_T("%zu %s%s"), lengths.count,
                                  step_noun(phase), ca_plural(lengths.count));
    if (row.steps > 1 || CA_KNOWN(phase))
        ca_say(job, CA_T("%s: median %.3f ms, p99 %.3f ms"), steps, row.median_us / 1e3,
               row.p99_us / 1e3);
    else
        ca_say(job, "%s", steps);
    ca_say(job, CA_T("A %s takes %s"), step_noun(phase), ca_budget_text(ca_scratch(job), &mean));
    if (!CA_KNOWN(mean.transfer_us))
        ca_say_note(job,
                    CA_T("Waiting cannot be told from transfer without the other members' events"));
    say_idle(job, &mean);
    say_compute(job, phase);
}

static void draw(struct ca_job *job, int32_t phase)
{
    CA_EACH (step_budget, budget, job)
        if (budget->in_means && budget->phase == phase)
            CA_EMIT(job, budget_bar, .rank = budget->rank, .compute = budget->compute_us / 1e3,
                    .transfer = ca_or_zero(budget->transfer_us) / 1e3,
                    .wait = ca_or_zero(budget->wait_us) / 1e3,
                    .communication = CA_KNOWN(budget->wait_us) ? 0 : budget->communication_us / 1e3,
                    .copy = budget->copy_us / 1e3, .idle = budget->idle_us / 1e3,
                    .unknown = budget->unknown_us / 1e3);
}

static bool summarise(struct ca_job *job)
{
    ca_i32_vec phases = ca_phases_by_time(ca_scratch(job), CA_ROWS(step_budget, job));
    if (!phases.count)
        return ca_no_data(job, "it has neither kernels nor step times. They are recorded by %s",
                          kernel_table.recorded_by);
    CA_FOR (phase, &phases)
        say_phase(job, *phase);
    const char *caveats = ca_step_caveats(ca_scratch(job), CA_ROWS(step_budget, job));
    if (caveats)
        ca_say_note(job, CA_T("Note: %s"), caveats);
    const char *found = ca_rendezvous_text(job);
    if (found)
        ca_say_note(job, "%s", found);
    if (ca_exports(job, CA_HTML | CA_XLSX | CA_NOTEBOOK))
        draw(job, phases.items[0]);
    return true;
}

CA_RECIPE(step_budget) = {
    .abi = CA_ABI,
    .name = "step_budget",
    .summary = "Where each step's time goes: computing, communicating, copying and idle, and why",
    .question = CA_WORDS("What fills the compute and the idle time?"),
    .doc = "The figures that `diagnose`, `compare` and the advisor build on; docs/model.md has the "
           "rules.\n"
           "The summary gives the mean step of each phase, with its compute time by pass and by "
           "kernel\n"
           "class. Steps that are not `in_means` are left out of it.",
    .needs = CA_RECIPES(&ca_model_recipe),
    .stages = CA_STAGES({.map = map,
                         .reads = CA_READS(CA_WANT(step_window, "*"),
                                           CA_WANT(kernel, "kind, device"),
                                           CA_WANT(kernel_class, "*"))},
                        {.once = summarise}),
    .writes = CA_TABLES(&step_budget_table, &step_compute_table, &step_phase_table),
    .charts = CA_CHARTS({CA_STACKED_COLUMNS, CA_WORDS("Mean step time per rank"), &budget_bar_table,
                         .x = "rank",
                         .values = "compute, transfer, wait, communication, copy, idle, unknown",
                         .unit = "ms"}),
};
