/* Recording what a check says, and merging what it said of many ranks. */
#include "advisor/results.h"

#include "advisor/steps.h"
#include "common/diagnosis.h"
#include "common/text.h"

#include <stdlib.h>

CA_DEFINE_TABLE(adv_hit, ADV_HIT_COLUMNS, .key = "check, variant");
CA_DEFINE_TABLE(adv_merged_hit, ADV_HIT_COLUMNS, .order = "check, -gain");
CA_DEFINE_TABLE(adv_detail, ADV_DETAIL_COLUMNS, .order = "check, sheet, first_rank");
CA_DEFINE_TABLE(adv_outcome, ADV_OUTCOME_COLUMNS, .key = "check");
CA_DEFINE_TABLE(adv_merged_outcome, ADV_OUTCOME_COLUMNS, .order = "check, status, rank");

struct adv_check adv_begin_check(struct ca_job *job, const char *id, int32_t rank)
{
    static const struct adv_facts no_facts;
    const struct adv_settings *settings = ca_state(job);
    return (struct adv_check){.job = job,
                              .arena = ca_scratch(job),
                              .settings = settings,
                              .rule = adv_find_rule(&settings->rules, ADV_CHECKS, id),
                              .rank_id = rank,
                              .facts = &no_facts};
}

static int32_t position_of(const struct adv_check *check)
{
    return (int32_t)(check->rule - check->settings->rules.sections[ADV_CHECKS].items);
}

const char *adv_key_for(const struct adv_check *check, const struct adv_rule *rule, const char *key)
{
    const char *own =
        check->platform ? ca_format(check->arena, "%s_%s", check->platform, key) : key;
    return adv_entry(rule, own) ? own : key;
}

void adv_skip(struct adv_check *check, const char *key)
{
    check->skipped =
        adv_fill(check->arena, adv_owner(&check->settings->rules, check->rule, key), key, NULL);
}

bool adv_is_chosen(struct adv_check *check)
{
    const struct adv_rule *rule = check->rule;
    const char *scope = adv_text(rule, "scope"), *variable = adv_text(rule, "disabled_by");
    if (!adv_is_enabled(rule))
        adv_skip(check, "switched_off");
    else if (variable && adv_choice("true", getenv(variable)) == 0)
        check->skipped = ADV_FILL(check->arena, adv_general(&check->settings->rules),
                                  "switched_off_by", {"variable", variable});
    else if (adv_choice("all", check->settings->scope) < 0 && adv_choice("overview", scope) < 0 &&
             adv_choice(check->settings->scope, scope) < 0)
        adv_skip(check, "out_of_scope");
    check->is_foreign =
        check->rank && (adv_matches(rule, "not_for", check->platform) ||
                        adv_matches(rule, "not_for", ca_facts(check->rank)->framework));
    return !check->skipped && !check->is_foreign;
}

static size_t most_rows(const struct adv_check *check)
{
    enum { MANY_RANKS = 64, CUT_FOR_MANY = 10 };
    double rows = adv_limit(adv_general(&check->settings->rules), "detail_rows");
    if (!CA_KNOWN(check->rank_id))
        return 1000000; /* a row for each rank, and all that a sheet holds */
    return (size_t)fmin(ca_run(check->job)->rank_count > MANY_RANKS ? rows / CUT_FOR_MANY : rows,
                        1e5);
}

static const char *headline_of(const struct adv_rule *rule)
{
    return ca_or(adv_text(rule, "headline"), rule->is_built_in ? NULL : adv_text(rule, "title"));
}

void adv_report(struct adv_check *check, const struct adv_result *result)
{
    const struct adv_facts *facts = check->facts;
    bool is_view = adv_relation_of(check->rule) == ADV_DECIDES;
    struct adv_hit hit = {
        .check = position_of(check),
        .variant = result->variant,
        .rank = check->rank_id,
        .gain = CA_NULL64,
        .all_steps = result->gain || result->host_spans ? (int64_t)facts->steps : 0,
        .is_remark = result->is_remark || is_view,
        .severity = (int32_t)(result->severity ? *result->severity : adv_severity(check->rule)),
        .count = result->count,
        .flagged_time = result->flagged_time,
        .kernel_time = facts->kernel_time,
        .headline = result->is_survey ? NULL : headline_of(check->rule),
        .evidence = result->evidence,
        .advice = result->advice ? result->advice : adv_words(check, "advice"),
        .sheet = result->sheet,
    };
    if (result->gain || result->step_gain) {
        hit.gain = CA_MAX(result->gain ? *result->gain : *result->step_gain, 0);
        hit.steps = result->step_gain != NULL;
    } else if (result->host_spans && facts->sound_steps) {
        ca_merge_intervals(result->host_spans);
        hit.gain = ca_overlap(result->host_spans, &facts->host_idle);
        hit.steps = facts->sound_steps < facts->steps ? (int64_t)facts->sound_steps : 0;
    }
    if (result->grid) {
        struct ca_text bytes = adv_pack_grid(result->grid, most_rows(check));
        hit.grid = ca_blob_save(check->job, bytes.ptr, bytes.len);
        hit.grid_hash = (int64_t)(text_hash(bytes) >> 1);
    }
    ca_emit(check->job, &adv_hit_table, &hit);
    if (!hit.is_remark)
        CA_EMIT(check->job, adv_outcome, .check = hit.check, .status = ADV_TRIGGERED,
                .rank = hit.rank);
}

void adv_end_check(const struct adv_check *check)
{
    enum adv_status status = !check->skipped ? ADV_PASSED : check->is_bare ? ADV_BARE : ADV_SKIPPED;
    if (!check->is_foreign)
        CA_EMIT(check->job, adv_outcome, .check = position_of(check), .status = (int32_t)status,
                .rank = check->rank_id, .reason = check->skipped);
}

/* An unknown rank stands for the whole job, and gives way to any that are named. */
static const char *ranges_of(struct ca_arena *arena, ca_i32_vec *ranks)
{
    if (!ranks->count)
        return NULL;
    size_t count = ca_unique_i32(ranks->items, ranks->count);
    size_t first = !CA_KNOWN(ranks->items[0]);
    return first < count ? ca_rank_ranges(arena, ranks->items + first, count - first) : NULL;
}

/* The ranks that have the same rows for a detail sheet. */
struct same_rows {
    const struct adv_hit *hit;
    ca_i32_vec ranks;
};

/* Keeps the rows of the first few ranks, and returns how many ranks are left out. */
static int64_t keep_details(struct ca_job *job, const struct adv_hit *hits, size_t count)
{
    struct ca_arena *arena = ca_scratch(job);
    const struct adv_settings *settings = ca_state(job);
    double most = adv_limit(adv_general(&settings->rules), "detail_ranks");
    struct ca_map kept = CA_MAP(arena, struct same_rows);
    int64_t left_out = 0;
    for (const struct adv_hit *hit = hits; hit < hits + count && hit->grid.size; hit++) {
        struct same_rows *same = (double)kept.values.count < most
                                     ? ca_map_put(&kept, CA_KEY(hit->grid_hash))
                                     : ca_map_get(&kept, CA_KEY(hit->grid_hash));
        left_out += !same;
        if (same) {
            same->hit = hit;
            CA_PUSH(arena, &same->ranks, hit->rank);
        }
    }
    CA_MAP_EACH (struct same_rows, same, &kept) {
        const char *ranges = ranges_of(arena, &same->ranks);
        CA_EMIT(job, adv_detail, .check = hits->check, .sheet = hits->sheet,
                .first_rank = same->ranks.items[0], .ranks = ranges, .grid = same->hit->grid);
    }
    return left_out;
}

/* A rank without steps has no gain to state. */
static void scale_to_mean_step(struct ca_job *job, struct adv_hit *hit)
{
    if (!CA_KNOWN(hit->gain))
        return;
    struct adv_steps steps = adv_steps_of(ca_scratch(job), CA_ROWS(step_budget, job), hit->rank);
    if (!(steps.mean.step_us > 0)) {
        hit->gain = CA_NULL64;
        return;
    }
    double count = hit->steps ? (double)hit->steps : adv_count_steps(ca_scratch(job), &steps);
    hit->step_time = llround(steps.mean.step_us * 1e3);
    hit->gain = llround(fmin((double)hit->gain / count, (double)hit->step_time));
}

static struct ca_map accused_ranks(struct ca_job *job)
{
    struct ca_map accused = CA_MAP(ca_scratch(job), bool);
    CA_EACH (diagnosis, row, job) {
        ca_i32_vec ranks = ca_parse_ranks(ca_scratch(job), row->ranks);
        CA_FOR (rank, &ranks)
            ca_map_put(&accused, CA_KEY(*rank));
    }
    return accused;
}

/* Ranks run in step, so their gains do not add: the finding's is the largest. */
bool adv_merge_hits(struct ca_job *job, const struct ca_group *group)
{
    struct ca_arena *arena = ca_scratch(job);
    size_t count = group->rows.count;
    struct adv_hit *hits = ca_copy(arena, group->rows.data, count * sizeof *hits);
    struct ca_map accused = accused_ranks(job);
    for (size_t i = 0; i < count; i++) {
        scale_to_mean_step(job, &hits[i]);
        hits[i].is_accused = ca_map_get(&accused, CA_KEY(hits[i].rank)) != NULL;
    }
    ca_sort_rows(&adv_hit_table, hits, count, "is_remark, -gain, -severity, -is_accused, rank");
    struct adv_hit merged = hits[0];
    ca_i32_vec ranks = {0};
    for (size_t i = 0; i < count && hits[i].is_remark == merged.is_remark; i++) {
        CA_PUSH(arena, &ranks, hits[i].rank);
        merged.severity = CA_MAX(merged.severity, hits[i].severity);
    }
    merged.ranks = ranges_of(arena, &ranks);
    merged.rank_count = (int64_t)ranks.count;
    /* The sheet has the rank that the evidence is about, and then those at fault. */
    ca_sort_rows(&adv_hit_table, hits + 1, count - 1, "-is_accused");
    merged.ranks_left_out = keep_details(job, hits, count);
    const struct adv_settings *settings = ca_state(job);
    if (adv_relation_of(&settings->rules.sections[ADV_CHECKS].items[merged.check]) == ADV_DECIDES)
        merged.gain = CA_NULL64; /* a view's own figure only chooses the ranks for its sheet */
    ca_emit(job, &adv_merged_hit_table, &merged);
    return true;
}

/* The ranks on which a check had the same outcome. */
struct tally {
    const struct adv_outcome *outcome;
    ca_i32_vec ranks;
};

bool adv_merge_outcomes(struct ca_job *job, const struct ca_group *group)
{
    struct ca_arena *arena = ca_scratch(job);
    struct ca_map triggered = CA_MAP(arena, bool), tallies = CA_MAP(arena, struct tally);
    CA_EACH (adv_outcome, outcome, group)
        if (outcome->status == ADV_TRIGGERED)
            ca_map_put(&triggered, CA_KEY(outcome->rank));
    CA_EACH (adv_outcome, outcome, group) {
        /* An outcome without a rank is that of the whole job. */
        if (outcome->status != ADV_TRIGGERED &&
            (CA_KNOWN(outcome->rank) ? ca_map_get(&triggered, CA_KEY(outcome->rank)) != NULL
                                     : triggered.values.count > 0))
            continue;
        struct tally *tally = ca_map_put(&tallies, CA_KEY(outcome->status, outcome->reason));
        tally->outcome = outcome;
        CA_PUSH(arena, &tally->ranks, outcome->rank);
    }
    CA_MAP_EACH (struct tally, tally, &tallies) {
        const char *ranges = ranges_of(arena, &tally->ranks);
        CA_EMIT(job, adv_merged_outcome, .check = tally->outcome->check,
                .status = tally->outcome->status, .rank = tally->ranks.items[0], .ranks = ranges,
                .reason = tally->outcome->reason);
    }
    return true;
}
