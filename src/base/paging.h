/*
 * Memory that lies in a temporary file, for arrays that must be whole and do not fit the memory
 * limit. A thread hands their pages back to the file whenever too many are in memory. That suits
 * work which goes through them in order, as all work on a log does.
 */
#ifndef CA_BASE_PAGING_H
#define CA_BASE_PAGING_H

#include <clusteran/types.h>

/* Between these two, which may nest, every arena's largest allocations are paged. */
void ca_begin_paging(const char *directory, size_t most_resident);
void ca_end_paging(void);

/* NULL if paging is off, if the size is too small to be worth it, or if the disk has no room. */
void *ca_paged_alloc(size_t size);
void ca_paged_free(void *memory);

#endif
