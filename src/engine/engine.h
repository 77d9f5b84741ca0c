/*
 * The state of one run, shared by the engine's files. A run goes through them in this order:
 *
 *     plan.c          makes an instance of each chosen recipe, and of each that those need;
 *     schedule.c      takes the instances through their stages (stage_map.c, stage_reduce.c);
 *     emit.c, say.c   put what a callback produces into its pending output, as job.c does;
 *     commit.c        moves pending outputs into the run's tables and files, in rank or key order;
 *     report.c        hands the finished tables to the exporters;
 *     document.c      and what the recipes said to the renderers.
 *
 * Callbacks run on any thread, but commits are one at a time and in order. That is why results do
 * not depend on the number of threads.
 */
#ifndef CA_ENGINE_ENGINE_H
#define CA_ENGINE_ENGINE_H

#include "engine/input.h"
#include "export/export.h"
#include "report/report.h"

/* The two runs that --bp compares. Without that flag there is only the current one. */
enum ca_side { CA_CURRENT, CA_BASELINE };

struct ca_open_file {
    const char *name;
    struct ca_output_file file;
};

/* The ranks that a map stage left out for one reason. */
struct ca_skipped {
    const char *reason;
    ca_i32_vec ranks;
};

/* Ranks that several modes left out for the same reason. */
struct ca_omission {
    const char *ranks, *reason;
    ca_str_vec modes;
};

/* One recipe applied to one side. */
struct ca_instance {
    const struct ca_recipe *recipe;
    enum ca_side side;
    bool is_chosen;   /* by the user */
    bool is_exported; /* chosen, or included by one that is */
    CA_VEC(struct ca_instance *) needs;
    enum { CA_RUNNING, CA_DONE, CA_STOPPED } progress;
    enum ca_stop stop;
    const char *stop_reason;
    const struct ca_stage *stage; /* the next one to run */
    CA_VEC(struct ca_rows) used; /* each table of its `uses`: its own side's, then the baseline's */
    bool has_mapped;
    bool starts_over; /* its `prepare` has called ca_start_over() */
    size_t ranks_mapped;
    CA_VEC(struct ca_skipped) skipped;
    void *state;
    ca_block_list blocks;
    CA_VEC(struct ca_listing) listings; /* its loose tables */
    ca_str_vec outdated, books;
    CA_VEC(const struct ca_table *) made_tables;
    CA_VEC(struct ca_open_file) files;
};

/* The rows that recipes have emitted into one table, for one side. */
struct ca_run_table {
    struct ca_store store;
    struct ca_rows whole; /* in the run's arena, for ca_job_rows() */
    bool is_whole, was_consumed;
    enum ca_side side;
    const struct ca_instance *owner; /* the first to fill or read it; NULL until then */
    /* Under MPI, where the store holds only this process's rows. */
    CA_VEC(struct ca_segment) segments;
    uint64_t gathered_in; /* the round in which the leader last had them all */
    struct {
        size_t rows, segments;
    } checkpoint;
};

/* What each thread has to itself: memory, and two caches in front of the run's string pool. */
struct ca_worker {
    struct ca_arena scratch;
    struct ca_arena blobs;
    struct ca_cached_string {
        const char *given;
        ca_str kept;
    } by_address[1 << 12];
    struct ca_hashed_string {
        uint64_t hash;
        ca_str kept;
    } by_content[1 << 14];
};

struct ca_engine {
    const struct ca_request *request;
    struct ca_arena arena;
    struct ca_issue_log issues;
    struct ca_input inputs[2];
    struct ca_output output;
    const char *stamp, *file_stem; /* see struct ca_request */
    struct ca_book *book;          /* the run's workbook, once a recipe has a sheet in it */
    CA_VEC(struct ca_omission) omissions;
    struct ca_spill spill;
    struct ca_worker *workers;
    CA_VEC(struct ca_instance *) instances; /* each after those that it needs */
    struct ca_map tables;                   /* by table and side */
    struct ca_string_pool *strings;
    uint64_t round; /* counts the passes and reduce stages; equal on all processes */
    bool is_one_of_roles;
    const struct ca_engine *whole; /* of a role, on the leader: the engine of the whole run */
    bool has_role_results;         /* of that one: some role has published its results */
    struct ca_rows role_spans;     /* see roles.h */
    bool lacks_data;               /* as in struct ca_outcome */
    int exit_status;
    bool failed; /* `err` says why; nothing is published */
    struct ca_error err;
};

/* What callbacks produce, held until it is their turn to be committed. */
struct ca_pending_output {
    struct ca_arena arena;
    CA_VEC(struct ca_batch *) batches;
    CA_VEC(struct ca_file_piece *) pieces;
    CA_VEC(struct input_issue) warnings;
    ca_block_list blocks;
    ca_str_vec outdated;
    ca_str_vec staged; /* whole files that a map has put in the staging directory */
    bool is_stopped;
    enum ca_stop stop;
    const char *stop_reason;
    int exit_status;
};

/* The rows of one table in a pending output. */
struct ca_batch {
    const struct ca_table *table;
    char *rows;
    size_t count, capacity;
    CA_VEC(struct ca_text_column) texts;
    struct ca_order key;
    struct ca_map upserted; /* of this callback; in its scratch memory */
};

struct ca_file_piece {
    const char *name;
    struct ca_buffer text;
};

struct ca_open_book {
    const char *name;
    struct ca_book *book;
};

/* The handle that a callback is given. */
struct ca_job {
    struct ca_engine *engine;
    struct ca_instance *instance;
    struct ca_worker *worker;
    struct ca_pending_output *pending;
    const struct ca_rank *rank; /* in a map */
    bool is_alone;              /* no other callback runs at the same time */
    CA_VEC(struct ca_open_book) books;
    enum ca_audience audience; /* of the blocks that it says */
    size_t spare_threads;      /* that a map may use besides its own */
};

/* run.c. The request must outlive the engine. */
struct ca_engine *ca_new_engine(const struct ca_request *request);
void ca_free_engine(struct ca_engine *engine);
/* Runs a planned engine over its open inputs, and publishes the results. */
CA_MUST_USE bool ca_run_in_output(struct ca_engine *engine, struct ca_arena *arena,
                                  struct ca_outcome *outcome);
/* Fills in the outcome's status and error. */
void ca_settle_outcome(const struct ca_engine *engine, bool ok, struct ca_outcome *outcome);

/* plan.c: makes the instances. Fails on a recipe that is declared wrongly or lacks an option. */
CA_MUST_USE bool ca_plan(struct ca_engine *engine);
/* Whether the run is a comparison of two, rather than an analysis of one. */
bool ca_compares_runs(const struct ca_engine *engine);
/* schedule.c: runs them all to their end. */
void ca_run_instances(struct ca_engine *engine);

/* stage_map.c: one pass over the data for the current stages of several instances. */
void ca_run_maps(struct ca_engine *engine, struct ca_instance *const *instances, size_t count);
/* Of one side, and over ranks or over logs. */
void ca_run_pass(struct ca_engine *engine, struct ca_instance *const *instances, size_t count,
                 enum ca_side side);
/* What the planned recipes read of the ranks. NULL if nothing, or if one of them changes a rank. */
const struct ca_needs *ca_needs_of_all_maps(struct ca_engine *engine);
bool ca_stage_reads_logs(const struct ca_stage *stage);
/* stage_reduce.c */
void ca_run_reduce(struct ca_engine *engine, struct ca_instance *instance);

/* start_over.c */
/* Whether it is the model of that side, or needs it, directly or not. */
bool ca_needs_model_of(const struct ca_instance *instance, enum ca_side side);
/* How the instance sees the ranks of a side; NULL for as they are. */
const struct ca_revision *ca_revision_for(const struct ca_engine *engine,
                                          const struct ca_instance *instance, enum ca_side side);
/* Carries out ca_start_over(), on this process. */
void ca_rewind_instances(struct ca_engine *engine, enum ca_side side);

/* restore.c: true if a side has no ranks, and its recipes will take earlier results instead. */
bool ca_restore_side(struct ca_engine *engine, enum ca_side side, const char *reason);

/* commit.c */
/* Cleans up after each callback; `ok` is what it returned. */
void ca_end_callback(struct ca_job *job, bool ok);
/* Moves everything into the run, or stops the instance, and empties the pending output. */
void ca_commit(struct ca_engine *engine, struct ca_instance *instance,
               struct ca_pending_output *pending);
void ca_reset_pending(struct ca_pending_output *pending);
void ca_stop_instance(struct ca_engine *engine, struct ca_instance *instance, enum ca_stop why,
                      const char *reason);
/* Whether the run can go on. */
bool ca_is_healthy(struct ca_engine *engine);

/* run_tables.c */
/* The table with the rows that this process has. It is made on first use. */
struct ca_run_table *ca_local_table(struct ca_engine *engine, const struct ca_table *table,
                                    enum ca_side side);
/* The same on an instance's own side, for one that fills it or reads it. */
struct ca_run_table *ca_table_of(struct ca_engine *engine, const struct ca_instance *instance,
                                 const struct ca_table *table);
/* The table with all its rows. Under MPI, this first gathers them from the followers. */
struct ca_run_table *ca_gathered_table(struct ca_engine *engine, const struct ca_table *table,
                                       enum ca_side side);
/* Loads the tables that a parallel stage reads whole. */
void ca_load_uses(struct ca_engine *engine, struct ca_instance *instance);
/* Rolling back drops the rows that this process has added since the checkpoint. */
void ca_checkpoint_tables(struct ca_engine *engine);
void ca_roll_back_tables(struct ca_engine *engine);
/* Frees the rows of a table that `is_consumed`, after the reduce stage over it. */
void ca_consume_table(struct ca_run_table *run_table);
void ca_free_tables(struct ca_engine *engine);

/* string_pool.c: the run's strings, for all threads. */
struct ca_string_pool *ca_string_pool_new(struct ca_arena *arena);
ca_str ca_pool_string(struct ca_engine *engine, struct ca_worker *worker, const char *text);

/* earlier.c */
const char *ca_database_name(struct ca_engine *engine);
/* Once all other files are staged: decides what stays, and completes the report for the database.
 */
void ca_settle_earlier_results(struct ca_engine *engine, struct ca_report *report);

/* report.c */
struct ca_report ca_build_report(struct ca_engine *engine);
const struct ca_store *ca_finished_table(struct ca_engine *engine, const struct ca_table *table);
/* document.c */
struct ca_document ca_build_document(struct ca_engine *engine, const struct ca_report *report);
/* say.c */
const char *ca_workbook_name(struct ca_engine *engine);

/* stops.c: tells of the ranks and the recipes that were left out. False if none has results. */
bool ca_report_stops(struct ca_engine *engine);
/* "launch_sum, memory_sum": the chosen modes whose facts the capture lacks; NULL if there are none.
 */
const char *ca_modes_without_data(struct ca_engine *engine);

#endif
