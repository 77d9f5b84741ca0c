#include "diagnose/causes/calls.h"

/* Where a capture has no sound calls of a class: the share of the peak that such calls reach. */
static const double PEAK_SHARES[] = {
    [CA_CLASS_MATMUL] = 0.65, [CA_CLASS_ATTENTION] = 0.35, [CA_CLASS_CONVOLUTION] = 0.4};
static const double BANDWIDTH_SHARE = 0.85;
/* A call shows the rate of its kind only if arithmetic bounds it: so many FLOPs, and so many a
 * byte. */
static const double LEAST_FLOPS = 1e10, LEAST_INTENSITY = 300;
/* No kernel is shorter, however little it does. */
static const double LEAST_NS = 4000;

enum { MOST_NAMED = 4 };

bool dx_is_misaligned(const struct op_work *work, int64_t side)
{
    enum { LEAST_PADDED = 32 };
    bool is_narrow = work->dtype == CA_FP8 || work->dtype == CA_INT8 || work->dtype == CA_FP4;
    return side > LEAST_PADDED && side % (is_narrow ? 16 : work->dtype == CA_TF32 ? 4 : 8);
}

static bool is_sound(const struct op_work *work)
{
    return (work->dtype == CA_BF16 || work->dtype == CA_FP16) && work->count == CA_COUNTED &&
           work->flops >= LEAST_FLOPS && work->flops >= LEAST_INTENSITY * work->bytes &&
           (work->class != CA_CLASS_MATMUL ||
            !(dx_is_misaligned(work, work->m) || dx_is_misaligned(work, work->n) ||
              dx_is_misaligned(work, work->k)));
}

static void find_rates(struct dx_calls *calls)
{
    const struct ca_rated_work *rated = calls->rated;
    double flops[CA_COUNT(PEAK_SHARES)] = {0}, ns[CA_COUNT(PEAK_SHARES)] = {0};
    CA_FOR (call, &calls->all) {
        if (ca_is_matrix_class(call->work->class) && is_sound(call->work)) {
            flops[call->work->class] += call->work->flops;
            ns[call->work->class] += (double)call->work->time_ns;
        }
    }
    /* Where the peak is not known, sound matmuls show it. */
    double peak = CA_KNOWN(rated->chip.fp16_tflops) ? rated->chip.fp16_tflops
                                                    : flops[CA_CLASS_MATMUL] / ns[CA_CLASS_MATMUL] /
                                                          1e3 / PEAK_SHARES[CA_CLASS_MATMUL];
    for (size_t class = 0; class < CA_COUNT(PEAK_SHARES); class ++) {
        calls->is_measured[class] = ns[class] > 0;
        calls->tflops[class] =
            ns[class] > 0 ? flops[class] / ns[class] / 1e3 : PEAK_SHARES[class] * peak;
    }
    calls->bandwidth = CA_KNOWN(rated->chip.bandwidth) ? BANDWIDTH_SHARE * rated->chip.bandwidth
                                                       : rated->reached_bandwidth;
}

struct dx_calls *dx_list_calls(const struct dx_probe *probe, const struct ca_rated_work *rated)
{
    struct ca_arena *arena = probe->arena;
    const struct ca_rank *rank = probe->rank;
    struct dx_calls *calls = CA_NEW(arena, struct dx_calls, 1);
    calls->rated = rated;
    calls->dispatches = CA_MAP(arena, const struct ca_node *);
    dx_nodes *kernels = CA_NEW(arena, dx_nodes, rated->calls.count);
    CA_FOR (node, &probe->graph->nodes) {
        if (node->kind == CA_NODE_DISPATCH && node->call)
            *(const struct ca_node **)ca_map_put(&calls->dispatches, CA_KEY(node->call)) = node;
        const struct kernel_work *row =
            node->kind == CA_NODE_COMPUTE && dx_is_judged(probe, node)
                ? CA_AT(kernel_work, rank, CA_ID(kernel, rank, node->kernel))
                : NULL;
        if (row && CA_KNOWN(row->work))
            CA_PUSH(arena, &kernels[row->work], node);
    }
    for (size_t id = 0; id < rated->calls.count; id++)
        if (kernels[id].count)
            CA_PUSH(arena, &calls->all, (struct dx_call){ca_row(rated->calls, id), kernels[id]});
    find_rates(calls);
    return calls;
}

double dx_sound_time(const struct dx_calls *calls, int32_t class, double flops, double bytes)
{
    double arithmetic = flops / calls->tflops[class] / 1e3;
    return CA_KNOWN(arithmetic) ? fmax(fmax(arithmetic, bytes / calls->bandwidth), LEAST_NS)
                                : CA_NULL_REAL;
}

const char *dx_rate_text(const struct dx_probe *probe, int32_t class)
{
    const struct dx_calls *calls = probe->calls;
    const char *rate = ca_quantity_text(probe->arena, calls->tflops[class], CA_UNIT_TFLOP_PER_S);
    return calls->is_measured[class]
               ? ca_format(
                     probe->arena,
                     CA_T("The gain assumes up to %s, which like calls reach in this capture"),
                     rate)
               : ca_format(probe->arena,
                           CA_T("The gain assumes up to %s, which is %.0f%% of the peak"), rate,
                           100 * PEAK_SHARES[class]);
}

/* ---- Fixes ---- */

struct dx_cost dx_new_fix(const struct dx_probe *probe)
{
    return (struct dx_cost){.detail = CA_NEW(probe->arena, struct dx_fix, 1)};
}

void dx_change_kernel(const struct dx_probe *probe, struct dx_cost *cost,
                      const struct op_work *work, const struct ca_node *node, double factor)
{
    struct dx_fix *fix = cost->detail;
    CA_PUSH(probe->arena, &cost->nodes, node);
    CA_PUSH(probe->arena, &fix->factors, factor);
    CA_PUSH(probe->arena, &fix->calls, work);
}

void dx_change_call(const struct dx_probe *probe, struct dx_cost *cost, const struct dx_call *call,
                    double factor)
{
    CA_FOR (node, &call->nodes)
        if (factor < 1)
            dx_change_kernel(probe, cost, call->work, *node, factor);
}

void dx_add_fix(const struct dx_probe *probe, dx_costs *costs, const struct dx_cost *cost)
{
    if (cost->nodes.count)
        CA_PUSH(probe->arena, costs, *cost);
}

void dx_remove_launch(const struct dx_probe *probe, const struct ca_node *kernel,
                      const struct ca_scenario *fixed)
{
    const struct ca_node **dispatch =
        ca_map_get(&probe->calls->dispatches,
                   CA_KEY(CA_AT(runtime_call, probe->rank, kernel->kernel->launch)));
    if (dispatch && !ca_is_from_graph(probe->rank, kernel->kernel))
        ca_change_of(fixed, *dispatch)->factor = 0;
}

void dx_apply_fix(const struct dx_probe *probe, const struct dx_cost *cost,
                  const struct ca_scenario *fixed)
{
    const struct dx_fix *fix = cost->detail;
    for (size_t i = 0; i < cost->nodes.count; i++) {
        ca_change_of(fixed, cost->nodes.items[i])->factor = (float)fix->factors.items[i];
        if (!(fix->factors.items[i] > 0))
            dx_remove_launch(probe, cost->nodes.items[i], fixed);
    }
}

/* ---- Words ---- */

struct total {
    const struct op_work *work;
    ca_ns time;
    size_t place;
};

typedef CA_VEC(struct total) totals;

static int more_time_first(const void *left, const void *right)
{
    const struct total *a = left, *b = right;
    return a->time != b->time ? CA_ORDER(b->time, a->time) : CA_ORDER(a->place, b->place);
}

static totals add_up(const struct dx_probe *probe, const struct dx_cost *cost, bool by_shapes)
{
    const struct dx_fix *fix = cost->detail;
    struct ca_map kinds = CA_MAP(probe->arena, struct total);
    for (size_t i = 0; i < cost->nodes.count; i++) {
        const struct op_work *work = fix->calls.items[i];
        struct total *total =
            ca_map_put(&kinds, CA_KEY(work->name, by_shapes ? work->input_shapes : NULL));
        if (kinds.added)
            *total = (struct total){work, .place = i};
        total->time += cost->nodes.items[i]->end - cost->nodes.items[i]->start;
    }
    totals all = {.items = CA_NEW(probe->arena, struct total, cost->nodes.count),
                  .capacity = cost->nodes.count};
    CA_MAP_EACH (struct total, total, &kinds)
        all.items[all.count++] = *total;
    CA_SORT(&all, more_time_first);
    return all;
}

const struct op_work *dx_leading_call(const struct dx_probe *probe, const struct dx_cost *cost)
{
    return add_up(probe, cost, true).items->work;
}

const char *dx_call_text(const struct dx_probe *probe, const struct op_work *work)
{
    const char *shapes = ca_shapes_text(probe->arena, work->input_shapes),
               *name = ca_or(work->name, "?");
    return *shapes ? ca_format(probe->arena, CA_T("%s (%s)"), name, shapes) : name;
}

const char *dx_kernel_text(const struct dx_probe *probe, const char *name)
{
    enum { WIDTH = 80 };
    name = ca_starts_with(name, "void ") ? name + strlen("void ") : ca_or(name, "?");
    const char *arguments = strstr(name, ">(");
    size_t len = CA_MIN(arguments ? (size_t)(arguments + 1 - name) : strlen(name), WIDTH);
    while (len && (name[len] & 0xC0) == 0x80)
        len--;
    return ca_text_copy(probe->arena, (struct ca_text){name, len});
}

void dx_cite_calls(const struct dx_probe *probe, struct dx_cost *cost)
{
    struct ca_arena *arena = probe->arena;
    totals by_name = add_up(probe, cost, false);
    struct ca_buffer text = {.arena = arena};
    for (size_t i = 0;
         i < CA_MIN(by_name.count, MOST_NAMED) && by_name.items[i].time >= by_name.items->time / 10;
         i++)
        ca_put_item(&text, CA_T("; "),
                    ca_format(arena, CA_T("%s in %s"),
                              dx_ms_text(arena, dx_per_step(probe, by_name.items[i].time)),
                              ca_or(by_name.items[i].work->name, "?")));
    if (by_name.count > 1)
        dx_add_line(arena, &cost->evidence,
                    ca_format(arena, CA_T("The largest parts: %s"), ca_buffer_text(&text)));
    const struct op_work *leading = dx_leading_call(probe, cost);
    struct ca_source_line source = ca_source_of_op(probe->sources, leading->op);
    if (!source.op || !ca_starts_with(source.op, "aten::"))
        source.op = source.op ? leading->name : dx_call_text(probe, leading);
    cost->source = ca_source_text(arena, source);
}
