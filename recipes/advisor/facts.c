/* What several checks need of a rank, worked out once. */
#include "advisor/check.h"
#include "common/kernels.h"

/* Older chips have one kind of core, and no prefix. */
static const char *const counter_names[ADV_COUNTER_COUNT] = {
    [ADV_MAC] = "aic_mac_ratio|mac_ratio",
    [ADV_CUBE_SCALAR] = "aic_scalar_ratio|scalar_ratio",
    [ADV_MTE1] = "aic_mte1_ratio|mte1_ratio",
    [ADV_CUBE_MTE2] = "aic_mte2_ratio|mte2_ratio",
    [ADV_CUBE_MTE3] = "aic_mte3_ratio|mte3_ratio",
    [ADV_FIXPIPE] = "aic_fixpipe_ratio|fixpipe_ratio",
    [ADV_VEC] = "aiv_vec_ratio|vec_ratio",
    [ADV_VECTOR_SCALAR] = "aiv_scalar_ratio",
    [ADV_VECTOR_MTE2] = "aiv_mte2_ratio",
    [ADV_VECTOR_MTE3] = "aiv_mte3_ratio",
    [ADV_CUBE_TIME] = "aic_total_time",
    [ADV_CUBE_LOAD_TIME] = "aic_mte2_time",
    [ADV_VECTOR_LOAD_TIME] = "aiv_mte2_time",
    [ADV_CUBE_STORE_TIME] = "aic_fixpipe_time",
    [ADV_VECTOR_STORE_TIME] = "aiv_mte3_time",
};

static size_t counter_named(struct ca_map *known, ca_str name)
{
    size_t *counter = ca_map_put(known, CA_KEY(name));
    if (known->added)
        while (*counter < ADV_COUNTER_COUNT && adv_choice(counter_names[*counter], name) < 0)
            ++*counter;
    return *counter;
}

/* By kernel id; NULL for a kernel without counters. */
static double **gather_counters(struct ca_arena *arena, const struct ca_rank *rank,
                                struct adv_facts *facts)
{
    double **of_kernel = CA_NEW(arena, double *, CA_ALL_ROWS(kernel, rank).count);
    struct ca_map known = CA_MAP(arena, size_t);
    CA_EACH (counter, reading, rank) {
        size_t counter = counter_named(&known, reading->name);
        if (counter == ADV_COUNTER_COUNT || !CA_KNOWN(reading->kernel) || !(reading->value > 0))
            continue;
        if (!of_kernel[reading->kernel])
            of_kernel[reading->kernel] = CA_NEW(arena, double, ADV_COUNTER_COUNT);
        of_kernel[reading->kernel][counter] = reading->value;
        facts->has_ratios |= counter < ADV_RATIO_COUNT;
    }
    return of_kernel;
}

/* Under --step_id, the kernels are those that the step launched, however late they ran. */
static void gather_kernels(struct ca_arena *arena, const struct ca_rank *rank, int32_t step,
                           struct adv_facts *facts)
{
    const struct kernel_detail *const *details = kernel_details_of(arena, rank);
    double **counters = gather_counters(arena, rank, facts);
    struct ca_rows all = CA_ALL_ROWS(kernel, rank);
    CA_EACH (kernel, k, all) {
        int32_t id = ca_row_id(all, k);
        const struct kernel_class *class = CA_KNOWN(step) ? CA_AT(kernel_class, rank, id) : NULL;
        if (k->kind == CA_MEMORY || (class && class->step != step))
            continue;
        CA_PUSH(arena, &facts->kernels, (struct adv_kernel){k, details[id], counters[id]});
        facts->kernel_time += CA_DURATION(k);
    }
}

static struct adv_flow flow_of(const struct comm_bandwidth *row)
{
    struct adv_flow flow = {ca_or_zero(row->transit_mb), ca_or_zero(row->transit_ms),
                            row->bandwidth};
    if (!CA_KNOWN(flow.bandwidth) && flow.ms > 0)
        flow.bandwidth = row->transit_mb / flow.ms;
    return flow;
}

static void gather_traffic(struct ca_arena *arena, const struct ca_rank *rank,
                           struct adv_facts *facts)
{
    struct ca_map ops = CA_MAP(arena, struct adv_traffic);
    CA_EACH (comm_bandwidth, row, rank) {
        bool is_rdma = ca_same_text(row->transport, "RDMA");
        if (!is_rdma && !ca_same_text(row->transport, "SDMA"))
            continue;
        struct adv_traffic *op = ca_map_put(&ops, CA_KEY(row->step, row->name, row->group_name));
        *(is_rdma ? &op->rdma : &op->sdma) = flow_of(row);
    }
    if (!ops.values.count)
        return;
    CA_EACH (comm_time, time, rank) {
        struct adv_traffic *op = ca_map_put(&ops, CA_KEY(time->step, time->name, time->group_name));
        op->op = time;
        CA_PUSH(arena, &facts->traffic, *op);
    }
}

static ca_intervals sound_activity(struct ca_arena *arena, const struct ca_rank *rank,
                                   const struct adv_facts *facts, unsigned kinds)
{
    ca_intervals spans = {0};
    CA_EACH (activity, activity, rank)
        if (kinds & ADV_KIND(activity->kind))
            ca_add_interval(arena, &spans, activity->start_ns, activity->end_ns);
    return facts->flawed.count ? ca_subtract(arena, &spans, &facts->flawed) : spans;
}

static void gather_steps(struct ca_arena *arena, const struct ca_rank *rank,
                         struct adv_facts *facts)
{
    CA_EACH (step_window, window, rank) {
        facts->steps++;
        if (CA_KNOWN(window->flaw))
            ca_add_interval(arena, &facts->flawed, window->start_ns, window->end_ns);
        else
            facts->sound_steps++;
    }
    if (!facts->sound_steps) {
        facts->sound_steps = facts->steps;
        facts->flawed.count = 0;
    }
    unsigned after_queued = ADV_KIND(CA_ACTIVITY_KINDS) - ADV_KIND(CA_IDLE_QUEUED + 1);
    facts->host_idle = sound_activity(arena, rank, facts, after_queued);
}

bool adv_is_api_call(const struct ca_rank *rank, const struct runtime_call *call)
{
    return !ca_facts(rank)->has_launch_queue || ca_same_text(call->level, "acl");
}

static void look_at_host(const struct ca_rank *rank, struct adv_facts *facts)
{
    CA_EACH (framework_op, op, rank)
        if ((facts->has_operators = op->kind == CA_OP_OPERATOR))
            break;
    CA_EACH (runtime_call, call, rank)
        if ((facts->has_api_calls = adv_is_api_call(rank, call)))
            break;
}

struct adv_names adv_names_of(struct ca_arena *arena, const struct ca_rank *rank,
                              const struct ca_table *table)
{
    struct ca_rows rows = ca_rank_rows(rank, table);
    size_t offset = ca_find_column(table, "name")->offset;
    struct adv_names names = {.of_rows = ca_alloc_raw(arena, rows.count, sizeof(int32_t))};
    struct ca_map places = CA_MAP(arena, int32_t);
    for (size_t i = 0; i < rows.count; i++) {
        ca_str name = *(const ca_str *)(const void *)((const char *)ca_row(rows, i) + offset);
        int32_t *place = ca_map_put(&places, CA_KEY(name));
        if (places.added) {
            *place = (int32_t)names.distinct.count;
            CA_PUSH(arena, &names.distinct, name);
        }
        names.of_rows[i] = *place;
    }
    return names;
}

struct adv_facts adv_gather_facts(struct ca_job *job, const struct ca_rank *rank)
{
    struct ca_arena *arena = ca_scratch(job);
    struct adv_facts facts = {.op_names = adv_names_of(arena, rank, &framework_op_table),
                              .call_names = adv_names_of(arena, rank, &runtime_call_table)};
    gather_kernels(arena, rank, ca_selected_step(job), &facts);
    gather_traffic(arena, rank, &facts);
    gather_steps(arena, rank, &facts);
    look_at_host(rank, &facts);
    return facts;
}

ca_intervals adv_sound_activity(const struct adv_check *check, unsigned kinds)
{
    return sound_activity(check->arena, check->rank, check->facts, kinds);
}

const char *adv_user_stack(const struct adv_check *check, const struct framework_op *op)
{
    while (op && !(op->call_stack && *op->call_stack))
        op = CA_AT(framework_op, check->rank, op->parent);
    if (!op)
        return NULL;
    const struct ca_pattern *library =
        adv_pattern(adv_general(&check->settings->rules), "library_frame");
    for (struct ca_text rest = ca_text_of(op->call_stack), frame; ca_split(&rest, '\n', &frame);)
        if (frame.len && !ca_pattern_matches(library, frame))
            return frame.ptr;
    return op->call_stack;
}

struct adv_matcher adv_matcher(const struct adv_check *check, const char *key)
{
    return (struct adv_matcher){adv_pattern(check->rule, key), CA_MAP(check->arena, bool)};
}

bool adv_is_match(struct adv_matcher *matcher, ca_str name)
{
    bool *answer = ca_map_put(&matcher->answers, CA_KEY(name));
    if (matcher->answers.added)
        *answer = name && ca_pattern_matches(matcher->pattern, ca_text_of(name));
    return *answer;
}
