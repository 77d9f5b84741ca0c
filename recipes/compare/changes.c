/* The change in the mean step of each phase, split into parts and into named pieces of work. */
#include "compare/comparison.h"

/* Of one thing in one run. Times are in ms. */
struct mean {
    double time, calls, whole;    /* per step and rank; `whole` includes what other work hides */
    double flops, bytes, counted; /* likewise; `counted` is the part of `whole` that has those */
    double unread, size;          /* likewise; as in compare_sum */
    double sum, squares;          /* over the steps, each taken as its mean over the ranks */
};

struct series {
    ca_str name;
    struct mean sides[COMPARE_SIDES];
};

/* The parts of a step that the model's budget gives. */
enum part {
    COMPUTE, /* where some rank has no events; otherwise it is split by kernel class */
    TRANSFER,
    WAIT,
    COMMUNICATION, /* where a run does not tell those two apart */
    COPY,
    IDLE,
    UNKNOWN,
    WHOLE_STEP,
    PART_COUNT,
};

/* One step of one run, added up over the ranks on which it counts in means. */
struct step_total {
    enum compare_side side;
    double ranks, us[PART_COUNT];
};

/* One phase of both runs, over all ranks or over those with events. */
struct explanation {
    struct comparison *both;
    const struct mean_pair *phase;
    int32_t position;
    struct ca_map totals; /* struct step_total, by side and step */
    size_t steps[COMPARE_SIDES];
    double diff; /* of the step time; is set to 0 once shares of it would mean nothing */
};

static void add_budgets(struct explanation *why, enum compare_side side, bool needs_events)
{
    CA_EACH (step_budget, step, why->both->runs[side].budgets) {
        if (!step->in_means || step->phase != compare_mean_of(why->phase, side)->phase ||
            (needs_events && step->source == CA_BY_SUMMARY))
            continue;
        struct step_total *total = ca_map_put(&why->totals, CA_KEY(side, step->step));
        why->steps[side] += why->totals.added;
        total->side = side;
        total->ranks++;
        double transfer = is_split_in_both(why->phase) ? ca_or_zero(step->transfer_us) : 0;
        total->us[COMPUTE] += step->compute_us;
        total->us[TRANSFER] += transfer;
        total->us[is_split_in_both(why->phase) ? WAIT : COMMUNICATION] +=
            step->communication_us - transfer;
        total->us[COPY] += step->copy_us;
        total->us[IDLE] += step->idle_us;
        total->us[UNKNOWN] += step->unknown_us;
        total->us[WHOLE_STEP] += step->step_us;
    }
}

/* The figures are sums over the step's ranks. As in ca_mean_budget(), each step weighs the same. */
static void add_step(const struct explanation *why, struct series *series,
                     const struct step_total *step, struct mean figures)
{
    double rows = step->ranks * (double)why->steps[step->side],
           of_step = figures.time / step->ranks;
    struct mean *mean = &series->sides[step->side];
    mean->time += figures.time / rows;
    mean->calls += figures.calls / rows;
    mean->whole += figures.whole / rows;
    mean->flops += figures.flops / rows;
    mean->bytes += figures.bytes / rows;
    mean->counted += figures.counted / rows;
    mean->unread += figures.unread / rows;
    mean->size += figures.size / rows;
    mean->sum += of_step;
    mean->squares += of_step * of_step;
}

static struct series series_of_part(const struct explanation *why, enum part part)
{
    struct series series = {0};
    CA_MAP_EACH (struct step_total, step, &why->totals)
        add_step(why, &series, step, (struct mean){.time = step->us[part] / 1e3});
    return series;
}

/* A map from the item and the name to struct series. */
static struct ca_map series_of(const struct explanation *why, enum compare_topic topic)
{
    struct ca_map all = CA_MAP(why->both->arena, struct series);
    CA_EACH (compare_sum, sum, compare_topic_rows(why->both, topic)) {
        const struct step_total *step = ca_map_get(&why->totals, CA_KEY(sum->side, sum->step));
        if (!step || sum->phase != compare_mean_of(why->phase, step->side)->phase)
            continue;
        struct series *series = ca_map_put(&all, CA_KEY(sum->item, sum->name));
        series->name = sum->name;
        add_step(why, series, step,
                 (struct mean){.time = sum->time / 1e6,
                               .calls = sum->calls,
                               .whole = sum->extra / 1e6,
                               .flops = sum->flops,
                               .bytes = sum->bytes,
                               .counted = sum->counted / 1e6,
                               .unread = sum->unread,
                               .size = sum->size});
    }
    return all;
}

/* The 97.5% point of Student's t. Beyond the table, the formula is within 1% of it. */
static double student_t(size_t freedom)
{
    static const double points[] = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306};
    return freedom <= CA_COUNT(points) ? points[freedom - 1] : 1.96 + 2.6 / (double)freedom;
}

/* Half the 95% interval of the difference of the means, from the pooled variance of the steps. */
static double noise_of(const struct explanation *why, const struct series *series)
{
    size_t freedom = why->steps[COMPARE_BASE] + why->steps[COMPARE_CMP] - 2;
    double deviations = 0, weight = 0;
    COMPARE_EACH_SIDE (side) {
        const struct mean *mean = &series->sides[side];
        double steps = (double)why->steps[side];
        deviations += fmax(mean->squares - mean->sum * mean->sum / steps, 0);
        weight += 1 / steps;
    }
    return freedom ? student_t(freedom) * sqrt(deviations / (double)freedom * weight)
                   : CA_NULL_REAL;
}

/* Sums of equal steps in another order differ in their last bits. */
static double diff_of(const struct series *series)
{
    double diff = series->sides[COMPARE_CMP].time - series->sides[COMPARE_BASE].time;
    return fabs(diff) < 1e-9 ? 0 : diff;
}

#define TIMES_OF(why, series, noise)                                                               \
    .phase = phase_of_pair((why)->phase), .position = (why)->position,                             \
    .base_ms = (series)->sides[COMPARE_BASE].time, .cmp_ms = (series)->sides[COMPARE_CMP].time,    \
    .diff_ms = diff_of(series), .noise_ms = (noise),                                               \
    .within_noise = CA_KNOWN(noise) ? fabs(diff_of(series)) <= (noise) : CA_NULL32

static double share_of(const struct explanation *why, const struct series *series)
{
    return why->diff == 0 ? CA_NULL_REAL : 100 * diff_of(series) / why->diff + 0.0;
}

/* Where changes mostly cancel, each is a multiple of what is left, so none is given a share. */
static void drop_shares_if_cancelling(struct explanation *why, const struct ca_map *all)
{
    double gross = 0;
    CA_MAP_EACH (struct series, series, all)
        gross += fabs(diff_of(series));
    if (gross > 2 * fabs(why->diff))
        why->diff = 0;
}

/* Unknown unless nearly all of its time is in calls whose work is known. */
static double flops_of(const struct mean *mean)
{
    static const double LEAST_COUNTED = 0.9;
    return mean->counted > 0 && mean->counted >= LEAST_COUNTED * mean->whole ? mean->flops
                                                                             : CA_NULL_REAL;
}

/* The change if the work, in FLOPs or else in bytes, were done at the base's rate. */
static double from_work(const struct series *series)
{
    const struct mean *base = &series->sides[COMPARE_BASE], *cmp = &series->sides[COMPARE_CMP];
    double growth = flops_of(cmp) / flops_of(base);
    if (flops_of(base) == 0 && flops_of(cmp) == 0)
        growth = cmp->bytes / base->bytes;
    if (isinf(growth)) /* the base has no rate, as when its tensors were scalars */
        return fmax(diff_of(series), 0);
    return isfinite(growth) ? (growth - 1) * base->time : CA_NULL_REAL;
}

static double gflop_of(const struct series *series, enum compare_side side)
{
    return flops_of(&series->sides[side]) > 0 ? series->sides[side].flops / 1e9 : CA_NULL_REAL;
}

#define WORK_OF(series)                                                                            \
    .base_gflop = gflop_of(series, COMPARE_BASE), .cmp_gflop = gflop_of(series, COMPARE_CMP),      \
    .base_tflops = gflop_of(series, COMPARE_BASE) / (series)->sides[COMPARE_BASE].counted,         \
    .cmp_tflops = gflop_of(series, COMPARE_CMP) / (series)->sides[COMPARE_CMP].counted,            \
    .from_work_ms = from_work(series)

/* The matmuls, convolutions and attention together. Only they have FLOPs, whatever kernel ran. */
static struct series matrix_work(const struct explanation *why)
{
    struct ca_map classes = series_of(why, COMPARE_STEP_CLASSES);
    struct series all = {0};
    for (int32_t class = 0; ca_is_matrix_class(class); ++class) {
        const struct series *series = ca_map_put(&classes, CA_KEY(class, NULL));
        COMPARE_EACH_SIDE (side) {
            all.sides[side].time += series->sides[side].time;
            all.sides[side].whole += series->sides[side].whole;
            all.sides[side].counted += series->sides[side].counted;
        }
    }
    CA_MAP_EACH (struct series, series, &classes)
        COMPARE_EACH_SIDE (side)
            all.sides[side].flops += series->sides[side].flops;
    return all;
}

static void explain_total(const struct explanation *why, struct series matrix)
{
    struct series step = series_of_part(why, WHOLE_STEP);
    double base = step.sides[COMPARE_BASE].time, noise = noise_of(why, &step);
    CA_EMIT(why->both->job, compare_step, TIMES_OF(why, &step, noise), WORK_OF(&matrix),
            .change = 100 * (compare_ratio(base, base + why->diff) - 1),
            .base_steps = (int32_t)why->steps[COMPARE_BASE],
            .cmp_steps = (int32_t)why->steps[COMPARE_CMP]);
    if (why->position == 0) {
        why->both->least_ms = base / 1000;
        why->both->least_percent = fmax(2, 100 * ca_ratio(ca_or_zero(noise), base));
    }
}

static void emit_part(const struct explanation *why, const struct ca_table *table, const char *name,
                      const struct series *series)
{
    if (!series || !(series->sides[COMPARE_BASE].time > 0 || series->sides[COMPARE_CMP].time > 0))
        return;
    double noise = noise_of(why, series);
    ca_emit(why->both->job, table,
            &(struct compare_step_part){.part = name,
                                        TIMES_OF(why, series, noise),
                                        .share = share_of(why, series),
                                        .weight = fabs(diff_of(series))});
}

static void explain_parts(struct explanation *why)
{
    static const char *const names[WHOLE_STEP] = {
        [COMPUTE] = CA_WORDS("Computing"),
        [TRANSFER] = CA_WORDS("Communication: moving data"),
        [WAIT] = CA_WORDS("Communication: waiting"),
        [COMMUNICATION] = CA_WORDS("Communication"),
        [COPY] = CA_WORDS("Memory copies"),
        [IDLE] = CA_WORDS("Device idle"),
        [UNKNOWN] = CA_WORDS("Missing records"),
    };
    static const char *const class_names[] = {
        [CA_CLASS_MATMUL] = CA_WORDS("Matmul kernels"),
        [CA_CLASS_ATTENTION] = CA_WORDS("Attention kernels"),
        [CA_CLASS_CONVOLUTION] = CA_WORDS("Convolution kernels"),
        [CA_CLASS_NORMALISATION] = CA_WORDS("Normalisation kernels"),
        [CA_CLASS_ELEMENTWISE] = CA_WORDS("Elementwise kernels"),
        [CA_CLASS_REDUCTION] = CA_WORDS("Reduction kernels"),
        [CA_CLASS_EMBEDDING] = CA_WORDS("Embedding kernels"),
        [CA_CLASS_OPTIMIZER] = CA_WORDS("Optimizer kernels"),
        [CA_CLASS_LAYOUT] = CA_WORDS("Layout kernels"),
        [CA_CLASS_ROUTING] = CA_WORDS("Routing kernels"),
        [CA_CLASS_GRAPH] = CA_WORDS("Graph kernels"),
        [CA_CLASS_OTHER] = CA_WORDS("Other kernels"),
    };
    const struct compare_run *runs = why->both->runs;
    bool has_classes = !runs[COMPARE_BASE].summarised.count && !runs[COMPARE_CMP].summarised.count;
    struct ca_map parts = has_classes ? series_of(why, COMPARE_STEP_CLASSES)
                                      : CA_MAP(why->both->arena, struct series);
    for (enum part part = has_classes ? TRANSFER : COMPUTE; part < WHOLE_STEP; part++)
        *(struct series *)ca_map_put(&parts, CA_KEY(part, names[part])) = series_of_part(why, part);
    drop_shares_if_cancelling(why, &parts);
    for (int32_t class = 0; class <= CA_CLASS_OTHER; ++class)
        emit_part(why, &compare_step_part_table, class_names[class],
                  ca_map_get(&parts, CA_KEY(class, NULL)));
    for (enum part part = COMPUTE; part < WHOLE_STEP; part++)
        emit_part(why, &compare_step_part_table, names[part],
                  ca_map_get(&parts, CA_KEY(part, names[part])));
}

static void explain_passes(const struct explanation *why)
{
    struct ca_map passes = series_of(why, COMPARE_STEP_PASSES);
    const struct series *unknown = ca_map_get(&passes, CA_KEY(CA_PASSES, NULL));
    COMPARE_EACH_SIDE (side)
        if (unknown &&
            unknown->sides[side].time > compare_mean_of(why->phase, side)->compute_us / 2e3)
            return;
    for (int32_t pass = 0; pass < CA_PASSES; pass++)
        emit_part(why, &compare_pass_table, ca_pass_labels[pass],
                  ca_map_get(&passes, CA_KEY(pass, NULL)));
    emit_part(why, &compare_pass_table, CA_WORDS("not known"), unknown);
}

static double from_calls(const struct series *series)
{
    const struct mean *base = &series->sides[COMPARE_BASE], *cmp = &series->sides[COMPARE_CMP];
    if (base->calls > 0)
        return (cmp->calls - base->calls) * base->time / base->calls;
    return cmp->calls > 0 ? diff_of(series) : 0;
}

/* Whether the shapes of calls of unknown work changed by half as much as their duration, or more.
 */
static bool shapes_explain(const struct mean *base, const struct mean *cmp)
{
    double growth = cmp->size / cmp->unread - base->size / base->unread,
           slowing = log(cmp->whole / cmp->calls / (base->whole / base->calls));
    return !(CA_KNOWN(flops_of(base)) && CA_KNOWN(flops_of(cmp))) && growth / slowing >= 0.5;
}

static const char *cause_of(const struct series *series, enum compare_topic topic)
{
    const struct mean *base = &series->sides[COMPARE_BASE], *cmp = &series->sides[COMPARE_CMP];
    double diff = diff_of(series), by_speed = diff - from_calls(series);
    const char *direction = diff > 0 ? CA_WORDS("longer") : CA_WORDS("shorter");
    if (topic == COMPARE_STEP_HOST || topic == COMPARE_STEP_GAPS)
        direction = diff > 0 ? CA_WORDS("more idle time") : CA_WORDS("less idle time");
    if ((base->calls == 0) != (cmp->calls == 0))
        return base->calls == 0 ? CA_WORDS("new") : CA_WORDS("gone");
    if (fabs(diff) < 0.0005) /* it shows as 0.000 ms */
        return CA_WORDS("unchanged");
    if (base->calls == 0)
        return direction;
    if (fabs(from_calls(series)) >= fabs(by_speed))
        return cmp->calls > base->calls ? CA_WORDS("more calls") : CA_WORDS("fewer calls");
    if (fabs(from_work(series)) >= fabs(diff - from_work(series)))
        return diff > 0 ? CA_WORDS("more work") : CA_WORDS("less work");
    double by_duration = cmp->whole - cmp->calls * base->whole / base->calls;
    if (by_duration / by_speed >= 0.5) {
        if (shapes_explain(base, cmp))
            return CA_WORDS("other shapes");
        return by_speed > 0 ? CA_WORDS("slower calls") : CA_WORDS("faster calls");
    }
    /* A host call's duration includes its waiting for the device, so it tells nothing of hiding. */
    if (topic == COMPARE_STEP_HOST)
        return direction;
    return by_speed > 0 ? CA_WORDS("less hidden") : CA_WORDS("better hidden");
}

static void explain_topic(struct explanation *why, const struct ca_table *table,
                          enum compare_topic topic, const char *kind)
{
    struct ca_map all = series_of(why, topic);
    if (topic == COMPARE_STEP_OPERATORS || topic == COMPARE_STEP_KERNELS)
        drop_shares_if_cancelling(why, &all);
    CA_MAP_EACH (struct series, series, &all) {
        const struct mean *base = &series->sides[COMPARE_BASE], *cmp = &series->sides[COMPARE_CMP];
        double noise = noise_of(why, series);
        if (base->time > 0 || cmp->time > 0)
            ca_emit(why->both->job, table,
                    &(struct compare_change){.name = series->name,
                                             TIMES_OF(why, series, noise),
                                             .share = share_of(why, series),
                                             .kind = kind,
                                             .cause = cause_of(series, topic),
                                             .base_calls = base->calls,
                                             .cmp_calls = cmp->calls,
                                             .from_calls_ms = from_calls(series),
                                             WORK_OF(series),
                                             .weight = fabs(diff_of(series))});
    }
}

/* Two runs of one model launch the same mix of work, however long each piece takes. */
static void warn_if_unrelated(const struct explanation *why, enum compare_topic topic)
{
    struct ca_map all = series_of(why, topic);
    double calls[COMPARE_SIDES] = {0}, common = 0;
    CA_MAP_EACH (struct series, series, &all)
        COMPARE_EACH_SIDE (side)
            calls[side] += series->sides[side].calls;
    CA_MAP_EACH (struct series, series, &all)
        common += fmin(ca_ratio(series->sides[COMPARE_BASE].calls, calls[COMPARE_BASE]),
                       ca_ratio(series->sides[COMPARE_CMP].calls, calls[COMPARE_CMP]));
    double launches = compare_ratio(calls[COMPARE_BASE], calls[COMPARE_CMP]);
    if ((ca_is_inferred(why->phase->base.source) || ca_is_inferred(why->phase->now.source)) &&
        (launches > 1.5 || launches < 1 / 1.5))
        ca_warn(why->both->job, "unlike_steps", 1,
                "a step has %.2f times as many launches as in the base run, so the inferred steps "
                "may not be alike; see --step_marker",
                launches);
    if (common >= 0.5 || !all.values.count)
        return;
    const char *text =
        ca_format(why->both->arena,
                  CA_T("only %.0f%% of the launches have a counterpart in the other run, "
                       "so these may be different models"),
                  100 * common);
    ca_warn(why->both->job, "little_matched", 1, "little matched: %s", text);
    compare_note(why->both, CA_WORDS("Matching"), CA_T("Little matched: %s."), text);
}

/* Compute goes by operator where both runs recorded operators, and otherwise by kernel. */
static bool goes_by_kernel(const struct comparison *both)
{
    bool has_kernels[COMPARE_SIDES] = {0};
    CA_EACH (compare_sum, sum, compare_topic_rows(both, COMPARE_STEP_KERNELS))
        has_kernels[sum->side] = true;
    return has_kernels[COMPARE_BASE] && has_kernels[COMPARE_CMP] &&
           !(both->runs[COMPARE_BASE].traced.has_operators &&
             both->runs[COMPARE_CMP].traced.has_operators);
}

static void explain_names(struct explanation *why)
{
    bool by_kernel = goes_by_kernel(why->both);
    enum compare_topic computing = by_kernel ? COMPARE_STEP_KERNELS : COMPARE_STEP_OPERATORS;
    explain_topic(why, &compare_change_table, computing,
                  by_kernel ? CA_WORDS("kernel") : CA_WORDS("operator"));
    explain_topic(why, &compare_change_table, COMPARE_STEP_COLLECTIVES, CA_WORDS("collective"));
    explain_topic(why, &compare_change_table, COMPARE_STEP_COPIES, CA_WORDS("copy"));
    explain_topic(why, &compare_change_table, COMPARE_STEP_HOST, CA_WORDS("host"));
    explain_topic(why, &compare_change_table, COMPARE_STEP_GAPS, CA_WORDS("device"));
    explain_topic(why, &compare_change_table, COMPARE_STEP_UNKNOWN, CA_WORDS("unknown"));
    if (!by_kernel)
        explain_topic(why, &compare_kernel_change_table, COMPARE_STEP_KERNELS, CA_WORDS("kernel"));
    if (why->position == 0)
        warn_if_unrelated(why, computing);
}

static struct explanation begin_explanation(struct comparison *both, const struct mean_pair *phase,
                                            bool needs_events)
{
    struct explanation why = {.both = both,
                              .phase = phase,
                              .position = (int32_t)(phase - both->phases.items),
                              .totals = CA_MAP(both->arena, struct step_total)};
    COMPARE_EACH_SIDE (side)
        add_budgets(&why, side, needs_events);
    struct series step = series_of_part(&why, WHOLE_STEP);
    why.diff = diff_of(&step);
    return why;
}

void compare_explain_step(struct comparison *both)
{
    CA_FOR (phase, &both->phases) {
        struct explanation all = begin_explanation(both, phase, false),
                           with_events = begin_explanation(both, phase, true);
        explain_total(&all, matrix_work(&with_events));
        explain_parts(&all);
        if (all.diff == 0)
            with_events.diff = 0;
        explain_passes(&with_events);
        explain_names(&with_events);
    }
}

struct ca_rows compare_phase_rows(const struct comparison *both, const struct ca_table *table,
                                  int32_t position)
{
    const struct ca_column *column = ca_find_column(table, "position");
    struct ca_rows all = ca_job_rows(both->job, table), own = {.row_size = all.row_size};
    for (size_t i = 0; i < all.count; i++)
        if (ca_cell(column, ca_row(all, i)).integer == position && !own.count++)
            own.data = ca_row(all, i);
    return own;
}
