/*
 * unfused_optimizer: the optimizer launches kernels parameter by parameter. In the fix a few
 * launches serve all parameters, and each parameter and its state pass through memory once.
 */
#include "diagnose/causes/calls.h"

/* Of a step: fewer kernels are no burden. */
enum { LEAST_KERNELS = 30 };
/* A fused update moves about as many bytes as so many of the separate kernels do. */
static const double FUSED_PASSES = 2.8;

static bool is_for_one_parameter(const struct dx_probe *probe, const struct op_work *work)
{
    const char *kernel = dx_kernel_name(probe, work);
    return work->class == CA_CLASS_OPTIMIZER && !ca_contains(kernel, "multi_tensor") &&
           !ca_contains_nocase(work->name, "foreach") && !ca_contains_nocase(work->name, "fused") &&
           !ca_contains(kernel, "embedding") && !ca_starts_with(kernel, "triton_");
}

/* The innermost range such as Optimizer.step#SGD.step around a call, or NULL. */
static const char *optimizer_range(const struct dx_probe *probe, const struct op_work *work)
{
    const struct framework_op *op = CA_AT(framework_op, probe->rank, work->op);
    while (op && !ca_starts_with(op->name, "Optimizer."))
        op = CA_AT(framework_op, probe->rank, op->parent);
    return op ? op->name : NULL;
}

static bool zeroes_gradient(const struct dx_probe *probe, const struct op_work *work)
{
    return ca_starts_with(optimizer_range(probe, work), "Optimizer.zero_grad");
}

/* Each parameter has every operator, so the rarest of the common ones counts the parameters. */
static double kernels_per_parameter(const struct dx_probe *probe)
{
    struct ca_map counts = CA_MAP(probe->arena, double);
    double all = 0, most = 0, least = INFINITY;
    CA_FOR (call, &probe->calls->all) {
        if (!is_for_one_parameter(probe, call->work) || zeroes_gradient(probe, call->work))
            continue;
        all++;
        most = fmax(most, ++*(double *)ca_map_put(&counts, CA_KEY(call->work->name)));
    }
    CA_MAP_EACH (double, count, &counts)
        least = *count >= most / 4 ? fmin(least, *count) : least;
    return all >= LEAST_KERNELS * (double)probe->steps ? all / least : CA_NULL_REAL;
}

static void detect(const struct dx_probe *probe, dx_costs *costs)
{
    struct dx_cost cost = dx_new_fix(probe);
    double passes = kernels_per_parameter(probe), share = fmin(1, FUSED_PASSES / passes);
    if (!CA_KNOWN(passes))
        return;
    CA_FOR (call, &probe->calls->all) {
        if (!is_for_one_parameter(probe, call->work))
            continue;
        /* One launch for all also saves what each small kernel takes to start. */
        double streaming =
            fmin(1, call->work->bytes / probe->calls->bandwidth / (double)call->work->time_ns);
        double factor = zeroes_gradient(probe, call->work) ? 0 : share * streaming;
        CA_FOR (node, &call->nodes)
            dx_change_kernel(probe, &cost, call->work, *node, factor);
    }
    dx_add_fix(probe, costs, &cost);
}

static void scenario(const struct dx_probe *probe, const struct dx_cost *cost,
                     const struct ca_scenario *fixed)
{
    dx_apply_fix(probe, cost, fixed);
    CA_FOR (node, &cost->nodes)
        dx_remove_launch(probe, *node, fixed);
}

static void words(const struct dx_probe *probe, struct dx_cost *cost)
{
    struct ca_arena *arena = probe->arena;
    cost->title = CA_T("The optimizer updates the parameters one by one");
    dx_nodes updating = {0}, zeroing = {0};
    CA_FOR (call, &probe->calls->all) {
        if (!is_for_one_parameter(probe, call->work))
            continue;
        dx_nodes *nodes = zeroes_gradient(probe, call->work) ? &zeroing : &updating;
        CA_FOR (node, &call->nodes)
            CA_PUSH(arena, nodes, *node);
    }
    cost->evidence = ca_format(
        arena,
        CA_T("It launches %.0f kernels a step, about %.0f for each parameter, which run for %s"),
        dx_count_per_step(probe, updating.count), kernels_per_parameter(probe),
        dx_ms_text(arena, dx_time_of(probe, &updating)));
    if (zeroing.count)
        dx_add_line(arena, &cost->evidence,
                    ca_format(arena, CA_T("zero_grad launches %.0f more"),
                              dx_count_per_step(probe, zeroing.count)));
    dx_cite_calls(probe, cost);
    const struct op_work *leading = dx_leading_call(probe, cost);
    const char *range = optimizer_range(probe, leading);
    if (range)
        cost->source = ca_source_text(
            arena,
            (struct ca_source_line){range, ca_source_of_op(probe->sources, leading->op).frame});
    cost->advice = ca_facts(probe->rank)->describes_kernels
                       ? CA_T("Use a fused optimizer, such as torch_npu.optim.NpuFusedAdamW, or "
                              "keep the parameters in one flat buffer.")
                       : CA_T("Build the optimizer with fused=True, or at least foreach=True.");
    if (zeroing.count)
        dx_add_line(arena, &cost->advice, CA_T("Call zero_grad(set_to_none=True)."));
}

const struct dx_shared_cause dx_unfused_optimizer_cause = {"unfused_optimizer", detect, scenario,
                                                           words};
