#include "read/scan/gunzip_ahead.h"

#include "base/arena.h"
#include "base/threads.h"

#include <stdlib.h>
#include <string.h>

enum { PIECE_COUNT = 7, HELD = 2, MOST_AHEAD = PIECE_COUNT - HELD };

struct ca_gunzip_ahead {
    struct ca_gunzip *gunzip;
    size_t piece_size;
    char *memory;
    struct ca_task task;
    struct ca_piece pieces[PIECE_COUNT];
    struct ca_error problem;
    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t changed;
    size_t filled, taken;
    bool is_stopped;
};

/* Returns once there is room for another. False if it was stopped. */
static bool send_piece(struct ca_gunzip_ahead *ahead)
{
    pthread_mutex_lock(&ahead->lock);
    ahead->filled++;
    pthread_cond_signal(&ahead->changed);
    while (ahead->filled - ahead->taken == MOST_AHEAD && !ahead->is_stopped)
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    bool goes_on = !ahead->is_stopped;
    pthread_mutex_unlock(&ahead->lock);
    return goes_on;
}

/* Empty pieces follow the last. */
static void fill_pieces(void *context)
{
    struct ca_gunzip_ahead *ahead = context;
    do {
        struct ca_piece *piece = &ahead->pieces[ahead->filled % PIECE_COUNT];
        piece->size =
            ca_gunzip_read(ahead->gunzip, piece->text, ahead->piece_size, &ahead->problem);
        piece->has_nul = memchr(piece->text, '\0', piece->size);
    } while (send_piece(ahead));
}

static void free_ahead(struct ca_gunzip_ahead *ahead)
{
    free(ahead->memory);
    free(ahead);
}

struct ca_gunzip_ahead *ca_start_gunzip_ahead(struct ca_gunzip *gunzip, size_t piece_size)
{
    size_t stride = CA_PIECE_MARGIN + piece_size + CA_PIECE_MARGIN;
    struct ca_gunzip_ahead *ahead = ca_calloc(1, sizeof *ahead);
    *ahead = (struct ca_gunzip_ahead){gunzip,
                                      piece_size,
                                      ca_realloc(NULL, PIECE_COUNT, stride),
                                      {fill_pieces, ahead},
                                      .lock = PTHREAD_MUTEX_INITIALIZER,
                                      .changed = PTHREAD_COND_INITIALIZER};
    for (size_t i = 0; i < PIECE_COUNT; i++)
        ahead->pieces[i].text = ahead->memory + i * stride + CA_PIECE_MARGIN;
    ca_start_task(&ahead->task);
    if (ahead->task.is_started)
        return ahead;
    free_ahead(ahead);
    return NULL;
}

struct ca_piece ca_take_piece(struct ca_gunzip_ahead *ahead, struct ca_error *problem)
{
    pthread_mutex_lock(&ahead->lock);
    while (ahead->filled == ahead->taken)
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    struct ca_piece piece = ahead->pieces[ahead->taken++ % PIECE_COUNT];
    /* Waking the thread is dear, so it is left until there is room for several. */
    if (ahead->filled - ahead->taken <= MOST_AHEAD / 2)
        pthread_cond_signal(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
    if (piece.size < ahead->piece_size && ahead->problem.text[0])
        *problem = ahead->problem;
    return piece;
}

void ca_stop_gunzip_ahead(struct ca_gunzip_ahead *ahead)
{
    if (!ahead)
        return;
    pthread_mutex_lock(&ahead->lock);
    ahead->is_stopped = true;
    pthread_cond_signal(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
    ca_finish_task(&ahead->task);
    free_ahead(ahead);
}
