/*
 * Built-in rules that give a name a label. A file of them has one a line: the name of the rule set,
 * the label, and a PCRE2 pattern. Within a set, the first rule that matches decides.
 *
 *     class  matmul  (?i)gemm|matmul
 */
#ifndef CA_BASE_RULES_H
#define CA_BASE_RULES_H

#include <clusteran/text.h>

#include <stdatomic.h>

/* Define it as a static variable with its first three members. Threads may share it. */
struct ca_rule_set {
    const char *resource, *name;
    const char *const *labels; /* ends with NULL */
    _Atomic(const struct ca_rule *) compiled;
};

/* Takes the first word off a line of a built-in file, and the blanks after it. */
struct ca_text ca_take_word(struct ca_text *line);

/* The label's position in `labels`, or unknown. Each thread remembers its latest answers. */
int32_t ca_label_of(struct ca_rule_set *set, const char *name);
/* The same without the memory; `capture` is set to the pattern's first group. */
int32_t ca_match_rules(struct ca_rule_set *set, const char *name, struct ca_text *capture);
/* For a spare thread: compiles a file's patterns before they are asked for. */
void ca_compile_rules(const char *resource, const atomic_bool *is_stopped);

#endif
