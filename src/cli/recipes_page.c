/* docs/recipes.md, from the recipes' declarations. */
#include "cli/recipe_facts.h"
#include "export/export.h"

static const struct format_column {
    const char *title;
    const char *lacks; /* the schema's tables that it can never fill, each between blanks */
} formats[] = {
    {"Ascend db", " "},
    {"Ascend text", " "},
    {"MindSpore, msprof", " framework_op gc allocation "},
    {"msMonitor", " framework_op gc allocation memory_sample frequency counter transfer "
                  "comm_bandwidth comm_link "},
    {"Kineto", " frequency counter kernel_detail transfer comm_bandwidth comm_link "},
    {"nsys", " frequency counter kernel_detail transfer comm_bandwidth comm_link comm_group gc "
             "allocation memory_sample "},
};

static const char *support(struct ca_arena *arena, const struct ca_recipe_facts *facts,
                           const struct format_column *format)
{
    const char *verdict = "yes";
    CA_FOR (read, &facts->reads) {
        if (!ca_contains(format->lacks, ca_format(arena, " %s ", read->table->id)))
            continue;
        if (!read->optional)
            return "no";
        verdict = "partly";
    }
    return verdict;
}

static void put_overview(struct ca_buffer *out, const ca_recipe_list *recipes)
{
    ca_put(out,
           "<!-- Made by `make docs` from the recipes' declarations. -->\n# Recipes\n\n"
           "Run one with `-m NAME`, several in one pass with `-m a,b,c`, or all that the data "
           "allows and that\n"
           "leave it unchanged with `-m full`. `clusteran recipes NAME` prints what is below.\n\n"
           "The table says whether a format can hold the facts that a recipe reads: all of them, "
           "the ones it\n"
           "cannot do without (partly), or not those. Whether a capture does hold them depends on "
           "the profiler's\n"
           "settings; a recipe that cannot run names the missing facts and the setting that "
           "records them.\n\n| Recipe |");
    for (size_t i = 0; i < CA_COUNT(formats); i++)
        ca_printf(out, " %s |", formats[i].title);
    ca_put(out, "\n|---|");
    for (size_t i = 0; i < CA_COUNT(formats); i++)
        ca_put(out, "---|");
    CA_FOR (recipe, recipes) {
        if ((*recipe)->hidden)
            continue;
        struct ca_recipe_facts facts = ca_facts_of(out->arena, *recipe);
        ca_printf(out, "\n| [%s](#%s) |", (*recipe)->name, (*recipe)->name);
        for (size_t i = 0; i < CA_COUNT(formats); i++)
            ca_printf(out, " %s |", support(out->arena, &facts, &formats[i]));
    }
    ca_put_char(out, '\n');
}

static void put_table(struct ca_buffer *out, const struct ca_table *table)
{
    const char *file = table->csv && table->csv[0] ? table->csv : ca_csv_name(out->arena, table);
    ca_printf(out, "\n**%s**", ca_table_name(table));
    if (file)
        ca_printf(out, " (`%s`)", file);
    ca_printf(out, ": %s.\n\n| Column | Meaning |\n|---|---|\n", table->doc);
    for (const struct ca_column *column = table->columns;
         column < table->columns + table->column_count; column++)
        if (ca_column_in_db(column))
            ca_printf(out, "| `%s` | %s |\n", ca_column_name(column),
                      ca_column_meaning(out->arena, column));
}

static void put_options(struct ca_buffer *out, const struct ca_option *options)
{
    ca_put(out, options ? "\n" : "");
    for (const struct ca_option *option = options; option && option->name; option++) {
        ca_printf(out, "- `--%s%s%s`: %s", option->name, option->type == CA_SWITCH ? "" : " ",
                  option->type == CA_SWITCH
                      ? ""
                      : ca_or(option->value_name, ca_or(option->choices, "VALUE")),
                  option->help);
        ca_put(out, option->fallback ? ca_format(out->arena, " (default: %s).\n", option->fallback)
                                     : ".\n");
    }
}

/* A table that several recipes write is described under the first. */
static void put_recipe(struct ca_buffer *out, const struct ca_recipe *recipe,
                       struct ca_map *described)
{
    struct ca_recipe_facts facts = ca_facts_of(out->arena, recipe);
    struct ca_buffer reads = {.arena = out->arena}, known = {.arena = out->arena};
    ca_printf(out, "\n## %s\n\n%s.", recipe->name, recipe->summary);
    if (recipe->alias)
        ca_printf(out, " Also called `%s`.", recipe->alias);
    ca_put(out, recipe->doc ? ca_format(out->arena, "\n\n%s\n", recipe->doc) : "\n");
    put_options(out, recipe->options);
    CA_FOR (read, &facts.reads)
        ca_put_item(
            &reads, ", ",
            ca_format(out->arena, read->optional ? "`%s`" : "`%s` (required)", read->table->id));
    if (reads.len)
        ca_printf(out, "\nReads %s.\n", ca_buffer_text(&reads));
    CA_FOR (table, &facts.writes) {
        const char **owner = ca_map_put(described, CA_KEY(*table));
        if (*owner)
            ca_put_item(&known, ", ",
                        ca_format(out->arena, "[%s](#%s)", ca_table_name(*table), *owner));
        else
            put_table(out, *table);
        *owner = ca_or(*owner, recipe->name);
    }
    if (known.len)
        ca_printf(out, "\nWrites %s.\n", ca_buffer_text(&known));
}

void ca_put_recipes_page(struct ca_buffer *out, const ca_recipe_list *recipes)
{
    struct ca_map described = CA_MAP(out->arena, const char *);
    put_overview(out, recipes);
    CA_FOR (recipe, recipes)
        if (!(*recipe)->hidden)
            put_recipe(out, *recipe, &described);
}
