#include "export/wording.h"

const char *ca_heading(struct ca_arena *arena, const char *title, const char *unit)
{
    if (!unit || ca_contains_nocase(title, ca_format(arena, "(%s)", unit)) ||
        ca_ends_with(title, ca_format(arena, "_%s", unit)))
        return title;
    return ca_format(arena, "%s (%s)", title, unit);
}

const char *ca_spoken(struct ca_arena *arena, const char *name)
{
    char *words = ca_text_copy(arena, ca_text_of(name));
    for (char *at = words; (at = strchr(at, '_'));)
        *at = ' ';
    if (words[0] >= 'a' && words[0] <= 'z')
        words[0] = (char)(words[0] - ('a' - 'A'));
    return words;
}

const char *ca_shortened(struct ca_arena *arena, const char *text, size_t most)
{
    if (strnlen(text, most + 1) <= most)
        return text;
    while (most && (text[most] & 0xC0) == 0x80)
        most--;
    return ca_format(arena, "%.*s...", (int)most, text);
}

bool ca_is_heading_line(const ca_str_vec *lines, size_t index)
{
    const char *line = lines->items[index];
    return line[0] && line[0] != ' ' && index + 1 < lines->count &&
           lines->items[index + 1][0] == ' ';
}
