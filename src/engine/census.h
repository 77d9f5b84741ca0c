/* What became of each rank that was read, and what that means for the run. */
#ifndef CA_ENGINE_CENSUS_H
#define CA_ENGINE_CENSUS_H

#include "engine/input.h"

enum ca_fate { CA_LOADED, CA_UNUSABLE, CA_LACKS_STEP };

/* What outlives a rank's own memory. */
struct ca_reading {
    const struct ca_source *source;
    enum ca_fate fate;
    struct ca_issues issues;
    int32_t world_size;
    ca_i32_vec steps;
};

size_t ca_memory_to_read(const struct ca_source *source);
/* Loads reading->source and applies --step_id, on any thread. NULL unless its fate is CA_LOADED. */
struct ca_rank_data *ca_read_rank(const struct ca_input *input,
                                  const struct ca_load_request *request,
                                  struct ca_arena *rank_arena, struct ca_arena *notes,
                                  struct ca_reading *reading);

struct ca_census {
    struct ca_input *input;
    ca_sources loaded;
    ca_i32_vec lacking_step;
    struct ca_map steps;
    const char *first_issue;
};

struct ca_census ca_census_of(struct ca_input *input);
/* Also logs the rank's issues. */
void ca_count_rank(struct ca_census *census, const struct ca_reading *reading);
/* Once every rank has been counted: settles which the run is about. Fails if there is none. */
CA_MUST_USE bool ca_conclude_census(struct ca_census *census, struct ca_error *err);

#endif
