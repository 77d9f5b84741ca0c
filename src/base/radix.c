/* Least digit first, on the distance from the smallest key, so that narrow keys take few passes. */
#include "base/radix.h"

#include "base/arena.h"

#include <clusteran/stats.h>

#include <stdlib.h>

enum { FEW = 48, MANY = 4096, MAX_DIGIT_BITS = 11, FEW_RUNS = 4, LONG_RUN = 32 };

/* An item is `width` words, the first its key. Callers pass constants, which inlining exploits. */
struct items {
    uint64_t *words;
    size_t count, width;
    uint64_t flip; /* turns the first word into an unsigned key */
};

#define SPECIALISED static inline __attribute__((always_inline))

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

/* Ties go to the left, which keeps it stable. */
SPECIALISED void merge(struct items from, uint64_t *to, size_t start, size_t middle, size_t end)
{
    size_t width = from.width, size = width * sizeof *to;
    const uint64_t *left = from.words + start * width, *left_end = from.words + middle * width;
    const uint64_t *right = left_end, *right_end = from.words + end * width;
    for (to += start * width; left < left_end && right < right_end; to += width) {
        bool takes_right = (*right ^ from.flip) < (*left ^ from.flip);
        memcpy(to, takes_right ? right : left, size);
        right += takes_right * width;
        left += !takes_right * width;
    }
    memcpy(to, left, (size_t)(left_end - left) * sizeof *to);
    memcpy(to + (left_end - left), right, (size_t)(right_end - right) * sizeof *to);
}

/* What one look at the keys tells. */
struct survey {
    uint64_t least, most;
    size_t runs;
    size_t run_starts[FEW_RUNS + 1];
};

SPECIALISED struct survey survey_of(struct items items)
{
    struct survey survey = {UINT64_MAX, 0, 1};
    for (uint64_t i = 0, before = 0; i < items.count; i++) {
        uint64_t key = items.words[i * items.width] ^ items.flip;
        survey.run_starts[CA_MIN(survey.runs, FEW_RUNS)] = i;
        survey.runs += key < before;
        survey.least = CA_MIN(survey.least, key);
        survey.most = CA_MAX(survey.most, key);
        before = key;
    }
    for (size_t run = survey.runs; run <= FEW_RUNS; run++)
        survey.run_starts[run] = items.count;
    return survey;
}

/* Each of these returns the array that holds the result: the items' own, or the spare one. */
SPECIALISED uint64_t *merge_runs(struct items items, uint64_t *spare, const struct survey *survey)
{
    const size_t *starts = survey->run_starts;
    for (size_t step = 1; step < survey->runs; step *= 2) {
        for (size_t run = 0; run < survey->runs; run += 2 * step)
            merge(items, spare, starts[run], starts[run + step], starts[run + 2 * step]);
        uint64_t *merged = spare;
        spare = items.words;
        items.words = merged;
    }
    return items.words;
}

SPECIALISED uint64_t *sort_by_digits(struct items items, uint64_t *spare,
                                     const struct survey *survey)
{
    int key_bits = 64 - __builtin_clzll(survey->most - survey->least);
    int widest = items.count < MANY ? 8 : MAX_DIGIT_BITS;
    int passes = (key_bits + widest - 1) / widest, bits = (key_bits + passes - 1) / passes;
    for (int shift = 0; shift < key_bits; shift += bits) {
        uint64_t *sorted = spare;
        distribute(items, sorted, survey->least, shift, bits);
        spare = items.words;
        items.words = sorted;
    }
    return items.words;
}

/* Gives up once many items are far from their order. Returns how many, from the first, it sorted.
 */
SPECIALISED size_t sort_by_insertion(struct items items)
{
    enum { MOVES_PER_ITEM = 4, FREE_MOVES = 256 };
    size_t size = items.width * sizeof *items.words, moves = 0;
    for (size_t i = 1; i < items.count; i++) {
        uint64_t item[2], *at = items.words + i * items.width;
        memcpy(item, at, size);
        for (; at > items.words && (*(at - items.width) ^ items.flip) > (item[0] ^ items.flip);
             at -= items.width, moves++)
            memcpy(at, at - items.width, size);
        memcpy(at, item, size);
        if (items.count > FEW && moves > FREE_MOVES + MOVES_PER_ITEM * i)
            return i + 1;
    }
    return items.count;
}

/* `spare` has room for the items. */
SPECIALISED void sort_with(struct items items, uint64_t *spare, const struct survey *survey)
{
    uint64_t *sorted = survey->runs <= FEW_RUNS ? merge_runs(items, spare, survey)
                                                : sort_by_digits(items, spare, survey);
    if (sorted == spare)
        memcpy(items.words, spare, items.count * items.width * sizeof *spare);
}

/* Among the sorted items from `first` to `end`. */
SPECIALISED size_t first_not_below(struct items items, size_t first, size_t end, uint64_t key)
{
    while (first < end) {
        size_t middle = first + (end - first) / 2;
        if ((items.words[middle * items.width] ^ items.flip) < key)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* Sets only the second run aside, and fills in from the end. Ties go to the left. */
SPECIALISED void merge_in_place(struct items items, uint64_t *spare, size_t start, size_t middle,
                                size_t end)
{
    size_t width = items.width, size = width * sizeof *spare;
    const uint64_t *first = items.words + start * width, *left = items.words + middle * width;
    uint64_t *to = items.words + end * width;
    memcpy(spare, left, (end - middle) * size);
    for (const uint64_t *right = spare + (end - middle) * width; right > spare;) {
        right -= width;
        while (left > first && (*(left - width) ^ items.flip) > (*right ^ items.flip))
            memcpy(to -= width, left -= width, size);
        memcpy(to -= width, right, size);
    }
}

/*
 * For long runs of which only neighbours overlap, and only at their ends: merges each with what is
 * before it, where they overlap. Gives up once they overlap too much. Returns how many, from the
 * first, it sorted.
 */
SPECIALISED size_t merge_overlaps(struct items items, uint64_t *spare)
{
    enum { MOVES_PER_ITEM = 2 };
    size_t width = items.width, moves = 0;
    for (size_t start = 0, end; start < items.count; start = end) {
        for (end = start + 1;
             end < items.count && (items.words[end * width] ^ items.flip) >=
                                      (items.words[(end - 1) * width] ^ items.flip);)
            end++;
        if (!start)
            continue;
        uint64_t least = items.words[start * width] ^ items.flip,
                 most = items.words[(start - 1) * width] ^ items.flip;
        if (least >= most)
            continue;
        size_t from = first_not_below(items, 0, start, least + 1),
               to = first_not_below(items, start, end, most);
        moves += to - from;
        if (moves > MOVES_PER_ITEM * end)
            return start;
        merge_in_place(items, spare, from, start, to);
    }
    return items.count;
}

/*
 * Profilers often write a table as a few sorted lists, one for each thread or stream, or as one
 * that is nearly sorted, to which a reader then adds.
 */
SPECIALISED void sort_items(struct items items)
{
    if (items.count <= FEW) {
        sort_by_insertion(items);
        return;
    }
    struct survey survey = survey_of(items);
    if (survey.runs == 1)
        return;
    uint64_t *spare = ca_realloc(NULL, items.count * items.width, sizeof *spare);
    size_t sorted = items.count / survey.runs >= LONG_RUN ? merge_overlaps(items, spare)
                    : survey.runs > FEW_RUNS              ? sort_by_insertion(items)
                                                          : 0;
    if (sorted > items.count / 2 && sorted < items.count) {
        struct items rest = {items.words + sorted * items.width, items.count - sorted, items.width,
                             items.flip};
        survey = survey_of(rest);
        sort_with(rest, spare, &survey);
        survey = (struct survey){.runs = 2, .run_starts = {0, sorted, items.count}};
    }
    if (sorted < items.count)
        sort_with(items, spare, &survey);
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
