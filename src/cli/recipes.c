/* clusteran recipes [NAME]: lists the recipes, or describes one. */
#include "base/log.h"
#include "cli/command.h"
#include "cli/recipe_facts.h"
#include "engine/registry.h"
#include "schema/table.h"

static const struct ca_option options[] = {
    {"markdown", CA_SWITCH, "Print the manual's page on all of them"},
    {0},
};

static void describe(struct ca_buffer *out, const struct ca_recipe *recipe)
{
    struct ca_recipe_facts facts = ca_facts_of(out->arena, recipe);
    ca_printf(out, "%s: %s\n", recipe->name, recipe->summary);
    if (recipe->alias)
        ca_printf(out, "Also called %s.\n", recipe->alias);
    if (recipe->doc)
        ca_printf(out, "\n%s\n", recipe->doc);
    ca_put(out, recipe->options ? "\nOptions:\n" : "");
    for (const struct ca_option *option = recipe->options; option && option->name; option++)
        ca_put_option_help(out, option);
    ca_put(out, facts.reads.count ? "\nReads:\n" : "");
    CA_FOR (read, &facts.reads)
        ca_put_help_entry(
            out,
            ca_format(out->arena, "%s%s", read->table->id, read->optional ? " (if there)" : ""),
            read->table->doc);
    CA_FOR (table, &facts.writes) {
        ca_printf(out, "\nTable %s: %s\n", ca_table_name(*table), (*table)->doc);
        for (const struct ca_column *column = (*table)->columns;
             column < (*table)->columns + (*table)->column_count; column++)
            if (ca_column_in_db(column))
                ca_put_help_entry(out, ca_column_name(column),
                                  ca_column_meaning(out->arena, column));
    }
}

static int run(struct ca_session *session)
{
    struct ca_buffer out = {.arena = session->arena};
    if (ca_arg(&session->args, "markdown")) {
        ca_put_recipes_page(&out, &session->recipes);
    } else if (session->args.words.count) {
        const char *name = session->args.words.items[0];
        const struct ca_recipe *recipe = ca_find_recipe(&session->recipes, name);
        if (!recipe) {
            ca_explain_unknown_mode(session, name);
            return CA_EXIT_USAGE;
        }
        describe(&out, recipe);
    } else {
        CA_FOR (recipe, &session->recipes)
            if (!(*recipe)->hidden)
                ca_put_help_entry(&out, (*recipe)->name, (*recipe)->summary);
    }
    out.len--; /* the last line feed */
    ca_print_line(stdout, ca_buffer_text(&out));
    return CA_EXIT_OK;
}

const struct ca_command ca_recipes_command = {
    .name = "recipes",
    .summary = "List the modes, or one mode's options, needs and tables",
    .usage = "[NAME]",
    .options = CA_OPTION_GROUPS(options, ca_plugin_options),
    .most_words = 1,
    .run = run,
};
