/* Where one rank's time goes: msprof-analyze's breakdown of the whole capture. */
#include "advisor/checks/overall.h"

#include "advisor/steps.h"
#include "common/msprof_rules/overall.h"

CA_DEFINE_TABLE(adv_breakdown, ADV_BREAKDOWN_COLUMNS, .key = "rank");

static struct adv_breakdown break_down(const struct adv_check *check)
{
    struct compare_view view = {check->arena, check->rank, ca_selected_step(check->job)};
    struct compare_host host = compare_read_host(&view);
    struct compare_overall all = compare_overall_of(&view, compare_classify(&view, &host));
    return (struct adv_breakdown){.rank = check->rank_id,
                                  .e2e = all.e2e,
                                  .computing = all.computing,
                                  .attention = compare_family(&all, COMPARE_ATTENTION_FORWARD) +
                                               compare_family(&all, COMPARE_ATTENTION_BACKWARD),
                                  .convolution = compare_family(&all, COMPARE_CONV_FORWARD) +
                                                 compare_family(&all, COMPARE_CONV_BACKWARD),
                                  .matmul = compare_family(&all, COMPARE_MATMUL),
                                  .vector = all.classes[COMPARE_VECTOR_TRANS].time +
                                            all.classes[COMPARE_VECTOR_NO_TRANS].time,
                                  .tensor_move = all.classes[COMPARE_TENSOR_MOVE].time,
                                  .other_cube = all.classes[COMPARE_CUBE].time,
                                  .uncovered = all.uncovered,
                                  .free = all.free,
                                  .copies = all.copies.time};
}

void adv_check_overall(struct adv_check *check)
{
    struct adv_breakdown row = break_down(check);
    if (row.e2e)
        ca_emit(check->job, &adv_breakdown_table, &row);
    else
        adv_skip(check, "no_kernel");
}

/* The split of the communication is the model's, and is empty where that cannot tell. */
static struct adv_grid sheet_of(const struct adv_check *check, const struct adv_breakdown *all,
                                struct ca_rows budgets)
{
    double wait_ms = budgets.count ? 0 : CA_NULL_REAL, transfer_ms = wait_ms;
    CA_EACH (step_budget, budget, budgets) {
        wait_ms += budget->wait_us / 1e3;
        transfer_ms += budget->transfer_us / 1e3;
    }
    const struct part {
        const char *name; /* words of the rule */
        double ms;
        bool is_child;
    } parts[] = {
        {"computing", ca_ms(all->computing)},
        {"Flash Attention", ca_ms(all->attention), true},
        {"Conv", ca_ms(all->convolution), true},
        {"Matmul", ca_ms(all->matmul), true},
        {"Vector", ca_ms(all->vector), true},
        {"SDMA(Tensor Move)", ca_ms(all->tensor_move), true},
        {"other_cube", ca_ms(all->other_cube), true},
        {"uncovered", ca_ms(all->uncovered)},
        {"wait", wait_ms, true},
        {"transmit", transfer_ms, true},
        {"free_time", ca_ms(all->free)},
        {"SDMA", ca_ms(all->copies), true},
        {"free", ca_ms(all->free - all->copies), true},
        {"e2e", ca_ms(all->e2e)},
    };
    struct ca_arena *arena = check->arena;
    struct adv_grid grid = adv_grid(arena, "Performance Index|Duration(ms)|Duration Ratio");
    for (const struct part *part = parts; part < parts + CA_COUNT(parts); part++) {
        struct ca_value name = text_cell(ca_format(arena, "%s%s", part->is_child ? "    -- " : "",
                                                   adv_words(check, part->name)));
        if (CA_KNOWN(part->ms))
            ADV_ROW(&grid, name, real_cell(part->ms, 3),
                    text_cell(ca_format(arena, "%.2f%%", 100 * part->ms / ca_ms(all->e2e))));
        else
            ADV_ROW(&grid, name, text_cell(adv_words(check, "unknown")));
    }
    return grid;
}

bool adv_judge_overall(struct ca_job *job, const struct ca_group *group)
{
    const struct adv_breakdown *row = CA_FIRST(adv_breakdown, group);
    struct adv_check check = adv_begin_check(job, "overall", row->rank);
    struct adv_steps steps = adv_steps_of(check.arena, CA_ROWS(step_budget, job), row->rank);
    const struct step_budget *mean = &steps.mean;
    struct adv_grid grid = sheet_of(&check, row, steps.rows);
    double share = ca_round_even(mean->compute_us / (mean->step_us - mean->unknown_us), 9);
    bool computes_little = share < adv_limit(check.rule, "computing_share");
    const char *evidence =
        ADV_WORDS(&check, "evidence", {"percent", ca_format(check.arena, "%.1f", 100 * share)});
    /* The gain only puts the rank that computes least first. */
    ADV_REPORT(&check, .grid = &grid, .is_remark = !computes_little,
               .evidence = computes_little ? evidence : NULL,
               .step_gain = ADV_GAIN(llround(1e3 * ca_or_zero(mean->step_us - mean->compute_us))));
    return true;
}
