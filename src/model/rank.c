#include "base/rules.h"
#include "model/timeline.h"

static bool needs_model(const struct ca_needs *needs)
{
    for (size_t index = CA_FIRST_MODEL_TABLE; index < CA_SCHEMA_SIZE; index++)
        if (needs->columns[index])
            return true;
    return false;
}

static bool needs_work(const struct ca_needs *needs)
{
    return needs->columns[CA_T_op_work] || needs->columns[CA_T_kernel_work] ||
           needs->columns[CA_T_chip_peak];
}

static bool needs_classes(const struct ca_needs *needs)
{
    return needs_work(needs) || ca_needs_column(needs, CA_T_kernel_class, "class") ||
           ca_needs_column(needs, CA_T_kernel_class, "pass");
}

void ca_prepare_model(const struct ca_needs *needs, const atomic_bool *is_stopped)
{
    if (needs_model(needs))
        ca_compile_rules("src/model/rules.txt", is_stopped);
    if (needs_work(needs))
        ca_compile_rules("src/model/work/rules.txt", is_stopped);
    if (needs->columns[CA_T_chip_peak] && !*is_stopped)
        ca_prepare_chips();
}

struct ca_needs ca_needs_behind_model(const struct ca_needs *needs)
{
    struct ca_needs events = *needs;
    if (!needs_model(needs))
        return events;
    memset(events.columns + CA_FIRST_MODEL_TABLE, 0,
           (CA_SCHEMA_SIZE - CA_FIRST_MODEL_TABLE) * sizeof *events.columns);
    events.only_long_ops |= !needs->columns[CA_T_framework_op];
    ca_add_needs(&events, CA_T_step, "*");
    ca_add_needs(&events, CA_T_cycle, "path");
    ca_add_needs(&events, CA_T_kernel,
                 "step, launch_ns, launch, device, stream, kind, name, op_type");
    ca_add_needs(&events, CA_T_comm_op, "step, launch_ns, device, stream, group_name, collective");
    if (needs->columns[CA_T_comm_call]) {
        ca_add_needs(&events, CA_T_comm_op, "communicator, bytes");
        ca_add_needs(&events, CA_T_comm_group, "group_name, role, size");
    }
    ca_add_needs(&events, CA_T_runtime_call, "name, thread");
    ca_add_needs(&events, CA_T_framework_op, "name, kind, thread, parent");
    ca_add_needs(&events, CA_T_marker, "message");
    ca_add_needs(&events, CA_T_gc, "");
    if (needs_work(needs)) {
        ca_add_needs(&events, CA_T_kernel, "input_shapes, input_dtypes");
        ca_add_needs(&events, CA_T_kernel_detail, "*");
        ca_add_needs(&events, CA_T_framework_op, "origin, input_shapes, input_values");
    }
    if (needs->columns[CA_T_chip_peak]) {
        ca_add_needs(&events, CA_T_device, "*");
        events.counters_only_for_peak = !needs->columns[CA_T_counter];
        ca_add_needs(&events, CA_T_counter, "*");
    }
    if (needs_classes(needs)) {
        ca_add_needs(&events, CA_T_kernel, "op");
        ca_add_needs(&events, CA_T_framework_op, "sequence");
        events.only_long_ops = false;
    }
    return events;
}

static void choose_device(struct ca_timeline *timeline)
{
    struct load {
        int32_t device;
        ca_ns time;
    };
    struct ca_map loads = CA_MAP(timeline->arena, struct load);
    struct load *load = NULL, busiest = {CA_NULL32, -1};
    CA_ROWS_OF (kernel, kernel, timeline->data) {
        if (kernel->kind != CA_COMPUTE || !CA_KNOWN(kernel->device))
            continue;
        if (!load || load->device != kernel->device)
            load = ca_map_put(&loads, CA_KEY(kernel->device));
        *load = (struct load){kernel->device, load->time + CA_DURATION(kernel)};
    }
    CA_MAP_EACH (struct load, each, &loads)
        if (each->time > busiest.time)
            busiest = *each;
    timeline->device = busiest.device;
    timeline->has_several_devices = loads.values.count > 1;
    if (timeline->has_several_devices)
        ca_add_issue(timeline->issues, timeline->data->rank.capture->path, "several_devices", 1,
                     "it computes on %zu devices; its steps and their budget are those of the "
                     "busiest, device %d",
                     loads.values.count, busiest.device);
}

/* A copy between two devices is communication, whatever the kernel rules call it. */
static enum ca_activity_kind activity_of(const struct ca_timeline *timeline,
                                         const struct kernel *kernel)
{
    if (kernel->kind == CA_MEMORY)
        return ca_is_peer_copy(kernel) ? CA_RUNS_COMMUNICATION : CA_RUNS_COPY;
    return ca_communicates(timeline, kernel) ? CA_RUNS_COMMUNICATION : CA_RUNS_COMPUTE;
}

static void find_device_work(struct ca_timeline *timeline)
{
    CA_ROWS_OF (kernel, kernel, timeline->data) {
        if (!ca_is_modelled(timeline, kernel->device))
            continue;
        ca_add_interval(timeline->arena, &timeline->spans[activity_of(timeline, kernel)],
                        kernel->start_ns, kernel->end_ns);
        timeline->has_launches |= CA_KNOWN(kernel->launch_ns);
    }
}

/* Without a device, the operators are the computing, and gloo's are the communication. */
static void find_host_work(struct ca_timeline *timeline)
{
    struct ca_arena *arena = timeline->arena;
    const bool *is_work = ca_find_host_work(arena, &timeline->data->rank);
    ca_intervals work = {0};
    CA_ROWS_OF (framework_op, op, timeline->data)
        if (is_work[op - CA_ITEMS(timeline->data, framework_op)])
            ca_add_interval(arena, &work, op->start_ns, op->end_ns);
    timeline->spans[CA_RUNS_COMPUTE] = ca_subtract(arena, &work, &timeline->spans[CA_IDLE_GC]);
    CA_ROWS_OF (comm_op, op, timeline->data)
        ca_add_interval(arena, &timeline->spans[CA_RUNS_COMMUNICATION], op->start_ns, op->end_ns);
}

/* Gloo stamps an operator's end late. Its communication is over once the work has gone on. */
static void trim_host_communication(struct ca_timeline *timeline)
{
    ca_intervals *spans = &timeline->spans[CA_RUNS_COMMUNICATION];
    *spans = (ca_intervals){0};
    CA_ROWS_OF (comm_call, call, timeline->data)
        ca_add_interval(timeline->arena, spans,
                        ca_is_host_p2p(timeline, call) ? call->blocked_ns : call->start_ns,
                        call->end_ns);
    ca_merge_intervals(spans);
}

void ca_model_rank(struct ca_rank_data *data, const struct ca_needs *needs,
                   const struct ca_revision *revision, struct ca_issues *issues)
{
    if (!needs_model(needs))
        return;
    struct ca_timeline timeline = {data, data->arena, issues,
                                   CA_SIZE(data, kernel) ? CA_KERNELS : CA_HOST_OPERATORS,
                                   revision};
    choose_device(&timeline);
    ca_find_fused_kernels(&timeline);
    find_device_work(&timeline);
    ca_check_clocks(&timeline);
    ca_find_host_spans(&timeline);
    /* Where a job always has a device, a rank without kernels has lost them. */
    if (timeline.basis == CA_HOST_OPERATORS &&
        ca_format_facts(data->rank.capture->format)->may_run_on_host)
        find_host_work(&timeline);
    if (timeline.basis == CA_HOST_OPERATORS && !timeline.spans[CA_RUNS_COMPUTE].count)
        return;
    ca_find_missing_records(&timeline);
    ca_lay_windows(&timeline);
    if (needs->columns[CA_T_comm_call] || timeline.basis == CA_HOST_OPERATORS)
        ca_list_comm_calls(&timeline);
    if (timeline.basis == CA_HOST_OPERATORS)
        trim_host_communication(&timeline);
    if (needs->columns[CA_T_activity] || timeline.spans[CA_RECORDS_MISSING].count)
        ca_trace_activity(&timeline);
    ca_mark_missing_records(&timeline);
    if (needs->columns[CA_T_kernel_class] || needs_work(needs))
        ca_classify_work(&timeline, needs_classes(needs));
    if (needs_work(needs))
        ca_count_work(&timeline, needs);
    ca_renumber_steps(data, revision);
    struct ca_rows *windows = &data->all_windows;
    *windows = CA_ALL_ROWS(step_window, &data->rank);
    windows->data = ca_copy(data->arena, windows->data, windows->count * windows->row_size);
    data->all_calls = CA_ALL_ROWS(comm_call, &data->rank);
}
