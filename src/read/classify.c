#include "read/classify.h"

#include "base/arena.h"
#include "base/log.h"

#include <internal/files.h>
#include <internal/pattern.h>

#include <pthread.h>
#include <strings.h>

struct ca_kernel_rule {
    enum ca_kernel_kind kind;
    const struct ca_pattern *pattern;
};

static bool add_rule(struct ca_arena *arena, const char *line, struct ca_kernel_rules *rules,
                     struct ca_error *err)
{
    size_t kind_len = strcspn(line, " \t");
    const char *source = line + kind_len + strspn(line + kind_len, " \t");
    for (enum ca_kernel_kind kind = 0; ca_kernel_kind_labels[kind] && *source; kind++) {
        const char *label = ca_kernel_kind_labels[kind];
        if (kind_len != strlen(label) || strncasecmp(line, label, kind_len) != 0)
            continue;
        const struct ca_pattern *pattern = ca_pattern_compile(arena, source, err);
        if (pattern)
            CA_PUSH(arena, &rules->list, (struct ca_kernel_rule){kind, pattern});
        return pattern != NULL;
    }
    return ca_fail(
        err, "a rule is compute, communication or memory, then a pattern; found \"%.60s\"", line);
}

static bool add_rules(struct ca_arena *arena, struct ca_text text, struct ca_kernel_rules *rules,
                      struct ca_error *err)
{
    char line_end = memchr(text.ptr, '\n', text.len) ? '\n' : '\r';
    struct ca_text line;
    for (size_t number = 1; ca_split(&text, line_end, &line); number++) {
        line = ca_trim(line);
        if (line.len && line.ptr[0] != '#' &&
            !add_rule(arena, ca_text_copy(arena, line), rules, err))
            return ca_context(err, "line %zu", number);
    }
    return true;
}

bool ca_load_kernel_rules(struct ca_arena *arena, const char *user_file,
                          struct ca_kernel_rules *rules, struct ca_error *err)
{
    *rules = (struct ca_kernel_rules){0};
    struct ca_text text;
    if (user_file &&
        (!ca_read_text_file(arena, user_file, &text, err) || !add_rules(arena, text, rules, err)))
        return ca_context(err, "%s", user_file);
    return true;
}

static struct ca_kernel_rules built_in;

static void load_built_in(void)
{
    static struct ca_arena for_good;
    struct ca_error err;
    if (!add_rules(&for_good, ca_resource("src/read/kernel_rules.txt"), &built_in, &err))
        ca_bug("kernel_rules.txt: %s", err.text);
}

void ca_prepare_kernel_rules(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_built_in);
}

static const struct ca_kernel_rule *first_match(const struct ca_kernel_rules *rules,
                                                const char *name)
{
    struct ca_text text = ca_text_of(name);
    CA_FOR (rule, &rules->list)
        if (ca_pattern_matches(rule->pattern, text))
            return rule;
    return NULL;
}

enum ca_kernel_kind ca_classify_kernel(const struct ca_kernel_rules *rules, const char *name,
                                       const char *function, enum ca_kernel_kind otherwise)
{
    const struct ca_kernel_rule *rule = first_match(rules, name);
    if (!rule && function) {
        ca_prepare_kernel_rules();
        rule = first_match(&built_in, function);
    }
    return rule ? rule->kind : otherwise;
}
