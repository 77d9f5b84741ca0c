/* Which table of an Ascend database a kernel comes from, in the order of listing. */
#ifndef RECIPES_MODULES_SOURCE_H
#define RECIPES_MODULES_SOURCE_H

#include <clusteran/recipe.h>

enum kernel_source { COMPUTE_TASK, COMM_OP, SCHEDULE_TASK, NO_SOURCE };

/* Needs the columns kind and core. A GPU's communication kernels count as tasks. */
static inline enum kernel_source source_of(const struct kernel *kernel)
{
    if (kernel->kind != CA_COMMUNICATION)
        return kernel->kind == CA_COMPUTE ? COMPUTE_TASK : NO_SOURCE;
    return ca_same_text(kernel->core, "COMMUNICATION") ? COMM_OP : SCHEDULE_TASK;
}

#endif
