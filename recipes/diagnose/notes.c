/* What a verdict rests on, and what is worth knowing although it is nobody's fault. */
#include "diagnose/clocks.h"
#include "diagnose/verdict.h"

CA_DEFINE_TABLE(absent_wait, ABSENT_WAIT_COLUMNS);

static const char *const PARTS[] = {"compute", "transfer", "wait", "host", "dataloader", "gc"};

static ca_i32_vec absent_ranks(const struct dx_study *study)
{
    enum { MOST_LISTED = 1 << 20 };
    ca_i32_vec absent = {0};
    for (int32_t rank = 0; study->world <= MOST_LISTED && (size_t)rank < study->world; rank++)
        if (!dx_subject_of(study, rank))
            CA_PUSH(study->arena, &absent, rank);
    return absent;
}

static double mean_over_ranks(const struct dx_study *study, const char *column)
{
    double sum = 0, count = 0;
    CA_FOR (subject, &study->subjects) {
        double mean = dx_mean_of(study, subject, column);
        sum += ca_or_zero(mean);
        count += CA_KNOWN(mean);
    }
    return ca_ratio(sum, count);
}

/* The parts of a step, or their changes since another run, from half a percent up. */
static const char *list_parts(const struct dx_study *study, const struct dx_study *since)
{
    struct ca_buffer text = {.arena = study->arena};
    for (size_t i = 0; i < CA_COUNT(PARTS); i++) {
        double ms =
            mean_over_ranks(study, PARTS[i]) - (since ? mean_over_ranks(since, PARTS[i]) : 0);
        const char *name =
            !study->has_timelines && ca_same_text(PARTS[i], "wait") ? "communication" : PARTS[i];
        if (fabs(ms) >= study->mean_step / 200)
            ca_put_item(&text, ", ",
                        ca_format(study->arena, since ? "%s %+.1f" : "%s %.1f", name, ms));
    }
    return text.len ? ca_buffer_text(&text) : "no part has changed";
}

void dx_say_coverage(const struct dx_verdict *verdict)
{
    const struct dx_study *study = verdict->study, *baseline = study->baseline;
    struct ca_buffer text = {.arena = study->arena};
    ca_i32_vec absent = absent_ranks(study);
    ca_printf(&text, "%zu of %zu rank%s, %zu step%s", study->subjects.count, study->world,
              ca_plural(study->world), study->steps.count, ca_plural(study->steps.count));
    if (ca_run(study->job)->world_size <= 0)
        ca_put(&text, "; the job's size is not recorded");
    if (absent.count)
        ca_printf(&text, "; missing: %s", ca_name_ranks(study->arena, absent.items, absent.count));
    if (!study->has_timelines)
        ca_put(&text, "; step summaries only");
    dx_say_wrapped(study->job, "Coverage  ", ca_buffer_text(&text));
    dx_say_wrapped(
        study->job, "Step      ",
        ca_format(study->arena, "%.1f ms: %s", study->mean_step, list_parts(study, NULL)));
    if (baseline)
        dx_say_wrapped(study->job, "Change    ",
                       ca_format(study->arena, "%+.1f ms (%+.1f%%) from the baseline's %.1f: %s",
                                 study->mean_step - baseline->mean_step,
                                 100 * (study->mean_step / baseline->mean_step - 1),
                                 baseline->mean_step, list_parts(study, baseline)));
}

static const char *note_absent(const struct dx_study *study)
{
    double unexplained = 0;
    CA_EACH (dx_group, group, DX_ROWS(dx_group, study))
        unexplained = fmax(unexplained, group->unexplained / (double)study->steps.count);
    if (unexplained < DX_NOTE_OF_STEP * study->typical_step)
        return NULL;
    const struct dx_rank *longest = NULL;
    CA_FOR (subject, &study->subjects) {
        const struct dx_rank *about = subject->about;
        if (CA_KNOWN(about->notifier) && !dx_subject_of(study, about->notifier) &&
            (!longest || about->notify_wait > longest->notify_wait))
            longest = about;
    }
    ca_i32_vec absent = absent_ranks(study);
    CA_EMIT(study->job, absent_wait, longest ? longest->rank : CA_NULL32,
            absent.count == 1 ? absent.items[0]
            : longest         ? longest->notifier
                              : CA_NULL32,
            unexplained,
            longest ? dx_mean_of(study, dx_subject_of(study, longest->rank), "step_ms")
                    : study->mean_step);
    const char *start =
        ca_format(study->arena, "About %.0f ms a step seems to be spent waiting for", unexplained);
    if (absent.count == 1)
        return ca_format(study->arena, "%s absent rank %d; add its trace", start, absent.items[0]);
    if (longest)
        return ca_format(study->arena,
                         "%s an absent rank. Rank %d's longest wait is %.0f ms, for absent rank "
                         "%d; add its trace",
                         start, longest->rank, ca_ms(longest->notify_wait), longest->notifier);
    return ca_format(study->arena, "%s an absent rank; add the other traces", start);
}

static const char *note_shared_costs(const struct dx_verdict *verdict)
{
    const struct dx_study *study = verdict->study;
    struct ca_buffer text = {.arena = study->arena};
    double host = dx_typical(study, "host") / study->mean_step,
           transfer = dx_typical(study, "transfer") / study->mean_step,
           wait = dx_typical(study, "wait") / study->mean_step;
    if (host >= DX_NOTE_OF_STEP)
        ca_put_item(&text, ", ", ca_format(study->arena, "%.0f%% idle for the host", 100 * host));
    if (transfer >= DX_NOTE_OF_STEP && dx_is_complete(study) && verdict->is_replayed)
        ca_put_item(
            &text, ", ",
            ca_format(study->arena, "%.0f%% in transfers that no compute hides", 100 * transfer));
    if (wait >= DX_NOTE_OF_STEP && study->roles.count > 1 && !verdict->findings.count &&
        study->has_timelines)
        ca_put_item(&text, ", ", ca_format(study->arena, "%.0f%% in pipeline bubbles", 100 * wait));
    return text.len ? ca_format(study->arena, "The median rank spends %s", ca_buffer_text(&text))
                    : NULL;
}

static const char *describe_basis(const struct dx_verdict *verdict)
{
    const struct dx_study *study = verdict->study;
    if (!study->has_timelines)
        return "no timeline to replay: a gain is the excess itself";
    struct ca_buffer text = {.arena = study->arena};
    ca_ns earliest = 0, latest = 0;
    size_t clocks = 0;
    double error = 0;
    CA_EACH (dx_clock, clock, DX_ROWS(dx_clock, study)) {
        earliest = CA_MIN(earliest, clock->offset_ns);
        latest = CA_MAX(latest, clock->offset_ns);
        error = fmax(error, clock->error_ns);
        clocks += clock->reference == clock->rank;
    }
    if (verdict->is_replayed)
        ca_printf(&text, "the replay is within %.1f%% of the measured step",
                  100 * verdict->replay_error);
    else
        ca_put(&text, "too little communication matches for a replay: a gain is the excess itself");
    if (clocks > 1)
        ca_printf(&text, "; %zu clocks could not be joined", clocks);
    else if (study->subjects.count > 1)
        ca_printf(&text, "; clocks are %.2f ms apart (within %.2f)", ca_ms(latest - earliest),
                  error / 1e6);
    if (verdict->mismatches)
        ca_printf(&text, "; operators failed to match %zu time%s", verdict->mismatches,
                  ca_plural(verdict->mismatches));
    return ca_buffer_text(&text);
}

void dx_say_notes(const struct dx_verdict *verdict)
{
    const struct dx_study *study = verdict->study;
    const char *notes[] = {
        note_absent(study), verdict->link_note, note_shared_costs(verdict),
        study->subjects.count == 1
            ? "One rank has no peers: only its loader and garbage collection are judged"
            : NULL};
    for (size_t i = 0; i < CA_COUNT(notes); i++)
        dx_say_wrapped(study->job, "Note      ", ca_or(notes[i], ""));
    dx_say_wrapped(study->job, "Basis     ", describe_basis(verdict));
}
