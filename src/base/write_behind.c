#include "base/write_behind.h"

#include "base/path.h"

#include <errno.h>

/* Called with the lock held, which it gives up meanwhile. */
static void write_oldest(struct ca_write_behind *writer)
{
    const struct ca_waiting_write *oldest = &writer->queue[writer->written % CA_WRITES_IN_FLIGHT];
    int problem = writer->problem;
    pthread_mutex_unlock(&writer->lock);
    if (!problem && !ca_write_at(writer->fd, oldest->bytes.data, oldest->bytes.len, oldest->offset))
        problem = errno;
    pthread_mutex_lock(&writer->lock);
    writer->problem = problem;
    writer->written++;
    pthread_cond_signal(&writer->changed);
}

static void *write_until_the_end(void *context)
{
    struct ca_write_behind *writer = context;
    pthread_mutex_lock(&writer->lock);
    while (writer->written < writer->given || !writer->is_ending) {
        if (writer->written < writer->given)
            write_oldest(writer);
        else
            pthread_cond_wait(&writer->changed, &writer->lock);
    }
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

void ca_write_behind_start(struct ca_write_behind *writer, int fd, bool with_thread)
{
    *writer = (struct ca_write_behind){fd, .lock = PTHREAD_MUTEX_INITIALIZER,
                                       .changed = PTHREAD_COND_INITIALIZER};
    writer->has_thread =
        with_thread && pthread_create(&writer->thread, NULL, write_until_the_end, writer) == 0;
}

int ca_write_behind(struct ca_write_behind *writer, struct ca_buffer *bytes, uint64_t offset)
{
    pthread_mutex_lock(&writer->lock);
    while (writer->given - writer->written == CA_WRITES_IN_FLIGHT)
        pthread_cond_wait(&writer->changed, &writer->lock);
    struct ca_waiting_write *newest = &writer->queue[writer->given++ % CA_WRITES_IN_FLIGHT];
    struct ca_buffer spare = {bytes->arena, newest->bytes.data, 0, newest->bytes.capacity};
    *newest = (struct ca_waiting_write){*bytes, offset};
    *bytes = spare;
    if (!writer->has_thread)
        write_oldest(writer);
    int problem = writer->problem;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    return problem;
}

int ca_write_behind_finish(struct ca_write_behind *writer)
{
    pthread_mutex_lock(&writer->lock);
    writer->is_ending = true;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    if (writer->has_thread)
        pthread_join(writer->thread, NULL);
    writer->has_thread = false;
    return writer->problem;
}
