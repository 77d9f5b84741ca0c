/* `clusteran load`: stores the unified schema as cluster_trace.db. */
#ifndef CA_ENGINE_LOAD_COMMAND_H
#define CA_ENGINE_LOAD_COMMAND_H

#include "engine/request.h"

/* Uses the request's input, resources, output directory and `quiet`. */
CA_MUST_USE bool ca_store_input(const struct ca_request *request, struct ca_error *err);

#endif
