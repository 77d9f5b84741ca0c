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

struct ca_home ca_home_of(const void *object)
{
    static const char in_the_program;
    Dl_info program, home;
    if (!dladdr(&in_the_program, &program) || !dladdr(object, &home))
        return (struct ca_home){0};
    return (struct ca_home){true, home.dli_fbase == program.dli_fbase ? NULL : home.dli_fname,
                            (const char *)object - (const char *)home.dli_fbase};
}
