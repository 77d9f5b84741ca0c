/* The table OperatorKernels: what the other sheets pack into their cells of kernel details. */
#include "compare/operators.h"

void compare_count_launch(struct ca_map *launches, ca_str module, ca_str op,
                          const struct compare_work *work)
{
    struct compare_launch *row = ca_map_put(launches, CA_KEY(module, op, work->name));
    if (launches->added)
        *row = (struct compare_launch){op, work->name, .module = module, .kind = work->kind};
    *(work->side == COMPARE_BASE ? &row->base_us : &row->cmp_us) += ca_us(work->time);
    *(work->side == COMPARE_BASE ? &row->base_calls : &row->cmp_calls) += 1;
}

void compare_tabulate_launches(const struct comparison *both, const struct ca_map *launches)
{
    CA_MAP_EACH (struct compare_launch, sum, launches) {
        struct compare_trend trend =
            compare_named_trend(both, sum->base_us / 1e3, sum->cmp_us / 1e3);
        CA_EMIT(both->job, compare_launch, sum->name, sum->kernel, sum->base_us, sum->base_calls,
                sum->cmp_us, sum->cmp_calls, COMPARE_DIFF_OF(sum->base_us, sum->cmp_us),
                COMPARE_STEP_TREND_OF(trend), .module = sum->module, .kind = sum->kind);
    }
}
