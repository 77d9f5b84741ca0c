/* Chrome trace files, event by event: a bare array, or an object with traceEvents. */
#ifndef CA_READ_SCAN_TRACE_H
#define CA_READ_SCAN_TRACE_H

#include "read/scan/json.h"

enum { CA_MAX_EVENT_ARGS = 40 };

/* Its texts last until the handler returns. */
struct ca_event {
    struct ca_text text; /* all of it; absent after a relay */
    char phase;
    struct ca_json_value name, category, pid, tid, time, duration, id;
    uint64_t present; /* a bit for each of `args` */
    struct ca_json_value args[CA_MAX_EVENT_ARGS];
};

#define CA_EVENT_FIELDS(e)                                                                         \
    &(e)->name, &(e)->category, &(e)->pid, &(e)->tid, &(e)->time, &(e)->duration, &(e)->id

static inline bool ca_has_arg(const struct ca_event *event, int arg)
{
    return event->present >> arg & 1;
}

static inline struct ca_json_value ca_event_arg(const struct ca_event *event, int arg)
{
    return ca_has_arg(event, arg) ? event->args[arg] : (struct ca_json_value){0};
}

static inline int64_t ca_arg_int(const struct ca_event *event, int arg)
{
    return ca_has_arg(event, arg) ? ca_json_int(event->args[arg]) : CA_NULL64;
}

/* Microseconds, quoted or not, as nanoseconds; or unknown. */
__attribute__((always_inline)) static inline ca_ns ca_json_time(struct ca_json_value value)
{
    ca_ns time;
    return ca_plain_thousandths(value.text, &time) || ca_parse_us(value.text, &time) ? time
                                                                                     : CA_NULL64;
}

struct ca_trace_handler {
    void *context;
    const char *const *arg_names; /* the args to keep, in the order of event->args */
    size_t arg_count;
    void (*on_event)(void *context, const struct ca_event *event);
    /* For the object's other members; may be NULL. */
    void (*on_header)(void *context, struct ca_text key, struct ca_json_value value);
};

struct ca_trace_outcome {
    size_t events;
    size_t skipped;         /* events and header entries that were not valid JSON */
    uint64_t first_skipped; /* byte offset */
    struct ca_holes holes;
    struct ca_error cut; /* why the file ended early; empty if it did not */
};

/* Fails only if the file cannot be opened. The handler runs on the caller's thread. */
CA_MUST_USE bool ca_scan_trace(const char *path, const struct ca_trace_handler *handler,
                               size_t threads, struct ca_trace_outcome *outcome,
                               struct ca_error *err);

/* Its two ways: all on this thread, or the scanning on another, if there is one to be had. */
void ca_scan_open_trace(struct ca_json_file *file, const struct ca_trace_handler *handler,
                        struct ca_trace_outcome *outcome);
bool ca_relay_trace(struct ca_json_file *file, const struct ca_trace_handler *handler,
                    struct ca_trace_outcome *outcome);

#endif
