/* Least digit first, on the distance from the smallest key, so that narrow keys take few passes. */
#include "base/radix.h"

#include "base/arena.h"

#include <clusteran/stats.h>

#include <stdlib.h>

enum { FEW = 48, MANY = 4096, MAX_DIGIT_BITS = 11 };

/* An item is `width` words, the first its key. Callers pass constants, which inlining exploits. */
struct items {
    uint64_t *words;
    size_t count, width;
    uint64_t flip; /* turns the first word into an unsigned key */
};

#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED void insertion_sort(struct items items)
{
    size_t size = items.width * sizeof *items.words;
    for (size_t i = 1; i < items.count; i++) {
        uint64_t item[2], *at = items.words + i * items.width;
        memcpy(item, at, size);
        for (; at > items.words && (*(at - items.width) ^ items.flip) > (item[0] ^ items.flip);
             at -= items.width)
            memcpy(at, at - items.width, size);
        memcpy(at, item, size);
    }
}

SPECIALISED void distribute(struct items from, uint64_t *to, uint64_t least, int shift, int bits)
{
    size_t starts[(1 << MAX_DIGIT_BITS) + 1], mask = ((size_t)1 << bits) - 1;
    memset(starts, 0, (mask + 2) * sizeof *starts);
    for (size_t i = 0; i < from.count; i++)
        starts[((((from.words[i * from.width] ^ from.flip) - least) >> shift) & mask) + 1]++;
    for (size_t digit = 0; digit < mask; digit++)
        starts[digit + 1] += starts[digit];
    for (size_t i = 0; i < from.count; i++) {
        const uint64_t *item = from.words + i * from.width;
        size_t at = starts[(((item[0] ^ from.flip) - least) >> shift) & mask]++;
        memcpy(to + at * from.width, item, from.width * sizeof *item);
    }
}

SPECIALISED void sort_items(struct items items)
{
    if (items.count <= FEW) {
        insertion_sort(items);
        return;
    }
    uint64_t least = UINT64_MAX, most = 0;
    bool sorted = true;
    for (size_t i = 0; i < items.count; i++) {
        uint64_t key = items.words[i * items.width] ^ items.flip;
        sorted &= key >= most;
        least = CA_MIN(least, key);
        most = CA_MAX(most, key);
    }
    if (sorted)
        return;
    int key_bits = 64 - __builtin_clzll(most - least);
    int widest = items.count < MANY ? 8 : MAX_DIGIT_BITS;
    int passes = (key_bits + widest - 1) / widest, bits = (key_bits + passes - 1) / passes;
    uint64_t *home = items.words,
             *spare = ca_realloc(NULL, items.count * items.width, sizeof *spare);
    for (int shift = 0; shift < key_bits; shift += bits) {
        uint64_t *to = items.words == home ? spare : home;
        distribute(items, to, least, shift, bits);
        items.words = to;
    }
    if (items.words != home)
        memcpy(home, spare, items.count * items.width * sizeof *spare);
    free(spare);
}

void ca_sort_keyed(struct ca_keyed *items, size_t count)
{
    sort_items((struct items){(uint64_t *)items, count, 2, 0});
}

size_t ca_count_keys_up_to(const struct ca_keyed *items, size_t count, uint64_t key)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (items[middle].key <= key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

void ca_sort_i64(int64_t *values, size_t count)
{
    sort_items((struct items){(uint64_t *)values, count, 1, ca_int_key(0)});
}

void ca_sort_i32(int32_t *values, size_t count)
{
    int64_t *wide = ca_realloc(NULL, count, sizeof *wide);
    for (size_t i = 0; i < count; i++)
        wide[i] = values[i];
    ca_sort_i64(wide, count);
    for (size_t i = 0; i < count; i++)
        values[i] = (int32_t)wide[i];
    free(wide);
}

void ca_sort_f64(double *values, size_t count)
{
    struct ca_keyed *items = ca_realloc(NULL, count, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        items[i].key = ca_real_key(values[i]);
        memcpy(&items[i].row, &values[i], sizeof *values);
    }
    ca_sort_keyed(items, count);
    for (size_t i = 0; i < count; i++)
        memcpy(&values[i], &items[i].row, sizeof *values);
    free(items);
}

size_t ca_unique_i32(int32_t *values, size_t count)
{
    ca_sort_i32(values, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!kept || values[i] != values[kept - 1])
            values[kept++] = values[i];
    return kept;
}
