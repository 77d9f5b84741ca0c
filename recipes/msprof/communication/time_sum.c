/* communication_time_sum: how long each operator transferred, waited and synchronised. */
#include "msprof/communication/totals.h"

#define OP_COLUMNS(COL)                                                                            \
    COL(str, step, "step50, or step for a capture without steps")                                  \
    COL(i32, rank_id, "Rank")                                                                      \
    COL(str, hccl_op_name,                                                                         \
        "The operator. A row named Total Op Info is the sum of a rank's operators in one group "   \
        "and step")                                                                                \
    COL(str, group_name, "The group's hash")

#define OP_TIME_COLUMNS(COL)                                                                       \
    OP_COLUMNS(COL)                                                                                \
    COL(f64, start_timestamp, "Epoch time; 0 for a total", .unit = "us")                           \
    COL(f64, elapsed_time, "Duration", .unit = "ms")                                               \
    COL(f64, transit_time, "Moving data", .unit = "ms")                                            \
    COL(f64, wait_time, "Waiting", .unit = "ms")                                                   \
    COL(f64, synchronization_time, "Waiting before the first transfer", .unit = "ms")              \
    COL(f64, idle_time, "The rest", .unit = "ms")                                                  \
    COL(f64, synchronization_time_ratio, "Synchronization over itself plus transit")               \
    COL(f64, wait_time_ratio, "Wait over itself plus transit")
CA_TABLE(op_time, OP_TIME_COLUMNS, .name = "ClusterCommunicationTime", .shown_last = TOTAL_OP,
         .doc = CA_WORDS("How each communication operator's time divides"),
         .csv = "CommunicationTimeSum/cluster_communication_time.csv", .keep_empty = true);
CA_TABLE(time_total, OP_TIME_COLUMNS, .key = "step, rank_id, group_name", .is_consumed = true);

#define OP_BANDWIDTH_COLUMNS(COL)                                                                  \
    OP_COLUMNS(COL)                                                                                \
    COL(str, band_type, "Transport; SDMA repeats HCCS, PCIE and SIO")                              \
    COL(f64, transit_size, "Moved over it; repeats on each packet size", .unit = "MB")             \
    COL(f64, transit_time, "Time for that; repeats", .unit = "ms")                                 \
    COL(f64, bandwidth, "Size over time, which is the rate of one link", .unit = "GB/s")           \
    COL(f64, large_packet_ratio, "Share of large packets")                                         \
    COL(f64, package_size, "Packet size", .unit = "MB")                                            \
    COL(i64, count, "Packets of that size")                                                        \
    COL(f64, total_duration, "Time of those packets", .unit = "ms")
CA_TABLE(op_bandwidth, OP_BANDWIDTH_COLUMNS, .name = "ClusterCommunicationBandwidth",
         .shown_last = TOTAL_OP "|SDMA",
         .doc = CA_WORDS("What each communication operator moved, by transport and packet size"),
         .csv = "CommunicationTimeSum/cluster_communication_bandwidth.csv", .keep_empty = true);
CA_TABLE(bandwidth_total, OP_BANDWIDTH_COLUMNS,
         .key = "group_name, step, rank_id, band_type, package_size", .is_consumed = true);

#define RANK_SUM_COLUMNS(COL)                                                                      \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, step, "Step")                                                                         \
    COL(f64, untimed, "Operators that moved data, yet have no transit time to speak of")           \
    COL(f64, elapsed, "All operators")                                                             \
    COL(f64, transit, "Moving data")                                                               \
    COL(i32, is_estimate, "Whether the transit was estimated")
CA_TABLE(rank_sum, RANK_SUM_COLUMNS, .key = "rank, step");

static const double NEGLIGIBLE = 0.01;

static void emit_time(struct step_labels *labels, const struct ca_table *table, int32_t rank,
                      const struct comm_time *op)
{
    ca_emit(labels->job, table,
            &(struct op_time){step_label(labels, op->step), rank, op->name, op->group_name,
                              op->start_us, op->elapsed_ms, op->transit_ms, op->wait_ms,
                              op->synchronization_ms, op->idle_ms,
                              share_of_transit(op->synchronization_ms, op->transit_ms),
                              share_of_transit(op->wait_ms, op->transit_ms)});
}

static void emit_total(struct step_labels *labels, int32_t rank, const struct op_total *total,
                       bool is_estimate)
{
    if (total->has_times) {
        emit_time(labels, &time_total_table, rank, &total->time);
        struct rank_sum *sum = CA_UPSERT(labels->job, rank_sum, .rank = rank,
                                         .step = total->time.step, .is_estimate = is_estimate);
        sum->elapsed += total->time.elapsed_ms;
        sum->transit += total->time.transit_ms;
    }
    CA_FOR (transport, &total->transports)
        CA_FOR (size, &transport->sizes)
            CA_EMIT(labels->job, bandwidth_total, step_label(labels, total->time.step), rank,
                    TOTAL_OP, total->time.group_name, transport->name, transport->transit_mb,
                    transport->transit_ms,
                    ca_round_even(ca_ratio(transport->transit_mb, transport->transit_ms), 4),
                    ca_round_even(ca_ratio(transport->large_packets, transport->packets), 4),
                    size->size_mb, size->count, size->time_ms);
}

/* The profiler may give an operator no transit time although its links were busy. */
static void add_untimed(struct ca_job *job, const struct ca_rank *rank)
{
    struct ca_map on_links = CA_MAP(ca_scratch(job), double);
    CA_EACH (comm_bandwidth, use, rank) {
        double *ms = ca_map_put(&on_links, CA_KEY(use->name, use->group_name, use->step));
        *ms = fmax(*ms, use->transit_ms);
    }
    CA_EACH (comm_time, op, rank) {
        const double *ms = ca_map_get(&on_links, CA_KEY(op->name, op->group_name, op->step));
        if (ms && op->transit_ms < NEGLIGIBLE * *ms)
            CA_UPSERT(job, rank_sum, .rank = rank->id, .step = op->step)->untimed += op->elapsed_ms;
    }
}

static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    struct step_labels labels = {job};
    CA_EACH (comm_time, op, rank)
        if (CA_KNOWN(op->transit_ms))
            emit_time(&labels, &op_time_table, rank->id, op);
    CA_EACH (comm_bandwidth, use, rank)
        CA_EMIT(job, op_bandwidth, step_label(&labels, use->step), rank->id, use->name,
                use->group_name, use->transport, use->transit_mb, use->transit_ms, use->bandwidth,
                use->large_packet_ratio, use->packet_mb, use->packets, use->packets_ms);
    struct ca_map totals = total_operators(ca_scratch(job), rank);
    CA_MAP_EACH (struct op_total, total, &totals)
        emit_total(&labels, rank->id, total, false);
    add_untimed(job, rank);
    return true;
}

static bool add_estimates(struct ca_job *job, const struct ca_group *group)
{
    struct step_labels labels = {job};
    struct op_total total = {0};
    int32_t rank = CA_FIRST(estimate, group)->rank;
    struct estimate *ops =
        ca_copy(ca_scratch(job), group->rows.data, group->rows.count * sizeof *ops);
    ca_sort_rows(&estimate_table, ops, group->rows.count, "start_us");
    for (size_t i = 0; i < group->rows.count; i++) {
        struct comm_time op = time_of_estimate(&ops[i]);
        emit_time(&labels, &op_time_table, rank, &op);
        add_time(&total, &op);
    }
    emit_total(&labels, rank, &total, true);
    return true;
}

/* There is a second row only when some of a rank's operators were measured and some estimated. */
static bool append_time_total(struct ca_job *job, const struct ca_group *group)
{
    struct op_time sum = {0};
    CA_EACH (time_total, part, group) {
        sum = (struct op_time){part->step,
                               part->rank_id,
                               part->hccl_op_name,
                               part->group_name,
                               0,
                               sum.elapsed_time + part->elapsed_time,
                               sum.transit_time + part->transit_time,
                               sum.wait_time + part->wait_time,
                               sum.synchronization_time + part->synchronization_time,
                               sum.idle_time + part->idle_time};
    }
    sum.synchronization_time_ratio = share_of_transit(sum.synchronization_time, sum.transit_time);
    sum.wait_time_ratio = share_of_transit(sum.wait_time, sum.transit_time);
    ca_emit(job, &op_time_table, &sum);
    return true;
}

static bool append_bandwidth_total(struct ca_job *job, const struct ca_group *group)
{
    CA_EACH (bandwidth_total, total, group)
        ca_emit(job, &op_bandwidth_table, total);
    return true;
}

/* Of a rank's step; in a run without steps, of a rank. */
static struct rank_sum mean_of(struct ca_arena *arena, struct ca_rows sums, bool has_steps)
{
    struct rank_sum mean = {0};
    struct ca_map seen = CA_MAP(arena, bool); /* each group may have a row of its own */
    CA_EACH (rank_sum, sum, sums) {
        if (has_steps && !CA_KNOWN(sum->step))
            continue;
        ca_map_put(&seen, CA_KEY(sum->rank, sum->step));
        mean.elapsed += sum->elapsed;
        mean.transit += sum->transit;
        mean.untimed += sum->untimed;
        mean.is_estimate |= sum->is_estimate;
    }
    double count = (double)seen.values.count;
    mean.elapsed /= count;
    mean.transit /= count;
    mean.untimed /= count;
    return mean;
}

static bool summarise(struct ca_job *job)
{
    struct ca_rows sums = CA_ROWS(rank_sum, job);
    if (!sums.count)
        return ca_no_data(job, "it has no communication operators. They are recorded by %s",
                          comm_op_table.recorded_by);
    bool has_steps = false;
    CA_EACH (rank_sum, sum, sums)
        has_steps |= CA_KNOWN(sum->step);
    struct ca_arena *arena = ca_scratch(job);
    struct rank_sum mean = mean_of(arena, sums, has_steps);
    const char *total = ca_format(
        arena, has_steps ? CA_T("They take %s per rank and step") : CA_T("They take %s per rank"),
        ca_quantity_text(arena, mean.elapsed, CA_UNIT_MS));
    if (mean.untimed > NEGLIGIBLE * mean.elapsed)
        ca_say(job,
               CA_T("%s. How much of that is moving data is unknown, since the profiler gives "
                    "no transit time for %s of it. ClusterCommunicationBandwidth has the links' "
                    "own times."),
               total, ca_quantity_text(arena, mean.untimed, CA_UNIT_MS));
    else if (!CA_KNOWN(mean.transit))
        ca_say(job, CA_T("%s. How much of that is moving data is unknown."), total);
    else
        ca_say(job, CA_T("%s, of which %s (%.0f%%) is moving data."), total,
               ca_quantity_text(arena, mean.transit, CA_UNIT_MS),
               100 * ca_ratio(mean.transit, mean.elapsed));
    if (!mean.is_estimate)
        ca_say_note(
            job,
            CA_T("These are the profiler's own figures. They include time that computing hides."));
    else if (CA_KNOWN(mean.transit))
        ca_say_note(job, CA_T("These are estimates from the members' durations. They include time "
                              "that computing hides."));
    else
        ca_say_note(
            job,
            CA_T("Members are missing or unmatched; collective_sum splits what can be split."));
    return true;
}

CA_RECIPE(communication_time_sum) = {
    .abi = CA_ABI,
    .name = "communication_time_sum",
    .summary = "Communication time: transfer, wait and bandwidth of each operator",
    .question = CA_WORDS("How long do communication operators take?"),
    .doc =
        "Ascend captures from Level1 up have the profiler's own figures. For others, transit is\n"
        "estimated as the shortest duration among a group's members, and the rest is wait;\n"
        "both are NULL where members are missing.",
    .needs = CA_RECIPES(&communication_group_map_recipe, &communication_estimates_recipe),
    .stages = CA_STAGES({.map = map,
                         .reads = CA_READS(CA_WANT(comm_time, "*"), CA_WANT(comm_bandwidth, "*"))},
                        {.reduce = add_estimates, .over = &estimate_table},
                        {.reduce = append_time_total, .over = &time_total_table},
                        {.reduce = append_bandwidth_total, .over = &bandwidth_total_table},
                        {.once = summarise}),
    .writes = CA_TABLES(&group_mapping_table, &op_time_table, &op_bandwidth_table),
};
