/* The short cuts for long lists of ranks change nothing. */
#include "read/rank_lists.h"
#include "unit.h"

/* Evenly spaced, and sometimes with one rank out of line. */
static ca_i32_vec random_ranks(void)
{
    static const int32_t firsts[] = {0, 1, 95, 9990, 999950, 9999900}, steps[] = {1, 1, 1, 8, 0};
    int32_t first = firsts[random_below(CA_COUNT(firsts))], step = steps[random_below(5)];
    ca_i32_vec ranks = {0};
    for (int32_t i = 0, count = 1 + (int32_t)random_below(300); i < count; i++)
        CA_PUSH(&arena, &ranks, first + i * step);
    if (random_below(2))
        ranks.items[random_below(ranks.count)] += 1 + (int32_t)random_below(10);
    return ranks;
}

static struct ca_members read_members(struct ca_list_memo *memo, const char *list)
{
    struct ca_text json = ca_text_of(ca_format(&arena, "{\"r\": [%s], \"x\": 7}", list));
    const cJSON *tree = ca_parse_with_rank_lists(&arena, memo, json, "r", &(struct ca_error){{0}});
    assert_int_equal(ca_tree_int(tree, "x"), 7);
    return ca_tree_members(&arena, memo, ca_tree_get(tree, "r"));
}

static const char *spell(ca_i32_vec ranks, const char *separator)
{
    return ca_join_ranks(&arena, ranks.items, ranks.count, separator);
}

static void expect_read_back(struct ca_list_memo *memo, ca_i32_vec ranks)
{
    static const char *const separators[] = {",", ", ", ",\n        ", " , "};
    struct ca_members read =
        read_members(memo, spell(ranks, separators[random_below(CA_COUNT(separators))]));
    assert_int_equal(read.count, ranks.count);
    assert_string_equal(ca_text_copy(&arena, read.joined), spell(ranks, ","));
}

TEST(a_list_is_read_as_it_was_written_whatever_came_before)
{
    for (int round = 0; round < 1000; round++) {
        struct ca_list_memo *memo = round % 4 ? ca_list_memo_new(&arena) : NULL;
        ca_i32_vec ranks = random_ranks();
        for (int repeat = 0; repeat < 3; repeat++)
            expect_read_back(memo, ranks);
        CA_PUSH(&arena, &ranks, 7);
        expect_read_back(memo, ranks);
        ranks.count -= ranks.count > 2 ? 2 : 1;
        expect_read_back(memo, ranks);
        expect_read_back(memo, random_ranks());
        ca_arena_reset(&arena);
    }
}

TEST(the_longest_list_is_joined_once)
{
    struct ca_list_memo *memo = ca_list_memo_new(&arena);
    const char *world =
        ca_spaced_members(&arena, NULL, (struct ca_progression){0, 1, 500}).joined.ptr;
    read_members(memo, world);
    assert_ptr_equal(read_members(memo, world).joined.ptr, read_members(memo, world).joined.ptr);
}

TEST(a_fault_after_a_long_list_is_placed_in_the_text_as_given)
{
    const char *world =
        ca_spaced_members(&arena, NULL, (struct ca_progression){0, 1, 500}).joined.ptr;
    const char *json = ca_format(&arena, "{\"r\": [%s], \"x\": ?}", world);
    struct ca_error err;
    assert_null(ca_parse_with_rank_lists(&arena, NULL, ca_text_of(json), "r", &err));
    assert_string_equal(
        err.text, ca_format(&arena, "it is not valid JSON, at byte %td", strchr(json, '?') - json));
}

RUN(CASE(a_list_is_read_as_it_was_written_whatever_came_before),
    CASE(the_longest_list_is_joined_once),
    CASE(a_fault_after_a_long_list_is_placed_in_the_text_as_given))
