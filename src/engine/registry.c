#include "engine/registry.h"

#include "schema/schema.h"
#include "schema/table.h"

/* The build lists every CA_RECIPE under recipes/. */
#define RECIPE(id) extern const struct ca_recipe id##_recipe;
#include "recipes.inc"
#undef RECIPE

ca_recipe_list ca_built_in_recipes(struct ca_arena *arena)
{
    static const struct ca_recipe *const all[] = {
#define RECIPE(id) &id##_recipe,
#include "recipes.inc"
    };
    ca_recipe_list recipes = {0};
    for (size_t i = 0; i < CA_COUNT(all); i++)
        CA_PUSH(arena, &recipes, all[i]);
    return recipes;
}

const struct ca_recipe *ca_find_recipe(const ca_recipe_list *recipes, const char *name)
{
    CA_FOR (recipe, recipes)
        if (!(*recipe)->hidden &&
            (ca_same_text((*recipe)->name, name) || ca_same_text((*recipe)->alias, name)))
            return *recipe;
    return NULL;
}

static bool check_table(const struct ca_table *table, struct ca_error *err)
{
    struct ca_order order;
    return (ca_parse_order(table, table->key, &order) &&
            ca_parse_order(table, table->order, &order)) ||
           ca_fail(err, "the key or order of its table %s names a column that is not there",
                   table->id);
}

static bool check_stage(const struct ca_stage *stage, struct ca_error *err)
{
    if (!!stage->map + !!stage->reduce + !!stage->once > 1)
        return ca_fail(err, "a stage is one of map, reduce and once");
    if (stage->reduce && (!stage->over || !stage->over->key))
        return ca_fail(err, "a reduce stage needs a table with a key in `over`");
    for (const struct ca_read *read = stage->reads; read && read->table; read++) {
        enum ca_schema_index index = ca_schema_index_of(read->table);
        if (index == CA_SCHEMA_SIZE || !ca_add_needs(&(struct ca_needs){0}, index, read->columns))
            return ca_fail(err, "it reads \"%s\" of %s, which the schema does not have",
                           ca_or(read->columns, ""), read->table->id);
    }
    return !stage->over || check_table(stage->over, err);
}

static bool check_result(const struct ca_table *table, struct ca_error *err)
{
    return (!table->is_consumed ||
            ca_fail(err, "its table %s cannot be both consumed and exported", table->id)) &&
           check_table(table, err);
}

bool ca_check_recipe(const struct ca_recipe *recipe, struct ca_error *err)
{
    bool ok = recipe->summary || ca_fail(err, "it has no summary");
    for (const struct ca_stage *stage = recipe->stages;
         ok && stage && (stage->map || stage->reduce || stage->once); stage++)
        ok = check_stage(stage, err);
    for (const struct ca_table *const *table = recipe->writes; ok && table && *table; table++)
        ok = check_result(*table, err);
    for (const struct ca_chart *chart = recipe->charts; ok && chart && chart->table; chart++)
        ok = check_result(chart->table, err);
    return ok || ca_context(err, "the recipe %s", recipe->name);
}
