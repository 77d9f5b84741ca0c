#include "engine/rank_cache.h"

#include "base/log.h"
#include "base/paging.h"
#include "base/threads.h"
#include "engine/rank_status.h"

struct entry {
    struct ca_arena arena;
    struct ca_rank_status status;
    struct ca_rank_data *data;
    struct ca_needs held;
    bool is_loaded, was_counted;
    size_t users, last_use, size;
};

struct cache {
    struct ca_rank_supply supply;
    struct ca_rank_tally tally;
    struct ca_load_request request;
    struct entry *entries;
    CA_VEC(struct entry *) batch;
    size_t entry_count, counted, clock, size;
    sqlite3 *db;
};

static void load_entry(void *context, size_t item, size_t thread)
{
    struct cache *cache = context;
    struct entry *entry = cache->batch.items[item];
    (void)thread;
    bool is_paged = ca_page_if_large(cache->tally.input, entry->status.source);
    entry->data = ca_read_rank(cache->tally.input, &cache->request, &entry->arena, &entry->arena,
                               &entry->status);
    if (is_paged)
        ca_end_paging();
    for (size_t i = 0; entry->data && i < CA_SCHEMA_SIZE; i++)
        entry->size += entry->data->tables[i].capacity * ca_schema[i]->row_size;
    entry->size += 256 << 10; /* its strings and the arena's own blocks */
}

static void evict(struct cache *cache, struct entry *entry)
{
    ca_arena_free(&entry->arena);
    cache->size -= entry->size;
    entry->size = 0;
    entry->is_loaded = false;
}

/* The most recent goes first: a scan that does not fit then still finds its first ranks again. */
static void make_room(struct cache *cache, size_t wanted)
{
    while (cache->size + wanted > ca_memory_for_ranks(cache->tally.input->resources)) {
        struct entry *victim = NULL;
        for (struct entry *entry = cache->entries; entry < cache->entries + cache->entry_count;
             entry++)
            if (entry->is_loaded && !entry->users &&
                (!victim || entry->last_use > victim->last_use))
                victim = entry;
        if (!victim)
            return;
        evict(cache, victim);
    }
}

static bool is_current(const struct cache *cache, const struct entry *entry)
{
    const uint64_t *needed = cache->supply.needs.columns;
    return entry->is_loaded &&
           (entry->users || memcmp(entry->held.columns, needed, sizeof entry->held.columns) == 0);
}

static void choose_batch(struct cache *cache, size_t position, size_t end)
{
    struct ca_input *input = cache->tally.input;
    size_t wanted = 0;
    cache->batch.count = 0;
    for (struct entry *entry = cache->entries + position; entry < cache->entries + end; entry++) {
        size_t estimate = ca_memory_to_read(entry->status.source);
        if (is_current(cache, entry) || cache->batch.count == 4 * input->resources->jobs ||
            (cache->batch.count && wanted + estimate > ca_memory_for_ranks(input->resources)))
            break;
        if (entry->is_loaded)
            evict(cache, entry);
        wanted += estimate;
        CA_PUSH(input->arena, &cache->batch, entry);
    }
    make_room(cache, wanted);
}

static bool load_batch(struct cache *cache, struct ca_error *err)
{
    struct ca_input *input = cache->tally.input;
    cache->request.needs = cache->supply.needs;
    if (CA_KNOWN(cache->request.step))
        ca_need_steps(&cache->request.needs);
    cache->request.threads = input->resources->jobs / CA_MAX(cache->batch.count, 1);
    ca_parallel_for(input->resources->jobs, cache->batch.count, load_entry, cache);
    size_t counted_before = cache->counted;
    CA_FOR (each, &cache->batch) {
        struct entry *entry = *each;
        entry->is_loaded = true;
        entry->held = cache->supply.needs;
        cache->size += entry->size;
        if (entry->was_counted)
            CA_FOR (issue, &entry->status.issues.list)
                ca_log_issue(input->issues, issue);
        else
            ca_tally_rank(&cache->tally, &entry->status);
        cache->counted += !entry->was_counted && !entry->status.source->is_log;
        entry->was_counted = true;
    }
    bool saw_the_last = cache->counted > counted_before && cache->counted == cache->supply.count;
    bool ok = !saw_the_last || input->was_read || ca_finish_tally(&cache->tally, err);
    ca_print_issues(input->issues);
    return ok;
}

static bool acquire(void *context, size_t position, size_t end, struct ca_rank_data **rank,
                    struct ca_error *err)
{
    struct cache *cache = context;
    struct entry *entry = &cache->entries[position];
    *rank = NULL;
    if (!is_current(cache, entry)) {
        choose_batch(cache, position, end);
        if (!load_batch(cache, err))
            return false;
    }
    entry->last_use = ++cache->clock;
    entry->users += entry->data != NULL;
    *rank = entry->data;
    return true;
}

static void release(void *context, size_t position)
{
    ((struct cache *)context)->entries[position].users--;
}

static void close_cache(void *object)
{
    struct cache *cache = object;
    sqlite3_close(cache->db);
    for (size_t i = 0; i < cache->entry_count; i++)
        ca_arena_free(&cache->entries[i].arena);
}

sqlite3 *ca_open_sql_over(struct ca_arena *arena, struct ca_input *input,
                          const struct ca_revision *revision)
{
    struct cache *cache = CA_NEW(arena, struct cache, 1);
    *cache = (struct cache){
        .supply = {cache, input->info.ranks, input->sources.count, input->logs.count,
                   .acquire = acquire, .release = release},
        .tally = ca_new_tally(input),
        .request = ca_load_request_for(input),
        .entry_count = input->sources.count + input->logs.count,
        .entries = CA_NEW(arena, struct entry, input->sources.count + input->logs.count),
    };
    for (size_t i = 0; i < input->sources.count; i++)
        cache->entries[i].status.source = &input->sources.items[i];
    for (size_t i = 0; i < input->logs.count; i++)
        cache->entries[input->sources.count + i].status.source = &input->logs.items[i];
    cache->request.revision = revision;
    cache->db = ca_sql_open(&cache->supply);
    ca_arena_defer(arena, close_cache, cache);
    return cache->db;
}
