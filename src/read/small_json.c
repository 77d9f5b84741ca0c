#include "read/small_json.h"

#include "base/arena.h"

#include <clusteran/files.h>

static void release(void *tree)
{
    cJSON_Delete(tree);
}

const cJSON *ca_parse_tree(struct ca_arena *arena, struct ca_text text, struct ca_error *err)
{
    const char *stop = text.ptr;
    cJSON *tree = cJSON_ParseWithLengthOpts(text.ptr, text.len, &stop, false);
    if (tree)
        ca_arena_defer(arena, release, tree);
    else if (!text.len)
        ca_set_error(err, "it is empty");
    else
        ca_set_error(err, "it is not valid JSON, at byte %td", stop - text.ptr);
    return tree;
}

const cJSON *ca_read_tree(struct ca_arena *arena, const char *path, struct ca_error *err)
{
    struct ca_text text;
    return ca_read_text_file(arena, path, &text, err) ? ca_parse_tree(arena, text, err) : NULL;
}

const cJSON *ca_tree_get(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItem(object, key) : NULL;
}

const char *ca_tree_text(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(ca_tree_get(object, key));
}

static double number_of(const cJSON *item)
{
    double number;
    if (item && cJSON_IsNumber(item))
        return item->valuedouble;
    return ca_parse_real(ca_text_of(cJSON_GetStringValue(item)), &number) ? number : CA_NULL_REAL;
}

double ca_tree_real(const cJSON *object, const char *key)
{
    return number_of(ca_tree_get(object, key));
}

int64_t ca_tree_int(const cJSON *object, const char *key)
{
    int64_t exact;
    if (ca_parse_int(ca_text_of(ca_tree_text(object, key)), &exact))
        return exact;
    double number = ca_tree_real(object, key);
    return fabs(number) < 9e18 && number == rint(number) ? (int64_t)number : CA_NULL64;
}

ca_i32_vec ca_tree_ranks(struct ca_arena *arena, const cJSON *list)
{
    const char *text = cJSON_GetStringValue(list);
    ca_i32_vec ranks = ca_parse_ranks(arena, ca_contains(text, "...") ? NULL : text);
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        double rank = number_of(item);
        if (!(rank >= 0 && rank <= INT32_MAX))
            return (ca_i32_vec){0};
        CA_PUSH(arena, &ranks, (int32_t)rank);
    }
    return ranks;
}
