/* Shared libraries, which the static build cannot load. */
#ifndef CA_BASE_LIBRARY_H
#define CA_BASE_LIBRARY_H

#include <clusteran/error.h>
#include <stddef.h>

/* A handle for dlsym(), never closed; NULL on failure. */
void *ca_open_library(const char *path, struct ca_error *err);

/* Where in the program or in a library something lies. */
struct ca_home {
    bool is_known;       /* not for what was made at run time */
    const char *library; /* its path; NULL for the program itself */
    ptrdiff_t offset;
};

struct ca_home ca_home_of(const void *object);

#endif
