#include "read/rank_lists.h"

#include "base/arena.h"
#include "read/source.h"

#include <pthread.h>

/* cJSON would make a node of each rank, so a long and evenly spaced list becomes such a string. */
#define SHORT_FORM "first, step, count:"

enum { LONG_LIST = 32 };

/* As it stood between a document's brackets, or as it is joined. */
enum spelling { AS_WRITTEN, AS_JOINED, SPELLING_COUNT };

struct spelled_list {
    struct ca_progression list;
    struct ca_text text;
};

struct ca_list_memo {
    pthread_mutex_t lock;
    struct ca_arena *arena;
    struct spelled_list longest[SPELLING_COUNT];
};

struct ca_list_memo *ca_list_memo_new(struct ca_arena *arena)
{
    struct ca_list_memo *memo = CA_NEW(arena, struct ca_list_memo, 1);
    *memo = (struct ca_list_memo){PTHREAD_MUTEX_INITIALIZER, ca_child_arena(arena)};
    return memo;
}

static struct spelled_list recall(struct ca_list_memo *memo, enum spelling spelling)
{
    if (!memo)
        return (struct spelled_list){0};
    pthread_mutex_lock(&memo->lock);
    struct spelled_list known = memo->longest[spelling];
    pthread_mutex_unlock(&memo->lock);
    return known;
}

/* Other threads may be using a replaced text, so it stays; asking for double bounds their sum. */
static void remember(struct ca_list_memo *memo, enum spelling spelling, struct spelled_list seen)
{
    if (!memo)
        return;
    pthread_mutex_lock(&memo->lock);
    if (seen.list.count >= 2 * memo->longest[spelling].list.count) {
        seen.text.ptr = ca_text_copy(memo->arena, seen.text);
        memo->longest[spelling] = seen;
    }
    pthread_mutex_unlock(&memo->lock);
}

static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

/* `at` is past the [. Returns the byte after the ], or NULL if the list is any other. */
static const char *scan_progression(const char *at, const char *end, struct ca_progression *list)
{
    *list = (struct ca_progression){0};
    do {
        const char *entry = at = skip_blanks(at, end);
        int64_t rank = 0;
        for (; at < end && ca_is_digit(*at) && rank <= CA_MAX_RANK; at++)
            rank = rank * 10 + (*at - '0');
        if (list->count == 0)
            list->first = rank;
        else if (list->count == 1)
            list->step = rank - list->first;
        if (at == entry || rank != list->first + list->step * list->count++ || rank > CA_MAX_RANK)
            return NULL;
        at = skip_blanks(at, end);
    } while (at < end && *at++ == ',');
    return at[-1] == ']' && list->count >= LONG_LIST && list->step > 0 ? at : NULL;
}

static const char *take_progression(struct ca_list_memo *memo, const char *at, const char *end,
                                    struct ca_progression *list)
{
    struct spelled_list known = recall(memo, AS_WRITTEN);
    if (known.text.len && known.text.len <= (size_t)(end - at) &&
        memcmp(at, known.text.ptr, known.text.len) == 0) {
        *list = known.list;
        return at + known.text.len;
    }
    const char *after = scan_progression(at, end, list);
    if (after)
        remember(memo, AS_WRITTEN, (struct spelled_list){*list, {at, (size_t)(after - at)}});
    return after;
}

static struct ca_text shorten_lists(struct ca_arena *arena, struct ca_list_memo *memo,
                                    struct ca_text json, const char *key)
{
    struct ca_buffer out = {.arena = arena};
    struct ca_text lead = ca_text_of(ca_format(arena, "\"%s\":", key));
    const char *rest = json.ptr, *end = json.ptr + json.len;
    for (const char *at = rest; (at = memmem(at, (size_t)(end - at), lead.ptr, lead.len));) {
        struct ca_progression list;
        at = skip_blanks(at + lead.len, end);
        const char *after =
            at < end && *at == '[' ? take_progression(memo, at + 1, end, &list) : NULL;
        if (!after)
            continue;
        ca_put_bytes(&out, rest, (size_t)(at - rest));
        ca_printf(&out, "\"" SHORT_FORM " %d %d %d\"", (int)list.first, (int)list.step,
                  (int)list.count);
        rest = at = after;
    }
    if (!out.len)
        return json;
    ca_put_bytes(&out, rest, (size_t)(end - rest));
    return (struct ca_text){out.data, out.len};
}

const cJSON *ca_parse_with_rank_lists(struct ca_arena *arena, struct ca_list_memo *memo,
                                      struct ca_text json, const char *key, struct ca_error *err)
{
    const cJSON *tree =
        json.len ? ca_parse_tree(arena, shorten_lists(arena, memo, json, key), err) : NULL;
    return tree ? tree : ca_parse_tree(arena, json, err); /* for the true place of the fault */
}

struct ca_members ca_listed_members(struct ca_arena *arena, ca_i32_vec ranks)
{
    return (struct ca_members){ca_text_of(ca_join_ranks(arena, ranks.items, ranks.count, ",")),
                               ranks.count};
}

struct ca_members ca_spaced_members(struct ca_arena *arena, struct ca_list_memo *memo,
                                    struct ca_progression list)
{
    if (list.first < 0 || list.first > CA_MAX_RANK || list.step <= 0 || list.count <= 0 ||
        list.count - 1 > (CA_MAX_RANK - list.first) / list.step)
        return (struct ca_members){0};
    struct spelled_list known = recall(memo, AS_JOINED);
    if (memcmp(&known.list, &list, sizeof list) == 0)
        return (struct ca_members){known.text, (size_t)list.count};
    ca_i32_vec ranks = {0};
    for (int64_t i = 0; i < list.count; i++)
        CA_PUSH(arena, &ranks, (int32_t)(list.first + i * list.step));
    struct ca_members members = ca_listed_members(arena, ranks);
    remember(memo, AS_JOINED, (struct spelled_list){list, members.joined});
    return members;
}

struct ca_members ca_tree_members(struct ca_arena *arena, struct ca_list_memo *memo,
                                  const cJSON *list)
{
    const char *text = cJSON_GetStringValue(list);
    ca_i32_vec ranks = ca_parse_ranks(arena, ca_contains(text, "...") ? NULL : text);
    if (ca_starts_with(text, SHORT_FORM) && ranks.count == 3)
        return ca_spaced_members(
            arena, memo, (struct ca_progression){ranks.items[0], ranks.items[1], ranks.items[2]});
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        double rank = ca_tree_number(item);
        if (!(rank >= 0 && rank <= INT32_MAX))
            return (struct ca_members){0};
        CA_PUSH(arena, &ranks, (int32_t)rank);
    }
    return ca_listed_members(arena, ranks);
}
