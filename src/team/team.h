/*
 * The processes of one run. `make mpi` links mpi.c behind this header; the plain program links
 * alone.c, and needs no MPI. One thread at a time may use it.
 */
#ifndef CA_TEAM_TEAM_H
#define CA_TEAM_TEAM_H

#include <clusteran/error.h>
#include <clusteran/text.h>

enum { CA_LEADER = 0, CA_NOBODY = -1, CA_EVERYONE = -2 };

struct ca_team {
    int size, self;
    int on_this_machine;
    bool is_joined;
};

/* This process alone, until it joins. */
extern struct ca_team ca_team;

static inline bool ca_in_team(void)
{
    return ca_team.size > 1;
}

static inline bool ca_is_follower(void)
{
    return ca_team.self != CA_LEADER;
}

CA_MUST_USE bool ca_team_join(struct ca_error *err);
/* Sends to one process while it receives from another. Either may be CA_NOBODY. */
void ca_team_swap(int to, struct ca_text out, int from, struct ca_buffer *in);
/* All must call it. Afterwards the process is a team of its own, though it keeps its number. */
void ca_team_leave(void);
/* Ends every process. */
_Noreturn void ca_team_abort(int status);

/* For what the others cannot wait for: says why, removes unfinished output, and aborts. */
_Noreturn void ca_team_fail(const struct ca_error *err);

#endif
