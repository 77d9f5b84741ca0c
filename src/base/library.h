/* Shared libraries, which the static build cannot load. */
#ifndef CA_BASE_LIBRARY_H
#define CA_BASE_LIBRARY_H

#include <clusteran/error.h>

/* A handle for dlsym(), never closed; NULL on failure. */
void *ca_open_library(const char *path, struct ca_error *err);

#endif
