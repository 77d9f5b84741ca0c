/* The step times of every rank and pipeline stage, with each rank's parallel indices. */
#include "msprof/time/step_trace.h"

#include "msprof/time/step_summary.h"

#include "msprof/communication/groups.h"
#include "msprof/host/hosts.h"
#include "msprof/time/layout.h"

#include <internal/csv.h>

#define TEXT_FILE "cluster_step_trace_time.csv"

CA_DEFINE_TABLE(step_trace, STEP_TRACE_COLUMNS, .name = "ClusterStepTraceTime",
                .doc = CA_WORDS("Where each step's time went, for each rank and pipeline stage"),
                .csv = "");
CA_DEFINE_TABLE(rank_step, STEP_TRACE_COLUMNS);
CA_TABLE(drawn_step, STEP_TRACE_COLUMNS, .doc = "For the bars, if there are ranks to compare");

#define OWN_TIME_COLUMNS(COL)                                                                      \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, step, "Step number")                                                                  \
    COL(f64, own, "Computing and free time", .unit = "us")
CA_TABLE(own_time, OWN_TIME_COLUMNS, .doc = "For the heat map, of ranks with several steps");

static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    /* Insight matches these rows with the communication tables, which then have no steps. */
    struct ca_rows rows =
        CA_FIRST(capture_time, rank) ? CA_ROWS(capture_time, rank) : CA_ROWS(step_time, rank);
    CA_EACH (step_time, t, rows)
        CA_EMIT(job, rank_step, t->step, "rank", ca_format(ca_scratch(job), "%d", rank->id),
                t->computing_us, t->exposed_us, t->overlapped_us, t->communication_us, t->free_us,
                t->stage_us, t->bubble_us, t->exposed_without_receive_us, t->preparing_us,
                .rank = rank->id);
    if (rows.count > 1)
        CA_EACH (step_time, t, rows)
            CA_EMIT(job, own_time, .rank = rank->id, .step = t->step,
                    .own = t->computing_us + ca_or_zero(t->free_us));
    return rows.count ||
           ca_no_data(job, "it has neither step times nor kernels. They are recorded by %s",
                      kernel_table.recorded_by);
}

static const struct ca_column *figure_column(size_t figure)
{
    return ca_find_column(&step_trace_table, "computing") + figure;
}

static void keep_greatest(struct step_trace *stage, const struct rank_step *rank)
{
    for (size_t i = 0; i < STEP_FIGURE_COUNT; i++) {
        size_t offset = offsetof(struct step_trace, computing) + i * sizeof(double);
        double *greatest = (double *)(void *)((char *)stage + offset);
        *greatest = fmax(*greatest, *(const double *)(const void *)((const char *)rank + offset));
    }
}

static void emit_stages(struct ca_job *job, const struct layout *layout)
{
    struct ca_arena *arena = ca_scratch(job);
    struct stages stages = find_stages(job);
    struct ca_map rows = CA_MAP(arena, struct step_trace);
    CA_EACH (rank_step, rank, job) {
        if (!stages.members.count)
            break;
        const size_t *number = ca_map_get(&stages.of_rank, CA_KEY(rank->rank));
        struct step_trace *stage = ca_map_put(&rows, CA_KEY(rank->step, number ? *number + 1 : 0));
        if (rows.added) {
            ca_i32_vec members = number ? stages.members.items[*number] : (ca_i32_vec){0};
            ca_clear_row(&step_trace_table, stage);
            stage->step = rank->step;
            stage->type = "stage";
            stage->index =
                ca_format(arena, "(%s)", ca_join_ranks(arena, members.items, members.count, ","));
            if (!layout->is_known)
                stage->dp_index = stage->pp_index = stage->tp_index = 0;
        }
        keep_greatest(stage, rank);
    }
    CA_MAP_EACH (struct step_trace, stage, &rows)
        ca_emit(job, &step_trace_table, stage);
}

static bool lay_out(struct ca_job *job)
{
    struct layout *layout = CA_NEW(ca_run_arena(job), struct layout, 1);
    *layout = find_layout(job);
    ca_set_state(job, layout);
    CA_EACH (rank_step, rank, job) {
        struct rank_step row = *rank;
        struct indices indices =
            layout->is_known ? indices_of(layout, rank->rank) : (struct indices){0};
        row.dp_index = indices.dp;
        row.pp_index = indices.pp;
        row.tp_index = indices.tp;
        ca_emit(job, &step_trace_table, &row);
        if (ca_run(job)->rank_count > 1)
            ca_emit(job, &drawn_step_table, &row);
    }
    emit_stages(job, layout);
    summarise_steps(
        job, &rank_step_table,
        STEP_PARTS({CA_WORDS("computing"), "computing"},
                   {CA_WORDS("exposed communication"), "communication_not_overlapped"},
                   {CA_WORDS("free"), "free"},
                   {CA_WORDS("preparing, not in the sum"), "preparing", true}),
        CA_T("By these rules, every step counts, from its first kernel to its last. Free is the "
             "time in it with neither computing nor communication, and preparing is the time "
             "before it."));
    if (layout->is_known)
        ca_say(job, CA_T("Layout: TP %lld x CP %lld x DP %lld x PP %lld"), (long long)layout->tp,
               (long long)layout->cp, (long long)layout->dp, (long long)layout->pp);
    return true;
}

static void put_text_row(struct ca_buffer *out, const struct step_trace *row, bool has_indices)
{
    if (CA_KNOWN(row->step))
        ca_put_int(out, row->step);
    ca_printf(out, ",%s,", row->type);
    ca_csv_put_text(out, CA_KNOWN(row->rank) ? row->index : members_key(out->arena, row->index));
    for (size_t i = 0; i < STEP_FIGURE_COUNT; i++) {
        /* Insight skips a row that ends empty. */
        double figure = ca_or_zero(ca_cell(figure_column(i), row).real);
        ca_put_char(out, ',');
        ca_put_real(out, figure);
    }
    if (has_indices && CA_KNOWN(row->dp_index))
        ca_printf(out, ",%d,%d,%d", row->dp_index, row->pp_index, row->tp_index);
    else if (has_indices)
        ca_put(out, ",NA,NA,NA");
    ca_put(out, "\r\n");
}

static bool write_text(struct ca_job *job)
{
    if (!ca_run(job)->has_text_summaries && !ca_exports(job, CA_TEXT))
        return true;
    const struct layout *layout = ca_state(job);
    struct ca_buffer *out = ca_file(job, TEXT_FILE);
    const struct ca_column *end = figure_column(STEP_FIGURE_COUNT) + (layout->is_known ? 3 : 0);
    for (const struct ca_column *column = step_trace_table.columns; column < end; column++)
        ca_put_item(out, ",", column->header);
    ca_put(out, "\r\n");
    CA_EACH (step_trace, row, job)
        put_text_row(out, row, layout->is_known);
    return true;
}

CA_RECIPE(cluster_step_trace) = {
    .abi = CA_ABI,
    .name = "cluster_step_trace",
    .summary = "Step time: computing, communication and free time of each rank",
    .question = CA_WORDS("Where does a step go, by msprof-analyze's rules?"),
    .hidden = true,
    .needs = CA_RECIPES(&cluster_hosts_recipe, &communication_group_map_recipe),
    .stages = CA_STAGES({.map = map,
                         .reads = CA_READS(CA_WANT(step_time, "*"), CA_WANT(capture_time, "*"))},
                        {.once = lay_out}, {.once = write_text}),
    .writes = CA_TABLES(&step_trace_table),
    .charts = CA_CHARTS({CA_STACKED_COLUMNS, CA_WORDS("Mean step time per rank"), &drawn_step_table,
                         .x = "rank", .values = "computing, communication_not_overlapped, free",
                         .unit = "us", .is_headline = true},
                        {CA_HEAT_MAP, CA_WORDS("Own time by rank and step"), &own_time_table,
                         .x = "rank", .y = "step", .values = "own", .unit = "us",
                         .note = CA_WORDS("Computing and free time. A dark column is a slow or "
                                          "overloaded rank, and a dark row a heavy step.")}),
};
