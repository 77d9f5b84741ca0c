/* The review as the blocks and the tables of a report. */
#include "advisor/report/review.h"
#include "common/diagnosis.h"

#include <internal/sheets.h>

/* "0-3, 8" as numbers. A list of very many ranges is cut short, and ends in words. */
static ca_i32_vec ranks_in(struct ca_arena *arena, const char *ranges)
{
    ca_i32_vec ranks = {0};
    for (struct ca_text rest = ca_text_of(ranges), range; ca_split(&rest, ',', &range);) {
        range = ca_trim(range);
        range.len = CA_MIN(range.len, strspn(range.ptr, "0123456789-"));
        ca_i32_vec ends = ca_parse_ranks(arena, ca_text_copy(arena, range));
        for (int32_t rank = ends.count ? ends.items[0] : 0;
             ends.count && rank <= ends.items[ends.count - 1]; rank++)
            CA_PUSH(arena, &ranks, rank);
    }
    return ranks;
}

static void say_finding(const struct adv_review *review, const struct adv_finding *finding)
{
    struct ca_arena *arena = review->arena;
    /* The titles of diagnose name their ranks. */
    const char *where =
        adv_name_ranks(arena, review->rules, finding->cause ? NULL : finding->ranks);
    bool is_repeated =
        finding > review->findings.items && ca_same_text(finding->advice, finding[-1].advice);
    double shown = adv_limit(adv_general(review->rules), "shown_findings");
    CA_SAY_FINDING(
        review->job, .cause = finding->cause,
        .title = *where ? ca_format(arena, CA_T("%s (%s)"), finding->title, where) : finding->title,
        .gain_us = ca_us(finding->gain), .gain_share = finding->share,
        .gain_is_bound = !finding->is_estimate,
        .gain_remark = CA_KNOWN(finding->gain) ? finding->remark : adv_word(review, "unknown_gain"),
        .confidence = finding->confidence, .priority = adv_priority_name(finding->priority),
        .evidence = finding->evidence,
        .advice = is_repeated ? adv_word(review, "as_above") : finding->advice,
        .source = finding->source, .detail = finding->sheet,
        .is_brief = finding->cause && (double)(finding - review->findings.items) >= shown,
        .ranks = ranks_in(arena, finding->ranks));
}

/* A rank at fault is named first, even if a shared cost could win more. */
static const char *opening_of(const struct adv_review *review)
{
    CA_FOR (finding, &review->findings) {
        int64_t number = finding - review->findings.items + 1;
        if (finding->accused)
            return number == 1 ? NULL
                               : ADV_SAY(review, "later_culprit", {"number", .whole = number},
                                         {"ranks", adv_name_ranks(review->arena, review->rules,
                                                                  finding->ranks)});
    }
    return review->opening;
}

/* The line that stands for the minor findings; NULL if there are none. */
static const char *folded_words(const struct adv_review *review)
{
    struct ca_buffer titles = {.arena = review->arena};
    int64_t count = 0;
    CA_FOR (finding, &review->findings) {
        count += finding->is_minor;
        if (finding->is_minor && !ca_contains(ca_buffer_text(&titles), finding->title))
            ca_put_item(&titles, CA_T("; "), finding->title);
    }
    return count ? ADV_SAY(review, "folded", {"count", .whole = count},
                           {"titles", ca_buffer_text(&titles)})
                 : NULL;
}

/* The total is diagnose's, so it is said which of the findings shown are not in it. */
static const char *words_for_total(const struct adv_review *review, const char *total, size_t shown)
{
    ca_i32_vec others = {0};
    for (size_t i = 0; i < shown; i++)
        if (!review->findings.items[i].cause)
            CA_PUSH(review->arena, &others, (int32_t)i + 1);
    return others.count
               ? ADV_SAY(review, "partial_total", {"total", total},
                         {"count", .whole = (int64_t)others.count},
                         {"numbers", ca_rank_ranges(review->arena, others.items, others.count)})
               : total;
}

void adv_say_summary(const struct adv_review *review)
{
    struct ca_job *job = review->job;
    const char *opening = opening_of(review);
    if (opening)
        ca_say(job, "%s", opening);
    ca_say_where(job, CA_TERMINAL_ONLY); /* the files open with these figures */
    CA_FOR (sentence, &review->steps)
        ca_say(job, "%s", *sentence);
    ca_say_where(job, CA_EVERYWHERE);
    CA_FOR (sentence, &review->caveats)
        ca_say(job, "%s", *sentence);
    const struct step_efficiency *efficiency = diagnosed_mfu(job, review->mean_step.phase);
    if (efficiency)
        ca_say_mfu(job, efficiency);
    size_t shown = 0;
    for (; shown < review->findings.count && !review->findings.items[shown].is_minor; shown++)
        say_finding(review, &review->findings.items[shown]);
    bool has_checked = review->tally[ADV_TRIGGERED] + review->tally[ADV_PASSED] > 0;
    if (!shown)
        ca_say_note(job, "%s", adv_word(review, has_checked ? "no_findings" : "no_checks"));
    CA_EACH (verdict_note, note, job)
        if (!note->cannot_judge)
            ca_say_note(job, "%s",
                        note->is_total ? words_for_total(review, note->text, shown) : note->text);
    const char *folded = folded_words(review);
    if (folded)
        ca_say_note(job, "%s", folded);
    ca_say_note(job, "%s",
                ADV_SAY(review, "tally",
                        {"triggered", .whole = (int64_t)review->tally[ADV_TRIGGERED]},
                        {"passed", .whole = (int64_t)review->tally[ADV_PASSED]},
                        {"skipped", .whole = (int64_t)review->tally[ADV_SKIPPED]}));
}

void adv_say_sheets(const struct adv_review *review)
{
    CA_FOR (sheet, &review->sheets)
        ca_say_loose_table(review->job,
                           &(struct ca_loose_table){sheet->name, sheet->doc, sheet->note,
                                                    sheet->grid.headers, sheet->grid.cells.items,
                                                    adv_row_count(&sheet->grid)});
}
