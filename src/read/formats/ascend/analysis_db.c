/* The producer's summaries in analysis.db and communication_analyzer.db. */
#include "read/db_rows.h"
#include "read/formats/ascend/ascend.h"

#define LABELS "step, type"
enum { STEP, TYPE };

static void read_step_times(struct ca_loader *loader, struct ca_db *db)
{
    struct ca_db_rows rows;
    if (!ca_db_rows_open(&rows, loader, db, "StepTraceTime", "step", CA_T_step_time,
                         CA_BINDINGS({"deviceId", "device"}, {"computing", "computing_us"},
                                     {"communication_not_overlapped", "exposed_us"},
                                     {"overlapped", "overlapped_us"},
                                     {"communication", "communication_us"}, {"free", "free_us"},
                                     {"stage", "stage_us"}, {"bubble", "bubble_us"},
                                     {"communication_not_overlapped_and_exclude_receive",
                                      "exposed_without_receive_us"},
                                     {"preparing", "preparing_us"})))
        return;
    while (ca_db_rows_next(&rows))
        CA_ADD_FROM(&rows, step_time)->step = ca_ascend_step_number(ca_scan_text(&rows.scan, STEP));
}

static void take_labels(const struct ca_scan *scan, const char *name, int32_t *step, int32_t *type)
{
    struct ca_text section = ca_scan_text(scan, TYPE);
    *step = ca_ascend_step_number(ca_scan_text(scan, STEP));
    if (section.ptr)
        *type = ca_text_is(section, "p2p") ? CA_P2P : CA_COLLECTIVE;
    else
        *type = (int32_t)ca_ascend_comm_type(name);
}

static bool is_total(const char *name)
{
    return name && name[0] == 'T' && ca_starts_with(name, "Total");
}

void ca_ascend_read_comm_times(struct ca_loader *loader, struct ca_db *db)
{
    struct ca_db_rows rows;
    if (!ca_db_rows_open(&rows, loader, db, "CommAnalyzerTime", LABELS, CA_T_comm_time,
                         CA_BINDINGS({"hccl_op_name", "name"}, {"group_name", "group_name"},
                                     {"start_timestamp", "start_us"}, {"elapse_time", "elapsed_ms"},
                                     {"transit_time", "transit_ms"}, {"wait_time", "wait_ms"},
                                     {"synchronization_time", "synchronization_ms"},
                                     {"idle_time", "idle_ms"})))
        return;
    while (ca_db_rows_next(&rows)) {
        struct comm_time *op = CA_ADD_FROM(&rows, comm_time);
        take_labels(&rows.scan, op->name, &op->step, &op->type);
        CA_SIZE(loader->data, comm_time) -= is_total(op->name);
    }
}

static void read_bandwidths(struct ca_loader *loader, struct ca_db *db)
{
    struct ca_db_rows rows;
    if (!ca_db_rows_open(
            &rows, loader, db, "CommAnalyzerBandwidth", LABELS, CA_T_comm_bandwidth,
            CA_BINDINGS({"hccl_op_name", "name"}, {"group_name", "group_name"},
                        {"transport_type", "transport"}, {"transit_size", "transit_mb"},
                        {"transit_time", "transit_ms"}, {"bandwidth", "bandwidth"},
                        {"large_packet_ratio", "large_packet_ratio"}, {"package_size", "packet_mb"},
                        {"count", "packets"}, {"total_duration", "packets_ms"})))
        return;
    while (ca_db_rows_next(&rows)) {
        struct comm_bandwidth *use = CA_ADD_FROM(&rows, comm_bandwidth);
        take_labels(&rows.scan, use->name, &use->step, &use->type);
        CA_SIZE(loader->data, comm_bandwidth) -= is_total(use->name);
    }
}

static void read_links(struct ca_loader *loader, struct ca_db *db)
{
    struct ca_db_rows rows;
    if (!ca_db_rows_open(&rows, loader, db, "CommAnalyzerMatrix", LABELS, CA_T_comm_link,
                         CA_BINDINGS({"hccl_op_name", "name"}, {"group_name", "group_name"},
                                     {"src_rank", "src"}, {"dst_rank", "dst"},
                                     {"transport_type", "transport"}, {"op_name", "op_name"},
                                     {"transit_size", "transit_mb"},
                                     {"transit_time", "transit_ms"})))
        return;
    while (ca_db_rows_next(&rows)) {
        struct comm_link *link = CA_ADD_FROM(&rows, comm_link);
        take_labels(&rows.scan, link->name, &link->step, &link->type);
        if (link->op_name && !link->op_name[0])
            link->op_name = NULL;
        CA_SIZE(loader->data, comm_link) -= is_total(link->name);
    }
}

void ca_ascend_read_analysis_db(struct ca_loader *loader, struct ca_db *db)
{
    if (CA_WANTS(loader, step_time))
        read_step_times(loader, db);
    if (CA_WANTS(loader, comm_time))
        ca_ascend_read_comm_times(loader, db);
    if (CA_WANTS(loader, comm_bandwidth))
        read_bandwidths(loader, db);
    if (CA_WANTS(loader, comm_link))
        read_links(loader, db);
}
