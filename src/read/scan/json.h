/*
 * A pull scanner for JSON in a stream's window. It copies nothing and builds no tree.
 * It takes what profilers really write: raw control characters, stray backslashes, trailing commas.
 * After an error every call returns false, and `at` stays where the error is.
 */
#ifndef CA_READ_SCAN_JSON_H
#define CA_READ_SCAN_JSON_H

#include "base/digits.h"
#include "base/simd.h"
#include "read/scan/stream.h"

struct ca_json {
    const char *at;
    const char *end; /* holds a NUL, with padding after it */
    bool failed;
    bool first; /* nothing has been read in the container just entered */
};

enum ca_json_kind { CA_JSON_ABSENT, CA_JSON_STRING, CA_JSON_ESCAPED, CA_JSON_WORD, CA_JSON_NESTED };

/* A string's bytes between its quotes, a number or literal, or a whole object or array. */
struct ca_json_value {
    struct ca_text text;
    enum ca_json_kind kind;
};

/* These finish what the inline functions below leave to them. */
bool ca_json_finish_string(struct ca_json *json, const char *at, struct ca_json_value *value);
bool ca_json_skip_nested(struct ca_json *json, struct ca_json_value *value);

static inline bool ca_text_starts_with(struct ca_text text, const char *prefix)
{
    return text.len >= strlen(prefix) && memcmp(text.ptr, prefix, strlen(prefix)) == 0;
}

/* The text with its escapes resolved, in `scratch` if that changes it. */
struct ca_text ca_json_unescape(struct ca_json_value value, struct ca_buffer *scratch);

static inline bool ca_json_error(struct ca_json *json, const char *at)
{
    json->at = at;
    json->failed = true;
    return false;
}

static inline const char *ca_json_skip_blanks(const char *at)
{
    at += *at == ' ';
    while ((unsigned char)(*at - 1) < ' ')
        at++;
    return at;
}

static inline bool ca_json_enter(struct ca_json *json, char opener)
{
    const char *at = ca_json_skip_blanks(json->at);
    if (json->failed)
        return false;
    if (*at != opener)
        return ca_json_error(json, at);
    json->at = at + 1;
    json->first = true;
    return true;
}

/* Moves to the next element of a container. False after its closer. */
static inline bool ca_json_element(struct ca_json *json, char closer)
{
    if (json->failed)
        return false;
    const char *at = ca_json_skip_blanks(json->at);
    if (*at == ',' && !json->first)
        at = ca_json_skip_blanks(at + 1);
    else if (*at != closer && !json->first)
        return ca_json_error(json, at);
    if (!*at)
        return ca_json_error(json, at);
    json->first = false;
    json->at = at + (*at == closer);
    return *at != closer;
}

/* `at` is just past the opening quote. */
static inline bool ca_json_string_from(struct ca_json *json, const char *at,
                                       struct ca_json_value *value)
{
    const char *stop = ca_find_any(at, '"', '\\', '\0');
    *value = (struct ca_json_value){{at, (size_t)(stop - at)}, CA_JSON_STRING};
    json->at = stop + 1;
    return *stop == '"' || ca_json_finish_string(json, stop, value);
}

/* Reads the next key of an object; its value must be read next. False after the last. */
static inline bool ca_json_member(struct ca_json *json, struct ca_json_value *key)
{
    if (!ca_json_element(json, '}'))
        return false;
    if (*json->at != '"')
        return ca_json_error(json, json->at);
    if (!ca_json_string_from(json, json->at + 1, key))
        return false;
    const char *at = ca_json_skip_blanks(json->at);
    json->at = at + 1;
    return *at == ':' || ca_json_error(json, at);
}

static inline char ca_json_peek(const struct ca_json *json)
{
    return *ca_json_skip_blanks(json->at);
}

static inline const char *ca_json_end_of_word(const char *at)
{
    for (;; at += CA_VECTOR_SIZE) {
        ca_vector bytes = ca_vector_load(at);
        ca_vector stops = ca_vector_or(ca_vector_equal(bytes, ','), ca_vector_equal(bytes, '}'));
        stops = ca_vector_or(stops, ca_vector_equal(bytes, ']'));
        stops = ca_vector_or(stops, ca_vector_at_most(bytes, '"'));
        uint64_t mask = ca_vector_mask(stops);
        if (mask)
            return at + ca_first_match(mask);
    }
}

static inline bool ca_json_read(struct ca_json *json, struct ca_json_value *value)
{
    if (json->failed)
        return false;
    if ((unsigned char)*json->at <= ' ')
        json->at = ca_json_skip_blanks(json->at);
    const char *at = json->at;
    if (*at == '"')
        return ca_json_string_from(json, at + 1, value);
    if (*at == '{' || *at == '[')
        return ca_json_skip_nested(json, value);
    const char *stop = json->at = ca_json_end_of_word(at);
    *value = (struct ca_json_value){{at, (size_t)(stop - at)}, CA_JSON_WORD};
    return (stop > at && *stop) || ca_json_error(json, stop);
}

/* A scanner for the inside of a nested value, or for text from ca_read_text_file(). */
static inline struct ca_json ca_json_over(struct ca_text text)
{
    return (struct ca_json){.at = text.ptr, .end = text.ptr + text.len};
}

/* Numbers may be quoted. Anything else is unknown. */
static inline int64_t ca_json_int(struct ca_json_value value)
{
    uint64_t plain;
    if (ca_plain_integer(value.text, &plain))
        return (int64_t)plain;
    int64_t number;
    return ca_parse_int(value.text, &number) || ca_parse_scaled(value.text, 0, &number) ? number
                                                                                        : CA_NULL64;
}

static inline double ca_json_number(struct ca_json_value value)
{
    double number;
    return ca_parse_real(value.text, &number) ? number : CA_NULL_REAL;
}

struct ca_json_file {
    struct ca_stream stream;
    struct ca_json json;
};

/* Also fails for an empty file or a placeholder, saying which. */
CA_MUST_USE bool ca_json_open(struct ca_json_file *file, const char *path, struct ca_error *err);

/*
 * After scanning on from `start`: if that ran into the end of the window and more could be read,
 * puts the scanner back at `start` and returns true.
 *
 *     struct ca_json start = file->json;
 *     do
 *         scan_one_element(&file->json);
 *     while (ca_json_again(file, &start));
 */
bool ca_json_retry(struct ca_json_file *file, struct ca_json *start);

static inline bool ca_json_again(struct ca_json_file *file, struct ca_json *start)
{
    return file->json.failed && ca_json_retry(file, start);
}

/* Whether a failed scanner failed for want of more text. */
static inline bool ca_json_ran_out(const struct ca_json *json)
{
    return json->at >= json->end;
}

#endif
