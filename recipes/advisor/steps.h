/* A rank's rows of step_budget, and the mean step that the advisor's figures refer to. */
#ifndef RECIPES_ADVISOR_STEPS_H
#define RECIPES_ADVISOR_STEPS_H

#include <clusteran/model.h>

struct adv_steps {
    struct ca_rows rows;
    /* Of the phase that takes the most time. Its step_us is unknown for a rank without steps. */
    struct step_budget mean;
};

/* `budgets` is the whole table. */
struct adv_steps adv_steps_of(struct ca_arena *arena, struct ca_rows budgets, int32_t rank);
/* How many mean steps the rank's capture is worth: a step of another phase counts by its length. */
double adv_count_steps(struct ca_arena *arena, const struct adv_steps *steps);

typedef CA_VEC(struct step_budget) adv_budget_vec;
/* The mean step of each rank, in the phase that takes most of the job's time. */
adv_budget_vec adv_rank_means(struct ca_arena *arena, struct ca_rows budgets);

#endif
