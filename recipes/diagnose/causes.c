/* Names the cause of one rank's excess. */
#include "diagnose/candidates.h"

enum { MOST_SAMPLED = 15 };

void dx_sample_ranks(const struct dx_study *study, dx_ranks *sample, const dx_subjects *from,
                     const struct dx_subject *except, size_t most)
{
    size_t stride = from->count / most + 1, before = sample->count;
    for (size_t i = 0, due = 0; i < from->count && sample->count - before < most; i++) {
        if (i >= due && from->items[i] != except && !from->items[i]->has_lasting_excess &&
            !from->items[i]->is_outpaced) {
            CA_PUSH(study->arena, sample, from->items[i]->about);
            due = i + stride;
        }
    }
}

void dx_testify_speed(const struct dx_study *study, struct dx_candidate *candidate,
                      const struct dx_contrast *contrast)
{
    if (contrast->slowest)
        dx_testify(study, candidate, "the same work takes %.2f times as long (%s: %.2f)",
                   contrast->slowness, contrast->slowest, contrast->slowest_ratio);
}

void dx_testify_work(const struct dx_study *study, struct dx_candidate *candidate,
                     const struct dx_contrast *contrast)
{
    if (contrast->extra)
        dx_testify(study, candidate, "it has more work: %+.1f ms in %s, %s", contrast->extra_ms,
                   contrast->extra,
                   contrast->extra_calls >= 0.5
                       ? ca_format(study->arena, "in %.0f more calls", contrast->extra_calls)
                       : "in no more calls");
}

/* A rank's figures over those of the sample. */
struct ratios {
    double volume, bytes, mhz;
};

static struct ratios compare_figures(const struct dx_study *study, const struct dx_subject *subject,
                                     const dx_ranks *sample)
{
    ca_f64_vec volumes = {0}, bytes = {0}, clocks = {0};
    CA_FOR (other, sample) {
        dx_sample(study->arena, &volumes,
                  dx_mean_of(study, dx_subject_of(study, (*other)->rank), "volume"));
        dx_sample(study->arena, &bytes, (*other)->bytes);
        dx_sample(study->arena, &clocks, (*other)->mhz);
    }
    return (struct ratios){
        ca_ratio(dx_mean_of(study, subject, "volume"), dx_lower_median(&volumes)),
        ca_ratio(subject->about->bytes, dx_lower_median(&bytes)),
        subject->about->mhz / dx_median(&clocks)};
}

void dx_explain_compute(const struct dx_study *study, struct dx_candidate *candidate,
                        const struct dx_subject *subject)
{
    if (!study->has_timelines)
        return;
    dx_ranks sample = {0};
    dx_sample_ranks(study, &sample, &study->roles.items[subject->role].peers, subject,
                    MOST_SAMPLED);
    struct dx_contrast contrast = dx_contrast_work(study->job, subject->about, &sample);
    struct ratios ratios = compare_figures(study, subject, &sample);
    double compute = dx_mean_of(study, subject, "compute"), share = candidate->excess / compute;
    /* The shared work shows the device's speed, unless it is too small a part of the whole. */
    bool is_slower = 1 - 1 / contrast.slowness > share / 2,
         has_larger_shapes = ratios.volume - 1 > share / 4 && contrast.shared < 0.1,
         sends_more = !subject->about->has_shapes && ratios.bytes - 1 > share / 4;
    if (is_slower && !has_larger_shapes && !sends_more) {
        dx_testify_speed(study, candidate, &contrast);
        if (ratios.mhz < 0.98)
            dx_testify(study, candidate, "its cores run at %.0f MHz against %.0f",
                       subject->about->mhz, subject->about->mhz / ratios.mhz);
    } else {
        candidate->cause = DX_LOAD_IMBALANCE;
        dx_testify_work(study, candidate, &contrast);
        if (ratios.volume > 1.01)
            dx_testify(study, candidate, "its inputs are %.0f%% larger", 100 * (ratios.volume - 1));
    }
    if (!subject->about->has_shapes && candidate->cause == DX_SLOW_COMPUTE) {
        candidate->is_doubtful = true;
        dx_testify(study, candidate, "without recorded shapes, larger inputs would look the same");
    }
}

void dx_explain_idle(const struct dx_study *study, struct dx_candidate *candidate,
                     const struct dx_subject *subject)
{
    const struct dx_rank *about = subject->about;
    if (!study->has_timelines)
        return;
    if (ca_ms(about->long_stalls) < candidate->excess * (double)study->steps.count / 2) {
        dx_testify(study, candidate, "in many short gaps, so the host launches work too slowly");
        return;
    }
    dx_testify(study, candidate, "the longest gap is %.1f ms, %s%.60s", ca_ms(about->stall),
               about->stall_op ? "in " : "outside any operator", ca_or(about->stall_op, ""));
    if (!about->has_gc && !about->stall_op)
        dx_testify(study, candidate, "no garbage collection is recorded");
}
