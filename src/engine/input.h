/* One run's ranks: finding and selecting them, and passing over them on several threads. */
#ifndef CA_ENGINE_INPUT_H
#define CA_ENGINE_INPUT_H

#include "engine/issue_log.h"
#include "engine/request.h"
#include "read/load.h"

struct ca_input {
    struct ca_arena *arena;
    const struct ca_selection *selection;
    const struct ca_resources *resources;
    struct ca_issue_log *issues;
    struct ca_kernel_rules rules;
    bool is_baseline;
    ca_sources sources; /* selected; after the first pass, those that loaded */
    ca_i32_vec found;   /* all ranks, selected or not */
    ca_i32_vec steps;   /* that the passes saw */
    struct ca_run_info info;
    bool was_read;
};

bool ca_selects_rank(const struct ca_selection *selection, int32_t rank);

CA_MUST_USE bool ca_input_open(struct ca_input *input, struct ca_arena *arena,
                               const struct ca_selection *selection,
                               const struct ca_resources *resources, struct ca_issue_log *issues,
                               struct ca_error *err);

/* `slot` is below ca_slot_count(), and is the rank's own from `visit` until `commit`. */
struct ca_pass {
    struct ca_needs needs;
    void *context;
    /* May be NULL. The first pass over an input must not skip ranks. */
    bool (*wants)(void *context, int32_t rank);
    /* On any thread. */
    void (*visit)(void *context, const struct ca_rank_data *rank, size_t slot, size_t thread);
    /* In rank order, one at a time, after each visit. False ends the pass. */
    bool (*commit)(void *context, const struct ca_rank_data *rank, size_t slot);
    bool commit_reads_rank; /* otherwise the rank is gone by then, and NULL is passed */
};

/* Fails if no rank can be loaded. */
CA_MUST_USE bool ca_input_pass(struct ca_input *input, const struct ca_pass *pass,
                               struct ca_error *err);
/* "16 of 16 ranks (0-15), steps 3-5, Ascend PyTorch db". */
const char *ca_input_describe(struct ca_input *input);

#endif
