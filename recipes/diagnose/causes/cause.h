/*
 * The causes of costs that all ranks share. Each is one file in this folder, and one line of
 * DX_SHARED_CAUSES. For each examined rank, examine.c calls
 *
 *     detect     which adds a cost for each thing that the traces show, if there is any;
 *     scenario   which says what a fix would change in the rank's graph; and, if that wins enough,
 *     words      which says what was seen, where it comes from and what to do.
 */
#ifndef RECIPES_DIAGNOSE_CAUSES_CAUSE_H
#define RECIPES_DIAGNOSE_CAUSES_CAUSE_H

#include "diagnose/probe.h"

/*
 * Two causes may explain the same idle time: work on the host stalls the device only because a
 * synchronisation came before it. If their fixes win about as much, the one that is listed
 * first claims that time.
 */
#define DX_SHARED_CAUSES(CAUSE)                                                                    \
    CAUSE(host_work)                                                                               \
    CAUSE(allocator)                                                                               \
    CAUSE(host_copy)                                                                               \
    CAUSE(host_sync)                                                                               \
    CAUSE(unfused_optimizer)                                                                       \
    CAUSE(launch_bound)                                                                            \
    CAUSE(exposed_communication)                                                                   \
    CAUSE(precision)                                                                               \
    CAUSE(unfused_attention)                                                                       \
    CAUSE(alignment)                                                                               \
    CAUSE(unfused_elementwise)                                                                     \
    CAUSE(layout)                                                                                  \
    CAUSE(recompute)                                                                               \
    CAUSE(pipeline_bubble)

/* What a cause found. Times are in ms a step. */
struct dx_cost {
    /* From `detect`. */
    dx_nodes nodes;    /* that it is about */
    const char *key;   /* tells a cause's costs apart, and is the same on all ranks; may be NULL */
    void *detail;      /* the cause's own */
    double least_step; /* a fix cannot make the step shorter than this; may be 0 */
    bool is_bound;     /* a fix wins only part of the gain */
    bool is_guess;     /* the gain rests on a usual speed-up, for want of this job's figures */
    /* Only of communication, whose `key` is then its groups' role. */
    double exposed;         /* that no compute hides, waiting included */
    double transfer;        /* that a fix hides; 0 for other costs */
    double transfer_factor; /* what it leaves of those groups' transfers */

    double gain;      /* set before `words` is called */
    double gain_last; /* from `detect_in_job`: the gain once the ranks at fault are fixed */

    /* From `words`. Line feeds part several items of evidence or advice. */
    const char *title, *source, *evidence, *advice;
    bool is_in_one_place; /* `source` has most of its time */
};

typedef CA_VEC(struct dx_cost) dx_costs;

struct dx_verdict;

struct dx_shared_cause {
    const char *name;
    void (*detect)(const struct dx_probe *probe, dx_costs *costs);
    void (*scenario)(const struct dx_probe *probe, const struct dx_cost *cost,
                     const struct ca_scenario *fixed);
    void (*words)(const struct dx_probe *probe, struct dx_cost *cost);
    /* In place of those three, for a cause that no one rank shows. It also sets the gain. */
    bool (*detect_in_job)(const struct dx_verdict *verdict, struct dx_cost *cost);
    bool is_on_host; /* the profiler's own work on the host adds to it */
};

#define DX_DECLARE_CAUSE(name) extern const struct dx_shared_cause dx_##name##_cause;
DX_SHARED_CAUSES(DX_DECLARE_CAUSE)

/* Ends with NULL. */
extern const struct dx_shared_cause *const dx_shared_causes[];

/* ---- What several causes do ---- */

/* Adds a cost about these nodes and returns it, unless there are none. */
struct dx_cost *dx_add_cost(const struct dx_probe *probe, dx_costs *costs, dx_nodes nodes);
/* The scenario in which a cost's nodes take no time, and wait for nothing that they asked for. */
void dx_remove_nodes(const struct dx_probe *probe, const struct dx_cost *cost,
                     const struct ca_scenario *fixed);
/* Sets the source to the first site, and adds the largest few to the evidence. */
void dx_cite_sites(const struct dx_probe *probe, struct dx_cost *cost, const dx_sites *sites);
/* Adds an item to the evidence or the advice; NULL adds none. */
void dx_add_line(struct ca_arena *arena, const char **text, const char *line);
/* How often something happens in a step. */
static inline double dx_count_per_step(const struct dx_probe *probe, size_t count)
{
    return (double)count / (double)probe->steps;
}

/* The ending of a noun that is counted so. */
static inline const char *dx_plural(const struct dx_probe *probe, size_t count)
{
    return count == probe->steps ? "" : "s";
}

static inline const char *dx_ms_text(struct ca_arena *arena, double ms)
{
    return ca_quantity_text(arena, ms, CA_UNIT_MS);
}

/* Whether a group's role is one that only Megatron and MindSpeed have, so that their flags apply.
 */
bool dx_is_megatron_role(const char *role);

#endif
