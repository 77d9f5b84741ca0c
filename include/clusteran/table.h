/*
 * Tables. One list of columns yields the row struct and its descriptor, from which come the
 * DDL, the SQL virtual table, every export and the documentation:
 *
 *     #define TOTAL_COLUMNS(COL)                                  \
 *         COL(str, op_type, "Operator type", .name = "OpType")    \
 *         COL(ns, time, "Device time", .name = "SumNs")
 *     CA_TABLE(total, TOTAL_COLUMNS, .name = "OpTotal", .order = "-time, op_type");
 *
 * declares `struct total` and `total_table`. Lists of columns, as in `.order`, use the C names.
 */
#ifndef CLUSTERAN_TABLE_H
#define CLUSTERAN_TABLE_H

#include <clusteran/memory.h>

#pragma GCC visibility push(default)

enum ca_type {
    CA_I32,
    CA_I64,
    CA_NS,
    CA_F64,
    CA_STR,
    CA_ENUM, /* an int32_t that is exported as its label */
    CA_REF,  /* the int32_t id of a row of the same rank */
    CA_BLOB, /* bytes that travel between stages and are never exported: see ca_blob_save() */
};

/* A handle to bytes that the engine keeps. */
struct ca_blob {
    uint64_t place; /* private */
    uint64_t size;
};

struct ca_column {
    const char *field; /* in the struct */
    enum ca_type type;
    size_t offset;
    const char *doc;
    const char *name;              /* in the database; `field` by default */
    const char *header;            /* in CSV and workbooks; `name` by default */
    const char *unit;              /* shown in workbooks and pages: "us", "MB", "%" */
    const char *sql_type;          /* when not the natural one */
    const char *null_text;         /* what to write in place of NULL */
    const char *const *labels;     /* CA_ENUM: ends with NULL */
    const struct ca_table *target; /* CA_REF */
    bool indexed;                  /* such columns share one index */
    bool hidden;                   /* for ordering and grouping; not exported */
    bool db_only;                  /* left out of CSV and workbooks */
    bool text_only;                /* left out of the database */
    bool counts_rows;              /* CA_I64, `db_only`: is written as the row's number, from 0 */
    bool is_share;                 /* CA_F64, from 0 to 1: people see it as a percentage */
    /*
     * Schema tables: the columns that this one is derived from, which are loaded with it, as in
     * "launch_ns, kernel.step, step.*". A reference needs its target's rows without saying so.
     */
    const char *needs;
    CA_RESERVED(4);
};

struct ca_table {
    const char *id; /* the struct's name */
    const struct ca_column *columns;
    size_t column_count;
    size_t row_size;
    const char *name; /* in the database; `id` by default */
    const char *doc;
    const char *key;   /* columns that CA_UPSERT matches and a reduce stage groups by */
    const char *order; /* columns that rows are sorted by, "-" first for descending; stable */
    size_t limit;      /* keep only so many rows, after ordering; 0 keeps all */
    /* Its file for --export_type text: NAME.csv by default, "" for none. <time> is the run's. */
    const char *csv;
    const char *csv_time_unit; /* "Us" or "Ms": CSV rescales and renames the columns named *Ns */
    bool keep_empty;           /* is written even without rows */
    const char *recorded_by;   /* schema tables: the profiler setting that records these facts */
    bool is_consumed;          /* its rows are freed after the reduce stage over it */
    const char *needs;         /* schema tables: what any row depends on, listed as for a column */
    /*
     * Which rows a page or a workbook shows of too many: "-time" for the greatest times, and
     * "kind, rate" for the least rates of each kind. By default, the greatest first duration.
     */
    const char *shown_first;
    const char *shown_last; /* the rows that say least: those with "total|all", or "size < 1" */
    size_t most_shown;      /* for a table that nobody reads whole; 0 for as many as fit */
    CA_RESERVED(1);
};

/* Rows that lie next to each other. Step by `row_size`: a newer release may have longer rows. */
struct ca_rows {
    const void *data;
    size_t count;
    size_t row_size;
};

static inline const void *ca_row(struct ca_rows rows, size_t index)
{
    return (const char *)rows.data + index * rows.row_size;
}

static inline const char *ca_table_name(const struct ca_table *table)
{
    return table->name ? table->name : table->id;
}

static inline const char *ca_column_name(const struct ca_column *column)
{
    return column->name ? column->name : column->field;
}

static inline const char *ca_column_header(const struct ca_column *column)
{
    return column->header ? column->header : ca_column_name(column);
}

/* The column with that C name, or NULL. */
const struct ca_column *ca_find_column(const struct ca_table *table, const char *field);

/* One cell of any table. */
struct ca_value {
    enum { CA_VALUE_NULL, CA_VALUE_INT, CA_VALUE_REAL, CA_VALUE_TEXT } kind;
    int64_t integer;
    double real; /* set for integers too */
    const char *text;
};

struct ca_value ca_cell(const struct ca_column *column, const void *row);
/* Makes every column of a row unknown. */
void ca_clear_row(const struct ca_table *table, void *row);
/* Sorts in place by a list of columns such as "-time, name". Stable; unknown values are least. */
void ca_sort_rows(const struct ca_table *table, void *rows, size_t count, const char *order);

/* Every type token has a C type and a descriptor; schema.h adds its enums and references. */
#define CA_CTYPE_i32 int32_t
#define CA_CTYPE_i64 int64_t
#define CA_CTYPE_ns ca_ns
#define CA_CTYPE_f64 double
#define CA_CTYPE_str ca_str
#define CA_CTYPE_blob struct ca_blob
#define CA_TYPE_i32 CA_I32
#define CA_TYPE_i64 CA_I64
#define CA_TYPE_ns CA_NS
#define CA_TYPE_f64 CA_F64
#define CA_TYPE_str CA_STR
#define CA_TYPE_blob CA_BLOB

/* A table of one source file. */
#define CA_TABLE(row, COLUMNS, ...)                                                                \
    CA_ROW_STRUCT(row, COLUMNS);                                                                   \
    static CA_DEFINE_TABLE(row, COLUMNS, __VA_ARGS__)

/* A table that several files share: declare it in a header and define it in one of them. */
#define CA_DECLARE_TABLE(row, COLUMNS)                                                             \
    CA_ROW_STRUCT(row, COLUMNS);                                                                   \
    extern const struct ca_table row##_table

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarators and halves of expressions
#define CA_DEFINE_TABLE(row, COLUMNS, ...)                                                         \
    const struct ca_table row##_table = {                                                          \
        .id = #row,                                                                                \
        .row_size = sizeof(struct row),                                                            \
        .column_count = 0 COLUMNS(CA_ROW_ONE),                                                     \
        /* A column does not know its struct, so each is opened here and closed by the macro. */   \
        .columns = (const struct ca_column[]){                                                     \
            COLUMNS({.offset = (size_t)&((struct row *)0)->CA_ROW_COLUMN)},                        \
        __VA_ARGS__}

#define CA_ROW_STRUCT(row, COLUMNS) struct row { COLUMNS(CA_ROW_FIELD) }
#define CA_ROW_FIELD(token, member, ...) CA_CTYPE_##token member;
#define CA_ROW_COLUMN(token, member, ...)                                                          \
    member, .field = #member, .type = CA_TYPE_##token, .doc = __VA_ARGS__},
#define CA_ROW_ONE(...) +1
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

#pragma GCC visibility pop

#endif
