/* "Model Profiling Time Distribution": a metric a line, or with --wide_table a run a line. */
#include "compare/breakdown.h"

#include <internal/sheets.h>

enum unit { TIME, COUNTED_TIME, WAITED_TIME, GIGABYTES, BANDWIDTH };

struct metric {
    const char *name;
    enum unit unit;
    struct compare_figure figure; /* `ms` is the value in any unit; WAITED_TIME counts the wait */
};

struct table {
    const struct comparison *both;
    CA_VEC(struct metric) metrics;
    ca_str_vec cells; /* row by row */
    size_t columns;
};

static void add(struct table *table, const char *name, enum unit unit, struct compare_figure figure)
{
    CA_PUSH(table->both->arena, &table->metrics, (struct metric){name, unit, figure});
}

static void add_if_any(struct table *table, const char *name, enum unit unit,
                       struct compare_figure figure)
{
    if (figure.ms[COMPARE_BASE] != 0 || figure.ms[COMPARE_CMP] != 0)
        add(table, name, unit, figure);
}

static void add_classes(struct table *table, const struct ca_map *classes)
{
    struct compare_figure classified = compare_items(classes, 0, COMPARE_UNCLASSIFIED),
                          fused = compare_items(classes, COMPARE_MC2, 1);
    fused.count[COMPARE_BASE] = fused.count[COMPARE_CMP] = 0;
    if (classified.count[COMPARE_BASE] > 0 && classified.count[COMPARE_CMP] > 0) {
        struct compare_figure cube = compare_combine(compare_items(classes, COMPARE_MATMUL, 2), 1,
                                                     compare_items(classes, COMPARE_CUBE, 1));
        add(table, "Cube Time", COUNTED_TIME, compare_combine(cube, 1, fused));
        add(table, "Vector Time", COUNTED_TIME, compare_items(classes, COMPARE_VECTOR_TRANS, 2));
    }
    add_if_any(table, "Conv Time(Forward)", COUNTED_TIME,
               compare_items(classes, COMPARE_CONV_FORWARD, 2));
    add_if_any(table, "Conv Time(Backward)", COUNTED_TIME,
               compare_items(classes, COMPARE_CONV_BACKWARD, 2));
    add_if_any(table, "Flash Attention Time(Forward)", COUNTED_TIME,
               compare_items(classes, COMPARE_ATTENTION_FORWARD, 2));
    add_if_any(table, "Flash Attention Time(Backward)", COUNTED_TIME,
               compare_items(classes, COMPARE_ATTENTION_BACKWARD, 2));
    add_if_any(table, "Paged Attention Time", COUNTED_TIME,
               compare_items(classes, COMPARE_PAGE_ATTENTION, 1));
}

static struct compare_figure bandwidth_of(const struct ca_map *tops, enum compare_top transport)
{
    const struct compare_sum *sums = compare_pair_of(tops, transport, NULL, NULL)->sides;
    return (struct compare_figure){
        {ca_ratio(sums[0].extra, sums[0].time), ca_ratio(sums[1].extra, sums[1].time)}};
}

/* Above level 0, the profiler itself lengthens the step. */
static bool has_overhead(const struct comparison *both)
{
    bool has = false;
    COMPARE_EACH_SIDE (side)
        has |=
            both->runs[side].traced.level && !ca_same_text(both->runs[side].traced.level, "Level0");
    return has;
}

/* The model's waiting in all of a run's steps, in ms per rank; unknown where it cannot be told. */
static double total_wait_ms(const struct comparison *both, enum compare_side side)
{
    const struct compare_run *run = &both->runs[side];
    ca_i32_vec phases = ca_phases_by_time(both->arena, run->budgets);
    CA_FOR (phase, &phases)
        if (!CA_KNOWN(ca_mean_budget(run->budgets, CA_ALL_RANKS, *phase).wait_us))
            return CA_NULL_REAL;
    double us = 0;
    CA_EACH (step_budget, step, run->budgets)
        us += step->source == CA_BY_SUMMARY ? 0 : ca_or_zero(step->wait_us);
    return us / 1e3 / (double)run->ranks;
}

static void choose_metrics(struct table *table)
{
    struct ca_map tops = compare_pairs(table->both, COMPARE_TOP),
                  classes = compare_pairs(table->both, COMPARE_CLASSES);
    const struct compare_sum *peak = compare_pair_of(&tops, COMPARE_PEAK_MEMORY, NULL, NULL)->sides;
    struct compare_figure uncovered = compare_items(&tops, COMPARE_UNCOVERED, 1);
    COMPARE_EACH_SIDE (side)
        uncovered.count[side] = total_wait_ms(table->both, side);
    add_classes(table, &classes);
    add_if_any(table, "Lccl Time", COUNTED_TIME, compare_items(&tops, COMPARE_LCCL, 1));
    add_if_any(table, "Other Time", TIME, compare_other_time(&tops, &classes));
    add(table, "Computing Time", TIME, compare_items(&tops, COMPARE_COMPUTING, 1));
    add_if_any(table, "Mem Usage", GIGABYTES,
               (struct compare_figure){{ldexp(peak[0].most, -30), ldexp(peak[1].most, -30)}});
    add(table, "Uncovered Communication Time", WAITED_TIME, uncovered);
    add_if_any(table, "RDMA Bandwidth", BANDWIDTH, bandwidth_of(&tops, COMPARE_RDMA));
    add_if_any(table, "SDMA Bandwidth", BANDWIDTH, bandwidth_of(&tops, COMPARE_SDMA));
    add_if_any(table, "SDMA Time", COUNTED_TIME,
               compare_combine(compare_items(&classes, COMPARE_TENSOR_MOVE, 1), 1,
                               compare_items(&tops, COMPARE_COPIES, 1)));
    add(table, "Free Time", TIME, compare_items(&tops, COMPARE_FREE, 1));
    add(table, has_overhead(table->both) ? "E2E Time(Not minimal profiling)" : "E2E Time", TIME,
        compare_items(&tops, COMPARE_E2E, 1));
}

CA_PRINTF(2, 3) static void cell(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CA_PUSH(table->both->arena, &table->cells, ca_vformat(table->both->arena, format, arguments));
    va_end(arguments);
}

static const char *device_of(const struct table *table, enum compare_side side)
{
    return ca_format_facts(table->both->runs[side].traced.format)->device;
}

static void add_line(struct table *table, const char *name, enum unit unit,
                     struct compare_figure figure)
{
    const char *suffix = unit == GIGABYTES ? "GiB" : unit == BANDWIDTH ? "GB/s" : "ms";
    double base = figure.ms[COMPARE_BASE], cmp = figure.ms[COMPARE_CMP];
    cell(table, "%s", name);
    COMPARE_EACH_SIDE (side) {
        if (!CA_KNOWN(figure.ms[side]))
            cell(table, "%s", unit == TIME ? CA_T("unknown") : CA_T("not recorded"));
        else if (unit == COUNTED_TIME)
            cell(table, "(%.0f) %.3f ms", figure.count[side], figure.ms[side]);
        else
            cell(table, "%.3f %s", figure.ms[side], suffix);
    }
    bool has_both = CA_KNOWN(base) && CA_KNOWN(cmp);
    cell(table, "%s", has_both ? ca_format(table->both->arena, "%+.3f", cmp - base) : "");
    cell(table, "%s",
         has_both && base > 0 ? ca_format(table->both->arena, "%+.1f%%", 100 * (cmp / base - 1))
                              : "");
}

/* A run without memory records or transfers sums to 0, which only the wide table shows. */
static struct compare_figure as_recorded(const struct metric *metric)
{
    struct compare_figure figure = metric->figure;
    COMPARE_EACH_SIDE (side)
        if ((metric->unit == GIGABYTES || metric->unit == BANDWIDTH) && figure.ms[side] == 0)
            figure.ms[side] = CA_NULL_REAL;
    return figure;
}

static void fill_tall(struct table *table)
{
    table->columns = 5;
    cell(table, CA_T("Metric (kernels)"));
    cell(table, CA_T("Base, %s"), device_of(table, COMPARE_BASE));
    cell(table, CA_T("Comparison, %s"), device_of(table, COMPARE_CMP));
    cell(table, CA_T("Diff"));
    cell(table, CA_T("Change"));
    CA_FOR (metric, &table->metrics) {
        const double *waited = metric->figure.count;
        add_line(table, metric->name, metric->unit, as_recorded(metric));
        if (metric->unit == WAITED_TIME && (waited[COMPARE_BASE] > 0 || waited[COMPARE_CMP] > 0))
            add_line(table, "  Wait Time", TIME,
                     (struct compare_figure){{waited[COMPARE_BASE], waited[COMPARE_CMP]}});
    }
}

/* To the letter as msprof-analyze prints it, which has no word for an unknown wait. */
static void add_wide_cell(struct table *table, const struct metric *metric, enum compare_side side)
{
    double value = metric->figure.ms[side], count = ca_or_zero(metric->figure.count[side]);
    if (metric->unit == GIGABYTES)
        cell(table, "%.2fG", value);
    else if (metric->unit == BANDWIDTH)
        cell(table, "%.3fGB/s", value);
    else if (metric->unit == COUNTED_TIME)
        cell(table, "%.3fs(%.0f)", value / 1e3, count);
    else if (metric->unit == TIME)
        cell(table, "%.3fs", value / 1e3);
    else if (count == 0 && side == COMPARE_BASE)
        cell(table, "%.3fs( / )", value / 1e3);
    else
        cell(table, "%.3fs(%.3fs)", value / 1e3, count / 1e3);
}

static void fill_wide(struct table *table)
{
    table->columns = table->metrics.count + 1;
    cell(table, "%s", "");
    CA_FOR (metric, &table->metrics)
        cell(table, "%s%s", metric->name,
             metric->unit == COUNTED_TIME  ? "(Num)"
             : metric->unit == WAITED_TIME ? "(Wait Time)"
                                           : "");
    COMPARE_EACH_SIDE (side) {
        cell(table, "%s", device_of(table, side));
        CA_FOR (metric, &table->metrics)
            add_wide_cell(table, metric, side);
    }
}

static void say_table(const struct table *table)
{
    struct ca_grid_column *columns =
        CA_NEW(table->both->arena, struct ca_grid_column, table->columns);
    struct ca_grid_cell *cells = CA_NEW(table->both->arena, struct ca_grid_cell, table->columns);
    for (size_t i = 0; i < table->columns; i++)
        columns[i].label = table->cells.items[i];
    struct ca_grid *grid = ca_say_grid(table->both->job, CA_T("Model Profiling Time Distribution"),
                                       columns, table->columns);
    ca_box_grid(grid);
    for (size_t first = table->columns; first < table->cells.count; first += table->columns) {
        for (size_t i = 0; i < table->columns; i++)
            cells[i].text = table->cells.items[first + i];
        ca_grid_row(grid, cells, table->columns);
    }
}

void compare_print_overall(const struct comparison *both)
{
    struct table table = {both};
    choose_metrics(&table);
    if (both->settings.is_wide)
        fill_wide(&table);
    else
        fill_tall(&table);
    say_table(&table);
    ca_say_note(both->job, "%s%s",
                CA_T("The times are those of OverallMetrics, with Matmul counted in Cube Time."),
                has_overhead(both) ? CA_T(" \"Not minimal profiling\" means a profiler level above "
                                          "Level0, which itself lengthens a step.")
                                   : "");
}
