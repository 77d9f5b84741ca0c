/* From the merged results to ranked findings. */
#include "advisor/report/review.h"

#include "advisor/steps.h"

CA_DEFINE_TABLE(adv_capture, ADV_CAPTURE_COLUMNS);
CA_DEFINE_TABLE(adv_finding, ADV_FINDING_COLUMNS);

static const char *describe_coverage(const struct adv_review *review)
{
    const struct ca_run_info *run = ca_run(review->job);
    const struct adv_capture *capture = CA_FIRST(adv_capture, review->job);
    int32_t world = run->world_size;
    CA_EACH (rank_place, rank, review->job) /* transfers may name ranks that no metadata does */
        world = CA_MAX(world, rank->world_size);
    struct ca_map steps = CA_MAP(review->arena, bool);
    CA_EACH (step_budget, budget, review->job)
        ca_map_put(&steps, CA_KEY(budget->step));
    bool is_partial = world > (int64_t)run->rank_count;
    const char *ranges = ca_rank_ranges(review->arena, run->ranks, run->rank_count);
    return ADV_SAY(review, is_partial ? "partial_coverage" : "coverage",
                   {"count", .whole = (int64_t)run->rank_count}, {"world", .whole = world},
                   {"ranks", adv_name_ranks(review->arena, review->rules, ranges)},
                   {"steps", ADV_SAY(review, steps.values.count ? "step_count" : "no_steps",
                                     {"count", .whole = (int64_t)steps.values.count})},
                   {"format", capture ? capture->format : "?"});
}

static void describe_steps(struct adv_review *review)
{
    struct ca_arena *arena = review->arena;
    struct ca_rows budgets = CA_ROWS(step_budget, review->job);
    ca_i32_vec phases = ca_phases_by_time(arena, budgets);
    ca_clear_row(&step_budget_table, &review->mean_step);
    CA_FOR (phase, &phases) {
        struct step_budget mean = ca_mean_budget(budgets, CA_ALL_RANKS, *phase);
        const char *label =
            CA_KNOWN(*phase) ? ca_format(arena, "%s ", ca_phase_labels[*phase]) : "";
        CA_PUSH(arena, &review->steps,
                ADV_SAY(review, "mean_step", {"phase", label},
                        {"budget", ca_budget_text(arena, &mean)}));
        if (phase == phases.items)
            review->mean_step = mean;
    }
    const char *caveats = ca_step_caveats(arena, budgets);
    if (caveats)
        CA_PUSH(arena, &review->caveats, ADV_SAY(review, "caveats", {"caveats", caveats}));
}

static void name_bare_ranks(struct adv_review *review)
{
    ca_i32_vec bare = {0};
    CA_EACH (adv_capture, capture, review->job)
        if (capture->is_bare)
            CA_PUSH(review->arena, &bare, capture->rank);
    const char *ranges = ca_rank_ranges(review->arena, bare.items, bare.count);
    if (bare.count)
        CA_PUSH(review->arena, &review->caveats,
                ADV_SAY(review, "bare_ranks",
                        {"ranks", adv_name_ranks(review->arena, review->rules, ranges)}));
}

/* Says whose figures they are if other ranks have others, and how many steps they add up. */
static const char *evidence_of(const struct adv_review *review, const struct adv_merged_hit *hit)
{
    bool is_view = adv_relation_of(adv_rule_at(review, hit->check)) == ADV_DECIDES;
    bool varies =
        is_view ? ca_run(review->job)->rank_count > 1 : CA_KNOWN(hit->gain) && hit->rank_count > 1;
    if ((hit->is_remark && !is_view) || (!varies && hit->all_steps < 2))
        return hit->evidence;
    return ADV_SAY(review,
                   !varies              ? "over_steps"
                   : hit->all_steps < 2 ? "of_rank"
                                        : "of_rank_over_steps",
                   {"rank", .whole = hit->rank}, {"steps", .whole = hit->all_steps},
                   {"evidence", hit->evidence});
}

struct adv_finding adv_finding_of(const struct adv_review *review, const struct adv_merged_hit *hit)
{
    bool is_priced = CA_KNOWN(hit->gain);
    double share = is_priced ? ca_ratio((double)hit->gain, (double)hit->step_time) : CA_NULL_REAL;
    return (struct adv_finding){
        .title = hit->headline,
        .ranks = hit->ranks,
        .evidence = evidence_of(review, hit),
        .advice = hit->advice,
        .sheet = adv_sheet_of(review, hit->check, hit->sheet),
        .check_number = hit->check + 1,
        .gain = hit->gain,
        .share = share,
        .priority = is_priced ? (int32_t)adv_priority_of(review->rules, share) : hit->severity,
    };
}

static void rank_findings(struct adv_review *review)
{
    CA_EACH (adv_merged_hit, hit, review->job) {
        struct adv_finding *same = adv_same_finding(review, hit);
        if (same)
            same->sheet = ca_or(adv_sheet_of(review, hit->check, hit->sheet), same->sheet);
        else if (!hit->is_remark && hit->headline && hit->gain != 0)
            CA_PUSH(review->arena, &review->findings, adv_finding_of(review, hit));
    }
    ca_sort_rows(&adv_finding_table, review->findings.items, review->findings.count,
                 "-gain, -priority");
    const struct adv_rule *general = adv_general(review->rules);
    double room = adv_limit(general, "shown_findings");
    CA_FOR (finding, &review->findings) {
        /* Those of diagnose, and a grave one without a figure, show however many come before. */
        if (finding->cause)
            finding->is_minor = false;
        else if (CA_KNOWN(finding->share))
            finding->is_minor = finding->share < adv_limit(general, "negligible_share") || room < 1;
        else
            finding->is_minor = finding->priority < (room < 1 ? ADV_HIGH : ADV_MEDIUM);
        room -= !finding->is_minor;
    }
    ca_sort_rows(&adv_finding_table, review->findings.items, review->findings.count, "is_minor");
}

struct adv_review adv_review_of(struct ca_job *job)
{
    const struct adv_settings *settings = ca_state(job);
    struct adv_review review = {job, ca_scratch(job), &settings->rules};
    review.coverage = describe_coverage(&review);
    describe_steps(&review);
    name_bare_ranks(&review);
    adv_gather_details(&review);
    adv_add_verdict(&review);
    rank_findings(&review);
    adv_list_sheets(&review);
    return review;
}
