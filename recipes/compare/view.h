/* The part of one rank's capture that is being compared. */
#ifndef RECIPES_COMPARE_VIEW_H
#define RECIPES_COMPARE_VIEW_H

#include <clusteran/recipe.h>

struct compare_view {
    struct ca_arena *arena;
    const struct ca_rank *rank;
    int32_t step; /* unknown for the whole capture */
};

/* Device work belongs to the step that launched it, however late it ran. */
static inline bool compare_covers(const struct compare_view *view, int32_t step)
{
    return !CA_KNOWN(view->step) || step == view->step;
}

static inline bool compare_is_gpu(const struct compare_view *view)
{
    return !ca_is_ascend(view->rank->capture->format);
}

/* Ascend writes N/A for what the profiling level does not record. */
static inline ca_str compare_stated(ca_str text)
{
    return text && *text && !ca_same_text(text, "N/A") ? text : NULL;
}

/* msprof-analyze counts a GPU's copies as device time, but not its memsets. */
static inline bool compare_is_memset(const struct kernel *kernel)
{
    return kernel->kind == CA_MEMORY && ca_starts_with(kernel->name, "Memset");
}

/* `words` ends with NULL. Case is ignored. */
static inline bool compare_mentions(const char *text, const char *const *words)
{
    while (*words && !ca_contains_nocase(text, *words))
        words++;
    return *words != NULL;
}

#define COMPARE_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

#endif
