#include "read/derive/derive.h"

enum { DEVICE_WORK_MASK = (1 << (0 CA_DEVICE_WORK_COLUMNS(CA_ROW_ONE))) - 1 };

static void close_device_work(struct ca_loader *loader, enum ca_schema_index table)
{
    struct ca_needs *needs = &loader->needs;
    if (ca_needs_column(needs, table, "step"))
        ca_add_needs(needs, table, "launch_ns");
    if (ca_needs_column(needs, table, "launch_ns"))
        ca_add_needs(needs, table, "launch");
    if (ca_needs_column(needs, table, "launch"))
        CA_ALSO_NEED(loader, runtime_call, "");
    if (ca_needs_column(needs, table, "op"))
        CA_ALSO_NEED(loader, framework_op, "");
}

static void close_steps(struct ca_loader *loader)
{
    for (enum ca_schema_index table = 0; table < CA_SCHEMA_SIZE; table++) {
        if (!loader->needs.columns[table] || !ca_is_timed(ca_schema[table]))
            continue;
        if (CA_KNOWN(loader->request->step) || ca_needs_column(&loader->needs, table, "step"))
            CA_ALSO_NEED(loader, step, "*");
    }
}

void ca_close_needs(struct ca_loader *loader)
{
    uint64_t *columns = loader->needs.columns;
    bool asks_for_peers = ca_needs_column(&loader->request->needs, CA_T_comm_op, "peer");
    if (asks_for_peers && ca_is_ascend(loader->source->format))
        CA_ALSO_NEED(loader, transfer, "src, dst");
    if (CA_WANTS(loader, transfer))
        CA_ALSO_NEED(loader, comm_op, "");
    if (CA_WANTS(loader, kernel_detail) || CA_WANTS(loader, counter))
        CA_ALSO_NEED(loader, kernel, "");
    /* A step's window on the device, which places work without a launch, comes from its kernels. */
    if (CA_WANTS_COLUMN(loader, comm_op, step) || CA_WANTS_COLUMN(loader, task, step))
        CA_ALSO_NEED(loader, kernel, "step");
    if (loader->request->rules->user_count &&
        (CA_WANTS(loader, comm_op) || CA_WANTS(loader, kernel))) {
        CA_ALSO_NEED(loader, kernel, "name, op_type");
        columns[CA_T_kernel] |= columns[CA_T_comm_op] & DEVICE_WORK_MASK;
    }
    columns[CA_T_comm_op] |= columns[CA_T_kernel] & DEVICE_WORK_MASK;
    if (CA_WANTS(loader, comm_op))
        columns[CA_T_comm_op] |= ~(uint64_t)DEVICE_WORK_MASK;
    close_device_work(loader, CA_T_kernel);
    close_device_work(loader, CA_T_comm_op);
    close_device_work(loader, CA_T_task);
    if (CA_WANTS_COLUMN(loader, task, marker))
        CA_ALSO_NEED(loader, marker, "");
    if (CA_WANTS_COLUMN(loader, marker, op) || CA_WANTS_COLUMN(loader, runtime_call, op))
        CA_ALSO_NEED(loader, framework_op, "");
    if (CA_WANTS(loader, framework_op)) {
        CA_ALSO_NEED(loader, framework_op, "name");
        CA_ALSO_NEED(loader, runtime_call, "level");
    }
    if (CA_WANTS_COLUMN(loader, framework_op, input_shapes) ||
        CA_WANTS_COLUMN(loader, framework_op, input_dtypes))
        CA_ALSO_NEED(loader, framework_op, "input_shapes, input_dtypes");
    close_steps(loader);
}

void ca_need_extent(struct ca_loader *loader)
{
    if (!loader->request->needs.columns[CA_T_step] && !CA_WANTS(loader, step_time))
        return;
    CA_ALSO_NEED(loader, kernel, "");
    CA_ALSO_NEED(loader, framework_op, "");
    ca_close_needs(loader);
}
