/* The change in step time, split into parts and into named pieces of work. */
#include "compare/comparison.h"

/* Means per step, in ms. */
struct mean {
    double time, squares; /* the sum of its squares over the steps */
    double calls, whole;  /* `whole` includes what other work hides */
};

struct series {
    ca_str name;
    struct mean sides[COMPARE_SIDES];
};

struct explanation {
    struct comparison *both;
    struct ca_map ranks; /* from a side and a step to the number of ranks that have it */
    double diff;         /* of the step time */
};

static void add_step(const struct explanation *why, struct series *series,
                     const struct compare_sum *sum)
{
    const int32_t *ranks = ca_map_get(&why->ranks, CA_KEY(sum->side, sum->step));
    double steps = why->both->runs[sum->side].work, time = sum->time / *ranks / 1e6;
    struct mean *mean = &series->sides[sum->side];
    mean->time += time / steps;
    mean->squares += time * time;
    mean->calls += sum->calls / *ranks / steps;
    mean->whole += sum->extra / *ranks / 1e6 / steps;
}

static struct ca_map series_of(const struct explanation *why, enum compare_topic topic)
{
    struct ca_map all = CA_MAP(why->both->arena, struct series);
    CA_EACH (compare_sum, sum, compare_topic_rows(why->both, topic)) {
        struct series *series = ca_map_put(&all, CA_KEY(sum->name));
        series->name = sum->name;
        add_step(why, series, sum);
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
static double noise_of(const struct comparison *both, const struct series *series)
{
    size_t freedom = both->runs[COMPARE_BASE].steps + both->runs[COMPARE_CMP].steps - 2;
    double deviations = 0, weight = 0;
    COMPARE_EACH_SIDE (side) {
        const struct mean *mean = &series->sides[side];
        double steps = (double)both->runs[side].steps;
        deviations += fmax(mean->squares - steps * mean->time * mean->time, 0);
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

#define TIMES_OF(series, noise)                                                                    \
    .base_ms = (series)->sides[COMPARE_BASE].time, .cmp_ms = (series)->sides[COMPARE_CMP].time,    \
    .diff_ms = diff_of(series), .noise_ms = (noise),                                               \
    .within_noise = CA_KNOWN(noise) ? fabs(diff_of(series)) <= (noise) : CA_NULL32

static double share_of(const struct explanation *why, const struct series *series)
{
    return why->diff == 0 ? CA_NULL_REAL : 100 * diff_of(series) / why->diff + 0.0;
}

static void explain_total(struct explanation *why)
{
    struct comparison *both = why->both;
    struct series step = {0};
    CA_EACH (compare_sum, sum, compare_topic_rows(both, COMPARE_STEPS)) {
        *(int32_t *)ca_map_put(&why->ranks, CA_KEY(sum->side, sum->step)) = sum->ranks;
        add_step(why, &step, sum);
    }
    double base = step.sides[COMPARE_BASE].time, noise = noise_of(both, &step);
    why->diff = diff_of(&step);
    CA_EMIT(both->job, compare_step, TIMES_OF(&step, noise),
            .change = 100 * (compare_ratio(base, base + why->diff) - 1),
            .base_steps = (int32_t)both->runs[COMPARE_BASE].steps,
            .cmp_steps = (int32_t)both->runs[COMPARE_CMP].steps);
    both->least_ms = base / 1000;
    both->least_percent = fmax(2, 100 * ca_ratio(ca_or_zero(noise), base));
}

static bool is_communication(int32_t part)
{
    return part >= COMPARE_PART_TRANSFER && part <= COMPARE_PART_COMMUNICATION;
}

static void explain_parts(const struct explanation *why)
{
    static const char *const names[] = {
        [COMPARE_PART_MATMUL] = "Matmul kernels",
        [COMPARE_PART_ATTENTION] = "Attention kernels",
        [COMPARE_PART_CONV] = "Convolution kernels",
        [COMPARE_PART_OTHER_COMPUTE] = "Other kernels",
        [COMPARE_PART_TRANSFER] = "Communication: moving data",
        [COMPARE_PART_WAITING] = "Communication: waiting",
        [COMPARE_PART_COMMUNICATION] = "Communication",
        [COMPARE_PART_COPIES] = "Memory copies",
        [COMPARE_PART_IDLE] = "Device idle",
    };
    struct series parts[COMPARE_PART_COUNT] = {0};
    struct ca_rows sums = compare_topic_rows(why->both, COMPARE_STEP_PARTS);
    bool is_split = true;
    CA_EACH (compare_sum, sum, sums)
        is_split &= sum->item != COMPARE_PART_COMMUNICATION;
    struct ca_map merged = CA_MAP(why->both->arena, struct compare_sum);
    CA_EACH (compare_sum, sum, sums) {
        int32_t part =
            !is_split && is_communication(sum->item) ? COMPARE_PART_COMMUNICATION : sum->item;
        struct compare_sum *step = ca_map_put(&merged, CA_KEY(part, sum->side, sum->step));
        *step = (struct compare_sum){
            .item = part, .time = step->time + sum->time, .step = sum->step, .side = sum->side};
    }
    CA_MAP_EACH (struct compare_sum, step, &merged)
        add_step(why, &parts[step->item], step);
    for (size_t i = 0; i < COMPARE_PART_COUNT; i++) {
        double noise = noise_of(why->both, &parts[i]);
        if (parts[i].sides[COMPARE_BASE].time > 0 || parts[i].sides[COMPARE_CMP].time > 0)
            CA_EMIT(why->both->job, compare_step_part, names[i], TIMES_OF(&parts[i], noise),
                    .share = share_of(why, &parts[i]));
    }
}

static double from_calls(const struct series *series)
{
    const struct mean *base = &series->sides[COMPARE_BASE], *cmp = &series->sides[COMPARE_CMP];
    if (base->calls > 0)
        return (cmp->calls - base->calls) * base->time / base->calls;
    return cmp->calls > 0 ? diff_of(series) : 0;
}

static const char *cause_of(const struct series *series)
{
    const struct mean *base = &series->sides[COMPARE_BASE], *cmp = &series->sides[COMPARE_CMP];
    double diff = diff_of(series), by_speed = diff - from_calls(series);
    if (diff == 0)
        return "unchanged";
    if (base->calls == 0 && cmp->calls == 0)
        return diff > 0 ? "longer" : "shorter";
    if (base->calls == 0 || cmp->calls == 0)
        return base->calls == 0 ? "new" : "gone";
    if (fabs(from_calls(series)) >= fabs(by_speed))
        return cmp->calls > base->calls ? "more calls" : "fewer calls";
    double by_duration = cmp->whole - cmp->calls * base->whole / base->calls;
    if (by_duration / by_speed < 0.5)
        return by_speed > 0 ? "less hidden" : "better hidden";
    return by_speed > 0 ? "slower calls" : "faster calls";
}

static void explain_topic(const struct explanation *why, const struct ca_table *table,
                          enum compare_topic topic, const char *kind)
{
    struct ca_map all = series_of(why, topic);
    CA_MAP_EACH (struct series, series, &all) {
        const struct mean *base = &series->sides[COMPARE_BASE], *cmp = &series->sides[COMPARE_CMP];
        double noise = noise_of(why->both, series);
        if (base->time > 0 || cmp->time > 0)
            ca_emit(why->both->job, table,
                    &(struct compare_change){
                        series->name, TIMES_OF(series, noise), .share = share_of(why, series),
                        .kind = kind, .cause = cause_of(series), .base_calls = base->calls,
                        .cmp_calls = cmp->calls, .from_calls_ms = from_calls(series),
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
    if (common >= 0.5 || !all.values.count)
        return;
    const char *text = ca_format(why->both->arena,
                                 "only %.0f%% of the launches have a counterpart in the other run, "
                                 "so these may be different models",
                                 100 * common);
    ca_warn(why->both->job, "little_matched", 1, "little matched: %s", text);
    compare_note(why->both, "Matching", "Little matched: %s.", text);
}

void compare_explain_step(struct comparison *both)
{
    struct explanation why = {both, CA_MAP(both->arena, int32_t)};
    explain_total(&why);
    explain_parts(&why);
    bool has_kernels[COMPARE_SIDES] = {0};
    CA_EACH (compare_sum, sum, compare_topic_rows(both, COMPARE_STEP_KERNELS))
        has_kernels[sum->side] = true;
    bool by_kernel = has_kernels[COMPARE_BASE] && has_kernels[COMPARE_CMP] &&
                     !(both->runs[COMPARE_BASE].traced.has_operators &&
                       both->runs[COMPARE_CMP].traced.has_operators);
    enum compare_topic computing = by_kernel ? COMPARE_STEP_KERNELS : COMPARE_STEP_OPERATORS;
    explain_topic(&why, &compare_change_table, computing, by_kernel ? "kernel" : "operator");
    explain_topic(&why, &compare_change_table, COMPARE_STEP_COLLECTIVES, "collective");
    explain_topic(&why, &compare_change_table, COMPARE_STEP_COPIES, "copy");
    explain_topic(&why, &compare_change_table, COMPARE_STEP_HOST, "host");
    if (!by_kernel)
        explain_topic(&why, &compare_kernel_change_table, COMPARE_STEP_KERNELS, "kernel");
    warn_if_unrelated(&why, computing);
}
