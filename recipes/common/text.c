#include "common/text.h"

const char *text_fit(struct ca_arena *arena, const char *text, size_t width)
{
    static const char ellipsis[] = "...";
    size_t characters = 0, cut = 0;
    for (size_t at = 0; text[at]; at++) {
        bool begins_character = (text[at] & 0xC0) != 0x80;
        if (begins_character && characters++ == width - strlen(ellipsis))
            cut = at;
    }
    return characters > width ? ca_format(arena, "%.*s%s", (int)cut, text, ellipsis)
                              : ca_format(arena, "%s%*s", text, (int)(width - characters), "");
}

const char *text_tail(struct ca_arena *arena, const char *text, size_t width, const char *mark)
{
    size_t len = strlen(text);
    if (len <= width)
        return text;
    const char *tail = text + len - (width - strlen(mark));
    while ((*tail & 0xC0) == 0x80)
        tail++;
    return ca_format(arena, "%s%s", mark, tail);
}

const char *text_figure(struct ca_arena *arena, double value, int decimals)
{
    return CA_KNOWN(value) ? ca_format(arena, "%.*f", decimals, value) : "-";
}

struct ca_text text_strip(const char *text, const char *characters)
{
    struct ca_text rest = ca_text_of(text ? text + strspn(text, characters) : NULL);
    while (rest.len && strchr(characters, rest.ptr[rest.len - 1]))
        rest.len--;
    return rest;
}

uint64_t text_hash(struct ca_text text)
{
    uint64_t hash = 0xCBF29CE484222325;
    for (size_t i = 0; i < text.len; i++)
        hash = (hash ^ (unsigned char)text.ptr[i]) * 0x100000001B3;
    return hash;
}

bool text_mentions(const char *text, const char *const *words)
{
    while (*words && !ca_contains_nocase(text, *words))
        words++;
    return *words != NULL;
}

/* A word that is longer than the room gets a line of its own. */
static size_t line_length(const char *text, size_t room)
{
    size_t len = strlen(text);
    if (len <= room)
        return len;
    const char *blank = memrchr(text + 1, ' ', room);
    return blank ? (size_t)(blank - text) : room + strcspn(text + room, " ");
}

void say_wrapped(struct ca_job *job, size_t width, const char *label, size_t indent,
                 const char *text)
{
    for (size_t margin = strlen(label); *text; label = "", margin = indent) {
        size_t len = line_length(text, width - margin);
        ca_say(job, "%-*s%.*s", (int)margin, label, (int)len, text);
        text += len + (text[len] == ' ');
    }
}
