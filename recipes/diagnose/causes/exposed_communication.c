/*
 * exposed_communication: transfers that no compute hides, by the role of their groups. Waiting for
 * other ranks is not part of it, as far as that can be told.
 *
 * A trace seldom shows which kernels need a transfer's result, so the gain is a bound: all of it
 * hidden. Two cases are known better. Gradients that are reduced only after the backward pass can
 * go in n buckets, all but the last while the backward pass goes on:
 *
 *     as it was    |--backward--|1-|2-|3-|         overlapped    |--backward--|
 *                                                                    |1-||2-| |3-|
 *
 * And a collective inside a layer can hide, in the same way, only under the matmul beside it.
 */
#include "diagnose/causes/cause.h"

/* Into which a single operator is taken to be split, in order to overlap it. */
enum { PIECES = 4 };

struct exchange {
    const struct ca_node *node;
    double transfer_share; /* of its time */
};

/* The operators of one role. Times are in ns, over all judged steps. */
struct role {
    ca_str name;
    CA_VEC(struct exchange) exchanges; /* none for gloo's operators, which run on the host */
    double exposed, transfer, bytes;   /* `transfer` is the exposed part of that */
    double by_collective[CA_COLLECTIVE_KINDS];
    double gradients, late_gradients; /* the exposed transfer of reductions in and after backward */
    double beside_matmuls; /* the exposed transfer, as far as the matmul beside each is as long */
    ca_ns counted_until;
    size_t calls, calls_of[CA_COLLECTIVE_KINDS], late_count;
    bool reduces_in_forward, may_hold_waiting;
    double narrow_bytes; /* those of `bytes` whose type has 16 bits or fewer */
};

struct survey {
    const struct dx_probe *probe;
    ca_intervals exposed;
    struct ca_map roles, groups; /* to a struct role; by group, to its role's name */
    struct ca_map starts;        /* of the operators */
    dx_nodes nodes;              /* of communication */
    size_t next;                 /* the first of those that is not past */
    ca_ns *backward_end;         /* by window */
    double last_backward;        /* the last micro-batch's, in all judged steps */
};

static void find_backward_passes(struct survey *survey)
{
    const struct dx_probe *probe = survey->probe;
    ca_ns *since_forward = CA_NEW(probe->arena, ca_ns, probe->graph->window_count),
          *last = CA_NEW(probe->arena, ca_ns, probe->graph->window_count);
    CA_FOR (node, &probe->graph->nodes) {
        if (!ca_runs_on_device(node) || !dx_is_judged(probe, node))
            continue;
        int32_t pass = ca_class_of_node(probe->graph, node)->pass;
        if (pass == CA_FORWARD && node->kind == CA_NODE_COMPUTE)
            since_forward[node->window] = 0;
        if ((pass != CA_BACKWARD && pass != CA_RECOMPUTE) || node->kind != CA_NODE_COMPUTE)
            continue;
        ca_ns *first = &since_forward[node->window];
        *first = *first ? *first : node->start;
        survey->backward_end[node->window] = node->end;
        last[node->window] = node->end - *first;
    }
    for (size_t i = 0; i < probe->graph->window_count; i++)
        survey->last_backward += (double)last[i];
}

static struct role *role_named(struct survey *survey, ca_str name)
{
    struct role *role = ca_map_put(&survey->roles, CA_KEY(dx_hash_text(name)));
    role->name = name;
    return role;
}

static void note_reduction(const struct survey *survey, struct role *role,
                           const struct ca_node *node, double transfer)
{
    ca_ns backward_end = survey->backward_end[node->window];
    bool is_late = backward_end && node->start >= backward_end;
    int32_t pass = ca_class_of_node(survey->probe->graph, node)->pass;
    role->reduces_in_forward |= pass == CA_FORWARD && !is_late && transfer > CA_LONG_OP_NS;
    role->gradients += is_late || pass == CA_BACKWARD ? transfer : 0;
    role->late_gradients += is_late ? transfer : 0;
    role->late_count += is_late;
}

/* Gives a role the kernels that an operator consists of, and returns the first; NULL on the host.
 */
static const struct ca_node *take_nodes(struct survey *survey, struct role *role,
                                        const struct comm_call *call, double transfer_share)
{
    enum { ROUNDING = 1000 };
    const dx_nodes *nodes = &survey->nodes;
    const struct ca_node *first = NULL;
    while (survey->next < nodes->count &&
           nodes->items[survey->next]->start < call->start_ns - ROUNDING)
        survey->next++;
    for (size_t at = survey->next; at < nodes->count && nodes->items[at]->start <= call->end_ns;
         at++) {
        const struct ca_node *node = nodes->items[at];
        bool is_own = node->start <= call->start_ns + ROUNDING;
        bool is_part = !ca_map_get(&survey->starts, CA_KEY(node->start)) &&
                       !ca_is_peer_copy(node->kernel) && node->end <= call->end_ns + CA_LONG_OP_NS;
        if (!is_own && !is_part)
            continue;
        CA_PUSH(survey->probe->arena, &role->exchanges, (struct exchange){node, transfer_share});
        first = first ? first : node;
    }
    return first;
}

/* The length of the nearest matmul before a collective, or after it; 0 if there is none. */
static double matmul_beside(const struct ca_graph *graph, const struct ca_node *node, int direction)
{
    enum { FURTHEST = 16 };
    int32_t id = CA_ID(kernel, graph->rank, node->kernel);
    for (int32_t distance = 1; distance <= FURTHEST; distance++) {
        const struct kernel_class *class =
            CA_AT(kernel_class, graph->rank, id + direction * distance);
        if (class && class->class == CA_CLASS_MATMUL)
            return (double)CA_DURATION(CA_AT(kernel, graph->rank, class->kernel));
    }
    return 0;
}

static void add_call(struct survey *survey, const struct comm_call *call,
                     const struct dx_examined *step)
{
    const struct dx_event *event = ca_map_get(&survey->probe->issues, CA_KEY(call->op));
    const ca_str *name = ca_map_get(&survey->groups, CA_KEY(call->group_name));
    /* A send on a host stays open while the thread waits for others, which is not its time. */
    bool is_on_host = CA_FIRST(step_window, survey->probe->rank)->basis == CA_HOST_OPERATORS;
    ca_ns from = is_on_host && ca_is_p2p((enum ca_collective)call->collective) ? call->blocked_ns
                                                                               : call->start_ns;
    double length = (double)(call->end_ns - call->start_ns),
           exposed = (double)ca_length_within(&survey->exposed, from, call->end_ns),
           share = step->transfer_share, transfer = 0;
    if (event && event->is_whole) {
        share = ca_ratio(event->transfer, length);
        transfer = (double)ca_length_within(
            &survey->exposed, CA_MAX(call->end_ns - (ca_ns)event->transfer, from), call->end_ns);
    } else if (ca_is_p2p((enum ca_collective)call->collective) && step->stages > 1) {
        return; /* mostly waiting, which the stages' own causes explain */
    }
    struct role *role = role_named(survey, name ? *name : NULL);
    if (!(event && event->is_whole)) { /* operators that run at once share their time */
        exposed = (double)ca_length_within(&survey->exposed, CA_MAX(from, role->counted_until),
                                           call->end_ns);
        transfer = exposed * share;
        role->counted_until = CA_MAX(role->counted_until, call->end_ns);
    }
    if (!CA_KNOWN(share)) {
        role->may_hold_waiting = true;
        share = 1;
        transfer = exposed;
    }
    const struct ca_node *node = take_nodes(survey, role, call, fmin(share, 1));
    struct comm_op op = ca_operator_of(survey->probe->rank, call);
    int32_t kind = CA_MAX(call->collective, CA_OTHER_COLLECTIVE), width = ca_dtype_size(op.dtype);
    role->calls++;
    role->calls_of[kind]++;
    role->exposed += exposed;
    role->transfer += transfer;
    role->bytes += CA_REAL(op.bytes);
    role->narrow_bytes += width == 1 || width == 2 ? CA_REAL(op.bytes) : 0;
    role->by_collective[kind] += transfer;
    if (node)
        role->beside_matmuls +=
            fmin(transfer, matmul_beside(survey->probe->graph, node,
                                         call->collective == CA_ALL_GATHER ? 1 : -1));
    if (node && (call->collective == CA_ALL_REDUCE || call->collective == CA_REDUCE_SCATTER))
        note_reduction(survey, role, node, transfer);
}

static void add_peer_copies(struct survey *survey)
{
    CA_FOR (each, &survey->nodes) {
        const struct ca_node *node = *each;
        if (!ca_is_peer_copy(node->kernel))
            continue;
        struct role *role = role_named(survey, "peer_copies");
        double exposed = (double)ca_length_within(&survey->exposed, node->start, node->end);
        CA_PUSH(survey->probe->arena, &role->exchanges, (struct exchange){node, 1});
        role->calls++;
        role->calls_of[CA_OTHER_COLLECTIVE]++;
        role->exposed += exposed;
        role->transfer += exposed;
        role->bytes += CA_REAL(node->kernel->bytes);
    }
}

static struct survey survey_roles(const struct dx_probe *probe)
{
    struct ca_arena *arena = probe->arena;
    struct survey survey = {probe,
                            ca_activity_of(arena, probe->rank, CA_RUNS_COMMUNICATION),
                            CA_MAP(arena, struct role),
                            CA_MAP(arena, ca_str),

                            CA_MAP(arena, bool),
                            dx_nodes_of(probe, CA_NODE_COMMUNICATION),
                            .backward_end = CA_NEW(arena, ca_ns, probe->graph->window_count)};
    CA_EACH (comm_group, group, CA_ALL_ROWS(comm_group, probe->rank))
        *(ca_str *)ca_map_put(&survey.groups, CA_KEY(group->group_name)) = group->role;
    struct ca_map steps = CA_MAP(arena, const struct dx_examined *);
    for (size_t i = 0; i < probe->graph->window_count; i++)
        if (probe->judged[i])
            *(const struct dx_examined **)ca_map_put(&steps, CA_KEY(probe->judged[i]->step)) =
                probe->judged[i];
    CA_EACH (comm_call, call, CA_ALL_ROWS(comm_call, probe->rank))
        ca_map_put(&survey.starts, CA_KEY(call->start_ns));
    find_backward_passes(&survey);
    CA_EACH (comm_call, call, CA_ALL_ROWS(comm_call, probe->rank)) {
        const struct dx_examined *const *step = ca_map_get(&steps, CA_KEY(call->step));
        if (step)
            add_call(&survey, call, *step);
    }
    add_peer_copies(&survey);
    return survey;
}

static bool is_data_parallel(const struct role *role)
{
    bool is_unnamed = !role->name || ca_starts_with(role->name, "default");
    return ca_contains(role->name, "dp") ||
           (is_unnamed && !role->reduces_in_forward && role->gradients > role->transfer / 3);
}

/* Whether these are the collectives of tensor parallelism, which each layer waits for. */
static bool is_inside_layers(const struct dx_probe *probe, const struct role *role)
{
    enum { LEAST_CALLS = 4 };
    return ca_same_text(role->name, "tp") ||
           (role->reduces_in_forward && !is_data_parallel(role) && role->beside_matmuls > 0 &&
            dx_count_per_step(probe, role->calls) >= LEAST_CALLS);
}

/* Whether the gradients are reduced after the backward pass, with none of them hidden under it. */
static bool reduces_late(const struct dx_probe *probe, const struct role *role)
{
    size_t early = 0;
    CA_FOR (exchange, &role->exchanges)
        early += ca_class_of_node(probe->graph, exchange->node)->pass == CA_BACKWARD;
    return is_data_parallel(role) && role->late_gradients > 0.95 * role->gradients &&
           early <= role->late_count;
}

static void detect(const struct dx_probe *probe, dx_costs *costs)
{
    struct survey survey = survey_roles(probe);
    CA_MAP_EACH (struct role, role, &survey.roles) {
        double hidden = role->transfer;
        bool is_late = reduces_late(probe, role);
        if (is_late) {
            double buckets = role->late_count > probe->steps
                                 ? dx_count_per_step(probe, role->late_count)
                                 : PIECES;
            hidden += fmin(role->late_gradients, survey.last_backward) * (1 - 1 / buckets) -
                      role->late_gradients;
        } else if (is_inside_layers(probe, role)) {
            hidden = fmin(hidden, role->beside_matmuls * (1 - 1.0 / PIECES));
        }
        struct dx_cost cost = {.key = role->name,
                               .detail = role,
                               .is_bound = !is_late || role->may_hold_waiting ||
                                           role->late_gradients < 0.8 * role->transfer,
                               .exposed = dx_per_step(probe, (ca_ns)role->exposed),
                               .transfer = dx_per_step(probe, (ca_ns)hidden),
                               .transfer_factor = 1 - ca_ratio(hidden, role->transfer)};
        CA_FOR (exchange, &role->exchanges)
            CA_PUSH(probe->arena, &cost.nodes, exchange->node);
        if (cost.transfer > 0)
            CA_PUSH(probe->arena, costs, cost);
    }
}

static void scenario(const struct dx_probe *probe, const struct dx_cost *cost,
                     const struct ca_scenario *fixed)
{
    (void)probe;
    const struct role *role = cost->detail;
    CA_FOR (exchange, &role->exchanges)
        ca_change_of(fixed, exchange->node)->factor =
            (float)(1 - exchange->transfer_share * (1 - cost->transfer_factor));
}

static bool is_megatron(const struct dx_probe *probe)
{
    CA_EACH (comm_group, group, CA_ALL_ROWS(comm_group, probe->rank))
        if (dx_is_megatron_role(group->role))
            return true;
    return probe->rank->capture->tp_size > 1;
}

static const char *advise_for_gradients(const struct dx_probe *probe, const struct role *role)
{
    bool overlaps = role->gradients > 0 && !reduces_late(probe, role);
    if (overlaps && role->narrow_bytes > role->bytes / 2)
        return CA_T("The reduction overlaps the backward pass, but takes longer. Accumulate more "
                    "micro-batches between reductions, or use a larger batch.");
    if (overlaps)
        return CA_T("The reduction overlaps the backward pass, but takes longer. Reduce in bf16, "
                    "accumulate more micro-batches between reductions, or use a larger batch.");
    if (is_megatron(probe))
        return role->by_collective[CA_ALL_GATHER] > 0
                   ? CA_T("Pass --overlap-grad-reduce and --overlap-param-gather.")
                   : CA_T("Pass --overlap-grad-reduce.");
    return CA_T("Reduce the gradients in buckets while the backward pass runs, as DDP and FSDP do; "
                "with FSDP, prefetch the parameters.");
}

static bool has_members_elsewhere(const struct dx_probe *probe, const struct comm_group *group)
{
    struct ca_map neighbours = CA_MAP(probe->arena, bool);
    CA_EACH (rank_place, place, probe->job)
        if (place->host && ca_same_text(place->host, probe->rank->capture->host))
            ca_map_put(&neighbours, CA_KEY(place->rank));
    ca_i32_vec members = ca_parse_ranks(probe->arena, group->ranks);
    CA_FOR (member, &members)
        if (!ca_map_get(&neighbours, CA_KEY(*member)))
            return true;
    return !members.count;
}

/* Whether the rank's groups of a role are known to lie on one host, by their links or members. */
static bool is_on_one_host(const struct dx_probe *probe, const struct role *role)
{
    bool is_known = false;
    CA_EACH (comm_group, group, CA_ALL_ROWS(comm_group, probe->rank)) {
        if (group->role != role->name)
            continue;
        bool has_links = false, has_network = false;
        CA_EACH (comm_link, link, CA_ALL_ROWS(comm_link, probe->rank)) {
            has_links |= link->group_name == group->group_name && link->src != link->dst;
            has_network |=
                link->group_name == group->group_name && ca_same_text(link->transport, "RDMA");
        }
        if (has_links ? has_network : has_members_elsewhere(probe, group))
            return false;
        is_known = true;
    }
    return is_known;
}

/* Adds to some advice that the group be moved onto one host, unless it is there. */
static const char *or_one_host(const struct dx_probe *probe, const struct role *role,
                               const char *advice)
{
    if (!is_on_one_host(probe, role))
        dx_add_line(probe->arena, &advice, CA_T("If it fits, keep the group within one host."));
    return advice;
}

static const char *advise(const struct dx_probe *probe, const struct role *role, size_t collective)
{
    bool has_flags = is_megatron(probe), is_ascend = ca_facts(probe->rank)->has_launch_queue;
    if (ca_same_text(role->name, "peer_copies"))
        return CA_T("Copy on a stream of its own, ahead of the data's use.");
    if (collective == CA_ALL_TO_ALL || ca_contains(role->name, "exp") ||
        ca_starts_with(role->name, "ep"))
        return or_one_host(probe, role,
                           CA_T("Overlap one micro-batch's exchange with another's compute."));
    if (!probe->trains)
        return or_one_host(probe, role,
                           CA_T("Spread the model over fewer devices, or use a collective that is "
                                "fused with its kernel."));
    if (ca_contains(role->name, "embd"))
        return or_one_host(probe, role,
                           CA_T("The first and last stages share the embedding. Untie it "
                                "(--untie-embeddings-and-output-weights)."));
    if (ca_is_p2p((enum ca_collective)collective))
        return has_flags
                   ? CA_T("Interleave the stages (--num-layers-per-virtual-pipeline-stage), "
                          "which overlaps their sends with compute.")
                   : CA_T("Send and receive asynchronously, beside other micro-batches' work.");
    if (collective == CA_ALL_GATHER && !has_flags && !is_inside_layers(probe, role))
        return CA_T("Prefetch each layer's parameters (FSDP's forward and backward prefetching), "
                    "or keep them after the forward pass (reshard_after_forward=False).");
    if (is_data_parallel(role))
        return advise_for_gradients(probe, role);
    if (has_flags && ca_starts_with(role->name, "tp"))
        return is_ascend
                   ? CA_T("Pass --sequence-parallel with --use-ascend-mc2 or --use-ascend-coc, "
                          "or lower the tensor-parallel size.")
                   : CA_T("Pass --sequence-parallel with --tp-comm-overlap, or lower the "
                          "tensor-parallel size.");
    if (!is_inside_layers(probe, role))
        return CA_T("Start it earlier and asynchronously (async_op=True), beside work that does "
                    "not need its result, or send less.");
    return or_one_host(probe, role,
                       CA_T("Overlap these collectives with the matmuls beside them, or spread "
                            "each layer over fewer devices."));
}

static void words(const struct dx_probe *probe, struct dx_cost *cost)
{
    struct ca_arena *arena = probe->arena;
    const struct role *role = cost->detail;
    size_t collective = dx_largest(role->by_collective, CA_COUNT(role->by_collective));
    const char *what = collective ? ca_collective_labels[collective] : CA_T("communication");
    double others[CA_COUNT(role->by_collective)];
    memcpy(others, role->by_collective, sizeof others);
    others[collective] = 0;
    size_t second = dx_largest(others, CA_COUNT(others));
    size_t calls = role->calls_of[collective];
    double named = role->by_collective[collective];
    bool is_of_gradients = probe->trains && is_data_parallel(role) && collective != CA_ALL_GATHER;
    if (second && others[second] > role->transfer / 7) {
        what =
            ca_format(arena,
                      is_of_gradients && second == CA_ALL_GATHER ? CA_T("%s and the parameters' %s")
                                                                 : CA_T("%s and %s"),
                      what, ca_collective_labels[second]);
        calls += role->calls_of[second];
        named += others[second];
    }
    bool has_others = collective && named < 0.98 * role->transfer;
    cost->title = ca_format(arena,
                            is_of_gradients ? CA_T("No compute hides the gradients' %s")
                                            : CA_T("No compute hides the %s"),
                            what);
    if (role->name)
        cost->title = ca_format(arena, CA_T("%s (%s)"), cost->title, role->name);
    cost->evidence = ca_format(
        arena, CA_T("On rank %d, no compute runs beside it for %s a step, in %.3g operator%s"),
        probe->rank->id, dx_ms_text(arena, cost->exposed),
        dx_count_per_step(probe, has_others ? role->calls : calls),
        dx_plural(probe, has_others ? role->calls : calls));
    if (has_others)
        dx_add_line(
            arena, &cost->evidence,
            ca_format(arena, CA_T("That includes %s of transfer in %.3g of other kinds"),
                      dx_ms_text(arena, dx_per_step(probe, (ca_ns)(role->transfer - named))),
                      dx_count_per_step(probe, role->calls - calls)));
    if (role->may_hold_waiting)
        dx_add_line(
            arena, &cost->evidence,
            CA_T("Other members' events are missing, so part of that may be waiting for them"));
    else if (role->transfer < 0.95 * role->exposed)
        dx_add_line(arena, &cost->evidence,
                    ca_format(arena, CA_T("%s of that is transfer, and the rest is waiting"),
                              dx_ms_text(arena, dx_per_step(probe, (ca_ns)role->transfer))));
    if (role->bytes > 0)
        dx_add_line(
            arena, &cost->evidence,
            ca_format(arena, CA_T("It carries %s a step"),
                      ca_quantity_text(arena, role->bytes / (double)probe->steps, CA_UNIT_BYTES)));
    if (cost->transfer_factor > 0.1)
        dx_add_line(arena, &cost->evidence,
                    ca_format(arena,
                              CA_T("The compute next to it can hide about %.0f%% of the transfer"),
                              100 * (1 - cost->transfer_factor)));
    dx_sites sites = dx_group_by_source(probe, &cost->nodes);
    cost->source = sites.count ? ca_source_text(arena, sites.items->source) : NULL;
    cost->advice = advise(probe, role, collective);
}

const struct dx_shared_cause dx_exposed_communication_cause = {"exposed_communication", detect,
                                                               scenario, words};
