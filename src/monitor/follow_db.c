/* The calls in one of msMonitor's databases. One that was never stopped has ids for names. */
#include "base/id_map.h"
#include "base/log.h"
#include "monitor/follow.h"
#include "read/ids.h"
#include "read/scan/database.h"

#include <stdlib.h>

struct reading {
    struct ca_arena *arena;
    struct ca_db db;
    struct ca_map texts; /* by table and id */
    struct ca_strings names;
    struct ca_buffer name;
    ca_timed_calls *calls;
};

enum dictionary { STRINGS, DTYPES };
enum { START, END };

static void read_dictionary(struct reading *reading, enum dictionary which, const char *table)
{
    struct ca_scan scan;
    if (ca_scan_open(&scan, &reading->db, table, "id, value|name"))
        while (ca_scan_next(&scan))
            *(ca_str *)ca_map_put(&reading->texts, CA_KEY(which, ca_scan_int(&scan, 0))) =
                ca_text_copy(reading->arena, ca_scan_text(&scan, 1));
}

static struct ca_text text_of(struct reading *reading, enum dictionary which, int64_t id)
{
    ca_str *text = ca_map_put(&reading->texts, CA_KEY(which, id));
    if (!*text)
        *text = CA_KNOWN(id) ? ca_format(reading->arena, "#%lld", (long long)id) : "";
    return ca_text_of(*text);
}

static struct ca_text string_at(struct reading *reading, const struct ca_scan *scan, size_t at)
{
    return text_of(reading, STRINGS, ca_scan_int(scan, at));
}

static void add_call(struct reading *reading, const struct ca_scan *scan, enum ca_monitor_kind kind,
                     int64_t device, struct ca_text name)
{
    CA_PUSH(reading->arena, reading->calls,
            (struct ca_timed_call){kind, ca_small_id(device),
                                   ca_text_of(ca_strings_add(&reading->names, name)),
                                   ca_scan_int(scan, START), ca_scan_int(scan, END)});
    reading->name.len = 0;
}

static void read_kernels(struct reading *reading)
{
    enum { DEVICE = END + 1, TASK };
    struct ca_id_map names = ca_id_map_in(reading->arena);
    struct ca_scan scan;
    if (ca_scan_open(&scan, &reading->db, "COMPUTE_TASK_INFO", "globalTaskId, name"))
        while (ca_scan_next(&scan))
            if (CA_KNOWN(ca_small_id(ca_scan_int(&scan, 1) + 1)))
                ca_id_set(&names, ca_scan_int(&scan, 0), (int32_t)ca_scan_int(&scan, 1));
    if (!ca_scan_open(&scan, &reading->db, "TASK", "startNs, endNs, deviceId, globalTaskId"))
        return;
    while (ca_scan_next(&scan)) {
        int32_t name = ca_id_get(&names, ca_scan_int(&scan, TASK));
        if (CA_KNOWN(name))
            add_call(reading, &scan, CA_MONITOR_KERNEL, ca_scan_int(&scan, DEVICE),
                     text_of(reading, STRINGS, name));
    }
}

static void read_collectives(struct reading *reading)
{
    enum { DEVICE = END + 1, TYPE, GROUP, DTYPE, COUNT };
    struct ca_scan scan;
    if (!ca_scan_open(&scan, &reading->db, "COMMUNICATION_OP",
                      "startNs, endNs, deviceId, opType, groupName, dataType, count"))
        return;
    while (ca_scan_next(&scan)) {
        ca_put_collective_name(
            &reading->name, string_at(reading, &scan, TYPE), string_at(reading, &scan, GROUP),
            text_of(reading, DTYPES, ca_scan_int(&scan, DTYPE)), ca_scan_int(&scan, COUNT));
        add_call(reading, &scan, CA_MONITOR_COMMUNICATION, ca_scan_int(&scan, DEVICE),
                 ca_text_of(ca_buffer_text(&reading->name)));
    }
}

static void read_host(struct reading *reading)
{
    enum { NAME = END + 1, DOMAIN };
    struct ca_scan scan;
    if (ca_scan_open(&scan, &reading->db, "CANN_API", "startNs, endNs, name"))
        while (ca_scan_next(&scan))
            add_call(reading, &scan, CA_MONITOR_API, -1, string_at(reading, &scan, NAME));
    if (!ca_scan_open(&scan, &reading->db, "MSTX_EVENTS", "startNs, endNs, message, domainId"))
        return;
    while (ca_scan_next(&scan)) {
        ca_put_marker_name(&reading->name, string_at(reading, &scan, NAME),
                           string_at(reading, &scan, DOMAIN), ca_text_of("Host"));
        add_call(reading, &scan, CA_MONITOR_MARKER, -1, ca_text_of(ca_buffer_text(&reading->name)));
    }
}

static int by_end(const void *left, const void *right)
{
    const struct ca_timed_call *a = left, *b = right;
    return (a->end > b->end) - (a->end < b->end);
}

bool ca_read_monitor_database(struct ca_arena *arena, const char *path, ca_timed_calls *calls,
                              struct ca_error *err)
{
    struct reading reading = {arena, .texts = CA_MAP(arena, ca_str), .names = {arena},
                              .name = {arena}, .calls = calls};
    if (ca_db_open(&reading.db, arena, path)) {
        if (!ca_db_has_table(&reading.db, "STRING_IDS"))
            ca_log(CA_LOG_WARNING, "%s: its monitor was never stopped, so operators have only ids",
                   path);
        read_dictionary(&reading, STRINGS, "STRING_IDS");
        read_dictionary(&reading, DTYPES, "ENUM_HCCL_DATA_TYPE");
        read_kernels(&reading);
        read_collectives(&reading);
        read_host(&reading);
    }
    bool ok = !reading.db.failed || ca_fail(err, "%s", reading.db.err.text);
    ca_db_close(&reading.db);
    if (calls->count)
        qsort(calls->items, calls->count, sizeof *calls->items, by_end);
    return ok;
}
