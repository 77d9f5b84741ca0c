/* A kernel's kind from its name, by kernel_rules.txt and the user's rules. */
#ifndef CA_READ_CLASSIFY_H
#define CA_READ_CLASSIFY_H

#include <clusteran/error.h>
#include <clusteran/schema.h>

/* The user's. */
struct ca_kernel_rules {
    CA_VEC(struct ca_kernel_rule) list;
};

/* `user_file` may be NULL. */
CA_MUST_USE bool ca_load_kernel_rules(struct ca_arena *arena, const char *user_file,
                                      struct ca_kernel_rules *rules, struct ca_error *err);
/* The built-in rules are compiled when they are first used, or here. */
void ca_prepare_kernel_rules(void);
/*
 * The kind of the first rule that matches, or `otherwise`. The user's rules see the whole `name`.
 * The built-in ones see the `function` without its arguments, and are skipped if that is NULL.
 */
enum ca_kernel_kind ca_classify_kernel(const struct ca_kernel_rules *rules, const char *name,
                                       const char *function, enum ca_kernel_kind otherwise);

#endif
