/* "Did you mean": the known word that is closest to a mistyped one. */
#ifndef CA_BASE_SUGGEST_H
#define CA_BASE_SUGGEST_H

#include <clusteran/text.h>

/* Start it as {.typed = word}, offer every known word, then ask for the hint. */
struct ca_suggestion {
    const char *typed;
    const char *best;
    size_t distance;
};

void ca_offer(struct ca_suggestion *suggestion, const char *known);
/* " (did you mean PREFIXword?)", or "" when nothing is close. */
const char *ca_hint(struct ca_arena *arena, const struct ca_suggestion *suggestion,
                    const char *prefix);

#endif
