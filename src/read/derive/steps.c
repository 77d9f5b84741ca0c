/* Which step each event belongs to. */
#include "read/derive/derive.h"
#include "schema/table.h"

bool ca_has_steps(const struct ca_loader *loader)
{
    return CA_SIZE(loader->data, step) && CA_KNOWN(CA_ITEMS(loader->data, step)->step);
}

/* The position of the last step that began at or before a time and still lasts, or -1. */
static inline ptrdiff_t host_step_at(struct ca_loader *loader, ca_ns time)
{
    const struct step *steps = CA_ITEMS(loader->data, step);
    size_t low = 0, high = CA_SIZE(loader->data, step), last = loader->steps_begun;
    /* Events come in order, so most have as many steps before them as the last one had. */
    if (last && last <= high && steps[last - 1].start_ns <= time &&
        (last == high || steps[last].start_ns > time))
        low = high = last;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (steps[middle].start_ns <= time)
            low = middle + 1;
        else
            high = middle;
    }
    loader->steps_begun = low;
    return low && time <= steps[low - 1].end_ns ? (ptrdiff_t)low - 1 : -1;
}

int32_t ca_step_running_at(const struct ca_loader *loader, ca_ns time)
{
    size_t low = 0, high = loader->windows.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (loader->windows.items[middle].end <= time)
            low = middle + 1;
        else
            high = middle;
    }
    bool inside = low < loader->windows.count && loader->windows.items[low].start <= time;
    return inside ? loader->windows.items[low].step : CA_NULL32;
}

/* A window runs from the first kernel that a step launched to the later of its two ends. */
static void find_windows(struct ca_loader *loader)
{
    CA_ROWS_OF (step, step, loader->data)
        CA_PUSH(loader->arena, &loader->windows,
                (struct ca_step_window){INT64_MAX, step->end_ns, step->step});
    struct ca_step_window *windows = loader->windows.items;
    if (!windows)
        return;
    CA_ROWS_OF (kernel, kernel, loader->data) {
        ptrdiff_t at = host_step_at(loader, kernel->launch_ns);
        if (at >= 0) {
            windows[at].start = CA_MIN(windows[at].start, kernel->start_ns);
            windows[at].end = CA_MAX(windows[at].end, kernel->end_ns);
        }
    }
    for (size_t i = 0; i < loader->windows.count; i++) {
        if (windows[i].start == INT64_MAX)
            windows[i].start = CA_ITEMS(loader->data, step)[i].start_ns;
        if (i)
            windows[i].end = CA_MAX(windows[i].end, windows[i - 1].end);
    }
}

static void place_device_work(struct ca_loader *loader, struct ca_device_work *work)
{
    ptrdiff_t at = host_step_at(loader, work->launch_ns);
    if (at >= 0)
        work->step = CA_ITEMS(loader->data, step)[at].step;
    else if (!CA_KNOWN(work->step))
        work->step = ca_step_running_at(loader, work->start_ns);
}

static void place_host_events(struct ca_loader *loader, enum ca_schema_index index)
{
    const struct ca_column *column = ca_find_column(ca_schema[index], "step");
    const struct ca_row_list *list = &loader->data->tables[index];
    if (!ca_needs_column(&loader->needs, index, "step"))
        return;
    for (size_t i = 0; i < list->count; i++) {
        char *row = list->data + i * ca_schema[index]->row_size;
        ptrdiff_t at = host_step_at(loader, *(ca_ns *)(void *)row);
        if (at >= 0)
            CA_FIELD(int32_t, column, row) = CA_ITEMS(loader->data, step)[at].step;
    }
}

/* A lone kernel_details.csv numbers its kernels' steps, but says nothing of the host. */
static void take_steps_from_kernels(struct ca_loader *loader)
{
    CA_ROWS_OF (kernel, kernel, loader->data)
        if (CA_KNOWN(kernel->step))
            *CA_ADD(loader->data, step) =
                (struct step){kernel->step, kernel->start_ns, kernel->end_ns};
}

/* Makes one row of all that have the same number, and orders them by time. */
static void tidy_steps(struct ca_loader *loader)
{
    struct step *steps = CA_ITEMS(loader->data, step);
    size_t kept = 0;
    ca_sort_rows(&step_table, steps, CA_SIZE(loader->data, step), "step, start_ns");
    CA_ROWS_OF (step, step, loader->data) {
        if (!CA_KNOWN(step->step) || step->start_ns < 0 || step->end_ns < step->start_ns)
            continue;
        if (kept && steps[kept - 1].step == step->step)
            steps[kept - 1].end_ns = CA_MAX(steps[kept - 1].end_ns, step->end_ns);
        else
            steps[kept++] = *step;
    }
    CA_SIZE(loader->data, step) = kept;
    ca_sort_rows(&step_table, steps, kept, "start_ns");
}

/* A database may lack its table of steps although the summary beside it is of one numbered step. */
static int32_t number_in_summary(const struct ca_loader *loader)
{
    int32_t number =
        CA_SIZE(loader->data, step_time) ? CA_ITEMS(loader->data, step_time)->step : CA_NULL32;
    CA_ROWS_OF (step_time, row, loader->data)
        if (row->step != number)
            return CA_NULL32;
    return number;
}

static void add_lone_step(struct ca_loader *loader)
{
    CA_ROWS_OF (kernel, kernel, loader->data) {
        loader->extent.start = CA_MIN(loader->extent.start, kernel->start_ns);
        loader->extent.end = CA_MAX(loader->extent.end, kernel->end_ns);
    }
    CA_ROWS_OF (framework_op, op, loader->data)
        ca_note_extent(loader, op->start_ns, op->end_ns);
    CA_ROWS_OF (runtime_call, call, loader->data)
        ca_note_extent(loader, call->start_ns, call->end_ns);
    CA_FOR (segment, &loader->segments)
        ca_note_extent(loader, segment->start, segment->end);
    if (loader->extent.start <= loader->extent.end)
        *CA_ADD(loader->data, step) =
            (struct step){number_in_summary(loader), loader->extent.start, loader->extent.end};
}

static void forget_steps(struct ca_rank_data *data)
{
    for (enum ca_schema_index index = 0; index < CA_SCHEMA_SIZE; index++) {
        const struct ca_table *table = ca_schema[index];
        const struct ca_column *column = ca_is_timed(table) ? ca_find_column(table, "step") : NULL;
        for (size_t i = 0; column && i < data->tables[index].count; i++)
            CA_FIELD(int32_t, column, data->tables[index].data + i * table->row_size) = CA_NULL32;
    }
}

static void take_own_steps(struct ca_loader *loader)
{
    loader->has_other_steps = ca_take_marked_steps(loader);
    if (loader->has_other_steps)
        forget_steps(loader->data);
    else
        ca_add_issue(loader->issues, loader->source->path, "no_step_marker", 1,
                     "no range, mark or operator matches --step_marker, so its steps are found as "
                     "without it");
}

void ca_assign_steps(struct ca_loader *loader)
{
    static const enum ca_schema_index host_tables[] = {
        CA_T_framework_op,  CA_T_runtime_call, CA_T_marker,    CA_T_gc,
        CA_T_memory_sample, CA_T_allocation,   CA_T_frequency, CA_T_module_memory};
    if (!CA_WANTS(loader, step))
        return;
    if (loader->request->step_marker)
        take_own_steps(loader);
    if (!CA_SIZE(loader->data, step))
        take_steps_from_kernels(loader);
    loader->has_profiler_steps = CA_SIZE(loader->data, step) && !loader->has_other_steps;
    if (!CA_SIZE(loader->data, step))
        loader->has_other_steps = ca_take_marked_steps(loader);
    tidy_steps(loader);
    if (!ca_has_steps(loader)) {
        CA_SIZE(loader->data, step) = 0;
        add_lone_step(loader);
    }
    if (!ca_has_steps(loader))
        return;
    find_windows(loader);
    if (CA_WANTS_COLUMN(loader, kernel, step))
        CA_EACH_DEVICE_WORK (work, loader, "step")
            place_device_work(loader, work);
    for (size_t i = 0; i < CA_COUNT(host_tables); i++)
        place_host_events(loader, host_tables[i]);
}

void ca_shift_steps(struct ca_loader *loader)
{
    int32_t shift = loader->source->step_shift;
    for (enum ca_schema_index index = 0; shift && index < CA_SCHEMA_SIZE; index++) {
        const struct ca_table *table = ca_schema[index];
        const struct ca_column *column = ca_find_column(table, "step");
        const struct ca_row_list *rows = &loader->data->tables[index];
        for (size_t i = 0; column && i < rows->count; i++) {
            int32_t *step = &CA_FIELD(int32_t, column, rows->data + i * table->row_size);
            *step = CA_KNOWN(*step) ? ca_small_id((int64_t)*step + shift) : *step;
        }
    }
    CA_FOR (window, &loader->windows)
        window->step = ca_small_id((int64_t)window->step + shift);
}
