/* What other tables say about a kernel. */
#ifndef RECIPES_COMMON_KERNELS_H
#define RECIPES_COMMON_KERNELS_H

#include <clusteran/recipe.h>

/* Which table of an Ascend database it comes from, in the order of listing. */
enum kernel_source { COMPUTE_TASK, COMM_OP, SCHEDULE_TASK, NO_SOURCE };

/* Needs the columns kind and core. A GPU's communication kernels count as tasks. */
static inline enum kernel_source source_of(const struct kernel *kernel)
{
    if (kernel->kind != CA_COMMUNICATION)
        return kernel->kind == CA_COMPUTE ? COMPUTE_TASK : NO_SOURCE;
    return ca_same_text(kernel->core, "COMMUNICATION") ? COMM_OP : SCHEDULE_TASK;
}

/* By kernel id. None is NULL: a kernel without a row gets one that is all unknown. */
const struct kernel_detail *const *kernel_details_of(struct ca_arena *arena,
                                                     const struct ca_rank *rank);

#endif
