/* cluster_analysis.db: a new file with this run's tables, and the other tables of the old one. */
#include "base/path.h"
#include "export/db_file.h"
#include "export/export.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <strings.h>

/* "CLSR". Releases that kept no origins copy ResultOrigins into their own file, but not this. */
#define APPLICATION_ID "0x434C5352"

static bool holds(const ca_str_vec *names, const char *name)
{
    CA_FOR (each, names)
        if (strcasecmp(*each, name) == 0)
            return true;
    return false;
}

struct ca_result_db {
    struct ca_arena arena;
    const struct ca_report *report;
    const char *path;
    struct ca_db_file file;
    ca_store_list tables; /* the recipes', then the issues and the origins */
    size_t result_count;  /* the recipes' */
    struct ca_db_writer **writers;
    bool ok;
    struct ca_error err;
};

static bool add_tables(struct ca_result_db *db)
{
    db->writers = CA_NEW(&db->arena, struct ca_db_writer *, db->tables.count);
    for (size_t i = 0; i < db->tables.count; i++) {
        if (!ca_is_written(db->tables.items[i]))
            continue;
        db->writers[i] =
            ca_db_file_add_table(&db->file, db->tables.items[i]->table, false, &db->err);
        if (!db->writers[i])
            return false;
    }
    return true;
}

static const char *quoted(struct ca_arena *arena, const char *name)
{
    struct ca_buffer text = {.arena = arena};
    ca_put_sql_name(&text, name);
    return ca_buffer_text(&text);
}

/* The statements that copy whatever the old database has besides this run's tables. */
static bool plan_copies(struct ca_db_file *file, const ca_str_vec *replaced, ca_str_vec *statements,
                        struct ca_error *err)
{
    static const char query[] =
        "SELECT type = 'table', tbl_name, sql FROM earlier.sqlite_master WHERE sql NOT NULL "
        "AND name NOT LIKE 'sqlite!_%' ESCAPE '!' AND type != 'trigger' ORDER BY type != 'table', "
        "rowid";
    sqlite3_stmt *objects = NULL;
    sqlite3_prepare_v2(file->sql, query, -1, &objects, NULL);
    int result;
    while ((result = sqlite3_step(objects)) == SQLITE_ROW) {
        const char *table = ca_or((const char *)sqlite3_column_text(objects, 1), "");
        if (holds(replaced, table))
            continue;
        CA_PUSH(file->arena, statements,
                ca_format(file->arena, "%s", sqlite3_column_text(objects, 2)));
        if (sqlite3_column_int(objects, 0))
            CA_PUSH(file->arena, statements,
                    ca_format(file->arena, "INSERT INTO main.%s SELECT * FROM earlier.%s",
                              quoted(file->arena, table), quoted(file->arena, table)));
    }
    if (result != SQLITE_DONE)
        ca_set_error(err, "%s", sqlite3_errmsg(file->sql));
    sqlite3_finalize(objects);
    return result == SQLITE_DONE;
}

/* Only the first statement of each text runs: the texts come from a file that anyone can edit. */
static bool run_one(struct ca_db_file *file, const char *sql, const char *parameter,
                    struct ca_error *err)
{
    sqlite3_stmt *statement = NULL;
    bool ok = sqlite3_prepare_v2(file->sql, sql, -1, &statement, NULL) == SQLITE_OK &&
              (!parameter ||
               sqlite3_bind_text(statement, 1, parameter, -1, SQLITE_STATIC) == SQLITE_OK) &&
              sqlite3_step(statement) == SQLITE_DONE;
    if (!ok)
        ca_set_error(err, "%s", sqlite3_errmsg(file->sql));
    sqlite3_finalize(statement);
    return ok;
}

static bool carry_over(struct ca_db_file *file, const char *earlier, const ca_str_vec *replaced,
                       struct ca_error *err)
{
    if (!earlier)
        return true;
    ca_str_vec statements = {0};
    /* With exclusive locking, a file that a viewer left in WAL mode needs no shared memory. */
    if (!ca_db_file_run(file, "PRAGMA trusted_schema = OFF; PRAGMA locking_mode = EXCLUSIVE", err))
        return false;
    sqlite3_db_config(file->sql, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    bool ok = run_one(file, "ATTACH ? AS earlier", earlier, err) &&
              plan_copies(file, replaced, &statements, err) && ca_db_file_run(file, "BEGIN", err);
    CA_FOR (statement, &statements)
        ok = ok && run_one(file, *statement, NULL, err);
    return (ok && ca_db_file_run(file, "COMMIT", err)) ||
           ca_context(err, "keeping the other tables of the earlier file");
}

struct ca_result_db *ca_result_db_open(const struct ca_report *report, struct ca_output *output,
                                       struct ca_error *err)
{
    const char *path = ca_output_stage(output, report->database, err);
    if (!path)
        return NULL;
    struct ca_result_db *db = ca_calloc(1, sizeof *db);
    *db = (struct ca_result_db){.report = report, .path = path, .file.pages.fd = -1};
    CA_FOR (section, &report->sections)
        CA_FOR (table, &section->tables)
            CA_PUSH(&db->arena, &db->tables, *table);
    db->result_count = db->tables.count;
    CA_PUSH(&db->arena, &db->tables, report->issues);
    CA_PUSH(&db->arena, &db->tables, report->origins);
    return db;
}

void ca_result_db_write_results(struct ca_result_db *db)
{
    size_t threads = db->report->threads;
    db->ok = ca_db_file_create(&db->file, &db->arena, db->path, &db->err) &&
             ca_db_file_run(&db->file, "PRAGMA application_id = " APPLICATION_ID, &db->err) &&
             add_tables(db) && ca_db_file_begin_rows(&db->file, threads, &db->err);
    for (size_t i = 0; db->ok && i < db->result_count; i++)
        if (db->writers[i])
            ca_db_file_add_store(db->writers[i], db->tables.items[i], threads);
}

bool ca_result_db_finish(struct ca_result_db *db, struct ca_output *output, struct ca_error *err)
{
    const struct ca_report *report = db->report;
    struct ca_arena *arena = &db->arena;
    ca_str_vec replaced = {0};
    CA_FOR (store, &db->tables)
        CA_PUSH(arena, &replaced, ca_table_name((*store)->table));
    CA_FOR (table, &report->outdated_tables)
        CA_PUSH(arena, &replaced, *table);
    if (db->ok) {
        ca_db_file_add_store(db->writers[db->result_count], report->issues, report->threads);
        ca_db_file_add_store(db->writers[db->result_count + 1], report->origins, report->threads);
    }
    if (!db->ok || !ca_db_file_end_rows(&db->file, &db->err) ||
        !carry_over(&db->file, report->earlier_database, &replaced, &db->err))
        return ca_fail(err, "cannot write %s: %s",
                       ca_join_path(arena, output->directory, report->database), db->err.text);
    /* Left by a viewer, these would be applied to the new file and ruin it. */
    ca_output_outdate(output, ca_format(arena, "%s-wal", report->database));
    ca_output_outdate(output, ca_format(arena, "%s-shm", report->database));
    ca_output_outdate(output, ca_format(arena, "%s-journal", report->database));
    return true;
}

void ca_result_db_close(struct ca_result_db *db)
{
    ca_db_file_close(&db->file);
    ca_arena_free(&db->arena);
    free(db);
}
