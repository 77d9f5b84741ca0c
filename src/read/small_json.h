/* Small JSON documents, through cJSON. Trees live as long as their arena; getters accept NULL. */
#ifndef CA_READ_SMALL_JSON_H
#define CA_READ_SMALL_JSON_H

#include <clusteran/error.h>
#include <clusteran/text.h>

#include <cJSON.h>

const cJSON *ca_parse_tree(struct ca_arena *arena, struct ca_text text, struct ca_error *err);
const cJSON *ca_read_tree(struct ca_arena *arena, const char *path, struct ca_error *err);

const cJSON *ca_tree_get(const cJSON *object, const char *key);
const char *ca_tree_text(const cJSON *object, const char *key);
/* Numbers may be quoted. Anything else is unknown. */
double ca_tree_number(const cJSON *item);
double ca_tree_real(const cJSON *object, const char *key);
int64_t ca_tree_int(const cJSON *object, const char *key);

#endif
