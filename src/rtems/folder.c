#include "rtems/folder.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "base/file.h"

static bool is_ours(const char *name, const char *suffix)
{
    if (strncmp(name, "stream_", strlen("stream_")) != 0)
        return !*suffix && strcmp(name, "metadata") == 0;
    const char *number = name + strlen("stream_");
    size_t digits = strspn(number, "0123456789");
    return digits && strcmp(number + digits, suffix) == 0;
}

// Finds a trace's files in one folder, and removes them or else refuses the first.
static struct sxt_error *sweep(const char *folder, const char *suffix, bool remove)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return errno == ENOENT || (errno == ENOTDIR && *suffix) ? NULL
                                                                : sxt_fail_errno(folder, "open the folder");
    struct sxt_error *err = NULL;
    for (const struct dirent *entry; !err && (entry = readdir(listing));) {
        if (!is_ours(entry->d_name, suffix))
            continue;
        if (!remove)
            err = sxt_error_hint(sxt_fail(SXT_E_IO, "the folder %s holds a trace already", folder),
                                 "choose another with -o DIR, or replace the trace with --force");
        else if (unlinkat(dirfd(listing), entry->d_name, 0) != 0)
            err = sxt_fail_errno(folder, "remove the old trace");
    }
    closedir(listing);
    return err;
}

struct sxt_error *sxt_rtems_folder_check(const char *folder, bool replace)
{
    return replace ? NULL : sweep(folder, "", false);
}

struct sxt_error *sxt_rtems_folder_prepare(const char *folder, bool replace)
{
    SXT_TRY(sxt_make_folders(folder));
    SXT_TRY(sweep(folder, "", replace));
    SXT_AUTO(sxt_text) struct sxt_text index = {0};
    sxt_text_printf(&index, "%s/index", folder);
    SXT_TRY(sxt_text_error(&index));
    return sweep(sxt_text_string(&index), ".idx", replace);
}
