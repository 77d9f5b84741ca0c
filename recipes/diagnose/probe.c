/* Choosing the ranks to examine, and what all causes ask of one. */
#include "diagnose/probe.h"
#include "diagnose/thresholds.h"

enum { MOST_TYPICAL = 4, MOST_SUSPECTED = 3, MOST_LISTED_SITES = 3 };

CA_DEFINE_TABLE(dx_examined, DX_EXAMINED_COLUMNS);

/* A rank's sums over the sound steps of one phase, in ms. */
struct load {
    const struct rank_place *place;
    struct ca_blob program;
    double steps, own, host, step;
    enum { NOT_EXAMINED, SUSPECTED, TYPICAL } part;
};

typedef CA_VEC(struct load *) loads;

static bool is_sound(const struct step_budget *budget, int32_t phase)
{
    return budget->phase == phase && !CA_KNOWN(budget->flaw) && budget->step_us > 0;
}

/* Maps each rank that has a timeline to its load. */
static struct ca_map add_up_loads(struct ca_job *job, int32_t phase)
{
    struct ca_map by_rank = CA_MAP(ca_scratch(job), struct load),
                  sound = CA_MAP(ca_scratch(job), bool);
    CA_EACH (dx_program, program, job)
        ((struct load *)ca_map_put(&by_rank, CA_KEY(program->rank)))->program = program->events;
    CA_EACH (step_budget, budget, job)
        if (is_sound(budget, phase))
            ca_map_put(&sound, CA_KEY(budget->rank, budget->step));
    CA_EACH (dx_step, step, job) {
        struct load *load = ca_map_get(&by_rank, CA_KEY(step->rank));
        if (!load || !ca_map_get(&sound, CA_KEY(step->rank, step->step)))
            continue;
        load->steps++;
        load->own += step->own_ms;
        load->host += step->host;
        load->step += step->step_ms;
    }
    return by_rank;
}

static int less_own_time_first(const void *left, const void *right)
{
    const struct load *a = *(struct load *const *)left, *b = *(struct load *const *)right;
    double x = a->own / a->steps, y = b->own / b->steps;
    return x != y ? CA_ORDER(x, y) : CA_ORDER(a->place->rank, b->place->rank);
}

/* Of many stages, the first, the last, the busiest and the middle one stand for the rest. */
static void choose_typical(const loads *medians)
{
    size_t busiest = 0, count = medians->count;
    for (size_t i = 0; i < count; i++)
        busiest =
            less_own_time_first(&medians->items[i], &medians->items[busiest]) > 0 ? i : busiest;
    for (size_t i = 0; i < count; i++)
        if (count <= MOST_TYPICAL || i == 0 || i == count - 1 || i == busiest || i == count / 2)
            medians->items[i]->part = TYPICAL;
}

static void choose_suspects(const struct ca_map *sets, const loads *medians)
{
    for (size_t chosen = 0; chosen < MOST_SUSPECTED; chosen++) {
        struct load *worst = NULL;
        double most = DX_LASTING_OF_STEP;
        for (size_t i = 0; i < medians->count; i++) {
            const struct load *median = medians->items[i];
            CA_FOR (each, (const loads *)sets->values.items[i]) {
                struct load *load = *each;
                double excess =
                    (load->host - median->host * load->steps / median->steps) / load->step;
                if (load->part == NOT_EXAMINED && excess > most) {
                    worst = load;
                    most = excess;
                }
            }
        }
        if (worst)
            worst->part = SUSPECTED;
    }
}

static void choose_in_phase(struct ca_job *job, int32_t phase)
{
    struct ca_arena *arena = ca_scratch(job);
    struct ca_map by_rank = add_up_loads(job, phase), sets = CA_MAP(arena, loads),
                  all_sets = CA_MAP(arena, bool);
    CA_EACH (rank_place, place, job) {
        struct load *load = ca_map_get(&by_rank, CA_KEY(place->rank));
        ca_map_put(&all_sets, CA_KEY(place->peer_set));
        if (!load || !load->steps)
            continue;
        load->place = place;
        loads *peers = ca_map_put(&sets, CA_KEY(place->peer_set));
        CA_PUSH(arena, peers, load);
    }
    loads medians = {0};
    CA_MAP_EACH (loads, peers, &sets) {
        CA_SORT(peers, less_own_time_first);
        CA_PUSH(arena, &medians, peers->items[(peers->count - 1) / 2]);
    }
    choose_typical(&medians);
    choose_suspects(&sets, &medians);
    CA_EACH (step_budget, budget, job) {
        const struct load *load = ca_map_get(&by_rank, CA_KEY(budget->rank));
        if (load && load->part != NOT_EXAMINED && is_sound(budget, phase))
            CA_EMIT(job, dx_examined, .rank = budget->rank, .phase = phase, .step = budget->step,
                    .is_typical = load->part == TYPICAL, .stages = (int32_t)all_sets.values.count,
                    .transfer_share = ca_ratio(budget->transfer_us, budget->communication_us),
                    .wait_ms = ca_or_zero(budget->wait_us) / 1e3, .program = load->program);
    }
}

static bool choose_ranks(struct ca_job *job)
{
    ca_i32_vec phases = ca_phases_by_time(ca_scratch(job), CA_ROWS(step_budget, job));
    CA_FOR (phase, &phases)
        choose_in_phase(job, *phase);
    return true;
}

CA_RECIPE(diagnose_sample) = {
    .abi = CA_ABI,
    .name = "diagnose_sample",
    .summary = "The ranks that are replayed kernel by kernel",
    .hidden = true,
    .needs = CA_RECIPES(&ca_model_recipe, &diagnose_profile_recipe),
    .stages = CA_STAGES({.once = choose_ranks}),
};

/* ---- One examined rank ---- */

bool dx_is_examined(struct ca_job *job, int32_t rank)
{
    CA_EACH (dx_examined, examined, job)
        if (examined->rank == rank)
            return true;
    return false;
}

static bool trains(const struct ca_rank *rank)
{
    CA_EACH (kernel_class, class, CA_ALL_ROWS(kernel_class, rank))
        if (class->pass == CA_BACKWARD || class->class == CA_CLASS_OPTIMIZER)
            return true;
    CA_EACH (framework_op, op, CA_ALL_ROWS(framework_op, rank))
        if (op->kind != CA_OP_PYTHON && ca_starts_with(op->name, "autograd::"))
            return true;
    return false;
}

static void mark_paths(struct dx_probe *probe)
{
    const struct ca_graph *graph = probe->graph;
    bool *is_on_path = CA_NEW(probe->arena, bool, graph->nodes.count);
    for (size_t window = 0; window < graph->window_count; window++) {
        ca_rank_path path = probe->judged[window] ? ca_critical_path(probe->arena, graph, window)
                                                  : (ca_rank_path){0};
        CA_FOR (item, &path) {
            is_on_path[item->node - graph->nodes.items] = true;
            if (!ca_runs_on_device(item->node))
                probe->host_on_path += dx_per_step(probe, item->end - item->start);
            else if (item != path.items && !ca_runs_on_device(item[-1].node))
                probe->host_on_path +=
                    dx_per_step(probe, CA_MAX(item->node->start - item->start, 0));
        }
    }
    probe->is_on_path = is_on_path;
}

static void find_waits(struct dx_probe *probe, struct ca_blob program)
{
    struct ca_map shares = CA_MAP(probe->arena, float);
    const struct dx_event *events = ca_blob_load(probe->job, program);
    probe->issues = CA_MAP(probe->arena, struct dx_event);
    for (size_t i = 0; i < program.size / sizeof *events; i++)
        if (events[i].kind == DX_ISSUE)
            *(struct dx_event *)ca_map_put(&probe->issues, CA_KEY(events[i].id)) = events[i];
    CA_EACH (comm_call, call, CA_ALL_ROWS(comm_call, probe->rank)) {
        const struct dx_event *issue = ca_map_get(&probe->issues, CA_KEY(call->op));
        if (issue && issue->is_whole && issue->transfer < issue->duration)
            *(float *)ca_map_put(&shares, CA_KEY(call->start_ns)) =
                1 - issue->transfer / issue->duration;
    }
    CA_FOR (node, &probe->graph->nodes) {
        const float *share =
            node->kind == CA_NODE_COMMUNICATION ? ca_map_get(&shares, CA_KEY(node->start)) : NULL;
        if (share)
            CA_PUSH(probe->arena, &probe->waits, (struct dx_wait){node, *share});
    }
}

static double replayed_step(const struct dx_probe *probe, const struct ca_scenario *scenario)
{
    const ca_ns *steps = ca_replay_steps(probe->arena, scenario);
    ca_ns sum = 0;
    for (size_t i = 0; i < probe->graph->window_count; i++)
        sum += probe->judged[i] ? steps[i] : 0;
    return dx_per_step(probe, sum);
}

dx_probes dx_open_probes(struct ca_job *job, const struct ca_rank *rank)
{
    struct ca_arena *arena = ca_scratch(job);
    struct ca_graph *graph = CA_NEW(arena, struct ca_graph, 1);
    *graph = ca_build_graph(arena, rank);
    struct dx_probe blank = {
        job, arena, rank, graph, ca_find_sources(arena, graph), .trains = trains(rank)};
    struct ca_map windows = CA_MAP(arena, size_t);
    for (size_t i = 0; i < graph->window_count; i++)
        *(size_t *)ca_map_put(&windows, CA_KEY(graph->windows[i].step)) = i;
    dx_probes probes = {0};
    CA_EACH (dx_examined, examined, job) {
        const size_t *window = ca_map_get(&windows, CA_KEY(examined->step));
        if (examined->rank != rank->id || !window)
            continue;
        if (!probes.count || probes.items[probes.count - 1].phase != examined->phase) {
            if (!probes.count)
                find_waits(&blank, examined->program);
            blank.phase = examined->phase;
            blank.first = examined;
            blank.judged = CA_NEW(arena, const struct dx_examined *, graph->window_count);
            CA_PUSH(arena, &probes, blank);
        }
        probes.items[probes.count - 1].judged[*window] = examined;
        probes.items[probes.count - 1].steps++;
        probes.items[probes.count - 1].wait_ms += examined->wait_ms;
    }
    struct ca_scenario as_it_was = ca_new_scenario(arena, graph);
    CA_FOR (probe, &probes) {
        probe->step_ms = replayed_step(probe, &as_it_was);
        probe->wait_ms /= (double)probe->steps;
        probe->spare = ca_new_scenario(arena, graph);
        mark_paths(probe);
    }
    return probes;
}

/*
 * While the device waits for other ranks, the host gets ahead for free. But those ranks get the
 * same fix, so the waits shrink as the rank's own time does. A few rounds find the two that agree.
 */
double dx_step_under(const struct dx_probe *probe, const struct ca_scenario *scenario)
{
    enum { ROUNDS = 3 };
    double step = replayed_step(probe, scenario), own = probe->step_ms - probe->wait_ms, left = 1;
    if (!probe->waits.count || !probe->graph->has_host || !(own > 0) ||
        probe->wait_ms < DX_NOTE_OF_STEP * probe->step_ms ||
        step > probe->step_ms * (1 - DX_VICTIM_OF_STEP))
        return step;
    struct ca_scenario shrunk = probe->spare;
    memcpy(shrunk.changes, scenario->changes, probe->graph->nodes.count * sizeof *shrunk.changes);
    double least = step;
    for (int round = 0; round < ROUNDS; round++) {
        double agreed = fmax(step - probe->wait_ms, 0) / own;
        left = round ? (left + agreed) / 2 : agreed;
        CA_FOR (wait, &probe->waits)
            ca_change_of(&shrunk, wait->node)->factor = fmaxf(
                ca_change_of(scenario, wait->node)->factor - wait->share * (float)(1 - left), 0);
        step = fmax(least, replayed_step(probe, &shrunk) + probe->wait_ms * (1 - left));
    }
    return fmin(step, probe->step_ms);
}

double dx_compute_saved(const struct dx_probe *probe, const struct ca_scenario *scenario)
{
    double saved = 0;
    CA_FOR (node, &probe->graph->nodes)
        if (node->kind == CA_NODE_COMPUTE && dx_is_judged(probe, node))
            saved += dx_per_step(probe, node->end - node->start) *
                     (1 - ca_change_of(scenario, node)->factor);
    return saved;
}

dx_nodes dx_nodes_of(const struct dx_probe *probe, enum ca_node_kind kind)
{
    dx_nodes nodes = {0};
    CA_FOR (node, &probe->graph->nodes)
        if (node->kind == kind && dx_is_judged(probe, node))
            CA_PUSH(probe->arena, &nodes, node);
    return nodes;
}

dx_nodes dx_on_path(const struct dx_probe *probe, const dx_nodes *nodes)
{
    dx_nodes chosen = {0};
    CA_FOR (node, nodes)
        if (probe->is_on_path[*node - probe->graph->nodes.items])
            CA_PUSH(probe->arena, &chosen, *node);
    return chosen.count ? chosen : *nodes;
}

double dx_time_of(const struct dx_probe *probe, const dx_nodes *nodes)
{
    ca_ns sum = 0;
    CA_FOR (node, nodes)
        sum += (*node)->end - (*node)->start;
    return dx_per_step(probe, sum);
}

double dx_launch_time(const struct dx_probe *probe)
{
    ca_ns in_queue = 0, elsewhere = 0;
    struct ca_map queue_threads = CA_MAP(probe->arena, bool);
    CA_EACH (framework_op, op, CA_ALL_ROWS(framework_op, probe->rank))
        if (op->kind == CA_OP_DEQUEUE)
            ca_map_put(&queue_threads, CA_KEY(op->thread));
    CA_FOR (node, &probe->graph->nodes)
        if (node->kind == CA_NODE_DISPATCH && dx_is_judged(probe, node))
            *(ca_map_get(&queue_threads, CA_KEY(node->thread)) ? &in_queue : &elsewhere) +=
                node->end - node->start;
    return dx_per_step(probe, CA_MAX(in_queue, elsewhere));
}

static int more_time_first(const void *left, const void *right)
{
    const struct dx_site *a = left, *b = right;
    return a->ms != b->ms ? CA_ORDER(b->ms, a->ms) : CA_ORDER(a->nodes.items[0], b->nodes.items[0]);
}

void dx_sort_sites(dx_sites *sites)
{
    CA_SORT(sites, more_time_first);
}

dx_sites dx_group_by_source(const struct dx_probe *probe, const dx_nodes *nodes)
{
    struct ca_map by_source = CA_MAP(probe->arena, struct dx_site);
    CA_FOR (node, nodes) {
        struct ca_source_line source = ca_source_of(probe->sources, *node);
        if (!source.op && (*node)->call && (*node)->kind != CA_NODE_DISPATCH)
            source.op = (*node)->call->name;
        struct dx_site *site = ca_map_put(&by_source, CA_KEY(source.op, source.frame));
        site->source = source;
        CA_PUSH(probe->arena, &site->nodes, *node);
    }
    dx_sites sites = {0};
    CA_MAP_EACH (struct dx_site, site, &by_source) {
        site->ms = dx_time_of(probe, &site->nodes);
        CA_PUSH(probe->arena, &sites, *site);
    }
    dx_sort_sites(&sites);
    return sites;
}

const char *dx_list_sites(const struct dx_probe *probe, const dx_sites *sites)
{
    struct ca_buffer text = {.arena = probe->arena};
    bool names_any = false;
    for (size_t i = 0; i < CA_MIN(sites->count, MOST_LISTED_SITES); i++) {
        const struct dx_site *site = &sites->items[i];
        const char *source = ca_source_text(probe->arena, site->source);
        if (i && site->ms < sites->items->ms / 10)
            break;
        names_any |= source != NULL;
        const char *time = ca_quantity_text(probe->arena, site->ms, CA_UNIT_MS);
        ca_put_item(&text, CA_T("; "),
                    source ? ca_format(probe->arena, CA_T("%s in %s"), time, source)
                           : ca_format(probe->arena, CA_T("%s outside any recorded call"), time));
    }
    return names_any ? ca_format(probe->arena, CA_T("The largest parts: %s"), ca_buffer_text(&text))
                     : NULL;
}
