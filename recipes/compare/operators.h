/* The top-level operators of both runs, paired. */
#ifndef RECIPES_COMPARE_OPERATORS_H
#define RECIPES_COMPARE_OPERATORS_H

#include "compare/comparison.h"

/* A call with its subtree; or, where its children are listed apart, the call alone. */
struct compare_unit {
    const struct compare_call *call; /* NULL if the run has no counterpart */
    ca_str name;
    size_t first, after; /* the calls that it stands for */
};

struct compare_couple {
    struct compare_unit sides[COMPARE_SIDES];
};

typedef CA_VEC(struct compare_couple) compare_couples;

/* pairing.c */
compare_couples compare_pair_operators(const struct comparison *both,
                                       const struct compare_trace traces[COMPARE_SIDES]);

/* memory.c */
void compare_tabulate_memory(const struct comparison *both,
                             const struct compare_trace traces[COMPARE_SIDES],
                             const compare_couples *couples);

/* module_tables.c */
void compare_tabulate_modules(const struct comparison *both,
                              const struct compare_trace traces[COMPARE_SIDES]);

/* launches.c: the table OperatorKernels, from a map of struct compare_launch. */
void compare_count_launch(struct ca_map *launches, ca_str module, ca_str op,
                          const struct compare_work *work);
void compare_tabulate_launches(const struct comparison *both, const struct ca_map *launches);

/* operators.c: a unit's shapes or types for a cell. */
const char *compare_inputs_text(struct ca_arena *arena, const struct compare_unit *unit,
                                bool wants_types);

#define COMPARE_OPERATOR_OF(side, arena, unit)                                                     \
    .side##_name = (unit)->name, .side##_shapes = compare_inputs_text(arena, unit, false),         \
    .side##_dtypes = compare_inputs_text(arena, unit, true)
#define COMPARE_OTHER_WORK_OF(side, load, convert)                                                 \
    .side##_copies = convert((load).copies), .side##_communication = convert((load).communication)

#endif
