/* Kernels that a check has flagged, with equal calls counted as one row. */
#ifndef RECIPES_ADVISOR_CHECKS_FLAGGED_H
#define RECIPES_ADVISOR_CHECKS_FLAGGED_H

#include "advisor/check.h"

struct adv_calls {
    const struct adv_kernel *longest;
    const char *stack;
    int64_t count;
    ca_ns time;
};

struct adv_flagged {
    struct ca_map calls; /* of struct adv_calls */
    int64_t count;
    ca_ns time, longest;
    double gain;
};

#define ADV_NONE_FLAGGED(check) ((struct adv_flagged){CA_MAP((check)->arena, struct adv_calls)})

/* `waste` is the share of its time that the call could win. `stack` may be NULL. */
void adv_flag(struct adv_flagged *flagged, const struct adv_kernel *kernel, double waste,
              const char *stack);

#define ADV_TENSOR_HEADERS                                                                         \
    "input_shapes|input_data_types|input_formats|output_shapes|output_data_types|output_formats"
#define ADV_TENSOR_CELLS(k)                                                                        \
    text_cell((k)->row->input_shapes), text_cell((k)->row->input_dtypes),                          \
        text_cell((k)->detail->input_formats), text_cell((k)->detail->output_shapes),              \
        text_cell((k)->detail->output_dtypes), text_cell((k)->detail->output_formats)

/* Sorts the grid by task_duration, and completes `result` from the flagged kernels. */
void adv_report_flagged(struct adv_check *check, const struct adv_flagged *flagged,
                        struct adv_grid *grid, struct adv_result result);

#endif
