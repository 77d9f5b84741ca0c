/* Looks at many paths at once, since each look mostly waits for the file system. */
#ifndef CA_READ_DISCOVER_SCOUTS_H
#define CA_READ_DISCOVER_SCOUTS_H

#include "read/discover/discover.h"

/* What one look found. It counts only once it is adopted, so the caller decides the order. */
struct ca_finding {
    bool is_taken; /* as the look returned */
    ca_sources sources;
    struct ca_issues issues;
    const struct ca_error *refusal;
};

typedef bool ca_look_fn(struct ca_search *search, const char *path);

/* All that they find lives as long as `arena`. */
struct ca_scouts *ca_scouts_new(struct ca_arena *arena, size_t threads);
/* One finding for each path, in `arena`. */
const struct ca_finding *ca_scout(struct ca_scouts *scouts, struct ca_arena *arena,
                                  const ca_str_vec *paths, ca_look_fn *look);
void ca_adopt_finding(struct ca_search *search, const struct ca_finding *finding);

#endif
