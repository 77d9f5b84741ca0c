/* One pass over the ranks for the map stages of several recipes. */
#include "base/pipeline.h"
#include "base/threads.h"
#include "engine/mpi/processes.h"

#include <internal/spare_threads.h>

struct mapping {
    struct ca_engine *engine;
    struct ca_instance *const *instances;
    size_t count;
    struct ca_map *wanted; /* for each instance with `wants`, the ranks that it wants */
    struct ca_pending_output *pending_outputs; /* [slot * instances + instance] */
    int32_t *ranks;                            /* in each slot */
    enum ca_side side;
};

static bool instance_wants(const struct mapping *mapping, size_t at, int32_t rank)
{
    return !mapping->instances[at]->stage->wants || ca_map_get(&mapping->wanted[at], CA_KEY(rank));
}

static struct ca_pending_output *pending_of(const struct mapping *mapping, size_t slot, size_t at)
{
    return &mapping->pending_outputs[slot * mapping->count + at];
}

/* Keeps each instance's answer for the workers. */
static bool any_wants(void *context, int32_t rank)
{
    struct mapping *mapping = context;
    bool is_wanted = false;
    for (size_t at = 0; at < mapping->count; at++) {
        struct ca_instance *instance = mapping->instances[at];
        struct ca_pending_output pending = {0};
        struct ca_job job = {mapping->engine, instance, mapping->engine->workers, &pending};
        if (instance->stage->wants && instance->stage->wants(&job, rank))
            ca_map_put(&mapping->wanted[at], CA_KEY(rank));
        ca_end_callback(&job, true);
        ca_arena_free(&pending.arena);
        is_wanted |= instance_wants(mapping, at, rank);
    }
    return is_wanted;
}

static bool has_facts(struct ca_job *job, const struct ca_rank *rank)
{
    for (const struct ca_read *read = job->instance->stage->reads; read && read->table; read++) {
        const struct ca_table *table = read->table;
        if (!read->optional && !ca_rank_all_rows(rank, table).count)
            return ca_no_data(job, "it has no `%s` rows (%c%s). They are recorded by %s", table->id,
                              ca_lower(table->doc[0]), table->doc + 1,
                              ca_or(table->recorded_by, "another profiler"));
    }
    return true;
}

struct visit {
    struct mapping *mapping;
    const struct ca_rank *rank;
    size_t slot;
    struct ca_worker *workers;
    size_t spare_threads; /* for each instance */
};

static void map_instance(void *context, size_t at, size_t thread)
{
    const struct visit *visit = context;
    struct mapping *mapping = visit->mapping;
    struct ca_instance *instance = mapping->instances[at];
    struct ca_job job = {mapping->engine,
                         instance,
                         &visit->workers[thread],
                         pending_of(mapping, visit->slot, at),
                         visit->rank,
                         .spare_threads = visit->spare_threads};
    if (instance_wants(mapping, at, visit->rank->id))
        ca_end_callback(&job,
                        has_facts(&job, visit->rank) && instance->stage->map(&job, visit->rank));
}

static void map_rank(void *context, struct ca_rank_data *data, size_t slot,
                     struct ca_thread_range threads)
{
    struct mapping *mapping = context;
    struct visit visit = {mapping, &data->rank, slot, &mapping->engine->workers[threads.first]};
    mapping->ranks[slot] = data->rank.id;
    for (size_t at = 0; at < mapping->count; at++)
        if (mapping->instances[at]->recipe->changes_input) /* two may change the same file */
            threads.count = 1;
    visit.spare_threads = (threads.count - 1) / CA_MAX(mapping->count, 1);
    ca_parallel_for(threads.count, mapping->count, map_instance, &visit);
}

void ca_share_items(const struct ca_job *job, size_t items, ca_item_fn *work, void *context)
{
    ca_parallel_for(1 + job->spare_threads, items, work, context);
}

static void note_skip(struct mapping *mapping, struct ca_instance *instance, int32_t rank,
                      const char *reason)
{
    struct ca_arena *arena = &mapping->engine->arena;
    reason =
        ca_format(arena, "%s%s", mapping->side == CA_BASELINE ? "in the baseline, " : "", reason);
    struct ca_skipped *skipped = NULL;
    CA_FOR (known, &instance->skipped)
        if (ca_same_text(known->reason, reason))
            skipped = known;
    if (!skipped) {
        CA_PUSH(arena, &instance->skipped, (struct ca_skipped){reason});
        skipped = &instance->skipped.items[instance->skipped.count - 1];
    }
    if (CA_KNOWN(rank)) /* a telemetry log is no rank */
        CA_PUSH(arena, &skipped->ranks, rank);
}

static bool commit_rank(void *context, const struct ca_rank_data *gone, size_t slot)
{
    struct mapping *mapping = context;
    (void)gone;
    for (size_t at = 0; at < mapping->count; at++) {
        struct ca_instance *instance = mapping->instances[at];
        struct ca_pending_output *pending = pending_of(mapping, slot, at);
        if (pending->is_stopped && pending->stop == CA_STOP_NO_DATA) {
            note_skip(mapping, instance, mapping->ranks[slot], pending->stop_reason);
            CA_FOR (warning, &pending->warnings)
                ca_log_issue(&mapping->engine->issues, warning);
            ca_reset_pending(pending);
        } else if (instance_wants(mapping, at, mapping->ranks[slot])) {
            instance->ranks_mapped++;
            ca_commit(mapping->engine, instance, pending);
        }
    }
    return ca_is_healthy(mapping->engine);
}

static void pack_rank(void *context, size_t slot, uint64_t position, struct ca_packer *out)
{
    struct mapping *mapping = context;
    ca_pack_int(out, mapping->ranks[slot]);
    for (size_t at = 0; at < mapping->count; at++) {
        struct ca_pending_output *pending = pending_of(mapping, slot, at);
        struct ca_packer own = ca_packer_in(&pending->arena);
        ca_pack_pending(mapping->engine, mapping->instances[at], pending, position, &own);
        ca_pack_bytes(out, own.bytes.data, own.bytes.len);
        ca_reset_pending(pending);
    }
}

static void unpack_rank(void *context, size_t slot, struct ca_unpacker *in)
{
    struct mapping *mapping = context;
    mapping->ranks[slot] = (int32_t)ca_unpack_int(in);
    for (size_t at = 0; at < mapping->count; at++)
        ca_unpack_pending(mapping->engine, &(struct ca_unpacker){in->arena, ca_unpack_bytes(in)},
                          pending_of(mapping, slot, at));
}

bool ca_stage_reads_logs(const struct ca_stage *stage)
{
    return stage->reads && stage->reads->table &&
           ca_is_log_table(ca_schema_index_of(stage->reads->table));
}

static bool reads_side(const struct ca_engine *engine, const struct ca_instance *instance,
                       enum ca_side side)
{
    return instance->side == side ||
           (instance->recipe->baseline && engine->inputs[side].selection && side == CA_BASELINE);
}

typedef CA_VEC(const struct ca_stage *) stage_list;

static struct ca_needs needs_of_stages(const struct ca_selection *selection,
                                       const stage_list *stages)
{
    bool has_step = CA_KNOWN(selection->step);
    struct ca_needs needs = {.only_compute = true};
    bool needs_short_ops = false, needs_all_transfers = false;
    CA_FOR (stage, stages) {
        for (const struct ca_read *read = (*stage)->reads; read && read->table; read++) {
            if (!read->under_step_id || has_step)
                ca_add_needs(&needs, ca_schema_index_of(read->table), read->columns);
            needs_short_ops |= read->table == &framework_op_table && !read->only_long;
            needs.only_long_ops |= read->only_long;
            needs_all_transfers |= read->table == &transfer_table && !read->only_links;
            needs.only_compute &= read->table == &kernel_table && read->only_compute;
        }
    }
    needs.only_long_ops &= !needs_short_ops;
    needs.only_links = !needs_all_transfers;
    return needs;
}

static stage_list stages_of_pass(const struct mapping *mapping)
{
    stage_list stages = {0};
    for (size_t at = 0; at < mapping->count; at++)
        CA_PUSH(&mapping->engine->arena, &stages, mapping->instances[at]->stage);
    return stages;
}

/* Those of this pass and all later ones, if a later one would scan the host's trace again. */
static const struct ca_needs *lasting_needs_of(const struct mapping *mapping)
{
    struct ca_engine *engine = mapping->engine;
    const struct ca_selection *selection = engine->inputs[mapping->side].selection;
    stage_list now = stages_of_pass(mapping), later = {0};
    CA_FOR (instance, &engine->instances) {
        if ((*instance)->recipe->changes_input)
            return NULL;
        if ((*instance)->progress != CA_RUNNING || !reads_side(engine, *instance, mapping->side))
            continue;
        for (const struct ca_stage *stage = (*instance)->stage;
             stage && (stage->map || stage->reduce || stage->once); stage++) {
            bool is_later = stage->map && !ca_stage_reads_logs(stage);
            CA_FOR (own, &now)
                is_later &= *own != stage;
            if (is_later)
                CA_PUSH(&engine->arena, &later, stage);
        }
    }
    if (!needs_of_stages(selection, &later).columns[CA_T_framework_op])
        return NULL;
    CA_FOR (stage, &later)
        CA_PUSH(&engine->arena, &now, *stage);
    struct ca_needs needs = needs_of_stages(selection, &now);
    return ca_copy(&engine->arena, &needs, sizeof needs);
}

const struct ca_needs *ca_needs_of_all_maps(struct ca_engine *engine)
{
    stage_list stages = {0};
    CA_FOR (instance, &engine->instances) {
        if ((*instance)->recipe->changes_input)
            return NULL;
        for (const struct ca_stage *stage = (*instance)->recipe->stages;
             stage && (stage->map || stage->reduce || stage->once); stage++)
            if (stage->map && !ca_stage_reads_logs(stage))
                CA_PUSH(&engine->arena, &stages, stage);
    }
    struct ca_needs needs = needs_of_stages(&engine->request->input, &stages);
    return stages.count ? ca_copy(&engine->arena, &needs, sizeof needs) : NULL;
}

void ca_run_pass(struct ca_engine *engine, struct ca_instance *const *instances, size_t count,
                 enum ca_side side)
{
    size_t slots = ca_slot_count(engine->request->resources.jobs);
    struct mapping mapping = {engine,
                              instances,
                              count,
                              CA_NEW(&engine->arena, struct ca_map, count),
                              CA_NEW(&engine->arena, struct ca_pending_output, slots * count),
                              CA_NEW(&engine->arena, int32_t, slots),
                              side};
    for (size_t at = 0; at < count; at++)
        mapping.wanted[at] = CA_MAP(&engine->arena, bool);
    stage_list stages = stages_of_pass(&mapping);
    struct ca_pass pass = {needs_of_stages(engine->inputs[side].selection, &stages),
                           &mapping,
                           any_wants,
                           map_rank,
                           commit_rank,
                           .pack = pack_rank,
                           .unpack = unpack_rank,
                           .spill = &engine->spill,
                           .revision = ca_revision_for(engine, instances[0], side),
                           .lasting_needs = lasting_needs_of(&mapping)};
    ca_announce_maps(engine, instances, count, side);
    engine->round++;
    struct ca_error err;
    if (!ca_input_pass(&engine->inputs[side], &pass, &err) && !engine->failed) {
        engine->failed = true;
        ca_set_error(&engine->err, "%s%s", side == CA_BASELINE ? "baseline: " : "", err.text);
    }
    if (ca_in_team())
        ca_gather_staged_files(engine);
    for (size_t i = 0; i < slots * count; i++)
        ca_arena_free(&mapping.pending_outputs[i].arena);
}

static void pass_over_side(struct ca_engine *engine, struct ca_instance *const *instances,
                           size_t count, enum ca_side side, bool over_logs)
{
    CA_VEC(struct ca_instance *) readers[2] = {0}; /* of the ranks as they are, and as revised */
    for (size_t i = 0; i < count; i++)
        if (reads_side(engine, instances[i], side) && instances[i]->progress == CA_RUNNING &&
            ca_stage_reads_logs(instances[i]->stage) == over_logs)
            CA_PUSH(&engine->arena, &readers[ca_revision_for(engine, instances[i], side) != NULL],
                    instances[i]);
    for (size_t i = 0; i < CA_COUNT(readers); i++)
        if (readers[i].count)
            ca_run_pass(engine, readers[i].items, readers[i].count, side);
}

static void note_omission(struct ca_engine *engine, const char *mode, const char *ranks,
                          const char *reason)
{
    CA_FOR (known, &engine->omissions) {
        if (ca_same_text(known->ranks, ranks) && ca_same_text(known->reason, reason)) {
            CA_FOR (named, &known->modes)
                if (*named == mode)
                    return;
            CA_PUSH(&engine->arena, &known->modes, mode);
            return;
        }
    }
    struct ca_omission omission = {ranks, reason};
    CA_PUSH(&engine->arena, &omission.modes, mode);
    CA_PUSH(&engine->arena, &engine->omissions, omission);
}

static void settle_skips(struct ca_engine *engine, struct ca_instance *instance)
{
    if (instance->progress == CA_RUNNING && !instance->ranks_mapped && instance->skipped.count)
        ca_stop_instance(engine, instance, CA_STOP_NO_DATA, instance->skipped.items->reason);
    CA_FOR (skipped, &instance->skipped) {
        if (instance->progress != CA_RUNNING)
            break;
        size_t count = skipped->ranks.count;
        const char *ranks =
            count ? ca_name_ranks(&engine->arena, skipped->ranks.items, count) : "a log";
        ca_log_told_issue(
            &engine->issues,
            &(struct input_issue){CA_NULL32, NULL, "rank_skipped", (int64_t)CA_MAX(count, 1),
                                  ca_format(&engine->arena, "%s leaves out %s: %s",
                                            instance->recipe->name, ranks, skipped->reason)});
        note_omission(engine, instance->recipe->name, ranks, skipped->reason);
    }
    instance->skipped.count = instance->ranks_mapped = 0;
}

void ca_run_maps(struct ca_engine *engine, struct ca_instance *const *instances, size_t count)
{
    for (enum ca_side side = CA_CURRENT; side <= CA_BASELINE && ca_is_healthy(engine); side++) {
        pass_over_side(engine, instances, count, side, false);
        if (ca_is_healthy(engine))
            pass_over_side(engine, instances, count, side, true);
    }
    for (size_t i = 0; i < count; i++)
        settle_skips(engine, instances[i]);
}
