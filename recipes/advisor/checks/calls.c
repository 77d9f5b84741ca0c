/* Checks that count events by name: allocator calls, data loading, compilation, a user's own. */
#include "advisor/check.h"

struct tally {
    ca_str name; /* of the longest */
    int64_t count;
    ca_ns total, longest;
    ca_intervals spans;
};

struct tallies {
    struct tally all;
    struct ca_map by_name;
    bool is_seen; /* some event has the name, however short */
};

static void add_event(struct ca_arena *arena, struct tally *tally, ca_str name, ca_ns start,
                      ca_ns end)
{
    if (!tally->count++ || end - start > tally->longest) {
        tally->longest = end - start;
        tally->name = name;
    }
    tally->total += end - start;
    ca_add_interval(arena, &tally->spans, start, end);
}

static const struct ca_table *table_of(const struct adv_rule *rule)
{
    const struct ca_table *tables[] = {&framework_op_table, &runtime_call_table, &kernel_table};
    int position = adv_choice("framework_op|runtime_call|kernel", adv_text(rule, "events"));
    return tables[CA_MAX(position, 0)];
}

/* The events that the rule's `events` and `name` choose. Skips the check if none could be there. */
static struct tallies tally_events(struct adv_check *check)
{
    const struct ca_table *table = table_of(check->rule);
    struct ca_rows rows = ca_rank_rows(check->rank, table);
    struct adv_names names = table == &framework_op_table ? check->facts->op_names
                             : table == &runtime_call_table
                                 ? check->facts->call_names
                                 : adv_names_of(check->arena, check->rank, table);
    ca_ns least = adv_limit_ns(check->rule, "least_each_us");
    struct tallies tallies = {.by_name = CA_MAP(check->arena, struct tally)};
    const struct ca_pattern *pattern = adv_pattern(check->rule, "name");
    bool *is_chosen = CA_NEW(check->arena, bool, names.distinct.count);
    for (size_t i = 0; i < names.distinct.count; i++) {
        ca_str name = names.distinct.items[i];
        tallies.is_seen |= is_chosen[i] = name && ca_pattern_matches(pattern, ca_text_of(name));
    }
    for (size_t i = 0; tallies.is_seen && i < rows.count; i++) {
        const struct ca_interval *span = ca_row(rows, i); /* every event begins with its times */
        if (!is_chosen[names.of_rows[i]] || span->end - span->start < least)
            continue;
        ca_str name = names.distinct.items[names.of_rows[i]];
        add_event(check->arena, &tallies.all, name, span->start, span->end);
        add_event(check->arena, ca_map_put(&tallies.by_name, CA_KEY(name)), name, span->start,
                  span->end);
    }
    bool is_recorded =
        table == &framework_op_table ? check->facts->has_operators : check->facts->has_api_calls;
    if (check->rule->is_built_in ? !is_recorded : !rows.count)
        adv_skip(check, ca_format(check->arena, "no_%s", table->id));
    return tallies;
}

static bool is_enough(const struct adv_check *check, const struct tally *tally)
{
    return tally->count &&
           (double)tally->count >= ca_or_zero(adv_limit(check->rule, "least_count")) &&
           tally->total >= adv_limit_ns(check->rule, "least_total_us");
}

static struct adv_grid grid_of(const struct adv_check *check, const struct ca_map *by_name)
{
    struct adv_grid grid = adv_grid(check->arena, "name|calls|total(us)|longest(us)");
    CA_MAP_EACH (const struct tally, tally, by_name)
        ADV_ROW(&grid, text_cell(tally->name), whole_cell(tally->count), us_cell(tally->total),
                us_cell(tally->longest));
    adv_sort_by(&grid, "total(us)");
    return grid;
}

static const char *evidence_of(const struct adv_check *check, const struct tally *tally)
{
    const struct adv_rule *rule =
        adv_text(check->rule, "evidence") ? check->rule : adv_general(&check->settings->rules);
    return ADV_FILL(check->arena, rule, rule == check->rule ? "evidence" : "named_events",
                    {"name", tally->name}, {"count", .whole = tally->count},
                    {"time", .whole = tally->total}, {"longest", .whole = tally->longest});
}

static const enum adv_priority *severity_by_share(const struct adv_check *check, ca_ns time)
{
    ca_ns all = 0;
    CA_EACH (step_window, window, check->rank)
        all += CA_DURATION(window);
    enum adv_priority severity =
        adv_priority_of(&check->settings->rules, ca_ratio((double)time, (double)all));
    return all ? ca_copy(check->arena, &severity, sizeof severity) : NULL;
}

void adv_check_named_events(struct adv_check *check)
{
    struct tallies tallies = tally_events(check);
    struct tally *all = &tallies.all;
    if (!tallies.is_seen && !check->skipped && adv_text(check->rule, "collect"))
        adv_skip(check, "collect");
    if (!is_enough(check, all))
        return;
    struct adv_grid grid = grid_of(check, &tallies.by_name);
    ca_merge_intervals(&all->spans);
    const char *advice = ADV_WORDS(check, "advice", {"name", all->name},
                                   {"count", .whole = all->count}, {"time", .whole = all->total});
    ADV_REPORT(check, .evidence = evidence_of(check, all), .grid = &grid, .advice = advice,
               .gain = ADV_GAIN(ca_length(&all->spans)));
}

void adv_check_compilation(struct adv_check *check)
{
    struct tally all = tally_events(check).all;
    if (!is_enough(check, &all))
        return;
    struct adv_grid grid = adv_grid(check->arena, "Issues|op name|counts|total time");
    ADV_ROW(&grid, text_cell("operator dispatch"), text_cell(all.name), whole_cell(all.count),
            us_cell(all.total));
    ADV_REPORT(check, .evidence = evidence_of(check, &all), .grid = &grid, .host_spans = &all.spans,
               .severity = severity_by_share(check, all.total));
}
