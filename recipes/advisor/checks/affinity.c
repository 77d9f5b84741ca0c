/* Runs of PyTorch operators, and optimizers, for which torch_npu has one fused call. */
#include "advisor/check.h"

/* Outermost operators in order, and their names as "<a><b>...". */
struct script {
    CA_VEC(const struct framework_op *) ops;
    struct ca_buffer names;
    ca_i64_vec offsets;
};

struct site {
    const char *stack;
    int64_t count;
    ca_ns time;
};

static void add_op(struct script *script, const struct framework_op *op, const char *name)
{
    struct ca_arena *arena = script->names.arena;
    CA_PUSH(arena, &script->ops, op);
    CA_PUSH(arena, &script->offsets, (int64_t)script->names.len);
    ca_put_char(&script->names, '<');
    ca_put_bytes(&script->names, name, strcspn(name, "<>"));
    ca_put_char(&script->names, '>');
}

static struct script script_of(const struct adv_check *check, const char *prefix)
{
    struct script script = {.names = {.arena = check->arena}};
    ca_ns covered = INT64_MIN;
    CA_EACH (framework_op, op, check->rank) {
        if (op->end_ns <= covered || !ca_starts_with(op->name, prefix))
            continue;
        add_op(&script, op, op->name + strlen(prefix));
        covered = op->end_ns;
    }
    return script;
}

/* Some captures have an optimizer's steps only as marked ranges. */
static struct script optimizer_steps(const struct adv_check *check)
{
    static const char prefix[] = "Optimizer.step#";
    struct script script = script_of(check, prefix);
    if (script.ops.count)
        return script;
    CA_EACH (marker, marker, check->rank) {
        if (!ca_starts_with(marker->message, prefix))
            continue;
        struct framework_op op = {marker->start_ns, marker->end_ns, .parent = CA_NULL32};
        add_op(&script, ca_copy(check->arena, &op, sizeof op), marker->message + strlen(prefix));
    }
    return script;
}

static void find_sites(const struct adv_check *check, struct script *script,
                       const struct ca_pattern *pattern, struct ca_map *sites, ca_intervals *spans)
{
    const char *names = ca_buffer_text(&script->names);
    struct ca_text match;
    for (size_t next = 0; next < script->ops.count;) {
        size_t offset = (size_t)script->offsets.items[next];
        if (!ca_pattern_capture(
                pattern, (struct ca_text){names + offset, script->names.len - offset}, &match, 1))
            return;
        int64_t from = match.ptr - names, to = from + (int64_t)match.len;
        while (next + 1 < script->ops.count && script->offsets.items[next + 1] <= from)
            next++;
        const struct framework_op *first = script->ops.items[next++];
        while (next < script->ops.count && script->offsets.items[next] < to)
            next++;
        if (!match.len)
            continue;
        ca_ns end = script->ops.items[next - 1]->end_ns;
        const char *stack = adv_user_stack(check, first);
        struct site *site = ca_map_put(sites, CA_KEY(ca_intern(check->job, stack)));
        *site = (struct site){stack, site->count + 1, site->time + end - first->start_ns};
        ca_add_interval(check->arena, spans, first->start_ns, end);
    }
}

static void look_for(struct adv_check *check, const struct adv_rule *api, struct script scripts[2])
{
    struct ca_map sites = CA_MAP(check->arena, struct site);
    ca_intervals spans = {0};
    for (size_t i = 0; i < 2; i++)
        find_sites(check, &scripts[i], adv_pattern(api, "sequence"), &sites, &spans);
    struct adv_grid grid =
        adv_grid(check->arena, "Affinity API|Code stacks|Stack called counts|host time(us)");
    struct site all = {0};
    CA_MAP_EACH (struct site, site, &sites) {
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
               .grid = &grid, .gain = ADV_GAIN(adv_idle_during(check, &spans)));
}

void adv_check_affinity(struct adv_check *check)
{
    int version = adv_choice(ADV_CANN_VERSIONS, check->settings->cann_version);
    struct script scripts[] = {script_of(check, "aten::"), optimizer_steps(check)};
    if (!scripts[0].ops.count && !scripts[1].ops.count)
        adv_skip(check, "no_framework_op");
    else if (version == 0 && !ca_same_text(ca_option_text(check->job, "torch_version"), "1.11.0"))
        adv_skip(check, "no_such_versions");
    CA_FOR (api, &check->settings->rules.sections[ADV_APIS])
        if (!check->skipped && adv_is_enabled(api) &&
            adv_choice(ADV_CANN_VERSIONS, adv_text(api, "since")) <= version)
            look_for(check, api, scripts);
}
