/* Lists of ranks as text. */
#include <clusteran/text.h>

#include <endian.h>

enum { MOST_RANGES_SHOWN = 12 };

ca_i32_vec ca_parse_ranks(struct ca_arena *arena, const char *text)
{
    ca_i32_vec ranks = {0};
    while (text && *text) {
        if (!ca_is_digit(*text)) {
            text++;
            continue;
        }
        int64_t rank = 0;
        for (; ca_is_digit(*text); text++)
            rank = CA_MIN(rank * 10 + (*text - '0'), INT32_MAX);
        CA_PUSH(arena, &ranks, (int32_t)rank);
    }
    return ranks;
}

/*
 * Each rank of a job joins a list of all the others, in which most entries are the one before with
 * its last digit raised. Repeats the last `len` bytes so, and returns how many ranks that wrote.
 */
static size_t put_successors(struct ca_buffer *out, size_t len, const int32_t *last, size_t left)
{
    uint64_t entry = 0;
    if (len > sizeof entry || *last < 0)
        return 0;
    memcpy(&entry, out->data + out->len - len, len);
    size_t count = 0, most = CA_MIN(left, (size_t)(9 - *last % 10));
    for (; count < most && last[count + 1] == (int64_t)last[count] + 1; count++) {
        entry += htole64((uint64_t)1 << 8 * (len - 1));
        memcpy(ca_buffer_room(out, sizeof entry), &entry, sizeof entry);
        out->len += len;
    }
    return count;
}

const char *ca_join_ranks(struct ca_arena *arena, const int32_t *ranks, size_t count,
                          const char *separator)
{
    struct ca_buffer out = {.arena = arena};
    for (size_t i = 0; i < count; i++) {
        size_t start = out.len;
        ca_put(&out, i ? separator : NULL);
        ca_put_int(&out, ranks[i]);
        if (i)
            i += put_successors(&out, out.len - start, &ranks[i], count - i - 1);
    }
    return ca_buffer_text(&out);
}

const char *ca_rank_ranges(struct ca_arena *arena, const int32_t *ranks, size_t count)
{
    struct ca_buffer out = {.arena = arena};
    for (size_t first = 0, shown = 0; first < count; shown++) {
        if (shown == MOST_RANGES_SHOWN) {
            ca_printf(&out, " and %zu more", count - first);
            break;
        }
        size_t last = first;
        while (last + 1 < count && ranks[last + 1] == (int64_t)ranks[last] + 1)
            last++;
        ca_printf(&out, "%s%d", first ? ", " : "", ranks[first]);
        if (last > first)
            ca_printf(&out, "-%d", ranks[last]);
        first = last + 1;
    }
    return ca_buffer_text(&out);
}

const char *ca_name_ranks(struct ca_arena *arena, const int32_t *ranks, size_t count)
{
    return ca_format(arena, "rank%s %s", ca_plural(count), ca_rank_ranges(arena, ranks, count));
}
