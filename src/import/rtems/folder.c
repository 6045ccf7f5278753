#include "import/rtems/folder.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/file.h"
#include "ctf/origin.h"

static bool is_needed(const char *name, const char *suffix)
{
    if (strncmp(name, "stream_", strlen("stream_")) != 0)
        return !*suffix && strcmp(name, "metadata") == 0;
    const char *number = name + strlen("stream_");
    size_t digits = strspn(number, "0123456789");
    return digits && strcmp(number + digits, suffix) == 0;
}

// What makes way for the new trace.
struct old_trace {
    const char *folder;
    bool replace;
    SXT_ARRAY(const char *) files;
    struct sxt_arena arena;
};

static void old_trace_cleanup(struct old_trace *old)
{
    free(old->files.items);
    sxt_arena_deinit(&old->arena);
}

static struct sxt_error *look_at(struct old_trace *old, const char *path, bool needed)
{
    bool ours = sxt_ctf_origin(path) == SXT_ORIGIN_OURS;
    if (needed && !ours)
        return sxt_error_hint(
            sxt_fail(SXT_E_IO, "%s is in the way, and Sextant did not write it", path),
            "choose another folder with -o DIR; --force only replaces Sextant's own traces");
    if (ours && !old->replace)
        return sxt_error_hint(sxt_fail(SXT_E_IO, "the folder %s holds a trace already", old->folder),
                              "choose another with -o DIR, or replace the trace with --force");
    return ours ? SXT_PUSH(&old->files, path) : NULL;
}

static struct sxt_error *list(struct old_trace *old, const char *folder, const char *suffix)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return errno == ENOENT || (errno == ENOTDIR && *suffix) ? NULL
                                                                : sxt_fail_errno(folder, "open the folder");
    struct sxt_error *err = NULL;
    for (const struct dirent *entry; !err && (entry = readdir(listing));) {
        const char *path = sxt_arena_printf(&old->arena, "%s/%s", folder, entry->d_name);
        err = path ? look_at(old, path, is_needed(entry->d_name, suffix)) : sxt_no_memory();
    }
    closedir(listing);
    return err;
}

static struct sxt_error *find(struct old_trace *old)
{
    const char *index = sxt_arena_printf(&old->arena, "%s/index", old->folder);
    SXT_TRY(index ? list(old, old->folder, "") : sxt_no_memory());
    return list(old, index, ".idx");
}

struct sxt_error *sxt_rtems_folder_check(const char *folder, bool replace)
{
    SXT_AUTO(old_trace) struct old_trace old = {.folder = folder, .replace = replace};
    return find(&old);
}

struct sxt_error *sxt_rtems_folder_prepare(const char *folder, mode_t withheld, bool replace)
{
    SXT_TRY(sxt_make_folders(folder, withheld));
    SXT_AUTO(old_trace) struct old_trace old = {.folder = folder, .replace = replace};
    SXT_TRY(find(&old));
    for (size_t i = 0; i < old.files.count; i++) {
        if (unlink(old.files.items[i]) != 0)
            return sxt_fail_errno(folder, "remove the old trace");
    }
    return NULL;
}
