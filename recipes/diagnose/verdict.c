/* The findings of both kinds by gain: as rows of Diagnosis and Bottleneck, and as the verdict. */
#include "diagnose/verdict.h"

#include "common/telemetry_notes.h"
#include "diagnose/causes/cause.h"
#include "diagnose/faults/fault.h"

enum { MOST_IN_FULL = 3, MOST_HOPS = 3 };

CA_DEFINE_TABLE(
    diagnosis, DIAGNOSIS_COLUMNS, .name = "Diagnosis",
    .doc = CA_WORDS("Each finding of ranks that slow the job: why, and what a fix wins"),
    .keep_empty = true);
CA_DEFINE_TABLE(
    bottleneck, BOTTLENECK_COLUMNS, .name = "Bottleneck",
    .doc = CA_WORDS("Each cost that all ranks share: where it comes from, and what a fix wins"),
    .keep_empty = true);

static const char *confidence_of(const struct dx_verdict *verdict,
                                 const struct dx_candidate *finding)
{
    const struct dx_study *study = verdict->study;
    if (finding->is_doubtful || !verdict->is_replayed || verdict->replay_error > DX_REPLAY_ERROR ||
        dx_has_few_steps(study) || !dx_is_complete(study))
        return "low";
    const struct dx_rank *rank = dx_rank_of(study, finding->ranks.items[0]);
    bool has_peers = rank && study->peer_sets.items[rank->peer_set].peers.count > 3;
    return has_peers && !verdict->mismatches && finding->strength >= 2 ? "high" : "medium";
}

static ca_i32_vec steps_hit(const struct dx_study *study, const struct dx_candidate *finding)
{
    ca_i32_vec numbers = {0};
    for (size_t step = 0; step < study->steps.count; step++)
        if (finding->hit[step] && CA_KNOWN(study->steps.items[step]))
            CA_PUSH(study->arena, &numbers, study->steps.items[step]);
    return numbers;
}

static const char *joined(const struct dx_study *study, ca_i32_vec numbers)
{
    return ca_join_ranks(study->arena, numbers.items, numbers.count, ",");
}

/* What there is to say of a gain besides its size; NULL if nothing. */
static const char *remark_on_gain(const struct dx_verdict *verdict,
                                  const struct dx_candidate *finding)
{
    const struct dx_study *study = verdict->study;
    struct ca_arena *arena = study->arena;
    struct ca_buffer text = {.arena = arena};
    size_t hits = dx_hit_count(study, finding);
    if (hits < study->steps.count)
        ca_put_item(&text, CA_T("; "),
                    ca_format(arena, CA_T("%.1f ms in each step hit"),
                              finding->gain * (double)study->steps.count / (double)hits));
    if (finding->gain_last > finding->gain + DX_VICTIM_OF_STEP * study->mean_step)
        ca_put_item(
            &text, CA_T("; "),
            ca_format(arena, CA_T("%.1f ms once the others are fixed"), finding->gain_last));
    if (CA_KNOWN(finding->gain_rebalanced))
        ca_put_item(&text, CA_T("; "),
                    ca_format(arena,
                              verdict->is_replayed
                                  ? CA_T("%.1f ms if the work is spread evenly")
                                  : CA_T("at most %.1f ms if the work is spread evenly"),
                              finding->gain_rebalanced));
    if (finding->victims.count)
        ca_put_item(&text, CA_T("; "),
                    ca_format(arena, CA_T("it holds up %zu other rank%s"), finding->victims.count,
                              ca_plural(finding->victims.count)));
    return text.len ? ca_buffer_text(&text) : NULL;
}

typedef CA_VEC(const struct critical_run *) runs;

static bool has_rank(const runs *hops, int32_t rank)
{
    CA_FOR (hop, hops)
        if ((*hop)->rank == rank)
            return true;
    return false;
}

/* The longest chain of waits that leads to a culprit in the focus step, if the path meets one. */
static const char *describe_chain(const struct dx_verdict *verdict,
                                  const struct dx_candidate *finding)
{
    const struct dx_study *study = verdict->study;
    struct ca_buffer text = {.arena = study->arena};
    double on_culprits = 0, all = 0;
    runs hops = {0}, longest = {0};
    bool is_open = false;
    CA_FOR (run, &verdict->path) {
        if (run->step != study->steps.items[verdict->focus])
            continue;
        bool is_culprit = dx_has_rank(&finding->ranks, run->rank);
        all += (double)CA_DURATION(run);
        on_culprits += is_culprit ? (double)CA_DURATION(run) : 0;
        if (is_culprit) {
            is_open = true;
            hops.count = 0;
        } else if (is_open && CA_KNOWN(run->released_by) && !has_rank(&hops, run->rank)) {
            CA_PUSH(study->arena, &hops, run);
        } else if (CA_KNOWN(run->released_by)) {
            is_open = false;
        }
        if (hops.count > longest.count && hops.count <= MOST_HOPS)
            longest = (runs){ca_copy(study->arena, hops.items, hops.count * sizeof *hops.items),
                             hops.count};
    }
    if (!(on_culprits > 0) || finding->cause == DX_SLOW_LINK ||
        study->ranks.count == finding->ranks.count)
        return NULL;
    ca_printf(&text,
              finding->ranks.count == 1 ? CA_T("%.0f%% of the critical path lies on this rank")
                                        : CA_T("%.0f%% of the critical path lies on these ranks"),
              100 * on_culprits / all);
    for (size_t left = longest.count; left--;) {
        const struct critical_run *hop = longest.items[left];
        ca_put(&text, left + 1 == longest.count ? CA_T("; along that path, ") : CA_T(", "));
        if (hop->via)
            ca_printf(&text, CA_T("rank %d waits in %s for rank %d"), hop->rank, hop->via,
                      hop->released_by);
        else
            ca_printf(&text, CA_T("rank %d waits for rank %d"), hop->rank, hop->released_by);
    }
    return ca_buffer_text(&text);
}

static const char *in_phase(const struct dx_study *study, const char *title)
{
    return CA_KNOWN(study->phase)
               ? ca_format(study->arena, CA_T("%s during %s"), title, ca_phase_labels[study->phase])
               : title;
}

static const char *title_of(const struct dx_study *study, const struct dx_candidate *finding)
{
    struct ca_arena *arena = study->arena;
    const char *ranks = ca_name_ranks(arena, finding->ranks.items, finding->ranks.count),
               *host = dx_host_of(study, finding);
    const char *title =
        in_phase(study, host ? ca_format(arena, CA_T("%s of %.100s"), ranks, host) : ranks);
    ca_i32_vec steps = steps_hit(study, finding);
    if (steps.count && steps.count < study->steps.count)
        title = ca_format(arena, CA_T("%s, in step%s %s"), title, ca_plural(steps.count),
                          ca_rank_ranges(arena, steps.items, steps.count));
    return ca_format(arena, CA_T("On %s, %s"), title,
                     ca_translate(dx_faults[finding->cause]->title));
}

/* A first word that is a name, such as all_reduce, stays as it is. */
static const char *with_capital(struct ca_arena *arena, const char *text)
{
    size_t letters = text ? strspn(text, "abcdefghijklmnopqrstuvwxyz") : 0;
    return letters && text[letters] == ' ' ? ca_format(arena, "%c%s", *text - 'a' + 'A', text + 1)
                                           : text;
}

/* The cause in a heavy stage's kernels is only part of its excess. The better fix is told first. */
static void add_finer_fix(const struct dx_verdict *verdict, const struct dx_candidate *finding,
                          struct diagnosis *row)
{
    const struct dx_study *study = verdict->study;
    double gain = fmin(finding->finer->gain, fmax(finding->gain, finding->gain_last));
    const char *moving = row->advice, *fixing = finding->finer->advice;
    /* Without a replay, moving layers may win half its bound: that is with two micro-batches. */
    bool moving_wins = finding->gain_rebalanced / (verdict->is_replayed ? 1 : 2) > gain;
    dx_add_line(study->arena, &row->evidence,
                ca_format(study->arena, CA_T("Fixing these kernels alone wins up to %s a step"),
                          dx_ms_text(study->arena, gain)));
    row->advice = moving_wins ? moving : fixing;
    dx_add_line(study->arena, &row->advice, moving_wins ? fixing : moving);
}

static struct diagnosis row_of(const struct dx_verdict *verdict, const struct dx_candidate *finding,
                               size_t number)
{
    const struct dx_study *study = verdict->study;
    const struct dx_rank_cost *finer = finding->finer;
    struct diagnosis row = {
        .finding = (int32_t)number,
        .cause = dx_faults[finding->cause]->name,
        .ranks = joined(study, finding->ranks),
        .host = dx_host_of(study, finding),
        .steps = joined(study, steps_hit(study, finding)),
        .gain_us = 1e3 * finding->gain,
        .gain_pct = 100 * finding->gain / study->mean_step,
        .confidence = confidence_of(verdict, finding),
        .evidence = telemetry_cite(study->job, with_capital(study->arena, finding->evidence),
                                   finding->ranks.items, finding->ranks.count),
        .advice = ca_or(finding->advice, ca_translate(dx_faults[finding->cause]->advice)),
        .gain_last_us = 1e3 * finding->gain_last,
        .gain_per_hit_us =
            1e3 * finding->gain * (double)study->steps.count / (double)dx_hit_count(study, finding),
        .gain_rebalanced_us = 1e3 * finding->gain_rebalanced,
        .excess_us = 1e3 * finding->excess,
        .victims = joined(study, finding->victims),
        .phase = study->phase,
        .finer_cause = finer ? dx_shared_causes[finer->scenario]->name : NULL,
        .source = finer ? finer->source : NULL,
        .title = title_of(study, finding),
        .is_bound = !verdict->is_replayed || !dx_is_complete(study),
    };
    if (finer)
        dx_add_line(study->arena, &row.evidence, finer->evidence);
    if (finding->cause != DX_SLOW_LINK &&
        fmax(finding->gain, finding->gain_last) < finding->excess / 2)
        dx_add_line(study->arena, &row.evidence,
                    ca_format(study->arena,
                              CA_T("Most of the %s that it loses does not delay the step, since it "
                                   "would wait then anyway"),
                              dx_ms_text(study->arena, finding->excess)));
    if (finer && finding->cause == DX_STAGE_IMBALANCE)
        add_finer_fix(verdict, finding, &row);
    /* Its peers launch the same kernels in time, so fewer launches are not the remedy. */
    else if (finer && finer->source && dx_shared_causes[finer->scenario] != &dx_launch_bound_cause)
        row.advice = finer->advice;
    return row;
}

/* What has been said so far. */
struct tally {
    size_t findings, bottlenecks; /* the rows of each table */
    const char *advice;           /* of the last finding */
};

static const char *advice_to_say(struct tally *tally, const char *advice)
{
    bool is_repeated = ca_same_text(advice, tally->advice);
    tally->advice = advice;
    return is_repeated ? CA_T("As above.") : advice;
}

static bool is_brief(const struct tally *tally)
{
    return tally->findings + tally->bottlenecks > MOST_IN_FULL;
}

static void report_finding(const struct dx_verdict *verdict, const struct dx_candidate *finding,
                           struct tally *tally)
{
    const struct dx_study *study = verdict->study;
    struct diagnosis row = row_of(verdict, finding, ++tally->findings);
    ca_emit(study->job, &diagnosis_table, &row);
    if (finding == verdict->findings.items[0] && verdict->is_replayed)
        dx_add_line(study->arena, &row.evidence, describe_chain(verdict, finding));
    CA_SAY_FINDING(study->job, .cause = row.cause, .title = row.title, .gain_us = row.gain_us,
                   .gain_share = row.gain_pct / 100, .gain_is_bound = row.is_bound,
                   .gain_remark = remark_on_gain(verdict, finding), .confidence = row.confidence,
                   .evidence = row.evidence, .source = row.source,
                   .advice = advice_to_say(tally, row.advice),
                   .detail = ca_table_name(&diagnosis_step_table), .ranks = finding->ranks,
                   .steps = steps_hit(study, finding), .is_brief = is_brief(tally));
}

static void report_bottleneck(const struct dx_study *study, const struct dx_bottleneck *found,
                              struct tally *tally)
{
    struct bottleneck row = found->row;
    row.finding = (int32_t)++tally->bottlenecks;
    row.title = in_phase(study, row.title);
    ca_emit(study->job, &bottleneck_table, &row);
    CA_SAY_FINDING(study->job, .cause = row.cause, .title = row.title, .gain_us = row.gain_us,
                   .gain_share = row.gain_pct / 100, .gain_is_bound = found->is_bound,
                   .confidence = row.confidence, .evidence = row.evidence, .source = row.source,
                   .advice = advice_to_say(tally, row.advice),
                   .detail = ca_table_name(&rank_path_table), .is_brief = is_brief(tally));
}

static void say_gain_of_all(const struct dx_verdict *verdict)
{
    static const double NOTICEABLE = 0.02;
    const struct dx_study *study = verdict->study;
    bool is_bound = verdict->findings.count && (!verdict->is_replayed || !dx_is_complete(study));
    double all = verdict->gain_of_all, sum = 0;
    CA_FOR (finding, &verdict->findings)
        sum += (*finding)->gain;
    CA_FOR (found, &verdict->bottlenecks) {
        sum += found->row.gain_us / 1e3;
        is_bound |= found->is_bound;
    }
    const char *why = fabs(all - sum) <= NOTICEABLE * all ? ""
                      : all > sum
                          ? CA_T(" That is more than their sum, since they mask each other.")
                          : CA_T(" That is less than their sum, since their gains overlap.");
    const char *text = ca_format(
        study->arena,
        is_bound ? CA_T("Fixing all of them wins at most %s a %s (%.1f%%).%s")
                 : CA_T("Fixing all of them wins %s a %s (%.1f%%).%s"),
        dx_ms_text(study->arena, all), dx_step_word(study), 100 * all / study->mean_step, why);
    ca_say(study->job, "%s", text);
    CA_EMIT(study->job, verdict_note, .text = text, .cannot_judge = false, .is_total = true);
}

static void report_phase(const struct dx_verdict *verdict, struct tally *tally)
{
    size_t finding = 0, shared = 0;
    while (finding < verdict->findings.count || shared < verdict->bottlenecks.count) {
        if (shared == verdict->bottlenecks.count ||
            (finding < verdict->findings.count &&
             1e3 * verdict->findings.items[finding]->gain >=
                 verdict->bottlenecks.items[shared].row.gain_us))
            report_finding(verdict, verdict->findings.items[finding++], tally);
        else
            report_bottleneck(verdict->study, &verdict->bottlenecks.items[shared++], tally);
    }
    if (finding + shared > 1)
        say_gain_of_all(verdict);
}

void dx_report(const dx_verdicts *verdicts)
{
    struct tally tally = {0};
    dx_say_steps(verdicts);
    dx_say_if_ranks_are_alike(verdicts);
    CA_FOR (verdict, verdicts)
        report_phase(verdict, &tally);
    if (!tally.findings && !tally.bottlenecks)
        dx_say_no_finding(verdicts);
    dx_say_notes(verdicts);
}
