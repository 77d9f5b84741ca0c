/* The options of a comparison, checked and parsed. */
#ifndef RECIPES_COMPARE_SETTINGS_H
#define RECIPES_COMPARE_SETTINGS_H

#include <clusteran/recipe.h>

struct compare_settings {
    bool overall, operators, memory, communication, api, kernels; /* the chosen sheets */
    bool has_details, allows_modules, by_kernel_type, by_input_shape, is_wide;
    int64_t most_kernels;  /* unknown if operators are not split */
    size_t most_rows;      /* of a sheet */
    double most_growth;    /* in percent; unknown without --fail_above */
    struct ca_map renames; /* from an interned name to a ca_str */
};

extern const struct ca_option compare_options[];

CA_MUST_USE bool compare_read_settings(struct ca_job *job, struct compare_settings *settings);

#endif
