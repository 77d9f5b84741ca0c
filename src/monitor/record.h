/* Sampling all devices of this machine into a file. */
#ifndef CA_MONITOR_RECORD_H
#define CA_MONITOR_RECORD_H

#include "monitor/process.h"

#define CA_RECORD_SOURCES "nvml|npu-smi|nvidia-smi"

struct ca_record_request {
    const char *path;
    const char *source; /* one of CA_RECORD_SOURCES; NULL for the first that works */
    ca_ns interval, timeout;
    ca_ns duration;       /* 0 for no limit */
    char *const *command; /* may be NULL */
};

/* If the command fails, the recording still succeeds, and `command_failure` is not empty. */
CA_MUST_USE bool ca_record(struct ca_arena *arena, const struct ca_record_request *request,
                           struct ca_error *command_failure, struct ca_error *err);

#endif
