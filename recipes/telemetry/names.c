/* Short names that tell the logged devices apart. */
#include "telemetry/tables.h"

struct device_namer telemetry_namer(struct ca_job *job)
{
    struct device_namer namer = {ca_scratch(job)};
    const struct device_summary *first = CA_FIRST(device_summary, job);
    struct ca_map names = CA_MAP(namer.arena, bool);
    namer.shared_path = first && first->log ? strlen(first->log) : 0;
    CA_EACH (device_summary, row, job) {
        size_t same = 0;
        while (same < namer.shared_path && row->log && row->log[same] == first->log[same])
            same++;
        while (same && first->log[same - 1] != '/')
            same--;
        namer.shared_path = same;
        namer.shows_host |= row->host != first->host;
        ca_map_put(&names, CA_KEY(row->host, row->device));
        namer.shows_log |= !names.added;
    }
    return namer;
}

const char *telemetry_file_name(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : ca_or(path, "");
}

const char *telemetry_name(const struct device_namer *namer, const char *log, const char *host,
                           const char *device)
{
    struct ca_buffer name = {.arena = namer->arena};
    if (namer->shows_log || !device)
        ca_put(&name, device && log ? log + namer->shared_path : telemetry_file_name(log));
    if (namer->shows_host && host)
        ca_put_item(&name, " ", host);
    if (device)
        ca_put_item(&name, " ", device);
    return ca_buffer_text(&name);
}
