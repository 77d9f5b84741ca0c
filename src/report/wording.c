#include "report/wording.h"

#include <strings.h>

bool ca_is_among(const char *name, const char *names)
{
    for (size_t len = name ? strlen(name) : 0; len && *names;) {
        size_t own = strcspn(names, "|");
        if (own == len && strncasecmp(names, name, len) == 0)
            return true;
        names += own + (names[own] == '|');
    }
    return false;
}

const char *ca_heading(struct ca_arena *arena, const char *title, const char *unit)
{
    if (!unit || ca_contains_nocase(title, ca_format(arena, "(%s)", unit)) ||
        ca_ends_with(title, ca_format(arena, "_%s", unit)))
        return title;
    return ca_format(arena, "%s (%s)", title, unit);
}

const char *ca_shortened(struct ca_arena *arena, const char *text, size_t most)
{
    if (strnlen(text, most + 1) <= most)
        return text;
    while (most && (text[most] & 0xC0) == 0x80)
        most--;
    return ca_format(arena, "%.*s...", (int)most, text);
}

void ca_put_markup_text(struct ca_buffer *out, const char *text)
{
    for (; text && *text; text++) {
        if (strchr("&<>\"", *text))
            ca_printf(out, "&#%d;", *text);
        else if ((unsigned char)*text < ' ' && !strchr("\t\n", *text))
            ca_put(out, "\uFFFD");
        else
            ca_put_char(out, *text);
    }
}
