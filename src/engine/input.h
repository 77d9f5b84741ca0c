/* One run's ranks: finding and selecting them, and passing over them on several threads. */
#ifndef CA_ENGINE_INPUT_H
#define CA_ENGINE_INPUT_H

#include "engine/issue_log.h"
#include "engine/request.h"
#include "read/assembly.h"
#include "read/load.h"
#include "team/exchange.h"

struct ca_input {
    struct ca_arena *arena;
    const struct ca_selection *selection;
    const struct ca_resources *resources;
    struct ca_issue_log *issues;
    struct ca_kernel_rules rules;
    const struct ca_pattern *step_marker;
    struct ca_list_memo *lists;
    bool is_baseline;
    struct ca_assembly assembly;
    const struct ca_run *run;   /* the chosen one; NULL if there are only logs */
    const struct ca_role *role; /* likewise; NULL too while one of several is still to be taken */
    ca_sources sources;         /* selected; after the first pass, those that loaded */
    ca_sources all;             /* selected or not */
    ca_sources logs;            /* files that may be logs */
    ca_str_vec read_logs;       /* the paths of those that were, once for each pass */
    ca_sources local_sources;   /* under MPI, all that this process found */
    ca_i32_vec found;           /* all ranks, selected or not */
    ca_i32_vec steps;           /* that the passes saw */
    struct ca_run_info info;
    struct ca_revision *revision; /* see ca_start_over() */
    /* A lone rank is kept from its first pass, so that its trace is scanned once. */
    struct ca_rank_data *lone_rank;
    struct ca_needs lone_needs;
    const struct ca_needs *all_needs; /* of every pass, if it may be loaded even before the first */
    struct ca_rank_status *early_status; /* of a rank that was, for the first pass to report */
    bool was_read;
    const char *archive;       /* if the path names a whole one; `selection` then leads into it */
    const char *restored_from; /* earlier results that stand in for ranks that are gone */
};

bool ca_selects_rank(const struct ca_selection *selection, int32_t rank);
/* Whether it selects some rank of the role. */
bool ca_selects_role(const struct ca_selection *selection, const struct ca_role *role);

/* Start the input with its first four members, and `is_baseline`. Fills in `assembly` and `logs`.
 */
CA_MUST_USE bool ca_input_search(struct ca_input *input, struct ca_issues *issues,
                                 struct ca_error *err);
/* Searches, chooses the run, and takes its role, unless it has several and none was asked for. */
CA_MUST_USE bool ca_input_open(struct ca_input *input, struct ca_error *err);
static inline bool ca_input_has_roles(const struct ca_input *input)
{
    return input->run && !input->role;
}

/* A copy of an open input, in which to take one of its roles. It inherits the issues so far. */
struct ca_input ca_input_for_role(const struct ca_input *whole, struct ca_arena *arena,
                                  struct ca_issue_log *issues);
/* A role of the chosen run. With a NULL name, that run must have only one. */
const struct ca_role *ca_input_find_role(const struct ca_input *input, const char *name,
                                         struct ca_error *err);
/* Selects the ranks of such a role. */
CA_MUST_USE bool ca_input_take_role(struct ca_input *input, const char *name, struct ca_error *err);
/* For a summary of the roles: makes the input stand for all of them. It cannot then be read. */
void ca_input_take_all_roles(struct ca_input *input);
/* Compiles the input's rules and patterns. This is all that an MPI follower does to open it. */
CA_MUST_USE bool ca_input_prepare(struct ca_input *input, struct ca_error *err);
/* How to load a rank of this input. The caller adds the tables and columns that it needs. */
struct ca_load_request ca_load_request_for(const struct ca_input *input);
/* As ca_load_rank(), whichever process sees the source, and with the model's tables. */
struct ca_rank_data *ca_load_source(const struct ca_input *input, struct ca_arena *arena,
                                    const struct ca_source *source,
                                    const struct ca_load_request *request,
                                    struct ca_issues *issues);

/* The share of --memory_limit for the ranks that are in memory at once. */
static inline size_t ca_memory_for_ranks(const struct ca_resources *resources)
{
    return resources->memory_limit / 5 * 2;
}

/* Whether a lone rank is small enough to stay in memory from pass to pass. */
bool ca_may_keep(const struct ca_input *input, const struct ca_source *rank);

/* The part of that share which the input's largest ranks would fill. */
size_t ca_memory_to_pass_over(const struct ca_input *input);

/* The threads, out of --jobs, that one rank has to itself. */
struct ca_thread_range {
    size_t first, count;
};

/* `slot` is below ca_slot_count(), and is the rank's own from `visit` until `commit`. */
struct ca_pass {
    struct ca_needs needs;
    void *context;
    /* May be NULL. It is asked about every rank, though the first pass over an input skips none. */
    bool (*wants)(void *context, int32_t rank);
    /* On any thread. */
    void (*visit)(void *context, struct ca_rank_data *rank, size_t slot,
                  struct ca_thread_range threads);
    /* In rank order, one at a time, after each visit. False ends the pass. */
    bool (*commit)(void *context, const struct ca_rank_data *rank, size_t slot);
    bool commit_reads_rank; /* otherwise the rank is gone by then, and NULL is passed */
    /* Under MPI, `pack` follows each visit, and `unpack` comes before the leader's commit. */
    void (*pack)(void *context, size_t slot, uint64_t position, struct ca_packer *out);
    void (*unpack)(void *context, size_t slot, struct ca_unpacker *in);
    struct ca_spill *spill;
    const struct ca_revision *revision; /* or NULL */
    /* What this pass and the later ones need, if a lone rank is worth keeping for them; or NULL. */
    const struct ca_needs *lasting_needs;
};

/*
 * Visits the ranks, if their tables are needed, and then the logs, if theirs are. A log comes as
 * a rank whose id is unknown. Fails if ranks alone are needed and none can be loaded.
 */
CA_MUST_USE bool ca_input_pass(struct ca_input *input, const struct ca_pass *pass,
                               struct ca_error *err);
/* Why an input that has only logs is no use to what needs ranks. */
const char *ca_explain_logs_only(const struct ca_input *input);
/* "16 of 16 ranks (0-15), steps 3-5, Ascend PyTorch db". */
const char *ca_input_describe(struct ca_input *input);
/* Which rank is which device, where one file was split; else NULL. */
const char *ca_input_numbering(const struct ca_input *input);

#endif
