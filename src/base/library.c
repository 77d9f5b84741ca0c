#include "base/library.h"

#include <dlfcn.h>

void *ca_open_library(const char *path, struct ca_error *err)
{
#ifdef CA_STATIC
    (void)path;
    ca_set_error(err, "cannot be loaded by the static build of clusteran");
    return NULL;
#else
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        ca_set_error(err, "cannot be loaded: %s", dlerror());
    return library;
#endif
}
