/* The sheets that follow the summary, as grids. */
#include "advisor/report/review.h"
#include "advisor/steps.h"

static const char *sheet_name(const struct adv_review *review, int32_t check, const char *own_name)
{
    const struct adv_rule *rule = adv_rule_at(review, check);
    return ca_or(own_name, ca_or(adv_text(rule, "sheet"), adv_text(rule, "title")));
}

static struct adv_sheet *find_detail(const struct adv_review *review, int32_t check,
                                     const char *own_name)
{
    CA_FOR (sheet, &review->details)
        if (sheet->rule == adv_rule_at(review, check) &&
            ca_same_text(sheet->name, sheet_name(review, check, own_name)))
            return sheet;
    return NULL;
}

const char *adv_sheet_of(const struct adv_review *review, int32_t check, const char *own_name)
{
    const struct adv_sheet *sheet = find_detail(review, check, own_name);
    return sheet ? sheet->name : NULL;
}

/* What a check looks for, or what its sheet lists. */
static const char *subject_of(const struct adv_review *review, const struct adv_rule *rule)
{
    return adv_fill(review->arena, rule, adv_text(rule, "about") ? "about" : "title", NULL);
}

static void add_sentence(const struct adv_review *review, struct ca_buffer *text,
                         const char *sentence)
{
    ca_put_item(text, adv_word(review, "space"), sentence);
}

static void describe_detail(struct adv_review *review, struct adv_sheet *sheet)
{
    struct ca_buffer note = {.arena = review->arena};
    const char *variant = NULL;
    int64_t ranks = 0, steps = 0;
    CA_EACH (adv_merged_hit, hit, review->job) {
        if (find_detail(review, hit->check, hit->sheet) != sheet)
            continue;
        variant = hit->variant;
        ranks = CA_MAX(ranks, hit->ranks_left_out);
        steps = CA_MAX(steps, hit->all_steps);
    }
    if (steps > 1)
        add_sentence(review, &note, ADV_SAY(review, "totals_note", {"steps", .whole = steps}));
    if (adv_text(sheet->rule, "note"))
        add_sentence(review, &note,
                     ADV_FILL(review->arena, sheet->rule, "note", {"pair", variant},
                              {"headroom", adv_word(review, "headroom_note")}));
    if (ranks)
        add_sentence(review, &note, ADV_SAY(review, "ranks_left_out", {"count", .whole = ranks}));
    if (sheet->grid.left_out)
        add_sentence(
            review, &note,
            ADV_SAY(review, "rows_left_out", {"count", .whole = (int64_t)sheet->grid.left_out}));
    sheet->note = note.len ? ca_buffer_text(&note) : NULL;
    sheet->doc =
        ADV_SAY(review, "detail_doc", {"number", .whole = sheet->rule - adv_rule_at(review, 0) + 1},
                {"about", subject_of(review, sheet->rule)});
}

void adv_gather_details(struct adv_review *review)
{
    bool is_cluster = ca_run(review->job)->rank_count > 1;
    CA_EACH (adv_detail, detail, review->job) {
        struct adv_sheet *sheet = find_detail(review, detail->check, detail->sheet);
        if (!sheet) {
            CA_PUSH(review->arena, &review->details,
                    (struct adv_sheet){sheet_name(review, detail->check, detail->sheet),
                                       {review->arena},
                                       adv_rule_at(review, detail->check)});
            sheet = &review->details.items[review->details.count - 1];
        }
        struct adv_grid rows =
            adv_unpack_grid(review->arena, (struct ca_text){ca_blob_load(review->job, detail->grid),
                                                            detail->grid.size});
        adv_append_grid(&sheet->grid, &rows, is_cluster ? detail->ranks : NULL);
    }
    CA_FOR (sheet, &review->details)
        describe_detail(review, sheet);
}

static struct ca_value ranks_cell(const struct adv_review *review, const char *ranges)
{
    return text_cell(ranges ? adv_name_ranks(review->arena, review->rules, ranges) : NULL);
}

static struct adv_grid findings_grid(const struct adv_review *review)
{
    struct adv_grid grid = adv_grid(review->arena, adv_word(review, "findings_headers"));
    CA_FOR (f, &review->findings) {
        const char *kind = adv_word(review, f->is_estimate ? "estimate" : "upper_bound");
        ADV_ROW(&grid, whole_cell(f - review->findings.items + 1),
                text_cell(adv_priority_word(review, f->priority)), text_cell(f->title),
                ranks_cell(review, f->ranks), real_cell(ca_ms(f->gain), 3),
                real_cell(100 * f->share, 3), text_cell(CA_KNOWN(f->gain) ? kind : NULL),
                text_cell(f->sheet), text_cell(f->evidence), text_cell(f->advice),
                text_cell(f->cause), text_cell(f->source),
                text_cell(f->confidence ? adv_word(review, f->confidence) : NULL));
    }
    return grid;
}

/* All that is to be said of one check, on the sheets Checks and problems. */
struct check_summary {
    const struct adv_rule *rule;
    const struct adv_merged_hit *hit;  /* the result that could win most; may be NULL */
    const struct adv_finding *finding; /* the first that it made or shows; may be NULL */
    struct ca_buffer evidence, advice;
    size_t actions;
    int32_t severity;
};

static void add_advice(struct check_summary *summary, const char *advice)
{
    struct ca_arena *arena = summary->advice.arena;
    for (struct ca_text rest = ca_text_of(advice), line; ca_split(&rest, '\n', &line);) {
        const char *action = ca_text_copy(arena, line);
        if (!ca_contains(ca_buffer_text(&summary->advice), action))
            ca_put_item(&summary->advice, "\n",
                        ca_format(arena, "%zu. %s", ++summary->actions, action));
    }
}

static void add_findings(const struct adv_review *review, struct check_summary *summary,
                         int32_t check)
{
    struct ca_buffer numbers = {.arena = review->arena};
    int64_t count = 0;
    CA_FOR (finding, &review->findings) {
        if (!adv_shows(review, check, finding))
            continue;
        summary->finding = summary->finding ? summary->finding : finding;
        count += finding->cause != NULL;
        if (finding->cause) /* the check's own would repeat its evidence */
            ca_put_item(&numbers, adv_word(review, "comma"),
                        ca_format(review->arena, "%td", finding - review->findings.items + 1));
    }
    if (count)
        ca_put_item(&summary->evidence, "\n",
                    ADV_SAY(review, "diagnosed", {"count", .whole = count},
                            {"numbers", ca_buffer_text(&numbers)}));
    else if (!summary->finding && summary->hit && summary->hit->gain == 0)
        ca_put_item(&summary->evidence, "\n", adv_word(review, "wins_nothing"));
    if (summary->finding && !summary->actions)
        add_advice(summary, adv_text(summary->rule, "advice")
                                ? adv_fill(review->arena, summary->rule, "advice", NULL)
                                : summary->finding->advice);
}

static const char *why_passed(const struct adv_review *review, const struct adv_rule *rule)
{
    const char *key = adv_relation_of(rule) == ADV_DECIDES ? "no_loss" : "none_found";
    return ADV_FILL(review->arena, adv_owner(review->rules, rule, key), key,
                    {"about", subject_of(review, rule)});
}

static struct check_summary summarise_check(const struct adv_review *review,
                                            const struct adv_merged_outcome *outcome)
{
    struct check_summary summary = {adv_rule_at(review, outcome->check),
                                    .evidence.arena = review->arena, .advice.arena = review->arena};
    summary.severity = (int32_t)adv_severity(summary.rule);
    CA_EACH (adv_merged_hit, hit, review->job) {
        if (hit->check != outcome->check)
            continue;
        summary.severity = summary.hit ? CA_MAX(summary.severity, hit->severity) : hit->severity;
        summary.hit = summary.hit ? summary.hit : hit;
        if (hit->evidence)
            ca_put_item(&summary.evidence, "\n", adv_finding_of(review, hit).evidence);
        add_advice(&summary, hit->is_remark ? NULL : hit->advice);
    }
    if (outcome->status == ADV_TRIGGERED)
        add_findings(review, &summary, outcome->check);
    else if (!summary.evidence.len || adv_relation_of(summary.rule) == ADV_DECIDES)
        ca_put_item(&summary.evidence, "\n", why_passed(review, summary.rule));
    return summary;
}

/* One fault has one gain and one priority: those of its finding. A survey claims no gain. */
static void add_problem(const struct adv_review *review, struct adv_grid *problems,
                        struct check_summary *summary, const char *ranks)
{
    static const struct adv_merged_hit no_hit = {.is_remark = true, .gain = CA_NULL64};
    const struct adv_rule *rule = summary->rule;
    const struct adv_merged_hit *hit = summary->hit ? summary->hit : &no_hit;
    bool makes_findings = summary->actions && (hit->headline || adv_text(rule, "headline"));
    bool is_rated = makes_findings || (summary->actions && adv_text(rule, "severity"));
    bool has_gain = makes_findings || adv_relation_of(rule) == ADV_DECIDES;
    struct adv_finding finding = summary->finding ? *summary->finding : adv_finding_of(review, hit);
    ca_ns all_kernels = hit->flagged_time ? hit->kernel_time : CA_NULL64;
    ADV_ROW(problems, text_cell(adv_text(rule, "title")),
            text_cell(ca_buffer_text(&summary->evidence)),
            text_cell(summary->actions ? ca_buffer_text(&summary->advice) : NULL),
            whole_cell(hit->count ? hit->count : CA_NULL64), us_cell(all_kernels),
            real_cell(ca_us(hit->flagged_time) / ca_us(all_kernels), 4),
            us_cell(has_gain ? finding.gain : CA_NULL64),
            real_cell(has_gain ? finding.share : CA_NULL_REAL, 4),
            text_cell(is_rated || summary->finding ? adv_priority_word(review, finding.priority)
                                                   : NULL),
            text_cell(is_rated ? adv_priority_word(review, summary->severity) : NULL),
            text_cell(ranks));
}

/* A check whose ranks fared differently has a row for each result, and counts as the first. */
static void list_checks(struct adv_review *review, struct adv_grid *checks,
                        struct adv_grid *problems)
{
    static const char *const results[] = {"triggered", "passed", "skipped"};
    const struct ca_run_info *run = ca_run(review->job);
    const char *all_ranks = ca_rank_ranges(review->arena, run->ranks, run->rank_count);
    int32_t last = -1;
    CA_EACH (adv_merged_outcome, outcome, review->job) {
        const struct adv_rule *rule = adv_rule_at(review, outcome->check);
        bool is_first = outcome->check != last;
        int32_t status = CA_MIN(outcome->status, ADV_SKIPPED);
        if (outcome->status == ADV_BARE && !is_first)
            continue;
        last = outcome->check;
        review->tally[status] += is_first;
        const char *ranks = ca_or(outcome->ranks, all_ranks), *sheet = NULL;
        const char *seen = status == ADV_PASSED ? why_passed(review, rule) : outcome->reason;
        if (is_first && status != ADV_SKIPPED) {
            struct check_summary summary = summarise_check(review, outcome);
            seen = ca_buffer_text(&summary.evidence);
            sheet = summary.hit ? adv_sheet_of(review, last, summary.hit->sheet) : NULL;
            if (summary.hit || summary.finding)
                add_problem(review, problems, &summary, ranks);
        }
        /* A name that is also a sheet's links to it. */
        const char *name = ca_format(review->arena, "%s%s", adv_text(rule, "title"),
                                     ca_or(adv_text(rule, "gloss"), ""));
        ADV_ROW(checks, whole_cell(last + 1), text_cell(name),
                text_cell(adv_word(review, results[status])), ranks_cell(review, ranks),
                text_cell(seen), text_cell(ca_same_text(sheet, name) ? NULL : sheet));
    }
}

/* Communication is either split into transfer and wait, or shown whole. */
static struct adv_grid budget_grid(const struct adv_review *review)
{
    struct adv_grid grid = adv_grid(review->arena, adv_word(review, "budget_headers"));
    adv_budget_vec means = adv_rank_means(review->arena, CA_ROWS(step_budget, review->job));
    CA_FOR (mean, &means)
        ADV_ROW(&grid, text_cell(ca_format(review->arena, "%d", mean->rank)),
                real_cell(mean->compute_us / 1e3, 3), real_cell(mean->transfer_us / 1e3, 3),
                real_cell(mean->wait_us / 1e3, 3),
                real_cell(CA_KNOWN(mean->wait_us) ? CA_NULL_REAL : mean->communication_us / 1e3, 3),
                real_cell(mean->copy_us / 1e3, 3), real_cell(mean->idle_us / 1e3, 3),
                real_cell(mean->unknown_us / 1e3, 3));
    return grid;
}

/* The words name it as <id>_sheet, and explain its columns as <id>_note. */
static void add_sheet(struct adv_review *review, const char *id, struct adv_grid grid,
                      const char *doc)
{
    const char *name = adv_word(review, ca_format(review->arena, "%s_sheet", id));
    const char *note = adv_fill(review->arena, adv_general(review->rules),
                                ca_format(review->arena, "%s_note", id), NULL);
    CA_PUSH(review->arena, &review->sheets,
            (struct adv_sheet){name, grid, .note = note, .doc = doc});
}

void adv_list_sheets(struct adv_review *review)
{
    struct adv_grid checks = adv_grid(review->arena, adv_word(review, "checks_headers"));
    /* msprof-analyze's first sheet, with its columns first. */
    struct adv_grid problems =
        adv_grid(review->arena, "category|description|suggestion|problem count|total_time(us)|"
                                "time ratio|income(us)|income ratio|priority|severity|ranks");
    list_checks(review, &checks, &problems);
    add_sheet(review, "findings", findings_grid(review), CA_T("All findings, the small ones too"));
    add_sheet(review, "checks", checks, CA_T("What each check saw, or why it was skipped"));
    add_sheet(review, "problems", problems, CA_T("The checks' results in msprof-analyze's layout"));
    CA_FOR (sheet, &review->details)
        CA_PUSH(review->arena, &review->sheets, *sheet);
    struct adv_grid budget = budget_grid(review);
    if (adv_row_count(&budget))
        add_sheet(review, "budget", budget, CA_T("Each rank's mean step, in ms"));
}
