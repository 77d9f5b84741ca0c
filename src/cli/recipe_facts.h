/* What a recipe reads and writes, with the recipes that it builds on. */
#ifndef CA_CLI_RECIPE_FACTS_H
#define CA_CLI_RECIPE_FACTS_H

#include "cli/args.h"

struct ca_recipe_facts {
    CA_VEC(struct ca_read) reads; /* each table once; optional only if it is so everywhere */
    CA_VEC(const struct ca_table *) writes;
};

struct ca_recipe_facts ca_facts_of(struct ca_arena *arena, const struct ca_recipe *recipe);
/* A result column's meaning, with its unit. */
const char *ca_column_meaning(struct ca_arena *arena, const struct ca_column *column);

/* recipes_page.c: docs/recipes.md. */
void ca_put_recipes_page(struct ca_buffer *out, const ca_recipe_list *recipes);

#endif
