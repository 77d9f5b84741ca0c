/* cluster_kernels_analysis: how the duration of the same kernel varies between cards. */
#include "msprof/compute/kernels_analysis.h"
#include "common/kernels.h"
#include "msprof/statistics/durations.h"
#include "msprof/statistics/top.h"

enum { KERNELS_SHOWN = 5 };

#define KEY "name, inputs, dtypes, outputs"

#define CARD_COLUMNS(COL)                                                                          \
    KEY_COLUMNS(COL)                                                                               \
    COL(i32, device, "Device number on its host", .name = "device_id")                             \
    COL(i32, node, "The number after `node` in the path or the host's name", .name = "node_id")    \
    COL(f64, mean, "Mean duration", .name = DURATION "_mean")                                      \
    COL(f64, variance, "Sample variance", .name = DURATION "_var")                                 \
    COL(f64, max, "Longest", .name = DURATION "_max")                                              \
    COL(f64, min, "Shortest", .name = DURATION "_min")                                             \
    COL(f64, range, "Longest less shortest", .name = DURATION "_range")                            \
    COL(i64, count, "Runs")                                                                        \
    COL(i32, rank, "Rank")                                                                         \
    COL(kernel_kind, kind, "Computing or communication")
CA_TABLE(card_stats, CARD_COLUMNS, .name = "ClusterKernelDuration",
         .doc = CA_WORDS("Each kernel's durations on each card"), .key = KEY,
         .order = KEY ", device, node",
         .csv = KERNELS_DIRECTORY "cluster_duration_time_analysis.csv");

#define SPREAD_ORDER "-variance, " KEY
CA_TABLE(spread, SPREAD_COLUMNS, .key = "slowest_rank");
CA_TABLE(finalist, SPREAD_COLUMNS, .order = SPREAD_ORDER);
CA_DEFINE_TABLE(top_kernel, SPREAD_COLUMNS, .name = "ClusterKernelTopVariance",
                .doc = CA_WORDS("The compute kernels whose duration varies most"),
                .order = SPREAD_ORDER, .csv = KERNELS_DIRECTORY "top_variance.csv");

#define KERNEL_READS                                                                               \
    CA_NEED(kernel, "kind, device, name, input_shapes, input_dtypes"),                             \
        CA_WANT(kernel_detail, "kernel, output_shapes")

static int32_t node_in(const char *text)
{
    static const char word[] = "node";
    for (const char *at = text; at && (at = strstr(at, word));) {
        at += strlen(word);
        int64_t number;
        if (ca_parse_int((struct ca_text){at, strspn(at, "0123456789")}, &number) &&
            number <= INT32_MAX)
            return (int32_t)number;
    }
    return CA_NULL32;
}

int32_t compute_node_of(const struct ca_rank *rank)
{
    int32_t node = node_in(rank->capture->path);
    return CA_KNOWN(node) ? node : node_in(rank->capture->host);
}

static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    const struct kernel_detail *const *details = kernel_details_of(ca_scratch(job), rank);
    struct ca_map samples = CA_MAP(ca_scratch(job), struct stats_sample);
    CA_EACH (kernel, k, rank)
        if (k->kind != CA_MEMORY)
            stats_add(&samples,
                      CA_KEY(k->name, k->input_shapes, k->input_dtypes,
                             details[CA_ID(kernel, rank, k)]->output_shapes, k->device),
                      k, CA_DURATION(k));
    int32_t node = compute_node_of(rank);
    stats_complete(job, &samples);
    CA_MAP_EACH (struct stats_sample, sample, &samples) {
        const struct kernel *k = sample->first;
        struct ca_stats stats = sample->stats;
        double variance =
            stats.count > 1 ? stats.squares / (double)(stats.count - 1) : CA_NULL_REAL;
        CA_EMIT(job, card_stats, k->name, k->input_shapes, k->input_dtypes,
                details[CA_ID(kernel, rank, k)]->output_shapes, k->device, node,
                .mean = stats.mean / 1e3, .variance = variance / 1e6, .max = ca_us(stats.max),
                .min = ca_us(stats.min), .range = ca_us(stats.max - stats.min),
                .count = stats.count, .rank = rank->id, .kind = k->kind);
    }
    return samples.values.count || ca_no_data(job, "it ran no kernel in the chosen time");
}

static bool pool_cards(struct ca_job *job, const struct ca_group *group)
{
    const struct card_stats *slowest = CA_FIRST(card_stats, group);
    if (slowest->kind == CA_COMMUNICATION)
        return true; /* those vary with the wait for other ranks, not with the card */
    double count = 0, sum = 0, squares = 0;
    CA_EACH (card_stats, card, group) {
        count += (double)card->count;
        sum += card->mean * (double)card->count;
        slowest = card->mean > slowest->mean ? card : slowest;
    }
    CA_EACH (card_stats, card, group)
        squares += ca_or_zero(card->variance) * (double)(card->count - 1) +
                   pow(card->mean - sum / count, 2) * (double)card->count;
    CA_EMIT(job, spread, slowest->name, slowest->inputs, slowest->dtypes, slowest->outputs,
            sum / count, count > 1 ? squares / (count - 1) : CA_NULL_REAL, slowest->rank,
            slowest->mean);
    return true;
}

static size_t top_n(const struct ca_job *job)
{
    return (size_t)CA_MAX(ca_option_int(job, "top_n"), 1);
}

static bool pick_finalists(struct ca_job *job, const struct ca_group *group)
{
    stats_emit_top(job, &finalist_table, group->rows, top_n(job));
    return true;
}

static bool conclude(struct ca_job *job)
{
    struct ca_rows kernels = CA_ROWS(finalist, job);
    stats_emit_top(job, &top_kernel_table, kernels, top_n(job));
    struct ca_grid *grid = CA_SAY_GRID(job, NULL, {CA_T("Kernel")}, {CA_T("Mean"), CA_UNIT_US},
                                       {CA_T("Deviation"), CA_UNIT_US}, {CA_T("Slowest rank")},
                                       {CA_T("Over the mean"), CA_UNIT_SHARE, true});
    kernels.count = CA_MIN(kernels.count, CA_MIN(top_n(job), KERNELS_SHOWN));
    CA_EACH (finalist, kernel, kernels)
        CA_GRID_ROW(
            grid, {ca_or(kernel->name, "(unnamed)")}, CA_NUMBER(kernel->mean),
            CA_NUMBER(sqrt(kernel->variance)), CA_NUMBER(kernel->slowest_rank),
            CA_NUMBER(ca_ratio(fmax(kernel->slowest_mean - kernel->mean, 0), kernel->mean)));
    return true;
}

static bool wants_pages(struct ca_job *job, int32_t rank)
{
    (void)rank;
    return ca_exports(job, CA_HTML);
}

CA_RECIPE(cluster_kernels_analysis) = {
    .abi = CA_ABI,
    .name = "cluster_kernels_analysis",
    .summary = "How the duration of the same kernel varies between cards",
    .question = CA_WORDS("Which kernels vary most between cards?"),
    .doc =
        "A kernel is a name with its shapes and input types. With `--export_type html`, a second\n"
        "pass draws the compute kernels that vary most, a box plot for each card: one page for\n"
        "the duration and one for each hardware counter of time or ratio, named\n"
        "`ClusterKernelsAnalysis/<metric>_Info.html`.",
    .options = CA_OPTIONS({"top_n", CA_INT_OPTION, "How many kernels to list and draw", "N", "10",
                           "n"}),
    .stages = CA_STAGES({.map = map, .reads = CA_READS(KERNEL_READS)},
                        {.reduce = pool_cards, .over = &card_stats_table},
                        {.reduce = pick_finalists, .over = &spread_table}, {.once = conclude},
                        {.map = compute_measure_boxes,
                         .wants = wants_pages,
                         .uses = CA_TABLES(&top_kernel_table),
                         .reads = CA_READS(KERNEL_READS, CA_WANT(counter, "*"))},
                        {.reduce = compute_draw_panel, .over = &kernel_box_table}),
    .writes = CA_TABLES(&card_stats_table, &top_kernel_table),
    .charts = CA_CHARTS({CA_BARS, CA_WORDS("Kernels that vary most: all cards and the slowest"),
                         &top_kernel_table, .x = "name", .values = "mean, slowest_mean",
                         .unit = "us"}),
};
