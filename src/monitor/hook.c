#include "monitor/hook.h"

#include "base/log.h"

#define SET(hook, name, format, value)                                                             \
    CA_PUSH(&(hook)->arena, &(hook)->variables,                                                    \
            ca_format(&(hook)->arena, "CLUSTERAN_" name "=" format, value))

/* Names come from the job, so they travel in the environment, where no shell reads them as code. */
static void make_due(struct ca_hook *hook, struct ca_window *window, const struct ca_blame *blame)
{
    const struct ca_operator_window *worst = blame->worst;
    ca_arena_reset(&hook->arena);
    hook->variables = (ca_str_vec){0};
    hook->due_since = window->number * window->width;
    SET(hook, "CAUSE", "%s", blame->cause);
    SET(hook, "RANKS", "%s",
        ca_join_ranks(&hook->arena, blame->ranks.items, blame->ranks.count, ","));
    SET(hook, "MESSAGE", "%s", blame->sentence);
    SET(hook, "RANK", "%d", worst->rank);
    SET(hook, "DEVICE", "%d", CA_KNOWN(worst->device) ? worst->device : -1);
    SET(hook, "KIND", "%s", ca_kind_title(worst->kind));
    SET(hook, "OPERATOR", "%.4096s", worst->name);
    SET(hook, "RATIO", "%.3f", worst->ratio);
    SET(hook, "WINDOW_START_NS", "%lld", (long long)hook->due_since);
    SET(hook, "INCIDENT", "%lld", (long long)hook->incidents);
    SET(hook, "DIRECTORY", "%s", hook->directory);
    CA_PUSH(&hook->arena, &hook->variables, NULL);
}

void ca_hook_observe(struct ca_hook *hook, struct ca_window *window, const struct ca_blame *blame)
{
    bool begins = blame->worst && !hook->in_incident;
    hook->incidents += begins;
    hook->in_incident = blame->worst != NULL;
    if (!hook->in_incident && hook->variables.count) {
        ca_log(CA_LOG_NOTE, "that slow-down is already over, so the command is not run for it");
        hook->variables.count = 0;
    }
    if (!begins || !hook->command)
        return;
    if (hook->runs >= hook->most_runs)
        ca_log(CA_LOG_NOTE, "the command is not run: it has reached --max_runs");
    else if (hook->runs && window->number * window->width - hook->last_run < hook->cooldown)
        ca_log(CA_LOG_NOTE, "the command is not run: its --cooldown is not over");
    else
        make_due(hook, window, blame);
}

static bool is_running(struct ca_hook *hook)
{
    struct ca_error failure;
    if (!hook->child || !ca_has_ended(hook->child, &failure))
        return hook->child != 0;
    if (failure.text[0])
        ca_log(CA_LOG_WARNING, "%s %s", hook->command[0], failure.text);
    hook->child = 0;
    return false;
}

void ca_hook_poll(struct ca_hook *hook)
{
    struct ca_error err;
    if (is_running(hook) || !hook->variables.count)
        return;
    hook->runs++;
    hook->last_run = hook->due_since;
    ca_log(CA_LOG_NOTE, "running %s", hook->command[0]);
    if (!ca_start_command(&hook->arena, hook->command, hook->variables.items, &hook->child, &err)) {
        ca_log(CA_LOG_WARNING, "%s", err.text);
        hook->child = 0;
    }
    hook->variables.count = 0;
}

void ca_hook_wait(struct ca_hook *hook)
{
    while (is_running(hook)) {
        ca_sleep_until(ca_steady_clock() + CA_SECOND);
        if (ca_was_told_to_stop()) {
            ca_pass_stop_signal(hook->child);
            hook->was_interrupted = true;
        }
    }
}
