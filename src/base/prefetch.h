/* Hints that memory is about to be used. They never fault, so a range may pass an array's end. */
#ifndef CA_BASE_PREFETCH_H
#define CA_BASE_PREFETCH_H

#include <stddef.h>
#include <stdint.h>

enum { CA_CACHE_LINE = 64 };

/* The `size` bytes that lie `distance` past `start`. */
static inline void ca_prefetch_to_read(const void *start, size_t distance, size_t size)
{
    for (uintptr_t at = (uintptr_t)start + distance, end = at + size; at < end; at += CA_CACHE_LINE)
        __builtin_prefetch((const void *)at); // NOLINT(performance-no-int-to-ptr)
}

/* The same, and takes them from any other core's cache, for which a store would have to wait. */
static inline void ca_prefetch_to_write(const void *start, size_t distance, size_t size)
{
    for (uintptr_t at = (uintptr_t)start + distance, end = at + size; at < end; at += CA_CACHE_LINE)
#ifdef __x86_64__ /* without a flag, compilers give the hint for reading */
        __asm__ volatile("prefetchw (%0)" : : "r"(at));
#else
        __builtin_prefetch((const void *)at, 1); // NOLINT(performance-no-int-to-ptr)
#endif
}

#endif
