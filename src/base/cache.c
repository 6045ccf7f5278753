#include "base/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/permissions.h"
#include "base/temporary.h"
#include "base/text.h"

#define PREFIX "sxt-"
#define UNFINISHED ".part"
#define DEFAULT_MEGABYTES UINT64_C(20000)

enum { KEY_DIGITS = 32 };

// Version 0.1 does not make sure that it has locked an unfinished entry in time.
enum { GRACE_SECONDS = 60 };

void sxt_cache_key_add(struct sxt_cache_key *key, const void *bytes, size_t length)
{
    key->words[0] = sxt_hash_bytes(bytes, length, key->words[0]);
    key->words[1] = sxt_hash_bytes(bytes, length, ~key->words[1]);
}

struct sxt_error *sxt_cache_key_add_file(struct sxt_cache_key *key, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return sxt_fail_errno(path, "open");
    // The device is left out: machines that share a file system number it differently.
    const int64_t facts[] = {(int64_t)status.st_ino, status.st_size,        status.st_mtim.tv_sec,
                             status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    sxt_cache_key_add(key, facts, sizeof(facts));
    return NULL;
}

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const char *temporary_folder(void)
{
    return setting("TMPDIR") ? setting("TMPDIR") : "/tmp";
}

// False if the setting is bad.
static bool read_size_cap(uint64_t *ret)
{
    const char *text = setting("SEXTANT_CACHE_MB");
    *ret = 1000000 * (text ? SXT_MIN(strtoull(text, NULL, 10), UINT32_MAX + 0ULL) : DEFAULT_MEGABYTES);
    return !text || !text[strspn(text, "0123456789")];
}

struct sxt_error *sxt_cache_check_settings(void)
{
    uint64_t cap;
    if (!read_size_cap(&cap))
        return sxt_error_hint(sxt_fail(SXT_E_USAGE, "SEXTANT_CACHE_MB is '%s', not a whole number",
                                       setting("SEXTANT_CACHE_MB")),
                              "give millions of bytes, with no unit: 10000 for 10 GB");
    const char *chosen = setting("SEXTANT_CACHE"), *base = setting("XDG_CACHE_HOME");
    if (chosen ? *chosen == '~' : base && *base != '/')
        return sxt_error_hint(sxt_fail(SXT_E_USAGE, "%s is '%s', not a folder's full path",
                                       chosen ? "SEXTANT_CACHE" : "XDG_CACHE_HOME", chosen ? chosen : base),
                              "write $HOME for ~, which a shell leaves as it is in quotes");
    struct stat status;
    if (chosen && stat(chosen, &status) == 0 && S_ISREG(status.st_mode))
        return sxt_fail(SXT_E_USAGE, "SEXTANT_CACHE is '%s', which is a file and not a folder", chosen);
    return NULL;
}

// Leaves `out` empty if the user has no cache.
static void add_cache_folder(struct sxt_text *out)
{
    const char *folder;
    if ((folder = setting("SEXTANT_CACHE")))
        sxt_text_add(out, folder);
    else if ((folder = setting("XDG_CACHE_HOME")))
        sxt_text_printf(out, "%s/sextant", folder);
    else if ((folder = setting("HOME")))
        sxt_text_printf(out, "%s/.cache/sextant", folder);
}

static char *entry_path(const char *folder, const char *kind, struct sxt_cache_key key, const char *suffix)
{
    char *path;
    int length = asprintf(&path, "%s/" PREFIX "%s-%016" PRIx64 "%016" PRIx64 "%s", folder, kind, key.words[0],
                          key.words[1], suffix);
    return length < 0 ? NULL : path;
}

bool sxt_is_cache_name(const char *name)
{
    if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
        return false;
    const char *key = strchr(name + strlen(PREFIX), '-');
    if (!key || strspn(++key, "0123456789abcdef") != KEY_DIGITS)
        return false;
    return !key[KEY_DIGITS] || strncmp(key + KEY_DIGITS, UNFINISHED, strlen(UNFINISHED)) == 0;
}

struct contents {
    uint64_t bytes;
    uint64_t stamp; // Changes when any file that is not empty is written to, added or removed.
};

// Adds up the files at or below `path`. Links are never followed.
static struct contents add_up(const char *path)
{
    char *roots[] = {(char *)path, NULL};
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    struct contents contents = {0};
    for (const FTSENT *item; tree && (item = fts_read(tree));) {
        if (item->fts_info == FTS_F && item->fts_statp->st_size) {
            const struct stat *status = item->fts_statp;
            const int64_t facts[] = {status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec};
            contents.bytes += (uint64_t)status->st_size;
            contents.stamp +=
                sxt_hash_bytes(facts, sizeof(facts), sxt_hash_bytes(item->fts_name, item->fts_namelen, 0));
        }
    }
    if (tree)
        fts_close(tree);
    return contents;
}

struct sxt_error *sxt_cache_find(const char *kind, struct sxt_cache_key key, struct sxt_cache_entry *ret)
{
    *ret = (struct sxt_cache_entry){0};
    SXT_AUTO(sxt_text) struct sxt_text folder = {0};
    add_cache_folder(&folder);
    if (!folder.length)
        return sxt_text_error(&folder);
    SXT_AUTO_FREE char *path = SXT_TRY_ALLOC(entry_path(sxt_text_string(&folder), kind, key, ""));
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    *ret = (struct sxt_cache_entry){.path = SXT_TAKE(path), .fd = fd};
    struct stat status;
    bool being_removed = flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (being_removed || fstat(fd, &status) != 0 || !status.st_nlink)
        sxt_cache_entry_deinit(ret);
    else
        futimens(fd, NULL);
    return NULL;
}

static void remove_abandoned_in(const char *folder)
{
    DIR *listing = opendir(folder);
    for (const struct dirent *item; listing && (item = readdir(listing));) {
        char path[PATH_MAX];
        struct stat status;
        if (sxt_is_cache_name(item->d_name) && strstr(item->d_name, UNFINISHED) &&
            snprintf(path, sizeof(path), "%s/%s", folder, item->d_name) < PATH_MAX &&
            (sxt_is_temporary_name(path) ||
             (lstat(path, &status) == 0 && time(NULL) - status.st_mtime > GRACE_SECONDS)))
            sxt_remove_unless_in_use(path);
    }
    if (listing)
        closedir(listing);
}

void sxt_cache_remove_abandoned(void)
{
    SXT_AUTO(sxt_text) struct sxt_text folder = {0};
    add_cache_folder(&folder);
    remove_abandoned_in(sxt_text_string(&folder));
    remove_abandoned_in(temporary_folder());
}

static struct sxt_error *create_in(const char *folder, const char *kind, struct sxt_cache_key key,
                                   unsigned flags, struct sxt_cache_entry *ret)
{
    SXT_AUTO_FREE char *stem = SXT_TRY_ALLOC(entry_path(folder, kind, key, UNFINISHED));
    int fd = -1;
    char *path = sxt_temporary_create(stem, flags & SXT_CACHE_FOLDER, &fd);
    if (!path)
        return sxt_error_hint(sxt_fail_errno(folder, "write"),
                              "set SEXTANT_CACHE, or else TMPDIR, to a folder that has room");
    *ret = (struct sxt_cache_entry){.path = path, .fd = fd, .temporary = true};
    return NULL;
}

struct sxt_error *sxt_cache_create(const char *kind, struct sxt_cache_key key, unsigned flags,
                                   struct sxt_cache_entry *ret)
{
    SXT_TRY(sxt_cache_check_settings());
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    add_cache_folder(&text);
    const char *folder = sxt_text_string(&text);
    if (*folder && !(flags & SXT_CACHE_ELSEWHERE)) {
        SXT_AUTO(sxt_error) struct sxt_error *unwritable = sxt_make_folders(folder, SXT_PRIVATE);
        if (!unwritable && !(unwritable = create_in(folder, kind, key, flags, ret))) {
            ret->final_path = entry_path(folder, kind, key, "");
            return NULL;
        }
    }
    return create_in(temporary_folder(), kind, key, flags, ret);
}

struct trim_candidate {
    char *path;
    uint64_t bytes;
    struct timespec used;
};

static int oldest_first(const void *left, const void *right)
{
    const struct timespec *a = &((const struct trim_candidate *)left)->used,
                          *b = &((const struct trim_candidate *)right)->used;
    return a->tv_sec != b->tv_sec ? SXT_COMPARE(a->tv_sec, b->tv_sec) : SXT_COMPARE(a->tv_nsec, b->tv_nsec);
}

// Trimming is optional: whatever goes wrong here, the next run tries again.
static void trim(const char *folder, uint64_t cap)
{
    remove_abandoned_in(folder);
    SXT_AUTO_ARRAY(struct trim_candidate) entries = {0};
    uint64_t total = 0;
    DIR *listing = opendir(folder);
    for (const struct dirent *item; listing && (item = readdir(listing));) {
        struct stat status;
        char *path;
        if (!sxt_is_cache_name(item->d_name) || asprintf(&path, "%s/%s", folder, item->d_name) < 0)
            continue;
        SXT_AUTO(sxt_error) struct sxt_error *err = NULL;
        if (strstr(item->d_name, UNFINISHED) || lstat(path, &status) != 0 ||
            (err = SXT_PUSH(&entries, (struct trim_candidate){path, add_up(path).bytes, status.st_mtim})))
            free(path);
        else
            total += entries.items[entries.count - 1].bytes;
    }
    if (listing)
        closedir(listing);
    SXT_SORT(&entries, oldest_first);
    for (size_t i = 0; i < entries.count; i++) {
        if (total > cap && sxt_remove_unless_in_use(entries.items[i].path))
            total -= entries.items[i].bytes;
        free(entries.items[i].path);
    }
}

// A trim looks at every entry, and a set of many hosts makes thousands. So in a crowded folder only some of
// the small ones set off a trim, chosen by their names. The cache then passes its cap by a percent or two.
static bool is_worth_a_trim(const char *folder, const char *entry, uint64_t cap)
{
    enum { CROWDED_FOLDER_BYTES = 16 << 10, SMALL_SHARE = 4096, ONE_IN = 64 };
    struct stat status;
    return stat(folder, &status) != 0 || status.st_size < CROWDED_FOLDER_BYTES ||
           add_up(entry).bytes >= cap / SMALL_SHARE || sxt_hash_bytes(entry, strlen(entry), 0) % ONE_IN == 0;
}

void sxt_cache_commit(struct sxt_cache_entry *entry)
{
    // This fails if another process has just made the same folder. Ours then serves this run only.
    if (!entry->final_path || rename(entry->path, entry->final_path) != 0)
        return;
    *strrchr(entry->path, '/') = '\0';
    uint64_t cap;
    if (read_size_cap(&cap) && is_worth_a_trim(entry->path, entry->final_path, cap))
        trim(entry->path, cap);
    free(entry->path);
    entry->path = SXT_TAKE(entry->final_path);
    entry->temporary = false;
}

void sxt_cache_discard(struct sxt_cache_entry *entry)
{
    entry->temporary = true;
    sxt_cache_entry_deinit(entry);
}

void sxt_cache_entry_deinit(struct sxt_cache_entry *entry)
{
    if (!entry->path)
        return;
    if (entry->temporary)
        sxt_remove_tree(entry->path);
    close(entry->fd);
    free(entry->path);
    free(entry->final_path);
    *entry = (struct sxt_cache_entry){0};
}

// An empty file whose own name is the stamp of all the others, so that a change to any is noticed.
#define SEAL "%s/.sealed-%" PRIu64

// With `flags` of O_CREAT, makes the seal.
static bool open_seal(const struct sxt_cache_entry *entry, int flags)
{
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    sxt_text_printf(&path, SEAL, entry->path, add_up(entry->path).stamp);
    SXT_AUTO(sxt_fd) int fd = open(sxt_text_string(&path), O_RDONLY | O_CLOEXEC | flags, 0600);
    return fd >= 0;
}

bool sxt_cache_seal(const struct sxt_cache_entry *entry)
{
    return open_seal(entry, O_CREAT);
}

struct sxt_error *sxt_cache_find_sealed(const char *kind, struct sxt_cache_key key,
                                        struct sxt_cache_entry *ret)
{
    SXT_TRY(sxt_cache_find(kind, key, ret));
    if (ret->path && !open_seal(ret, 0))
        sxt_cache_discard(ret);
    return NULL;
}
