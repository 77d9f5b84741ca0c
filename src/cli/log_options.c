/* The options that say what a telemetry log does not say itself. */
#include "base/path.h"
#include "cli/command.h"

#include <errno.h>

const struct ca_option ca_log_options[] = {
    {"log_path", CA_TEXT_OPTION, "A telemetry log, or a directory of them, besides those in -d",
     "PATH"},
    {"log_zone", CA_TEXT_OPTION,
     "Time zone of the logs, such as +08:00, UTC or Asia/Shanghai; by default, this machine's",
     "ZONE"},
    {"log_start", CA_TEXT_OPTION,
     "When a log without times began: \"2026-03-01 10:00:00\", or seconds since the epoch", "TIME"},
    {"log_interval", CA_REAL_OPTION, "Seconds between the rounds of a log without times", "S"},
    {"log_fields", CA_TEXT_OPTION, "The --query-gpu fields of nvidia-smi CSV without a header",
     "LIST"},
    {"log_devices", CA_INT_OPTION, "GPUs in nvidia-smi CSV that does not name them", "N"},
    {"log_capacity", CA_REAL_OPTION, "Device memory in MiB, where a log does not state it", "MIB"},
    {"device_map", CA_TEXT_OPTION,
     "The logged device of each rank, where its number in the trace is another: 0=4,1=5, or "
     "\"0=NPU 2 chip 1\"",
     "LIST"},
    {0},
};

bool ca_read_log_options(struct ca_session *session, struct ca_telemetry_hints *hints)
{
    const struct ca_args *args = &session->args;
    const char *zone = ca_arg(args, "log_zone"), *path = ca_arg(args, "log_path");
    double interval = 0, devices = 0;
    *hints = (struct ca_telemetry_hints){.fields = ca_arg(args, "log_fields"),
                                         .start = ca_arg(args, "log_start")};
    if (!ca_read_positive(session, "log_interval", 86400, &interval) ||
        !ca_read_positive(session, "log_devices", 1024, &devices) ||
        !ca_read_positive(session, "log_capacity", 1e9, &hints->capacity_mib))
        return false;
    hints->interval = llround(interval * 1e9);
    hints->devices = (int32_t)devices;
    if (path && !(hints->path = ca_real_path(session->arena, path)))
        return ca_fail(&session->err, "--log_path %s: %s", path, strerror(errno));
    if (zone && !ca_set_telemetry_zone(hints, zone))
        return ca_fail(&session->err,
                       "--log_zone takes an offset such as +08:00, UTC, or a zone that this "
                       "machine knows, not \"%s\"",
                       zone);
    if (hints->start && !CA_KNOWN(ca_telemetry_time(hints, hints->start)))
        return ca_fail(&session->err,
                       "--log_start takes a time such as \"2026-03-01 10:00:00\", or seconds "
                       "since the epoch, not \"%s\"",
                       hints->start);
    return true;
}
