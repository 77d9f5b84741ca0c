/* Fills the model's tables of one rank from its events. */
#ifndef CA_MODEL_RANK_H
#define CA_MODEL_RANK_H

#include "read/issues.h"
#include "schema/schema.h"

#include <stdatomic.h>

/* The needs with each of the model's tables replaced by the events that it is made from. */
struct ca_needs ca_needs_behind_model(const struct ca_needs *needs);
/* For a spare thread: readies the rules that ca_model_rank() will use, until it is stopped. */
void ca_prepare_model(const struct ca_needs *needs, const atomic_bool *is_stopped);

struct ca_revision;

/* Does nothing if none of the model's tables is needed. Doubts about the capture go to `issues`. */
void ca_model_rank(struct ca_rank_data *data, const struct ca_needs *needs,
                   const struct ca_revision *revision, struct ca_issues *issues);

#endif
