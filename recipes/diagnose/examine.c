/* diagnose_costs: looks for every shared cause in each examined rank, and prices its fix there. */
#include "diagnose/examine.h"

#include "common/diagnosis.h"
#include "diagnose/causes/calls.h"

CA_DEFINE_TABLE(dx_rank_cost, DX_RANK_COST_COLUMNS);
CA_DEFINE_TABLE(typical_efficiency, CA_STEP_EFFICIENCY_COLUMNS);
CA_DEFINE_TABLE(
    rank_path, RANK_PATH_COLUMNS, .name = "DiagnosisRankPath", .shown_first = "-time_us",
    .most_shown = 50,
    .doc =
        CA_WORDS("The kernels and host calls that make up a typical step of the examined ranks"));

/* A fix that is worth its place in the verdict. */
struct claim {
    struct ca_scenario fixed;
    double gain, least_step;
    bool is_communication, has_nodes;
};

typedef CA_VEC(struct claim) claims;

/* The loader and collections are findings of Diagnosis, so they have the first claim. */
static claims first_claims(const struct dx_probe *probe)
{
    struct claim first = {ca_new_scenario(probe->arena, probe->graph), INFINITY};
    CA_FOR (node, &probe->graph->nodes) {
        if (node->kind != CA_NODE_DATALOADER && node->kind != CA_NODE_GC)
            continue;
        ca_change_of(&first.fixed, node)->factor = 0;
        first.has_nodes |= probe->is_on_path[node - probe->graph->nodes.items];
    }
    claims all = {0};
    CA_PUSH(probe->arena, &all, first);
    return all;
}

/* All the fixes that win so much or more, at once. */
static struct claim join_claims(const struct dx_probe *probe, const claims *all, double least_gain,
                                bool with_communication)
{
    struct claim joint = *all->items;
    for (const struct claim *claim = all->items + 1; claim < all->items + all->count; claim++) {
        if (claim->gain < least_gain || (claim->is_communication && !with_communication))
            continue;
        joint.fixed = ca_join_scenarios(probe->arena, &joint.fixed, &claim->fixed);
        joint.least_step = fmax(joint.least_step, claim->least_step);
    }
    return joint;
}

static double step_with(const struct dx_probe *probe, const struct claim *claim)
{
    return fmax(dx_step_under(probe, &claim->fixed), claim->least_step);
}

static bool change_the_same_kernels(const struct dx_probe *probe, const struct claim *a,
                                    const struct claim *b)
{
    CA_FOR (node, &probe->graph->nodes)
        if (node->kind == CA_NODE_COMPUTE && ca_change_of(&a->fixed, node)->factor < 1 &&
            ca_change_of(&b->fixed, node)->factor < 1)
            return true;
    return false;
}

/*
 * A cost's gain is what its fix wins alone. But where an earlier fix wins about as much, the two
 * may be remedies for the same idle time, and only what this one adds to that counts. The same
 * holds for an earlier fix of the same kernels, whatever it wins.
 */
static double gain_of(const struct dx_probe *probe, const struct claim *own, const claims *earlier)
{
    static const double about_as_much = 0.8;
    double alone = probe->step_ms - step_with(probe, own);
    if (!(alone >= DX_LEAST_SHARED_GAIN * probe->step_ms / 2))
        return alone;
    struct claim before = join_claims(probe, earlier, about_as_much * alone, true);
    CA_FOR (other, earlier)
        if (change_the_same_kernels(probe, own, other))
            before.fixed = ca_join_scenarios(probe->arena, &before.fixed, &other->fixed);
    if (before.fixed.changes == earlier->items->fixed.changes && !earlier->items->has_nodes)
        return alone;
    struct claim after = {ca_join_scenarios(probe->arena, &before.fixed, &own->fixed),
                          .least_step = fmax(before.least_step, own->least_step)};
    return fmin(alone, step_with(probe, &before) - step_with(probe, &after));
}

static struct dx_rank_cost blank_row(const struct dx_probe *probe, int32_t scenario)
{
    return (struct dx_rank_cost){.rank = probe->rank->id,
                                 .phase = probe->phase,
                                 .is_typical = probe->first->is_typical,
                                 .scenario = scenario,
                                 .transfer_factor = CA_NULL_REAL,
                                 .has_stacks = ca_has_stacks(probe->sources)};
}

/* Whether a fix saves much time in the kernels that the step does not feel, and no other claims. */
static bool is_hidden(const struct dx_probe *probe, const struct claim *own, double saved,
                      const claims *earlier)
{
    /* Waiting for a straggler lengthens the step, but makes the saving no smaller. */
    if (!(saved - own->gain >= DX_NOTE_OF_STEP * (probe->step_ms - probe->wait_ms)))
        return false;
    CA_FOR (other, earlier)
        if (change_the_same_kernels(probe, own, other))
            return false;
    return true;
}

static void price(const struct dx_probe *probe, int32_t position, struct dx_cost *cost, claims *all)
{
    const struct dx_shared_cause *cause = dx_shared_causes[position];
    double least = DX_LEAST_SHARED_GAIN * probe->step_ms;
    struct claim claim = {ca_new_scenario(probe->arena, probe->graph),
                          .least_step = cost->least_step, .is_communication = cost->transfer > 0,
                          .has_nodes = cost->nodes.count > 0};
    cause->scenario(probe, cost, &claim.fixed);
    cost->gain = claim.gain = claim.has_nodes ? gain_of(probe, &claim, all) : cost->transfer;
    if (claim.is_communication)
        cost->gain = claim.gain = fmin(claim.gain, cost->transfer);
    struct dx_rank_cost row = blank_row(probe, position);
    row.compute_gain = dx_compute_saved(probe, &claim.fixed);
    row.is_hidden = is_hidden(probe, &claim, row.compute_gain, all);
    /* Other stages may make a lesser gain worth a finding. */
    if (!(cost->gain >= least / 2) && !row.is_hidden)
        return;
    cause->words(probe, cost);
    if (row.is_hidden)
        dx_add_line(probe->arena, &cost->evidence,
                    ca_format(probe->arena,
                              CA_T("The kernels get %s shorter, but other costs, such as the "
                                   "host's, hide the rest of that"),
                              dx_ms_text(probe->arena, row.compute_gain)));
    row.gain = cost->gain;
    row.own_gain = cost->transfer > 0 ? 0 : cost->gain;
    row.exposed = cost->exposed;
    row.key = cost->key;
    row.transfer_factor = cost->transfer > 0 ? cost->transfer_factor : CA_NULL_REAL;
    row.is_bound = cost->is_bound;
    row.is_guess = cost->is_guess;
    row.is_in_one_place = cost->is_in_one_place;
    CA_FOR (node, &cost->nodes)
        row.longest = fmax(row.longest, ca_ms((*node)->end - (*node)->start));
    row.title = cost->title;
    row.source = cost->source;
    row.evidence = cost->evidence;
    row.advice = cost->advice;
    ca_emit(probe->job, &dx_rank_cost_table, &row);
    if (cost->gain >= least)
        CA_PUSH(probe->arena, all, claim);
}

static void emit_all_costs(const struct dx_probe *probe, const claims *found)
{
    struct dx_rank_cost row = blank_row(probe, DX_ALL_COSTS);
    struct claim all = join_claims(probe, found, 0, true),
                 own = join_claims(probe, found, 0, false);
    double diagnosed = step_with(probe, found->items);
    row.gain = diagnosed - step_with(probe, &all);
    CA_FOR (claim, found)
        row.gain += claim->is_communication && !claim->has_nodes ? claim->gain : 0;
    row.own_gain = diagnosed - step_with(probe, &own);
    row.compute_gain = dx_compute_saved(probe, &own.fixed);
    row.dispatch = dx_launch_time(probe);
    ca_emit(probe->job, &dx_rank_cost_table, &row);
}

static void price_causes(const struct dx_probe *probe)
{
    claims found = first_claims(probe);
    /* No fix on the host can win more than the host's time on the critical path. */
    bool tries_host = probe->host_on_path >= DX_LEAST_SHARED_GAIN / 2 * probe->step_ms;
    for (int32_t i = 0; dx_shared_causes[i]; i++) {
        dx_costs costs = {0};
        if (dx_shared_causes[i]->detect &&
            (dx_shared_causes[i]->is_on_host ? tries_host : probe->first->is_typical))
            dx_shared_causes[i]->detect(probe, &costs);
        CA_FOR (cost, &costs)
            price(probe, i, cost, &found);
    }
    emit_all_costs(probe, &found);
}

/* The judged step whose length is nearest the mean. */
static size_t typical_window(const struct dx_probe *probe)
{
    size_t best = 0;
    double least = INFINITY;
    for (size_t i = 0; i < probe->graph->window_count; i++) {
        double distance = fabs(ca_ms(CA_DURATION(&probe->graph->windows[i])) - probe->step_ms);
        if (probe->judged[i] && distance < least) {
            best = i;
            least = distance;
        }
    }
    return best;
}

static void emit_path(const struct dx_probe *probe)
{
    size_t window = typical_window(probe);
    ca_rank_path path = ca_critical_path(probe->arena, probe->graph, window);
    struct ca_map texts = CA_MAP(probe->arena, ca_str);
    CA_FOR (item, &path) {
        const struct ca_node *node = item->node;
        struct ca_source_line source = ca_source_of(probe->sources, node);
        ca_str *text = ca_map_put(&texts, CA_KEY(source.op, source.frame));
        *text = texts.added ? ca_source_text(probe->arena, source) : *text;
        CA_EMIT(
            probe->job, rank_path, .rank = probe->rank->id, .phase = probe->phase,
            .step = probe->graph->windows[window].step, .start_ns = item->start,
            .end_ns = item->end, .time_us = ca_us(item->end - item->start),
            .kind = ca_node_labels[node->kind],
            .class =
                ca_runs_on_device(node) ? ca_class_of_node(probe->graph, node)->class : CA_NULL32,
            .name = ca_node_name(node), .source = *text,
            .delay_ns = CA_MAX(node->start - item->start, 0));
    }
}

static bool examine_rank(struct ca_job *job, const struct ca_rank *rank)
{
    dx_probes probes = dx_open_probes(job, rank);
    struct ca_rated_work work = ca_rate_work(job, rank);
    if (probes.count && probes.items->first->is_typical)
        CA_EACH (step_efficiency, step, ca_step_efficiencies(ca_scratch(job), rank, &work))
            ca_emit(job, &typical_efficiency_table, step);
    CA_FOR (probe, &probes) {
        probe->calls = dx_list_calls(probe, &work);
        price_causes(probe);
        if (probe->graph->windows->basis == CA_KERNELS)
            emit_path(probe);
    }
    return true;
}

CA_RECIPE(diagnose_costs) = {
    .abi = CA_ABI,
    .name = "diagnose_costs",
    .summary = "The shared costs in a few ranks, replayed kernel by kernel",
    .hidden = true,
    .needs = CA_RECIPES(&ca_model_recipe, &diagnose_sample_recipe),
    .stages = CA_STAGES({.map = examine_rank,
                         .wants = dx_is_examined,
                         .uses = CA_TABLES(&dx_examined_table, &rank_place_table),
                         .reads = CA_READS(CA_GRAPH_READS, CA_WORK_READS, CA_WANT(activity, "*"),
                                           CA_WANT(memory_sample, "device, allocated_bytes"),
                                           CA_WANT(comm_call, "*"),
                                           CA_WANT(comm_link, "group_name, src, dst, transport"),
                                           CA_WANT(comm_op, "bytes, dtype"),
                                           CA_WANT(comm_group, "group_name, role, ranks"))}),
};
