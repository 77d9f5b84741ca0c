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

ca_str ca_pool_string(struct ca_engine *engine, struct ca_worker *worker, const char *text)
{
    if (!text)
        return NULL;
    /* The same address may hold another text by now, hence the comparison. */
    struct ca_cached_string *cached =
        &worker->strings[ca_mix(0, (uintptr_t)text) % CA_STRING_CACHE_SIZE];
    if (cached->given == text && (cached->kept == text || strcmp(cached->kept, text) == 0))
        return cached->kept;
    struct ca_text whole = ca_text_of(text);
    struct shard *shard =
        &engine->strings->shards[(ca_hash_bytes(text, whole.len) >> 32) % SHARD_COUNT];
    pthread_mutex_lock(&shard->lock);
    *cached = (struct ca_cached_string){text, ca_strings_add(&shard->strings, whole)};
    pthread_mutex_unlock(&shard->lock);
    return cached->kept;
}

ca_str ca_intern(struct ca_job *job, const char *text)
{
    return ca_pool_string(job->engine, job->worker, text);
}
