/* Logs of device tools, served requests and out-of-memory errors, recognised by their content. */
#ifndef CA_READ_TELEMETRY_LOGS_H
#define CA_READ_TELEMETRY_LOGS_H

#include "read/source.h"
#include "schema/schema.h"

/* What the user says about logs that do not say it themselves. Zero means "not given". */
struct ca_telemetry_hints {
    const char *path;   /* more logs, away from the profiles */
    const char *fields; /* of nvidia-smi CSV without a header */
    bool has_offset;    /* otherwise local times are in the zone of this process */
    int32_t offset_s;   /* east of UTC */
    const char *start;  /* when the first round was taken */
    ca_ns interval;
    int32_t devices; /* in nvidia-smi CSV that does not name them */
    double capacity_mib;
};

/* Takes "+08:00", "UTC" or "Asia/Shanghai". The last becomes the zone of the process. */
CA_MUST_USE bool ca_set_telemetry_zone(struct ca_telemetry_hints *hints, const char *zone);
/* A date and time with or without an offset, or seconds since the epoch; else unknown. */
ca_ns ca_telemetry_time(const struct ca_telemetry_hints *hints, const char *text);

/* NULL if the file is no log. Damage goes into `issues`. */
struct ca_rank_data *ca_load_log(struct ca_arena *arena, const struct ca_source *source,
                                 const struct ca_needs *needs,
                                 const struct ca_telemetry_hints *hints, struct ca_issues *issues);
/* The same for what a tool has just printed. */
struct ca_rank_data *ca_parse_tool_output(struct ca_arena *arena, struct ca_text output,
                                          struct ca_issues *issues);
/* Reads no more of the file than it takes to tell. */
bool ca_is_log(const struct ca_source *source, const struct ca_telemetry_hints *hints);

/* The first line of what `clusteran record` writes. */
#define CA_RECORDING_MARK "# clusteran record"

#endif
