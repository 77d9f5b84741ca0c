/* Says whether any link is slow, or any group where links are not recorded. */
#include "msprof/communication/estimates.h"
#include "msprof/communication/matrix.h"

enum { SHOWN = 3 };
/* Below this, a link's time is latency and says little about its bandwidth. */
static const double LEAST_MB = 1;
/* Of the median of its kind. */
static const double SLOW_SHARE = 0.7;

#define RATED_COLUMNS(COL)                                                                         \
    COL(str, kind, "A link's transport, or a group's collective and role")                         \
    COL(i64, layout, "Only those of one kind and layout are compared")                             \
    COL(str, name, "The link or group")                                                            \
    COL(f64, bandwidth, "GB/s")                                                                    \
    COL(f64, median, "Of those that it is compared with")                                          \
    COL(f64, share, "Of the median; infinite if it is compared with no other")
CA_TABLE(rated, RATED_COLUMNS);

CA_DEFINE_TABLE(busy_link, BUSY_LINK_COLUMNS);

typedef CA_VEC(struct rated) ratings;

/* Without a transport, ranks that lie alike in blocks of 4 and 8 are taken to have like links. */
static int64_t layout_of(int32_t low, int32_t high, size_t members)
{
    return (int64_t)((uint64_t)members << 34 | (uint64_t)(high - low) << 2 |
                     (uint64_t)(low / 4 == high / 4) << 1 | (low / 8 == high / 8));
}

/* Sorts them, the slowest for its kind first. */
static void rate(ratings *all)
{
    struct rated *items = all->items;
    ca_sort_rows(&rated_table, items, all->count, "kind, layout, bandwidth");
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        while (end < all->count && ca_same_text(items[end].kind, items[first].kind) &&
               items[end].layout == items[first].layout)
            end++;
        double median =
            (items[(first + end - 1) / 2].bandwidth + items[(first + end) / 2].bandwidth) / 2;
        for (size_t i = first; i < end; i++) {
            items[i].median = median;
            items[i].share = end - first > 1 ? ca_ratio(items[i].bandwidth, median) : INFINITY;
        }
    }
    ca_sort_rows(&rated_table, items, all->count, "share");
}

/* `what` is their name in the plural. Returns whether any is slow. */
static bool say_if_slow(struct ca_job *job, const char *what, const char *heading, ratings *all)
{
    rate(all);
    size_t slow = 0, compared = 0;
    CA_FOR (each, all) {
        slow += each->share < SLOW_SHARE;
        compared += isfinite(each->share) != 0;
    }
    const struct rated *first = all->items;
    if (slow)
        ca_say(job, CA_T("Yes, %zu of %zu %s: below %.0f%% of the median of the same kind."), slow,
               compared, what, 100 * SLOW_SHARE);
    else if (compared)
        ca_say(job,
               CA_T("None of %zu %s is slow: each reaches %.0f%% or more of the median of its "
                    "kind. The least is %.1f GB/s against %.1f GB/s (%s)."),
               compared, what, floor(100 * first->share), first->bandwidth, first->median,
               first->kind);
    else if (all->count)
        ca_say(
            job,
            CA_T(
                "That cannot be told without two %s of one kind to compare. The bandwidth of %s is "
                "%.1f GB/s (%s)."),
            what, first->name, first->bandwidth, first->kind);
    struct ca_grid *grid = CA_SAY_GRID(
        job, NULL, {heading}, {CA_T("Kind")}, {CA_T("Bandwidth"), CA_UNIT_GB_PER_S},
        {CA_T("Median of its kind"), CA_UNIT_GB_PER_S}, {CA_T("Share of that"), CA_UNIT_SHARE});
    for (const struct rated *row = first; row && row < first + CA_MIN(slow, SHOWN); row++)
        CA_GRID_ROW(grid, {row->name}, {row->kind}, CA_NUMBER(row->bandwidth),
                    CA_NUMBER(row->median), CA_NUMBER(row->share));
    return slow > 0;
}

static bool is_busy(const struct link_sum *link)
{
    return link->transit_size >= LEAST_MB && link->transit_time > 0;
}

static void say_slow_links(struct ca_job *job)
{
    struct ca_arena *arena = ca_scratch(job);
    ratings links = {0};
    CA_EACH (link_sum, link, job) {
        int32_t src = link->src_rank, dst = link->dst_rank;
        if (is_busy(link))
            CA_PUSH(arena, &links,
                    (struct rated){
                        ca_or(link->transport_type, "send"),
                        link->transport_type ? 0 : layout_of(CA_MIN(src, dst), CA_MAX(src, dst), 2),
                        ca_format(arena, "rank %d - rank %d", src, dst), link->bandwidth});
    }
    if (say_if_slow(job, CA_T("links"), CA_T("Link"), &links))
        CA_EACH (link_sum, link, job)
            if (is_busy(link))
                CA_EMIT(job, busy_link, .src_rank = link->src_rank, .dst_rank = link->dst_rank,
                        .transport_type = link->transport_type, .bandwidth = link->bandwidth);
    size_t all = ca_row_count(job, &link_sum_table);
    if (links.count < all)
        ca_say_note(job,
                    CA_T("Links that moved less than %.0f MB are not judged: %zu of the %zu in "
                         "ClusterLinkBandwidth."),
                    LEAST_MB, all - links.count, all);
}

static void say_slow_groups(struct ca_job *job)
{
    struct sum {
        const struct group_bandwidth *first;
        double bus_mb, ms;
    };
    struct ca_arena *arena = ca_scratch(job);
    struct ca_map sums = CA_MAP(arena, struct sum);
    CA_EACH (group_bandwidth, row, job) {
        if (!CA_KNOWN(row->bus_bandwidth) || row->collective == CA_SEND ||
            row->transit_size < LEAST_MB * (double)row->count)
            continue;
        struct sum *sum = ca_map_put(&sums, CA_KEY(row->group_name, row->collective));
        *sum = (struct sum){row, sum->bus_mb + row->bus_bandwidth * row->transit_time,
                            sum->ms + row->transit_time};
    }
    ratings groups = {0};
    index_groups(job);
    CA_MAP_EACH (struct sum, sum, &sums) {
        const struct group_mapping *group = find_group(job, CA_COLLECTIVE, sum->first->group_name);
        ca_i32_vec ranks = ca_parse_ranks(arena, group ? group->rank_set : NULL);
        const char *kind = ca_collective_labels[sum->first->collective];
        if (group && group->pg_name && *group->pg_name)
            kind = ca_format(arena, "%s %s", group->pg_name, kind);
        if (ranks.count)
            CA_PUSH(arena, &groups,
                    (struct rated){
                        kind, layout_of(ranks.items[0], ranks.items[ranks.count - 1], ranks.count),
                        ca_name_ranks(arena, ranks.items, ranks.count), sum->bus_mb / sum->ms});
    }
    say_if_slow(job, CA_T("groups"), CA_T("Group"), &groups);
}

bool summarise_links(struct ca_job *job)
{
    bool has_estimates = ca_row_count(job, &group_bandwidth_table) > 0;
    if (!ca_row_count(job, &matrix_table) && !has_estimates)
        return ca_no_data(job, "it has no communication operators. They are recorded by %s",
                          comm_op_table.recorded_by);
    if (has_estimates)
        say_slow_groups(job);
    say_slow_links(job);
    if (has_estimates)
        ca_say_note(job, CA_T("The capture does not record links. ClusterGroupBandwidth estimates "
                              "each group's bus bandwidth instead."));
    return true;
}
