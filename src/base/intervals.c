#include "base/radix.h"

#include <clusteran/intervals.h>

void ca_merge_intervals(ca_intervals *set)
{
    /* An interval has the layout of a keyed item, so it can be sorted where it lies. */
    struct ca_keyed *items = (struct ca_keyed *)set->items;
    for (size_t i = 0; i < set->count; i++) {
        struct ca_keyed item = {ca_int_key(set->items[i].start), (uint64_t)set->items[i].end};
        memcpy(&items[i], &item, sizeof item);
    }
    ca_sort_keyed(items, set->count);
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++) {
        struct ca_interval next;
        memcpy(&next, &items[i], sizeof next);
        next.start = (ca_ns)ca_int_key(next.start);
        if (kept && next.start <= set->items[kept - 1].end)
            set->items[kept - 1].end = CA_MAX(set->items[kept - 1].end, next.end);
        else
            set->items[kept++] = next;
    }
    set->count = kept;
}

ca_ns ca_length(const ca_intervals *set)
{
    ca_ns length = 0;
    CA_FOR (interval, set)
        length += interval->end - interval->start;
    return length;
}

size_t ca_first_ending_after(const ca_intervals *set, ca_ns time)
{
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->items[middle].end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

ca_ns ca_length_within(const ca_intervals *set, ca_ns start, ca_ns end)
{
    ca_ns length = 0;
    if (end <= start)
        return 0;
    for (size_t i = ca_first_ending_after(set, start); i < set->count && set->items[i].start < end;
         i++)
        length += CA_MIN(set->items[i].end, end) - CA_MAX(set->items[i].start, start);
    return length;
}

ca_intervals ca_clip(struct ca_arena *arena, const ca_intervals *set, ca_ns start, ca_ns end)
{
    ca_intervals clipped = {0};
    if (end <= start)
        return clipped;
    for (size_t i = ca_first_ending_after(set, start); i < set->count && set->items[i].start < end;
         i++)
        ca_add_interval(arena, &clipped, CA_MAX(set->items[i].start, start),
                        CA_MIN(set->items[i].end, end));
    return clipped;
}

ca_ns ca_overlap(const ca_intervals *a, const ca_intervals *b)
{
    enum { MUCH_SMALLER = 16 };
    ca_ns length = 0;
    const ca_intervals *smaller = a->count < b->count ? a : b, *larger = smaller == a ? b : a;
    if (smaller->count * MUCH_SMALLER < larger->count) {
        CA_FOR (interval, smaller)
            length += ca_length_within(larger, interval->start, interval->end);
        return length;
    }
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        struct ca_interval x = a->items[i], y = b->items[j];
        length += CA_MAX(CA_MIN(x.end, y.end) - CA_MAX(x.start, y.start), 0);
        if (x.end < y.end)
            i++;
        else
            j++;
    }
    return length;
}

ca_intervals ca_unite(struct ca_arena *arena, const ca_intervals *a, const ca_intervals *b)
{
    ca_intervals both = {0};
    for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
        bool from_a = j == b->count || (i < a->count && a->items[i].start <= b->items[j].start);
        struct ca_interval next = from_a ? a->items[i++] : b->items[j++];
        ca_add_interval(arena, &both, next.start, next.end);
    }
    return both;
}

/* `at` is the first of the set that ends after the start. Returns the one that the end came to. */
static size_t add_gaps(struct ca_arena *arena, ca_intervals *gaps, const ca_intervals *set,
                       size_t at, struct ca_interval within)
{
    ca_ns free_from = within.start;
    for (; at < set->count && set->items[at].start < within.end; at++) {
        if (set->items[at].start > free_from)
            CA_PUSH(arena, gaps, (struct ca_interval){free_from, set->items[at].start});
        free_from = set->items[at].end;
    }
    if (free_from < within.end)
        CA_PUSH(arena, gaps, (struct ca_interval){free_from, within.end});
    return at;
}

/* As ca_first_ending_after(), but quick if that is at or just before a guess. */
static size_t first_ending_near(const ca_intervals *set, ca_ns time, size_t guess)
{
    size_t at = guess && set->items[guess - 1].end > time ? guess - 1 : guess;
    bool fits =
        (!at || set->items[at - 1].end <= time) && (at == set->count || set->items[at].end > time);
    return fits ? at : ca_first_ending_after(set, time);
}

ca_intervals ca_gaps(struct ca_arena *arena, const ca_intervals *set, ca_ns start, ca_ns end)
{
    ca_intervals gaps = {0};
    add_gaps(arena, &gaps, set, ca_first_ending_after(set, start),
             (struct ca_interval){start, end});
    return gaps;
}

ca_intervals ca_subtract(struct ca_arena *arena, const ca_intervals *a, const ca_intervals *b)
{
    ca_intervals rest = {0};
    size_t at = 0;
    CA_FOR (interval, a)
        at = add_gaps(arena, &rest, b, first_ending_near(b, interval->start, at), *interval);
    return rest;
}
