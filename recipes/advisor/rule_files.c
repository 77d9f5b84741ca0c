/* Reading rule files. Each is laid over those before it, setting by setting. */
#include "advisor/rules.h"

#include <internal/files.h>

#include <cJSON.h>

enum field_type { WORDS, CHOICE, PLAIN, NUMBER, FLAG, PATTERN, SEQUENCE, CHAIN };

struct field {
    const char *name;
    enum field_type type;
    const char *choices;
    bool is_group;    /* an object of such values */
    bool is_required; /* of a rule that the user adds */
};

#define FIELDS(...) ((const struct field[]){{"enabled", FLAG}, __VA_ARGS__, {0}})
#define SETTINGS                                                                                   \
    {"limits", NUMBER, .is_group = true}, {"patterns", PATTERN, .is_group = true},                 \
    {                                                                                              \
        "texts", WORDS, .is_group = true                                                           \
    }

static const struct section {
    const char *name;
    const struct field *fields;
} sections[ADV_SECTION_COUNT] = {
    [ADV_CHECKS] =
        {"checks",
         FIELDS({"title", WORDS, .is_required = true}, {"sheet", WORDS}, {"headline", WORDS},
                {"about", WORDS}, {"note", WORDS}, {"test", PLAIN}, {"gain", PLAIN},
                {"scope", CHOICE, "overview|communication|computation|schedule"},
                {"severity", CHOICE, ADV_PRIORITIES}, {"not_for", PATTERN}, {"cause", PLAIN},
                {"verdict", CHOICE, ADV_RELATIONS}, {"disabled_by", PLAIN},
                {"events", CHOICE, "framework_op|runtime_call|kernel", .is_required = true},
                {"name", PATTERN, .is_required = true}, {"evidence", WORDS},
                {"advice", WORDS, .is_required = true}, {"collect", WORDS}, SETTINGS)},
    [ADV_VARIABLES] = {"variables", FIELDS({"listed_when", PATTERN, .is_required = true},
                                           {"severity", CHOICE, ADV_PRIORITIES}, {"effect", WORDS},
                                           {"advice", WORDS, .is_required = true})},
    [ADV_APIS] = {"apis", FIELDS({"sequence", SEQUENCE, .is_required = true},
                                 {"since", CHOICE, ADV_CANN_VERSIONS})},
    [ADV_FUSIONS] = {"fusions", FIELDS({"chain", CHAIN, .is_required = true}, {"producers", NUMBER},
                                       {"shortcut_to", NUMBER})},
    [ADV_HINTS] = {"aicpu_hints",
                   FIELDS({"op_type", PATTERN, .is_required = true}, {"versions", PATTERN},
                          {"inputs", PLAIN}, {"outputs", PLAIN}, {"advice", WORDS})},
    [ADV_REPORT] = {"report", FIELDS(SETTINGS)},
};

/* What a check that the user adds may set and say. */
static const char added_limits[] = "least_count|least_total_us|least_each_us";
static const char added_blanks[] = "{name} {count} {time}";

struct reader {
    struct ca_arena *arena;
    struct adv_rules *rules;
    struct ca_error *err;
    bool is_built_in;
    struct adv_rule *rule;
};

/* A string, or a list of strings as lines; NULL for anything else. */
static const char *lines_of(struct reader *reader, const cJSON *value)
{
    struct ca_buffer lines = {.arena = reader->arena};
    if (!cJSON_IsArray(value))
        return cJSON_IsString(value) ? ca_copy_string(reader->arena, value->valuestring) : NULL;
    for (const cJSON *line = value->child; line; line = line->next) {
        if (!cJSON_IsString(line))
            return NULL;
        ca_put_item(&lines, "\n", line->valuestring);
    }
    return ca_buffer_text(&lines);
}

static bool has_blank(const char *words, struct ca_text wanted)
{
    for (struct ca_text rest = ca_text_of(words), before, name, form;
         adv_next_blank(&rest, &before, &name, &form);)
        if (name.len == wanted.len && memcmp(name.ptr, wanted.ptr, name.len) == 0)
            return true;
    return false;
}

static bool check_blanks(struct reader *reader, const char *words, const char *before_words)
{
    const char *known = reader->rule->is_built_in ? ca_or(before_words, "") : added_blanks;
    for (struct ca_text rest = ca_text_of(words), before, name, form;
         !reader->is_built_in && adv_next_blank(&rest, &before, &name, &form);) {
        const char *blank = ca_text_copy(reader->arena, name);
        if (!has_blank(known, name) && !CA_KNOWN(adv_limit(reader->rule, blank)))
            return ca_fail(reader->err, "nothing fills in {%s}", blank);
    }
    return true;
}

/* Words in one language only replace that language, but serve both where there were none. */
static bool read_words(struct reader *reader, struct adv_entry *entry, const cJSON *value)
{
    const char *before = entry->text;
    bool has_languages = cJSON_IsObject(value) && value->child;
    for (const cJSON *version = has_languages ? value->child : value; version;
         version = has_languages ? version->next : NULL) {
        const char *words = lines_of(reader, version);
        if (has_languages && adv_choice("en|cn", version->string) < 0)
            return ca_fail(reader->err, "the languages are en and cn, not \"%s\"", version->string);
        if (!words)
            return ca_fail(reader->err, "it must be a string or a list of strings");
        if (has_languages && entry->text &&
            adv_choice(reader->rules->language, version->string) < 0)
            continue;
        if (!check_blanks(reader, words, before))
            return false;
        entry->text = words;
    }
    return true;
}

static bool add_pattern(struct reader *reader, struct adv_entry *entry, const char *source)
{
    const struct ca_pattern *pattern = ca_pattern_compile(reader->arena, source, reader->err);
    CA_PUSH(reader->arena, &entry->patterns, pattern);
    return pattern != NULL;
}

/* A sequence is matched against "<a><b>...": each <...> in it takes one whole name. */
static bool add_sequence(struct reader *reader, struct adv_entry *entry)
{
    struct ca_buffer source = {.arena = reader->arena};
    for (const char *at = entry->text; *at; at++) {
        if (*at == '<' || *at == '>')
            ca_put(&source, *at == '<' ? "(?:<(?:" : ")>)");
        else if (*at == '.' && (at == entry->text || at[-1] != '\\'))
            ca_put(&source, "[^<>]");
        else
            ca_put_char(&source, *at);
    }
    if (!strchr(entry->text, '<'))
        return ca_fail(reader->err, "each operator must stand in <>, as in <add><mul>");
    return add_pattern(reader, entry, ca_buffer_text(&source));
}

static bool add_chain(struct reader *reader, struct adv_entry *entry)
{
    for (struct ca_text rest = ca_text_of(entry->text), link; ca_split(&rest, '>', &link);) {
        link = ca_trim(link);
        if (!link.len)
            return ca_fail(reader->err, "an operator type is missing");
        if (!add_pattern(reader, entry,
                         ca_format(reader->arena, "(?i)^(?:%.*s)$", (int)link.len, link.ptr)))
            return false;
    }
    return entry->patterns.count || ca_fail(reader->err, "it is empty");
}

static bool read_value(struct reader *reader, const struct field *field, struct adv_entry *entry,
                       const cJSON *value)
{
    if (field->type == WORDS)
        return read_words(reader, entry, value);
    if (field->type == FLAG) {
        entry->number = cJSON_IsTrue(value);
        return cJSON_IsBool(value) || ca_fail(reader->err, "it must be true or false");
    }
    if (field->type == NUMBER) {
        entry->number = value->valuedouble;
        return (cJSON_IsNumber(value) && entry->number >= 0 && isfinite(entry->number)) ||
               ca_fail(reader->err, "it must be a number, 0 or more");
    }
    if (!cJSON_IsString(value))
        return ca_fail(reader->err, "it must be a string");
    entry->text = lines_of(reader, value);
    entry->patterns.count = 0;
    switch (field->type) {
    case CHOICE:
        return adv_choice(field->choices, entry->text) >= 0 ||
               ca_fail(reader->err, "it takes %s, not \"%s\"", field->choices, entry->text);
    case PATTERN:
        return add_pattern(reader, entry, entry->text);
    case SEQUENCE:
        return add_sequence(reader, entry);
    case CHAIN:
        return add_chain(reader, entry);
    default:
        return true;
    }
}

static bool refuse_member(struct reader *reader, const struct field *group, const char *key)
{
    struct ca_buffer known = {.arena = reader->arena};
    CA_FOR (entry, &reader->rule->entries)
        if (entry->group == group->name)
            ca_put_item(&known, "|", entry->key);
    if (!reader->rule->is_built_in) {
        known.len = 0;
        ca_put(&known, group->type == NUMBER ? added_limits : "");
    }
    return ca_fail(reader->err, "its %s have no \"%s\"; they are: %s", group->name, key,
                   known.len ? ca_buffer_text(&known) : "none");
}

static bool read_setting(struct reader *reader, const struct field *field, const cJSON *value)
{
    struct adv_rule *rule = reader->rule;
    struct adv_entry *entry = adv_entry(rule, value->string);
    bool may_add = reader->is_built_in || (!rule->is_built_in && field->type == NUMBER &&
                                           adv_choice(added_limits, value->string) >= 0);
    if (field->is_group && (entry ? entry->group != field->name : !may_add))
        return refuse_member(reader, field, value->string);
    if (!entry) {
        CA_PUSH(reader->arena, &rule->entries,
                (struct adv_entry){field->name, ca_copy_string(reader->arena, value->string),
                                   .number = CA_NULL_REAL});
        entry = &rule->entries.items[rule->entries.count - 1];
    }
    return read_value(reader, field, entry, value) || ca_context(reader->err, "%s", value->string);
}

static bool read_field(struct reader *reader, const struct field *fields, const cJSON *value)
{
    struct ca_buffer names = {.arena = reader->arena};
    const struct field *field = fields;
    for (; field->name && !ca_same_text(field->name, value->string); field++)
        ca_put_item(&names, "|", field->name);
    if (!field->name)
        return ca_fail(reader->err, "there is no setting \"%s\"; they are: %s", value->string,
                       ca_buffer_text(&names));
    /* A view has the advice of diagnose, which the user's may replace. */
    if (field->is_required && field->type != WORDS && reader->rule->is_built_in &&
        !reader->is_built_in && !adv_entry(reader->rule, field->name))
        return ca_fail(reader->err, "this rule does not use \"%s\"", field->name);
    if (!field->is_group)
        return read_setting(reader, field, value);
    if (!cJSON_IsObject(value))
        return ca_fail(reader->err, "%s must be an object", field->name);
    for (const cJSON *member = value->child; member; member = member->next)
        if (!read_setting(reader, field, member))
            return false;
    return true;
}

static bool read_rule(struct reader *reader, enum adv_section section, const cJSON *object)
{
    adv_rule_list *list = &reader->rules->sections[section];
    const struct field *fields = sections[section].fields;
    if (!cJSON_IsObject(object))
        return ca_fail(reader->err, "it must be an object");
    reader->rule = adv_find_rule(reader->rules, section, object->string);
    if (!reader->rule) {
        CA_PUSH(
            reader->arena, list,
            (struct adv_rule){ca_copy_string(reader->arena, object->string), reader->is_built_in});
        reader->rule = &list->items[list->count - 1];
    }
    for (const struct field *field = fields; !reader->rule->is_built_in && field->name; field++)
        if (field->is_required && !cJSON_GetObjectItemCaseSensitive(object, field->name))
            return ca_fail(reader->err,
                           "no built-in rule has this name, and a new one needs \"%s\"",
                           field->name);
    for (const cJSON *value = object->child; value; value = value->next)
        if (!read_field(reader, fields, value))
            return false;
    return true;
}

static bool read_section(struct reader *reader, const cJSON *object)
{
    enum adv_section section = 0;
    while (section < ADV_SECTION_COUNT && !ca_same_text(sections[section].name, object->string))
        section++;
    if (section == ADV_SECTION_COUNT)
        return ca_fail(reader->err,
                       "there is no section \"%s\"; they are: "
                       "checks|variables|apis|fusions|aicpu_hints|report",
                       object->string);
    if (!cJSON_IsObject(object))
        return ca_fail(reader->err, "%s must be an object", object->string);
    if (section == ADV_REPORT) /* a single rule */
        return read_rule(reader, section, object) || ca_context(reader->err, "report");
    for (const cJSON *rule = object->child; rule; rule = rule->next)
        if (!read_rule(reader, section, rule))
            return ca_context(reader->err, "rule \"%s\" of %s", rule->string, object->string);
    return true;
}

static bool read_file(struct reader *reader, const char *path, struct ca_text text)
{
    const char *end = text.ptr;
    cJSON *root = cJSON_ParseWithOpts(text.ptr, &end, true);
    size_t line = 1;
    for (const char *at = text.ptr; !root && at < end; at++)
        line += *at == '\n';
    bool ok = root ? cJSON_IsObject(root) || ca_fail(reader->err, "it must hold a JSON object")
                   : ca_fail(reader->err, "line %zu is not valid JSON", line);
    for (const cJSON *section = ok ? root->child : NULL; ok && section; section = section->next)
        ok = read_section(reader, section);
    cJSON_Delete(root);
    return ok || ca_context(reader->err, "%s", path);
}

bool adv_load_rules(struct ca_arena *arena, struct adv_rules *rules, const char *path,
                    struct ca_error *err)
{
    /* The order of the checks in these files is their order in the reports. */
    static const char *const names[] = {"report",   "overview", "communication", "computation",
                                        "schedule", "apis",     "fusions"};
    struct reader reader = {arena, rules, err, .is_built_in = true};
    for (size_t i = 0; i < CA_COUNT(names); i++) {
        const char *resource = ca_format(arena, "recipes/advisor/rules/%s.json", names[i]);
        if (!read_file(&reader, resource, ca_resource(resource)))
            return false;
    }
    struct ca_text text;
    reader.is_built_in = false;
    if (path && !ca_read_text_file(arena, path, &text, err))
        return ca_context(err, "%s", path);
    return !path || read_file(&reader, path, text);
}
