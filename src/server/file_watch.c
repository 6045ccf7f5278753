#include "server/file_watch.h"

#include <fts.h>
#include <limits.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/lock.h"

enum { EDGE_BYTES = 4096 };

struct file {
    const char *path;
    struct stat last;     // Zeroed if it was not there.
    uint64_t size, edges; // Of a source when it was opened: its size, and a hash of its first and last bytes.
};

struct file_listing {
    SXT_ARRAY(struct file) files;
    struct sxt_arena arena;
};

struct sxt_file_watch {
    const struct sxt_dataset *dataset;
    pthread_mutex_t lock;
    struct file_listing sources; // The files that were read.
    struct file_listing places;  // The folders and empty files, where more may turn up.
    enum sxt_file_change change;
};

static void file_listing_cleanup(struct file_listing *listing)
{
    free(listing->files.items);
    sxt_arena_deinit(&listing->arena);
    *listing = (struct file_listing){0};
}

static struct stat status_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status : (struct stat){0};
}

static sxt_ns nanoseconds(struct timespec time)
{
    return time.tv_sec * SXT_SECOND + time.tv_nsec;
}

static bool is_same(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           nanoseconds(a->st_ctim) == nanoseconds(b->st_ctim);
}

static uint64_t hash_edges(const struct file *file)
{
    SXT_AUTO(sxt_fd) int fd = -1;
    uint64_t size, hash = 0;
    size_t length = (size_t)SXT_MIN(file->size, (uint64_t)EDGE_BYTES), got = 0;
    SXT_AUTO(sxt_error) struct sxt_error *err = sxt_file_open(file->path, &fd, &size);
    for (size_t last = 0; last < 2 && !err; last++) {
        char bytes[EDGE_BYTES];
        err = sxt_read_at(fd, file->path, bytes, length, last * (file->size - length), &got);
        hash = sxt_hash_bytes(bytes, got, hash);
    }
    return hash;
}

static struct sxt_error *add_path(struct file_listing *listing, const char *path)
{
    if (listing->files.count && strcmp(listing->files.items[listing->files.count - 1].path, path) == 0)
        return NULL;
    struct file file = {.path = sxt_arena_string(&listing->arena, path), .last = status_of(path)};
    return file.path ? SXT_PUSH(&listing->files, file) : sxt_no_memory();
}

// What was unpacked or converted is watched in the file that it came from.
static struct sxt_error *add_source(struct file_listing *listing, const struct sxt_set *set, const char *file)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_damage_show_path(set->damage, file, &text);
    const char *shown = SXT_TRY_STRING(&text);
    char real[PATH_MAX];
    return add_path(listing, strcmp(shown, file) != 0 && sxt_resolve_existing(shown, real) ? real : shown);
}

static struct sxt_error *list_sources(const struct sxt_set *set, struct sxt_texts models,
                                      struct file_listing *ret)
{
    for (size_t i = 0; i < set->trace_count; i++)
        SXT_TRY(add_source(ret, set, set->traces[i].metadata));
    for (size_t i = 0; i < set->stream_count; i++) {
        for (size_t j = 0; j < set->streams[i].files.count; j++)
            SXT_TRY(add_source(ret, set, set->streams[i].files.items[j]));
    }
    for (size_t i = 0; i < models.count; i++)
        SXT_TRY(add_path(ret, models.items[i]));
    return NULL;
}

static struct sxt_error *list_places(struct sxt_paths paths, struct file_listing *ret)
{
    struct sxt_error *err = NULL;
    for (size_t i = 0; i < paths.count && !err; i++) {
        FTS *tree = fts_open((char *[]){(char *)paths.items[i], NULL},
                             FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
        for (const FTSENT *item; tree && !err && (item = fts_read(tree));) {
            if (!item->fts_level || item->fts_info == FTS_D || item->fts_info == FTS_SL ||
                (item->fts_info == FTS_F && !item->fts_statp->st_size))
                err = item->fts_info == FTS_DP ? NULL : add_path(ret, item->fts_path);
        }
        if (tree)
            fts_close(tree);
    }
    return err;
}

// Someone may only have put notes beside the traces.
static struct sxt_error *search_again(struct sxt_file_watch *watch, bool *ret)
{
    const struct sxt_dataset_source *source = &watch->dataset->source;
    file_listing_cleanup(&watch->places);
    SXT_TRY(list_places(source->paths, &watch->places));
    SXT_AUTO(sxt_set) struct sxt_set *set = NULL;
    SXT_TRY(sxt_dataset_open_raw(watch->dataset, NULL, &set));
    SXT_AUTO(file_listing) struct file_listing sources = {0};
    SXT_TRY(list_sources(set, source->models, &sources));
    *ret = sources.files.count != watch->sources.files.count;
    return NULL;
}

static bool has_more_files(struct sxt_file_watch *watch)
{
    bool more = false;
    SXT_EACH(place, &watch->places.files) {
        struct stat now = status_of(place->path);
        if (!is_same(&now, &place->last)) {
            SXT_AUTO(sxt_error) struct sxt_error *err = search_again(watch, &more);
            return more || err;
        }
    }
    return false;
}

static enum sxt_file_change look_at(struct file *file)
{
    struct stat before = file->last;
    file->last = status_of(file->path);
    if (is_same(&file->last, &before))
        return SXT_FILES_SAME;
    bool longer = file->last.st_ino == before.st_ino && (uint64_t)file->last.st_size > file->size;
    return longer && hash_edges(file) == file->edges ? SXT_FILES_GROWN : SXT_FILES_REPLACED;
}

static void note(struct sxt_file_watch *watch, enum sxt_file_change change)
{
    if (change && !watch->change)
        sxt_say(&watch->dataset->source.notes->monitor, SXT_WARNING, SXT_CHANGED "; " SXT_CHANGED_HINT);
    watch->change = SXT_MAX(watch->change, change);
}

enum sxt_file_change sxt_file_watch_look(struct sxt_file_watch *watch)
{
    SXT_LOCK(&watch->lock);
    for (size_t i = 0; i < watch->sources.files.count && watch->change != SXT_FILES_REPLACED; i++)
        note(watch, look_at(&watch->sources.files.items[i]));
    if (!watch->change && has_more_files(watch))
        note(watch, SXT_FILES_GROWN);
    return watch->change;
}

struct sxt_error *sxt_file_watch_create(const struct sxt_dataset *dataset, struct sxt_file_watch **ret)
{
    SXT_AUTO(sxt_file_watch) struct sxt_file_watch *watch = SXT_TRY_ALLOC(calloc(1, sizeof(*watch)));
    const struct sxt_dataset_source *source = &dataset->source;
    watch->dataset = dataset;
    pthread_mutex_init(&watch->lock, NULL);
    SXT_TRY(list_sources(source->set, source->models, &watch->sources));
    SXT_TRY(list_places(source->paths, &watch->places));
    // A time that has not come yet is that of a file server's own clock.
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct sxt_span opening = {nanoseconds(source->opened), nanoseconds(now)};
    SXT_EACH(file, &watch->sources.files) {
        file->size = (uint64_t)file->last.st_size;
        file->edges = file->size ? hash_edges(file) : 0;
        // What was written while the set was being opened is taken for a recording that goes on.
        if (S_ISREG(file->last.st_mode) && sxt_span_holds(opening, nanoseconds(file->last.st_ctim)))
            note(watch, SXT_FILES_GROWN);
    }
    *ret = SXT_TAKE(watch);
    return NULL;
}

void sxt_file_watch_destroy(struct sxt_file_watch *watch)
{
    if (!watch)
        return;
    file_listing_cleanup(&watch->sources);
    file_listing_cleanup(&watch->places);
    pthread_mutex_destroy(&watch->lock);
    free(watch);
}
