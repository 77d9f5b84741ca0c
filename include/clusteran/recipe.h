/*
 * The recipe interface. The program exports what the headers of this folder declare, and no more.
 *
 * A recipe is a list of stages that pass rows to each other through tables:
 *
 *     map     runs for each rank, on any thread or machine, and sees the schema of that rank;
 *     reduce  runs for each key of a table, likewise, and sees the rows with that key;
 *     once    runs once, alone, and sees whole tables.
 *
 * The engine loads, groups, spills, orders and exports. What callbacks emit is committed in rank
 * or key order, so results do not depend on the number of threads. The map stages of all chosen
 * recipes share one pass over the data; a later map stage of the same recipe costs another.
 */
#ifndef CLUSTERAN_RECIPE_H
#define CLUSTERAN_RECIPE_H

#include <clusteran/comm.h>
#include <clusteran/error.h>
#include <clusteran/facts.h>
#include <clusteran/intervals.h>
#include <clusteran/map.h>
#include <clusteran/report.h>
#include <clusteran/schema.h>
#include <clusteran/stats.h>
#include <clusteran/text.h>
#include <clusteran/workbook.h>

#pragma GCC visibility push(default)

/*
 * The version of this interface, which each recipe states. It rises when something is added, and
 * plug-ins of version 2 and later keep loading: the structs that they fill in have room to grow
 * (CA_RESERVED), and rows and whatever else they are handed by pointer grow at the end.
 */
#define CA_ABI 2

struct ca_job;

/* ---- Describing a recipe ---- */

/* One rank, while its map callbacks run. */
struct ca_rank {
    int32_t id;
    bool is_baseline;
    const struct capture *capture;
    /* The host's span of --step_id, both ends included; all time without that flag. */
    ca_ns window_start, window_end;
};

/* What the rank's capture states about itself. */
static inline const struct ca_capture_facts *ca_facts(const struct ca_rank *rank)
{
    return ca_format_facts(rank->capture->format);
}

/* The rows of one key, in the order they were emitted: by rank, when a map emitted them. */
struct ca_group {
    const struct ca_table *table;
    struct ca_rows rows;
    const void *previous; /* the last row of the key before; NULL for the first key */
};

struct ca_read {
    const struct ca_table *table;
    /* Besides the table's times, which always come. Others may be left unknown. "*" is all. */
    const char *columns;
    bool optional;      /* otherwise a rank without such rows is skipped, with a warning */
    bool under_step_id; /* is read only when --step_id is given */
    /*
     * For framework_op: where a capture has kernels, rows under CA_LONG_OP_NS may be left out, but
     * for those that launched work whose `op` is read.
     */
    bool only_long;
    /* For transfer: an operator may have just one, with its own times and its highest `dst`. */
    bool only_links;
    /* For kernel: communication and copies may be left out. */
    bool only_compute;
    CA_RESERVED(2);
};

struct ca_stage {
    bool (*map)(struct ca_job *job, const struct ca_rank *rank);
    const struct ca_read *reads;
    /* Narrows a map stage to some ranks. */
    bool (*wants)(struct ca_job *job, int32_t rank);

    bool (*reduce)(struct ca_job *job, const struct ca_group *group);
    const struct ca_table *over; /* grouped by its `key` */

    bool (*once)(struct ca_job *job);

    /* Runs before the stage, once in each process, to set up ca_state(). It does not emit. */
    bool (*prepare)(struct ca_job *job);
    /* The earlier tables that `prepare`, `wants`, `map` or `reduce` read whole. */
    const struct ca_table *const *uses;
    CA_RESERVED(4);
};

enum ca_option_type { CA_SWITCH, CA_TEXT_OPTION, CA_INT_OPTION, CA_REAL_OPTION };

struct ca_option {
    const char *name; /* "top_num" for --top_num */
    enum ca_option_type type;
    const char *help;
    const char *value_name; /* "N" */
    const char *fallback;   /* the default, as it would be typed */
    const char *short_name; /* "bp" for -bp */
    const char *choices;    /* "en|cn" */
    bool required;
    CA_RESERVED(4);
};

/*
 * A picture of a result, for workbooks, pages and notebooks. Its table need not be exported.
 *
 * CA_LINES over a numeric x are drawn to scale, and thinned so that peaks and dips remain.
 * CA_GANTT has a bar for each row: `x` is its start, `values` its end and `y` its lane. Columns of
 * type ns are drawn in ms from the first start, here and as the x of lines.
 * CA_LOG_SCATTER has a point for each row with a `label`; rows without are joined as lines.
 *
 * A heat map with a `color` shows each value as a share of the median of those with the same
 * `color`. Series that are named for a part of a step, such as `compute` or `wait`, get its colour.
 *
 * Put `title` and `note` in CA_WORDS(): they are translated when they are drawn.
 */
struct ca_chart {
    enum ca_chart_kind kind;
    const char *title;
    const struct ca_table *table;
    const char *x; /* column of the labels, or of a heat map's columns */
    const char *y; /* column of a heat map's rows; for lines, the column that tells them apart */
    const char *values; /* one column for each series; rows with equal x and y are averaged */
    const char *unit;
    const char *label; /* CA_GANTT: column of the text on a bar */
    const char *color; /* CA_GANTT: column whose values each get a colour and a legend entry */
    const char *note;  /* a sentence on how to read it */
    bool low_is_bad;   /* CA_HEAT_MAP: the least values stand out, not the greatest */
    bool is_headline;  /* its section comes near the top of the page */
    CA_RESERVED(4);
};

enum ca_baseline_use { CA_NO_BASELINE, CA_BASELINE_OPTIONAL, CA_BASELINE_REQUIRED };

struct ca_recipe {
    int abi; /* CA_ABI */
    const char *name;
    const char *summary; /* one line */
    const char *doc;     /* Markdown, for `clusteran recipes NAME` and the manual */
    const char *alias;
    const struct ca_option *options;
    /*
     * Recipes whose tables this one reads. Its first map stage shares their pass; everything after
     * that stage, or everything if it has none, waits for them. They export nothing themselves.
     */
    const struct ca_recipe *const *needs;
    /* Like `needs`, but they export, report and write files as if the user had chosen them. */
    const struct ca_recipe *const *includes;
    const struct ca_stage *stages;
    /* What is exported: its own tables, or those of the recipes it needs. */
    const struct ca_table *const *writes;
    const struct ca_chart *charts;
    /* With --bp, its map stages see both runs, and the recipes it needs are run on each. */
    enum ca_baseline_use baseline;
    bool hidden;        /* a building block: not listed, and not part of -m full */
    bool changes_input; /* not part of -m full */
    bool on_request;    /* not part of -m full, for another reason */
    bool leads;         /* its summary is the verdict, and comes before all others */
    /*
     * When it is only needed, and a run has no profiles, its tables may come from earlier output.
     * One without stages then goes without what it needs.
     */
    bool restorable;
    /* What it answers, in CA_WORDS(): the heading of its part of a report. By default, `summary`.
     */
    const char *question;
    CA_RESERVED(7);
};

/* Defines a recipe. The build finds a built-in one by this line; a plug-in holds exactly one. */
#ifdef CA_BUILT_IN
#define CA_RECIPE(id) const struct ca_recipe id##_recipe
#else
#define CA_RECIPE(id) __attribute__((visibility("default"))) const struct ca_recipe ca_plugin
#endif

#define CA_STAGES(...) ((const struct ca_stage[]){__VA_ARGS__, {0}})
#define CA_READS(...) ((const struct ca_read[]){__VA_ARGS__, {0}})
#define CA_OPTIONS(...) ((const struct ca_option[]){__VA_ARGS__, {0}})
#define CA_CHARTS(...) ((const struct ca_chart[]){__VA_ARGS__, {0}})
#define CA_TABLES(...) ((const struct ca_table *const[]){__VA_ARGS__, NULL})
#define CA_RECIPES(...) ((const struct ca_recipe *const[]){__VA_ARGS__, NULL})
/* Items of CA_READS: CA_NEED(kernel, "name, kind"), CA_WANT(step, ""). */
#define CA_NEED(row, columns)                                                                      \
    {                                                                                              \
        &row##_table, columns, false                                                               \
    }
#define CA_WANT(row, columns)                                                                      \
    {                                                                                              \
        &row##_table, columns, true                                                                \
    }
#define CA_WANT_UNDER_STEP_ID(row, columns)                                                        \
    {                                                                                              \
        &row##_table, columns, true, true                                                          \
    }

/* ---- Reading rows ---- */

/* Under --step_id: the events that start in the rank's window, or the summaries of that step. */
struct ca_rows ca_rank_rows(const struct ca_rank *rank, const struct ca_table *table);
/* Whatever --step_id says. A row's position here is its id. */
struct ca_rows ca_rank_all_rows(const struct ca_rank *rank, const struct ca_table *table);
struct ca_rows ca_group_rows(const struct ca_group *group, const struct ca_table *table);
/* A table of earlier stages or of a needed recipe, whole, in memory and in its `order`. */
struct ca_rows ca_job_rows(struct ca_job *job, const struct ca_table *table);
/* How many rows such a table has, without loading it. For `once` stages. */
size_t ca_row_count(struct ca_job *job, const struct ca_table *table);
/* The same table as a needed recipe filled it for the baseline run. */
struct ca_rows ca_baseline_rows(struct ca_job *job, const struct ca_table *table);

static inline struct ca_rows ca_these_rows(struct ca_rows rows, const struct ca_table *table)
{
    (void)table;
    return rows;
}

static inline const void *ca_row_at(struct ca_rows rows, int64_t id)
{
    return id >= 0 && (size_t)id < rows.count ? ca_row(rows, (size_t)id) : NULL;
}

/* Of rows that begin with their start and are sorted by it, how many start before `time`. */
static inline size_t ca_count_before(struct ca_rows rows, ca_ns time)
{
    size_t low = 0;
    for (size_t left = rows.count; left;) {
        bool is_before = *(const ca_ns *)ca_row(rows, low + left / 2) < time;
        low += is_before ? left / 2 + 1 : 0;
        left = is_before ? left - left / 2 - 1 : left / 2;
    }
    return low;
}

// clang-format off
/* The rows of a table in a rank, a group or the job; struct ca_rows pass through. */
#define CA_ROWS(row, source)                                                                       \
    _Generic((source), const struct ca_rank *: ca_rank_rows,                                       \
             const struct ca_group *: ca_group_rows, struct ca_job *: ca_job_rows,                 \
             struct ca_rows: ca_these_rows)(source, &row##_table)

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator
#define CA_EACH(row, item, source)                                                                 \
    for (struct ca_rows item##_left = CA_ROWS(row, source); item##_left.count;                     \
         item##_left.count = 0)                                                                    \
        for (const struct row *item = item##_left.data; item##_left.count;                         \
             item##_left.count--, item = (const void *)((const char *)item + item##_left.row_size))
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

#define CA_ALL_ROWS(row, rank) ca_rank_all_rows(rank, &row##_table)
/* The first row, or NULL. A group always has one. */
#define CA_FIRST(row, source) ((const struct row *)ca_row_at(CA_ROWS(row, source), 0))
/* The row that a reference names, or NULL: CA_AT(runtime_call, rank, k->launch). */
#define CA_AT(row, rank, id) ((const struct row *)ca_row_at(CA_ALL_ROWS(row, rank), id))
#define CA_ID(row, rank, item) ca_row_id(CA_ALL_ROWS(row, rank), item)

static inline int32_t ca_row_id(struct ca_rows rows, const void *row)
{
    return (int32_t)((size_t)((const char *)row - (const char *)rows.data) / rows.row_size);
}

static inline bool ca_in_window(const struct ca_rank *rank, ca_ns time)
{
    return time >= rank->window_start && time <= rank->window_end;
}

/* The value of a row of `metadata`, which the stage must read; NULL if there is none. */
const char *ca_metadata(const struct ca_rank *rank, const char *name);

/* ---- Emitting rows ---- */

/* Copies a row and its strings. Columns that CA_EMIT leaves out are 0, not unknown. */
void ca_emit(struct ca_job *job, const struct ca_table *table, const void *row);
/* The row of this callback with the same `key`, or a new one. Valid until the next emit. */
__attribute__((returns_nonnull)) void *ca_upsert(struct ca_job *job, const struct ca_table *table,
                                                 const void *row);

#define CA_EMIT(job, row, ...) ca_emit(job, &row##_table, &(struct row){__VA_ARGS__})
#define CA_UPSERT(job, row, ...)                                                                   \
    ((struct row *)ca_upsert(job, &row##_table, &(struct row){__VA_ARGS__}))

/* The run's copy of a text, as emitted rows hold it. Use it to store text in an upserted row. */
ca_str ca_intern(struct ca_job *job, const char *text);

/* Exports a table made at run time, in a `once` stage. It must lie in ca_run_arena(). */
void ca_export_table(struct ca_job *job, const struct ca_table *table);

/* Keeps bytes for a later stage, on disk if memory is short. They must hold no pointers. */
struct ca_blob ca_blob_save(struct ca_job *job, const void *data, size_t size);
/* The bytes, for as long as this callback runs. */
const void *ca_blob_load(struct ca_job *job, struct ca_blob blob);
/* Copies part of the bytes, for a stage that cannot hold all its blobs at once. */
void ca_blob_read(struct ca_job *job, struct ca_blob blob, size_t offset, size_t size, void *out);
/* Exact statistics of a group whose `column` holds blobs of sorted int64_t values. */
struct ca_stats ca_pooled_stats(struct ca_job *job, const struct ca_group *group,
                                const char *column);

/* ---- Memory and state ---- */

/* Lives until the callback returns. */
struct ca_arena *ca_scratch(struct ca_job *job);
/* Lives until the run ends. For `prepare` and `once` only. */
struct ca_arena *ca_run_arena(struct ca_job *job);
/* One pointer for the recipe. Map and reduce stages only read it, and only what `prepare` set. */
void ca_set_state(struct ca_job *job, void *state);
void *ca_state(const struct ca_job *job);

/* ---- The run ---- */

struct ca_run_info {
    const char *path;     /* -d or --bp */
    const int32_t *ranks; /* selected, ascending; once the first pass is over, those that loaded */
    size_t rank_count;
    int32_t world_size; /* the largest that a capture states; known after the first pass */
    /* All captures that follow msprof-analyze's rules have text summaries, and there is one. */
    bool has_text_summaries;
};

const struct ca_run_info *ca_run(const struct ca_job *job);
/* NULL without --bp. */
const struct ca_run_info *ca_baseline_run(const struct ca_job *job);
/* --step_id, or unknown. */
int32_t ca_selected_step(const struct ca_job *job);

/* The recipe's options, already checked against their types. Absent ones are unknown. */
bool ca_option_set(const struct ca_job *job, const char *name);
const char *ca_option_text(const struct ca_job *job, const char *name);
/* Every value of an option that may be repeated, in order. */
ca_str_vec ca_option_texts(const struct ca_job *job, struct ca_arena *arena, const char *name);
int64_t ca_option_int(const struct ca_job *job, const char *name);
double ca_option_real(const struct ca_job *job, const char *name);

enum ca_export { CA_DB = 1, CA_TEXT = 2, CA_NOTEBOOK = 4, CA_XLSX = 8, CA_HTML = 16 };
/* Whether the user asked for that form, and this recipe is one whose results are written. */
bool ca_exports(const struct ca_job *job, enum ca_export form);

/* ---- Telling the user of trouble; report.h is for results ---- */

/* Warns and adds a row to InputIssues. In a map, equal warnings of many ranks print as one. */
CA_PRINTF(4, 5)
void ca_warn(struct ca_job *job, const char *kind, int64_t count, const char *format, ...);

enum ca_stop {
    CA_STOP_FAILED,  /* exit 1 */
    CA_STOP_USAGE,   /* a bad option value: exit 2 */
    CA_STOP_NO_DATA, /* facts are missing. A map skips its rank; any other stage, the recipe */
};

CA_PRINTF(3, 4) void ca_stop(struct ca_job *job, enum ca_stop why, const char *format, ...);

/* What a callback returns in place of true. */
#define ca_job_fail(job, ...) (ca_stop(job, CA_STOP_FAILED, __VA_ARGS__), false)
#define ca_bad_usage(job, ...) (ca_stop(job, CA_STOP_USAGE, __VA_ARGS__), false)
#define ca_no_data(job, ...) (ca_stop(job, CA_STOP_NO_DATA, __VA_ARGS__), false)

/* Lets the run finish and write its results, but end with this exit status. */
void ca_set_exit_status(struct ca_job *job, int status);

/* ---- Files other than tables ---- */

/*
 * Text to append to a file below the output directory. Each callback starts with an empty buffer,
 * and the pieces are joined in rank or key order. The file appears only if the recipe succeeds.
 */
struct ca_buffer *ca_file(struct ca_job *job, const char *name);
/* A new workbook below the output directory, in a `once` stage; NULL is never returned. */
struct ca_book *ca_workbook(struct ca_job *job, const char *name);

#pragma GCC visibility pop

#endif
