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

const char *ca_with_units_bound(struct ca_arena *arena, const char *text)
{
    struct ca_buffer out = {.arena = arena};
    for (const char *at = text; at && *at; at++) {
        if (*at == ' ' && at > text && ca_is_digit(at[-1]) && at[1] >= 'A' && at[1] <= 'Z')
            ca_put(&out, "\u00A0");
        else
            ca_put_char(&out, *at);
    }
    return ca_buffer_text(&out);
}

/* How many numbers after the first follow it at equal distances. */
static size_t even_run(const int32_t *numbers, size_t count)
{
    size_t run = count > 1;
    while (run + 1 < count && numbers[run + 1] - numbers[run] == numbers[1] - numbers[0])
        run++;
    return run;
}

const char *ca_as_ranges(struct ca_arena *arena, const char *text)
{
    /* A tensor's shape may ascend too, but is shorter. */
    enum { FEWEST = 8, LARGEST = 1000000000 };
    int opening = (int)strspn(text, "([");
    const char *closing = text + opening + strspn(text + opening, "0123456789,; ");
    if (closing - text < 2 * FEWEST - 1 || closing[strspn(closing, ")]")])
        return text;
    ca_i32_vec ranks = ca_parse_ranks(arena, text);
    bool ascends = ranks.count >= FEWEST && ranks.items[ranks.count - 1] < LARGEST;
    for (size_t i = 1; ascends && i < ranks.count; i++)
        ascends = ranks.items[i] > ranks.items[i - 1];
    if (!ascends)
        return text;
    struct ca_buffer out = {.arena = arena};
    for (size_t i = 0; i < ranks.count; i++) {
        const int32_t *at = ranks.items + i;
        size_t run = even_run(at, ranks.count - i);
        ca_printf(&out, "%s%d", i ? ", " : "", *at);
        if (run && at[1] == *at + 1)
            ca_printf(&out, "-%d", at[run]);
        else if (run > 3)
            ca_printf(&out, ", %d, ..., %d", at[1], at[run]);
        else
            run = 0;
        i += run;
    }
    return ca_format(arena, "%.*s%s%s", opening, text, ca_buffer_text(&out), closing);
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
