/* Scanning one event of a trace, faster for what earlier events of the file looked like. */
#ifndef CA_READ_SCAN_EVENT_H
#define CA_READ_SCAN_EVENT_H

#include "read/scan/trace.h"

/* It fills `event`, and keeps the args that `handler` names. */
struct ca_event_scanner *ca_event_scanner_new(struct ca_arena *arena,
                                              const struct ca_trace_handler *handler,
                                              struct ca_event *event);
void ca_scan_event(struct ca_event_scanner *scanner, struct ca_json *json);

#endif
