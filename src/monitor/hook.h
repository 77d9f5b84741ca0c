/* The user's command, run once for each incident. */
#ifndef CA_MONITOR_HOOK_H
#define CA_MONITOR_HOOK_H

#include "monitor/process.h"
#include "monitor/window.h"

/* Set the first four fields, and zero the rest. */
struct ca_hook {
    char *const *command; /* may be NULL */
    const char *directory;
    ca_ns cooldown; /* in the records' time */
    int64_t most_runs;

    int64_t runs, incidents;
    ca_ns last_run;
    bool in_incident;
    struct ca_arena arena;
    ca_str_vec variables; /* of a run that is due; empty if none is */
    ca_ns due_since;
    pid_t child;
    bool was_interrupted; /* while it was waited for */
};

/* An incident lasts from its first alert to a window without slow operators. */
void ca_hook_observe(struct ca_hook *hook, struct ca_window *window, const struct ca_blame *blame);
/* Starts the run that is due, unless the one before is still going. */
void ca_hook_poll(struct ca_hook *hook);
void ca_hook_wait(struct ca_hook *hook);

#endif
