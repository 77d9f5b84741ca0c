#include "common/msprof_rules/overall.h"

#include <clusteran/model.h>

#define LCCL_KERNEL "kernel_aivec"

struct timeline {
    const struct compare_view *view;
    struct compare_overall *all;
    ca_intervals computing, communication;
    struct ca_map extents;           /* by capture, since the gap between two is no free time */
    struct ca_interval *only_extent; /* of a rank that has one capture, once it has begun */
};

/* A text capture's E2E time spans kernels and collectives only, as its Overlap Analysis does. */
static bool is_text(const struct timeline *line)
{
    return ca_facts(line->view->rank)->has_text_summaries;
}

static void extend(struct timeline *line, ca_ns start, ca_ns end)
{
    struct ca_interval *extent = line->only_extent;
    if (!extent) {
        extent = ca_map_put(&line->extents, CA_KEY(ca_cycle_at(line->view->rank, start)));
        if (line->extents.added)
            *extent = (struct ca_interval){start, end};
        line->only_extent = CA_ALL_ROWS(cycle, line->view->rank).count > 1 ? NULL : extent;
    }
    *extent = (struct ca_interval){CA_MIN(extent->start, start), CA_MAX(extent->end, end)};
}

static void add(struct compare_amount *amount, ca_ns time)
{
    amount->time += time;
    amount->count++;
}

/* The tasks that mark a fused kernel's communication, as their ends, in start order. */
static ca_i64_vec find_fused_marks(const struct compare_view *view)
{
    ca_i64_vec ends = {0};
    CA_EACH (task, task, CA_ALL_ROWS(task, view->rank))
        if (ca_same_text(task->type, "C_CORE_SQE"))
            CA_PUSH(view->arena, &ends, task->end_ns);
    ca_sort_i64(ends.items, ends.count);
    return ends;
}

static struct compare_fused *fused_named(struct timeline *line, ca_str name)
{
    CA_FOR (fused, &line->all->fused)
        if (fused->name == name)
            return fused;
    CA_PUSH(line->view->arena, &line->all->fused, (struct compare_fused){name});
    return &line->all->fused.items[line->all->fused.count - 1];
}

static void add_fused_kernels(struct timeline *line, const struct compare_kernel *kernels)
{
    ca_i64_vec marks = find_fused_marks(line->view);
    struct ca_rows rows = CA_ALL_ROWS(kernel, line->view->rank);
    for (size_t i = 0, first = 0; i < rows.count; i++) {
        const struct kernel *kernel = ca_row(rows, i);
        if (kernels[i].class != COMPARE_MC2 || !COMPARE_SEES(line->view, kernel))
            continue;
        struct compare_fused *fused = fused_named(line, kernel->name);
        add(&fused->all, CA_DURATION(kernel));
        fused->computing += kernels[i].core_ns;
        while (first < marks.count && marks.items[first] < kernel->start_ns)
            first++;
        for (size_t at = first; at + 1 < marks.count && marks.items[at + 1] <= kernel->end_ns;
             at += 2)
            fused->communication += marks.items[at + 1] - marks.items[at];
    }
}

static void add_kernels(struct timeline *line, const struct compare_kernel *kernels)
{
    struct ca_rows rows = CA_ALL_ROWS(kernel, line->view->rank);
    for (size_t i = 0; i < rows.count; i++) {
        const struct kernel *kernel = ca_row(rows, i);
        if (!COMPARE_SEES(line->view, kernel))
            continue;
        if (kernel->kind != CA_MEMORY || !(is_text(line) || compare_is_memset(kernel)))
            extend(line, kernel->start_ns, kernel->end_ns);
        if (ca_same_text(kernel->name, LCCL_KERNEL)) {
            add(&line->all->lccl, CA_DURATION(kernel));
            ca_add_interval(line->view->arena, &line->communication, kernel->start_ns,
                            kernel->end_ns);
        } else if (kernel->kind == CA_COMPUTE) {
            add(&line->all->classes[kernels[i].class], CA_DURATION(kernel));
            ca_add_interval(line->view->arena, &line->computing, kernel->start_ns, kernel->end_ns);
        }
    }
}

static bool is_profiler_task(const struct task *task)
{
    return task->type && task->type[0] == 'P' && ca_starts_with(task->type, "PROFILING_");
}

static void add_other_work(struct timeline *line)
{
    const struct ca_rank *rank = line->view->rank;
    CA_EACH (comm_op, op, CA_ALL_ROWS(comm_op, rank)) {
        if (COMPARE_SEES(line->view, op)) {
            extend(line, op->start_ns, op->end_ns);
            ca_add_interval(line->view->arena, &line->communication, op->start_ns, op->end_ns);
        }
    }
    ca_merge_intervals(&line->communication);
    if (is_text(line) || !ca_facts(rank)->follows_msprof_rules)
        return;
    CA_EACH (task, task, CA_ALL_ROWS(task, rank))
        if (COMPARE_SEES(line->view, task) && !is_profiler_task(task))
            extend(line, task->start_ns, task->end_ns);
}

/* On Ascend any stream with a compute kernel is a compute stream; a GPU has one, the commonest. */
static void add_copies(struct timeline *line)
{
    struct ca_rows kernels = CA_ALL_ROWS(kernel, line->view->rank);
    struct ca_map uses = CA_MAP(line->view->arena, size_t);
    int32_t commonest = CA_NULL32;
    size_t most = 0;
    CA_EACH (kernel, kernel, kernels) {
        if (kernel->kind != CA_COMPUTE || !COMPARE_SEES(line->view, kernel))
            continue;
        size_t *count = ca_map_put(&uses, CA_KEY(kernel->stream));
        if (++*count > most) {
            most = *count;
            commonest = kernel->stream;
        }
    }
    bool has_one = !ca_facts(line->view->rank)->follows_msprof_rules;
    CA_EACH (kernel, copy, kernels)
        if (copy->kind == CA_MEMORY && COMPARE_SEES(line->view, copy) &&
            (has_one ? copy->stream == commonest && !compare_is_memset(copy)
                     : ca_map_get(&uses, CA_KEY(copy->stream)) != NULL))
            add(&line->all->copies, CA_DURATION(copy));
}

struct compare_overall compare_overall_of(const struct compare_view *view,
                                          const struct compare_kernel *kernels)
{
    struct compare_overall all = {0};
    struct timeline line = {view, &all, .extents = CA_MAP(view->arena, struct ca_interval)};

    add_kernels(&line, kernels);
    add_other_work(&line);
    if (!line.extents.values.count)
        return all;
    add_copies(&line);
    if (all.classes[COMPARE_MC2].count)
        add_fused_kernels(&line, kernels);
    CA_MAP_EACH (struct ca_interval, extent, &line.extents)
        all.e2e += extent->end - extent->start;
    all.computing = ca_length(&line.computing);
    all.uncovered =
        ca_length(&line.communication) - ca_overlap(&line.communication, &line.computing);
    all.free = all.e2e - all.computing - all.uncovered;
    all.computing_spans = line.computing;
    return all;
}
