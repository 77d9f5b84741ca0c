/* Chooses, for each kind of fact, the best of the files that an Ascend rank has. */
#include "read/derive/derive.h"
#include "read/formats/ascend/ascend.h"

int32_t ca_ascend_step_number(struct ca_text label)
{
    if (label.len >= 4 && ca_lower(label.ptr[0]) == 's')
        label = (struct ca_text){label.ptr + 4, label.len - 4};
    int64_t number;
    return ca_parse_scaled(label, 0, &number) ? ca_small_id(number) : CA_NULL32;
}

enum ca_comm_type ca_ascend_comm_type(const char *op_name)
{
    bool is_p2p = ca_starts_with_nocase(op_name, "hcom_send") ||
                  ca_starts_with_nocase(op_name, "hcom_receive") ||
                  ca_starts_with_nocase(op_name, "hcom_batchsendrecv");
    return is_p2p ? CA_P2P : CA_COLLECTIVE;
}

ca_str ca_ascend_op_type(struct ca_loader *loader, const char *op_name)
{
    const char *fields = op_name ? strstr(op_name, "__") : NULL;
    if (!fields)
        return ca_keep_string(loader, op_name);
    return ca_keep(loader, (struct ca_text){op_name, (size_t)(fields + 1 - op_name)});
}

static void add_comm_kernels(struct ca_loader *loader)
{
    if (!CA_WANTS(loader, kernel))
        return;
    ca_str core = ca_keep_string(loader, "COMMUNICATION");
    CA_ROWS_OF (comm_op, op, loader->data) {
        struct kernel *kernel = CA_ADD(loader->data, kernel);
        CA_COPY_DEVICE_WORK(kernel, op);
        kernel->kind = CA_COMMUNICATION;
        kernel->name = op->name;
        kernel->op_type = op->op_type;
        kernel->core = core;
    }
}

void ca_ascend_complete_kernels(struct ca_loader *loader)
{
    add_comm_kernels(loader);
    if (loader->request->rules->list.count)
        ca_classify_kernels(loader);
}

/* msprof and MindSpore list the matrix for each operator, where PyTorch has condensed it. */
static void condense_matrix_of_operators(struct ca_loader *loader)
{
    CA_ROWS_OF (comm_link, link, loader->data)
        if (ca_ends_with(link->name, "-total"))
            return;
    ca_condense_links(loader, loader->source->format->facts.has_text_summaries ? CA_KIND_AS_WORD
                                                                               : CA_KIND_AS_PREFIX);
}

#define LACKS(loader, row) (CA_WANTS(loader, row) && !CA_SIZE((loader)->data, row))

static void read_summaries(struct ca_loader *loader)
{
    const struct ca_ascend_files *files = ca_ascend_files(loader);
    loader->has_communication_summary = files->communication != NULL;
    loader->has_step_summary = files->analysis_db || files->step_times;
    loader->may_hold_step_markers = files->profiler_db || files->traces.count;
    ca_ascend_read_descriptions(loader);
    CA_ROWS_OF (device, device, loader->data)
        if (loader->needs.counters_only_for_peak && device->cores > 0 && device->core_mhz > 0)
            loader->needs.columns[CA_T_counter] = 0;
    if (CA_WANTS(loader, graph_node))
        ca_ascend_read_graph(loader);
    if (files->analysis_db)
        ca_read_database(loader, files->analysis_db, ca_ascend_read_analysis_db);
    if (files->step_times && LACKS(loader, step_time))
        ca_ascend_read_step_times(loader, files->step_times);
    if (files->communication && LACKS(loader, comm_time))
        ca_ascend_read_communication(loader, files->communication);
    if (files->matrix && LACKS(loader, comm_link))
        ca_ascend_read_matrix(loader, files->matrix);
    condense_matrix_of_operators(loader);
}

static void read_events(struct ca_loader *loader)
{
    const struct ca_ascend_files *files = ca_ascend_files(loader);
    if (files->profiler_db &&
        ca_read_database(loader, files->profiler_db, ca_ascend_read_profiler_db))
        loader->capture->database = ca_keep_path(loader, files->profiler_db);
    else
        ca_ascend_read_text_events(loader);
    ca_ascend_complete_kernels(loader);
}

static void link_events(struct ca_loader *loader)
{
    ca_ascend_link_text_events(loader);
    ca_fill_lone_device(loader);
}

const struct ca_reader ca_ascend_reader = {read_summaries, read_events, link_events};
