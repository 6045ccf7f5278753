#include "trace/find.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "import/import.h"
#include "import/saved_state.h"
#include "trace/archive.h"

// What `convert` leaves when it is killed.
#define PARTIAL ".sextant-partial-"

struct path_list {
    const char **items;
    size_t count, capacity;
};

struct finder {
    const char *const *arguments;
    size_t argument_count;
    const char *metadata;
    struct sxt_set *set;
    struct sxt_folder_list *folders;
    struct sxt_map visited; // By device and inode, so that a loop of links ends.
    const char *archive;    // The one whose unpacked copy is being searched, or NULL.
    const char *source;     // The file whose conversion is being searched, or NULL.
    size_t root_length;
    bool met_again;
    struct path_list others; // The files below this argument that are no part of a CTF trace.
};

static void finder_cleanup(struct finder *finder)
{
    sxt_map_deinit(&finder->visited);
    free(finder->others.items);
}

struct folder_listing {
    struct path_list files, folders;
    const char *metadata;
};

static void folder_listing_cleanup(struct folder_listing *listing)
{
    free(listing->files.items);
    free(listing->folders.items);
}

static void directory_cleanup(DIR **directory)
{
    if (*directory)
        closedir(*directory);
}

static struct sxt_error *list_entry(struct finder *finder, const char *folder, const struct dirent *entry,
                                    struct folder_listing *listing)
{
    const char *path = SXT_TRY_ALLOC(
        sxt_arena_printf(&finder->set->arena, "%s/%s", strcmp(folder, "/") ? folder : "", entry->d_name));
    struct stat status = {.st_mode = DTTOIF(entry->d_type)};
    // A link that leads nowhere counts as a file, so that its loss is reported.
    if ((entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN) && stat(path, &status) != 0)
        status.st_mode = S_IFREG;
    if (S_ISDIR(status.st_mode))
        return SXT_PUSH(&listing->folders, path);
    if (!S_ISREG(status.st_mode) || entry->d_name[0] == '.')
        return NULL;
    if (strcmp(entry->d_name, "metadata") != 0)
        return SXT_PUSH(&listing->files, path);
    listing->metadata = path;
    return NULL;
}

static struct sxt_error *list_folder(struct finder *finder, const char *path, struct folder_listing *listing)
{
    SXT_AUTO(directory) DIR *directory = opendir(path);
    if (!directory)
        return sxt_fail_errno(path, "open the folder");
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry)
            break;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            SXT_TRY(list_entry(finder, path, entry, listing));
    }
    if (errno)
        return sxt_fail_errno(path, "list the folder");
    SXT_SORT(&listing->files, sxt_compare_strings);
    SXT_SORT(&listing->folders, sxt_compare_strings);
    return NULL;
}

// As the user knows it.
static const char *shown_path(const struct finder *finder, const char *path)
{
    const char *below = path + SXT_MIN(finder->root_length, strlen(path));
    return finder->archive ? sxt_arena_printf(&finder->set->arena, "%s%s", finder->archive, below) : path;
}

static struct sxt_error *add_folder(struct finder *finder, const char *path, const char *metadata,
                                    const char *const *files, size_t count)
{
    const char *below = path + SXT_MIN(finder->root_length, strlen(path));
    const char **kept = SXT_TRY_ALLOC(sxt_arena_copy(&finder->set->arena, files, count * sizeof(*files)));
    const char *shown = SXT_TRY_ALLOC(shown_path(finder, path));
    SXT_AUTO_FREE char *resolved = realpath(shown, NULL);
    const char *real_path = resolved ? sxt_arena_string(&finder->set->arena, resolved) : shown;
    struct sxt_folder folder = {shown,
                                below + (*below == '/'),
                                metadata,
                                kept,
                                count,
                                real_path,
                                .archive = finder->archive,
                                .source = finder->source};
    return real_path ? SXT_PUSH(finder->folders, folder) : sxt_no_memory();
}

static bool is_same_file(const char *path, const struct stat *other)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == other->st_dev && status.st_ino == other->st_ino;
}

static bool is_argument(const struct finder *finder, const char *path)
{
    struct stat status;
    for (size_t i = 0; i < finder->argument_count && (i || stat(path, &status) == 0); i++) {
        if (is_same_file(finder->arguments[i], &status))
            return true;
    }
    return false;
}

// The file given as metadata may lie among the streams, under any name.
static void drop_given_metadata(const struct finder *finder, struct path_list *files)
{
    struct stat metadata;
    if (!finder->metadata || stat(finder->metadata, &metadata) != 0)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++) {
        if (!is_same_file(files->items[i], &metadata))
            files->items[kept++] = files->items[i];
    }
    files->count = kept;
}

static struct sxt_error *first_visit(struct finder *finder, const char *path, bool *ret)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return sxt_fail_errno(path, "open");
    uint64_t key = sxt_hash_u64(status.st_dev) ^ status.st_ino;
    *ret = sxt_map_get(&finder->visited, key) == SXT_NONE;
    finder->met_again |= !*ret;
    return sxt_map_put(&finder->visited, key, 0);
}

static struct sxt_error *search(struct finder *finder, const char *path, bool descend)
{
    bool is_new = false;
    SXT_TRY(first_visit(finder, path, &is_new));
    if (!is_new)
        return NULL;
    SXT_AUTO(folder_listing) struct folder_listing listing = {0};
    SXT_TRY(list_folder(finder, path, &listing));
    drop_given_metadata(finder, &listing.files);
    bool is_trace = listing.metadata || (finder->metadata && listing.files.count);
    if (is_trace)
        SXT_TRY(add_folder(finder, path, listing.metadata ? listing.metadata : finder->metadata,
                           listing.files.items, listing.files.count));
    for (size_t i = 0; !is_trace && i < listing.files.count; i++)
        SXT_TRY(SXT_PUSH(&finder->others, listing.files.items[i]));

    for (size_t i = 0; descend && i < listing.folders.count; i++) {
        const char *inner = listing.folders.items[i];
        const char *name = strrchr(inner, '/') + 1;
        if ((is_trace && strcmp(name, "index") == 0) || sxt_is_cache_name(name) ||
            strncmp(name, PARTIAL, strlen(PARTIAL)) == 0)
            continue;
        struct sxt_error *err = search(finder, inner, true);
        if (err)
            SXT_TRY(sxt_damage_note(finder->set->damage,
                                    (struct sxt_damage){.error = err, .span = SXT_EMPTY_SPAN}));
    }
    return NULL;
}

// Searches what an archive or a recording became in the cache, and takes the entry.
static struct sxt_error *search_entry(struct finder *finder, struct sxt_cache_entry *entry, const char *shown)
{
    SXT_TRY(SXT_PUSH(&finder->set->archives, *entry));
    const char *root = SXT_TAKE(entry->path);
    SXT_TRY(sxt_damage_alias(finder->set->damage, root, shown));
    finder->archive = shown;
    finder->root_length = strlen(root);
    return search(finder, root, true);
}

static struct sxt_error *import(struct finder *finder, const char *path, bool *is_recording)
{
    struct sxt_set *set = finder->set;
    SXT_AUTO(sxt_cache_entry) struct sxt_cache_entry converted = {0};
    struct sxt_error *err = sxt_import_file(path, set->damage, set->monitor, &converted);
    *is_recording = converted.path;
    if (err || !*is_recording)
        return err ? sxt_damage_rename(set->damage, err) : NULL;
    const char *archive = finder->archive;
    size_t root_length = finder->root_length;
    finder->source = path;
    err = search_entry(finder, &converted, SXT_TRY_ALLOC(shown_path(finder, path)));
    finder->source = NULL;
    finder->archive = archive;
    finder->root_length = root_length;
    return err;
}

// perf and trace-cmd keep the recording before the latest as NAME.old, be it a file or a folder.
static bool is_superseded(const struct finder *finder, const char *path)
{
    const char *old = strstr(path + finder->root_length, ".old");
    if (!old || (old[4] && old[4] != '/'))
        return false;
    SXT_AUTO_FREE char *latest = strndup(path, (size_t)(old - path));
    return latest && access(latest, F_OK) == 0;
}

static struct sxt_error *note_unread(const struct finder *finder, const struct path_list *files,
                                     const char *why)
{
    enum { MOST_NAMED = 3 };
    SXT_AUTO(sxt_text) struct sxt_text names = {0};
    for (size_t i = 0; i < SXT_MIN(files->count, (size_t)MOST_NAMED); i++)
        sxt_text_printf(&names, "%s%s", i ? ", " : "", SXT_TRY_ALLOC(shown_path(finder, files->items[i])));
    if (files->count > MOST_NAMED)
        sxt_text_printf(&names, " and %zu more", files->count - MOST_NAMED);
    if (files->count)
        sxt_say(finder->set->monitor, SXT_NOTE, "%s: not read, %s; %s", sxt_text_string(&names), why,
                finder->archive ? "unpack the archive and name a file to read it" : "name a file to read it");
    return sxt_text_error(&names);
}

// Imports the binary recordings among the other files. Beside CTF they are only pointed out, unless
// `record` made them.
static struct sxt_error *import_others(struct finder *finder, bool beside_ctf)
{
    SXT_AUTO_FREE struct path_list unread = {0};
    SXT_AUTO(sxt_error) struct sxt_error *failure = NULL;
    struct sxt_damage_log *log = finder->set->damage;
    size_t found_before = finder->folders->count;
    for (size_t i = 0; i < finder->others.count; i++) {
        const char *path = finder->others.items[i];
        bool is_new = false, is_recording;
        if (!sxt_is_binary_recording(path))
            continue;
        SXT_AUTO_FREE char *state = SXT_TRY_ALLOC(sxt_saved_state_beside(path));
        if ((beside_ctf && access(state, F_OK) != 0) || is_superseded(finder, path)) {
            SXT_TRY(is_argument(finder, path) ? NULL : SXT_PUSH(&unread, path));
            continue;
        }
        SXT_TRY(first_visit(finder, path, &is_new));
        struct sxt_error *err = is_new ? import(finder, path, &is_recording) : NULL;
        if (err && !failure)
            failure = err;
        else if (err)
            SXT_TRY(sxt_damage_note(log, (struct sxt_damage){.error = err, .span = SXT_EMPTY_SPAN}));
    }
    if (failure && finder->folders->count == found_before)
        return SXT_TAKE(failure);
    if (failure)
        SXT_TRY(
            sxt_damage_note(log, (struct sxt_damage){.error = SXT_TAKE(failure), .span = SXT_EMPTY_SPAN}));
    return note_unread(finder, &unread,
                       beside_ctf ? "as the folder holds CTF traces" : "as a later recording lies beside it");
}

// An archive or a file in another format, either of which becomes a folder in the cache.
static struct sxt_error *search_archive(struct finder *finder, const char *path, bool *is_archive)
{
    SXT_AUTO(sxt_cache_entry) struct sxt_cache_entry unpacked = {0};
    // A recording's payload may look like an archive.
    SXT_AUTO(sxt_error) struct sxt_error *err = NULL;
    if (!sxt_is_binary_recording(path))
        err = sxt_unpack_archive(path, finder->set->damage, finder->set->monitor, &unpacked);
    *is_archive = unpacked.path;
    if (*is_archive && !err)
        return search_entry(finder, &unpacked, path);
    // What is compressed and no archive may be text.
    if (!finder->metadata && (!err || err->code == SXT_E_CORRUPT))
        SXT_TRY(import(finder, path, is_archive));
    return *is_archive ? NULL : SXT_TAKE(err);
}

static struct sxt_error *search_file(struct finder *finder, const char *path)
{
    const char *slash = strrchr(path, '/'), *folder = ".";
    if (slash)
        folder = SXT_TRY_ALLOC(sxt_arena_copy(&finder->set->arena, path, (size_t)SXT_MAX(slash - path, 1)));
    finder->root_length = strlen(folder);
    if (strcmp(sxt_file_name(path), "metadata") == 0)
        return search(finder, folder, false);
    bool is_new = false, is_archive;
    SXT_TRY(first_visit(finder, path, &is_new));
    if (!is_new)
        return NULL;
    SXT_TRY(search_archive(finder, path, &is_archive));
    if (is_archive)
        return NULL;
    if (finder->metadata)
        return add_folder(finder, folder, finder->metadata, &path, 1);
    SXT_AUTO(sxt_text) struct sxt_text formats = {0};
    sxt_list_formats(&formats);
    struct sxt_error *err = sxt_error_at_offset(
        sxt_fail(SXT_E_NOT_FOUND,
                 "this file is neither a trace's metadata nor a tar or zip archive, and holds no %s",
                 sxt_text_string(&formats)),
        path, SXT_NO_OFFSET);
    return sxt_error_hint(
        err, "give the trace's folder; for a stream saved without its metadata, add --metadata FILE");
}

static struct sxt_error *search_argument(struct finder *finder, const char *argument)
{
    size_t length = strlen(argument), found_before = finder->folders->count;
    while (length > 1 && argument[length - 1] == '/')
        length--;
    const char *path = SXT_TRY_ALLOC(sxt_arena_copy(&finder->set->arena, argument, length));
    struct stat status;
    if (stat(path, &status) != 0)
        return sxt_fail_errno(argument, "open");
    finder->root_length = length;
    finder->met_again = false;
    finder->archive = NULL;
    finder->others.count = 0;
    SXT_TRY(S_ISDIR(status.st_mode) ? search(finder, path, true) : search_file(finder, path));
    SXT_TRY(import_others(finder, finder->folders->count > found_before));
    if (finder->folders->count > found_before || (finder->met_again && found_before))
        return NULL;
    SXT_AUTO_FREE struct sxt_damage_list places = {0};
    SXT_TRY(sxt_damage_list(finder->set->damage, &places));
    for (size_t i = 0; finder->archive && i < places.count; i++) { // The metadata may be in what was lost.
        SXT_AUTO(sxt_text) struct sxt_text text = {0};
        sxt_error_describe(places.items[i].error, &text);
        sxt_say(finder->set->monitor, SXT_WARNING, "%s", sxt_text_string(&text));
    }
    struct sxt_error *err =
        sxt_fail(SXT_E_NOT_FOUND,
                 "no trace here: no folder below holds a file named `metadata`, or a binary recording");
    return sxt_error_hint(sxt_error_at_offset(err, path, SXT_NO_OFFSET),
                          "for streams that were saved without their metadata, add --metadata FILE");
}

struct sxt_error *sxt_find_traces(struct sxt_set *set, const char *const *paths, size_t count,
                                  const char *metadata, struct sxt_error **failures,
                                  struct sxt_folder_list *folders)
{
    SXT_AUTO(finder)
    struct finder finder = {paths, count, metadata, set, .folders = folders};
    for (size_t i = 0; i < count; i++) {
        struct sxt_error *err = search_argument(&finder, paths[i]);
        if (failures)
            failures[i] = err;
        else if (err)
            return err;
    }
    return NULL;
}

static void forward_message(void *context, enum sxt_severity severity, const char *message)
{
    const struct sxt_set *set = context;
    SXT_AUTO(sxt_text) struct sxt_text shown = {0};
    sxt_damage_show_path(set->damage, message, &shown);
    sxt_say(set->monitor, severity, "%s", shown.failed ? message : sxt_text_string(&shown));
}

struct sxt_monitor sxt_monitor_with_shown_paths(const struct sxt_set *set)
{
    return (struct sxt_monitor){.message = forward_message, .context = (void *)set};
}
