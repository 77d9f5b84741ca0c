/* With fewer ranks than cores, a map may use the cores that no other rank does. */
#ifndef CA_INTERNAL_SPARE_THREADS_H
#define CA_INTERNAL_SPARE_THREADS_H

#include <clusteran/recipe.h>

/* Calls `work` once for each item, in any order. It must not use the job or any arena. */
void ca_share_items(const struct ca_job *job, size_t items,
                    void (*work)(void *context, size_t item, size_t thread), void *context);

#endif
