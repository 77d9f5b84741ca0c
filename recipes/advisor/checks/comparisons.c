/* The kernels or host calls of a slow rank beside those of a fast one. */
#include "advisor/pairs.h"
#include "common/msprof_rules/totals.h"

#define SIDE_COLUMNS(COL)                                                                          \
    COL(i32, pair, "Position in adv_pair")                                                         \
    COL(i32, is_benchmark, "Of the fast side")                                                     \
    COL(i64, steps, "Steps that the totals cover")                                                 \
    COL(str, name, "Kernel type or call")                                                          \
    COL(str, core, "Kind of core")                                                                 \
    COL(i64, calls, "How many")                                                                    \
    COL(ns, time, "Their sum")                                                                     \
    COL(ns, least, "The shortest")                                                                 \
    COL(ns, most, "The longest")                                                                   \
    COL(ns, self, "Less the calls inside")
CA_TABLE(side_total, SIDE_COLUMNS);

static void emit_totals(struct ca_job *job, const struct ca_rank *rank, const struct adv_pair *pair,
                        bool is_benchmark)
{
    struct compare_view view = {ca_scratch(job), rank,
                                is_benchmark ? pair->benchmark_step : pair->target_step};
    struct compare_host host = pair->of_calls ? compare_read_host(&view) : (struct compare_host){0};
    struct ca_map totals = pair->of_calls
                               ? compare_api_totals(&view, &host)
                               : compare_kernel_totals(&view, CA_COMPUTE, COMPARE_BY_CORE);
    int64_t steps = is_benchmark ? pair->benchmark_steps : pair->target_steps;
    if (!steps) /* a capture of the host alone has only its markers */
        steps = (int64_t)CA_ROWS(step, rank).count;
    CA_MAP_EACH (const struct compare_total, t, &totals)
        CA_EMIT(job, side_total, .pair = ca_row_id(CA_ROWS(adv_pair, job), pair),
                .is_benchmark = is_benchmark, .steps = CA_MAX(steps, 1), .name = t->name,
                .core = t->detail, .calls = t->calls, .time = t->time, .least = t->least,
                .most = t->most, .self = t->self);
}

bool adv_map_totals(struct ca_job *job, const struct ca_rank *rank)
{
    CA_EACH (adv_pair, pair, job) {
        if (rank->id == pair->target && !rank->is_baseline)
            emit_totals(job, rank, pair, false);
        if (rank->id == pair->benchmark && rank->is_baseline == (bool)pair->in_baseline)
            emit_totals(job, rank, pair, true);
    }
    return true;
}

struct both_sides {
    struct side_total sides[2]; /* target, benchmark */
};

/* A host call's own time, so that nested calls count once. */
static double time_per_step(const struct side_total *total, bool of_calls)
{
    return ca_ratio((double)(of_calls ? total->self : total->time), (double)total->steps);
}

static double mean_of(const struct side_total *total)
{
    return ca_ratio((double)total->time, (double)total->calls);
}

static struct ca_value ratio_cell(double benchmark, double target)
{
    return real_cell(benchmark == target ? 1 : benchmark / target, 4);
}

#define KERNEL_HEADERS(side)                                                                       \
    side "Total Duration(us)|" side "Avg Duration(us)|" side "Max Duration(us)|" side              \
         "Min Duration(us)|" side "Calls|"
#define KERNEL_CELLS(t)                                                                            \
    us_cell((t)->time), real_cell(mean_of(t) / 1e3, 3), us_cell((t)->most), us_cell((t)->least),   \
        whole_cell((t)->calls)
#define CALL_HEADERS(side)                                                                         \
    side "Total Duration(ms)|" side "Self Time(ms)|" side "Avg Duration(ms)|" side "Calls|"
#define CALL_CELLS(t)                                                                              \
    real_cell(ca_ms((t)->time), 4), real_cell(ca_ms((t)->self), 4),                                \
        real_cell(mean_of(t) / 1e6, 4), whole_cell((t)->calls)
#define BOTH_KERNEL_HEADERS KERNEL_HEADERS("") KERNEL_HEADERS("Benchmark  ")
#define BOTH_CALL_HEADERS CALL_HEADERS("") CALL_HEADERS("Benchmark  ")
#define EXTRA "Extra per step(us)"

static struct adv_grid grid_of(struct ca_arena *arena, const struct ca_map *rows, bool of_calls)
{
    static const char kernel_headers[] = "Order Id|Kernel Type|Core Type|" BOTH_KERNEL_HEADERS
                                         "Diff Total Ratio|Diff Avg Ratio|" EXTRA;
    static const char call_headers[] =
        "Order Id|api name|" BOTH_CALL_HEADERS
        "Diff Total Ratio|Diff Self Ratio|Diff Avg Ratio|Diff Calls Ratio|" EXTRA;
    struct adv_grid grid = adv_grid(arena, of_calls ? call_headers : kernel_headers);
    CA_MAP_EACH (const struct both_sides, both, rows) {
        const struct side_total *a = &both->sides[0], *b = &both->sides[1],
                                *either = a->calls ? a : b;
        struct ca_value totals = ratio_cell((double)b->time, (double)a->time);
        struct ca_value means = ratio_cell(mean_of(b), mean_of(a));
        struct ca_value extra =
            real_cell((time_per_step(a, of_calls) - time_per_step(b, of_calls)) / 1e3, 3);
        if (of_calls)
            ADV_ROW(&grid, whole_cell(0), text_cell(either->name), CALL_CELLS(a), CALL_CELLS(b),
                    totals, ratio_cell((double)b->self, (double)a->self), means,
                    ratio_cell((double)b->calls, (double)a->calls), extra);
        else
            ADV_ROW(&grid, whole_cell(0), text_cell(either->name), text_cell(either->core),
                    KERNEL_CELLS(a), KERNEL_CELLS(b), totals, means, extra);
    }
    adv_sort_by(&grid, EXTRA);
    for (size_t row = 0; row < adv_row_count(&grid); row++)
        *adv_row(&grid, row) = whole_cell((int64_t)row + 1);
    return grid;
}

static void report(struct adv_check *check, const struct adv_pair *pair,
                   const struct adv_grid *grid, const double times[2])
{
    bool is_alike = ca_round_even(times[0] / times[1] - 1, 9) < adv_limit(check->rule, "spread");
    if (is_alike && !pair->in_baseline) {
        check->rank_id = CA_NULL32; /* these two lie furthest apart, so all pass */
        return;
    }
    const struct adv_rule *general = adv_general(&check->settings->rules);
    const struct adv_arg sides[] = {{"target", .whole = pair->target},
                                    {"benchmark", .whole = pair->benchmark},
                                    {"step", .whole = pair->target_step},
                                    {0}};
    const char *key = pair->in_baseline             ? "run_pair"
                      : CA_KNOWN(pair->target_step) ? "step_pair"
                                                    : "rank_pair";
    const char *name = adv_fill(check->arena, general, key, sides);
    const struct ca_value *top = adv_row(grid, 0);
    /* Longer calls or kernels cost the step no more than its idle or compute time has grown by. */
    double loss_us = pair->in_baseline
                         ? adv_loss_us(check->job, pair->target, pair->benchmark, pair->of_calls)
                         : CA_NULL_REAL;
    ca_ns extra = llround(fmin(times[0] - times[1], loss_us * 1e3));
    ADV_REPORT(check, .variant = name, .grid = grid, .step_gain = pair->in_baseline ? &extra : NULL,
               .sheet = pair->in_baseline
                            ? NULL
                            : ca_format(check->arena, "%s R%d vs R%d", adv_words(check, "sheet"),
                                        pair->target, pair->benchmark),
               .is_survey = !pair->in_baseline, /* among peers, diagnose says who is slow */
               .is_remark = is_alike,
               .evidence =
                   ADV_WORDS(check, "evidence", {"pair", name}, {"target", .real = times[0]},
                             {"benchmark", .real = times[1]}, {"name", ca_or(top[1].text, "?")},
                             {"extra", .real = top[grid->headers.count - 1].real * 1e3}));
}

bool adv_compare_pairs(struct ca_job *job)
{
    struct ca_rows pairs = CA_ROWS(adv_pair, job);
    CA_EACH (adv_pair, pair, pairs) {
        struct adv_check check =
            adv_begin_check(job, adv_comparison_id(pair->of_calls), pair->target);
        struct ca_map rows = CA_MAP(check.arena, struct both_sides);
        double times[2] = {0};
        CA_EACH (side_total, total, job) {
            if (total->pair != ca_row_id(pairs, pair))
                continue;
            struct both_sides *both = ca_map_put(&rows, CA_KEY(total->name, total->core));
            both->sides[total->is_benchmark] = *total;
            times[total->is_benchmark] += time_per_step(total, pair->of_calls);
        }
        struct adv_grid grid = grid_of(check.arena, &rows, pair->of_calls);
        if (times[0] > 0 && times[1] > 0)
            report(&check, pair, &grid, times);
        else
            adv_skip(&check, pair->of_calls ? "no_framework_op" : "no_kernel");
        adv_end_check(&check);
        if (check.skipped && !pair->in_baseline) { /* neither of the two was compared */
            check.rank_id = pair->benchmark;
            adv_end_check(&check);
        }
    }
    return true;
}
