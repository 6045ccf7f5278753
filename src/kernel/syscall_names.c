#include "kernel/syscall_names.h"

#include <errno.h>
#include <fnmatch.h>

#include "base/loader.h"

// In libseccomp's words, which for most machines are the kernel's.
static const char *architecture_of(const char *machine)
{
    static const char *const spellings[][2] = {
        {"i[3-6]86", "x86"},  {"amd64", "x86_64"},   {"aarch64*", "aarch64"},
        {"arm64", "aarch64"}, {"armv[4-8]*", "arm"}, {"sh[34]*", "sh"},
    };
    for (size_t i = 0; i < SXT_COUNT(spellings); i++) {
        if (fnmatch(spellings[i][0], machine, 0) == 0)
            return spellings[i][1];
    }
    return machine;
}

struct sxt_error *sxt_syscall_name(const char *machine, int64_t number, char **ret)
{
    static const struct sxt_library library = {
        {"libseccomp.so.2"}, "libseccomp, which names system calls", "libseccomp2"};
    uint32_t (*find_architecture)(const char *name);
    char *(*name_call)(uint32_t architecture, int number);
    const struct sxt_import imports[] = {{"seccomp_arch_resolve_name", &find_architecture},
                                         {"seccomp_syscall_resolve_num_arch", &name_call}};
    *ret = NULL;
    if (!machine || number < 0 || number > INT32_MAX)
        return NULL;
    SXT_TRY(sxt_library_load(&library, imports, SXT_COUNT(imports)));
    uint32_t architecture = find_architecture(architecture_of(machine));
    if (!architecture) // That would stand for this machine's.
        return NULL;
    errno = 0;
    *ret = name_call(architecture, (int)number);
    return !*ret && errno == ENOMEM ? sxt_no_memory() : NULL;
}
