/* Runs of decimal digits, read a word at a time. */
#ifndef CA_BASE_DIGITS_H
#define CA_BASE_DIGITS_H

#include "base/hash.h"
#include "base/simd.h"

#include <clusteran/text.h>

#define CA_EIGHT_ZEROS 0x3030303030303030U

/* Eight digits at once, by combining neighbours; false if one of the bytes is no digit. */
static inline bool ca_digits_in_word(uint64_t word, uint64_t *value)
{
    uint64_t digits = word - CA_EIGHT_ZEROS;
    if ((digits | (word + 0x4646464646464646U)) & 0x8080808080808080U)
        return false;
    digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FFU;
    digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFFU;
    *value = (digits * 10000 + (digits >> 32)) & 0xFFFFFFFFU;
    return true;
}

static inline bool ca_eight_digits(const char *at, uint64_t *value)
{
    return ca_digits_in_word(ca_load64(at), value);
}

/*
 * The next functions take a number's usual spelling without a loop, whose end the processor would
 * guess wrong. They are false for any other, and read up to 32 bytes, whatever the text's length.
 */

/* 1 to 8 digits. */
static inline bool ca_few_digits(const char *at, size_t count, uint64_t *value)
{
    size_t missing_bits = 64 - 8 * count;
    return count - 1 < 8 &&
           ca_digits_in_word((ca_load64(at) ^ CA_EIGHT_ZEROS) << missing_bits ^ CA_EIGHT_ZEROS,
                             value);
}

/* 1 to 16 digits. */
__attribute__((always_inline)) static inline bool ca_plain_integer(struct ca_text text,
                                                                   uint64_t *value)
{
    uint64_t high, low;
    if (text.len <= 8)
        return ca_few_digits(text.ptr, text.len, value);
    if (!ca_few_digits(text.ptr, text.len - 8, &high) ||
        !ca_eight_digits(text.ptr + text.len - 8, &low))
        return false;
    *value = high * 100000000 + low;
    return true;
}

/* An integer and up to three decimals, as thousandths. */
__attribute__((always_inline)) static inline bool ca_plain_thousandths(struct ca_text text,
                                                                       int64_t *value)
{
    if (!text.len)
        return false;
    uint64_t points = ca_vector_mask(ca_vector_equal(ca_vector_load(text.ptr + 1), '.'));
    size_t whole_len = points ? CA_MIN((size_t)ca_first_match(points) + 1, text.len) : text.len;
    size_t decimals = text.len - whole_len - (whole_len < text.len);
    uint64_t whole, fraction;
    if (decimals > 3 || !ca_plain_integer((struct ca_text){text.ptr, whole_len}, &whole))
        return false;
    uint64_t kept = (ca_load64(text.ptr + whole_len + 1) ^ CA_EIGHT_ZEROS) &
                    (((uint64_t)1 << 8 * decimals) - 1);
    if (!ca_digits_in_word(kept << 40 ^ CA_EIGHT_ZEROS, &fraction))
        return false;
    *value = (int64_t)(whole * 1000 + fraction);
    return *value >= 0;
}

enum { CA_EPOCH_DIGITS = 19 };

/* A time in nanoseconds that has exactly so many digits, as all from 2001 to 2262 have. */
static inline bool ca_epoch_time(const char *at, int64_t *time)
{
    uint64_t high, middle, low; /* the last two overlap */
    if (!ca_eight_digits(at, &high) || !ca_eight_digits(at + 8, &middle) ||
        !ca_eight_digits(at + 11, &low))
        return false;
    *time = (int64_t)(high * 100000000000U + middle / 100000 * 100000000 + low);
    return *time >= 0;
}

#endif
