/* operator_mfu: the share of the chip's peak arithmetic rate that each operator reaches. */
#include "msprof/modules/rating.h"
#include "msprof/modules/sheet.h"
#include "msprof/modules/totals.h"

enum { SHOWN_OPS = 5, CHARTED_OPS = 20 };

#define PLAIN_MODULE_COLUMNS(COL)                                                                  \
    COL(i32, rank, "Rank", .name = "rank_id", .header = "Rank ID")                                 \
    COL(str, parents, "The modules around it", .name = "parent_module", .header = "Parent Module") \
    COL(str, label, "The module", .name = "module", .header = "Module")                            \
    COL(str, op, "The operator", .name = "op_name", .header = "Op Name")                           \
    COL(str, kernels, "The kernels of one call", .name = "kernel_list", .header = "Kernel List")   \
    COL(f64, total, "Their time over all calls", .name = "total_kernel_duration(ns)",              \
        .header = "Total Kernel Duration(ns)")                                                     \
    COL(f64, mean, "Their time in one call", .name = "avg_kernel_duration(ns)",                    \
        .header = "Avg Kernel Duration(ns)")                                                       \
    COL(i64, count, "Calls", .name = "op_count", .header = "Op Count")
#define MODULE_MFU_COLUMNS(COL)                                                                    \
    PLAIN_MODULE_COLUMNS(COL)                                                                      \
    COL(str, mfu, "Mean MFU of each kernel that has one; the column is absent if none has",        \
        .name = "avg_mfu", .header = "Avg MFU")
#define MODULE_MFU_TABLE                                                                           \
    .name = "ModuleMFU", .doc = CA_WORDS("Each operator of each module of the forward pass"),      \
    .csv = "OperatorMfu/operator_mfu_module.csv"
CA_TABLE(module_mfu, MODULE_MFU_COLUMNS, MODULE_MFU_TABLE);
CA_TABLE(plain_module, PLAIN_MODULE_COLUMNS, MODULE_MFU_TABLE);
CA_TABLE(found_module, MODULE_MFU_COLUMNS, .doc = "Rows for one of those two", .key = "rank");

#define RATED_RANK_COLUMNS(COL) COL(i32, rank, "Rank")
CA_TABLE(rated_rank, RATED_RANK_COLUMNS, .doc = "The ranks on which some module has an MFU");

CA_TABLE(op_mfu, OP_MFU_COLUMNS, .name = "OperatorMFUSummary",
         .doc = CA_WORDS("The kinds of range that take longest"), .order = "-ms, name",
         .limit = CHARTED_OPS, .csv = "OperatorMfu/operator_mfu_summary.csv");

static const char *mean_mfu(struct ca_arena *arena, const struct module_totals *totals,
                            const struct module_total *row)
{
    struct ca_buffer text = {.arena = arena};
    for (int64_t at = 0; at < row->kernel_count; at++) {
        struct kernel_rating rating = totals->ratings.items[row->first_rating + at];
        if (!rating.count)
            continue;
        ca_put(&text, text.len ? "," : "");
        ca_put_real(&text, ca_round_even(100 * (rating.sum / rating.count), 2));
        ca_put_char(&text, '%');
    }
    return ca_buffer_text(&text);
}

static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    struct ca_arena *arena = ca_scratch(job);
    struct mfu_ratings ratings = mfu_rate(job, rank, true);
    const char *unrated = ratings.why_none;
    struct module_totals totals =
        modules_total(job, rank, (struct module_query){.ratings = ratings.by_kernel});
    /* Module rows are worth having without an MFU only where the user marked the modules. */
    if (unrated && !(totals.rows.count && totals.are_marked))
        return ca_no_data(job, "%s", unrated);
    if (unrated)
        ca_warn(job, "no_mfu", 1, "its modules have no MFU, since %s", unrated);
    bool is_rated = false;
    CA_FOR (row, &totals.rows) {
        const char *mfu = mean_mfu(arena, &totals, row);
        is_rated |= mfu[0] != '\0';
        CA_EMIT(job, found_module, .rank = rank->id, .parents = row->parents, .label = row->label,
                .op = row->op, .kernels = row->kernels, .total = (double)row->time,
                .mean = (double)row->time / (double)row->count, .count = row->count, .mfu = mfu);
    }
    if (is_rated)
        CA_EMIT(job, rated_rank, rank->id);
    return true;
}

/* The three tables begin alike, so a row of the widest serves for each. */
static bool place_modules(struct ca_job *job, const struct ca_group *group)
{
    bool is_rated = CA_ROWS(rated_rank, job).count;
    CA_EACH (found_module, row, group)
        ca_emit(job, is_rated ? &module_mfu_table : &plain_module_table, row);
    return true;
}

static bool pool_ops(struct ca_job *job, const struct ca_group *group)
{
    struct op_mfu all = {CA_FIRST(op_part, group)->name};
    CA_EACH (op_part, part, group) {
        all.count += part->count;
        all.ms += part->ms;
        all.percent += part->percent;
    }
    all.percent /= all.ms;
    ca_emit(job, &op_mfu_table, &all);
    return true;
}

static bool finish(struct ca_job *job)
{
    const struct ca_table *modules = &module_mfu_table;
    if (ca_row_count(job, &plain_module_table))
        ca_export_table(job, modules = &plain_module_table);
    struct ca_rows longest = CA_ROWS(op_mfu, job);
    longest.count = CA_MIN(longest.count, SHOWN_OPS);
    if (!longest.count)
        ca_say(job, CA_T("No kernel could be rated; ModuleMFU has the modules' times"));
    struct ca_grid *grid =
        CA_SAY_GRID(job, NULL, {CA_T("Operator")}, {"MFU", CA_UNIT_PERCENT},
                    {CA_T("Kernel time"), CA_UNIT_MS}, {CA_T("Calls"), CA_UNIT_COUNT});
    CA_EACH (op_mfu, op, longest)
        CA_GRID_ROW(grid, {op->name}, CA_NUMBER(op->percent), CA_NUMBER(op->ms),
                    CA_NUMBER(op->count));
    if (!ca_exports(job, CA_TEXT))
        return true;
    modules_write_sheets(
        job, &(struct module_sheet){"OperatorMfu/operator_mfu_kernel", &kernel_mfu_table},
        CA_ROWS(kernel_mfu, job));
    modules_write_sheets(job,
                         &(struct module_sheet){"OperatorMfu/operator_mfu_module", modules,
                                                .merged = "parents, label",
                                                .omitted_if_empty = "mfu"},
                         ca_job_rows(job, modules));
    return true;
}

CA_RECIPE(operator_mfu) = {
    .abi = CA_ABI,
    .name = "operator_mfu",
    .summary = "The share of the chip's peak arithmetic rate that each operator reaches",
    .question = CA_WORDS("How near its peak does each operator run?"),
    .doc =
        "FLOP counts come from MSTX or NVTX ranges `<FLOPs>-<name>` of the domain `mfu_flops`, or\n"
        "annotations `mfu_flops:<FLOPs>-<name>`. A range's rate is its FLOPs over the time of all\n"
        "compute kernels whose operators begin in it. On a rank without such ranges, they come "
        "from\n"
        "the shapes, as in `efficiency`, which also has the chips' peaks. Modules are found as in\n"
        "`module_statistic`. `--export_type text` also writes workbooks for each rank.",
    .options = CA_OPTIONS(CA_PEAK_OPTION),
    .stages = CA_STAGES({.once = ca_check_peak_option},
                        {.map = map, .reads = CA_READS(MODULE_TOTALS_READS, MFU_READS)},
                        {.reduce = place_modules,
                         .over = &found_module_table,
                         .uses = CA_TABLES(&rated_rank_table)},
                        {.reduce = pool_ops, .over = &op_part_table}, {.once = finish}),
    .writes = CA_TABLES(&kernel_mfu_table, &module_mfu_table, &op_mfu_table),
    .charts = CA_CHARTS({.kind = CA_BARS,
                         .title = CA_WORDS("MFU by operator"),
                         .table = &op_mfu_table,
                         .x = "name",
                         .values = "percent",
                         .unit = "%"}),
};
