/* Looking things up in rules. */
#include "advisor/rules.h"

#include <strings.h>

struct adv_rule *adv_find_rule(const struct adv_rules *rules, enum adv_section section,
                               const char *id)
{
    CA_FOR (rule, &rules->sections[section])
        if (ca_same_text(rule->id, id))
            return rule;
    return NULL;
}

struct adv_entry *adv_entry(const struct adv_rule *rule, const char *key)
{
    CA_FOR (entry, &rule->entries)
        if (strcmp(entry->key, key) == 0)
            return entry;
    return NULL;
}

const char *adv_text(const struct adv_rule *rule, const char *key)
{
    const struct adv_entry *entry = adv_entry(rule, key);
    return entry ? entry->text : NULL;
}

const struct ca_pattern *adv_pattern(const struct adv_rule *rule, const char *key)
{
    const struct adv_entry *entry = adv_entry(rule, key);
    return entry && entry->patterns.count ? entry->patterns.items[0] : NULL;
}

double adv_limit(const struct adv_rule *rule, const char *key)
{
    const struct adv_entry *entry = adv_entry(rule, key);
    return entry ? entry->number : CA_NULL_REAL;
}

ca_ns adv_limit_ns(const struct adv_rule *rule, const char *key)
{
    return llround(fmin(ca_or_zero(adv_limit(rule, key)), 1e15) * 1e3);
}

bool adv_is_enabled(const struct adv_rule *rule)
{
    return adv_limit(rule, "enabled") != 0;
}

enum adv_priority adv_severity(const struct adv_rule *rule)
{
    int position = adv_choice(ADV_PRIORITIES, adv_text(rule, "severity"));
    return position < 0 ? ADV_LOW : (enum adv_priority)position;
}

bool adv_matches(const struct adv_rule *rule, const char *key, const char *text)
{
    const struct ca_pattern *pattern = adv_pattern(rule, key);
    return pattern && text && ca_pattern_matches(pattern, ca_text_of(text));
}

int adv_choice(const char *choices, const char *word)
{
    int position = 0;
    for (struct ca_text rest = ca_text_of(choices), choice; word && ca_split(&rest, '|', &choice);
         position++)
        if (choice.len == strlen(word) && strncasecmp(choice.ptr, word, choice.len) == 0)
            return position;
    return -1;
}

const struct adv_rule *adv_general(const struct adv_rules *rules)
{
    return rules->sections[ADV_REPORT].items;
}

const struct adv_rule *adv_owner(const struct adv_rules *rules, const struct adv_rule *rule,
                                 const char *key)
{
    return adv_entry(rule, key) ? rule : adv_general(rules);
}

enum adv_priority adv_priority_of(const struct adv_rules *rules, double share)
{
    if (share >= adv_limit(adv_general(rules), "high_share"))
        return ADV_HIGH;
    return share >= adv_limit(adv_general(rules), "medium_share") ? ADV_MEDIUM : ADV_LOW;
}
