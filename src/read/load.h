/* Loading one rank into the schema. */
#ifndef CA_READ_LOAD_H
#define CA_READ_LOAD_H

#include "read/classify.h"
#include "read/rank_lists.h"
#include "read/source.h"
#include "read/telemetry/logs.h"
#include "schema/schema.h"

struct ca_load_request {
    struct ca_needs needs;
    int32_t step; /* --step_id, or unknown */
    const struct ca_kernel_rules *rules;
    const struct ca_telemetry_hints *hints;
    size_t threads; /* for this one rank; more than one when there are fewer ranks than cores */
    struct ca_list_memo *lists;           /* may be NULL */
    const struct ca_pattern *step_marker; /* --step_marker, or NULL */
    const struct ca_revision *revision;   /* for the model, or NULL */
    struct ca_clues *clues;               /* if not NULL, it is told what the capture holds */
    /* For a search: a trace is only glanced at, where telling its ranks would take all of it. */
    bool only_glances;
    /* What a first reading of the rank found to be needed. */
    bool has_step_sources;  /* `needs` has all that can tell steps without the profiler's markers */
    bool derives_summaries; /* those in its files are of other steps */
    bool has_identities;    /* `needs` has all that tells duplicated events from real ones */
};

/*
 * Reads what is needed of all the rank's captures, and derives what the format lacks.
 * Damage goes into `issues`.
 * NULL if nothing usable is there; `issues` then says why.
 */
struct ca_rank_data *ca_load_rank(struct ca_arena *arena, const struct ca_source *source,
                                  const struct ca_load_request *request, struct ca_issues *issues);

#endif
