#include "read/discover/parallel.h"

#include "base/arena.h"
#include "base/threads.h"

struct searcher {
    struct ca_arena *arena;
    ca_sources sources; /* room that each look uses again */
};

struct ca_searchers {
    struct searcher *each;
    size_t count;
    bool only_glances;
};

struct ca_searchers *ca_searchers_new(const struct ca_search *search, size_t threads)
{
    struct ca_arena *arena = search->arena;
    struct ca_searchers *searchers = CA_NEW(arena, struct ca_searchers, 1);
    *searchers = (struct ca_searchers){CA_NEW(arena, struct searcher, threads), threads,
                                       search->only_glances};
    for (size_t i = 0; i < threads; i++)
        searchers->each[i].arena = ca_child_arena(arena);
    return searchers;
}

struct batch {
    struct ca_searchers *searchers;
    const ca_str_vec *paths;
    ca_look_fn *look;
    struct ca_look_result *results;
};

static void look_at(void *context, size_t item, size_t thread)
{
    const struct batch *batch = context;
    struct searcher *searcher = &batch->searchers->each[thread];
    struct ca_look_result *result = &batch->results[item];
    struct ca_error err;
    struct ca_search search = {searcher->arena, .sources = searcher->sources,
                               .issues = &result->issues, .err = &err,
                               .only_glances = batch->searchers->only_glances};
    result->issues = (struct ca_issues){searcher->arena, CA_NULL32};
    result->is_taken = batch->look(&search, batch->paths->items[item]);
    size_t count = search.sources.count;
    result->sources = (ca_sources){
        ca_copy(searcher->arena, search.sources.items, count * sizeof(struct ca_source)), count,
        count};
    result->refusal = search.refused ? ca_copy(searcher->arena, &err, sizeof err) : NULL;
    searcher->sources = search.sources;
    searcher->sources.count = 0;
}

const struct ca_look_result *ca_look_at_each(struct ca_searchers *searchers, struct ca_arena *arena,
                                             const ca_str_vec *paths, ca_look_fn *look)
{
    struct batch batch = {searchers, paths, look,
                          CA_NEW(arena, struct ca_look_result, paths->count)};
    ca_parallel_for(searchers->count, paths->count, look_at, &batch);
    return batch.results;
}

void ca_merge_result(struct ca_search *search, const struct ca_look_result *result)
{
    CA_FOR (source, &result->sources)
        CA_PUSH(search->arena, &search->sources, *source);
    CA_FOR (issue, &result->issues.list)
        CA_PUSH(search->issues->arena, &search->issues->list, *issue);
    if (result->refusal && !search->refused)
        *search->err = *result->refusal;
    search->refused |= result->refusal != NULL;
}
