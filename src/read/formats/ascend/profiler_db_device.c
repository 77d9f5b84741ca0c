/*
 * A profiler database's device side. TASK has the times of everything; the other tables say what
 * a task was. So those are read first, and one scan of TASK then completes their rows.
 */
#include "read/formats/ascend/profiler_db.h"

struct device_reader {
    struct ca_profiler_db *file;
    struct ca_loader *loader;
    struct ca_id_map kernels, details, transfers; /* by globalTaskId */
    struct ca_id_map ops;                         /* by opId */
    struct ca_id_map ops_by_connection;
    struct ca_id_map copies; /* by globalTaskId, to a place in `copy_sizes` */
    ca_i64_vec copy_sizes;
};

/* Then no operator or copy is put among the kernels. Steps take their bounds from all of them. */
static bool needs_only_compute(const struct ca_loader *loader)
{
    return loader->needs.only_compute && !CA_WANTS(loader, step);
}

static void link_to_host(struct device_reader *reader, void *row, int64_t connection)
{
    struct ca_device_work *work = row;
    int32_t call = ca_id_get(&reader->file->calls, connection);
    bool has_only_start = CA_KNOWN(call) && reader->file->call_starts.count;
    work->launch = has_only_start ? CA_NULL32 : call;
    if (has_only_start)
        work->launch_ns = reader->file->call_starts.items[call];
    work->op = ca_id_get(&reader->file->launchers, connection);
}

/* 65534 and 65535 stand for "does not apply". */
static struct ca_dictionary read_enum(struct device_reader *reader, const char *table)
{
    struct ca_dictionary names =
        ca_read_dictionary(reader->loader, reader->file->db, table, "id, name");
    CA_FOR (name, &names.entries)
        if (ca_text_is(name->written, "N/A") || ca_text_is(name->written, "INVALID_TYPE"))
            name->written = (struct ca_text){0};
    return names;
}

static void read_comm_ops(struct device_reader *reader)
{
    enum { ID, CONNECTION };
    if (!CA_WANTS(reader->loader, comm_op) || needs_only_compute(reader->loader))
        return;
    struct ca_dictionary dtypes = read_enum(reader, "ENUM_HCCL_DATA_TYPE"),
                         *strings = &reader->file->strings;
    struct ca_db_rows rows;
    if (!ca_profiler_db_open(
            reader->file, &rows, "COMMUNICATION_OP", "opId, connectionId", CA_T_comm_op,
            CA_BINDINGS({"startNs", "start_ns"}, {"endNs", "end_ns"}, {"deviceId", "device"},
                        {"opName", "name", strings}, {"opType", "op_type", strings},
                        {"groupName", "communicator", strings}, {"dataType", "dtype", &dtypes},
                        {"algType", "algorithm", strings}, {"count", "count"},
                        {"rankSize", "group_size"}, {"retry", "retry"})))
        return;
    while (ca_db_rows_next(&rows)) {
        struct comm_op *op = CA_ADD_FROM(&rows, comm_op);
        int32_t id = CA_LAST_ID(reader->loader->data, comm_op);
        op->source_id = ca_scan_int(&rows.scan, ID);
        link_to_host(reader, op, ca_scan_int(&rows.scan, CONNECTION));
        ca_id_set(&reader->ops, op->source_id, id);
        ca_id_set(&reader->ops_by_connection, ca_scan_int(&rows.scan, CONNECTION), id);
    }
}

/* Spares most transfers their row, and all of them the join with their tasks. */
static void read_links(struct device_reader *reader)
{
    enum { OP, SOURCE, DESTINATION };
    struct ca_rank_data *data = reader->loader->data;
    struct ca_scan scan;
    if (!ca_scan_open(&scan, reader->file->db, "COMMUNICATION_TASK_INFO", "opId, srcRank, dstRank"))
        return;
    size_t *rows = CA_NEW(data->arena, size_t, CA_SIZE(data, comm_op)); /* counted from 1 */
    while (ca_scan_next(&scan)) {
        int32_t src = ca_small_id(ca_scan_int(&scan, SOURCE)),
                dst = ca_small_id(ca_scan_int(&scan, DESTINATION));
        int32_t id = src >= 0 && dst >= 0 && src != dst
                         ? ca_id_get(&reader->ops, ca_scan_int(&scan, OP))
                         : CA_NULL32;
        if (!CA_KNOWN(id))
            continue;
        if (!rows[id]) {
            struct transfer *added = CA_ADD(data, transfer);
            added->start_ns = CA_ITEMS(data, comm_op)[id].start_ns;
            added->end_ns = CA_ITEMS(data, comm_op)[id].end_ns;
            added->comm_op = id;
            rows[id] = CA_SIZE(data, transfer);
        }
        struct transfer *link = &CA_ITEMS(data, transfer)[rows[id] - 1];
        link->src = src;
        link->dst = CA_MAX(link->dst, dst);
    }
}

static void read_transfers(struct device_reader *reader)
{
    enum { TASK, OP };
    if (!CA_WANTS(reader->loader, transfer))
        return;
    if (reader->loader->needs.only_links) {
        read_links(reader);
        return;
    }
    struct ca_dictionary transports = read_enum(reader, "ENUM_HCCL_TRANSPORT_TYPE");
    struct ca_dictionary links = read_enum(reader, "ENUM_HCCL_LINK_TYPE");
    struct ca_dictionary rdma_types = read_enum(reader, "ENUM_HCCL_RDMA_TYPE");
    struct ca_db_rows rows;
    if (!ca_profiler_db_open(
            reader->file, &rows, "COMMUNICATION_TASK_INFO", "globalTaskId, opId", CA_T_transfer,
            CA_BINDINGS({"taskType", "type", &reader->file->strings},
                        {"transportType", "transport", &transports}, {"linkType", "link", &links},
                        {"rdmaType", "rdma_type", &rdma_types}, {"size", "bytes"},
                        {"planeId", "plane"}, {"srcRank", "src"}, {"dstRank", "dst"},
                        {"isMaster", "is_master"})))
        return;
    while (ca_db_rows_next(&rows)) {
        CA_ADD_FROM(&rows, transfer)->comm_op =
            ca_id_get(&reader->ops, ca_scan_int(&rows.scan, OP));
        ca_id_set(&reader->transfers, ca_scan_int(&rows.scan, TASK),
                  CA_LAST_ID(reader->loader->data, transfer));
    }
}

static void read_kernels(struct device_reader *reader, const char *table, enum ca_kernel_kind kind)
{
    struct ca_dictionary *strings = &reader->file->strings;
    struct ca_db_rows rows;
    /* The newest schema has blockNum and an unrelated blockDim. */
    if (!ca_profiler_db_open(reader->file, &rows, table, "globalTaskId", CA_T_kernel,
                             CA_BINDINGS({"name", "name", strings}, {"opType", "op_type", strings},
                                         {"taskType", "core", strings},
                                         {"inputShapes", "input_shapes", strings},
                                         {"inputDataTypes", "input_dtypes", strings},
                                         {"blockNum|blockDim", "block_dim"},
                                         {"mixBlockNum|mixBlockDim", "mix_block_dim"})))
        return;
    while (ca_db_rows_next(&rows)) {
        /* Adding the copies and the operators would otherwise move all kernels. */
        rows.more_room = rows.scan.size / 4 + CA_SIZE(reader->loader->data, comm_op);
        CA_ADD_FROM(&rows, kernel)->kind = (int32_t)kind;
        ca_id_set(&reader->kernels, ca_scan_int(&rows.scan, 0),
                  CA_LAST_ID(reader->loader->data, kernel));
    }
}

static void read_kernel_details(struct device_reader *reader)
{
    struct ca_dictionary *strings = &reader->file->strings;
    struct ca_db_rows rows;
    if (!ca_profiler_db_open(reader->file, &rows, "COMPUTE_TASK_INFO", "globalTaskId",
                             CA_T_kernel_detail,
                             CA_BINDINGS({"inputFormats", "input_formats", strings},
                                         {"outputShapes", "output_shapes", strings},
                                         {"outputDataTypes", "output_dtypes", strings},
                                         {"outputFormats", "output_formats", strings},
                                         {"opState", "op_state", strings})))
        return;
    while (ca_db_rows_next(&rows)) {
        CA_ADD_FROM(&rows, kernel_detail)->kernel =
            ca_id_get(&reader->kernels, ca_scan_int(&rows.scan, 0));
        ca_id_set(&reader->details, ca_scan_int(&rows.scan, 0),
                  CA_LAST_ID(reader->loader->data, kernel_detail));
    }
}

static void read_counters(struct device_reader *reader)
{
    struct ca_db_rows rows;
    if (ca_profiler_db_open(
            reader->file, &rows, "TASK_PMU_INFO", "globalTaskId", CA_T_counter,
            CA_BINDINGS({"name", "name", &reader->file->strings}, {"value", "value"})))
        while (ca_db_rows_next(&rows))
            CA_ADD_FROM(&rows, counter)->kernel =
                ca_id_get(&reader->kernels, ca_scan_int(&rows.scan, 0));
}

static void read_copy_sizes(struct device_reader *reader)
{
    struct ca_scan scan;
    if (!CA_WANTS_COLUMN(reader->loader, kernel, bytes) ||
        !ca_scan_open(&scan, reader->file->db, "MEMCPY_INFO", "globalTaskId, size"))
        return;
    while (ca_scan_next(&scan)) {
        ca_id_set(&reader->copies, ca_scan_int(&scan, 0), (int32_t)reader->copy_sizes.count);
        CA_PUSH(reader->loader->arena, &reader->copy_sizes, ca_scan_int(&scan, 1));
    }
}

/* The row that awaits a task's times. A replayed graph repeats its task ids: those get a copy. */
static void *row_to_complete(struct ca_rank_data *data, enum ca_schema_index table, int32_t id)
{
    size_t size = ca_schema[table]->row_size;
    char *row = data->tables[table].data + (size_t)id * size;
    if (!CA_KNOWN(*(ca_ns *)(void *)row))
        return row;
    void *copy = ca_add_row(data, table, size);
    return memcpy(copy, data->tables[table].data + (size_t)id * size, size);
}

enum { GLOBAL_ID, START, END, CONNECTION, TYPE, DEVICE, STREAM, MODEL, TASK_ID, CONTEXT };

/* Each run of a replayed kernel gets a row of details of its own. */
static void complete_detail(struct device_reader *reader, const struct ca_scan *scan,
                            int32_t kernel)
{
    struct ca_rank_data *data = reader->loader->data;
    int32_t id = ca_id_get(&reader->details, ca_scan_int(scan, GLOBAL_ID));
    if (!CA_KNOWN(id))
        return;
    struct kernel_detail *first = &CA_ITEMS(data, kernel_detail)[id], detail = *first;
    detail.kernel = kernel;
    detail.context_id = ca_small_id(ca_scan_int(scan, CONTEXT));
    if (first->kernel == kernel)
        *first = detail;
    else
        *CA_ADD(data, kernel_detail) = detail;
}

static void complete_kernel(struct device_reader *reader, const struct ca_scan *scan,
                            const struct task *task, ca_str copy_type)
{
    struct ca_rank_data *data = reader->loader->data;
    int64_t global_id = ca_scan_int(scan, GLOBAL_ID);
    int32_t id = ca_id_get(&reader->kernels, global_id);
    struct kernel *kernel;
    if (CA_KNOWN(id)) {
        kernel = row_to_complete(data, CA_T_kernel, id);
    } else if (task->type == copy_type) {
        kernel = CA_ADD(data, kernel);
        kernel->kind = CA_MEMORY;
        kernel->name = kernel->op_type = copy_type;
        ca_id_set(&reader->kernels, global_id, CA_LAST_ID(data, kernel));
    } else {
        return;
    }
    CA_COPY_DEVICE_WORK(kernel, task);
    kernel->task_id = ca_small_id(ca_scan_int(scan, TASK_ID));
    int32_t copy = ca_id_get(&reader->copies, global_id);
    if (CA_KNOWN(copy))
        kernel->bytes = reader->copy_sizes.items[copy];
    complete_detail(reader, scan, (int32_t)(kernel - CA_ITEMS(data, kernel)));
}

static void complete_others(struct device_reader *reader, int64_t global_id,
                            const struct task *task)
{
    struct ca_rank_data *data = reader->loader->data;
    int32_t id = ca_id_get(&reader->transfers, global_id);
    if (CA_KNOWN(id)) {
        struct transfer *transfer = row_to_complete(data, CA_T_transfer, id);
        transfer->start_ns = task->start_ns;
        transfer->end_ns = task->end_ns;
    }
    id = ca_id_get(&reader->ops_by_connection, task->connection);
    if (CA_KNOWN(id)) {
        struct comm_op *op = &CA_ITEMS(data, comm_op)[id];
        op->device = CA_KNOWN(op->device) ? op->device : task->device;
        op->model_id = task->model_id;
    }
    if (CA_KNOWN(task->marker))
        ca_extend_marker(&CA_ITEMS(data, marker)[task->marker], task->start_ns, task->end_ns);
}

static bool any_wants(const struct ca_loader *loader, const char *field)
{
    return ca_needs_column(&loader->needs, CA_T_kernel, field) ||
           ca_needs_column(&loader->needs, CA_T_task, field) ||
           ca_needs_column(&loader->needs, CA_T_comm_op, field);
}

static const char *task_columns(const struct ca_loader *loader)
{
    return ca_format(loader->arena,
                     "globalTaskId, startNs, endNs, connectionId, taskType, %s, %s, %s, %s, %s",
                     any_wants(loader, "device") ? "deviceId" : "",
                     any_wants(loader, "stream") ? "streamId" : "",
                     any_wants(loader, "model_id") ? "modelId" : "",
                     any_wants(loader, "task_id") ? "taskId" : "",
                     CA_WANTS(loader, kernel_detail) ? "contextId" : "");
}

static void read_tasks(struct device_reader *reader)
{
    struct ca_loader *loader = reader->loader;
    bool places_ops =
        reader->ops_by_connection.count &&
        (CA_WANTS_COLUMN(loader, comm_op, device) || CA_WANTS_COLUMN(loader, comm_op, model_id));
    bool completes_others = places_ops || reader->transfers.count || CA_WANTS(loader, marker);
    struct ca_scan scan;
    if (!(completes_others || CA_WANTS(loader, kernel) || CA_WANTS(loader, task)) ||
        !ca_scan_open(&scan, reader->file->db, "TASK", task_columns(loader)))
        return;
    ca_str copy_type = ca_keep_string(loader, "MEMCPY_ASYNC");
    bool wants_every_task = completes_others || CA_WANTS(loader, task),
         wants_copies = !needs_only_compute(loader);
    while (ca_scan_next(&scan)) {
        ca_str type = ca_look_up(&reader->file->strings, ca_scan_int(&scan, TYPE));
        bool is_kernel = (wants_copies && type == copy_type) ||
                         CA_KNOWN(ca_id_get(&reader->kernels, ca_scan_int(&scan, GLOBAL_ID)));
        if (!wants_every_task && !is_kernel)
            continue;
        struct task task = {
            .start_ns = ca_scan_int(&scan, START),
            .end_ns = ca_scan_int(&scan, END),
            .launch_ns = CA_NULL64,
            .step = CA_NULL32,
            .device = ca_small_id(ca_scan_int(&scan, DEVICE)),
            .stream = ca_small_id(ca_scan_int(&scan, STREAM)),
            .model_id = ca_small_id(ca_scan_int(&scan, MODEL)),
            .type = type,
            .connection = ca_scan_int(&scan, CONNECTION),
        };
        task.marker = ca_id_get(&reader->file->markers, task.connection);
        if (is_kernel || CA_WANTS(loader, task))
            link_to_host(reader, &task, task.connection);
        if (CA_WANTS(loader, task) && !CA_SIZE(loader->data, task))
            ca_reserve_rows(loader->data, CA_T_task, scan.size);
        if (CA_WANTS(loader, task))
            *CA_ADD(loader->data, task) = task;
        if (is_kernel && CA_WANTS(loader, kernel))
            complete_kernel(reader, &scan, &task, copy_type);
        if (completes_others)
            complete_others(reader, ca_scan_int(&scan, GLOBAL_ID), &task);
    }
}

void ca_profiler_db_read_device(struct ca_profiler_db *file)
{
    struct ca_id_map empty = ca_id_map_in(file->loader->arena);
    struct device_reader reader = {.file = file,
                                   .loader = file->loader,
                                   .kernels = empty,
                                   .details = empty,
                                   .transfers = empty,
                                   .ops = empty,
                                   .ops_by_connection = empty,
                                   .copies = empty};
    read_comm_ops(&reader);
    read_transfers(&reader);
    read_kernels(&reader, "COMPUTE_TASK_INFO", CA_COMPUTE);
    read_kernels(&reader, "COMMUNICATION_SCHEDULE_TASK_INFO", CA_COMMUNICATION);
    read_kernel_details(&reader);
    read_counters(&reader);
    read_copy_sizes(&reader);
    read_tasks(&reader);
}
