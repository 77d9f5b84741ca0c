/* The schema's tables as a list, and one rank's rows of them. */
#ifndef CA_SCHEMA_SCHEMA_H
#define CA_SCHEMA_SCHEMA_H

#include "base/intern.h"

#include <clusteran/telemetry.h>
#include <clusteran/work.h>

// clang-format off
#define CA_SCHEMA_TABLES(TABLE)                                                                    \
    TABLE(capture) TABLE(device) TABLE(metadata) TABLE(step) TABLE(kernel) TABLE(kernel_detail)    \
    TABLE(counter) TABLE(task) TABLE(comm_op) TABLE(transfer) TABLE(comm_group)                    \
    TABLE(runtime_call) TABLE(framework_op) TABLE(marker) TABLE(memory_sample) TABLE(allocation)   \
    TABLE(frequency) TABLE(gc) TABLE(step_time) TABLE(capture_time) TABLE(comm_time)               \
    TABLE(comm_bandwidth) TABLE(comm_link)                                                      \
    TABLE(telemetry_device) TABLE(telemetry) TABLE(request) TABLE(oom_error) TABLE(graph_node) \
    TABLE(cycle) TABLE(module_memory)                                                              \
    TABLE(step_window) TABLE(activity) TABLE(host_span) TABLE(kernel_class) TABLE(comm_call) \
    TABLE(op_work) TABLE(kernel_work) TABLE(chip_peak)

#define CA_SCHEMA_INDEX(row) CA_T_##row,
enum ca_schema_index { CA_SCHEMA_TABLES(CA_SCHEMA_INDEX) CA_SCHEMA_SIZE };
// clang-format on

extern const struct ca_table *const ca_schema[CA_SCHEMA_SIZE];

/* The place of a table in ca_schema, or CA_SCHEMA_SIZE. */
enum ca_schema_index ca_schema_index_of(const struct ca_table *table);
enum ca_schema_index ca_schema_index_named(struct ca_text id);
/* Whether the rows are events, which begin with their time and are sorted by it. */
bool ca_is_timed(const struct ca_table *table);

/* The model's tables come last. They are worked out after every load, and never stored. */
enum { CA_FIRST_MODEL_TABLE = CA_T_step_window };

/* These tables begin with CA_DEVICE_WORK_COLUMNS, and may each have a row for the same work. */
static inline bool ca_is_device_work(enum ca_schema_index index)
{
    return index == CA_T_kernel || index == CA_T_comm_op || index == CA_T_task;
}

/* These tables come from logs, which are not ranks. */
static inline bool ca_is_log_table(enum ca_schema_index index)
{
    return index == CA_T_telemetry_device || index == CA_T_telemetry || index == CA_T_request ||
           index == CA_T_oom_error;
}

/* What to load: a bit for each column. A table's first bit stands for its rows and times. */
struct ca_needs {
    uint64_t columns[CA_SCHEMA_SIZE];
    bool only_long_ops, only_links, only_compute; /* see struct ca_read */
    bool counters_only_for_peak; /* so they may be left out where the cores and clock are stated */
};

/* Whether a rank that was loaded for `loaded` has all that `wanted` asks for. */
bool ca_covers_needs(const struct ca_needs *loaded, const struct ca_needs *wanted);

/* The most columns of a table in the schema. Readers size their arrays for a row by it. */
enum { CA_MAX_SCHEMA_COLUMNS = 48 };
_Static_assert(CA_MAX_SCHEMA_COLUMNS <= 64, "struct ca_needs has one bit for each column");

/* Defines a table of CA_SCHEMA_TABLES. One that is missing there, or too wide, does not compile. */
#define CA_DEFINE_SCHEMA_TABLE(row, COLUMNS, ...)                                                  \
    _Static_assert(CA_T_##row < CA_SCHEMA_SIZE && 0 COLUMNS(CA_ROW_ONE) <= CA_MAX_SCHEMA_COLUMNS,  \
                   #row " has too many columns");                                                  \
    CA_DEFINE_TABLE(row, COLUMNS, __VA_ARGS__)

/* Adds a list of columns, as in struct ca_read. False if one of them does not exist. */
bool ca_add_needs(struct ca_needs *needs, enum ca_schema_index index, const char *columns);
/* Adds all that the needed columns depend on. False if a declaration names what does not exist. */
bool ca_add_dependencies(struct ca_needs *needs);
bool ca_needs_column(const struct ca_needs *needs, enum ca_schema_index index, const char *field);

/* Whether a table of logs is needed; whether any other is, or none at all. */
bool ca_needs_logs(const struct ca_needs *needs);
bool ca_needs_ranks(const struct ca_needs *needs);

struct ca_row_list {
    char *data;
    size_t count, capacity;
};

/* One rank in memory. All of it lives in one arena. */
struct ca_rank_data {
    struct ca_rank rank; /* first, so that a recipe's pointer leads back here */
    struct ca_arena *arena;
    struct ca_strings strings;
    struct ca_row_list tables[CA_SCHEMA_SIZE];
    const void *blank_rows[CA_SCHEMA_SIZE];
    struct ca_map indexes;      /* that SQL has made over its tables */
    int32_t selected_step;      /* or unknown */
    struct ca_rows all_windows; /* of step_window, whichever step is selected */
    struct ca_rows all_calls;   /* of comm_call, likewise */
};

void ca_rank_data_init(struct ca_rank_data *data, struct ca_arena *arena, int32_t rank);
/* Makes room for one more row than a table has. */
void ca_grow_table(struct ca_rank_data *data, enum ca_schema_index index);
/* Spares a table its growing, where about so many more rows will come. */
void ca_reserve_rows(struct ca_rank_data *data, enum ca_schema_index index, size_t count);

/* Puts so many rows of unknowns past a table's end, without counting them, and returns the first.
 */
void *ca_blank_rows_after(struct ca_rank_data *data, enum ca_schema_index index, size_t count);

static inline void *ca_add_row(struct ca_rank_data *data, enum ca_schema_index index, size_t size)
{
    struct ca_row_list *list = &data->tables[index];
    if (list->count == list->capacity)
        ca_grow_table(data, index);
    return memcpy(list->data + list->count++ * size, data->blank_rows[index], size);
}

/* Appends a row of unknowns. Pointers to the table's rows last until the next one. */
#define CA_ADD(data, row) ((struct row *)ca_add_row(data, CA_T_##row, sizeof(struct row)))
#define CA_ITEMS(data_, row) ((struct row *)(void *)(data_)->tables[CA_T_##row].data)
#define CA_SIZE(data, row) ((data)->tables[CA_T_##row].count)
#define CA_LAST_ID(data, row) ((int32_t)CA_SIZE(data, row) - 1)

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator
/* Visits a table's rows, which may be changed but not added to. */
#define CA_ROWS_OF(row, item, data)                                                                \
    for (struct row *item = CA_ITEMS(data, row),                                                   \
                    *item##_end = item ? item + CA_SIZE(data, row) : NULL;                         \
         item != item##_end; item++)
// NOLINTEND(bugprone-macro-parentheses)

/* Drops rows, makes references to them unknown, and returns how many went. */
size_t ca_filter_rows(struct ca_rank_data *data, enum ca_schema_index index,
                      bool (*keep)(const void *row, const void *context), const void *context);
/* After rows of `target` have moved: `new_ids` has each row's new place, or unknown. */
void ca_renumber_references(struct ca_rank_data *data, const struct ca_table *target,
                            const int32_t *new_ids);

/* What sorting has seen of a table's times, which spares most checks a pass of their own. */
struct ca_time_survey {
    ca_ns first_start, last_end;
    bool has_negative_durations;
    bool has_equal_times; /* two rows have the same start and the same end */
};

struct ca_time_surveys {
    struct ca_time_survey of[CA_SCHEMA_SIZE];
};

/* Sorts the tables of events by time, the longer first on a tie, and keeps references right. */
struct ca_time_surveys ca_sort_events(struct ca_rank_data *data, size_t threads);
/* Narrows what recipes see to one step. False if the rank has no such step. */
bool ca_select_step(struct ca_rank_data *data, int32_t step);
/* Adds what ca_keep_selected_step() takes: the step of every needed table. */
void ca_need_steps(struct ca_needs *needs);
/* Drops all rows of other steps, by their `step` column or by the row that they belong to. */
void ca_keep_selected_step(struct ca_rank_data *data);
/* Makes the columns that were not asked for unknown, to expose a recipe that reads them. */
void ca_hide_unneeded(struct ca_rank_data *data, const struct ca_needs *needs);

#endif
