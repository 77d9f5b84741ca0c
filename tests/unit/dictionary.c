/* Tables of (id, text) answer alike, whether their ids count up or not. */
#include "read/dictionary.h"
#include "unit.h"

enum { SPAN = 64 };

static void expect_latest_texts(int64_t highest, int64_t gap, size_t one_break_in)
{
    struct ca_rank_data data;
    ca_rank_data_init(&data, &arena, 0);
    struct ca_loader loader = {&arena, &data};
    struct ca_dictionary dictionary = ca_dictionary_for(&loader);
    ca_str latest[SPAN] = {0};
    size_t place = random_below(SPAN);
    for (size_t left = random_below(SPAN); left; left--) {
        latest[place] = ca_keep_string(&loader, ca_format(&arena, "%zu", left));
        ca_define(&dictionary, highest - gap * (int64_t)(SPAN - 1 - place),
                  ca_text_of(latest[place]));
        ca_define(&dictionary, CA_NULL64, ca_text_of("unknown"));
        place = random_below(one_break_in) ? (place + 1) % SPAN : random_below(SPAN);
    }
    for (size_t i = 0; i < 2 * (size_t)SPAN; i++) /* the second time, from the recent ones */
        assert_ptr_equal(ca_look_up(&dictionary, highest - gap * (int64_t)(SPAN - 1 - i % SPAN)),
                         latest[i % SPAN]);
    assert_null(ca_look_up(&dictionary, CA_NULL64));
}

TEST(an_id_has_the_text_that_it_was_given_last)
{
    static const int64_t highest[] = {SPAN, SPAN / 2, INT32_MAX + 9LL, INT64_MAX};
    static const int64_t gaps[] = {1, 3, 75, 1 << 28}; /* 75 straddles the end of the array */
    for (size_t round = 0; round < 2000; round++)
        expect_latest_texts(highest[random_below(CA_COUNT(highest))],
                            gaps[random_below(CA_COUNT(gaps))], 1 + random_below(SPAN));
}

RUN(CASE(an_id_has_the_text_that_it_was_given_last))
