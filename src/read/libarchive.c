#include "read/libarchive.h"

#include "base/library.h"

#include <dlfcn.h>

#ifdef CA_STATIC

#define LINK(name) library->name = archive_##name;

bool ca_load_libarchive(struct ca_libarchive *library, struct ca_error *err)
{
    (void)err;
    CA_LIBARCHIVE_FUNCTIONS(LINK)
    return true;
}

#else

#define SONAME "libarchive.so.13" /* of every release since 3.1 */
#define LOOK_UP(name) *(void **)&library->name = dlsym(handle, "archive_" #name);

bool ca_load_libarchive(struct ca_libarchive *library, struct ca_error *err)
{
    void *handle = ca_open_library(SONAME, err);
    if (!handle)
        return ca_context(err, "reading an archive needs libarchive");
    CA_LIBARCHIVE_FUNCTIONS(LOOK_UP)
    return true;
}

#endif
