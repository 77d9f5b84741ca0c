/* module_statistic: which kernels each layer of the model runs, and for how long. */
#include "common/text.h"
#include "msprof/modules/rating.h"
#include "msprof/modules/sheet.h"
#include "msprof/modules/totals.h"

enum { SHOWN_MODULES = 5, CHARTED_MODULES = 20, PATH_WIDTH = 62 };

#define MODULE_OP_COLUMNS(COL)                                                                     \
    COL(str, parents, "The modules around it, joined by /", .name = "parentModule",                \
        .header = "Parent Module")                                                                 \
    COL(str, label, "The module; _0, _1... tell apart calls that run different operators",         \
        .name = "module", .header = "Module")                                                      \
    COL(str, op, "The operator", .name = "opName", .header = "Op Name")                            \
    COL(str, kernels, "The kernels of one call", .name = "kernelList", .header = "Kernel List")    \
    COL(f64, total, "Their time over all calls", .name = "totalKernelDuration(ns)",                \
        .header = "Total Kernel Duration(ns)")                                                     \
    COL(f64, mean, "Their time in one call", .name = "avgKernelDuration(ns)",                      \
        .header = "Avg Kernel Duration(ns)")                                                       \
    COL(i64, count, "Calls", .name = "opCount", .header = "Op Count")                              \
    COL(i32, rank, "Rank", .name = "rankID", .header = "Rank ID")
CA_TABLE(module_op, MODULE_OP_COLUMNS, .name = "ModuleStatistic",
         .doc = CA_WORDS("Each operator of each module, in the order that the model runs"),
         .csv = "ModuleStatistic/module_statistic.csv");

#define MODULE_TIME_COLUMNS(COL)                                                                   \
    COL(str, path, "The module, after those around it", .name = "module")                          \
    COL(f64, ms, "Kernel time of its own operators, on a rank that runs it", .name = "kernelMs",   \
        .unit = "ms")                                                                              \
    COL(f64, mfu, "Of that time, from 0 to 1, with FLOPs as in operator_mfu; NULL without any",    \
        .is_share = true)
CA_TABLE(rank_module, MODULE_TIME_COLUMNS, .doc = "A module on one rank; `mfu` is times `ms`",
         .key = "path");
CA_TABLE(module_time, MODULE_TIME_COLUMNS, .name = "ModuleTime",
         .doc = CA_WORDS("The modules that take longest"), .order = "-ms, path",
         .limit = CHARTED_MODULES, .csv = "ModuleStatistic/module_time.csv");

static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    struct module_totals totals =
        modules_total(job, rank,
                      (struct module_query){.with_backward = true,
                                            .ratings = mfu_rate(job, rank, false).by_kernel});
    if (!totals.rows.count)
        return ca_no_data(job, "%s", modules_explain_none(rank));
    CA_FOR (row, &totals.rows) {
        CA_EMIT(job, module_op, .parents = row->parents, .label = row->label, .op = row->op,
                .kernels = row->kernels, .total = (double)row->time,
                .mean = (double)row->time / (double)row->count, .count = row->count,
                .rank = rank->id);
        const char *path = ca_format(ca_scratch(job), "%s%s%s", row->parents,
                                     row->parents[0] ? "/" : "", row->label);
        struct rank_module *module = CA_UPSERT(job, rank_module, .path = path);
        module->ms += ca_ms(row->time);
        for (int64_t at = 0; at < row->kernel_count; at++)
            module->mfu += totals.ratings.items[row->first_rating + at].weighted / 1e6;
    }
    return true;
}

static bool average(struct ca_job *job, const struct ca_group *group)
{
    double sum = 0, at_peak = 0;
    CA_EACH (rank_module, module, group) {
        sum += module->ms;
        at_peak += module->mfu;
    }
    CA_EMIT(job, module_time, CA_FIRST(rank_module, group)->path, sum / (double)group->rows.count,
            at_peak > 0 ? at_peak / sum : CA_NULL_REAL);
    return true;
}

static bool finish(struct ca_job *job)
{
    struct ca_rows longest = CA_ROWS(module_time, job);
    longest.count = CA_MIN(longest.count, SHOWN_MODULES);
    struct ca_grid *grid =
        CA_SAY_GRID(job, NULL, {CA_T("Module")}, {CA_T("Its own operators, per rank"), CA_UNIT_MS},
                    {CA_T("MFU"), CA_UNIT_SHARE});
    CA_EACH (module_time, module, longest)
        CA_GRID_ROW(grid, {text_tail(ca_scratch(job), module->path, PATH_WIDTH, "...")},
                    CA_NUMBER(module->ms), CA_NUMBER(module->mfu));
    if (ca_exports(job, CA_TEXT))
        modules_write_sheets(job,
                             &(struct module_sheet){.stem = "ModuleStatistic/module_statistic",
                                                    .table = &module_op_table,
                                                    .merged = "parents, label",
                                                    .omitted = "rank"},
                             CA_ROWS(module_op, job));
    return true;
}

CA_RECIPE(module_statistic) = {
    .abi = CA_ABI,
    .name = "module_statistic",
    .summary = "Which kernels each layer of the model runs, and for how long",
    .question = CA_WORDS("Which layers of the model cost the most?"),
    .doc =
        "Modules are the MSTX or NVTX ranges of the domain `Module`. Without any, the trace's\n"
        "`nn.Module` frames stand in; in an Nsight Systems capture, the ranges with `Qwen`,\n"
        "`Attention`, `Linear`, `RMSNorm`, `Embedding`, `Sampler` or `Logits` in their names. For\n"
        "Nsight Systems a row is one kernel, over all devices of the file.\n\n"
        "An operator belongs to the innermost module around it.\n"
        "Backward operators follow their forward ones into modules named `[Backward]...`.\n"
        "`--export_type text` also writes a workbook for each rank.",
    .options = CA_OPTIONS(CA_PEAK_OPTION),
    .stages = CA_STAGES({.map = map,
                         .prepare = ca_check_peak_option,
                         .reads = CA_READS(MODULE_TOTALS_READS, MFU_READS)},
                        {.reduce = average, .over = &rank_module_table}, {.once = finish}),
    .writes = CA_TABLES(&module_op_table, &module_time_table),
    .charts = CA_CHARTS({.kind = CA_BARS,
                         .title = CA_WORDS("Kernel time by module"),
                         .table = &module_time_table,
                         .x = "path",
                         .values = "ms",
                         .unit = "ms"}),
};
