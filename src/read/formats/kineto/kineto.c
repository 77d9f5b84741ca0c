/* The reader of PyTorch Kineto traces: CUDA, ROCm, or the CPU alone. */
#include "read/formats/kineto/kineto.h"

/* They are most of a trace. A table that grew would leave as much touched memory behind it. */
static void reserve_operators(struct ca_loader *loader)
{
    enum { MOST_BYTES = 6 << 20 }; /* more would not come from the memory of the rank before */
    size_t bytes = (size_t)CA_MIN(loader->source->memory, MOST_BYTES);
    ca_reserve_rows(loader->data, CA_T_framework_op, bytes / sizeof(struct framework_op));
}

static ptrdiff_t scan(struct ca_kineto *kineto, struct ca_loader *loader)
{
    *kineto = (struct ca_kineto){.loader = loader, .backward = ca_flows_in(loader->arena)};
    if (CA_WANTS_COLUMN(loader, allocation, name))
        CA_ALSO_NEED(loader, framework_op, "");
    ca_gpu_init(&kineto->gpu, loader);
    kineto->op_args =
        ca_wanted_op_args(loader, (struct ca_op_args){SEQUENCE, SHAPES, DTYPES, STACK, VALUES});
    kineto->wants_origins = CA_WANTS_COLUMN(loader, framework_op, origin);
    kineto->wants_call_names =
        ca_needs_column(&loader->request->needs, CA_T_runtime_call, "name") ||
        ca_needs_column(&loader->request->needs, CA_T_runtime_call, "level");
    if (CA_WANTS(loader, framework_op))
        reserve_operators(loader);
    return ca_kineto_scan(kineto);
}

/* Without kernels the operators are the computing, which is known only once the file is read. */
static ptrdiff_t scan_for_what_is_needed(struct ca_kineto *kineto, struct ca_loader *loader)
{
    struct ca_checkpoint before = ca_checkpoint(loader);
    size_t issues = loader->issues->list.count;
    ptrdiff_t events = scan(kineto, loader);
    if (!kineto->recognised || CA_SIZE(loader->data, kernel) || !CA_WANTS(loader, step_time))
        return events;
    bool has_ops = CA_WANTS(loader, framework_op);
    CA_ALSO_NEED(loader, framework_op, "step");
    if (has_ops)
        return events;
    ca_roll_back(loader, &before);
    loader->issues->list.count = issues;
    return scan(kineto, loader);
}

static void report_content(const struct ca_kineto *kineto)
{
    struct ca_loader *loader = kineto->loader;
    const char *path = loader->source->path;
    if (kineto->split_kernels)
        ca_add_issue(loader->issues, path, "split_events", (int64_t)kineto->split_kernels,
                     "%zu kernel%s left out for being written as begin and end events (ph B and "
                     "E); use the profiler's own file",
                     kineto->split_kernels, ca_plural(kineto->split_kernels));
    if (!kineto->recognised && kineto->unrecognised)
        ca_add_issue(loader->issues, path, "not_a_capture", 1,
                     "it seems to be another tool's timeline: none of its events "
                     "has a category of PyTorch's profiler; the file is left out");
    else if (!kineto->recognised)
        ca_add_issue(loader->issues, path, "no_events", 1,
                     "it holds nothing but metadata; the rank is left out");
    else if (kineto->foreign_category && !CA_SIZE(loader->data, kernel))
        ca_add_issue(loader->issues, path, "unknown_device", 1,
                     "its device events have the category %s, which is not "
                     "supported, so only the host is analysed",
                     kineto->foreign_category);
}

/* Whether the rest of a trace shows what a search of all of it would have found. */
static bool belies_glance(const struct ca_kineto *kineto)
{
    const struct ca_rank_data *data = kineto->loader->data;
    CA_ROWS_OF (kernel, kernel, data)
        if (kernel->device != CA_ITEMS(data, kernel)->device)
            return true;
    return kineto->has_late_rank;
}

static void read_events(struct ca_loader *loader)
{
    struct ca_kineto *kineto = loader->reader_state = CA_NEW(loader->arena, struct ca_kineto, 1);
    if (scan_for_what_is_needed(kineto, loader) >= 0)
        report_content(kineto);
    loader->found_data = kineto->recognised > 0;
    if (loader->source->was_glanced_at && belies_glance(kineto))
        ca_add_issue(loader->issues, loader->source->path, CA_WRONG_GLANCE, 1,
                     "its start does not tell its ranks");
    ca_end_flows(&kineto->backward);
    ca_gpu_finish_reading(&kineto->gpu);
    ca_kineto_describe(kineto);
    ca_gpu_apply_base_time(loader, kineto->base_time);
}

static void link_events(struct ca_loader *loader)
{
    struct ca_kineto *kineto = loader->reader_state;
    ca_gpu_link(&kineto->gpu);
    ca_link_origins(loader->data, &kineto->backward, loader->time_origin);
    ca_kineto_add_memory(kineto);
}

const struct ca_reader ca_kineto_reader = {
    .read_events = read_events, .link_events = link_events, .name_events = ca_gpu_name_collectives};
