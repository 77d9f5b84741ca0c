/* Intervals, sorting and statistics, against brute force. */
#include "base/radix.h"
#include "unit.h"

#include <clusteran/intervals.h>
#include <clusteran/stats.h>

/* A set of the times 0 to 63 is also a bit mask. */
static ca_intervals random_set(uint64_t *mask)
{
    ca_intervals set = {0};
    *mask = 0;
    for (size_t count = random_below(70); count; count--) {
        ca_ns start = (ca_ns)random_below(60), end = start + (ca_ns)random_below(4);
        ca_add_interval(&arena, &set, start, end);
        *mask |= ((uint64_t)1 << end) - ((uint64_t)1 << start);
    }
    ca_merge_intervals(&set);
    return set;
}

static void expect_set(ca_intervals set, uint64_t mask)
{
    uint64_t seen = 0;
    CA_FOR (interval, &set)
        seen |= ((uint64_t)1 << interval->end) - ((uint64_t)1 << interval->start);
    assert_int_equal(seen, mask);
    assert_int_equal(ca_length(&set), __builtin_popcountll(mask));
}

TEST(interval_algebra_matches_bit_masks)
{
    const uint64_t window = ((uint64_t)1 << 40) - ((uint64_t)1 << 10);
    for (int round = 0; round < 2000; round++) {
        uint64_t x, y;
        ca_intervals a = random_set(&x), b = random_set(&y);
        expect_set(a, x);
        expect_set(ca_unite(&arena, &a, &b), x | y);
        expect_set(ca_subtract(&arena, &a, &b), x & ~y);
        expect_set(ca_clip(&arena, &a, 10, 40), x & window);
        expect_set(ca_gaps(&arena, &a, 10, 40), ~x & window);
        assert_int_equal(ca_overlap(&a, &b), __builtin_popcountll(x & y));
        assert_int_equal(ca_length_within(&a, 10, 40), __builtin_popcountll(x & window));
    }
}

static int by_value(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

TEST(radix_sort_matches_qsort)
{
    for (int round = 0; round < 128; round++) {
        size_t count = random_below(round % 8 ? 200 : 9000);
        int64_t *values = CA_NEW(&arena, int64_t, count);
        for (size_t i = 0; i < count; i++)
            values[i] = (int64_t)random_bits() >> round / 2;
        int64_t *want = ca_copy(&arena, values, count * sizeof *values);
        qsort(want, count, sizeof *want, by_value);
        ca_sort_i64(values, count);
        assert_memory_equal(values, want, count * sizeof *values);
    }
}

/* A few sorted lists are merged, as are many that overlap little, and equal keys keep their order
 * as with any other input. */
TEST(sorting_a_few_runs_is_stable)
{
    for (int round = 0; round < 500; round++) {
        CA_VEC(struct ca_keyed) items = {0};
        uint64_t advance = round % 2 ? random_below(100) : 0; /* from one run's start to the next */
        for (size_t run = 0, runs = 1 + random_below(advance ? 30 : 7); run < runs; run++)
            for (uint64_t left = random_below(90), key = run * advance + random_below(9); left;
                 left--)
                CA_PUSH(&arena, &items, (struct ca_keyed){key += random_below(3), items.count});
        const struct ca_keyed *given = ca_copy(&arena, items.items, items.count * sizeof *given);
        ca_sort_keyed(items.items, items.count);
        for (size_t i = 0; i < items.count; i++) {
            const struct ca_keyed *item = &items.items[i];
            assert_int_equal(given[item->row].key, item->key);
            assert_true(!i || item[-1].key < item->key ||
                        (item[-1].key == item->key && item[-1].row < item->row));
        }
    }
}

/* The value that has `position` others below it, found by counting. */
static int64_t value_at(const int64_t *values, size_t count, size_t position)
{
    int64_t best = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        size_t below = 0;
        for (size_t j = 0; j < count; j++)
            below += values[j] < values[i];
        best = below <= position ? CA_MAX(best, values[i]) : best;
    }
    return best;
}

TEST(statistics_match_counting)
{
    for (int round = 0; round < 500; round++) {
        size_t count = 1 + random_below(80);
        int64_t values[80], sum = 0, squares = 0;
        for (size_t i = 0; i < count; i++) {
            sum += values[i] = (int64_t)random_below(round % 2 ? 9 : 100000) - 4;
            squares += values[i] * values[i];
        }
        struct ca_stats stats = ca_stats_of(ca_copy(&arena, values, sizeof values), count);
        const double found[] = {(double)stats.min, stats.q1, stats.median, stats.q3,
                                (double)stats.max};
        for (size_t quarter = 0; quarter <= 4; quarter++) {
            size_t place = (count - 1) * quarter;
            int64_t low = value_at(values, count, place / 4),
                    high = value_at(values, count, place / 4 + 1);
            assert_true(found[quarter] * 4 == (double)(4 * low + (high - low) * (int)(place % 4)));
        }
        double exact = (double)(squares * (int64_t)count - sum * sum) / (double)count;
        assert_true(stats.sum == sum && fabs(stats.squares - exact) <= 1e-9 * (1 + exact));
    }
}

TEST(statistics_of_known_values)
{
    struct ca_stats stats = ca_stats_of((int64_t[]){10, 1, 4, 5}, 4);
    assert_true(stats.count == 4 && stats.sum == 20 && stats.min == 1 && stats.max == 10);
    assert_true(stats.q1 == 3.25 && stats.median == 4.5 && stats.q3 == 6.25);
    assert_true(ca_sample_deviation(&stats) == sqrt(14) &&
                ca_population_deviation(&stats) == sqrt(10.5));
    stats = ca_stats_of((int64_t[]){7}, 1);
    assert_false(CA_KNOWN(ca_sample_deviation(&stats)));
}

RUN(CASE(sorting_a_few_runs_is_stable), CASE(statistics_match_counting),
    CASE(interval_algebra_matches_bit_masks), CASE(radix_sort_matches_qsort),
    CASE(statistics_of_known_values))
