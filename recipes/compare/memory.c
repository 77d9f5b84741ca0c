/* The two tables on the memory that operators allocate. */
#include "compare/operators.h"

struct usage {
    double kb;
    ca_ns held;
    int64_t calls;
};

struct name_usage {
    ca_str name;
    struct usage sides[COMPARE_SIDES];
};

static ca_ns lifetime_of(const struct compare_block *block)
{
    return CA_KNOWN(block->end_ns) ? CA_DURATION(block) : 0;
}

static void describe_block(struct ca_buffer *cell, const struct compare_block *block)
{
    ca_printf(cell, "%s, (", block->name);
    ca_put_us(cell, block->start_ns);
    ca_put(cell, ", ");
    ca_put_us(cell, CA_KNOWN(block->end_ns) ? block->end_ns : 0);
    ca_put(cell, "), [duration: ");
    ca_put_real(cell, ca_us(lifetime_of(block)));
    ca_put(cell, "], [size: ");
    ca_put_real(cell, (double)block->bytes / 1024);
    ca_put(cell, "]\n");
}

/* `cell` may be NULL. */
static void add_unit(struct usage *usage, const struct compare_trace *trace,
                     const struct compare_unit *unit, struct ca_buffer *cell)
{
    usage->calls++;
    for (size_t i = trace->first_block[unit->first]; i < trace->first_block[unit->after]; i++) {
        usage->kb += (double)trace->blocks[i].bytes / 1024;
        usage->held += lifetime_of(&trace->blocks[i]);
        if (cell && compare_has_room(cell))
            describe_block(cell, &trace->blocks[i]);
    }
}

#define SUM_OF(side, usage)                                                                        \
    .side##_held_ms = ca_ms((usage)->held), .side##_mb = (usage)->kb / 1024,                       \
    .side##_calls = (usage)->calls

static void tabulate_sums(const struct comparison *both, const struct compare_trace *traces,
                          const compare_couples *couples)
{
    struct ca_map usages = CA_MAP(both->arena, struct name_usage);
    COMPARE_EACH_SIDE (side) {
        CA_FOR (couple, couples) {
            const struct compare_unit *unit = &couple->sides[side];
            if (!unit->call)
                continue;
            struct name_usage *usage = ca_map_put(&usages, CA_KEY(unit->name));
            usage->name = unit->name;
            add_unit(&usage->sides[side], &traces[side], unit, NULL);
        }
    }
    CA_VEC(struct compare_memory_sum) rows = {0};
    CA_MAP_EACH (struct name_usage, usage, &usages) {
        const struct usage *base = &usage->sides[COMPARE_BASE], *cmp = &usage->sides[COMPARE_CMP];
        struct compare_trend trend =
            compare_size_trend(both, base->kb / 1024, cmp->kb / 1024, true);
        CA_PUSH(both->arena, &rows,
                (struct compare_memory_sum){.name = usage->name,
                                            SUM_OF(base, base),
                                            SUM_OF(cmp, cmp),
                                            COMPARE_DIFF_OF(base->kb / 1024, cmp->kb / 1024),
                                            COMPARE_STEP_TREND_OF(trend)});
    }
    ca_sort_rows(&compare_memory_sum_table, rows.items, rows.count, "-diff, -cmp_mb");
    CA_FOR (row, &rows) {
        row->top = (int32_t)(row - rows.items) + 1;
        ca_emit(both->job, &compare_memory_sum_table, row);
    }
}

#define MEMORY_OF(side, at)                                                                        \
    COMPARE_OPERATOR_OF(side, both->arena, &couple->sides[at]),                                    \
        .side##_details = details[at].len ? ca_buffer_text(&details[at]) : NULL,                   \
        .side##_kb = usages[at].kb

static void tabulate_details(const struct comparison *both, const struct compare_trace *traces,
                             const compare_couples *couples)
{
    struct ca_buffer details[] = {{.arena = both->arena}, {.arena = both->arena}};
    CA_FOR (couple, couples) {
        struct usage usages[COMPARE_SIDES] = {0};
        COMPARE_EACH_SIDE (side) {
            details[side].len = 0;
            add_unit(&usages[side], &traces[side], &couple->sides[side], &details[side]);
        }
        double base = usages[COMPARE_BASE].kb, cmp = usages[COMPARE_CMP].kb;
        struct compare_trend trend = compare_size_trend(both, base / 1024, cmp / 1024, false);
        CA_EMIT(both->job, compare_memory, (int32_t)(couple - couples->items) + 1,
                MEMORY_OF(base, COMPARE_BASE), MEMORY_OF(cmp, COMPARE_CMP),
                COMPARE_DIFF_OF(base, cmp), COMPARE_TREND_OF(trend));
    }
}

void compare_tabulate_memory(const struct comparison *both,
                             const struct compare_trace traces[COMPARE_SIDES],
                             const compare_couples *couples)
{
    tabulate_sums(both, traces, couples);
    if (both->settings.has_details)
        tabulate_details(both, traces, couples);
}
