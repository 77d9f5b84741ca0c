/* communication_matrix_sum: how much crossed each rank-to-rank link, and how fast. */
#include "msprof/communication/estimates.h"
#include "msprof/communication/matrix.h"

CA_DEFINE_TABLE(matrix, MATRIX_COLUMNS, .name = "ClusterCommunicationMatrix",
                .shown_last = TOTAL_OP,
                .doc = CA_WORDS("What crossed each link, by group, step and kind of operator"),
                .key = "group_name", .csv = "CommMatrixSum/cluster_communication_matrix.csv");
CA_DEFINE_TABLE(link_sum, LINK_SUM_COLUMNS, .name = "ClusterLinkBandwidth",
                .shown_first = "transport_type, bandwidth", .shown_last = "transit_size < 1",
                .doc = CA_WORDS("Each link between two ranks, over all groups and steps"),
                .csv = "CommMatrixSum/cluster_link_bandwidth.csv");
CA_TABLE(link_part, LINK_SUM_COLUMNS, .key = "src_rank, dst_rank, transport_type",
         .is_consumed = true);

#define REPORTED_COLUMNS(COL)                                                                      \
    COL(i32, rank, "The rank that reported it; unknown when its ends are ranks already")           \
    CA_COMM_LINK_COLUMNS(COL)
CA_TABLE(reported, REPORTED_COLUMNS, .key = "group_name", .is_consumed = true);

static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    CA_EACH (comm_link, link, rank)
        CA_EMIT(job, reported, rank->id, link->step, link->type, link->name, link->group_name,
                link->src, link->dst, link->transport, link->op_name, link->transit_mb,
                link->transit_ms);
    if (ca_facts(rank)->measures_transfers && !CA_FIRST(comm_link, rank) &&
        CA_FIRST(comm_time, rank))
        ca_warn(job, "no_links", 1,
                "no communication_matrix.json or CommAnalyzerMatrix, so no per-link "
                "figures. They are recorded by %s",
                comm_link_table.recorded_by);
    return true;
}

static bool add_sends(struct ca_job *job, const struct ca_group *group)
{
    CA_EACH (sent, send, group)
        CA_EMIT(job, reported, .rank = CA_NULL32, .step = send->step, .type = CA_P2P,
                .name = "send-total", .group_name = send->group_name, .src = send->src,
                .dst = send->dst, .transit_mb = send->transit_mb, .transit_ms = send->transit_ms);
    return true;
}

/* From positions in a group to ranks. */
struct positions {
    struct ca_map ranks;
    bool is_identity, is_assumed;
};

/* The metadata comes first. A rank that reports the link k-k is at position k. */
static struct positions find_positions(struct ca_job *job, const struct ca_group *group)
{
    const struct reported *first = CA_FIRST(reported, group);
    const struct group_mapping *mapping = find_group(job, first->type, first->group_name);
    ca_i32_vec stated = ca_parse_ranks(ca_scratch(job), mapping ? mapping->positions : NULL);
    struct positions positions = {CA_MAP(ca_scratch(job), int32_t), .is_identity = !stated.count};
    for (size_t i = 0; i < stated.count; i++)
        *(int32_t *)ca_map_put(&positions.ranks, CA_KEY(i)) = stated.items[i];
    CA_EACH (reported, link, group) {
        if (link->src != link->dst || !CA_KNOWN(link->rank))
            continue;
        int32_t *rank = ca_map_put(&positions.ranks, CA_KEY(link->src));
        if (positions.ranks.added)
            *rank = link->rank;
        else if (*rank != link->rank)
            ca_warn(job, "position_conflict", 1,
                    "ranks %d and %d both seem to be member %d of the group %s; rank %d is taken",
                    *rank, link->rank, link->src, link->group_name, *rank);
        positions.is_identity &= link->src == link->rank;
    }
    positions.is_identity &= positions.ranks.values.count > 0;
    return positions;
}

static int32_t rank_at(struct positions *positions, const struct reported *link, int32_t position)
{
    if (!CA_KNOWN(link->rank))
        return position;
    const int32_t *rank = ca_map_get(&positions->ranks, CA_KEY(position));
    positions->is_assumed |= !rank && positions->is_identity;
    return rank ? *rank : positions->is_identity ? position : CA_NULL32;
}

static void merge(struct ca_map *rows, struct ca_key key, const struct matrix *part,
                  bool last_names_it)
{
    struct matrix *row = ca_map_put(rows, key);
    double size = row->transit_size + part->transit_size,
           time = row->transit_time + part->transit_time;
    if (rows->added || last_names_it)
        *row = *part;
    row->transit_size = size;
    row->transit_time = time;
    row->bandwidth = ca_ratio(size, time);
}

static void emit_totals(struct ca_job *job, const struct ca_map *rows)
{
    struct ca_map totals = CA_MAP(ca_scratch(job), struct matrix);
    CA_MAP_EACH (struct matrix, row, rows) {
        struct matrix part = *row;
        part.hccl_op_name = TOTAL_OP;
        if (ca_contains(row->hccl_op_name, "total"))
            merge(&totals, CA_KEY(row->step, row->src_rank, row->dst_rank), &part, false);
    }
    CA_MAP_EACH (struct matrix, total, &totals) {
        ca_emit(job, &matrix_table, total);
        if (total->src_rank == total->dst_rank)
            continue;
        struct link_part *sum =
            CA_UPSERT(job, link_part, total->src_rank, total->dst_rank, total->transport_type);
        sum->transit_size += total->transit_size;
        sum->transit_time += total->transit_time;
    }
}

static bool merge_group(struct ca_job *job, const struct ca_group *group)
{
    struct positions positions = find_positions(job, group);
    struct ca_map rows = CA_MAP(ca_scratch(job), struct matrix);
    struct step_labels labels = {job};
    int64_t dropped = 0;
    CA_EACH (reported, link, group) {
        struct matrix part = {step_label(&labels, link->step),
                              link->name,
                              link->group_name,
                              rank_at(&positions, link, link->src),
                              rank_at(&positions, link, link->dst),
                              link->transport,
                              link->op_name,
                              link->transit_mb,
                              link->transit_ms,
                              0,
                              link->step,
                              link->type};
        if (CA_KNOWN(part.src_rank) && CA_KNOWN(part.dst_rank))
            merge(&rows, CA_KEY(link->step, link->type, link->name, part.src_rank, part.dst_rank),
                  &part, ca_run(job)->has_text_summaries);
        else
            dropped++;
    }
    CA_MAP_EACH (struct matrix, row, &rows)
        ca_emit(job, &matrix_table, row);
    emit_totals(job, &rows);
    ca_str name = CA_FIRST(reported, group)->group_name;
    if (dropped)
        ca_warn(job, "unmapped_links", dropped,
                "%lld matrix rows of the group %s are left out: they lead to members "
                "that were not loaded, and no parallel_group_info says which ranks those are",
                (long long)dropped, name);
    if (positions.is_assumed)
        ca_warn(job, "assumed_ranks", 1,
                "the group %s has members that were not loaded; their positions in it "
                "are taken for their ranks, as holds for the loaded ones",
                name);
    return true;
}

static bool sum_link(struct ca_job *job, const struct ca_group *group)
{
    const struct link_part *first = CA_FIRST(link_part, group);
    struct link_sum sum = {first->src_rank, first->dst_rank, first->transport_type};
    CA_EACH (link_part, part, group) {
        sum.transit_size += part->transit_size;
        sum.transit_time += part->transit_time;
    }
    sum.bandwidth = ca_ratio(sum.transit_size, sum.transit_time);
    ca_emit(job, &link_sum_table, &sum);
    return true;
}

CA_RECIPE(communication_matrix_sum) = {
    .abi = CA_ABI,
    .name = "communication_matrix_sum",
    .summary = "Links: what crossed each one, and how fast",
    .question = CA_WORDS("Is any link slow?"),
    .doc = "Only Ascend captures from Level1 up record links. For others it gives each group's\n"
           "bytes, transfer time and bus bandwidth, and links only for sends whose two ends were\n"
           "read.",
    .needs = CA_RECIPES(&communication_group_map_recipe, &communication_estimates_recipe),
    .stages = CA_STAGES({.map = map,
                         .reads = CA_READS(CA_WANT(comm_link, "*"), CA_WANT(comm_time, ""))},
                        {.reduce = add_sends, .over = &sent_table},
                        {.reduce = merge_group,
                         .over = &reported_table,
                         .prepare = index_groups,
                         .uses = CA_TABLES(&group_mapping_table)},
                        {.reduce = sum_link, .over = &link_part_table}, {.once = summarise_links}),
    .writes = CA_TABLES(&matrix_table, &link_sum_table, &group_bandwidth_table),
    .charts = CA_CHARTS({CA_HEAT_MAP, CA_WORDS("Link bandwidth"), &busy_link_table, .x = "dst_rank",
                         .y = "src_rank", .values = "bandwidth", .unit = "GB/s", .low_is_bad = true,
                         .color = "transport_type", .is_headline = true}),
};
