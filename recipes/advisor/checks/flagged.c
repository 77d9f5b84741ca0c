#include "advisor/checks/flagged.h"

#include "common/msprof_rules/totals.h"

void adv_flag(struct adv_flagged *flagged, const struct adv_kernel *kernel, double waste,
              const char *stack)
{
    const struct kernel *row = kernel->row;
    struct adv_calls *calls =
        ca_map_put(&flagged->calls, CA_KEY(row->name, row->input_shapes, row->input_dtypes,
                                           kernel->detail->output_shapes, row->block_dim, stack));
    if (!calls->count++ || CA_DURATION(row) > CA_DURATION(calls->longest->row))
        calls->longest = kernel;
    calls->stack = stack;
    calls->time += CA_DURATION(row);
    flagged->count++;
    flagged->time += CA_DURATION(row);
    flagged->longest = CA_MAX(flagged->longest, CA_DURATION(row));
    flagged->gain += (double)CA_DURATION(row) * waste;
}

static const char *heaviest_types(struct ca_arena *arena, const struct adv_flagged *flagged)
{
    enum { NAMED = 3 };
    struct ca_map rows = CA_MAP(arena, size_t);
    struct adv_grid types = adv_grid(arena, "type|time");
    CA_MAP_EACH (const struct adv_calls, calls, &flagged->calls) {
        const char *type = compare_kernel_type(calls->longest->row);
        size_t *row = ca_map_put(&rows, CA_KEY(type));
        if (rows.added) {
            *row = adv_row_count(&types);
            ADV_ROW(&types, text_cell(type), real_cell(0, 0));
        }
        adv_row(&types, *row)[1].real += (double)calls->time;
    }
    adv_sort_by(&types, "time");
    struct ca_buffer names = {.arena = arena};
    for (size_t row = 0; row < CA_MIN(adv_row_count(&types), NAMED); row++)
        ca_put_item(&names, CA_T(", "), adv_row(&types, row)->text);
    return ca_buffer_text(&names);
}

void adv_report_flagged(struct adv_check *check, const struct adv_flagged *flagged,
                        struct adv_grid *grid, struct adv_result result)
{
    adv_sort_by(grid, "task_duration");
    result.grid = grid;
    result.gain = ADV_GAIN(llround(flagged->gain));
    result.count = flagged->count;
    result.flagged_time = flagged->time;
    result.evidence = ADV_WORDS(check, "evidence", {"count", .whole = flagged->count},
                                {"time", .whole = flagged->time},
                                {"types", heaviest_types(check->arena, flagged)});
    adv_report(check, &result);
}
