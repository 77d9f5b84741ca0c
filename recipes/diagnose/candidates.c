#include "diagnose/candidates.h"

const char *const dx_cause_names[] = {
    "slow_compute", "slow_host",       "dataloader",     "gc",
    "slow_link",    "stage_imbalance", "load_imbalance", "slow_node"};

struct dx_candidate *dx_new_candidate(const struct dx_study *study, dx_candidates *all,
                                      enum dx_cause cause, enum dx_class class)
{
    struct dx_candidate *candidate = CA_NEW(study->arena, struct dx_candidate, 1);
    *candidate =
        (struct dx_candidate){cause, class, .hit = CA_NEW(study->arena, bool, study->steps.count),
                              .gain_even = CA_NULL_REAL};
    CA_PUSH(study->arena, all, candidate);
    return candidate;
}

void dx_accuse(const struct dx_study *study, struct dx_candidate *candidate,
               const struct dx_subject *subject, size_t step, double due)
{
    double own = dx_own(subject, step, candidate->class), excess = 0;
    if (!(own > due))
        return;
    ca_i32_vec *ranks = &candidate->ranks;
    if (!ranks->count || ranks->items[ranks->count - 1] != subject->about->rank)
        CA_PUSH(study->arena, ranks, subject->about->rank);
    candidate->hit[step] = true;
    CA_PUSH(study->arena, &candidate->fixes,
            (struct dx_fix){subject, step, candidate->class, due / own});
    for (size_t i = candidate->fixes.count; i-- && candidate->fixes.items[i].subject == subject;) {
        const struct dx_fix *fix = &candidate->fixes.items[i];
        excess += dx_own(subject, fix->step, fix->class) * (1 - fix->factor);
    }
    candidate->excess = fmax(candidate->excess, excess / (double)study->steps.count);
}

void dx_merge(const struct dx_study *study, struct dx_candidate *into, struct dx_candidate *from)
{
    CA_FOR (rank, &from->ranks)
        CA_PUSH(study->arena, &into->ranks, *rank);
    CA_FOR (fix, &from->fixes)
        CA_PUSH(study->arena, &into->fixes, *fix);
    CA_FOR (fix, &from->link_fixes)
        CA_PUSH(study->arena, &into->link_fixes, *fix);
    for (size_t step = 0; step < study->steps.count; step++)
        into->hit[step] |= from->hit[step];
    into->excess = fmax(into->excess, from->excess);
    into->is_doubtful |= from->is_doubtful;
    from->is_gone = true;
}

void dx_sweep(dx_candidates *all)
{
    size_t kept = 0;
    CA_FOR (each, all) {
        struct dx_candidate *candidate = *each;
        candidate->ranks.count = ca_unique_i32(candidate->ranks.items, candidate->ranks.count);
        if (!candidate->is_gone && candidate->ranks.count)
            all->items[kept++] = candidate;
    }
    all->count = kept;
}

void dx_testify(const struct dx_study *study, struct dx_candidate *candidate, const char *format,
                ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *clause = ca_vformat(study->arena, format, arguments);
    va_end(arguments);
    candidate->evidence = candidate->evidence
                              ? ca_format(study->arena, "%s; %s", candidate->evidence, clause)
                              : clause;
}

size_t dx_hit_count(const struct dx_study *study, const struct dx_candidate *candidate)
{
    size_t count = 0;
    for (size_t step = 0; step < study->steps.count; step++)
        count += candidate->hit[step];
    return count;
}

const char *dx_host_of(const struct dx_study *study, const struct dx_candidate *candidate)
{
    const char *host = NULL;
    CA_FOR (rank, &candidate->ranks) {
        const struct dx_subject *subject = dx_subject_of(study, *rank);
        if (!subject || !subject->about->host || (host && subject->about->host != host))
            return NULL;
        host = subject->about->host;
    }
    return host;
}

static int compare_ranks(const void *a, const void *b)
{
    return DX_ORDER(*(const int32_t *)a, *(const int32_t *)b);
}

bool dx_has_rank(const ca_i32_vec *ascending, int32_t rank)
{
    return ascending->count &&
           bsearch(&rank, ascending->items, ascending->count, sizeof rank, compare_ranks);
}

void dx_even_out(const struct dx_study *study, struct dx_candidate *candidate,
                 const dx_subjects *among)
{
    for (size_t step = 0; step < study->steps.count; step++) {
        double sum = 0, count = 0;
        CA_FOR (subject, among) {
            sum += ca_or_zero(dx_own(*subject, step, DX_COMPUTE));
            count += (*subject)->steps[step] != NULL;
        }
        CA_FOR (subject, among)
            if (dx_own(*subject, step, DX_COMPUTE) > 0)
                CA_PUSH(study->arena, &candidate->evening,
                        (struct dx_fix){*subject, step, DX_COMPUTE,
                                        sum / count / dx_own(*subject, step, DX_COMPUTE)});
    }
}
