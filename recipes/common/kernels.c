#include "common/kernels.h"

const struct kernel_detail *const *kernel_details_of(struct ca_arena *arena,
                                                     const struct ca_rank *rank)
{
    static const struct kernel_detail unknown = {.kernel = CA_NULL32, .context_id = CA_NULL32};
    size_t count = CA_ALL_ROWS(kernel, rank).count;
    const struct kernel_detail **details = CA_NEW(arena, const struct kernel_detail *, count);
    for (size_t id = 0; id < count; id++)
        details[id] = &unknown;
    CA_EACH (kernel_detail, detail, rank)
        if (CA_KNOWN(detail->kernel))
            details[detail->kernel] = detail;
    return details;
}
