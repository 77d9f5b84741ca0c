/* The memory that a run's rows may take, and the file that takes the rest. Safe for threads. */
#ifndef CA_STORE_SPILL_H
#define CA_STORE_SPILL_H

#include <clusteran/error.h>

#include <pthread.h>
#include <stdatomic.h>

struct ca_spill {
    const char *directory;
    size_t budget;      /* for rows that are kept */
    size_t sort_budget; /* for sorting one table, on top of that */
    atomic_size_t used;
    atomic_bool failed; /* `err` says why; reads then give zeros, and the run must not publish */
    struct ca_error err;
    pthread_mutex_t lock;
    int fd; /* already unlinked, so that nothing is ever left behind */
    uint64_t size;
};

/* `for_ranks` is the part of the limit that reading will need. */
void ca_spill_init(struct ca_spill *spill, const char *directory, size_t memory_limit,
                   size_t for_ranks);
void ca_spill_close(struct ca_spill *spill);

/* Claims memory from the budget. False if there is not that much left. */
bool ca_spill_claim(struct ca_spill *spill, size_t size);
void ca_spill_release(struct ca_spill *spill, size_t size);

/* Returns where in the file the bytes went. */
uint64_t ca_spill_write(struct ca_spill *spill, const void *data, size_t size);
void ca_spill_read(struct ca_spill *spill, uint64_t offset, void *out, size_t size);
/* Gives the disk space of bytes that will not be read again back to the system. */
void ca_spill_discard(struct ca_spill *spill, uint64_t offset, size_t size);

#endif
