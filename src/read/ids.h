/* Numbers of devices, streams, steps and the like, which the schema holds in 32 bits. */
#ifndef CA_READ_IDS_H
#define CA_READ_IDS_H

#include <clusteran/text.h>

/* Profilers write -1 or 4294967295 for "none". */
static inline int32_t ca_small_id(int64_t id)
{
    return id >= 0 && id <= INT32_MAX ? (int32_t)id : CA_NULL32;
}

/* A whole number from 0 up, or unknown. */
static inline int32_t ca_parse_id(struct ca_text text)
{
    int64_t id;
    return ca_parse_int(text, &id) ? ca_small_id(id) : CA_NULL32;
}

#endif
