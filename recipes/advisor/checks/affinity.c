/* Runs of PyTorch operators, and optimizers, for which torch_npu has one fused call. */
#include "advisor/check.h"

/* Outermost operators in order, and their names as "<a><b>...". */
struct op_list {
    CA_VEC(const struct framework_op *) ops;
    struct ca_buffer names;
    ca_i64_vec offsets;
};

struct call_site {
    const char *stack;
    int64_t count;
    ca_ns time;
};

static void add_op(struct op_list *list, const struct framework_op *op, const char *name)
{
    struct ca_arena *arena = list->names.arena;
    CA_PUSH(arena, &list->ops, op);
    CA_PUSH(arena, &list->offsets, (int64_t)list->names.len);
    ca_put_char(&list->names, '<');
    ca_put_bytes(&list->names, name, strcspn(name, "<>"));
    ca_put_char(&list->names, '>');
}

static struct op_list list_ops(const struct adv_check *check, const char *prefix)
{
    struct op_list list = {.names = {.arena = check->arena}};
    const struct adv_names *names = &check->facts->op_names;
    bool *is_chosen = CA_NEW(check->arena, bool, names->distinct.count);
    for (size_t i = 0; i < names->distinct.count; i++)
        is_chosen[i] = ca_starts_with(names->distinct.items[i], prefix);
    const int32_t *name = names->of_rows;
    ca_ns covered = INT64_MIN;
    CA_EACH (framework_op, op, check->rank) {
        if (!is_chosen[*name++] || op->end_ns <= covered)
            continue;
        add_op(&list, op, op->name + strlen(prefix));
        covered = op->end_ns;
    }
    return list;
}

/* Some captures have an optimizer's steps only as marked ranges. */
static struct op_list optimizer_steps(const struct adv_check *check)
{
    static const char prefix[] = "Optimizer.step#";
    struct op_list list = list_ops(check, prefix);
    if (list.ops.count)
        return list;
    CA_EACH (marker, marker, check->rank) {
        if (!ca_starts_with(marker->message, prefix))
            continue;
        struct framework_op op = {marker->start_ns, marker->end_ns, .parent = CA_NULL32};
        add_op(&list, ca_copy(check->arena, &op, sizeof op), marker->message + strlen(prefix));
    }
    return list;
}

static void find_sites(const struct adv_check *check, struct op_list *list,
                       const struct ca_pattern *pattern, struct ca_map *sites, ca_intervals *spans)
{
    const char *names = ca_buffer_text(&list->names);
    struct ca_text match;
    for (size_t next = 0; next < list->ops.count;) {
        size_t offset = (size_t)list->offsets.items[next];
        if (!ca_pattern_capture(pattern, (struct ca_text){names + offset, list->names.len - offset},
                                &match, 1))
            return;
        int64_t from = match.ptr - names, to = from + (int64_t)match.len;
        while (next + 1 < list->ops.count && list->offsets.items[next + 1] <= from)
            next++;
        const struct framework_op *first = list->ops.items[next++];
        while (next < list->ops.count && list->offsets.items[next] < to)
            next++;
        if (!match.len)
            continue;
        ca_ns end = list->ops.items[next - 1]->end_ns;
        const char *stack = adv_user_stack(check, first);
        struct call_site *site = ca_map_put(sites, CA_KEY(ca_intern(check->job, stack)));
        *site = (struct call_site){stack, site->count + 1, site->time + end - first->start_ns};
        ca_add_interval(check->arena, spans, first->start_ns, end);
    }
}

static void look_for(struct adv_check *check, const struct adv_rule *api, struct op_list lists[2])
{
    struct ca_map sites = CA_MAP(check->arena, struct call_site);
    ca_intervals spans = {0};
    for (size_t i = 0; i < 2; i++)
        find_sites(check, &lists[i], adv_pattern(api, "sequence"), &sites, &spans);
    struct adv_grid grid =
        adv_grid(check->arena, "Affinity API|Code stacks|Stack called counts|host time(us)");
    struct call_site all = {0};
    CA_MAP_EACH (struct call_site, site, &sites) {
        ADV_ROW(&grid, text_cell(api->id), text_cell(site->stack), whole_cell(site->count),
                us_cell(site->time));
        all.count += site->count;
        all.time += site->time;
    }
    if (!all.count)
        return;
    adv_sort_by(&grid, "Stack called counts");
    const char *stack = adv_row(&grid, 0)[1].text;
    const char *place =
        stack ? ca_text_copy(check->arena, (struct ca_text){stack, strcspn(stack, ";\n")}) : "";
    ADV_REPORT(check, .variant = api->id,
               .evidence = ADV_WORDS(check, "evidence", {"api", api->id},
                                     {"count", .whole = all.count}, {"time", .whole = all.time}),
               .advice = ADV_WORDS(check, stack ? "advice" : "no_stack_advice", {"api", api->id},
                                   {"place", place}),
               .grid = &grid, .host_spans = &spans);
}

void adv_check_affinity(struct adv_check *check)
{
    int version = adv_choice(ADV_CANN_VERSIONS, check->settings->cann_version);
    struct op_list lists[] = {list_ops(check, "aten::"), optimizer_steps(check)};
    if (!lists[0].ops.count && !lists[1].ops.count)
        adv_skip(check, "no_framework_op");
    else if (version == 0 && !ca_same_text(ca_option_text(check->job, "torch_version"), "1.11.0"))
        adv_skip(check, "no_such_versions");
    CA_FOR (api, &check->settings->rules.sections[ADV_APIS])
        if (!check->skipped && adv_is_enabled(api) &&
            adv_choice(ADV_CANN_VERSIONS, adv_text(api, "since")) <= version)
            look_for(check, api, lists);
}
