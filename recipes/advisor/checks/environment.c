/* Environment variables that the profiler recorded. */
#include "advisor/check.h"

#include <cJSON.h>

static const char *value_of(struct ca_arena *arena, const cJSON *variable)
{
    if (cJSON_IsNumber(variable))
        return ca_format(arena, "%.15g", variable->valuedouble);
    return cJSON_IsString(variable) ? ca_copy_string(arena, variable->valuestring) : "";
}

static void judge(struct adv_check *check, const cJSON *variables)
{
    struct ca_arena *arena = check->arena;
    struct adv_grid grid = adv_grid(arena, "Environment|Value|Description|Suggestion");
    struct ca_buffer settings = {.arena = arena}, advice = {.arena = arena};
    enum adv_priority severity = adv_severity(check->rule);
    for (const cJSON *variable = variables->child; variable; variable = variable->next) {
        const struct adv_rule *rule =
            adv_find_rule(&check->settings->rules, ADV_VARIABLES, variable->string);
        const char *value = value_of(arena, variable);
        if (!rule || !adv_is_enabled(rule) || !adv_matches(rule, "listed_when", value))
            continue;
        ADV_ROW(&grid, text_cell(rule->id), text_cell(value), text_cell(adv_text(rule, "effect")),
                text_cell(adv_text(rule, "advice")));
        ca_put_item(&settings, CA_T(", "),
                    *value ? ca_format(arena, "%s=%s", rule->id, value)
                           : ADV_WORDS(check, "unset", {"name", rule->id}));
        ca_put_item(&advice, "\n", adv_text(rule, "advice"));
        severity = CA_MAX(severity, adv_severity(rule));
    }
    if (settings.len)
        ADV_REPORT(check, .variant = ca_buffer_text(&settings),
                   .evidence =
                       ADV_WORDS(check, "evidence", {"settings", ca_buffer_text(&settings)}),
                   .advice = ca_buffer_text(&advice), .grid = &grid, .severity = &severity);
}

void adv_check_environment(struct adv_check *check)
{
    cJSON *variables = cJSON_Parse(ca_or(ca_metadata(check->rank, "ENV_VARIABLES"), ""));
    if (variables && cJSON_IsObject(variables) && variables->child)
        judge(check, variables);
    else
        adv_skip(check, "collect");
    cJSON_Delete(variables);
}
