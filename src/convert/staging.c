#include "convert/staging.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/temporary.h"
#include "convert/replace.h"

#define PREFIX ".sextant-partial-"

static bool holds(const char *folder, const char *name, struct stat *status)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof(path), "%s/%s", folder, name) < PATH_MAX && stat(path, status) == 0;
}

static struct sxt_error *inside_a_trace(const struct sxt_staging *staging)
{
    return sxt_error_hint(sxt_fail(SXT_E_USAGE, "%s is inside a trace's folder", staging->shown),
                          "give --output a place outside it");
}

// `input` is a trace's folder or file. One in an archive has no real path, and the archive stands for it.
static struct sxt_error *check_apart(const struct sxt_staging *staging, const char *input)
{
    char real[PATH_MAX];
    if (!sxt_resolve_existing(input, real))
        return NULL;
    if (sxt_lies_in(real, staging->target))
        return sxt_fail(SXT_E_USAGE, "%s holds a trace that is being read", staging->shown);
    return sxt_lies_in(staging->target, real) ? inside_a_trace(staging) : NULL;
}

static struct sxt_error *check_inputs(const struct sxt_staging *staging, const struct sxt_set *set)
{
    for (size_t i = 0; i < set->trace_count; i++) {
        SXT_TRY(check_apart(staging, set->traces[i].path));
        SXT_TRY(check_apart(staging, set->traces[i].metadata));
    }
    for (size_t i = 0; i < set->stream_count; i++) {
        for (size_t j = 0; j < set->streams[i].files.count; j++)
            SXT_TRY(check_apart(staging, set->streams[i].files.items[j]));
    }
    return NULL;
}

// What a killed conversion left. Version 0.1 may have moved a user's files into `old`.
static void remove_abandoned(const char *parent)
{
    DIR *listing = opendir(parent);
    for (const struct dirent *item; listing && (item = readdir(listing));) {
        char path[PATH_MAX];
        struct stat status;
        if (strncmp(item->d_name, PREFIX, strlen(PREFIX)) == 0 &&
            snprintf(path, sizeof(path), "%s/%s", parent, item->d_name) < PATH_MAX &&
            holds(path, ".", &status) && !holds(path, "old", &status))
            sxt_remove_unless_in_use(path);
    }
    if (listing)
        closedir(listing);
}

static struct sxt_error *exists(const struct sxt_staging *staging)
{
    return sxt_error_hint(sxt_fail(SXT_E_IO, "%s exists already", staging->shown),
                          "give --output another name, or replace it with --force");
}

static struct sxt_error *stage(struct sxt_staging *staging, const struct sxt_query *query)
{
    const char *target = staging->shown;
    struct sxt_arena *arena = &staging->arena;
    char parent[PATH_MAX], *head = SXT_TRY_ALLOC(sxt_arena_string(arena, target));
    char *tail = SXT_TRY_ALLOC(sxt_arena_string(arena, target));
    const char *name = basename(tail);
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || *name == '/')
        return sxt_fail(SXT_E_USAGE, "--output needs a name of its own, not '%s'", target);
    if (!realpath(dirname(head), parent))
        return sxt_fail_errno(target, "create");
    staging->target = SXT_TRY_ALLOC(sxt_arena_printf(arena, "%s/%s", parent[1] ? parent : "", name));
    const char *stem = SXT_TRY_ALLOC(sxt_arena_printf(arena, "%s/" PREFIX, parent));
    SXT_TRY(check_inputs(staging, query->set));
    struct stat status;
    if (holds(parent, "metadata", &status) && S_ISREG(status.st_mode))
        return inside_a_trace(staging);
    remove_abandoned(parent);
    if (!staging->overwrite && lstat(staging->target, &status) == 0)
        SXT_TRY(staging->replace ? sxt_check_replaceable(staging->target) : exists(staging));
    staging->folder = sxt_temporary_create(stem, true, &staging->lock);
    if (!staging->folder)
        return sxt_fail_errno(target, "create");
    staging->withheld = sxt_query_withheld(query, parent);
    staging->path = sxt_arena_printf(arena, "%s/new", staging->folder);
    return staging->path ? NULL : sxt_no_memory();
}

struct sxt_error *sxt_staging_init(struct sxt_staging *staging, const struct sxt_query *query,
                                   const char *target, bool replace)
{
    *staging = (struct sxt_staging){.shown = target, .replace = replace, .monitor = query->monitor};
    return stage(staging, query);
}

struct sxt_error *sxt_staging_init_over(struct sxt_staging *staging, const struct sxt_query *query,
                                        const char *target)
{
    *staging = (struct sxt_staging){.shown = target, .overwrite = true, .monitor = query->monitor};
    return stage(staging, query);
}

struct sxt_error *sxt_staging_commit(struct sxt_staging *staging)
{
    if (staging->overwrite)
        return rename(staging->path, staging->target) == 0 ? NULL : sxt_fail_errno(staging->shown, "create");
    if (sxt_rename_to_new(staging->path, staging->target))
        return NULL;
    if (errno != EEXIST)
        return sxt_fail_errno(staging->shown, "create");
    return staging->replace ? sxt_replace(staging->target, staging->path, staging->folder, staging->monitor)
                            : exists(staging);
}

void sxt_staging_deinit(struct sxt_staging *staging)
{
    if (staging->folder) {
        sxt_remove_tree(staging->folder);
        close(staging->lock);
    }
    free(staging->folder);
    sxt_arena_deinit(&staging->arena);
}
