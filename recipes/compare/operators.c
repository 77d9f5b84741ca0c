/* The tables that compare one rank of each run call by call, and the two of them on operators. */
#include "compare/operators.h"

const char *compare_inputs_text(struct ca_arena *arena, const struct compare_unit *unit,
                                bool wants_types)
{
    if (!unit->call)
        return NULL;
    const char *text =
        ca_or(wants_types ? unit->call->input_dtypes : unit->call->input_shapes, "N/A");
    if (!strchr(text, '"'))
        return text;
    char *python = ca_text_copy(arena, ca_text_of(text));
    for (char *quote = python; (quote = strchr(quote, '"'));)
        *quote = '\'';
    return python;
}

/* The stack has the innermost frame first. */
static const char *source_of(struct ca_arena *arena, struct ca_map *known,
                             const struct compare_couple *couple)
{
    const struct compare_call *call =
        couple->sides[couple->sides[COMPARE_CMP].call ? COMPARE_CMP : COMPARE_BASE].call;
    const char **source = ca_map_put(known, CA_KEY(call->call_stack));
    struct ca_text rest = ca_text_of(call->call_stack), line;
    while (known->added && !*source && ca_split(&rest, '\n', &line)) {
        const char *frame = ca_text_copy(arena, ca_trim(line));
        *source = compare_is_user_frame(frame) ? frame : NULL;
    }
    return *source;
}

struct name_total {
    ca_str name;
    struct compare_load loads[COMPARE_SIDES];
    int64_t calls[COMPARE_SIDES];
};

#define SUM_OF(side, at)                                                                           \
    .side##_ms = ca_ms(total->loads[at].device), .side##_calls = total->calls[at],                 \
    COMPARE_OTHER_WORK_OF(side, total->loads[at], ca_ms)

static void emit_sums(const struct comparison *both, const struct ca_map *totals)
{
    CA_VEC(struct compare_operator_sum) rows = {0};
    CA_MAP_EACH (struct name_total, total, totals) {
        double base = ca_ms(total->loads[COMPARE_BASE].device),
               cmp = ca_ms(total->loads[COMPARE_CMP].device);
        struct compare_trend trend = compare_time_trend(both, base, cmp, true);
        CA_PUSH(both->arena, &rows,
                (struct compare_operator_sum){.name = total->name,
                                              SUM_OF(base, COMPARE_BASE),
                                              SUM_OF(cmp, COMPARE_CMP),
                                              COMPARE_DIFF_OF(base, cmp),
                                              COMPARE_STEP_TREND_OF(trend)});
    }
    ca_sort_rows(&compare_operator_sum_table, rows.items, rows.count, "-diff, -cmp_ms");
    CA_FOR (row, &rows) {
        row->top = (int32_t)(row - rows.items) + 1;
        ca_emit(both->job, &compare_operator_sum_table, row);
    }
}

static void tabulate_sums(const struct comparison *both, const struct compare_trace *traces,
                          const compare_couples *couples)
{
    struct ca_map totals = CA_MAP(both->arena, struct name_total),
                  launches = CA_MAP(both->arena, struct compare_launch);
    COMPARE_EACH_SIDE (side) {
        const struct compare_trace *trace = &traces[side];
        CA_FOR (couple, couples) {
            const struct compare_unit *unit = &couple->sides[side];
            if (!unit->call)
                continue;
            struct name_total *total = ca_map_put(&totals, CA_KEY(unit->name));
            total->name = unit->name;
            total->calls[side]++;
            for (size_t i = trace->first_work[unit->first]; i < trace->first_work[unit->after];
                 i++) {
                compare_add_work(&total->loads[side], &trace->work[i]);
                compare_count_launch(&launches, NULL, unit->name, &trace->work[i]);
            }
        }
    }
    emit_sums(both, &totals);
    compare_tabulate_launches(both, &launches);
}

#define OPERATOR_OF(side, at)                                                                      \
    COMPARE_OPERATOR_OF(side, both->arena, &couple->sides[at]),                                    \
        .side##_details = details[at].len ? ca_buffer_text(&details[at]) : NULL,                   \
        .side##_us = ca_us(loads[at].device), COMPARE_OTHER_WORK_OF(side, loads[at], ca_us)

static void tabulate_details(const struct comparison *both, const struct compare_trace *traces,
                             const compare_couples *couples)
{
    struct ca_buffer details[] = {{.arena = both->arena}, {.arena = both->arena}};
    struct ca_map sources = CA_MAP(both->arena, const char *);
    CA_FOR (couple, couples) {
        struct compare_load loads[COMPARE_SIDES] = {0};
        COMPARE_EACH_SIDE (side) {
            const struct compare_unit *unit = &couple->sides[side];
            details[side].len = 0;
            for (size_t i = traces[side].first_work[unit->first];
                 i < traces[side].first_work[unit->after]; i++) {
                compare_add_work(&loads[side], &traces[side].work[i]);
                compare_describe_work(&details[side], &traces[side].work[i]);
            }
        }
        ca_ns base = loads[COMPARE_BASE].device, cmp = loads[COMPARE_CMP].device;
        struct compare_trend trend = compare_time_trend(both, ca_ms(base), ca_ms(cmp), false);
        CA_EMIT(both->job, compare_operator, (int32_t)(couple - couples->items) + 1,
                OPERATOR_OF(base, COMPARE_BASE), OPERATOR_OF(cmp, COMPARE_CMP),
                COMPARE_DIFF_OF(ca_us(base), ca_us(cmp)), COMPARE_TREND_OF(trend),
                .source = source_of(both->arena, &sources, couple));
    }
}

static void note_unclaimed_work(const struct comparison *both, const struct compare_trace *traces)
{
    ca_ns base = traces[COMPARE_BASE].unclaimed, cmp = traces[COMPARE_CMP].unclaimed;
    if (base || cmp)
        compare_note(
            both, CA_WORDS("Operators"),
            CA_T("No recorded call launched %.3f ms of the base run's kernels and %.3f ms of the "
                 "comparison run's, so no operator or module has that time."),
            ca_ms(base), ca_ms(cmp));
}

/* Counting copies in one run only would show a difference that is not there. */
static void level_copies(const struct comparison *both, struct compare_trace *traces)
{
    bool base = traces[COMPARE_BASE].lacks_copy_links, cmp = traces[COMPARE_CMP].lacks_copy_links;
    if (!base && !cmp)
        return;
    COMPARE_EACH_SIDE (side)
        compare_drop_copies(both->arena, &traces[side]);
    if (both->settings.operators)
        compare_note(
            both, CA_WORDS("Copies"),
            CA_T(
                "The operators' device time leaves copies out, since in %s a copy is not linked to "
                "the operator that launched it."),
            base && cmp ? CA_T("both runs")
            : base      ? CA_T("the base")
                        : CA_T("this run"));
}

void compare_tabulate_calls(const struct comparison *both)
{
    const struct compare_settings *settings = &both->settings;
    struct compare_trace traces[] = {compare_load_trace(both->job, COMPARE_BASE),
                                     compare_load_trace(both->job, COMPARE_CMP)};
    bool has_calls[] = {traces[COMPARE_BASE].call_count > 0, traces[COMPARE_CMP].call_count > 0};
    if (!compare_both_have(both, CA_WORDS("Operator, module and memory sheets"), has_calls,
                           CA_T("host calls"), framework_op_table.recorded_by))
        return;
    if (compare_has_clusters(both))
        compare_note(both, CA_WORDS("Sheets of one rank"),
                     CA_T("They set rank %d of this run against rank %d of the base; --rank_list "
                          "chooses another."),
                     both->runs[COMPARE_CMP].traced.rank, both->runs[COMPARE_BASE].traced.rank);
    level_copies(both, traces);
    compare_couples couples = compare_pair_operators(both, traces);
    bool has_modules[] = {traces[COMPARE_BASE].frame_count > 0,
                          traces[COMPARE_CMP].frame_count > 0};
    if (settings->operators && settings->allows_modules &&
        compare_both_have(both, CA_WORDS("Module sheets"), has_modules, CA_T("modules"),
                          "with_stack=True")) {
        compare_tabulate_modules(both, traces);
    } else if (settings->operators) {
        tabulate_sums(both, traces, &couples);
        if (settings->has_details)
            tabulate_details(both, traces, &couples);
    }
    if (settings->operators)
        note_unclaimed_work(both, traces);
    bool has_blocks[] = {traces[COMPARE_BASE].block_count > 0, traces[COMPARE_CMP].block_count > 0};
    if (settings->memory && compare_both_have(both, CA_WORDS("Memory sheets"), has_blocks,
                                              CA_T("allocations"), allocation_table.recorded_by))
        compare_tabulate_memory(both, traces, &couples);
}
