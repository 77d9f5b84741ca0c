/* One run from start to end. */
#include "base/log.h"
#include "base/threads.h"
#include "engine/insight.h"
#include "engine/mpi/processes.h"
#include "engine/origins.h"
#include "engine/plugins.h"
#include "engine/roles.h"
#include "report/book.h"
#include "report/json.h"
#include "report/terminal.h"

#include <stdlib.h>

static bool open_side(struct ca_engine *engine, enum ca_side side,
                      const struct ca_selection *selection)
{
    struct ca_input *input = &engine->inputs[side];
    *input = (struct ca_input){&engine->arena, selection, &engine->request->resources,
                               &engine->issues, .is_baseline = side == CA_BASELINE};
    if (!engine->request->baseline.path)
        input->all_needs = ca_needs_of_all_maps(engine);
    bool ok = ca_input_open(input, &engine->err);
    return ca_restore_side(engine, side, ok ? ca_explain_logs_only(input) : engine->err.text) || ok;
}

/* Names the roles of one side that will not be compared, since the other side has none such. */
static void report_unpaired_roles(struct ca_engine *engine, const struct ca_input *own,
                                  const struct ca_input *other)
{
    if (!ca_input_has_roles(own) || !other->run || other->selection->role ||
        !other->run->roles.items->name)
        return;
    CA_FOR (role, &own->run->roles)
        if (ca_selects_role(own->selection, role) && !ca_find_role(other->run, role->name))
            ca_log_issue(
                &engine->issues,
                &(struct input_issue){
                    CA_NULL32, own->info.path, "unpaired_role", 1,
                    ca_format(&engine->arena, "only the %s has role %s; it is not compared",
                              own->is_baseline ? "baseline" : "input", role->name)});
    ca_print_issues(&engine->issues);
}

static bool open_inputs(struct ca_engine *engine)
{
    const struct ca_request *request = engine->request;
    if (!open_side(engine, CA_CURRENT, &request->input))
        return false;
    if (!request->baseline.path)
        return true;
    if (!open_side(engine, CA_BASELINE, &request->baseline))
        return ca_context(&engine->err, "baseline");
    struct ca_input *input = &engine->inputs[CA_CURRENT], *baseline = &engine->inputs[CA_BASELINE];
    report_unpaired_roles(engine, baseline, input);
    if (ca_input_has_roles(input) && !ca_input_has_roles(baseline)) {
        report_unpaired_roles(engine, input, baseline);
        return ca_input_take_role(input, baseline->role ? baseline->role->name : NULL,
                                  &engine->err);
    }
    if (ca_input_has_roles(input) || !ca_input_has_roles(baseline))
        return true;
    return ca_input_take_role(baseline, input->role ? input->role->name : NULL, &engine->err) ||
           ca_context(&engine->err, "baseline");
}

static void copy_texts(struct ca_arena *arena, ca_str_vec *to, const ca_str_vec *from)
{
    CA_FOR (text, from)
        CA_PUSH(arena, to, ca_copy_string(arena, *text));
}

static void describe(struct ca_arena *arena, struct ca_outcome *outcome,
                     const struct ca_report *report, const struct ca_document *document,
                     const struct ca_output *output)
{
    copy_texts(arena, &outcome->files, &output->staged);
    outcome->database = report->origins ? ca_copy_string(arena, report->database) : NULL;
    outcome->set_aside = ca_copy_string(arena, output->aside);
    copy_texts(arena, &outcome->summary, &document->opening);
    struct ca_buffer findings = {.arena = arena}, quantities = {.arena = arena};
    CA_FOR (chapter, &document->chapters) {
        ca_put_findings(&findings, chapter->mode, &chapter->blocks);
        ca_put_quantities(&quantities, chapter->mode, &chapter->blocks);
        ca_str_vec lines = ca_text_lines(arena, &chapter->blocks, SIZE_MAX);
        copy_texts(arena, &outcome->summary, &lines);
        CA_FOR (table, &chapter->tables)
            if (ca_is_written(*table))
                CA_PUSH(arena, &outcome->tables,
                        ca_format(arena, "%s", ca_table_name((*table)->table)));
    }
    outcome->findings = ca_format(arena, "[%s]", ca_buffer_text(&findings));
    outcome->quantities = ca_format(arena, "[%s]", ca_buffer_text(&quantities));
}

static void write_results(void *db)
{
    ca_result_db_write_results(db);
}

static bool export_files(struct ca_engine *engine, const struct ca_report *report,
                         const struct ca_document *document)
{
    unsigned forms = engine->request->forms;
    return (!(forms & CA_TEXT) || ca_export_csv(report, &engine->output, &engine->err)) &&
           ca_render(document, forms, &engine->output, &engine->err);
}

/* The database is listed first and finished last, since it records all the other files. */
static bool export(struct ca_engine *engine, struct ca_report *report,
                   const struct ca_document *document)
{
    unsigned forms = engine->request->forms;
    if (!(forms & CA_DB))
        return export_files(engine, report, document);
    report->origins = &ca_local_table(engine, &result_origin_table, CA_CURRENT)->store;
    struct ca_result_db *db = ca_result_db_open(report, &engine->output, &engine->err);
    if (!db)
        return false;
    /* Reports are made on one thread, and CSV files on all. */
    struct ca_task results = {write_results, db};
    if (report->threads > 1 && forms != CA_DB && !(forms & CA_TEXT))
        ca_start_task(&results);
    bool ok = export_files(engine, report, document);
    if (ok || results.is_started)
        ca_finish_task(&results);
    if (ok)
        ca_settle_earlier_results(engine, report);
    ok = ok && ca_result_db_finish(db, &engine->output, &engine->err);
    ca_result_db_close(db);
    return ok;
}

static bool run_and_publish(struct ca_engine *engine, struct ca_arena *arena,
                            struct ca_outcome *outcome)
{
    ca_run_instances(engine);
    if (!ca_is_healthy(engine) || !ca_report_stops(engine))
        return false;
    struct ca_report report = ca_build_report(engine);
    struct ca_document document = ca_build_document(engine, &report);
    if (!export(engine, &report, &document) || !ca_is_healthy(engine) ||
        !ca_output_publish(&engine->output, &engine->err))
        return false;
    if (!engine->request->quiet)
        ca_print_document(&document, &engine->output);
    ca_print_aside(&engine->output, engine->request->quiet);
    ca_rename_database_for_insight(&engine->inputs[CA_CURRENT], engine->output.directory);
    describe(arena, outcome, &report, &document, &engine->output);
    return true;
}

static size_t memory_for_reading(const struct ca_engine *engine)
{
    CA_FOR (instance, &engine->instances)
        if (ca_is_sql_recipe((*instance)->recipe)) /* it keeps all the ranks that fit */
            return ca_memory_for_ranks(&engine->request->resources);
    return CA_MAX(ca_memory_to_pass_over(&engine->inputs[CA_CURRENT]),
                  ca_memory_to_pass_over(&engine->inputs[CA_BASELINE]));
}

bool ca_run_in_output(struct ca_engine *engine, struct ca_arena *arena, struct ca_outcome *outcome)
{
    const struct ca_request *request = engine->request;
    bool ok = ca_output_open(&engine->output, request->output_directory, &engine->err);
    if (ok) {
        if (engine->whole)
            ca_output_nest(&engine->output, engine->whole->request->output_directory);
        engine->stamp = request->stamp ? ca_output_unused_stamp(&engine->output,
                                                                request->stamp == CA_LOCAL_STAMP)
                                       : "";
        engine->file_stem = ca_format(&engine->arena, "%s%s", request->file_stem, engine->stamp);
        /* Beside the results by default, since /tmp is often memory. */
        ca_spill_init(&engine->spill, ca_or(getenv("TMPDIR"), request->output_directory),
                      request->resources.memory_limit, memory_for_reading(engine));
        ok = run_and_publish(engine, arena, outcome);
        ca_book_discard(engine->book);
        ca_free_tables(engine);
        ca_spill_close(&engine->spill);
    }
    ca_output_close(&engine->output);
    return ok;
}

void ca_settle_outcome(const struct ca_engine *engine, bool ok, struct ca_outcome *outcome)
{
    outcome->status =
        ok || engine->exit_status == CA_EXIT_USAGE ? engine->exit_status : CA_EXIT_FAILED;
    outcome->lacks_data = engine->lacks_data;
    outcome->err = engine->err;
    if (outcome->status == CA_EXIT_FAILED && !outcome->err.text[0])
        ca_set_error(&outcome->err, "the results are incomplete: see the warnings");
}

static void lead(struct ca_engine *engine, struct ca_arena *arena, struct ca_outcome *outcome)
{
    ca_start_followers(engine);
    bool ok = open_inputs(engine),
         has_roles = ok && ca_input_has_roles(&engine->inputs[CA_CURRENT]);
    if (ok && !has_roles)
        ok = ca_run_in_output(engine, arena, outcome);
    ca_instruct_followers(CA_DO_FINISH);
    if (has_roles) {
        ca_run_roles(engine, arena, outcome);
        return;
    }
    ca_instruct_followers(CA_DO_FINISH); /* no role follows */
    ca_settle_outcome(engine, ok, outcome);
}

struct ca_engine *ca_new_engine(const struct ca_request *request)
{
    struct ca_engine *engine = ca_calloc(1, sizeof *engine);
    engine->request = request;
    engine->workers = ca_calloc(request->resources.jobs, sizeof *engine->workers);
    engine->tables = CA_MAP(&engine->arena, struct ca_run_table);
    engine->strings = ca_string_pool_new(&engine->arena);
    ca_issue_log_init(&engine->issues);
    return engine;
}

void ca_free_engine(struct ca_engine *engine)
{
    for (size_t i = 0; i < engine->request->resources.jobs; i++) {
        ca_arena_free(&engine->workers[i].scratch);
        ca_arena_free(&engine->workers[i].blobs);
    }
    ca_issue_log_free(&engine->issues);
    ca_arena_free(&engine->arena);
    free(engine->workers);
    free(engine);
}

struct ca_outcome ca_run_request(struct ca_arena *arena, const struct ca_request *request)
{
    struct ca_engine *engine = ca_new_engine(request);
    struct ca_outcome outcome = {0};
    if (!ca_plan(engine)) {
        ca_settle_outcome(engine, false, &outcome);
    } else if (ca_is_follower()) {
        ca_run_follower(engine);
        ca_follow_roles(engine);
        ca_team_leave();
    } else {
        lead(engine, arena, &outcome);
        ca_team_leave();
    }
    ca_free_engine(engine);
    return outcome;
}
