/* The CSV scanner, and the readers of Ascend's tables. */
#include "fuzz/fuzz.h"

void fuzz(struct ca_arena *arena, const char *path, struct ca_text input)
{
    struct ca_source source = ca_new_source(path, input.len % 2 ? CA_PYTORCH_TEXT : CA_MSPROF_TEXT);
    source.rank = 0;
    source.files.step_times = source.files.memory = source.files.allocations = path;
    CA_PUSH(arena, &source.files.kernels, path);
    fuzz_load(arena, source);
}
