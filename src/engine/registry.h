/* The recipes that exist. */
#ifndef CA_ENGINE_REGISTRY_H
#define CA_ENGINE_REGISTRY_H

#include "engine/request.h"

/* Hidden ones included, sorted by name. */
ca_recipe_list ca_built_in_recipes(struct ca_arena *arena);
/* By name or alias; NULL if there is none, or it is hidden. */
const struct ca_recipe *ca_find_recipe(const ca_recipe_list *recipes, const char *name);
/* Whether every table and column that a recipe names exists. */
CA_MUST_USE bool ca_check_recipe(const struct ca_recipe *recipe, struct ca_error *err);

#endif
