/* Stable radix sorting of row numbers by unsigned keys. */
#ifndef CA_BASE_RADIX_H
#define CA_BASE_RADIX_H

#include <clusteran/types.h>

#include <string.h>

struct ca_keyed {
    uint64_t key;
    uint64_t row;
};

void ca_sort_keyed(struct ca_keyed *items, size_t count);
/* How many sorted items have a key of at most `key`. */
size_t ca_count_keys_up_to(const struct ca_keyed *items, size_t count, uint64_t key);

/* Keys that order as the values do, with unknown first. */
static inline uint64_t ca_int_key(int64_t value)
{
    return (uint64_t)value ^ (uint64_t)1 << 63;
}

static inline uint64_t ca_real_key(double value)
{
    if (isnan(value))
        return 0;
    uint64_t bits;
    value += 0.0; /* -0.0 becomes 0.0 */
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? ~bits : bits | (uint64_t)1 << 63;
}

#endif
