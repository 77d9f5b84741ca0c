/* One window of all ranks: who is to blame for its slow-downs, and how it is printed. */
#ifndef CA_MONITOR_WINDOW_H
#define CA_MONITOR_WINDOW_H

#include "monitor/slowdown.h"

struct ca_window {
    int64_t number;
    ca_ns width;
    struct ca_arena arena;
    CA_VEC(struct ca_operator_window) results;
};

struct ca_blame {
    const struct ca_operator_window *worst; /* NULL if nothing has been slow for two windows */
    bool is_new;                            /* some operator has only now become so */
    const char *cause;                      /* rank, all_ranks, late_rank, network or host */
    ca_i32_vec ranks;
    const char *sentence;
};

struct ca_blame ca_assign_blame(struct ca_window *window);

struct ca_watch_style {
    bool as_json;
    size_t top; /* operators to list in each window; with 0, only alerts are printed */
};

void ca_print_window(struct ca_window *window, const struct ca_blame *blame,
                     struct ca_watch_style style);
void ca_print_silence(const ca_i32_vec *ranks, struct ca_watch_style style);

static inline const char *ca_kind_title(enum ca_monitor_kind kind)
{
    return kind == CA_MONITOR_OTHER ? "Rate" : ca_monitor_kind_names[kind];
}

#endif
