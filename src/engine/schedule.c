/*
 * Decides which stage runs next. Reading the ranks is the expensive part, so each recipe runs until
 * it comes to a map stage, and then all that have come to one share a single pass over the ranks.
 * This repeats until every recipe has finished or stopped.
 */
#include "engine/mpi/processes.h"

static bool is_end(const struct ca_stage *stage)
{
    return !stage || !(stage->map || stage->reduce || stage->once);
}

static bool has_map_ahead(const struct ca_instance *instance)
{
    for (const struct ca_stage *stage = instance->stage; !is_end(stage); stage++)
        if (stage->map)
            return true;
    return false;
}

/* A first map that reads no earlier table can share the pass of the recipes that it needs. */
static bool may_start_early(const struct ca_instance *instance)
{
    return !instance->has_mapped && has_map_ahead(instance) && !instance->stage->uses &&
           !instance->stage->reduce;
}

static bool must_wait(struct ca_engine *engine, struct ca_instance *instance)
{
    bool waits = false;
    CA_FOR (needed, &instance->needs) {
        waits |= (*needed)->progress == CA_RUNNING;
        if ((*needed)->progress == CA_STOPPED && (*needed)->stop != CA_STOP_NO_DATA) {
            ca_stop_instance(engine, instance, (*needed)->stop, (*needed)->stop_reason);
            return true;
        }
    }
    return waits && !may_start_early(instance);
}

static void run_alone(struct ca_engine *engine, struct ca_instance *instance,
                      bool (*callback)(struct ca_job *job))
{
    struct ca_pending_output pending = {0};
    struct ca_job job = {engine, instance, engine->workers, &pending, .is_alone = true};
    ca_end_callback(&job, callback(&job));
    ca_commit(engine, instance, &pending);
    ca_arena_free(&pending.arena);
    ca_arena_free(&engine->workers->scratch); /* it may have grown with the whole job */
}

static void settle_file(struct ca_engine *engine, const struct ca_instance *instance,
                        const char *name)
{
    if (instance->progress == CA_DONE)
        ca_output_attribute(&engine->output, name, instance->recipe->name);
    else
        ca_output_withdraw(&engine->output, name);
}

static void close_files(struct ca_engine *engine, struct ca_instance *instance)
{
    CA_FOR (open, &instance->files) {
        struct ca_error err;
        if (!ca_output_finish(&open->file, &err) && !engine->failed) {
            engine->failed = true;
            engine->err = err;
        }
        settle_file(engine, instance, open->name);
    }
    CA_FOR (name, &instance->books)
        if (instance->is_exported)
            settle_file(engine, instance, *name);
    CA_FOR (name, &instance->outdated)
        if (instance->progress == CA_DONE)
            ca_output_outdate(&engine->output, *name);
}

/* True if it has come to a map stage, and is ready for the pass. */
static bool advance(struct ca_engine *engine, struct ca_instance *instance)
{
    while (instance->progress == CA_RUNNING && ca_is_healthy(engine) &&
           !must_wait(engine, instance)) {
        const struct ca_stage *stage = instance->stage;
        if (is_end(stage)) {
            instance->progress = CA_DONE;
            break;
        }
        ca_load_uses(engine, instance);
        if (stage->prepare)
            run_alone(engine, instance, stage->prepare);
        if (instance->progress != CA_RUNNING)
            break;
        ca_announce_prepare(engine, instance);
        if (instance->starts_over) {
            ca_rewind_instances(engine, instance->side);
            continue;
        }
        if (stage->map)
            return true;
        if (stage->reduce)
            ca_run_reduce(engine, instance);
        else
            run_alone(engine, instance, stage->once);
        instance->stage++;
    }
    return false;
}

static bool has_usage_error(const struct ca_engine *engine)
{
    CA_FOR (instance, &engine->instances)
        if ((*instance)->progress == CA_STOPPED && (*instance)->stop == CA_STOP_USAGE)
            return true;
    return false;
}

static bool has_ranks(const struct ca_input *input)
{
    return input->found.count || input->restored_from;
}

static void stop_if_it_needs_ranks(struct ca_engine *engine, struct ca_instance *instance)
{
    const struct ca_input *input = &engine->inputs[instance->side];
    if (instance->recipe->baseline && engine->inputs[CA_BASELINE].selection && has_ranks(input))
        input = &engine->inputs[CA_BASELINE];
    bool can_run = has_ranks(input);
    for (const struct ca_stage *stage = instance->stage; !is_end(stage); stage++)
        can_run |= ca_stage_reads_logs(stage);
    if (!can_run)
        ca_stop_instance(engine, instance, CA_STOP_NO_DATA, ca_explain_logs_only(input));
}

void ca_run_instances(struct ca_engine *engine)
{
    CA_FOR (instance, &engine->instances)
        stop_if_it_needs_ranks(engine, *instance);
    for (;;) {
        CA_VEC(struct ca_instance *) mapping = {0};
        CA_FOR (instance, &engine->instances)
            if (advance(engine, *instance))
                CA_PUSH(&engine->arena, &mapping, *instance);
        if (!mapping.count || !ca_is_healthy(engine) || has_usage_error(engine))
            break;
        ca_run_maps(engine, mapping.items, mapping.count);
        CA_FOR (instance, &mapping) {
            (*instance)->has_mapped = true;
            (*instance)->stage++;
        }
    }
    CA_FOR (instance, &engine->instances)
        close_files(engine, *instance);
    ca_print_issues(&engine->issues);
}
