/* What a verdict rests on, and what is worth knowing although it is nobody's fault. */
#include "common/class_words.h"
#include "diagnose/notifiers.h"
#include "diagnose/verdict.h"

CA_DEFINE_TABLE(absent_wait, ABSENT_WAIT_COLUMNS);
CA_DEFINE_TABLE(verdict_note, VERDICT_NOTE_COLUMNS);

const char *dx_share_note(struct ca_job *job, const char *text, bool cannot_judge)
{
    if (text)
        CA_EMIT(job, verdict_note, .text = text, .cannot_judge = cannot_judge, .is_total = false);
    return text;
}

const char *dx_step_word(const struct dx_study *study)
{
    return CA_KNOWN(study->phase)
               ? ca_format(study->arena, CA_T("%s step"), ca_phase_labels[study->phase])
               : CA_T("step");
}

static bool is_present(const dx_verdicts *verdicts, int32_t rank)
{
    CA_FOR (verdict, verdicts)
        if (dx_rank_of(verdict->study, rank))
            return true;
    return false;
}

static ca_i32_vec absent_ranks(const dx_verdicts *verdicts)
{
    enum { MOST_LISTED = 1 << 20 };
    const struct dx_study *study = verdicts->items->study;
    ca_i32_vec absent = {0};
    for (int32_t rank = 0; study->world <= MOST_LISTED && (size_t)rank < study->world; rank++)
        if (!is_present(verdicts, rank))
            CA_PUSH(study->arena, &absent, rank);
    return absent;
}

/* How the parts of the step differ from the baseline's, from half a percent of it up. */
static const char *describe_change(const struct dx_study *study)
{
    const struct step_budget *now = &study->mean, *before = &study->baseline->mean;
    bool is_split = CA_KNOWN(now->wait_us) && CA_KNOWN(before->wait_us);
    const struct {
        const char *name;
        double us;
    } changes[] = {
        {"compute", now->compute_us - before->compute_us},
        {"transfer", now->transfer_us - before->transfer_us},
        {"wait", now->wait_us - before->wait_us},
        {"communication", is_split ? 0 : now->communication_us - before->communication_us},
        {"copy", now->copy_us - before->copy_us},
        {"idle", now->idle_us - before->idle_us},
        {"unknown", now->unknown_us - before->unknown_us},
    };
    struct ca_buffer parts = {.arena = study->arena};
    for (size_t i = 0; i < CA_COUNT(changes); i++)
        if (fabs(changes[i].us) >= now->step_us / 200)
            ca_put_item(&parts, CA_T(", "),
                        ca_format(study->arena, "%s %+.1f", ca_translate(changes[i].name),
                                  changes[i].us / 1e3));
    return ca_format(study->arena, CA_T("%+.1f ms (%+.1f%%) from the baseline's %.1f: %s"),
                     (now->step_us - before->step_us) / 1e3,
                     100 * ca_ratio(now->step_us - before->step_us, before->step_us),
                     before->step_us / 1e3,
                     parts.len ? ca_buffer_text(&parts) : CA_T("no part has changed"));
}

/* Files name such ranks in their header. */
static void say_summarised_ranks(const struct dx_study *study)
{
    ca_i32_vec ranks = {0};
    CA_FOR (rank, &study->ranks)
        if (rank->place->basis == CA_SUMMARIES)
            CA_PUSH(study->arena, &ranks, rank->id);
    ca_say_where(study->job, CA_TERMINAL_ONLY);
    if (ranks.count)
        ca_say(study->job, CA_T("For %s, there are step summaries only."),
               ca_name_ranks(study->arena, ranks.items, ranks.count));
    ca_say_where(study->job, CA_EVERYWHERE);
}

/* What the diagnosis lacks. The report's opening says what it covers. */
static void say_caveats(const dx_verdicts *verdicts)
{
    const struct dx_study *study = verdicts->items->study;
    struct ca_buffer text = {.arena = study->arena};
    ca_i32_vec absent = absent_ranks(verdicts);
    if (absent.count)
        ca_printf(&text, CA_T("nothing is known of %s"),
                  ca_name_ranks(study->arena, absent.items, absent.count));
    else if (!(ca_run(study->job)->world_size > 0) &&
             (study->ranks.count > 1 || study->mean.communication_us > 0))
        ca_put(&text, CA_T("the job's size is not recorded"));
    const char *caveats = ca_step_caveats(study->arena, DX_ROWS(step_budget, study));
    if (caveats)
        ca_put_item(&text, CA_T("; "), caveats);
    if (text.len)
        ca_say(study->job, CA_T("Note that %s."), ca_buffer_text(&text));
}

void dx_say_steps(const dx_verdicts *verdicts)
{
    say_summarised_ranks(verdicts->items->study);
    say_caveats(verdicts);
    CA_FOR (verdict, verdicts) {
        const struct dx_study *study = verdict->study;
        struct ca_step_lengths lengths =
            ca_step_lengths_of(study->arena, DX_ROWS(step_budget, study), study->phase);
        if (CA_KNOWN(study->phase))
            ca_say(study->job, CA_T("%zu %s step%s: median %.3f ms, p99 %.3f ms"), lengths.count,
                   ca_phase_labels[study->phase], ca_plural(lengths.count), lengths.median_us / 1e3,
                   lengths.p99_us / 1e3);
        else if (verdicts->count > 1)
            ca_say(study->job, CA_T("%zu step%s without a phase: median %.3f ms, p99 %.3f ms"),
                   lengths.count, ca_plural(lengths.count), lengths.median_us / 1e3,
                   lengths.p99_us / 1e3);
        ca_say_where(study->job, verdicts->count > 1 ? CA_EVERYWHERE
                                                     : CA_TERMINAL_ONLY); /* files open with it */
        ca_say(study->job, CA_T("Step %s"), ca_budget_text(study->arena, &study->mean));
        ca_say_where(study->job, CA_EVERYWHERE);
        if (study->baseline)
            ca_say(study->job, CA_T("Change: %s"), describe_change(study));
        const struct step_efficiency *efficiency = diagnosed_mfu(study->job, study->phase);
        if (efficiency)
            ca_say_mfu(study->job, efficiency);
    }
}

static const struct dx_longest_wait *longest_wait_for_absent(const dx_verdicts *verdicts)
{
    const struct dx_study *study = verdicts->items->study;
    const struct dx_longest_wait *longest = NULL;
    CA_EACH (dx_longest_wait, wait, study->job)
        if (wait->phase == study->phase && dx_rank_of(study, wait->rank) &&
            CA_KNOWN(wait->notifier) && !is_present(verdicts, wait->notifier) &&
            (!longest || wait->time > longest->time))
            longest = wait;
    return longest;
}

static const char *note_absent(const dx_verdicts *verdicts)
{
    const struct dx_study *study = verdicts->items->study;
    const struct dx_longest_wait *longest = longest_wait_for_absent(verdicts);
    struct step_budget mean =
        longest ? ca_mean_budget(DX_ROWS(step_budget, study), longest->rank, study->phase)
                : study->mean;
    /* The estimate includes time that compute hid, so the model's figure bounds it. */
    double ms = fmin(dx_unexplained_time(study),
                     (CA_KNOWN(mean.wait_us) ? mean.wait_us : mean.communication_us) / 1e3);
    if (!(ms >= DX_NOTE_OF_STEP * study->typical_step))
        return NULL;
    ca_i32_vec absent = absent_ranks(verdicts);
    int32_t notifier = longest ? longest->notifier : CA_NULL32;
    CA_EMIT(study->job, absent_wait, .rank = longest ? longest->rank : CA_NULL32,
            .absent = absent.count == 1 ? absent.items[0] : notifier, .wait_ms = ms,
            .step_ms = mean.step_us / 1e3);
    const char *start =
        ca_format(study->arena, CA_T("About %.0f ms a step seems to be spent waiting for"), ms);
    if (absent.count == 1)
        return ca_format(study->arena, CA_T("%s absent rank %d; add its trace"), start,
                         absent.items[0]);
    if (longest)
        return ca_format(
            study->arena,
            CA_T("%s an absent rank. Rank %d's longest wait is %.0f ms, for absent rank "
                 "%d; add its trace"),
            start, longest->rank, ca_ms(longest->time), longest->notifier);
    return ca_format(study->arena, CA_T("%s an absent rank; add the other traces"), start);
}

/* Idle time that no finding can be about, since the capture does not show its cause. */
static const char *note_unexplained(const struct dx_study *study)
{
    double queued = study->mean.idle_queued_us / study->mean.step_us,
           unexplained = study->mean.idle_unexplained_us / study->mean.step_us;
    if (unexplained >= DX_NOTE_OF_STEP)
        return ca_format(
            study->arena,
            CA_T("The device idles for %.0f%% of the %s, and the capture does not show "
                 "why. To find out, record the CPU activity too, and give the profiler's whole "
                 "trace or database"),
            100 * unexplained, dx_step_word(study));
    if (queued >= DX_NOTE_OF_STEP)
        return ca_format(study->arena,
                         CA_T("The device idles for %.0f%% of the %s with its next work already "
                              "queued, so not for the host: it waits for an event, or runs work "
                              "that is not recorded"),
                         100 * queued, dx_step_word(study));
    return NULL;
}

static const char *note_hidden_cost(const struct dx_verdict *verdict)
{
    const struct dx_rank_cost *cost = verdict->hidden;
    struct ca_arena *arena = verdict->study->arena;
    return cost ? ca_format(
                      arena,
                      CA_T("Once the device sets the pace, up to %s a %s more is to win: %s. %s"),
                      ca_quantity_text(arena, cost->compute_gain, CA_UNIT_MS),
                      dx_step_word(verdict->study), cost->title, cost->advice)
                : NULL;
}

static const char *note_profiler(const struct dx_verdict *verdict)
{
    bool is_on_host = false, has_stacks = false;
    CA_FOR (found, &verdict->bottlenecks) {
        is_on_host |= found->is_on_host;
        has_stacks |= found->has_stacks;
    }
    if (!is_on_host)
        return NULL;
    return has_stacks
               ? CA_T("Recording stacks slows the host, so gains on the host are overstated. "
                      "Profile with with_stack=False for a better estimate")
               : CA_T("The profiler slows the host a little, which adds to gains on the host. "
                      "with_stack=True would name the lines of Python");
}

/* The parts of the examined ranks' critical paths, the longest first. */
static const char *describe_path(const struct dx_study *study)
{
    enum { MOST_PARTS = 4, ON_HOST = CA_KERNEL_CLASSES, BETWEEN, PARTS };
    double parts[PARTS] = {0}, all = 0;
    CA_EACH (rank_path, item, study->job) {
        if (item->phase != study->phase)
            continue;
        ca_ns delay = CA_KNOWN(item->class) ? CA_MIN(item->delay_ns, CA_DURATION(item)) : 0;
        parts[CA_KNOWN(item->class) ? item->class : ON_HOST] += (double)(CA_DURATION(item) - delay);
        parts[BETWEEN] += (double)delay;
        all += (double)CA_DURATION(item);
    }
    struct ca_buffer text = {.arena = study->arena};
    for (size_t said = 0; said < MOST_PARTS; said++) {
        size_t part = dx_largest(parts, PARTS);
        if (!(parts[part] > all / 50))
            break;
        ca_put_item(&text, CA_T(", "),
                    ca_format(study->arena, "%s %.0f%%",
                              part == ON_HOST   ? CA_T("the host")
                              : part == BETWEEN ? CA_T("gaps between queued kernels")
                                                : class_words(part),
                              100 * parts[part] / all));
        parts[part] = 0;
    }
    return text.len ? ca_buffer_text(&text) : NULL;
}

/* Of the first phase that cannot be judged; one that has no whole step counts only if all are so.
 */
static const char *why_cannot_judge(const dx_verdicts *verdicts)
{
    const char *why = dx_why_cannot_judge(verdicts->items);
    CA_FOR (verdict, verdicts)
        if (verdict->study->steps.count && (why = dx_why_cannot_judge(verdict)))
            break;
    return why;
}

void dx_say_if_ranks_are_alike(const dx_verdicts *verdicts)
{
    const struct dx_study *study = verdicts->items->study;
    size_t findings = 0, bottlenecks = 0;
    CA_FOR (verdict, verdicts) {
        findings += verdict->findings.count;
        bottlenecks += verdict->bottlenecks.count;
    }
    const char *why = findings ? NULL : why_cannot_judge(verdicts);
    if (why)
        ca_say(study->job, "%s",
               dx_share_note(
                   study->job,
                   ca_format(study->arena, CA_T("The diagnosis cannot judge the ranks: %s"), why),
                   true));
    else if (bottlenecks && !findings && study->ranks.count > 1)
        ca_say(study->job, "%s",
               dx_is_complete(study) && !study->flawed.count
                   ? CA_T("No rank stands out. All of them pay these costs:")
                   : CA_T("No rank stands out among those that can be judged. They all pay these "
                          "costs:"));
}

void dx_say_no_finding(const dx_verdicts *verdicts)
{
    struct ca_job *job = verdicts->items->study->job;
    bool judges_any = false, judges_all = true;
    CA_FOR (verdict, verdicts) {
        judges_any |= verdict->study->steps.count > 0;
        judges_all &= dx_is_complete(verdict->study) && !verdict->study->flawed.count;
    }
    const struct dx_study *study = verdicts->items->study;
    double elsewhere = 1 - study->mean.compute_us / study->mean.step_us;
    if (judges_any && dx_ranks_without_kernels(study).count && !describe_path(study))
        ca_say(job, CA_T("Without the device's kernels, it cannot judge the costs that all ranks "
                         "share either."));
    else if (judges_any && elsewhere > DX_UNEXPLAINED_OF_STEP && !describe_path(study))
        ca_say(
            job,
            CA_T("The diagnosis cannot judge the costs that all ranks share: %.0f%% of the step is "
                 "not compute, and it takes a device's kernels with their launches to tell why."),
            100 * elsewhere);
    else if (judges_any)
        ca_say(job, "%s",
               why_cannot_judge(verdicts) ? CA_T("No cost that the ranks share is worth fixing.")
               : judges_all ? CA_T("No finding: no rank, link or shared cost is worth fixing.")
                            : CA_T("No finding: among the ranks that are present, no rank, link or "
                                   "shared cost is worth fixing."));
    CA_FOR (verdict, verdicts) {
        /* Waits for absent ranks are of any length, so a path past them bounds nothing. */
        const char *path =
            dx_waits_for_absent_ranks(verdict->study) ? NULL : describe_path(verdict->study);
        if (path)
            ca_say(job, "%s",
                   dx_share_note(job,
                                 ca_format(ca_scratch(job),
                                           CA_T("What bounds the %s, on its critical path: %s."),
                                           dx_step_word(verdict->study), path),
                                 false));
    }
}

static const char *note_flawed_ranks(const struct dx_study *study)
{
    const ca_i32_vec *ranks = &study->flawed;
    return ranks->count
               ? ca_format(study->arena, CA_T("Every %s of %s lacks records, and is not judged"),
                           dx_step_word(study),
                           ca_name_ranks(study->arena, ranks->items, ranks->count))
               : NULL;
}

/* What lowers the confidence of all findings alike. */
static const char *note_confidence(const struct dx_verdict *verdict)
{
    const struct dx_study *study = verdict->study;
    struct ca_buffer why = {.arena = study->arena};
    if (dx_has_few_steps(study))
        ca_printf(&why, CA_T("fewer than %d steps to judge"), DX_ENOUGH_STEPS);
    if (!dx_is_complete(study))
        ca_put_item(&why, CA_T(", "), CA_T("missing ranks"));
    if (!verdict->is_replayed)
        ca_put_item(&why, CA_T(", "), CA_T("no replay of all ranks"));
    else if (verdict->findings.count && verdict->replay_error > DX_REPLAY_ERROR)
        ca_put_item(&why, CA_T(", "), CA_T("a replay that misses the measured step time"));
    return why.len && verdict->findings.count + verdict->bottlenecks.count
               ? ca_format(study->arena, CA_T("What lowers the confidence: %s"),
                           ca_buffer_text(&why))
               : NULL;
}

static const char *describe_basis(const struct dx_verdict *verdict)
{
    enum { LEAST_TOLD_NS = 100000 };
    const struct dx_study *study = verdict->study;
    if (!study->has_timelines)
        return CA_T("Too few ranks have a timeline for a replay, so the gain of a slow rank is "
                    "taken to be all the time that it loses");
    struct ca_buffer text = {.arena = study->arena};
    ca_ns earliest = 0, latest = 0;
    size_t clocks = 0;
    double error = 0;
    CA_EACH (rank_clock, clock, DX_ROWS(rank_clock, study)) {
        earliest = CA_MIN(earliest, clock->offset_ns);
        latest = CA_MAX(latest, clock->offset_ns);
        error = fmax(error, clock->error_ns);
        clocks += clock->reference == clock->rank;
    }
    ca_put(&text, verdict->is_replayed
                      ? CA_T("Gains come from a replay of the measured steps")
                      : CA_T("Too little communication matches for a replay of all ranks, so the "
                             "gain of a slow rank is taken to be all the time that it loses"));
    if (clocks > 1)
        ca_printf(&text, CA_T("; %zu clocks could not be joined"), clocks);
    else if (latest - earliest >= LEAST_TOLD_NS)
        ca_printf(&text,
                  CA_T("; the ranks' clocks were up to %s apart, and are aligned to within %s"),
                  ca_quantity_text(study->arena, (double)(latest - earliest), CA_UNIT_NS),
                  ca_quantity_text(study->arena, error, CA_UNIT_NS));
    if (verdict->mismatches)
        ca_printf(&text, CA_T("; operators failed to match %zu time%s"), verdict->mismatches,
                  ca_plural(verdict->mismatches));
    return ca_buffer_text(&text);
}

/* Says a note, if there is one, as a sentence. A shared one is kept for other recipes too. */
static void say_note(struct ca_job *job, const char *note, bool is_shared)
{
    if (!note)
        return;
    if (!ca_ends_with(note, CA_T(".")))
        note = ca_format(ca_scratch(job), "%s%s", note, CA_T("."));
    ca_say_note(job, "%s", is_shared ? dx_share_note(job, note, false) : note);
}

void dx_say_notes(const dx_verdicts *verdicts)
{
    const struct dx_study *main_phase = verdicts->items->study;
    struct ca_job *job = main_phase->job;
    const char *of_profiler = NULL, *of_confidence = NULL, *rendezvous = ca_rendezvous_text(job);
    say_note(job, note_absent(verdicts), false);
    if (rendezvous) /* as other modes say it, so that it is shown once */
        ca_say_note(job, "%s", rendezvous);
    CA_FOR (verdict, verdicts) {
        say_note(job, note_flawed_ranks(verdict->study), true);
        say_note(job, note_hidden_cost(verdict), true);
        say_note(job, verdict->study->link_note, false);
        say_note(job, note_unexplained(verdict->study), true);
        of_profiler = ca_or(of_profiler, note_profiler(verdict));
        of_confidence = ca_or(of_confidence, note_confidence(verdict));
    }
    say_note(job, of_profiler, true);
    say_note(job, of_confidence, true);
    if (main_phase->steps.count && main_phase->ranks.count > 1)
        say_note(job, describe_basis(verdicts->items), false);
}
