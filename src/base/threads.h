/* Running work on several threads. */
#ifndef CA_BASE_THREADS_H
#define CA_BASE_THREADS_H

#include <clusteran/types.h>

#include <pthread.h>

typedef void ca_thread_fn(void *context, size_t thread);
typedef void ca_item_fn(void *context, size_t item, size_t thread);

/* Runs `work` on up to `count` threads, the caller's among them, and waits for all. */
void ca_run_threads(size_t count, ca_thread_fn *work, void *context);
/* Calls `work` once for each item, in any order. */
void ca_parallel_for(size_t threads, size_t items, ca_item_fn *work, void *context);

/* Work that may be done beside the caller's. It must stay in its place once it is started. */
struct ca_task {
    void (*work)(void *context);
    void *context;
    bool is_started;
    pthread_t thread;
};

void ca_start_task(struct ca_task *task);
/* Waits for the task, or does it if it was not started, or got no thread. */
void ca_finish_task(struct ca_task *task);

enum { CA_MOST_PARTS = 16 };

typedef void ca_part_fn(void *context, size_t first, size_t end, size_t part);

/* Cuts `count` rows into a part for each thread, or few rows into one. Returns how many it made. */
size_t ca_parallel_parts(size_t threads, size_t count, ca_part_fn *work, void *context);

/* The fewest rows that are worth a thread. Tests lower it. */
extern size_t ca_least_rows_in_part;

#endif
