/* Watching msMonitor's output for slow-downs, as it is written or afterwards. */
#ifndef CA_MONITOR_WATCH_H
#define CA_MONITOR_WATCH_H

#include "monitor/hook.h"

struct ca_watch_request {
    const char *path;
    bool once; /* read what is there, and end */
    ca_ns width, cooldown;
    int64_t most_runs;
    struct ca_watch_style style;
    char *const *command; /* may be NULL */
};

CA_MUST_USE bool ca_watch(struct ca_arena *arena, const struct ca_watch_request *request,
                          struct ca_error *err);

#endif
