/* diagnose_profile: its tables, and the map that turns one rank into rows of them. */
#include "diagnose/signatures.h"

#include <internal/launches.h>

const char *const dx_category_names[] = {"compute", CA_WORDS("gc"), CA_WORDS("dataloader"), "host",
                                         CA_WORDS("other")};

CA_DEFINE_TABLE(dx_profile, DX_PROFILE_COLUMNS);
CA_DEFINE_TABLE(dx_step, DX_STEP_COLUMNS);
CA_DEFINE_TABLE(dx_program_part, DX_PROGRAM_PART_COLUMNS, .key = "rank");
CA_DEFINE_TABLE(dx_program, DX_PROGRAM_COLUMNS);
CA_DEFINE_TABLE(dx_group, DX_GROUP_COLUMNS);
CA_DEFINE_TABLE(dx_unexplained, DX_UNEXPLAINED_COLUMNS, .key = "step");
CA_DEFINE_TABLE(dx_rate, DX_RATE_COLUMNS, .order = "comparison_key, step");
CA_DEFINE_TABLE(dx_rank_links, DX_RANK_LINKS_COLUMNS);
CA_DEFINE_TABLE(dx_link, DX_LINK_COLUMNS, .key = "transport, kind");
CA_ROW_STRUCT(dx_slow_link, DX_LINK_COLUMNS);
CA_DEFINE_TABLE(dx_slow_link, DX_LINK_COLUMNS);

/* Returns a row for each window. */
static struct dx_step *measure_steps(const struct dx_own_time *own)
{
    struct dx_step *steps = CA_NEW(own->arena, struct dx_step, own->window_count);
    for (size_t i = 0; i < own->window_count; i++) {
        const struct step_window *window = &own->windows[i];
        double ms[DX_CATEGORIES], all = 0;
        for (enum dx_category category = 0; category < DX_CATEGORIES; category++)
            all += ms[category] =
                ca_ms(ca_length_within(&own->spans[category], window->start_ns, window->end_ns));
        steps[i] = (struct dx_step){.rank = own->rank->id,
                                    .step = window->step,
                                    .step_ms = ca_ms(CA_DURATION(window)),
                                    .own_ms = all,
                                    .compute = ms[DX_COMPUTE],
                                    .gc = ms[DX_GC],
                                    .dataloader = ms[DX_LOADER],
                                    .host = ms[DX_HOST],
                                    .other = ms[DX_OTHER]};
    }
    CA_FOR (call, &own->calls)
        steps[dx_window_at(own, (*call)->start_ns)].operators++;
    return steps;
}

static void find_longest_stall(const struct dx_own_time *own, struct dx_profile *profile)
{
    enum { LONG_STALL = 1000000 };
    const ca_intervals *gaps = &own->spans[DX_HOST];
    struct ca_interval longest = {0};
    for (size_t i = 0; i < own->window_count; i++) {
        const struct step_window *window = &own->windows[i];
        if (!dx_counts_for(window, profile->phase, window->start_ns))
            continue;
        for (size_t at = ca_first_ending_after(gaps, window->start_ns);
             at < gaps->count && gaps->items[at].start < window->end_ns; at++) {
            struct ca_interval gap = {CA_MAX(gaps->items[at].start, window->start_ns),
                                      CA_MIN(gaps->items[at].end, window->end_ns)};
            ca_ns length = gap.end - gap.start;
            profile->long_stalls += length >= LONG_STALL ? length : 0;
            if (length > profile->stall) {
                profile->stall = length;
                longest = gap;
            }
        }
    }
    /* Of the operators that cover most of it, the one that starts last is the innermost. */
    CA_EACH (framework_op, op, CA_ALL_ROWS(framework_op, own->rank)) {
        if (op->start_ns >= longest.end)
            break;
        if (CA_MIN(op->end_ns, longest.end) - CA_MAX(op->start_ns, longest.start) >
                profile->stall / 2 &&
            CA_DURATION(op) >= CA_LONG_OP_NS && !ca_starts_with(op->name, "ProfilerStep"))
            profile->stall_op = op->name;
    }
}

static bool is_in_phase(const struct dx_own_time *own, int32_t phase, ca_ns time)
{
    return dx_counts_for(&own->windows[dx_window_at(own, time)], phase, time);
}

static void add_up_communication(const struct dx_own_time *own, struct dx_profile *profile)
{
    CA_FOR (call, &own->calls) {
        struct comm_op op = ca_operator_of(own->rank, *call);
        profile->has_p2p |= ca_is_p2p((enum ca_collective)op.collective);
        if (is_in_phase(own, profile->phase, op.start_ns))
            profile->bytes += (double)CA_MAX(op.bytes, 0);
    }
}

static double mean_core_clock(const struct ca_rank *rank)
{
    double sum = 0, count = 0;
    CA_EACH (frequency, sample, rank) {
        sum += CA_MAX(sample->mhz, 0);
        count += sample->mhz > 0;
    }
    return count ? sum / count : CA_NULL_REAL;
}

static void profile_phase(struct ca_job *job, const struct dx_own_time *own, int32_t phase,
                          struct dx_step *steps, bool lacks_kernels)
{
    struct dx_profile profile = {.rank = own->rank->id,
                                 .phase = phase,
                                 .lacks_kernels = lacks_kernels,
                                 .mhz = mean_core_clock(own->rank),
                                 .has_gc = CA_ALL_ROWS(gc, own->rank).count > 0};
    dx_summarise_work(job, own, &profile, steps);
    add_up_communication(own, &profile);
    find_longest_stall(own, &profile);
    ca_emit(job, &dx_profile_table, &profile);
}

static bool profile_rank(struct ca_job *job, const struct ca_rank *rank)
{
    if (!CA_FIRST(step_window, rank))
        return true;
    int64_t unseen = ca_count_unseen_launches(rank);
    if (unseen)
        ca_warn(job, "no_kernels", unseen,
                "it launches kernels on a device, but none was read, so the device's work is not "
                "judged");
    struct dx_own_time own = dx_find_own_time(ca_scratch(job), rank);
    struct dx_step *steps = measure_steps(&own);
    struct ca_map phases = CA_MAP(own.arena, bool);
    CA_EACH (step_window, window, rank) {
        ca_map_put(&phases, CA_KEY(window->phase));
        if (phases.added)
            profile_phase(job, &own, window->phase, steps, unseen > 0);
    }
    for (size_t i = 0; i < own.window_count; i++)
        ca_emit(job, &dx_step_table, &steps[i]);
    dx_save_program(job, &own);
    dx_save_rank_links(job, rank);
    return true;
}

CA_RECIPE(diagnose_profile) = {
    .abi = CA_ABI,
    .name = "diagnose_profile",
    .summary = "Own time, transfer rates and the programs to replay",
    .hidden = true,
    .needs = CA_RECIPES(&ca_model_recipe),
    .stages = CA_STAGES(
        {.map = profile_rank,
         .reads = CA_READS(CA_WANT(step_window, "*"), CA_WANT(activity, "*"),
                           CA_WANT(comm_call, "*"), CA_WANT(host_span, "*"),
                           CA_WANT(kernel, "device, kind, name, op_type, input_shapes, block_dim"),
                           CA_WANT(runtime_call, "name"),
                           CA_WANT(comm_op, "stream, group_name, bytes, collective"),
                           {&framework_op_table, "name, kind, thread, parent, input_shapes",
                            .optional = true, .only_long = true},
                           CA_WANT(comm_group, "*"), CA_WANT(comm_link, "*"), CA_WANT(gc, ""),
                           CA_WANT(frequency, "mhz"))},
        {.reduce = dx_measure_group,
         .over = &group_match_table,
         .prepare = dx_index_rank_links,
         .uses = CA_TABLES(&dx_rank_links_table)},
        {.reduce = dx_find_slow_links, .over = &dx_link_table},
        {.reduce = dx_link_program,
         .over = &dx_program_part_table,
         .prepare = dx_index_clocks,
         .uses = CA_TABLES(&rank_clock_table)}),
};
