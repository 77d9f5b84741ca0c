/* The members of groups, in the small documents where ranks describe themselves. */
#ifndef CA_READ_RANK_LISTS_H
#define CA_READ_RANK_LISTS_H

#include "read/small_json.h"

struct ca_members {
    struct ca_text joined; /* "0,8,16" and a NUL, in the arena or the memo */
    size_t count;
};

/*
 * Each rank of a job lists all the others, so reading those lists afresh would cost ranks times
 * ranks. A memo keeps the longest one for the ranks that follow. It is safe for threads, and the
 * functions below work without one.
 */
struct ca_list_memo *ca_list_memo_new(struct ca_arena *arena);

/* As ca_parse_tree(), but the lists under `key` take a form that only ca_tree_members() reads. */
const cJSON *ca_parse_with_rank_lists(struct ca_arena *arena, struct ca_list_memo *memo,
                                      struct ca_text json, const char *key, struct ca_error *err);
/* An array of ranks, or such a list in a string; nothing if that has been cut with "...". */
struct ca_members ca_tree_members(struct ca_arena *arena, struct ca_list_memo *memo,
                                  const cJSON *list);
struct ca_members ca_listed_members(struct ca_arena *arena, ca_i32_vec ranks);

struct ca_progression {
    int64_t first, step, count;
};

/* Nothing unless it rises, and all its terms are ranks. */
struct ca_members ca_spaced_members(struct ca_arena *arena, struct ca_list_memo *memo,
                                    struct ca_progression list);

#endif
