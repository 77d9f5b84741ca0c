/* Writes to a file on a thread of its own, so that making the next bytes need not wait for the
 * disk. */
#ifndef CA_BASE_WRITE_BEHIND_H
#define CA_BASE_WRITE_BEHIND_H

#include <clusteran/text.h>

#include <pthread.h>

enum { CA_WRITES_IN_FLIGHT = 8 };

/* For one caller at a time. */
struct ca_write_behind {
    int fd, problem;
    bool has_thread, is_ending;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct ca_waiting_write {
        struct ca_buffer bytes;
        uint64_t offset;
    } queue[CA_WRITES_IN_FLIGHT];
    size_t given, written;
};

/* Without a thread, each write is done at once. `fd` stays the caller's. */
void ca_write_behind_start(struct ca_write_behind *writer, int fd, bool with_thread);
/*
 * Takes the bytes, and leaves an empty buffer of the same arena in their place.
 * Both return the errno of the first write that has failed so far, or 0.
 */
int ca_write_behind(struct ca_write_behind *writer, struct ca_buffer *bytes, uint64_t offset);
int ca_write_behind_finish(struct ca_write_behind *writer);

#endif
