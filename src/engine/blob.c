/* Bytes that recipes keep between stages, and exact statistics over runs of values kept so. */
#include "base/log.h"
#include "engine/engine.h"

static const uint64_t ON_DISK = (uint64_t)1 << 63;

struct ca_blob ca_blob_save(struct ca_job *job, const void *data, size_t size)
{
    struct ca_spill *spill = &job->engine->spill;
    if (!size || ca_spill_claim(spill, size))
        return (struct ca_blob){(uintptr_t)ca_copy(&job->worker->blobs, data, size), size};
    return (struct ca_blob){ca_spill_write(spill, data, size) | ON_DISK, size};
}

static const char *in_memory(struct ca_blob blob)
{
    return (const char *)(uintptr_t)blob.place; // NOLINT(performance-no-int-to-ptr)
}

void ca_blob_read(struct ca_job *job, struct ca_blob blob, size_t offset, size_t size, void *out)
{
    if (offset > blob.size || size > blob.size - offset)
        ca_bug("%s reads past the end of a blob", job->instance->recipe->name);
    if (blob.place & ON_DISK)
        ca_spill_read(&job->engine->spill, (blob.place ^ ON_DISK) + offset, out, size);
    else if (size)
        memcpy(out, in_memory(blob) + offset, size);
}

static const void *load_into(struct ca_job *job, struct ca_blob blob, struct ca_buffer *buffer)
{
    if (!(blob.place & ON_DISK))
        return in_memory(blob);
    char *bytes = ca_buffer_room(buffer, blob.size);
    ca_blob_read(job, blob, 0, blob.size, bytes);
    return bytes;
}

const void *ca_blob_load(struct ca_job *job, struct ca_blob blob)
{
    return load_into(job, blob, &(struct ca_buffer){.arena = ca_scratch(job)});
}

/* Each quartile lies between two values, so six are sought. */
enum { TARGET_COUNT = 6, PIVOT_COUNT = 15, FEW_VALUES = 1 << 14, SHORT_RUN = 128 };

struct pool {
    struct ca_job *job;
    struct ca_rows rows;
    const struct ca_column *column;
    struct ca_buffer buffer; /* holds one spilled run at a time */
};

static struct ca_blob blob_at(const struct pool *pool, size_t row)
{
    return CA_CONST_FIELD(struct ca_blob, pool->column, ca_row(pool->rows, row));
}

static const int64_t *run_at(struct pool *pool, size_t row, size_t *count)
{
    *count = blob_at(pool, row).size / sizeof(int64_t);
    return load_into(pool->job, blob_at(pool, row), &pool->buffer);
}

/* Merges each run's sum of squares with what came before (Chan, Golub and LeVeque). */
static struct ca_stats moments(struct pool *pool)
{
    struct ca_stats all = {.min = INT64_MAX, .max = INT64_MIN};
    for (size_t row = 0, count; row < pool->rows.count; row++) {
        const int64_t *values = run_at(pool, row, &count);
        if (!count)
            continue;
        int64_t sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += values[i];
        double mean = (double)sum / (double)count, squares = 0, shift = mean - all.mean;
        for (size_t i = 0; i < count; i++)
            squares += ((double)values[i] - mean) * ((double)values[i] - mean);
        all.squares += squares + shift * shift * (double)all.count * (double)count /
                                     ((double)all.count + (double)count);
        all.count += (int64_t)count;
        all.sum += sum;
        all.mean = (double)all.sum / (double)all.count;
        all.min = CA_MIN(all.min, values[0]);
        all.max = CA_MAX(all.max, values[count - 1]);
    }
    return all;
}

/* The value at a position of the merged runs lies in [low, high]. */
struct target {
    size_t position;
    int64_t low, high;
    size_t at_most[PIVOT_COUNT]; /* values up to each pivot */
};

static int64_t pivot_of(const struct target *target, size_t pivot)
{
    uint64_t span = (uint64_t)target->high - (uint64_t)target->low,
             step = span / (PIVOT_COUNT + 1) + 1;
    return (int64_t)((uint64_t)target->low + CA_MIN(step * (pivot + 1) - 1, span));
}

static size_t count_at_most(const int64_t *values, size_t count, int64_t limit)
{
    const int64_t *base = values;
    for (; count > 1; count -= count / 2)
        base += base[count / 2] <= limit ? count / 2 : 0;
    return (size_t)(base - values) + (count && *base <= limit);
}

static bool is_like_previous(const struct target *targets, size_t at)
{
    return at && targets[at].low == targets[at - 1].low && targets[at].high == targets[at - 1].high;
}

static void count_up_to_pivots(struct pool *pool, struct target *targets)
{
    for (size_t row = 0, count; row < pool->rows.count; row++) {
        const int64_t *values = run_at(pool, row, &count);
        for (size_t at = 0; at < TARGET_COUNT; at++) {
            struct target *t = &targets[at];
            if (is_like_previous(targets, at))
                memcpy(t->at_most, targets[at - 1].at_most, sizeof t->at_most);
            else if (t->low < t->high)
                for (size_t pivot = 0; pivot < PIVOT_COUNT; pivot++)
                    t->at_most[pivot] += count_at_most(values, count, pivot_of(t, pivot));
        }
    }
}

/* Narrows every target sixteenfold with one look at each run. False once all are found. */
static bool narrow(struct pool *pool, struct target *targets)
{
    count_up_to_pivots(pool, targets);
    bool is_open = false;
    for (struct target *t = targets; t < targets + TARGET_COUNT; t++) {
        size_t pivot = 0;
        while (t->low < t->high && pivot < PIVOT_COUNT && t->at_most[pivot] <= t->position)
            pivot++;
        *t = (struct target){t->position, pivot ? pivot_of(t, pivot - 1) + 1 : t->low,
                             pivot < PIVOT_COUNT ? pivot_of(t, pivot) : t->high};
        is_open |= t->low < t->high;
    }
    return is_open;
}

static struct ca_stats select_quartiles(struct pool *pool)
{
    struct ca_stats stats = moments(pool);
    size_t last = (size_t)stats.count - 1;
    struct target targets[TARGET_COUNT];
    for (size_t i = 0; i < TARGET_COUNT; i++)
        targets[i] =
            (struct target){CA_MIN(last * (i / 2 + 1) / 4 + i % 2, last), stats.min, stats.max};
    while (narrow(pool, targets) && !pool->job->engine->spill.failed) {
    }
    double *quartiles[] = {&stats.q1, &stats.median, &stats.q3};
    for (size_t i = 0; i < CA_COUNT(quartiles); i++) {
        double below = (double)targets[2 * i].low, above = (double)targets[2 * i + 1].low;
        *quartiles[i] = below + (double)(last * (i + 1) % 4) / 4 * (above - below);
    }
    return stats;
}

static int64_t *join_runs(const struct pool *pool, size_t size)
{
    char *values = ca_alloc_raw(ca_scratch(pool->job), size, 1), *at = values;
    for (size_t row = 0; row < pool->rows.count; at += blob_at(pool, row++).size)
        ca_blob_read(pool->job, blob_at(pool, row), 0, blob_at(pool, row).size, at);
    return (int64_t *)(void *)values;
}

struct ca_stats ca_pooled_stats(struct ca_job *job, const struct ca_group *group,
                                const char *column)
{
    struct pool pool = {
        job, group->rows, ca_find_column(group->table, column), {.arena = ca_scratch(job)}};
    if (!pool.column || pool.column->type != CA_BLOB)
        ca_bug("%s is not a blob column of %s", column, group->table->id);
    size_t size = 0;
    for (size_t row = 0; row < pool.rows.count; row++)
        size += blob_at(&pool, row).size;
    /* Searching pays only where runs are long; short ones cost less to sort together. */
    size_t count = size / sizeof(int64_t);
    if (count > FEW_VALUES && count > SHORT_RUN * pool.rows.count)
        return select_quartiles(&pool);
    return ca_stats_of(join_runs(&pool, size), count);
}
