#include "read/rank_lists.h"

#include "base/hash.h"
#include "read/scan/json.h"
#include "read/source.h"

#include <endian.h>

#define SHORT_FORM "first, step, count:"

enum { LONG_LIST = 32 };

struct progression {
    int64_t first, step, count;
};

/*
 * Counting by ones, nine entries in ten are the one before with its last digit raised. Moves past
 * those that follow `entry`, which has `digits` and is `len` long with its comma and blanks.
 */
static const char *skip_successors(const char *entry, size_t digits, size_t len,
                                   struct progression *list)
{
    const char *at = entry + len;
    if (list->step != 1 || len > sizeof(uint64_t))
        return at;
    uint64_t mask = UINT64_MAX >> (64 - 8 * len), one = (uint64_t)1 << 8 * (digits - 1);
    uint64_t expected = le64toh(ca_load64(entry)) & mask;
    for (char last = entry[digits - 1];
         last < '9' && (le64toh(ca_load64(at)) & mask) == (expected += one); last++, at += len)
        list->count++;
    return at;
}

/* `at` is past the [. Returns the byte after the ], or NULL if the list is any other. */
static const char *scan_progression(const char *at, struct progression *list)
{
    for (*list = (struct progression){0};;) {
        const char *entry = at = ca_json_skip_blanks(at);
        int64_t rank = 0;
        for (; ca_is_digit(*at) && rank <= CA_MAX_RANK; at++)
            rank = rank * 10 + (*at - '0');
        if (list->count == 0)
            list->first = rank;
        else if (list->count == 1)
            list->step = rank - list->first;
        if (at == entry || rank != list->first + list->step * list->count++ || rank > CA_MAX_RANK)
            return NULL;
        if (*at != ',')
            break;
        at = skip_successors(entry, (size_t)(at - entry),
                             (size_t)(ca_json_skip_blanks(at + 1) - entry), list);
    }
    at = ca_json_skip_blanks(at);
    return *at == ']' && list->count >= LONG_LIST && list->step > 0 ? at + 1 : NULL;
}

struct ca_text ca_shorten_rank_lists(struct ca_arena *arena, struct ca_text json, const char *key)
{
    struct ca_buffer out = {.arena = arena};
    const char *lead = ca_format(arena, "\"%s\":", key);
    struct ca_buffer padded = {.arena = arena};
    ca_put_bytes(&padded, json.ptr, json.len);
    const char *end = memset(ca_buffer_room(&padded, sizeof(uint64_t)), 0, sizeof(uint64_t) + 1);
    const char *rest = padded.data;
    for (const char *at = rest; (at = strstr(at, lead));) {
        struct progression list;
        at = ca_json_skip_blanks(at + strlen(lead));
        const char *after = *at == '[' ? scan_progression(at + 1, &list) : NULL;
        if (!after)
            continue;
        ca_put_bytes(&out, rest, (size_t)(at - rest));
        ca_printf(&out, "\"" SHORT_FORM " %d %d %d\"", (int)list.first, (int)list.step,
                  (int)list.count);
        rest = at = after;
    }
    ca_put_bytes(&out, rest, (size_t)(end - rest));
    return (struct ca_text){ca_buffer_text(&out), out.len};
}

static ca_i32_vec expand(struct ca_arena *arena, const ca_i32_vec *numbers)
{
    ca_i32_vec ranks = {0};
    if (numbers->count != 3 || !numbers->items[1])
        return ranks;
    for (int64_t rank = numbers->items[0];
         rank <= CA_MAX_RANK && ranks.count < (size_t)numbers->items[2]; rank += numbers->items[1])
        CA_PUSH(arena, &ranks, (int32_t)rank);
    return ranks;
}

ca_i32_vec ca_tree_ranks(struct ca_arena *arena, const cJSON *list)
{
    const char *text = cJSON_GetStringValue(list);
    ca_i32_vec ranks = ca_parse_ranks(arena, ca_contains(text, "...") ? NULL : text);
    if (ca_starts_with(text, SHORT_FORM))
        return expand(arena, &ranks);
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        double rank = ca_tree_number(item);
        if (!(rank >= 0 && rank <= INT32_MAX))
            return (ca_i32_vec){0};
        CA_PUSH(arena, &ranks, (int32_t)rank);
    }
    return ranks;
}
