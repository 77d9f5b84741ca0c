/* Reading and printing numbers, against the C library. */
#include "unit.h"

#include "base/digits.h"

#include <clusteran/comm.h>
#include <clusteran/stats.h>
#include <internal/group_hash.h>

static double random_real(void)
{
    double value = (double)(random_bits() >> (11 + random_below(50)));
    return random_below(2) ? ldexp(value, (int)random_below(120) - 90)
                           : value / pow(10, (double)random_below(12));
}

/* The fewest digits that read back equal, by trial. */
static void expect_shortest(double value)
{
    char want[40], got[40];
    const char *text = ca_real_text(&arena, value);
    int places = 0;
    do
        snprintf(want, sizeof want, "%.*e", places++, value);
    while (strtod(want, NULL) != value);
    assert_true(strtod(text, NULL) == value);
    if (value == ldexp(1, ilogb(value)))
        return; /* the interval is lopsided there, and may hold a shorter number than the nearest */
    snprintf(got, sizeof got, "%.20Le", strtold(text, NULL));
    assert_true(strtold(got, NULL) == strtold(want, NULL));
}

TEST(reals_print_with_the_fewest_digits)
{
    for (int i = 0; i < 30000; i++)
        expect_shortest(random_real() + 1e-12);
}

TEST(reals_print_as_python_prints_them)
{
    const struct {
        double value;
        const char *text;
    } cases[] = {{5, "5.0"},
                 {-0.25, "-0.25"},
                 {2e-5, "2e-05"},
                 {0.0001, "0.0001"},
                 {1e16, "1e+16"},
                 {6.000000000000001e-05, "6.000000000000001e-05"},
                 {1736408883732241.5, "1736408883732241.5"},
                 {1e15, "1000000000000000.0"}};
    for (size_t i = 0; i < CA_COUNT(cases); i++)
        assert_string_equal(ca_real_text(&arena, cases[i].value), cases[i].text);
}

TEST(reals_are_read_exactly)
{
    for (int i = 0; i < 60000; i++) {
        const char *text =
            ca_format(&arena, i % 2 ? "%.*g" : "%.*f", 1 + (int)random_below(20), random_real());
        double value = -1;
        assert_true(ca_parse_real(ca_text_of(text), &value));
        assert_true(value == strtod(text, NULL));
    }
}

TEST(reals_of_up_to_twenty_digits_are_read_exactly)
{
    for (int i = 0; i < 60000; i++) {
        unsigned long long digits = random_bits() >> random_below(12);
        const char *text = ca_format(&arena, "%llue-%zu", digits, i % 2 ? random_below(30) : 0);
        double value = -1;
        assert_true(ca_parse_real(ca_text_of(text), &value));
        assert_true(value == strtod(text, NULL));
    }
}

TEST(times_are_read_from_their_digits)
{
    const struct {
        const char *text;
        ca_ns time;
    } cases[] = {{"1736408883704643.212", 1736408883704643212},
                 {"79089.52021875", 79089520},
                 {"0.0005", 1},
                 {"2e-05", 0},
                 {"1E1", 10000},
                 {"-1.5", -1500},
                 {"1736408883704643.2129", 1736408883704643213},
                 {"0000000000000000000000007", 7000}};
    for (size_t i = 0; i < CA_COUNT(cases); i++) {
        ca_ns time = -1;
        assert_true(ca_parse_us(ca_text_of(cases[i].text), &time));
        assert_int_equal(time, cases[i].time);
    }
    const char *const wrong[] = {
        "", "-", ".", "12.x", "1e", "1 2", "N/A", "1e30", "9223372036854775.808"};
    for (size_t i = 0; i < CA_COUNT(wrong); i++)
        assert_false(ca_parse_us(ca_text_of(wrong[i]), &(ca_ns){0}));
    assert_string_equal(ca_us_text(&arena, 1736410576418312780), "1736410576418312.78");
    assert_string_equal(ca_us_text(&arena, -5000), "-5");
}

/* Up to 19 digits and 4 decimals, now and then with a stray character; and more of it follows. */
TEST(plain_numbers_are_read_as_any_other)
{
    static const char strays[] = ".-+e /:\xB5";
    size_t times = 0, integers = 0;
    for (int i = 0; i < 200000; i++) {
        char digits[64];
        for (size_t at = 0; at < sizeof digits; at++)
            digits[at] = (char)(random_below(40) ? '0' + (int)random_below(10)
                                                 : strays[random_below(sizeof strays)]);
        size_t whole = random_below(20);
        struct ca_text text = {digits, whole + random_below(6)};
        digits[whole] = '.';
        int64_t time, wanted;
        uint64_t integer;
        if (ca_plain_thousandths(text, &time)) {
            assert_true(ca_parse_us(text, &wanted) && time == wanted);
            times++;
        }
        if (ca_plain_integer(text, &integer)) {
            assert_true(ca_parse_int(text, &wanted) && (int64_t)integer == wanted);
            integers++;
        }
    }
    assert_true(times > 90000 && integers > 18000);
}

TEST(rounding_follows_the_exact_value)
{
    assert_true(ca_round_away(7270.25, 1) == 7270.3);
    assert_true(ca_round_away(2.675, 2) == 2.67);
    assert_true(ca_round_even(0.125, 2) == 0.12);
}

TEST(group_names_are_hashed_as_ascend_does)
{
    char name[CA_GROUP_NAME_SIZE];
    ca_group_hash("group_name_0", name);
    assert_string_equal(name, "5862276093215481612");
    assert_string_equal(ca_group_hash_tail(name), "612");
}

RUN(CASE(plain_numbers_are_read_as_any_other), CASE(reals_of_up_to_twenty_digits_are_read_exactly),
    CASE(reals_print_with_the_fewest_digits), CASE(reals_print_as_python_prints_them),
    CASE(reals_are_read_exactly), CASE(times_are_read_from_their_digits),
    CASE(rounding_follows_the_exact_value), CASE(group_names_are_hashed_as_ascend_does))
