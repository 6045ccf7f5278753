#include "base/loader.h"

#include <dlfcn.h>
#include <string.h>

static struct sxt_error *cannot_load(const struct sxt_library *library)
{
    return sxt_error_hint(sxt_fail(SXT_E_IO, "cannot load %s: %s", library->title, dlerror()),
                          "install it; on Debian and Ubuntu the package is %s", library->package);
}

struct sxt_error *sxt_library_load(const struct sxt_library *library, const struct sxt_import *imports,
                                   size_t count)
{
    void *handle = NULL;
    for (const char *const *file = library->files; *file && !handle; file++)
        handle = dlopen(*file, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!handle)
        return cannot_load(library);
    struct sxt_error *err = NULL;
    for (size_t i = 0; i < count && !err; i++) {
        void *address = dlsym(handle, imports[i].symbol);
        memcpy(imports[i].function, (const void *)&address, sizeof(address));
        err = address ? NULL : cannot_load(library);
    }
    dlclose(handle);
    return err;
}
