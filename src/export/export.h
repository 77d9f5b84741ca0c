/* A run's tables, and the forms that programs read them in. src/report/ has those for people. */
#ifndef CA_EXPORT_EXPORT_H
#define CA_EXPORT_EXPORT_H

#include "export/output.h"
#include "store/store.h"

#include <clusteran/recipe.h>

/* The tables of one recipe. */
struct ca_section {
    const char *name;
    const struct ca_recipe *recipe;
    CA_VEC(const struct ca_store *) tables; /* in their final order; some may be empty */
};

struct ca_report {
    const char *file_stem; /* "cluster_analysis" */
    size_t threads;        /* that an exporter may use */
    CA_VEC(struct ca_section) sections;
    const struct ca_store *issues;
    /* The rest is for the database alone. */
    const char *database;         /* its name */
    const char *earlier_database; /* whose other tables it keeps; may be NULL */
    ca_str_vec outdated_tables;   /* which it does not keep */
    const struct ca_store *origins;
};

/* The form with that name, or 0. */
enum ca_export ca_export_named(struct ca_text name);
/* "db, text, ...". */
const char *ca_export_names(struct ca_arena *arena);

/*
 * The database is written in two parts. The recipes' tables touch nothing of the output, so another
 * thread may write them while reports are made. Finishing adds the issues and origins as they are
 * by then. Opening stages the file, and gives NULL on failure.
 */
struct ca_result_db *ca_result_db_open(const struct ca_report *report, struct ca_output *output,
                                       struct ca_error *err);
void ca_result_db_write_results(struct ca_result_db *db);
CA_MUST_USE bool ca_result_db_finish(struct ca_result_db *db, struct ca_output *output,
                                     struct ca_error *err);
void ca_result_db_close(struct ca_result_db *db);

/* Stages its files. */
CA_MUST_USE bool ca_export_csv(const struct ca_report *report, struct ca_output *output,
                               struct ca_error *err);

typedef CA_VEC(const struct ca_store *) ca_store_list;

/* The table's CSV file below the output directory, or NULL if it has none. */
const char *ca_csv_name(struct ca_arena *arena, const struct ca_table *table);

static inline bool ca_is_written(const struct ca_store *table)
{
    return table->count || table->table->keep_empty;
}

#endif
