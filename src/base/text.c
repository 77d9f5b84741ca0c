/* Comparing and building text. Numbers are in parse_number.c and print_number.c. */
#include <clusteran/text.h>

#include <stdio.h>

static bool is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

struct ca_text ca_trim(struct ca_text text)
{
    while (text.len && is_blank(text.ptr[0])) {
        text.ptr++;
        text.len--;
    }
    while (text.len && is_blank(text.ptr[text.len - 1]))
        text.len--;
    return text;
}

bool ca_split(struct ca_text *rest, char separator, struct ca_text *piece)
{
    if (!rest->ptr)
        return false;
    const char *end = memchr(rest->ptr, separator, rest->len);
    *piece = (struct ca_text){rest->ptr, end ? (size_t)(end - rest->ptr) : rest->len};
    *rest = end ? (struct ca_text){end + 1, rest->len - piece->len - 1} : (struct ca_text){0};
    return true;
}

int ca_compare_text(const char *a, const char *b)
{
    if (a == b)
        return 0;
    if (!a || !b)
        return a ? 1 : -1;
    return strcmp(a, b);
}

bool ca_same_text(const char *a, const char *b)
{
    return ca_compare_text(a, b) == 0;
}

bool ca_starts_with(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ca_ends_with(const char *text, const char *suffix)
{
    if (!text)
        return false;
    size_t len = strlen(text), suffix_len = strlen(suffix);
    return len >= suffix_len && strcmp(text + len - suffix_len, suffix) == 0;
}

bool ca_contains(const char *text, const char *part)
{
    return text && strstr(text, part);
}

bool ca_starts_with_nocase(const char *text, const char *prefix)
{
    if (!text)
        return false;
    for (; *prefix; text++, prefix++)
        if (ca_lower(*text) != ca_lower(*prefix))
            return false;
    return true;
}

bool ca_contains_nocase(const char *text, const char *part)
{
    return text && strcasestr(text, part);
}

char *ca_text_copy(struct ca_arena *arena, struct ca_text text)
{
    char *copy = ca_alloc_raw(arena, text.len + 1, 1);
    if (text.len)
        memcpy(copy, text.ptr, text.len);
    copy[text.len] = '\0';
    return copy;
}

const char *ca_copy_string(struct ca_arena *arena, const char *text)
{
    return text ? ca_text_copy(arena, ca_text_of(text)) : NULL;
}

CA_PRINTF(2, 0)
static void put_formatted(struct ca_buffer *buffer, const char *format, va_list arguments)
{
    enum { USUAL_SIZE = 63 };
    va_list again;
    va_copy(again, arguments);
    int len = vsnprintf(ca_buffer_room(buffer, USUAL_SIZE), USUAL_SIZE + 1, format, arguments);
    if (len > USUAL_SIZE)
        vsnprintf(ca_buffer_room(buffer, (size_t)len), (size_t)len + 1, format, again);
    va_end(again);
    buffer->len += (size_t)CA_MAX(len, 0);
}

char *ca_vformat(struct ca_arena *arena, const char *format, va_list arguments)
{
    struct ca_buffer buffer = {.arena = arena};
    put_formatted(&buffer, format, arguments);
    return buffer.data;
}

char *ca_format(struct ca_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = ca_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

void ca_printf(struct ca_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_formatted(buffer, format, arguments);
    va_end(arguments);
}

void ca_put_item(struct ca_buffer *buffer, const char *separator, const char *item)
{
    if (buffer->len)
        ca_put(buffer, separator);
    ca_put(buffer, item);
}

const char *ca_buffer_text(struct ca_buffer *buffer)
{
    *ca_buffer_room(buffer, 0) = '\0';
    return buffer->data;
}
