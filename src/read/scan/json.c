/* The scanner's rarer paths: escapes, nested values and refills. */
#include "read/scan/json.h"

#include "base/utf8.h"

bool ca_json_finish_string(struct ca_json *json, const char *at, struct ca_json_value *value)
{
    while (*at != '"') {
        /* The text after a hole belongs to another string, perhaps of another event. */
        if (!at[0] && !at[1] && !at[CA_SHORTEST_HOLE - 1])
            return ca_json_error(json, json->end - at < CA_SHORTEST_HOLE ? json->end : at);
        at += *at == '\\' ? 2 : 1;
        if (at > json->end)
            return ca_json_error(json, json->end);
        at = ca_find_any(at, '"', '\\', '\0');
    }
    value->text.len = (size_t)(at - value->text.ptr);
    value->kind = CA_JSON_ESCAPED;
    json->at = at + 1;
    return true;
}

/* An unescaped quote would turn all later strings inside out; what follows one gives it away. */
static bool may_follow_string(char c)
{
    return c == ',' || c == ':' || c == ']' || c == '}';
}

/* The next quote, bracket or NUL. */
static inline const char *next_structure(const char *at)
{
    for (;; at += CA_VECTOR_SIZE) {
        ca_vector bytes = ca_vector_load(at);
        ca_vector lists = ca_vector_or(ca_vector_equal(bytes, '['), ca_vector_equal(bytes, ']')),
                  objects = ca_vector_or(ca_vector_equal(bytes, '{'), ca_vector_equal(bytes, '}')),
                  ends = ca_vector_or(ca_vector_equal(bytes, '"'), ca_vector_equal(bytes, '\0'));
        uint64_t mask = ca_vector_mask(ca_vector_or(ca_vector_or(lists, objects), ends));
        if (mask)
            return at + ca_first_match(mask);
    }
}

bool ca_json_skip_nested(struct ca_json *json, struct ca_json_value *value)
{
    const char *start = json->at, *at = start;
    size_t depth = 0;
    do {
        at = next_structure(at);
        char c = *at++;
        if (c == '"') {
            if (!ca_json_string_from(json, at, value))
                return false;
            at = ca_json_skip_blanks(json->at);
            if (!may_follow_string(*at))
                return ca_json_error(json, at);
        } else if (c == '\0') {
            return ca_json_error(json, at - 1);
        } else {
            depth += c == '{' || c == '[' ? 1 : SIZE_MAX;
        }
    } while (depth);
    *value = (struct ca_json_value){{start, (size_t)(at - start)}, CA_JSON_NESTED};
    json->at = at;
    return true;
}

/* Reads \uXXXX. */
static bool code_unit(const char *at, const char *end, uint32_t *unit)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return false;
    *unit = 0;
    for (int i = 2; i < 6; i++) {
        char c = ca_lower(at[i]);
        if (!ca_is_digit(c) && (c < 'a' || c > 'f'))
            return false;
        *unit = *unit * 16 + (uint32_t)(ca_is_digit(c) ? c - '0' : c - 'a' + 10);
    }
    return true;
}

/* Returns how many bytes the escape takes. One that is not valid stands for itself. */
static size_t put_escape(struct ca_buffer *out, const char *at, const char *end)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    uint32_t high, low;
    if (code_unit(at, end, &high)) {
        bool paired =
            high >> 10 == 0xD800 >> 10 && code_unit(at + 6, end, &low) && low >> 10 == 0xDC00 >> 10;
        ca_put_utf8(out, paired ? ((high - 0xD7C0) << 10) + (low & 0x3FF) : high);
        return paired ? 12 : 6;
    }
    const char *letter = at + 1 < end && at[1] ? strchr(letters, at[1]) : NULL;
    ca_put_bytes(out, letter ? &meanings[letter - letters] : at, 1);
    return letter ? 2 : 1;
}

struct ca_text ca_json_unescape(struct ca_json_value value, struct ca_buffer *scratch)
{
    if (value.kind != CA_JSON_ESCAPED)
        return value.text;
    scratch->len = 0;
    for (const char *at = value.text.ptr, *end = at + value.text.len; at < end;) {
        const char *slash = memchr(at, '\\', (size_t)(end - at));
        ca_put_bytes(scratch, at, (size_t)((slash ? slash : end) - at));
        at = slash ? slash + put_escape(scratch, slash, end) : end;
    }
    return (struct ca_text){ca_buffer_text(scratch), scratch->len};
}

bool ca_json_open(struct ca_json_file *file, const char *path, struct ca_error *err)
{
    if (!ca_stream_open(&file->stream, path, err))
        return false;
    const char *placeholder = ca_stream_placeholder(&file->stream);
    if (placeholder) {
        ca_set_error(err, "%s", placeholder);
        ca_stream_close(&file->stream);
        return false;
    }
    file->json = (struct ca_json){.at = file->stream.data, .end = file->stream.end};
    return true;
}

bool ca_json_retry(struct ca_json_file *file, struct ca_json *start)
{
    if (start->failed || !ca_json_ran_out(&file->json))
        return false;
    bool more = ca_stream_more(&file->stream, &start->at);
    start->end = file->stream.end;
    file->json = *start;
    return more || ca_json_error(&file->json, start->end);
}
