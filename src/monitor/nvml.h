/*
 * NVML, loaded with dlopen in a process of its own: a call into a sick driver may never return,
 * and a process can be killed and started again where a thread cannot.
 */
#ifndef CA_MONITOR_NVML_H
#define CA_MONITOR_NVML_H

#include "monitor/process.h"

#define CA_NVML_LIBRARY "libnvidia-ml.so.1"

/* Start it as {0}. */
struct ca_nvml {
    pid_t server;
    int socket;
};

/* One round of all GPUs, as the text of a recording. */
CA_MUST_USE bool ca_nvml_sample(struct ca_nvml *nvml, ca_ns timeout, struct ca_buffer *reply,
                                struct ca_error *err);
void ca_nvml_stop(struct ca_nvml *nvml);

#endif
