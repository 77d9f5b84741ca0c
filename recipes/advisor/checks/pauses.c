/* The host standing still for garbage collection, recorded or suspected. */
#include "advisor/check.h"

static void report_pauses(struct adv_check *check, ca_intervals *pauses)
{
    struct adv_grid grid = adv_grid(check->arena, "timestamp|duration(us)");
    ca_ns total = 0, longest = 0;
    CA_FOR (pause, pauses) {
        /* A cell's number would lose the last digits of an epoch time. */
        ADV_ROW(&grid, text_cell(ca_us_text(check->arena, pause->start)),
                us_cell(pause->end - pause->start));
        total += pause->end - pause->start;
        longest = CA_MAX(longest, pause->end - pause->start);
    }
    adv_sort_by(&grid, "duration(us)");
    const char *evidence = ADV_WORDS(check, "evidence", {"count", .whole = (int64_t)pauses->count},
                                     {"time", .whole = total}, {"longest", .whole = longest});
    if (pauses->count)
        ADV_REPORT(check, .evidence = evidence, .grid = &grid,
                   .gain = ADV_GAIN(adv_idle_during(check, pauses)));
}

static bool records_gc(const struct adv_check *check)
{
    return CA_ALL_ROWS(gc, check->rank).count ||
           adv_matches(adv_find_rule(&check->settings->rules, ADV_CHECKS, "gc"), "recorded",
                       ca_metadata(check->rank, "profiler_info"));
}

void adv_check_gc(struct adv_check *check)
{
    ca_ns least = adv_limit_ns(check->rule, "least_each_us");
    ca_intervals pauses = {0};
    CA_EACH (gc, gc, check->rank)
        if (CA_DURATION(gc) >= least)
            CA_PUSH(check->arena, &pauses, (struct ca_interval){gc->start_ns, gc->end_ns});
    if (!records_gc(check))
        adv_skip(check, "collect");
    report_pauses(check, &pauses);
}

static ca_intervals long_gaps(const struct adv_check *check)
{
    const ca_intervals *busy = &check->facts->busy;
    ca_ns least = adv_limit_ns(check->rule, "idle_us");
    ca_intervals gaps = {0};
    for (size_t i = 1; i < busy->count; i++)
        if (busy->items[i].start - busy->items[i - 1].end > least)
            CA_PUSH(check->arena, &gaps,
                    (struct ca_interval){busy->items[i - 1].end, busy->items[i].start});
    return gaps;
}

struct activity {
    ca_ns time;
    int64_t calls;
};

/* A wait for the next batch is quiet too, and has a check of its own. */
static ca_intervals loading_times(const struct adv_check *check)
{
    struct adv_check loader = adv_begin_check(check->job, "data_loader", check->rank_id);
    struct adv_matcher matcher = adv_matcher(&loader, "name");
    ca_intervals spans = {0};
    CA_EACH (framework_op, op, check->rank)
        if (adv_is_match(&matcher, op->name))
            ca_add_interval(check->arena, &spans, op->start_ns, op->end_ns);
    return spans;
}

void adv_check_suspected_gc(struct adv_check *check)
{
    ca_intervals gaps = long_gaps(check), quiet = {0};
    struct activity *activities = CA_NEW(check->arena, struct activity, gaps.count);
    bool is_gpu = ca_same_text(check->facts->platform, "gpu"),
         has_calls = check->facts->has_api_calls;
    CA_EACH (runtime_call, call, check->rank) {
        if (!gaps.count || !(is_gpu || ca_same_text(call->level, "acl")))
            continue;
        size_t at = ca_first_ending_after(&gaps, call->start_ns - 1);
        if (at < gaps.count && gaps.items[at].start <= call->end_ns) {
            activities[at].time += CA_DURATION(call);
            activities[at].calls++;
        }
    }
    if (records_gc(check) || !has_calls || !check->facts->busy.count) {
        adv_skip(check, records_gc(check) ? "not_needed"
                        : has_calls       ? "no_kernel"
                                          : "no_runtime_call");
        return;
    }
    ca_intervals loading = gaps.count ? loading_times(check) : gaps;
    for (size_t i = 0; i < gaps.count; i++) {
        struct ca_interval gap = gaps.items[i];
        ca_ns length = gap.end - gap.start;
        if ((double)activities[i].time / (double)length < adv_limit(check->rule, "call_share") &&
            (double)activities[i].calls / ca_us(length) < adv_limit(check->rule, "calls_per_us") &&
            ca_length_within(&loading, gap.start, gap.end) < length / 2)
            CA_PUSH(check->arena, &quiet, gap);
    }
    report_pauses(check, &quiet);
}
