/* The short cuts for long lists of ranks, against the plain ways. */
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

TEST(a_list_is_joined_and_read_back_as_it_was)
{
    static const char *const separators[] = {",", ", ", ",\n        ", " , "};
    size_t shortened = 0;
    for (int round = 0; round < 4000; round++) {
        ca_i32_vec ranks = random_ranks();
        const char *separator = separators[random_below(CA_COUNT(separators))];
        struct ca_buffer plain = {.arena = &arena};
        CA_FOR (rank, &ranks)
            ca_put_item(&plain, separator, ca_format(&arena, "%d", *rank));
        assert_string_equal(ca_join_ranks(&arena, ranks.items, ranks.count, separator),
                            ca_buffer_text(&plain));

        struct ca_text json = ca_text_of(ca_format(&arena, "{\"r\": [%s], \"x\": 7}", plain.data));
        struct ca_text shorter = ca_shorten_rank_lists(&arena, json, "r");
        const cJSON *tree = ca_parse_tree(&arena, shorter, &(struct ca_error){{0}});
        ca_i32_vec read = ca_tree_ranks(&arena, ca_tree_get(tree, "r"));
        assert_int_equal(read.count, ranks.count);
        assert_memory_equal(read.items, ranks.items, ranks.count * sizeof *ranks.items);
        assert_int_equal(ca_tree_int(tree, "x"), 7);
        shortened += shorter.len < json.len;
        ca_arena_reset(&arena);
    }
    assert_true(shortened > 500);
}

RUN(CASE(a_list_is_joined_and_read_back_as_it_was))
