#include "base/rules.h"

#include "base/arena.h"
#include "base/hash.h"
#include "base/log.h"

#include <clusteran/map.h>
#include <internal/files.h>
#include <internal/pattern.h>

#include <pthread.h>

/* What tells a name's kind stands at its start; and this bounds the time that any pattern takes. */
enum { LONGEST_SUBJECT = 2000, REMEMBERED = 4096 };

/* An array of them ends with a NULL pattern. */
struct ca_rule {
    const struct ca_pattern *pattern;
    int32_t label;
};

struct ca_text ca_take_word(struct ca_text *line)
{
    struct ca_text word = {0};
    ca_split(line, ' ', &word);
    *line = ca_trim(*line);
    return word;
}

static pthread_mutex_t compiling = PTHREAD_MUTEX_INITIALIZER; /* guards the arena, and the map */
static struct ca_arena for_good;

/* `source` lies in a resource. NULL on failure. */
static const struct ca_pattern *pattern_of(struct ca_text source, struct ca_error *err)
{
    static struct ca_map patterns; /* by where their sources lie */
    if (!patterns.arena)
        patterns = CA_MAP(&for_good, const struct ca_pattern *);
    const struct ca_pattern **pattern = ca_map_put(&patterns, CA_KEY(source.ptr));
    if (!*pattern)
        *pattern = ca_pattern_compile(&for_good, ca_text_copy(&for_good, source), err);
    return *pattern;
}

static const struct ca_rule *compile(const struct ca_rule_set *set)
{
    CA_VEC(struct ca_rule) rules = {0};
    for (struct ca_text rest = ca_resource(set->resource), line; ca_split(&rest, '\n', &line);) {
        if (!ca_text_is(ca_take_word(&line), set->name))
            continue;
        struct ca_text label = ca_take_word(&line);
        struct ca_error err = {"it has an unknown label"};
        struct ca_rule rule = {pattern_of(line, &err)};
        while (set->labels[rule.label] && !ca_text_is(label, set->labels[rule.label]))
            rule.label++;
        if (!rule.pattern || !set->labels[rule.label])
            ca_bug("%s: a rule of %s: %s", set->resource, set->name, err.text);
        CA_PUSH(&for_good, &rules, rule);
    }
    CA_PUSH(&for_good, &rules, (struct ca_rule){0});
    return rules.items;
}

/* A set is compiled when it is first asked, so that a run pays only for those that it uses. */
static const struct ca_rule *rules_of(struct ca_rule_set *set)
{
    if (!set->compiled) {
        pthread_mutex_lock(&compiling);
        if (!set->compiled)
            set->compiled = compile(set);
        pthread_mutex_unlock(&compiling);
    }
    return set->compiled;
}

void ca_compile_rules(const char *resource, const atomic_bool *is_stopped)
{
    for (struct ca_text rest = ca_resource(resource), line;
         !*is_stopped && ca_split(&rest, '\n', &line);) {
        if (!line.len || line.ptr[0] == '#')
            continue;
        ca_take_word(&line);
        ca_take_word(&line);
        struct ca_error ignored; /* until its set is asked */
        pthread_mutex_lock(&compiling);
        pattern_of(line, &ignored);
        pthread_mutex_unlock(&compiling);
    }
}

static struct ca_text subject_of(const char *name)
{
    return (struct ca_text){name, strnlen(name, LONGEST_SUBJECT)};
}

int32_t ca_match_rules(struct ca_rule_set *set, const char *name, struct ca_text *capture)
{
    struct ca_text groups[2];
    for (const struct ca_rule *rule = rules_of(set); name && rule->pattern; rule++) {
        if (ca_pattern_capture(rule->pattern, subject_of(name), groups, CA_COUNT(groups))) {
            *capture = groups[1];
            return rule->label;
        }
    }
    return CA_NULL32;
}

int32_t ca_label_of(struct ca_rule_set *set, const char *name)
{
    /* The ranks of a job have the same few names, so most are matched once and not once a rank. */
    static _Thread_local struct answer {
        uint64_t key;
        int32_t label;
    } answers[REMEMBERED];
    if (!name)
        return CA_NULL32;
    struct ca_text subject = subject_of(name), unused;
    uint64_t key = ca_mix(ca_hash_bytes(subject.ptr, subject.len), (uintptr_t)set);
    struct answer *answer = &answers[key % REMEMBERED];
    if (answer->key != key)
        *answer = (struct answer){key, ca_match_rules(set, name, &unused)};
    return answer->label;
}
