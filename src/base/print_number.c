/* Numbers to decimal text. printf takes twenty times as long, and exports are mostly numbers. */
#include "base/powers.h"

#include <clusteran/text.h>

#include <stdio.h>
#include <stdlib.h>

/* digits * 10^exponent. */
struct decimal {
    uint64_t digits;
    int exponent;
};

/* Writes backwards from `end`, two digits at a time, and returns the first. */
static char *write_digits(char *end, uint64_t value)
{
    static const char pairs[] = "0001020304050607080910111213141516171819"
                                "2021222324252627282930313233343536373839"
                                "4041424344454647484950515253545556575859"
                                "6061626364656667686970717273747576777879"
                                "8081828384858687888990919293949596979899";
    for (; value >= 100; value /= 100)
        memcpy(end -= 2, pairs + value % 100 * 2, 2);
    memcpy(end -= 2, pairs + value * 2, 2);
    return end + (value < 10);
}

static void put_unsigned(struct ca_buffer *buffer, uint64_t value)
{
    char text[24], *end = text + sizeof text;
    char *first = write_digits(end, value);
    ca_put_bytes(buffer, first, (size_t)(end - first));
}

static uint64_t put_sign(struct ca_buffer *buffer, int64_t value)
{
    if (value >= 0)
        return (uint64_t)value;
    ca_put_char(buffer, '-');
    return -(uint64_t)value;
}

void ca_put_int(struct ca_buffer *buffer, int64_t value)
{
    put_unsigned(buffer, put_sign(buffer, value));
}

void ca_put_us(struct ca_buffer *buffer, ca_ns time)
{
    uint64_t magnitude = put_sign(buffer, time);
    put_unsigned(buffer, magnitude / 1000);
    uint64_t fraction = magnitude % 1000;
    if (fraction)
        ca_put_char(buffer, '.');
    for (; fraction; fraction = fraction % 100 * 10)
        ca_put_char(buffer, (char)('0' + fraction / 100));
}

/* The integers that read back as one double, in units of 10^exponent, and the double itself. */
struct candidates {
    uint64_t low, high, scaled;
    int exponent;
    uint64_t unit; /* of `low` and `high`, in units of `scaled` */
};

static inline bool drop_digits(struct candidates *c, int count)
{
    uint64_t unit = ca_power_of_ten(count);
    uint64_t low = (c->low + unit - 1) / unit, high = c->high / unit;
    if (low > high)
        return false;
    *c = (struct candidates){low, high, c->scaled, c->exponent + count, c->unit * unit};
    return true;
}

/* Scales the value and its rounding interval to 18 digits in exact arithmetic, then shortens. */
static bool shortest_in_usual_range(double value, struct decimal *out)
{
    if (value < 1e-9 || value >= 4e15)
        return false;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t fraction = bits & (((uint64_t)1 << 52) - 1);
    uint64_t quarters = (fraction | (uint64_t)1 << 52) * 4;
    int binary_exponent = (int)(bits >> 52) - 1023;
    int places = 17 - ((binary_exponent * 78913) >> 18); /* 78913 / 2^18 is log10(2) */
    int shift = 54 - binary_exponent - places;
    ca_u128 factor = ca_power_of_five(places), below_one = ((ca_u128)1 << shift) - 1;
    ca_u128 low = (quarters - (fraction ? 2 : 1)) * factor, high = (quarters + 2) * factor;
    ca_u128 exact = quarters * factor;
    unsigned open = bits & 1; /* a tie reads back as the even neighbour */
    struct candidates c = {(uint64_t)((low + below_one + open) >> shift),
                           (uint64_t)((high - open) >> shift), (uint64_t)(exact >> shift), -places,
                           1};
    while (drop_digits(&c, 8)) {
    }
    drop_digits(&c, 4);
    drop_digits(&c, 2);
    drop_digits(&c, 1);
    uint64_t nearest = c.low;
    if (c.low < c.high) {
        uint64_t twice_rest = c.scaled % c.unit * 2;
        nearest = c.scaled / c.unit;
        nearest +=
            twice_rest > c.unit || (twice_rest == c.unit && ((exact & below_one) || nearest % 2));
    }
    *out = (struct decimal){CA_MIN(CA_MAX(nearest, c.low), c.high), c.exponent};
    return true;
}

static struct decimal shortest_by_trial(double value)
{
    char text[32];
    int places = 0;
    for (;; places++) {
        snprintf(text, sizeof text, "%.*e", places, value);
        if (places == 16 || strtod(text, NULL) == value)
            break;
    }
    struct decimal number = {0};
    const char *at = text;
    for (; *at != 'e'; at++)
        if (ca_is_digit(*at))
            number.digits = number.digits * 10 + (uint64_t)(*at - '0');
    number.exponent = (int)strtol(at + 1, NULL, 10) - places;
    return number;
}

static void put_decimal(struct ca_buffer *buffer, struct decimal number)
{
    static const char zeros[] = "0000000000000000";
    char text[24], *end = text + sizeof text;
    const char *digits = write_digits(end, number.digits);
    int count = (int)(end - digits), point = count + number.exponent;
    if (point > 16 || point < -3) {
        ca_printf(buffer, "%c%s%.*se%+03d", digits[0], count > 1 ? "." : "", count - 1, digits + 1,
                  point - 1);
    } else if (point <= 0) {
        ca_put_bytes(buffer, "0.000", (size_t)(2 - point));
        ca_put_bytes(buffer, digits, (size_t)count);
    } else if (point >= count) {
        ca_put_bytes(buffer, digits, (size_t)count);
        ca_put_bytes(buffer, zeros, (size_t)(point - count));
        ca_put(buffer, ".0");
    } else {
        ca_put_bytes(buffer, digits, (size_t)point);
        ca_put_char(buffer, '.');
        ca_put_bytes(buffer, digits + point, (size_t)(count - point));
    }
}

void ca_put_real(struct ca_buffer *buffer, double value)
{
    if (value < 0)
        ca_put_char(buffer, '-');
    value = fabs(value);
    struct decimal number;
    if (value == 0)
        ca_put(buffer, "0.0");
    else if (!isfinite(value))
        ca_put(buffer, isnan(value) ? "nan" : "inf");
    else
        put_decimal(buffer,
                    shortest_in_usual_range(value, &number) ? number : shortest_by_trial(value));
}

const char *ca_real_text(struct ca_arena *arena, double value)
{
    struct ca_buffer buffer = {.arena = arena};
    ca_put_real(&buffer, value);
    return ca_buffer_text(&buffer);
}

const char *ca_us_text(struct ca_arena *arena, ca_ns time)
{
    struct ca_buffer buffer = {.arena = arena};
    ca_put_us(&buffer, time);
    return ca_buffer_text(&buffer);
}
