#include "read/discover/scouts.h"

#include "base/arena.h"
#include "base/threads.h"

struct scout {
    struct ca_arena *arena;
    ca_sources sources; /* room that each look uses again */
};

struct ca_scouts {
    struct scout *each;
    size_t count;
};

struct ca_scouts *ca_scouts_new(struct ca_arena *arena, size_t threads)
{
    struct ca_scouts *scouts = CA_NEW(arena, struct ca_scouts, 1);
    *scouts = (struct ca_scouts){CA_NEW(arena, struct scout, threads), threads};
    for (size_t i = 0; i < threads; i++)
        scouts->each[i].arena = ca_child_arena(arena);
    return scouts;
}

struct outing {
    struct ca_scouts *scouts;
    const ca_str_vec *paths;
    ca_look_fn *look;
    struct ca_finding *findings;
};

static void look_at(void *context, size_t item, size_t thread)
{
    const struct outing *outing = context;
    struct scout *scout = &outing->scouts->each[thread];
    struct ca_finding *finding = &outing->findings[item];
    struct ca_error err;
    struct ca_search search = {scout->arena, .sources = scout->sources, .issues = &finding->issues,
                               .err = &err};
    finding->issues = (struct ca_issues){scout->arena, CA_NULL32};
    finding->is_taken = outing->look(&search, outing->paths->items[item]);
    size_t count = search.sources.count;
    finding->sources =
        (ca_sources){ca_copy(scout->arena, search.sources.items, count * sizeof(struct ca_source)),
                     count, count};
    finding->refusal = search.refused ? ca_copy(scout->arena, &err, sizeof err) : NULL;
    scout->sources = search.sources;
    scout->sources.count = 0;
}

const struct ca_finding *ca_scout(struct ca_scouts *scouts, struct ca_arena *arena,
                                  const ca_str_vec *paths, ca_look_fn *look)
{
    struct outing outing = {scouts, paths, look, CA_NEW(arena, struct ca_finding, paths->count)};
    ca_parallel_for(scouts->count, paths->count, look_at, &outing);
    return outing.findings;
}

void ca_adopt_finding(struct ca_search *search, const struct ca_finding *finding)
{
    CA_FOR (source, &finding->sources)
        CA_PUSH(search->arena, &search->sources, *source);
    CA_FOR (issue, &finding->issues.list)
        CA_PUSH(search->issues->arena, &search->issues->list, *issue);
    if (finding->refusal && !search->refused)
        *search->err = *finding->refusal;
    search->refused |= finding->refusal != NULL;
}
