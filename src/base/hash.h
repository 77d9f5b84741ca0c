/* Fast hashes. No order of output depends on them, but the number of a named thread does. */
#ifndef CA_BASE_HASH_H
#define CA_BASE_HASH_H

#include "base/powers.h"

#include <string.h>

static inline uint64_t ca_mix(uint64_t hash, uint64_t word)
{
    ca_u128 product = (ca_u128)(hash ^ word ^ 0x2D358DCCAA6C78A5U) * 0x9E3779B97F4A7C15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t ca_load64(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

static inline uint64_t ca_hash_bytes(const char *bytes, size_t len)
{
    uint64_t even = len, odd = 0;
    if (len < 8) {
        for (size_t i = 0; i < len; i++)
            even = even << 8 | (unsigned char)bytes[i];
        return ca_mix(0, even);
    }
    size_t at = 0;
    for (; at + 16 <= len; at += 16) { /* two chains, since kernel names run to kilobytes */
        even = ca_mix(even, ca_load64(bytes + at));
        odd = ca_mix(odd, ca_load64(bytes + at + 8));
    }
    if (at + 8 < len)
        odd = ca_mix(odd, ca_load64(bytes + at));
    return ca_mix(ca_mix(even, ca_load64(bytes + len - 8)), odd * 3);
}

#endif
