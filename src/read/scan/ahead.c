/*
 * The table's leaves are dealt out in parts, and each thread decodes its part into a batch of
 * values. The scan takes the batches in order. Where its next one is not ready, its own thread
 * decodes a later part, so that no core waits while there is work.
 */
#include "read/scan/ahead.h"

#include "base/arena.h"
#include "base/prefetch.h"
#include "read/scan/pages.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    MOST_THREADS = 4, /* more would only wait for the scan */
    BATCHES = 4 * MOST_THREADS,
};

struct batch {
    struct ca_arena arena, texts;
    struct ca_db_batch rows;
    bool is_ready, is_damaged;
};

struct decoder {
    struct ca_read_ahead *ahead;
    struct ca_arena arena;
    struct ca_db db; /* for its errors */
    struct ca_scan scan;
    pthread_t thread;
};

struct ca_read_ahead {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct ca_page_cursor *whole;
    struct batch batches[BATCHES];
    size_t most_batches, dealt, used;
    bool is_all_dealt;
    struct decoder decoders[MOST_THREADS]; /* the first is the scan's own */
    size_t decoder_count;
    bool is_in_batch; /* the scan, which has then not yet used it up */
};

static void fill_batch(struct batch *batch, struct ca_scan *scan)
{
    struct ca_db_batch *rows = &batch->rows;
    for (size_t kept = 0, before = 0; ca_pages_read(scan->cursor, scan, rows);
         before = rows->count) {
        /* The scan's core read this room last. The next leaf will fill about as much of it. */
        size_t added = rows->count - before;
        ca_prefetch_to_write(ca_batch_next_words(rows), 0, added * rows->width * sizeof(int64_t));
        ca_prefetch_to_write(rows->kinds.items + rows->count, 0, added * sizeof *rows->kinds.items);
        for (; kept < rows->texts.count; kept++)
            rows->texts.items[kept].ptr =
                ca_copy(&batch->texts, rows->texts.items[kept].ptr, rows->texts.items[kept].len);
    }
}

/* Is called with the lock held. False if there is no part to take for now. */
static bool decode_part(struct decoder *decoder)
{
    struct ca_read_ahead *ahead = decoder->ahead;
    if (ahead->is_all_dealt || ahead->dealt - ahead->used == ahead->most_batches)
        return false;
    struct batch *batch = &ahead->batches[ahead->dealt++ % ahead->most_batches];
    bool has_part = ca_pages_deal(ahead->whole, decoder->scan.cursor, &decoder->scan);
    ahead->is_all_dealt = !has_part;
    pthread_mutex_unlock(&ahead->lock);
    ca_arena_reset(&batch->texts);
    batch->rows.arena = &batch->arena;
    ca_batch_clear(&batch->rows, decoder->scan.count);
    if (has_part)
        fill_batch(batch, &decoder->scan);
    pthread_mutex_lock(&ahead->lock);
    batch->is_ready = true;
    batch->is_damaged = decoder->db.failed;
    ahead->is_all_dealt |= batch->is_damaged;
    pthread_cond_broadcast(&ahead->changed);
    return true;
}

static void *decode_parts(void *context)
{
    struct decoder *decoder = context;
    struct ca_read_ahead *ahead = decoder->ahead;
    pthread_mutex_lock(&ahead->lock);
    while (!ahead->is_all_dealt)
        if (!decode_part(decoder))
            pthread_cond_wait(&ahead->changed, &ahead->lock);
    pthread_mutex_unlock(&ahead->lock);
    return NULL;
}

struct ca_read_ahead *ca_start_reading_ahead(const struct ca_scan *scan, size_t threads)
{
    struct ca_read_ahead *ahead = ca_calloc(1, sizeof *ahead);
    pthread_mutex_init(&ahead->lock, NULL);
    pthread_cond_init(&ahead->changed, NULL);
    threads = CA_MIN(threads, MOST_THREADS);
    ahead->whole = scan->cursor;
    ahead->most_batches = BATCHES / MOST_THREADS * threads;
    for (struct decoder *decoder = ahead->decoders; decoder < ahead->decoders + threads;
         decoder++) {
        decoder->ahead = ahead;
        decoder->db.arena = &decoder->arena;
        decoder->scan = *scan;
        decoder->scan.db = &decoder->db;
        decoder->scan.cursor = ca_pages_part(&decoder->arena, scan->cursor, scan);
    }
    for (ahead->decoder_count = 1; ahead->decoder_count < threads; ahead->decoder_count++) {
        struct decoder *decoder = &ahead->decoders[ahead->decoder_count];
        if (pthread_create(&decoder->thread, NULL, decode_parts, decoder))
            break;
    }
    return ahead;
}

/* NULL after the last. */
static const struct batch *next_batch(struct ca_read_ahead *ahead)
{
    pthread_mutex_lock(&ahead->lock);
    if (ahead->is_in_batch) {
        ahead->batches[ahead->used++ % ahead->most_batches].is_ready = false;
        pthread_cond_broadcast(&ahead->changed);
    }
    const struct batch *batch = &ahead->batches[ahead->used % ahead->most_batches];
    while (!batch->is_ready && !(ahead->is_all_dealt && ahead->used == ahead->dealt))
        if (!decode_part(ahead->decoders))
            pthread_cond_wait(&ahead->changed, &ahead->lock);
    ahead->is_in_batch = batch->is_ready;
    pthread_mutex_unlock(&ahead->lock);
    return ahead->is_in_batch ? batch : NULL;
}

const struct ca_db_batch *ca_next_read_ahead(struct ca_read_ahead *ahead, struct ca_scan *scan)
{
    for (const struct batch *batch; (batch = next_batch(ahead));) {
        if (batch->is_damaged) {
            ca_pages_report_damage(scan);
            break;
        }
        if (batch->rows.count)
            return &batch->rows;
    }
    return NULL;
}

void ca_stop_reading_ahead(struct ca_read_ahead *ahead)
{
    if (!ahead)
        return;
    pthread_mutex_lock(&ahead->lock);
    ahead->is_all_dealt = true;
    pthread_cond_broadcast(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
    for (size_t i = 1; i < ahead->decoder_count; i++)
        pthread_join(ahead->decoders[i].thread, NULL);
    for (size_t i = 0; i < MOST_THREADS; i++)
        ca_arena_free(&ahead->decoders[i].arena);
    for (size_t i = 0; i < BATCHES; i++) {
        ca_arena_free(&ahead->batches[i].texts);
        ca_arena_free(&ahead->batches[i].arena);
    }
    pthread_mutex_destroy(&ahead->lock);
    pthread_cond_destroy(&ahead->changed);
    free(ahead);
}
