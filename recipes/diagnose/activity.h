/* One rank's timeline: its steps, and the class of every instant in them. */
#ifndef RECIPES_DIAGNOSE_ACTIVITY_H
#define RECIPES_DIAGNOSE_ACTIVITY_H

#include "diagnose/profile.h"

/* A step, stretched so that steps tile the timeline. */
struct dx_tile {
    ca_ns start, end;
    int32_t step;
};

struct dx_call {
    const struct comm_op *op;
    ca_ns ready; /* when it would have started had its lane been free */
    ca_ns end;
    ca_ns blocked_from; /* unknown if nothing waited for it */
    uint16_t lane;
    bool follows;
    int32_t event; /* its ISSUE in the program */
};

struct dx_activity {
    struct ca_arena *arena;
    const struct ca_rank *rank;
    enum dx_basis basis;
    CA_VEC(struct dx_tile) tiles;
    CA_VEC(struct dx_call) calls; /* in order of start */
    bool *is_work;                /* for DX_HOST_OPERATORS: by row of framework_op */
    ca_intervals own[DX_CLASSES]; /* apart from each other */
};

typedef CA_VEC(struct dx_event) dx_events;
typedef CA_VEC(struct dx_step) dx_steps;

/* It has no tiles if the rank has no timeline. */
struct dx_activity dx_trace_activity(struct ca_job *job, const struct ca_rank *rank);
/* The position of the first tile that ends after a time, or of the last. */
size_t dx_tile_at(const struct dx_activity *activity, ca_ns time);
/* Also sets each call's `event`. */
dx_events dx_write_program(struct dx_activity *activity);

#endif
