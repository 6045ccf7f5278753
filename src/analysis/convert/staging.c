#include "analysis/convert/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool lies_in(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

// Whether the first `length` bytes of `path`, and then `suffix`, are a trace's folder.
static bool has_metadata(const char *path, size_t length, const char *suffix)
{
    char name[PATH_MAX];
    struct stat status;
    return snprintf(name, sizeof(name), "%.*s%s/metadata", (int)length, path, suffix) < PATH_MAX &&
           stat(name, &status) == 0 && S_ISREG(status.st_mode);
}

static struct sxt_error *inside_a_trace(const struct sxt_staging *staging)
{
    return sxt_error_hint(sxt_fail(SXT_E_USAGE, "%s is inside a trace's folder", staging->shown),
                          "give --output a place outside it");
}

// `input` is a trace's folder or file. One in an archive has no real path, and the archive stands for it.
static struct sxt_error *check_apart(const struct sxt_staging *staging, const char *input, bool is_folder)
{
    char real[PATH_MAX];
    SXT_AUTO_FREE char *path = strdup(input);
    if (!path)
        return sxt_no_memory();
    while (!realpath(path, real)) {
        char *slash = strrchr(path, '/');
        if (!slash)
            return NULL;
        *slash = '\0';
        is_folder = false;
    }
    if (lies_in(real, staging->target))
        return sxt_fail(SXT_E_USAGE, "%s holds a trace that is being read", staging->shown);
    return is_folder && lies_in(staging->target, real) ? inside_a_trace(staging) : NULL;
}

static struct sxt_error *check_inputs(const struct sxt_staging *staging, const struct sxt_set *set)
{
    for (size_t i = 0; i < set->trace_count; i++) {
        SXT_TRY(check_apart(staging, set->traces[i].path, true));
        SXT_TRY(check_apart(staging, set->traces[i].metadata, false));
    }
    for (size_t i = 0; i < set->stream_count; i++) {
        for (size_t j = 0; j < set->streams[i].files.count; j++)
            SXT_TRY(check_apart(staging, set->streams[i].files.items[j], false));
    }
    return NULL;
}

static bool belongs_to_a_trace(const FTSENT *file)
{
    size_t folder = (size_t)(file->fts_pathlen - file->fts_namelen - 1);
    return has_metadata(file->fts_path, folder, "") ||
           (strcmp(file->fts_parent->fts_name, "index") == 0 && has_metadata(file->fts_path, folder, "/.."));
}

// A slip of the finger must not cost someone a folder of other things.
static struct sxt_error *check_replaceable(const struct sxt_staging *staging)
{
    FTS *tree = fts_open((char *[]){(char *)staging->target, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!tree)
        return sxt_fail_errno(staging->shown, "list");
    struct sxt_error *err = NULL;
    for (const FTSENT *item; !err && (item = fts_read(tree));) {
        bool is_folder = item->fts_info == FTS_D || item->fts_info == FTS_DP;
        if (!is_folder && !(item->fts_info == FTS_F && (!item->fts_level || belongs_to_a_trace(item))))
            err = sxt_fail(SXT_E_IO,
                           "--force only replaces a plain file or a folder of traces, and %s is neither part "
                           "of a trace nor such a file",
                           item->fts_path);
    }
    fts_close(tree);
    return err;
}

static struct sxt_error *exists(const struct sxt_staging *staging)
{
    return sxt_error_hint(sxt_fail(SXT_E_IO, "%s exists already", staging->shown),
                          "give --output another name, or replace it with --force");
}

struct sxt_error *sxt_staging_init(struct sxt_staging *staging, const struct sxt_set *set, const char *target,
                                   bool replace)
{
    *staging = (struct sxt_staging){.shown = target, .replace = replace};
    struct sxt_arena *arena = &staging->arena;
    char parent[PATH_MAX], *head = sxt_arena_string(arena, target), *tail = sxt_arena_string(arena, target);
    if (!head || !tail)
        return sxt_no_memory();
    const char *name = basename(tail);
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || *name == '/')
        return sxt_fail(SXT_E_USAGE, "--output needs a name of its own, not '%s'", target);
    if (!realpath(dirname(head), parent))
        return sxt_fail_errno(target, "create");
    staging->target = sxt_arena_printf(arena, "%s/%s", parent[1] ? parent : "", name);
    char *folder = sxt_arena_printf(arena, "%s/.sextant-partial-XXXXXX", parent);
    if (!staging->target || !folder)
        return sxt_no_memory();
    SXT_TRY(check_inputs(staging, set));
    if (has_metadata(parent, strlen(parent), ""))
        return inside_a_trace(staging);
    struct stat status;
    if (lstat(staging->target, &status) == 0)
        SXT_TRY(replace ? check_replaceable(staging) : exists(staging));
    staging->folder = mkdtemp(folder);
    if (!staging->folder)
        return sxt_fail_errno(target, "create");
    staging->path = sxt_arena_printf(arena, "%s/new", folder);
    return staging->path ? NULL : sxt_no_memory();
}

// Some file systems cannot refuse in the same step.
static bool rename_to_new(const char *from, const char *to)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return true;
    struct stat status;
    if (errno != EINVAL && errno != ENOSYS)
        return false;
    errno = EEXIST;
    return lstat(to, &status) != 0 && rename(from, to) == 0;
}

struct sxt_error *sxt_staging_commit(struct sxt_staging *staging)
{
    if (rename_to_new(staging->path, staging->target))
        return NULL;
    if (errno != EEXIST)
        return sxt_fail_errno(staging->shown, "create");
    SXT_TRY(staging->replace ? check_replaceable(staging) : exists(staging));
    const char *old = sxt_arena_printf(&staging->arena, "%s/old", staging->folder);
    if (!old)
        return sxt_no_memory();
    if (rename(staging->target, old) != 0)
        return sxt_fail_errno(staging->shown, "replace");
    if (rename_to_new(staging->path, staging->target))
        return NULL;
    struct sxt_error *err = sxt_fail_errno(staging->shown, "replace");
    if (rename_to_new(old, staging->target))
        return err;
    staging->folder = NULL;
    return sxt_error_hint(err, "what was there is now %s", old);
}

void sxt_staging_deinit(struct sxt_staging *staging)
{
    FTS *tree = staging->folder
                    ? fts_open((char *[]){staging->folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL)
                    : NULL;
    for (const FTSENT *item; tree && (item = fts_read(tree));) {
        if (item->fts_info != FTS_D)
            remove(item->fts_accpath);
    }
    if (tree)
        fts_close(tree);
    sxt_arena_deinit(&staging->arena);
}
