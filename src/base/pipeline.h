/* Works on items in parallel and commits them in order, so that results never depend on timing. */
#ifndef CA_BASE_PIPELINE_H
#define CA_BASE_PIPELINE_H

#include <clusteran/types.h>

/* An item keeps its slot from `take` to `commit`; few are in flight, which bounds memory. */
struct ca_pipeline {
    void *context;
    /* In order, one at a time. False when there are no more. May state the item's memory. */
    bool (*take)(void *context, size_t slot, size_t *memory);
    void (*work)(void *context, size_t slot, size_t thread);
    /* In order, one at a time. False stops the pipeline. */
    bool (*commit)(void *context, size_t slot);
    size_t memory; /* items wait until they fit, though one always runs */
    bool holds_memory_to_commit;
};

static inline size_t ca_slot_count(size_t threads)
{
    return 2 * threads;
}

/* False if a commit stopped it. */
bool ca_run_pipeline(const struct ca_pipeline *pipeline, size_t threads);

#endif
