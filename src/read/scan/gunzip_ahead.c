#include "read/scan/gunzip_ahead.h"

#include "base/arena.h"
#include "base/threads.h"

#include <stdlib.h>
#include <string.h>

enum { PIECE_COUNT = 6, PIECE_SIZE = 128 << 10 };

struct piece {
    size_t size; /* less than PIECE_SIZE in the last */
    char text[PIECE_SIZE];
};

struct ca_gunzip_ahead {
    struct ca_gunzip *gunzip;
    struct ca_task task;
    struct ca_error problem; /* for the reader once it has the last piece */
    size_t taken;            /* of the piece that is being read */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t filled, emptied;
    bool is_stopped;
    struct piece *pieces;
};

/* A full ring is left to drain by half, since waking a thread is dear. False once it is stopped. */
static bool send_piece(struct ca_gunzip_ahead *ahead)
{
    pthread_mutex_lock(&ahead->lock);
    ahead->filled++;
    pthread_cond_signal(&ahead->changed);
    while (ahead->filled - ahead->emptied == PIECE_COUNT && !ahead->is_stopped)
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    bool goes_on = !ahead->is_stopped;
    pthread_mutex_unlock(&ahead->lock);
    return goes_on;
}

static void fill_pieces(void *context)
{
    struct ca_gunzip_ahead *ahead = context;
    for (bool is_full = true; is_full;) {
        struct piece *piece = &ahead->pieces[ahead->filled % PIECE_COUNT];
        piece->size = ca_gunzip_read(ahead->gunzip, piece->text, PIECE_SIZE, &ahead->problem);
        is_full = piece->size == PIECE_SIZE;
        if (!send_piece(ahead))
            return;
    }
}

struct ca_gunzip_ahead *ca_start_gunzip_ahead(struct ca_gunzip *gunzip)
{
    struct ca_gunzip_ahead *ahead = ca_calloc(1, sizeof *ahead);
    *ahead =
        (struct ca_gunzip_ahead){gunzip,
                                 {fill_pieces, ahead},
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .changed = PTHREAD_COND_INITIALIZER,
                                 .pieces = ca_realloc(NULL, PIECE_COUNT, sizeof(struct piece))};
    ca_start_task(&ahead->task);
    if (ahead->task.is_started)
        return ahead;
    free(ahead->pieces);
    free(ahead);
    return NULL;
}

static const struct piece *current_piece(struct ca_gunzip_ahead *ahead)
{
    pthread_mutex_lock(&ahead->lock);
    if (ahead->taken == PIECE_SIZE) {
        ahead->taken = 0;
        if (ahead->filled - ++ahead->emptied <= PIECE_COUNT / 2)
            pthread_cond_signal(&ahead->changed);
    }
    while (ahead->filled == ahead->emptied)
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    pthread_mutex_unlock(&ahead->lock);
    return &ahead->pieces[ahead->emptied % PIECE_COUNT];
}

size_t ca_gunzip_ahead_read(struct ca_gunzip_ahead *ahead, char *out, size_t size,
                            struct ca_error *problem)
{
    for (size_t got = 0; got < size;) {
        const struct piece *piece = current_piece(ahead);
        size_t more = CA_MIN(size - got, piece->size - ahead->taken);
        if (!more) {
            if (ahead->problem.text[0])
                *problem = ahead->problem;
            return got;
        }
        memcpy(out + got, piece->text + ahead->taken, more);
        ahead->taken += more;
        got += more;
    }
    return size;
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
    free(ahead->pieces);
    free(ahead);
}
