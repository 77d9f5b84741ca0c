/*
 * What diagnose found: as findings of the review, and as results of the checks that show them.
 * A rule names the causes that its check is about, and enum adv_relation what follows from them.
 */
#include "advisor/report/review.h"
#include "advisor/steps.h"
#include "common/diagnosis.h"

static const char *ranges_of(struct ca_arena *arena, const char *list)
{
    ca_i32_vec ranks = ca_parse_ranks(arena, list);
    return ca_rank_ranges(arena, ranks.items, ca_unique_i32(ranks.items, ranks.count));
}

typedef CA_VEC(struct adv_finding) findings;

static struct adv_finding of_diagnosis(struct ca_job *job, const struct diagnosis *row)
{
    /* Of two ranks that are equally slow, neither gains anything alone. */
    bool is_masked = row->gain_last_us > 2 * ca_or_zero(row->gain_us);
    double gain_us = is_masked ? row->gain_last_us : ca_or_zero(row->gain_us);
    double share = ca_or_zero(row->gain_pct) / 100;
    if (is_masked)
        share = ca_ratio(
            gain_us, ca_mean_budget(CA_ROWS(step_budget, job), CA_ALL_RANKS, row->phase).step_us);
    return (struct adv_finding){
        .title = row->title,
        .ranks = ranges_of(ca_scratch(job), row->ranks),
        .evidence = row->evidence,
        .advice = row->advice,
        .cause = row->cause,
        .finer_cause = row->finer_cause,
        .source = row->source,
        .accused = row->ranks,
        .confidence = row->confidence,
        .remark = is_masked ? CA_T("once the findings that mask it are fixed") : NULL,
        .gain = llround(gain_us * 1e3),
        .share = fmin(share, 1),
        .is_estimate = !row->is_bound};
}

static findings diagnosed(struct ca_job *job)
{
    findings all = {0};
    CA_EACH (diagnosis, row, job)
        CA_PUSH(ca_scratch(job), &all, of_diagnosis(job, row));
    CA_EACH (bottleneck, row, job)
        CA_PUSH(ca_scratch(job), &all,
                (struct adv_finding){.title = row->title,
                                     .evidence = row->evidence,
                                     .advice = row->advice,
                                     .cause = row->cause,
                                     .source = row->source,
                                     .confidence = row->confidence,
                                     .gain = llround(row->gain_us * 1e3),
                                     .share = row->gain_pct / 100,
                                     .is_estimate = ca_same_text(row->gain_kind, "estimate")});
    ca_sort_rows(&adv_finding_table, all.items, all.count, "-gain");
    return all;
}

/* The position of a finding's cause among those of a rule; -1 if the rule is about other things. */
static int place_in(const struct adv_rule *rule, const struct adv_finding *finding)
{
    if (adv_pattern(rule, "same_advice") && !adv_matches(rule, "same_advice", finding->advice))
        return -1;
    int place = adv_choice(adv_text(rule, "cause"), finding->cause);
    /* A slow host loses its time to the finer cause, but a heavy stage only a part of it. */
    if (place < 0 && ca_same_text(finding->cause, "slow_host"))
        return adv_choice(adv_text(rule, "cause"), finding->finer_cause);
    return place;
}

static ca_i32_vec ranks_of(struct ca_job *job, const struct adv_finding *finding)
{
    const struct ca_run_info *run = ca_run(job);
    if (finding->accused)
        return ca_parse_ranks(ca_scratch(job), finding->accused);
    return (ca_i32_vec){ca_copy(ca_scratch(job), run->ranks, run->rank_count * sizeof *run->ranks),
                        run->rank_count};
}

bool adv_show_verdict(struct ca_job *job)
{
    const struct adv_settings *settings = ca_state(job);
    const adv_rule_list *rules = &settings->rules.sections[ADV_CHECKS];
    findings all = diagnosed(job);
    CA_FOR (rule, rules) {
        struct adv_check check = adv_begin_check(job, rule->id, CA_NULL32);
        if (adv_relation_of(rule) == ADV_JOINS || !adv_is_chosen(&check))
            continue;
        CA_FOR (finding, &all) {
            if (place_in(rule, finding) < 0)
                continue;
            ca_i32_vec ranks = ranks_of(job, finding);
            CA_FOR (rank, &ranks)
                CA_EMIT(job, adv_outcome, .check = (int32_t)(rule - rules->items),
                        .status = ADV_TRIGGERED, .rank = *rank);
        }
    }
    return true;
}

/* A check that sees many more ranks than diagnose accuses has found something else. */
struct adv_finding *adv_same_finding(const struct adv_review *review,
                                     const struct adv_merged_hit *hit)
{
    const struct adv_rule *rule = adv_rule_at(review, hit->check);
    if (hit->is_remark ||
        (adv_pattern(rule, "same_variant") && !adv_matches(rule, "same_variant", hit->variant)))
        return NULL;
    struct adv_finding *same = NULL;
    int64_t accused = 0;
    CA_FOR (finding, &review->findings) {
        if (place_in(rule, finding) < 0)
            continue;
        ca_i32_vec ranks = ranks_of(review->job, finding);
        accused += (int64_t)ranks.count;
        CA_FOR (rank, &ranks)
            same = *rank == hit->rank && !same ? finding : same;
    }
    return hit->rank_count < 2 * accused ? same : NULL;
}

bool adv_shows(const struct adv_review *review, int32_t check, const struct adv_finding *finding)
{
    if (!finding->cause)
        return finding->check_number == check + 1;
    if (adv_relation_of(adv_rule_at(review, check)) != ADV_JOINS)
        return place_in(adv_rule_at(review, check), finding) >= 0;
    CA_EACH (adv_merged_hit, hit, review->job)
        if (hit->check == check && adv_same_finding(review, hit) == finding)
            return true;
    return false;
}

/* A check's sheet is about its first cause. The ranks' steps show only what sets ranks apart. */
static const char *sheet_for(const struct adv_review *review, const struct adv_finding *finding)
{
    CA_FOR (sheet, &review->details)
        if (adv_relation_of(sheet->rule) != ADV_JOINS && place_in(sheet->rule, finding) == 0)
            return sheet->name;
    return finding->accused ? adv_word(review, "budget_sheet") : NULL;
}

/* Where waiting is not measured, a finding of exposed communication holds that time already. */
static bool is_claimed(struct adv_review *review, const struct adv_finding *wait)
{
    CA_FOR (finding, &review->findings) {
        if (!ca_same_text(finding->cause, "exposed_communication") ||
            finding->gain < wait->gain / 2)
            continue;
        finding->evidence = ca_format(review->arena, "%s\n%s", finding->evidence, wait->evidence);
        finding->advice = ca_format(review->arena, "%s\n%s", wait->advice, finding->advice);
        return true;
    }
    return false;
}

static void add_absent_wait(struct adv_review *review, const struct absent_wait *wait)
{
    const struct ca_run_info *run = ca_run(review->job);
    bool has_rank = CA_KNOWN(wait->rank);
    const char *ranges = has_rank ? ca_rank_ranges(review->arena, &wait->rank, 1)
                                  : ca_rank_ranges(review->arena, run->ranks, run->rank_count);
    struct ca_rows budgets = CA_ROWS(step_budget, review->job);
    struct step_budget mean =
        has_rank ? adv_steps_of(review->arena, budgets, wait->rank).mean : review->mean_step;
    double step_ms = mean.step_us / 1e3;
    const char *step = ADV_SAY(review, has_rank ? "step_of_rank" : "any_step",
                               {"rank", .whole = wait->rank}, {"step", .real = step_ms * 1e6});
    double share = fmin(ca_ratio(wait->wait_ms, step_ms), 1);
    struct adv_finding finding = {
        .title = adv_word(review, "absent"),
        .ranks = ranges,
        .evidence =
            ADV_SAY(review, CA_KNOWN(wait->absent) ? "absent_evidence" : "unnamed_absent_evidence",
                    {"wait", .real = wait->wait_ms * 1e6}, {"step", step},
                    {"absent", .whole = wait->absent}),
        .advice = adv_word(review, "absent_advice"),
        .sheet = adv_word(review, "budget_sheet"),
        .gain = llround(wait->wait_ms * 1e6),
        .share = share,
        .priority = (int32_t)adv_priority_of(review->rules, share),
    };
    if (!CA_KNOWN(mean.wait_us))
        finding.evidence = ADV_SAY(review, "unmeasured_wait", {"evidence", finding.evidence});
    if (CA_KNOWN(mean.wait_us) || !is_claimed(review, &finding))
        CA_PUSH(review->arena, &review->findings, finding);
    CA_PUSH(review->arena, &review->verdict, finding.evidence);
}

static const char *describe_ranks(const struct adv_review *review)
{
    struct ca_job *job = review->job;
    if (CA_FIRST(diagnosis, job) || CA_FIRST(absent_wait, job))
        return NULL;
    CA_EACH (verdict_note, note, job)
        if (note->cannot_judge)
            return note->text;
    if (ca_run(job)->rank_count < 2)
        return ca_run(job)->world_size > 1 ? adv_word(review, "lone_verdict") : NULL;
    return adv_word(review,
                    ca_row_count(job, &diagnosis_step_table) ? "clean_verdict" : "no_verdict");
}

void adv_add_verdict(struct adv_review *review)
{
    enum { MOST_SENTENCES = 3 };
    review->opening = describe_ranks(review);
    if (review->opening)
        CA_PUSH(review->arena, &review->verdict, review->opening);
    findings all = diagnosed(review->job);
    CA_FOR (finding, &all) {
        finding->sheet = sheet_for(review, finding);
        finding->priority = (int32_t)adv_priority_of(review->rules, finding->share);
        CA_PUSH(review->arena, &review->findings, *finding);
        const char *gain =
            ADV_SAY(review, finding->is_estimate ? "estimated_gain" : "bound_gain",
                    {"gain", .whole = finding->gain}, {"share", .real = finding->share});
        if (finding - all.items < MOST_SENTENCES)
            CA_PUSH(review->arena, &review->verdict,
                    ADV_SAY(review, finding->remark ? "masked_culprit" : "culprit",
                            {"title", finding->title}, {"gain", gain},
                            {"confidence", adv_word(review, ca_or(finding->confidence, "low"))}));
    }
    CA_EACH (absent_wait, wait, review->job)
        add_absent_wait(review, wait);
}
