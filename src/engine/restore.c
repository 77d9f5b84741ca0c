/* A run whose profiles are gone: needed recipes take their tables from its earlier output. */
#include "base/path.h"
#include "engine/engine.h"
#include "read/scan/database.h"

struct origin {
    const char *database;
    const char *reason; /* why there are no profiles */
};

static struct ca_value value_at(struct ca_job *job, const struct ca_scan *scan, size_t at,
                                enum ca_type type)
{
    if (type == CA_STR) {
        struct ca_text text = ca_scan_text(scan, at);
        return text.ptr
                   ? (struct ca_value){CA_VALUE_TEXT, .text = ca_text_copy(ca_scratch(job), text)}
                   : (struct ca_value){0};
    }
    double real = ca_scan_real(scan, at);
    if (!CA_KNOWN(real))
        return (struct ca_value){0};
    return (struct ca_value){type == CA_F64 ? CA_VALUE_REAL : CA_VALUE_INT, ca_scan_int(scan, at),
                             real};
}

static bool is_selected(const struct ca_selection *selection, const struct ca_table *table,
                        const void *row)
{
    const struct ca_column *rank = ca_find_column(table, "rank"),
                           *step = ca_find_column(table, "step");
    return (!rank || ca_selects_rank(selection, (int32_t)ca_cell(rank, row).integer)) &&
           (!step || !CA_KNOWN(selection->step) || ca_cell(step, row).integer == selection->step);
}

/* A column that the earlier table lacks is unknown. */
static bool restore_table(struct ca_job *job, struct ca_db *db, const struct ca_table *table)
{
    const struct ca_selection *selection = job->engine->inputs[job->instance->side].selection;
    struct ca_buffer names = {.arena = ca_scratch(job)};
    for (size_t i = 0; i < table->column_count; i++)
        ca_put_item(&names, ", ", ca_column_name(&table->columns[i]));
    struct ca_scan scan;
    if (!ca_scan_open(&scan, db, ca_table_name(table), ca_buffer_text(&names)))
        return db->failed ? false : ca_fail(&db->err, "it has no table %s", ca_table_name(table));
    void *row = ca_alloc(ca_scratch(job), 1, table->row_size);
    while (ca_scan_next(&scan)) {
        for (size_t i = 0; i < table->column_count; i++)
            ca_set_cell(&table->columns[i], row, value_at(job, &scan, i, table->columns[i].type));
        if (is_selected(selection, table, row))
            ca_emit(job, table, row);
    }
    return !db->failed;
}

static bool restore_tables(struct ca_job *job)
{
    const struct origin *origin = ca_state(job);
    const struct ca_recipe *recipe = job->instance->recipe;
    struct ca_db db;
    bool ok = ca_db_open(&db, ca_scratch(job), origin->database);
    for (const struct ca_table *const *table = recipe->writes; ok && *table; table++)
        ok = restore_table(job, &db, *table);
    ca_db_close(&db);
    if (!ok)
        return ca_job_fail(job, "%s; and %s: %s", origin->reason, origin->database, db.err.text);
    ca_warn(job, "earlier_results", 1, "%s; the results of %s are taken from %s", origin->reason,
            recipe->name, origin->database);
    return true;
}

static bool reads_profiles(const struct ca_instance *instance, enum ca_side side)
{
    if (instance->side != side && !(side == CA_BASELINE && instance->recipe->baseline))
        return false;
    for (const struct ca_stage *stage = instance->recipe->stages;
         stage && (stage->map || stage->reduce || stage->once); stage++)
        if (stage->map)
            return true;
    return false;
}

static const char *first_sentence(struct ca_arena *arena, const char *text)
{
    const char *end = strstr(text, ". ");
    return ca_text_copy(arena, (struct ca_text){text, end ? (size_t)(end - text) : strlen(text)});
}

bool ca_restore_side(struct ca_engine *engine, enum ca_side side, const char *reason)
{
    static const struct ca_stage stages[] = {{.once = restore_tables}, {0}};
    struct ca_input *input = &engine->inputs[side];
    struct origin *origin = CA_NEW(&engine->arena, struct origin, 1);
    *origin = (struct origin){ca_join_path(&engine->arena, input->selection->path,
                                           "cluster_analysis_output/cluster_analysis.db"),
                              first_sentence(&engine->arena, reason)};
    if (input->found.count || ca_file_size(origin->database) <= 0)
        return false;
    size_t restored = 0;
    CA_FOR (each, &engine->instances) {
        struct ca_instance *instance = *each;
        if (!reads_profiles(instance, side))
            continue;
        if (!instance->recipe->restorable || instance->is_exported)
            return false;
        instance->stage = stages;
        instance->state = origin;
        restored++;
    }
    input->is_restored = restored > 0;
    return input->is_restored;
}
