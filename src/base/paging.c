#include "base/paging.h"

#include "base/arena.h"
#include "base/path.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { LEAST_SIZE = 128 << 10, NS_BETWEEN_CHECKS = 500000 };

struct region {
    void *memory;
    size_t size;
    off_t offset;
};

static struct {
    pthread_mutex_t lock;
    atomic_int users;
    const char *directory;
    size_t most_resident;
    bool is_watched; /* the file is open, and the thread runs */
    int fd;
    off_t file_size;
    struct region *regions;
    size_t count;
} paging = {PTHREAD_MUTEX_INITIALIZER};

void ca_begin_paging(const char *directory, size_t most_resident)
{
    pthread_mutex_lock(&paging.lock);
    paging.directory = directory;
    paging.most_resident = most_resident;
    paging.users++;
    pthread_mutex_unlock(&paging.lock);
}

void ca_end_paging(void)
{
    paging.users--;
}

/* The third number of statm is the resident pages that belong to files. */
static size_t resident_in_files(int statm)
{
    char text[128] = "", *at = text;
    if (pread(statm, text, sizeof text - 1, 0) <= 0)
        return SIZE_MAX;
    size_t pages = 0;
    for (int i = 0; i < 3; i++)
        pages = strtoull(at, &at, 10);
    return pages * (size_t)sysconf(_SC_PAGESIZE);
}

/* Runs until no region is left. A page that is dropped keeps its content, in the file. */
static void *watch(void *unused)
{
    int statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    size_t others = 0; /* the program's code, which stays */
    pthread_mutex_lock(&paging.lock);
    while (paging.count) {
        if (resident_in_files(statm) > others + paging.most_resident) {
            for (size_t i = 0; i < paging.count; i++)
                madvise(paging.regions[i].memory, paging.regions[i].size, MADV_DONTNEED);
            others = CA_MIN(resident_in_files(statm), paging.most_resident);
        }
        pthread_mutex_unlock(&paging.lock);
        nanosleep(&(struct timespec){0, NS_BETWEEN_CHECKS}, NULL);
        pthread_mutex_lock(&paging.lock);
    }
    close(paging.fd);
    paging.is_watched = false;
    pthread_mutex_unlock(&paging.lock);
    if (statm >= 0)
        close(statm);
    return unused;
}

static bool start_watching(void)
{
    pthread_t thread;
    paging.file_size = 0;
    paging.fd = ca_open_unlinked(paging.directory);
    if (paging.fd < 0)
        return false;
    paging.is_watched = !pthread_create(&thread, NULL, watch, NULL);
    if (paging.is_watched)
        pthread_detach(thread);
    else
        close(paging.fd);
    return paging.is_watched;
}

/* The room is claimed first, since a page that a full disk cannot take would end the process. */
static void *add_region(size_t size)
{
    off_t offset = paging.file_size;
    void *memory = fallocate(paging.fd, 0, offset, (off_t)size)
                       ? MAP_FAILED
                       : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, paging.fd, offset);
    if (memory == MAP_FAILED) {
        ca_discard_at(paging.fd, size, (uint64_t)offset);
        return NULL;
    }
    paging.file_size += (off_t)size;
    paging.regions = ca_realloc(paging.regions, paging.count + 1, sizeof *paging.regions);
    paging.regions[paging.count++] = (struct region){memory, size, offset};
    return memory;
}

void *ca_paged_alloc(size_t size)
{
    if (!paging.users || size < LEAST_SIZE)
        return NULL;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    pthread_mutex_lock(&paging.lock);
    void *memory =
        paging.is_watched || start_watching() ? add_region((size + page - 1) / page * page) : NULL;
    pthread_mutex_unlock(&paging.lock);
    return memory;
}

void ca_paged_free(void *memory)
{
    pthread_mutex_lock(&paging.lock);
    struct region *region = &paging.regions[paging.count - 1];
    while (region->memory != memory)
        region--;
    munmap(memory, region->size);
    ca_discard_at(paging.fd, region->size, (uint64_t)region->offset);
    memmove(region, region + 1,
            (size_t)(paging.regions + --paging.count - region) * sizeof *region);
    pthread_mutex_unlock(&paging.lock);
}
