#include "base/suggest.h"

enum { LONGEST_WORD = 63 };

static size_t edit_distance(const char *a, const char *b)
{
    size_t row[LONGEST_WORD + 1], b_len = strlen(b);
    for (size_t j = 0; j <= b_len; j++)
        row[j] = j;
    for (size_t i = 0; a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_len; j++) {
            size_t replace = diagonal + (ca_lower(a[i]) != ca_lower(b[j]));
            diagonal = row[j + 1];
            row[j + 1] = CA_MIN(replace, CA_MIN(row[j], row[j + 1]) + 1);
        }
    }
    return row[b_len];
}

void ca_offer(struct ca_suggestion *suggestion, const char *known)
{
    if (!known || strlen(known) > LONGEST_WORD)
        return;
    size_t typed_len = strlen(suggestion->typed), allowed = CA_MAX(typed_len / 3, 2);
    size_t distance = edit_distance(suggestion->typed, known);
    if (distance > allowed && typed_len >= 4 && ca_contains_nocase(known, suggestion->typed))
        distance = allowed;
    if (distance <= allowed && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = known;
        suggestion->distance = distance;
    }
}

const char *ca_hint(struct ca_arena *arena, const struct ca_suggestion *suggestion,
                    const char *prefix)
{
    return suggestion->best ? ca_format(arena, " (did you mean %s%s?)", prefix, suggestion->best)
                            : "";
}
