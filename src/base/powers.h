/* Exact powers for reading and printing decimals. */
#ifndef CA_BASE_POWERS_H
#define CA_BASE_POWERS_H

#include <stdint.h>

__extension__ typedef unsigned __int128 ca_u128;

enum { CA_MAX_POWER_OF_TEN = 19, CA_MAX_POWER_OF_FIVE = 27 };

static inline uint64_t ca_power_of_ten(int exponent)
{
    // clang-format off
    static const uint64_t powers[] = {
        1U, 10U, 100U, 1000U, 10000U, 100000U, 1000000U, 10000000U, 100000000U, 1000000000U,
        10000000000U, 100000000000U, 1000000000000U, 10000000000000U, 100000000000000U,
        1000000000000000U, 10000000000000000U, 100000000000000000U, 1000000000000000000U,
        10000000000000000000U};
    // clang-format on
    return powers[exponent];
}

static inline uint64_t ca_power_of_five(int exponent)
{
    int low = exponent < CA_MAX_POWER_OF_TEN ? exponent : CA_MAX_POWER_OF_TEN;
    return (ca_power_of_ten(low) >> low) * (ca_power_of_ten(exponent - low) >> (exponent - low));
}

#endif
