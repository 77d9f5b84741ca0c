#include "monitor/window.h"

#include <clusteran/stats.h>

enum symptom { SLOW_KERNELS, SLOW_COLLECTIVES, SLOW_HOST, FEWER_CALLS, SYMPTOM_COUNT };

struct evidence {
    ca_i32_vec ranks; /* on which it was flagged */
    const struct ca_operator_window *worst;
    bool is_new;
};

static enum symptom symptom_of(const struct ca_operator_window *result)
{
    if (result->kind == CA_MONITOR_KERNEL)
        return SLOW_KERNELS;
    if (result->kind == CA_MONITOR_COMMUNICATION)
        return SLOW_COLLECTIVES;
    return result->kind == CA_MONITOR_OTHER ? FEWER_CALLS : SLOW_HOST;
}

static ca_i32_vec without(struct ca_arena *arena, const ca_i32_vec *all, const ca_i32_vec *some)
{
    ca_i32_vec rest = {0};
    size_t at = 0;
    CA_FOR (rank, all) {
        while (at < some->count && some->items[at] < *rank)
            at++;
        if (at == some->count || some->items[at] != *rank)
            CA_PUSH(arena, &rest, *rank);
    }
    return rest;
}

static const char *named(struct ca_arena *arena, const ca_i32_vec *ranks)
{
    return ranks->count == 1 && ranks->items[0] < 0
               ? "a process without a rank"
               : ca_name_ranks(arena, ranks->items, ranks->count);
}

static void blame_kernels(struct ca_arena *arena, struct ca_blame *blame, const ca_i32_vec *all,
                          const ca_i32_vec *waiting)
{
    bool is_everywhere = all->count > 1 && blame->ranks.count == all->count;
    ca_i32_vec peers = without(arena, waiting, &blame->ranks);
    blame->cause = is_everywhere ? "all_ranks" : "rank";
    blame->sentence =
        is_everywhere
            ? "kernels are slower on all ranks: suspect the workload, or what the devices share"
            : ca_format(arena, "kernels are slower on %s%s%s", named(arena, &blame->ranks),
                        peers.count ? ", and collectives wait for that on " : "",
                        peers.count ? named(arena, &peers) : "");
}

/* The member that comes last to a collective is the one that does not wait in it. */
static void blame_collectives(struct ca_arena *arena, struct ca_blame *blame, const ca_i32_vec *all)
{
    ca_i32_vec unhurt = without(arena, all, &blame->ranks);
    const char *slow = named(arena, &blame->ranks);
    if (unhurt.count && unhurt.count <= blame->ranks.count) {
        blame->cause = "late_rank";
        blame->ranks = unhurt;
        blame->sentence = ca_format(
            arena, "collectives are slower on %s, but not on %s, which may be late to them", slow,
            named(arena, &unhurt));
        return;
    }
    blame->cause = "network";
    blame->sentence = ca_format(arena, "collectives are slower on %s: suspect the network%s",
                                unhurt.count || all->count == 1 ? slow : "all ranks",
                                unhurt.count || all->count == 1 ? ", or a late peer" : "");
}

static void gather(struct ca_window *window, struct evidence *symptoms, ca_i32_vec *all)
{
    CA_FOR (result, &window->results) {
        if (!all->count || all->items[all->count - 1] != result->rank)
            CA_PUSH(&window->arena, all, result->rank);
        if (result->verdict != CA_ALERT && result->verdict != CA_STILL_SLOW)
            continue;
        struct evidence *evidence = &symptoms[symptom_of(result)];
        CA_PUSH(&window->arena, &evidence->ranks, result->rank);
        evidence->is_new |= result->verdict == CA_ALERT;
        if (!evidence->worst || result->lost_ns > evidence->worst->lost_ns)
            evidence->worst = result;
    }
    all->count = ca_unique_i32(all->items, all->count);
    for (struct evidence *evidence = symptoms; evidence < symptoms + SYMPTOM_COUNT; evidence++)
        evidence->ranks.count = ca_unique_i32(evidence->ranks.items, evidence->ranks.count);
}

/* Each symptom causes those after it, so the first that shows is the one to explain. */
struct ca_blame ca_assign_blame(struct ca_window *window)
{
    struct ca_arena *arena = &window->arena;
    struct evidence symptoms[SYMPTOM_COUNT] = {0};
    ca_i32_vec all = {0};
    gather(window, symptoms, &all);
    enum symptom first = 0;
    while (first < SYMPTOM_COUNT && !symptoms[first].worst)
        first++;
    if (first == SYMPTOM_COUNT)
        return (struct ca_blame){0};
    struct ca_blame blame = {symptoms[first].worst, symptoms[first].is_new, "host",
                             symptoms[first].ranks};
    if (first == SLOW_KERNELS)
        blame_kernels(arena, &blame, &all, &symptoms[SLOW_COLLECTIVES].ranks);
    else if (first == SLOW_COLLECTIVES)
        blame_collectives(arena, &blame, &all);
    else
        blame.sentence =
            ca_format(arena, "%s on %s: suspect the host or the input",
                      first == SLOW_HOST ? "calls or ranges are slower, but not kernels,"
                                         : "fewer kernels run, at unchanged durations,",
                      named(arena, &blame.ranks));
    return blame;
}
