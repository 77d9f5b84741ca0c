/* The members of groups, in the small documents where ranks describe themselves. */
#ifndef CA_READ_RANK_LISTS_H
#define CA_READ_RANK_LISTS_H

#include "read/small_json.h"

/*
 * Each rank of a job lists all the others, and cJSON would make a node of each. This writes the
 * long, evenly spaced lists under `key` in a short form, which only ca_tree_ranks() reads.
 */
struct ca_text ca_shorten_rank_lists(struct ca_arena *arena, struct ca_text json, const char *key);
/* An array of ranks, or such a list in a string; nothing if that has been cut with "...". */
ca_i32_vec ca_tree_ranks(struct ca_arena *arena, const cJSON *list);

#endif
