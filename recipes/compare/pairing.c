/* Chooses the operators to compare, and pairs them. */
#include "compare/align.h"
#include "compare/operators.h"

struct pairing {
    const struct comparison *both;
    const struct compare_trace *traces;
    struct ca_map names[COMPARE_SIDES]; /* all that a run calls, after renaming */
    struct ca_map shapes;               /* from a profiler's spelling to the common one */
    struct ca_map keys;                 /* numbers each name with its shapes */
    CA_VEC(struct compare_unit) units;  /* a token's id is its position here */
};

static ca_str pairing_name(const struct pairing *pairing, ca_str name)
{
    const ca_str *renamed = ca_map_get(&pairing->both->settings.renames, CA_KEY(name));
    return renamed ? *renamed : name;
}

/* Both "[[2, 3], [4]]" and "2,3;\r\n4" become "2,3;4". */
static ca_str common_shapes(struct pairing *pairing, ca_str shapes)
{
    ca_str *common = ca_map_put(&pairing->shapes, CA_KEY(shapes));
    if (!pairing->shapes.added)
        return *common;
    struct ca_buffer text = {.arena = pairing->both->arena};
    for (const char *at = ca_or(shapes, ""); *at; at++) {
        if (ca_is_digit(*at) || *at == ';' || *at == '-')
            ca_put_char(&text, *at);
        else if (*at == ',')
            ca_put_char(&text, at > shapes && at[-1] == ']' ? ';' : ',');
    }
    return *common = ca_intern(pairing->both->job, ca_buffer_text(&text));
}

static void add_unit(struct pairing *pairing, compare_tokens *tokens, struct compare_unit unit)
{
    ca_str shapes = pairing->both->settings.by_input_shape
                        ? common_shapes(pairing, unit.call->input_shapes)
                        : NULL;
    uint64_t *key = ca_map_put(&pairing->keys, CA_KEY(pairing_name(pairing, unit.name), shapes));
    if (pairing->keys.added)
        *key = pairing->keys.values.count;
    CA_PUSH(pairing->both->arena, tokens,
            (struct compare_token){*key, (int32_t)pairing->units.count, unit.call->step,
                                   unit.call->is_backward});
    CA_PUSH(pairing->both->arena, &pairing->units, unit);
}

static void add_subtree(struct pairing *pairing, compare_tokens *tokens,
                        const struct compare_trace *trace, size_t at)
{
    const struct compare_call *call = &trace->calls[at];
    add_unit(pairing, tokens, (struct compare_unit){call, call->name, at, (size_t)call->after});
}

/* What a call launched itself must not be lost when its children take its place. */
static void add_own_work(struct pairing *pairing, compare_tokens *tokens,
                         const struct compare_trace *trace, size_t at)
{
    const struct compare_call *call = &trace->calls[at];
    if (trace->first_work[at] == trace->first_work[at + 1] &&
        trace->first_block[at] == trace->first_block[at + 1])
        return;
    const char *name = ca_format(pairing->both->arena, "%s (self)",
                                 compare_is_step(call) ? "ProfilerStep" : call->name);
    add_unit(pairing, tokens,
             (struct compare_unit){call, ca_intern(pairing->both->job, name), at, at + 1});
}

/*
 * A wrapper is an annotation that only one run has, around calls that both have. Without details
 * nothing is paired, so it gives way only if it would swallow most of the run.
 */
static bool *find_wrappers(const struct pairing *pairing, enum compare_side side)
{
    const struct compare_trace *trace = &pairing->traces[side];
    bool *wraps = CA_NEW(pairing->both->arena, bool, trace->call_count);
    for (size_t i = trace->call_count; i--;) {
        const struct compare_call *call = &trace->calls[i];
        bool is_common =
            ca_map_get(&pairing->names[!side], CA_KEY(pairing_name(pairing, call->name)));
        bool swallows = 2 * ((size_t)call->after - i) > trace->call_count;
        wraps[i] = wraps[i] && !is_common && !ca_contains(call->name, "::") &&
                   (pairing->both->settings.has_details || swallows);
        if (call->parent != COMPARE_NONE)
            wraps[call->parent] |= is_common || wraps[i];
    }
    return wraps;
}

static compare_tokens top_level_of(struct pairing *pairing, enum compare_side side)
{
    const struct compare_trace *trace = &pairing->traces[side];
    const bool *wraps = find_wrappers(pairing, side);
    compare_tokens tokens = {0};
    for (size_t at = 0; at < trace->call_count;) {
        if (wraps[at] || compare_is_step(&trace->calls[at])) {
            add_own_work(pairing, &tokens, trace, at++);
        } else {
            add_subtree(pairing, &tokens, trace, at);
            at = (size_t)trace->calls[at].after;
        }
    }
    return tokens;
}

static bool must_split(const struct pairing *pairing, const struct compare_couple *couple)
{
    const struct compare_settings *settings = &pairing->both->settings;
    bool is_large = false;
    if (!CA_KNOWN(settings->most_kernels) || !settings->has_details)
        return false;
    COMPARE_EACH_SIDE (side) {
        const struct compare_unit *unit = &couple->sides[side];
        const struct compare_trace *trace = &pairing->traces[side];
        if (unit->after - unit->first < 2)
            return false;
        struct compare_load load = {0};
        for (size_t i = trace->first_work[unit->first];
             i < trace->first_work[unit->after] && !is_large; i++) {
            compare_add_work(&load, &trace->work[i]);
            is_large = load.kernels > settings->most_kernels;
        }
    }
    return is_large;
}

static compare_matches pair_children(struct pairing *pairing, const struct compare_couple *couple)
{
    compare_tokens children[COMPARE_SIDES] = {0};
    COMPARE_EACH_SIDE (side) {
        const struct compare_unit *unit = &couple->sides[side];
        const struct compare_trace *trace = &pairing->traces[side];
        add_own_work(pairing, &children[side], trace, unit->first);
        for (size_t at = unit->first + 1; at < unit->after; at = (size_t)trace->calls[at].after)
            add_subtree(pairing, &children[side], trace, at);
    }
    return compare_align(pairing->both->arena, children);
}

static void push_reversed(struct ca_arena *arena, compare_matches *stack, compare_matches matches)
{
    for (size_t i = matches.count; i--;)
        CA_PUSH(arena, stack, matches.items[i]);
}

compare_couples compare_pair_operators(const struct comparison *both,
                                       const struct compare_trace traces[COMPARE_SIDES])
{
    struct ca_arena *arena = both->arena;
    struct pairing pairing = {both,
                              traces,
                              {CA_MAP(arena, bool), CA_MAP(arena, bool)},
                              CA_MAP(arena, ca_str),
                              CA_MAP(arena, uint64_t)};
    COMPARE_EACH_SIDE (side)
        for (size_t i = 0; i < traces[side].call_count; i++)
            ca_map_put(&pairing.names[side],
                       CA_KEY(pairing_name(&pairing, traces[side].calls[i].name)));
    compare_tokens tops[COMPARE_SIDES];
    COMPARE_EACH_SIDE (side)
        tops[side] = top_level_of(&pairing, side);
    compare_matches pending = {0};
    compare_couples couples = {0};
    push_reversed(arena, &pending, compare_align(arena, tops));
    while (pending.count) {
        struct compare_match match = pending.items[--pending.count];
        struct compare_couple couple = {0};
        COMPARE_EACH_SIDE (side)
            if (match.ids[side] >= 0 && pairing.units.items)
                couple.sides[side] = pairing.units.items[match.ids[side]];
        if (must_split(&pairing, &couple))
            push_reversed(arena, &pending, pair_children(&pairing, &couple));
        else
            CA_PUSH(arena, &couples, couple);
    }
    return couples;
}
