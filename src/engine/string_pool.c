/* The strings of emitted rows. A cache in each worker spares nearly all hashing and locking. */
#include "base/hash.h"
#include "engine/engine.h"

enum { SHARD_COUNT = 16 };

struct ca_string_pool {
    struct shard {
        pthread_mutex_t lock;
        struct ca_arena arena;
        struct ca_strings strings;
    } shards[SHARD_COUNT];
};

static void release(void *object)
{
    struct ca_string_pool *pool = object;
    for (size_t i = 0; i < SHARD_COUNT; i++)
        ca_arena_free(&pool->shards[i].arena);
}

struct ca_string_pool *ca_string_pool_new(struct ca_arena *arena)
{
    struct ca_string_pool *pool = CA_NEW(arena, struct ca_string_pool, 1);
    for (size_t i = 0; i < SHARD_COUNT; i++) {
        pthread_mutex_init(&pool->shards[i].lock, NULL);
        pool->shards[i].strings.arena = &pool->shards[i].arena;
    }
    ca_arena_defer(arena, release, pool);
    return pool;
}

/* Each rank has its own copy of the same names, so a worker also remembers them by content. */
static ca_str pool_by_content(struct ca_engine *engine, struct ca_worker *worker, const char *text)
{
    struct ca_text whole = ca_text_of(text);
    uint64_t hash = ca_hash_bytes(text, whole.len);
    struct ca_hashed_string *known = &worker->by_content[hash % CA_COUNT(worker->by_content)];
    if (known->kept && known->hash == hash && strcmp(known->kept, text) == 0)
        return known->kept;
    struct shard *shard = &engine->strings->shards[(hash >> 32) % SHARD_COUNT];
    pthread_mutex_lock(&shard->lock);
    *known = (struct ca_hashed_string){hash, ca_strings_add(&shard->strings, whole)};
    pthread_mutex_unlock(&shard->lock);
    return known->kept;
}

ca_str ca_pool_string(struct ca_engine *engine, struct ca_worker *worker, const char *text)
{
    if (!text)
        return NULL;
    /* The same address may hold another text by now, hence the comparison. */
    struct ca_cached_string *cached =
        &worker->by_address[ca_mix(0, (uintptr_t)text) % CA_COUNT(worker->by_address)];
    if (cached->given != text || (cached->kept != text && strcmp(cached->kept, text) != 0))
        *cached = (struct ca_cached_string){text, pool_by_content(engine, worker, text)};
    return cached->kept;
}

ca_str ca_intern(struct ca_job *job, const char *text)
{
    return ca_pool_string(job->engine, job->worker, text);
}
