/*
 * Reading one rank, and keeping count of how that went for each. The tally of the first pass
 * decides which ranks and steps the run is about, and which are reported as missing.
 */
#ifndef CA_ENGINE_RANK_STATUS_H
#define CA_ENGINE_RANK_STATUS_H

#include "engine/input.h"

enum ca_load_result { CA_LOADED, CA_UNUSABLE, CA_LACKS_STEP };

/* How reading a rank went. It is kept after the rank's rows have been freed. */
struct ca_rank_status {
    const struct ca_source *source;
    enum ca_load_result result;
    struct ca_issues issues;
    int32_t world_size;
    ca_i32_vec steps;
};

size_t ca_memory_to_read(const struct ca_source *source);
/* Begins paging if the source is a log that would not fit the limit, and says whether it did. */
bool ca_page_if_large(const struct ca_input *input, const struct ca_source *source);
/* Loads status->source and applies --step_id, on any thread. NULL unless it is CA_LOADED. */
struct ca_rank_data *ca_read_rank(const struct ca_input *input,
                                  const struct ca_load_request *request,
                                  struct ca_arena *rank_arena, struct ca_arena *notes,
                                  struct ca_rank_status *status);

/* The statuses of all ranks so far, added up. */
struct ca_rank_tally {
    struct ca_input *input;
    ca_sources loaded;
    ca_i32_vec lacking_step;
    struct ca_map steps;
    const char *first_issue;
};

struct ca_rank_tally ca_new_tally(struct ca_input *input);
/* Adds a rank to the tally, and logs its issues. */
void ca_tally_rank(struct ca_rank_tally *tally, const struct ca_rank_status *status);
/* After the last rank, narrows the input to those that loaded. Fails if none did. */
CA_MUST_USE bool ca_finish_tally(struct ca_rank_tally *tally, struct ca_error *err);
/* Warns of the ranks that lack the selected step. Finishing a tally does so too. */
void ca_report_lacking_ranks(struct ca_rank_tally *tally);

#endif
