#include "cli/recipe_facts.h"

static void add_read(struct ca_arena *arena, struct ca_recipe_facts *facts, struct ca_read read)
{
    CA_FOR (known, &facts->reads) {
        if (known->table == read.table) {
            known->optional &= read.optional;
            return;
        }
    }
    CA_PUSH(arena, &facts->reads, read);
}

static void add_write(struct ca_arena *arena, struct ca_recipe_facts *facts,
                      const struct ca_table *table)
{
    CA_FOR (known, &facts->writes)
        if (*known == table)
            return;
    if (table->doc)
        CA_PUSH(arena, &facts->writes, table);
}

static void gather(struct ca_arena *arena, struct ca_recipe_facts *facts,
                   const struct ca_recipe *recipe, bool is_exported)
{
    for (const struct ca_recipe *const *other = recipe->includes; other && *other; other++)
        gather(arena, facts, *other, is_exported);
    for (const struct ca_stage *stage = recipe->stages;
         stage && (stage->map || stage->reduce || stage->once); stage++)
        for (const struct ca_read *read = stage->reads; read && read->table; read++)
            add_read(arena, facts, *read);
    for (const struct ca_table *const *table = recipe->writes; is_exported && table && *table;
         table++)
        add_write(arena, facts, *table);
    for (const struct ca_recipe *const *other = recipe->needs; other && *other; other++)
        gather(arena, facts, *other, false);
}

struct ca_recipe_facts ca_facts_of(struct ca_arena *arena, const struct ca_recipe *recipe)
{
    struct ca_recipe_facts facts = {0};
    gather(arena, &facts, recipe, true);
    return facts;
}

const char *ca_column_meaning(struct ca_arena *arena, const struct ca_column *column)
{
    return column->unit ? ca_format(arena, "%s (%s)", column->doc, column->unit) : column->doc;
}
