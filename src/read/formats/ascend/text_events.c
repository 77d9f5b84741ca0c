/* The events of a text export: the trace has every task, and the CSV says which are kernels. */
#include "read/formats/ascend/trace.h"

static bool wants_device(const struct ca_loader *loader)
{
    return CA_WANTS(loader, kernel) || CA_WANTS(loader, comm_op) || CA_WANTS(loader, task) ||
           CA_WANTS(loader, marker);
}

static bool wants_trace(const struct ca_loader *loader)
{
    return wants_device(loader) || CA_WANTS(loader, step) || CA_WANTS(loader, framework_op) ||
           CA_WANTS(loader, runtime_call) || CA_WANTS(loader, frequency) || CA_WANTS(loader, gc);
}

static struct ca_ascend_trace *read_traces(struct ca_loader *loader)
{
    struct ca_arena *arena = loader->arena;
    struct ca_ascend_trace *trace = CA_NEW(arena, struct ca_ascend_trace, 1);
    *trace = (struct ca_ascend_trace){
        .loader = loader,
        .processes = CA_MAP(arena, struct ca_trace_process),
        .lanes = CA_MAP(arena, struct ca_trace_lane),
        .wants_origins = CA_WANTS_COLUMN(loader, framework_op, origin),
        .wants_device = wants_device(loader),
        .calls = ca_id_map_in(arena),
        .marker_tasks = CA_MAP(arena, ca_str),
        .comm_names = CA_MAP(arena, ca_str),
        .launches = ca_flows_in(arena),
        .handovers = ca_flows_in(arena),
        .origins = ca_flows_in(arena),
        .queue = ca_flows_in(arena),
        .markers = ca_flows_in(arena),
    };
    CA_FOR (path, &ca_ascend_files(loader)->traces)
        ca_ascend_scan_trace(trace, *path);
    ca_end_flows(&trace->launches);
    ca_end_flows(&trace->handovers);
    ca_end_flows(&trace->origins);
    ca_end_flows(&trace->queue);
    ca_end_flows(&trace->markers);
    ca_ascend_resolve_lanes(trace);
    return trace;
}

static void link_launches(struct ca_ascend_trace *trace)
{
    struct ca_rank_data *data = trace->loader->data;
    struct comm_op *ops = CA_ITEMS(data, comm_op);
    for (size_t i = 0; i < trace->op_connections.count; i++)
        ops[i].launch = ca_id_get(&trace->calls, trace->op_connections.items[i]);
    for (size_t i = 0; i < trace->tasks.count; i++) {
        struct task *task = &CA_ITEMS(data, task)[i];
        task->launch = ca_id_get(&trace->calls, task->connection);
        if (ca_same_text(task->type, "MsTx"))
            *(ca_str *)ca_map_put(&trace->marker_tasks,
                                  CA_KEY(task->start_ns, task->end_ns, task->stream)) =
                trace->tasks.items[i].name;
    }
}

static struct kernel *add_kernel_of(struct ca_ascend_trace *trace, size_t task,
                                    enum ca_kernel_kind kind)
{
    struct ca_rank_data *data = trace->loader->data;
    struct kernel *kernel = CA_ADD(data, kernel);
    CA_COPY_DEVICE_WORK(kernel, &CA_ITEMS(data, task)[task]);
    kernel->kind = (int32_t)kind;
    kernel->name = trace->tasks.items[task].name;
    kernel->task_id = trace->tasks.items[task].task_id;
    return kernel;
}

/* What a Node@launch launched; without CANN calls, the task's type has to do. */
static bool is_compute_task(const struct ca_rank_data *data, const struct task *task, ca_str name)
{
    if (CA_KNOWN(task->launch))
        return ca_same_text(CA_ITEMS(data, runtime_call)[task->launch].level, "node");
    /* In 2024 that was the type of all kernels on the cores. "Notify Wait" and its like have
     * blanks. */
    if (ca_same_text(task->type, "Other"))
        return name && !strchr(name, ' ');
    return ca_starts_with(task->type, "AI_") || ca_starts_with(task->type, "MIX_") ||
           ca_starts_with(task->type, "KERNEL_") || ca_same_text(task->type, "DSA_SQE");
}

static void add_kernels_of_tasks(struct ca_ascend_trace *trace, bool with_compute)
{
    struct ca_rank_data *data = trace->loader->data;
    struct ca_id_map comm_ops = ca_id_map_in(data->arena);
    CA_FOR (connection, &trace->op_connections)
        ca_id_set(&comm_ops, *connection, 0);
    for (size_t i = 0; i < trace->tasks.count; i++) {
        const struct task *task = &CA_ITEMS(data, task)[i];
        if (ca_same_text(task->type, "MEMCPY_ASYNC"))
            add_kernel_of(trace, i, CA_MEMORY)->op_type = task->type;
        else if (with_compute && is_compute_task(data, task, trace->tasks.items[i].name) &&
                 !CA_KNOWN(ca_id_get(&comm_ops, task->connection)))
            add_kernel_of(trace, i, CA_COMPUTE)->core = task->type;
    }
}

static void file_by_stream(struct ca_map *twins, struct kernel *kernel)
{
    *(struct kernel **)ca_map_put(twins, CA_KEY(kernel->start_ns, kernel->name, kernel->stream)) =
        kernel;
}

/* A row of the CSV is the task with the same name and start; the stream tells twins apart. */
static void complete_from_tasks(struct ca_ascend_trace *trace)
{
    struct ca_rank_data *data = trace->loader->data;
    struct ca_map kernels = CA_MAP(data->arena, struct kernel *),
                  twins = CA_MAP(data->arena, struct kernel *);
    CA_ROWS_OF (kernel, kernel, data) {
        struct kernel **place = ca_map_put(&kernels, CA_KEY(kernel->start_ns, kernel->name));
        if (*place) {
            file_by_stream(&twins, *place);
            file_by_stream(&twins, kernel);
        }
        *place = kernel;
    }
    for (size_t i = 0; i < trace->tasks.count; i++) {
        const struct task *task = &CA_ITEMS(data, task)[i];
        ca_str name = trace->tasks.items[i].name;
        struct kernel *const *found =
            twins.values.count ? ca_map_get(&twins, CA_KEY(task->start_ns, name, task->stream))
                               : NULL;
        if (!found)
            found = ca_map_get(&kernels, CA_KEY(task->start_ns, name));
        if (!found)
            continue;
        (*found)->device = CA_KNOWN(task->device) ? task->device : (*found)->device;
        (*found)->stream = task->stream;
        (*found)->launch = task->launch;
        (*found)->task_id = trace->tasks.items[i].task_id;
    }
}

/* The CSV lists the communication operators again. It counts for those that a cut trace lacks. */
static void drop_repeated_comm_ops(struct ca_loader *loader, size_t from_trace)
{
    struct comm_op *ops = CA_ITEMS(loader->data, comm_op);
    struct ca_map traced = CA_MAP(loader->arena, struct comm_op *);
    size_t kept = from_trace;
    for (size_t i = 0; i < from_trace; i++)
        *(struct comm_op **)ca_map_put(&traced, CA_KEY(ops[i].name)) = &ops[i];
    for (size_t i = from_trace; i < CA_SIZE(loader->data, comm_op); i++) {
        struct comm_op *const *same = ca_map_get(&traced, CA_KEY(ops[i].name));
        if (!same)
            ops[kept++] = ops[i];
        else if (!CA_KNOWN((*same)->device))
            (*same)->device = ops[i].device;
    }
    CA_SIZE(loader->data, comm_op) = kept;
}

static void add_tasks_of_kernels(struct ca_rank_data *data)
{
    CA_ROWS_OF (kernel, kernel, data) {
        struct task *task = CA_ADD(data, task);
        CA_COPY_DEVICE_WORK(task, kernel);
        task->type = kernel->core;
    }
}

static void read_device(struct ca_ascend_trace *trace)
{
    struct ca_loader *loader = trace->loader;
    size_t traced_ops = CA_SIZE(loader->data, comm_op);
    link_launches(trace);
    CA_FOR (path, &ca_ascend_files(loader)->kernels)
        ca_ascend_read_kernel_csv(loader, *path);
    drop_repeated_comm_ops(loader, traced_ops);
    complete_from_tasks(trace);
    add_kernels_of_tasks(trace, !CA_SIZE(loader->data, kernel));
    if (!trace->tasks.count)
        add_tasks_of_kernels(loader->data);
    ca_ascend_find_groups(loader);
}

void ca_ascend_read_text_events(struct ca_loader *loader)
{
    const struct ca_ascend_files *files = ca_ascend_files(loader);
    if (files->memory && CA_WANTS(loader, memory_sample))
        ca_ascend_read_memory_csv(loader, files->memory);
    if (files->module_memory && CA_WANTS(loader, module_memory))
        ca_ascend_read_module_memory_csv(loader, files->module_memory);
    if (files->allocations && CA_WANTS(loader, allocation))
        ca_ascend_read_allocation_csv(loader, files->allocations);
    if (!wants_trace(loader))
        return;
    /* Steps may have to come from the kernels, and kernels from the calls that launched them. */
    if (CA_WANTS(loader, step) || wants_device(loader)) {
        CA_ALSO_NEED(loader, kernel, "");
        CA_ALSO_NEED(loader, runtime_call, "");
    }
    struct ca_ascend_trace *trace = read_traces(loader);
    loader->reader_state = trace;
    if (trace->wants_device)
        read_device(trace);
}

void ca_ascend_link_text_events(struct ca_loader *loader)
{
    if (loader->reader_state)
        ca_ascend_follow_flows(loader->reader_state);
}
