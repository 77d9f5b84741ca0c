/* Looks at many paths at once, since each look mostly waits for the file system. */
#ifndef CA_READ_DISCOVER_PARALLEL_H
#define CA_READ_DISCOVER_PARALLEL_H

#include "read/discover/discover.h"

/* What one look found. It counts only once it is merged, so the caller decides the order. */
struct ca_look_result {
    bool is_taken; /* as the look returned */
    ca_sources sources;
    struct ca_issues issues;
    const struct ca_error *refusal;
};

typedef bool ca_look_fn(struct ca_search *search, const char *path);

/* All that they find lives as long as `arena`. */
struct ca_searchers *ca_searchers_new(const struct ca_search *search, size_t threads);
/* One result for each path, in `arena`. */
const struct ca_look_result *ca_look_at_each(struct ca_searchers *searchers, struct ca_arena *arena,
                                             const ca_str_vec *paths, ca_look_fn *look);
void ca_merge_result(struct ca_search *search, const struct ca_look_result *result);

#endif
