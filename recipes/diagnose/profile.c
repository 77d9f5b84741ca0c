/* diagnose_profile: its tables, and the map that turns one rank's trace into rows of them. */
#include "common/rows.h"
#include "diagnose/clocks.h"
#include "diagnose/membership.h"
#include "diagnose/signatures.h"

const char *const dx_class_names[] = {"compute", "gc", "dataloader", "host"};

CA_DEFINE_TABLE(dx_rank, DX_RANK_COLUMNS);
CA_DEFINE_TABLE(dx_step, DX_STEP_COLUMNS);
CA_ROW_STRUCT(dx_summary, DX_STEP_COLUMNS);
CA_DEFINE_TABLE(dx_summary, DX_STEP_COLUMNS);
CA_DEFINE_TABLE(dx_member, DX_MEMBER_COLUMNS, .key = "group, is_p2p");
CA_DEFINE_TABLE(dx_piece, DX_PIECE_COLUMNS, .key = "rank");
CA_DEFINE_TABLE(dx_program, DX_PROGRAM_COLUMNS);
CA_DEFINE_TABLE(dx_group, DX_GROUP_COLUMNS);
CA_DEFINE_TABLE(dx_upstream, DX_UPSTREAM_COLUMNS, .order = "rank, -start");
CA_DEFINE_TABLE(dx_pace, DX_PACE_COLUMNS, .order = "likeness, step");
CA_DEFINE_TABLE(dx_link, DX_LINK_COLUMNS, .key = "transport, kind");
CA_ROW_STRUCT(dx_slow_link, DX_LINK_COLUMNS);
CA_DEFINE_TABLE(dx_slow_link, DX_LINK_COLUMNS);
CA_DEFINE_TABLE(dx_bandwidth, DX_BANDWIDTH_COLUMNS);

static dx_steps measure_steps(const struct dx_activity *activity)
{
    dx_steps steps = {0};
    CA_FOR (tile, &activity->tiles) {
        double own[DX_CLASSES], all = 0;
        for (enum dx_class class = 0; class < DX_CLASSES; ++class)
            all += own[class] =
                ca_ms(ca_length_within(&activity->own[class], tile->start, tile->end));
        CA_PUSH(activity->arena, &steps,
                (struct dx_step){activity->rank->id, tile->step, ca_ms(tile->end - tile->start),
                                 all, own[DX_COMPUTE], own[DX_GC], own[DX_LOADER], own[DX_HOST]});
    }
    CA_FOR (call, &activity->calls)
        steps.items[dx_tile_at(activity, call->op->start_ns)].operators++;
    return steps;
}

static void find_stall(const struct dx_activity *activity, struct dx_rank *about)
{
    enum { LONG_STALL = 1000000 };
    struct ca_interval longest = {0};
    CA_FOR (gap, &activity->own[DX_HOST]) {
        const struct dx_tile *tile = &activity->tiles.items[dx_tile_at(activity, gap->start)];
        ca_ns length = CA_MIN(gap->end, tile->end) - CA_MAX(gap->start, tile->start);
        about->long_stalls += length >= LONG_STALL ? length : 0;
        if (length > about->stall) {
            about->stall = length;
            longest =
                (struct ca_interval){CA_MAX(gap->start, tile->start), CA_MIN(gap->end, tile->end)};
        }
    }
    /* Of the operators that cover most of it, the one that starts last is the innermost. */
    CA_EACH (framework_op, op, CA_ALL_ROWS(framework_op, activity->rank)) {
        if (op->start_ns >= longest.end)
            break;
        if (CA_MIN(op->end_ns, longest.end) - CA_MAX(op->start_ns, longest.start) >
                about->stall / 2 &&
            CA_DURATION(op) >= CA_LONG_OP_NS && !ca_starts_with(op->name, "ProfilerStep"))
            about->stall_op = op->name;
    }
}

static double mean_clock(const struct ca_rank *rank)
{
    double sum = 0, count = 0;
    CA_EACH (frequency, sample, rank) {
        sum += CA_MAX(sample->mhz, 0);
        count += sample->mhz > 0;
    }
    return count ? sum / count : CA_NULL_REAL;
}

static void check_one_device(struct ca_job *job, const struct ca_rank *rank)
{
    int32_t device = CA_NULL32;
    CA_EACH (kernel, kernel, rank) {
        if (kernel->kind != CA_COMPUTE || !CA_KNOWN(kernel->device))
            continue;
        if (CA_KNOWN(device) && kernel->device != device) {
            ca_warn(job, "several_devices", 1,
                    "it computes on several devices, which diagnose judges as one");
            return;
        }
        device = kernel->device;
    }
}

static void profile_timeline(struct ca_job *job, struct dx_activity *activity,
                             struct dx_rank *about)
{
    about->start = activity->tiles.items[0].start;
    dx_steps steps = measure_steps(activity);
    dx_events events = dx_write_program(activity);
    dx_sign_work(job, activity, about, steps.items);
    dx_join_groups(job, activity, events.items, about);
    find_stall(activity, about);
    check_one_device(job, activity->rank);
    CA_EMIT(job, dx_piece, about->rank, SAVE_VEC(job, &events));
    CA_EMIT(job, dx_piece, about->rank, SAVE_VEC(job, &steps));
}

static bool emit_summaries(struct ca_job *job, const struct ca_rank *rank)
{
    bool has_any = false;
    CA_EACH (step_time, t, rank) {
        double compute = t->computing_us / 1e3, idle = ca_or_zero(t->free_us) / 1e3,
               blocked = ca_or_zero(t->exposed_us) / 1e3;
        if (!(compute > 0))
            continue;
        CA_EMIT(job, dx_summary, rank->id, t->step, compute + idle + blocked, compute + idle,
                compute, .host = idle, .wait = blocked);
        has_any = true;
    }
    return has_any;
}

static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    struct dx_activity activity = dx_trace_activity(job, rank);
    struct dx_rank about = {rank->id,
                            (int32_t)activity.basis,
                            ca_or(rank->capture->host, rank->capture->host_uid),
                            .mhz = mean_clock(rank),
                            .has_gc = CA_ALL_ROWS(gc, rank).count > 0,
                            .notifier = CA_NULL32};
    if (!emit_summaries(job, rank) && !activity.tiles.count)
        return ca_no_data(job, "it has neither kernels nor step times. They are recorded by %s",
                          kernel_table.recorded_by);
    dx_place_rank(job, rank, &about);
    if (activity.tiles.count)
        profile_timeline(job, &activity, &about);
    ca_emit(job, &dx_rank_table, &about);
    return true;
}

CA_RECIPE(diagnose_profile) = {
    .abi = CA_ABI,
    .name = "diagnose_profile",
    .summary = "Own time, matched communication and clock offsets",
    .hidden = true,
    .stages = CA_STAGES(
        {.map = map,
         .reads = CA_READS(
             CA_WANT(step, "step"),
             CA_WANT(
                 kernel,
                 "step, launch_ns, device, stream, kind, name, op_type, input_shapes, block_dim"),
             CA_WANT(comm_op,
                     "step, launch_ns, stream, group_name, bytes, collective, group_size, peer"),
             {&framework_op_table, "name, kind, thread, parent, input_shapes", .optional = true,
              .only_long = true},
             CA_WANT(transfer, "type, comm_op, src, dst"), CA_WANT(comm_group, "*"),
             CA_WANT(comm_link, "*"), CA_WANT(gc, ""), CA_WANT(frequency, "mhz"),
             CA_WANT(step_time, "*"))},
        {.reduce = dx_compare_clocks, .over = &dx_member_table}, {.once = dx_join_clocks},
        {.reduce = dx_split_waits,
         .over = &dx_member_table,
         .prepare = dx_index_clocks,
         .uses = CA_TABLES(&dx_clock_table, &dx_rank_table)},
        {.reduce = dx_find_slow_links, .over = &dx_link_table},
        {.reduce = dx_link_program, .over = &dx_piece_table}),
};
