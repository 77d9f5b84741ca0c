/* One clock for all ranks. Members leave a collective together, however late each entered it. */
#ifndef RECIPES_DIAGNOSE_CLOCKS_H
#define RECIPES_DIAGNOSE_CLOCKS_H

#include "diagnose/profile.h"

#define DX_CLOCK_COLUMNS(COL)                                                                      \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, reference, "The rank whose clock it is aligned with; itself if nothing joins it")     \
    COL(ns, offset_ns, "How far its clock is ahead of that one at its first step")                 \
    COL(f64, error_ns, "Standard error of the offset")                                             \
    COL(f64, drift_ppm, "How much faster its clock runs")                                          \
    COL(ns, start, "Of its first step", .hidden = true)
CA_DECLARE_TABLE(dx_clock, DX_CLOCK_COLUMNS);

static inline ca_ns dx_align(const struct dx_clock *clock, ca_ns time)
{
    return time - clock->offset_ns -
           (ca_ns)(clock->drift_ppm * 1e-6 * (double)(time - clock->start));
}

/* Stages: offsets within each group, then for the whole job. */
bool dx_compare_clocks(struct ca_job *job, const struct ca_group *group);
bool dx_join_clocks(struct ca_job *job);

/* Sets the state that the next two read; its stage `uses` dx_clock and dx_rank. */
bool dx_index_clocks(struct ca_job *job);
/* All zero for a rank without a timeline. */
const struct dx_clock *dx_clock_of(const struct ca_job *job, int32_t rank);
bool dx_has_all_ranks(const struct ca_job *job);

#endif
