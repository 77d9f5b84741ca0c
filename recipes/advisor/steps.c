#include "advisor/steps.h"

/* The table is in order of rank. */
static size_t rows_before(struct ca_rows budgets, int64_t rank)
{
    size_t low = 0;
    for (size_t high = budgets.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (((const struct step_budget *)ca_row(budgets, middle))->rank < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct ca_rows budgets_of(struct ca_rows budgets, int32_t rank)
{
    size_t first = rows_before(budgets, rank), end = rows_before(budgets, (int64_t)rank + 1);
    return (struct ca_rows){ca_row_at(budgets, (int64_t)first), end - first, budgets.row_size};
}

static int32_t main_phase(struct ca_arena *arena, struct ca_rows budgets)
{
    ca_i32_vec phases = ca_phases_by_time(arena, budgets);
    return phases.count ? phases.items[0] : CA_NULL32;
}

struct adv_steps adv_steps_of(struct ca_arena *arena, struct ca_rows budgets, int32_t rank)
{
    struct ca_rows rows = budgets_of(budgets, rank);
    return (struct adv_steps){rows, ca_mean_budget(rows, rank, main_phase(arena, rows))};
}

double adv_count_steps(struct ca_arena *arena, const struct adv_steps *steps)
{
    ca_i32_vec phases = ca_phases_by_time(arena, steps->rows);
    double count = 0;
    CA_FOR (phase, &phases) {
        double length_us = ca_mean_budget(steps->rows, CA_ALL_RANKS, *phase).step_us;
        CA_EACH (step_budget, budget, steps->rows)
            count += budget->phase == *phase ? ca_ratio(length_us, steps->mean.step_us) : 0;
    }
    return count;
}

adv_budget_vec adv_rank_means(struct ca_arena *arena, struct ca_rows budgets)
{
    int32_t phase = main_phase(arena, budgets);
    adv_budget_vec means = {0};
    for (size_t first = 0; first < budgets.count;) {
        int32_t rank = ((const struct step_budget *)ca_row(budgets, first))->rank;
        struct ca_rows rows = budgets_of(budgets, rank);
        struct step_budget mean = ca_mean_budget(rows, rank, phase);
        if (CA_KNOWN(mean.step_us))
            CA_PUSH(arena, &means, mean);
        first += rows.count;
    }
    return means;
}
