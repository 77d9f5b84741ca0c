/* clusteran recipes [NAME]: lists the recipes, or describes one. */
#include "base/log.h"
#include "cli/command.h"
#include "engine/registry.h"
#include "schema/table.h"

static void put_reads(struct ca_buffer *out, const struct ca_recipe *recipe, struct ca_map *seen)
{
    for (const struct ca_stage *stage = recipe->stages;
         stage && (stage->map || stage->reduce || stage->once); stage++) {
        for (const struct ca_read *read = stage->reads; read && read->table; read++) {
            ca_map_put(seen, CA_KEY(read->table));
            if (seen->added)
                ca_put_help_entry(out,
                                  ca_format(out->arena, "%s%s", read->table->id,
                                            read->optional ? " (if there)" : ""),
                                  read->table->doc);
        }
    }
    for (const struct ca_recipe *const *other = recipe->includes; other && *other; other++)
        put_reads(out, *other, seen);
    for (const struct ca_recipe *const *other = recipe->needs; other && *other; other++)
        put_reads(out, *other, seen);
}

static void put_table(struct ca_buffer *out, const struct ca_table *table)
{
    ca_printf(out, "\nTable %s: %s\n", ca_table_name(table), ca_or(table->doc, ""));
    for (size_t i = 0; i < table->column_count; i++) {
        const struct ca_column *column = &table->columns[i];
        if (ca_column_in_db(column))
            ca_put_help_entry(out, ca_column_name(column),
                              column->unit
                                  ? ca_format(out->arena, "%s (%s)", column->doc, column->unit)
                                  : column->doc);
    }
}

static void put_tables(struct ca_buffer *out, const struct ca_recipe *recipe, struct ca_map *seen)
{
    for (const struct ca_recipe *const *other = recipe->includes; other && *other; other++)
        put_tables(out, *other, seen);
    for (const struct ca_table *const *table = recipe->writes; table && *table; table++) {
        ca_map_put(seen, CA_KEY(*table));
        if (seen->added && (*table)->doc)
            put_table(out, *table);
    }
}

static void describe(struct ca_buffer *out, const struct ca_recipe *recipe)
{
    struct ca_map seen = CA_MAP(out->arena, bool);
    ca_printf(out, "%s: %s\n", recipe->name, recipe->summary);
    if (recipe->alias)
        ca_printf(out, "Also called %s.\n", recipe->alias);
    if (recipe->doc)
        ca_printf(out, "\n%s\n", recipe->doc);
    ca_put(out, recipe->options ? "\nOptions:\n" : "");
    for (const struct ca_option *option = recipe->options; option && option->name; option++)
        ca_put_option_help(out, option);
    ca_put(out, "\nReads:\n");
    put_reads(out, recipe, &seen);
    put_tables(out, recipe, &seen);
}

static int run(struct ca_session *session)
{
    struct ca_buffer out = {.arena = session->arena};
    if (session->args.words.count) {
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
    .most_words = 1,
    .run = run,
};
