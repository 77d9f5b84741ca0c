/* The reader of SQLite pages, and the readers of profilers' databases on top of it. */
#include "fuzz/fuzz.h"

void fuzz(struct ca_arena *arena, const char *path, struct ca_text input)
{
    (void)input;
    fuzz_discover_and_load(arena, path);
}
