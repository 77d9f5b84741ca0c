/* Dynamic shapes, and kernels of static shape that a tuner could improve. */
#include "advisor/checks/flagged.h"

/* How many kernels state their shape as static, and how many as anything else. */
struct states {
    int64_t fixed, dynamic;
};

static struct states states_of(const struct adv_check *check)
{
    struct states states = {0};
    CA_FOR (k, &check->facts->kernels) {
        states.fixed += ca_same_text(k->detail->op_state, "static");
        states.dynamic += ca_same_text(k->detail->op_state, "dynamic");
    }
    return states;
}

void adv_check_dynamic_shape(struct adv_check *check)
{
    struct states states = states_of(check);
    if (!states.fixed && !states.dynamic)
        adv_skip(check, "collect");
    else if (!states.fixed)
        ADV_REPORT(check, .count = 1, .evidence = adv_words(check, "evidence"));
}

static bool can_be_tuned(struct adv_check *check)
{
    struct states states = states_of(check);
    if (states.dynamic && !states.fixed)
        adv_skip(check, "all_dynamic");
    return !check->skipped;
}

static struct adv_result tuning_advice(const struct adv_check *check)
{
    const char *advice = adv_words(check, "advice");
    if (adv_choice("mslite", ca_option_text(check->job, "profiling_type")) == 0)
        advice = ca_format(check->arena, "%s\n%s", advice,
                           adv_text(adv_general(&check->settings->rules), "mslite_advice"));
    return (struct adv_result){.advice = advice};
}

/* The share of the cores' time that a launch leaves idle in its last wave; 0 if it fills them. */
static double idle_cores(const struct device *device, const struct kernel *k)
{
    bool has_vector_cores = device->vector_cores > 0;
    int64_t cores = ca_same_text(k->core, "AI_CORE") || !has_vector_cores ? device->cores
                                                                          : device->vector_cores;
    if (ca_same_text(k->core, "MIX_AIC") && has_vector_cores && CA_KNOWN(k->mix_block_dim) &&
        k->mix_block_dim % device->vector_cores == 0)
        return 0;
    int64_t slots = (k->block_dim + cores - 1) / cores * cores;
    return 1 - (double)k->block_dim / (double)slots;
}

void adv_check_block_dim(struct adv_check *check)
{
    const struct device *device = CA_FIRST(device, check->rank);
    struct adv_matcher cores = adv_matcher(check, "core");
    struct adv_flagged flagged = ADV_NONE_FLAGGED(check);
    bool has_blocks = false;
    if (!can_be_tuned(check))
        return;
    if (!device || device->cores <= 0) {
        adv_skip(check, "no_device");
        return;
    }
    CA_FOR (k, &check->facts->kernels) {
        if (k->row->block_dim <= 0 || !adv_is_match(&cores, k->row->core))
            continue;
        has_blocks = true;
        double waste = idle_cores(device, k->row);
        if (waste > 0)
            adv_flag(&flagged, k, waste, NULL);
    }
    if (!has_blocks)
        adv_skip(check, "no_counter");
    struct adv_grid grid =
        adv_grid(check->arena, "op_name|op_type|task_type|task_duration|income|block_dim|"
                               "mix_block_dim|" ADV_TENSOR_HEADERS "|calls|total(us)");
    CA_MAP_EACH (const struct adv_calls, calls, &flagged.calls) {
        const struct kernel *k = calls->longest->row;
        ADV_ROW(&grid, text_cell(k->name), text_cell(k->op_type), text_cell(k->core),
                us_cell(CA_DURATION(k)), real_cell(ca_us(calls->time) * idle_cores(device, k), 3),
                whole_cell(k->block_dim), whole_cell(k->mix_block_dim),
                ADV_TENSOR_CELLS(calls->longest), whole_cell(calls->count), us_cell(calls->time));
    }
    if (flagged.count)
        adv_report_flagged(check, &flagged, &grid, tuning_advice(check));
}

struct pipes {
    double vec, mac, scalar, mte1, mte2, mte3;
};

/* A kernel leaves the counters of a core that it does not use at 0. */
static struct pipes pipes_of(const double *c)
{
    return (struct pipes){c[ADV_VEC],
                          c[ADV_MAC],
                          CA_MAX(c[ADV_CUBE_SCALAR], c[ADV_VECTOR_SCALAR]),
                          c[ADV_MTE1],
                          CA_MAX(c[ADV_CUBE_MTE2], c[ADV_VECTOR_MTE2]),
                          CA_MAX(c[ADV_CUBE_MTE3], c[ADV_VECTOR_MTE3])};
}

void adv_check_no_bound(struct adv_check *check)
{
    double limit = adv_limit(check->rule, "full");
    struct adv_flagged flagged = ADV_NONE_FLAGGED(check);
    if (!check->facts->has_ratios)
        adv_skip(check, "no_counter");
    if (check->skipped || !can_be_tuned(check))
        return;
    CA_FOR (k, &check->facts->kernels) {
        struct pipes p = k->counters ? pipes_of(k->counters) : (struct pipes){0};
        double fullest =
            fmax(fmax(fmax(p.vec, p.mac), fmax(p.scalar, p.mte1)), fmax(p.mte2, p.mte3));
        if (fullest > 0 && fullest <= limit)
            adv_flag(&flagged, k, 1 - fullest / limit, NULL);
    }
    struct adv_grid grid = adv_grid(
        check->arena,
        "op_name|op_type|task_type|task_duration|vec_ratio|mac_ratio|scalar_ratio|"
        "mte1_ratio|mte2_ratio|mte3_ratio|block_dim|" ADV_TENSOR_HEADERS "|calls|total(us)");
    CA_MAP_EACH (const struct adv_calls, calls, &flagged.calls) {
        const struct kernel *k = calls->longest->row;
        struct pipes p = pipes_of(calls->longest->counters);
        ADV_ROW(&grid, text_cell(k->name), text_cell(k->op_type), text_cell(k->core),
                us_cell(CA_DURATION(k)), real_cell(p.vec, 6), real_cell(p.mac, 6),
                real_cell(p.scalar, 6), real_cell(p.mte1, 6), real_cell(p.mte2, 6),
                real_cell(p.mte3, 6), whole_cell(k->block_dim), ADV_TENSOR_CELLS(calls->longest),
                whole_cell(calls->count), us_cell(calls->time));
    }
    if (flagged.longest > adv_limit_ns(check->rule, "longer_than_us"))
        adv_report_flagged(check, &flagged, &grid, tuning_advice(check));
}
