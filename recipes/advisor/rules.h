/* The advisor's thresholds, patterns and words: the built-in rule files, then those of --rules. */
#ifndef RECIPES_ADVISOR_RULES_H
#define RECIPES_ADVISOR_RULES_H

#include <clusteran/recipe.h>
#include <internal/pattern.h>

/* In the order in which each inherits the rules of those before. */
#define ADV_CANN_VERSIONS "6.3.RC2|7.0.RC1|7.0.0|8.0.RC1|8.0.RC2|8.0.0"
#define ADV_PRIORITIES "low|medium|high"
#define ADV_RELATIONS "triggers|decides"

enum adv_priority { ADV_LOW, ADV_MEDIUM, ADV_HIGH };

/* One setting of a rule. Those in "limits", "patterns" and "texts" go by their own names. */
struct adv_entry {
    const char *group, *key;
    const char *text; /* of words, in the chosen language */
    double number;
    CA_VEC(const struct ca_pattern *) patterns; /* one, or one for each link of a chain */
};

struct adv_rule {
    const char *id;
    bool is_built_in;
    CA_VEC(struct adv_entry) entries;
};

typedef CA_VEC(struct adv_rule) adv_rule_list;

enum adv_section {
    ADV_CHECKS,
    ADV_VARIABLES,
    ADV_APIS,
    ADV_FUSIONS,
    ADV_HINTS,
    ADV_REPORT,
    ADV_SECTION_COUNT
};

struct adv_rules {
    const char *language; /* "en" or "cn" */
    adv_rule_list sections[ADV_SECTION_COUNT];
};

/* rule_files.c. `path` is the user's file, or NULL. */
CA_MUST_USE bool adv_load_rules(struct ca_arena *arena, struct adv_rules *rules, const char *path,
                                struct ca_error *err);

/* NULL if there is none. */
struct adv_rule *adv_find_rule(const struct adv_rules *rules, enum adv_section section,
                               const char *id);
struct adv_entry *adv_entry(const struct adv_rule *rule, const char *key);
const char *adv_text(const struct adv_rule *rule, const char *key);
const struct ca_pattern *adv_pattern(const struct adv_rule *rule, const char *key);
/* Unknown if there is none. */
double adv_limit(const struct adv_rule *rule, const char *key);
/* A limit that the rule states in microseconds. */
ca_ns adv_limit_ns(const struct adv_rule *rule, const char *key);
bool adv_is_enabled(const struct adv_rule *rule);
enum adv_priority adv_severity(const struct adv_rule *rule);
/* False of unknown text, and if the rule has no such pattern. */
bool adv_matches(const struct adv_rule *rule, const char *key, const char *text);
/* The position of a word in "a|b|c", in any case; -1 if it is not there. */
int adv_choice(const char *choices, const char *word);

/* What stands for {name} in a rule's words: a text, or else the sum of the two numbers. */
struct adv_arg {
    const char *name, *text;
    int64_t whole;
    double real;
};

/*
 * A rule's words with their blanks filled from `args`, or else from the rule's limits.
 * {x:time} shows nanoseconds, {x:%} a share, and {x:s} the English plural ending.
 */
const char *adv_fill(struct ca_arena *arena, const struct adv_rule *rule, const char *key,
                     const struct adv_arg *args);
#define ADV_FILL(arena, rule, key, ...)                                                            \
    adv_fill(arena, rule, key, (const struct adv_arg[]){__VA_ARGS__, {0}})
/* Takes the text before the next blank, and the blank, off `rest`. False if there is none. */
bool adv_next_blank(struct ca_text *rest, struct ca_text *before, struct ca_text *name,
                    struct ca_text *form);

/* The words and limits that belong to no one check. */
const struct adv_rule *adv_general(const struct adv_rules *rules);
/* The rule if it has these words, and else the general one. */
const struct adv_rule *adv_owner(const struct adv_rules *rules, const struct adv_rule *rule,
                                 const char *key);
/* "rank 3", "ranks 0-3, 8" in the chosen language, from "3" or "0-3, 8". */
const char *adv_name_ranks(struct ca_arena *arena, const struct adv_rules *rules,
                           const char *ranges);
enum adv_priority adv_priority_of(const struct adv_rules *rules, double share);

#endif
