/* A profiler database: the order of reading, and the tables that need no joins. */
#include "read/formats/ascend/profiler_db.h"

#include "read/derive/derive.h"

static void read_steps(struct ca_profiler_db *reader)
{
    struct ca_db_rows rows;
    if (ca_profiler_db_open(reader, &rows, "STEP_TIME", "id", CA_T_step,
                            CA_BINDINGS({"startNs", "start_ns"}, {"endNs", "end_ns"})))
        while (ca_db_rows_next(&rows))
            CA_ADD_FROM(&rows, step)->step = ca_small_id(ca_scan_int(&rows.scan, 0));
}

static void read_frequencies(struct ca_profiler_db *reader)
{
    struct ca_db_rows rows;
    if (ca_profiler_db_open(
            reader, &rows, "AICORE_FREQ", NULL, CA_T_frequency,
            CA_BINDINGS({"timestampNs", "time_ns"}, {"deviceId", "device"}, {"freq", "mhz"})))
        while (ca_db_rows_next(&rows))
            (void)CA_ADD_FROM(&rows, frequency);
}

static void read_collections(struct ca_profiler_db *reader)
{
    struct ca_db_rows rows;
    if (ca_profiler_db_open(reader, &rows, "GC_RECORD", "globalTid", CA_T_gc,
                            CA_BINDINGS({"startNs", "start_ns"}, {"endNs", "end_ns"})))
        while (ca_db_rows_next(&rows))
            CA_ADD_FROM(&rows, gc)->thread = ca_thread_of(ca_scan_int(&rows.scan, 0));
}

/* Only whole rows tell a repeated one from another of the same time. */
static void need_whole_memory_rows(struct ca_loader *loader)
{
    if (CA_WANTS(loader, memory_sample))
        CA_ALSO_NEED(loader, memory_sample,
                     "device, component, allocated_bytes, reserved_bytes, active_bytes");
    if (CA_WANTS(loader, allocation))
        CA_ALSO_NEED(loader, allocation, "device, name, bytes, allocated_bytes, reserved_bytes");
}

static void read_memory(struct ca_profiler_db *reader)
{
    struct ca_db_rows rows;
    if (ca_profiler_db_open(reader, &rows, "MEMORY_RECORD", NULL, CA_T_memory_sample,
                            CA_BINDINGS({"timestamp", "time_ns"}, {"deviceId", "device"},
                                        {"component", "component", &reader->strings},
                                        {"totalAllocated", "allocated_bytes"},
                                        {"totalReserved", "reserved_bytes"},
                                        {"totalActive", "active_bytes"})))
        while (ca_db_rows_next(&rows))
            (void)CA_ADD_FROM(&rows, memory_sample);
    if (ca_profiler_db_open(reader, &rows, "OP_MEMORY", NULL, CA_T_allocation,
                            CA_BINDINGS({"allocationTime", "start_ns"}, {"releaseTime", "end_ns"},
                                        {"deviceId", "device"}, {"name", "name", &reader->strings},
                                        {"size", "bytes"},
                                        {"allocationTotalAllocated", "allocated_bytes"},
                                        {"allocationTotalReserved", "reserved_bytes"})))
        while (ca_db_rows_next(&rows))
            (void)CA_ADD_FROM(&rows, allocation);
}

/* The text export lists these samples of the whole process as the component APP. */
static void read_process_memory(struct ca_profiler_db *reader)
{
    struct ca_db_rows rows;
    if (!ca_profiler_db_open(reader, &rows, "NPU_MEM", "type", CA_T_memory_sample,
                             CA_BINDINGS({"timestampNs", "time_ns"}, {"deviceId", "device"},
                                         {"hbm", "reserved_bytes"})))
        return;
    ca_str component = ca_keep_string(reader->loader, "APP");
    while (ca_db_rows_next(&rows))
        if (ca_same_text(ca_look_up(&reader->strings, ca_scan_int(&rows.scan, 0)), "app"))
            CA_ADD_FROM(&rows, memory_sample)->component = component;
}

static void read_module_memory(struct ca_profiler_db *reader)
{
    if (!CA_WANTS(reader->loader, module_memory))
        return;
    struct ca_dictionary modules =
        ca_read_dictionary(reader->loader, reader->db, "ENUM_MODULE", "id, name");
    struct ca_db_rows rows;
    if (ca_profiler_db_open(reader, &rows, "NPU_MODULE_MEM", "totalReserved", CA_T_module_memory,
                            CA_BINDINGS({"timestampNs", "time_ns"}, {"deviceId", "device"},
                                        {"moduleId", "module", &modules})))
        while (ca_db_rows_next(&rows))
            if (ca_scan_int(&rows.scan, 0) > 0)
                CA_ADD_FROM(&rows, module_memory)->reserved_bytes = ca_scan_int(&rows.scan, 0);
}

static bool wants_named_events(const struct ca_loader *loader)
{
    return CA_WANTS(loader, kernel) || CA_WANTS(loader, task) || CA_WANTS(loader, comm_op) ||
           CA_WANTS(loader, runtime_call) || CA_WANTS(loader, framework_op) ||
           CA_WANTS(loader, marker) || CA_WANTS(loader, memory_sample) ||
           CA_WANTS(loader, allocation);
}

void ca_ascend_read_profiler_db(struct ca_loader *loader, struct ca_db *db)
{
    struct ca_profiler_db reader = {
        .loader = loader,
        .db = db,
        .calls = ca_id_map_in(loader->arena),
        .launchers = ca_id_map_in(loader->arena),
        .markers = ca_id_map_in(loader->arena),
    };
    ca_ascend_describe_from_db(loader, db);
    read_steps(&reader);
    read_frequencies(&reader);
    read_collections(&reader);
    read_module_memory(&reader);
    if (CA_WANTS(loader, step) && !CA_SIZE(loader->data, step))
        ca_need_extent(loader);
    if (!wants_named_events(loader))
        return;
    reader.strings = ca_read_dictionary(loader, db, "STRING_IDS", "id, value");
    if (!reader.strings.entries.count && ca_db_has_table(db, "TASK") && !db->failed)
        ca_add_issue(loader->issues, ca_ascend_files(loader)->profiler_db, "no_names", 1,
                     "it has no STRING_IDS, so all names are unknown; msMonitor writes them "
                     "only when monitoring stops");
    ca_profiler_db_read_host(&reader);
    ca_profiler_db_read_device(&reader);
    need_whole_memory_rows(loader);
    read_memory(&reader);
    read_process_memory(&reader);
}
