/* Recipes of the user's own: shared objects and SQL files. */
#ifndef CA_ENGINE_PLUGINS_H
#define CA_ENGINE_PLUGINS_H

#include "engine/request.h"

/* Adds every *.so and *.sql of a directory. They last as long as the arena. */
CA_MUST_USE bool ca_load_plugins(struct ca_arena *arena, const char *directory,
                                 ca_recipe_list *recipes, struct ca_error *err);

/* sql_recipe.c. NULL if the file cannot be read. */
const struct ca_recipe *ca_read_sql_recipe(struct ca_arena *arena, const char *path,
                                           struct ca_error *err);
bool ca_is_sql_recipe(const struct ca_recipe *recipe);

#endif
