#include "store/spill.h"

#include "base/path.h"

#include <errno.h>
#include <unistd.h>

void ca_spill_init(struct ca_spill *spill, const char *directory, size_t memory_limit,
                   size_t for_ranks)
{
    /*
     * After the program's own code and buffers, ranks and sorts take turns in two fifths, and one
     * is left for strings and recipes. What small ranks leave of theirs goes to rows.
     */
    enum { OWN_SIZE = 56 << 20 };
    size_t fifth = (memory_limit - CA_MIN(OWN_SIZE, memory_limit / 2)) / 5;
    size_t working = CA_MIN(CA_MAX(for_ranks, fifth), 2 * fifth);
    *spill = (struct ca_spill){.directory = directory,
                               .budget = 4 * fifth - working,
                               .sort_budget = CA_MIN(working, memory_limit / 3),
                               .fd = -1};
    pthread_mutex_init(&spill->lock, NULL);
}

void ca_spill_close(struct ca_spill *spill)
{
    if (spill->fd >= 0)
        close(spill->fd);
    pthread_mutex_destroy(&spill->lock);
}

bool ca_spill_claim(struct ca_spill *spill, size_t size)
{
    if (atomic_fetch_add(&spill->used, size) + size <= spill->budget)
        return true;
    ca_spill_release(spill, size);
    return false;
}

void ca_spill_release(struct ca_spill *spill, size_t size)
{
    atomic_fetch_sub(&spill->used, size);
}

static void fail(struct ca_spill *spill, int problem)
{
    pthread_mutex_lock(&spill->lock);
    if (!spill->failed)
        ca_set_error(&spill->err,
                     "cannot use a temporary file in %s: %s. Free some space, "
                     "set TMPDIR to another disk, or raise --memory_limit",
                     spill->directory, strerror(problem));
    spill->failed = true;
    pthread_mutex_unlock(&spill->lock);
}

uint64_t ca_spill_write(struct ca_spill *spill, const void *data, size_t size)
{
    pthread_mutex_lock(&spill->lock);
    if (spill->fd < 0)
        spill->fd = ca_open_unlinked(spill->directory);
    int fd = spill->fd, problem = errno;
    uint64_t offset = spill->size;
    spill->size += size;
    pthread_mutex_unlock(&spill->lock);
    if (fd < 0 || (!spill->failed && !ca_write_at(fd, data, size, offset)))
        fail(spill, fd < 0 ? problem : errno);
    return offset;
}

void ca_spill_read(struct ca_spill *spill, uint64_t offset, void *out, size_t size)
{
    if (!spill->failed && !ca_read_at(spill->fd, out, size, offset))
        fail(spill, errno);
    if (spill->failed)
        memset(out, 0, size);
}

void ca_spill_discard(struct ca_spill *spill, uint64_t offset, size_t size)
{
    ca_discard_at(spill->fd, size, offset);
}
