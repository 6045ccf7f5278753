#include "trace/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <locale.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/permissions.h"

// Changes whenever an archive would unpack differently.
#define CACHE_KIND "unpacked1"

// Traces shrink 5 to 50 times; more than this is built to fill the disk.
enum { MOST_GROWTH = 500, MOST_ENTRIES = 200000, READ_BYTES = 1 << 18 };
#define ALWAYS_ALLOWED_BYTES (UINT64_C(1) << 30)

struct unpacker {
    const char *path;
    struct archive *archive;
    const char *folder;
    struct sxt_damage_log *log;
    struct sxt_monitor *monitor;
    uint64_t bytes, most_bytes, bytes_read;
    bool compressed;
    bool flawed, stuck; // Something was lost; and nothing further can be read.
};

static void unpacker_cleanup(struct unpacker *unpacker)
{
    archive_read_free(unpacker->archive);
}

static struct sxt_error *placed(const struct unpacker *unpacker, struct sxt_error *err)
{
    int64_t offset = archive_filter_bytes(unpacker->archive, -1);
    return sxt_error_at_offset(err, unpacker->path, offset < 0 ? 0 : (uint64_t)offset);
}

static struct sxt_error *note_flaw(struct unpacker *unpacker, struct sxt_error *flaw)
{
    unpacker->flawed = true;
    return sxt_damage_note(unpacker->log, (struct sxt_damage){.error = flaw, .span = SXT_EMPTY_SPAN});
}

static struct sxt_error *archive_error(struct unpacker *unpacker)
{
    unpacker->stuck = true;
    const char *why = archive_error_string(unpacker->archive);
    return placed(unpacker, sxt_fail(SXT_E_CORRUPT, "the archive cannot be read any further: %s",
                                     why ? why : "it is damaged"));
}

// The members of a zip file are packed apart, so a bad one costs no other.
static struct sxt_error *data_error(struct unpacker *unpacker, int status, const char *path)
{
    if (status == ARCHIVE_FATAL)
        return archive_error(unpacker);
    const char *why = archive_error_string(unpacker->archive);
    return sxt_fail(SXT_E_CORRUPT, "%s: entry `%s` may be wrong or incomplete: %s", unpacker->path,
                    path + strlen(unpacker->folder) + 1, why ? why : "it is damaged");
}

static struct sxt_error *left_out(const struct unpacker *unpacker, const char *name, const char *why)
{
    return sxt_fail(SXT_E_CORRUPT, "%s: entry `%s` %s, and is left out", unpacker->path, name ? name : "",
                    why);
}

// Tells a name that cannot be made, which is the archive's fault, from a disk that cannot be written.
static struct sxt_error *creation_error(const struct unpacker *unpacker, const char *path)
{
    if (errno != ENOTDIR && errno != EEXIST && errno != EISDIR && errno != ENOENT && errno != ENAMETOOLONG)
        return sxt_fail_errno(path, "create");
    return left_out(unpacker, path + strlen(unpacker->folder) + 1,
                    errno == ENAMETOOLONG ? "has too long a name" : "does not fit the entries before it");
}

static bool stays_inside(const char *name)
{
    if (!name || !*name || *name == '/')
        return false;
    for (const char *dots = name; (dots = strstr(dots, "..")); dots++) {
        if ((dots == name || dots[-1] == '/') && (!dots[2] || dots[2] == '/'))
            return false;
    }
    return true;
}

static struct sxt_error *check_size(const struct unpacker *unpacker, uint64_t more)
{
    if (more <= unpacker->most_bytes - unpacker->bytes)
        return NULL;
    struct sxt_error *err = sxt_fail(
        SXT_E_LIMIT, "unpacked, the archive passes the limit of %" PRIu64 " bytes (%d times its size)",
        unpacker->most_bytes, MOST_GROWTH);
    return sxt_error_hint(placed(unpacker, err), "if you trust it, unpack it yourself and give the folder");
}

static struct sxt_error *copy_data(struct unpacker *unpacker, int fd, const char *path, uint64_t *size)
{
    for (;;) {
        const void *block;
        size_t length;
        la_int64_t offset;
        int status = archive_read_data_block(unpacker->archive, &block, &length, &offset);
        if (status == ARCHIVE_EOF)
            return NULL;
        if (status != ARCHIVE_OK)
            return data_error(unpacker, status, path);
        SXT_TRY(check_size(unpacker, (uint64_t)offset + length));
        if (lseek(fd, offset, SEEK_SET) < 0) // A sparse file has holes between its blocks.
            return sxt_fail_errno(path, "write");
        SXT_TRY(sxt_write_all(fd, path, block, length));
        *size = SXT_MAX(*size, (uint64_t)offset + length);
        uint64_t read_now = (uint64_t)archive_filter_bytes(unpacker->archive, -1);
        SXT_TRY(sxt_progress_add(unpacker->monitor, read_now - unpacker->bytes_read));
        unpacker->bytes_read = read_now;
    }
}

static struct sxt_error *unpack_file(struct unpacker *unpacker, struct archive_entry *entry, const char *path)
{
    uint64_t size = (uint64_t)archive_entry_size(entry);
    SXT_TRY(check_size(unpacker, size));
    SXT_AUTO(sxt_fd) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return creation_error(unpacker, path);
    struct sxt_error *err = copy_data(unpacker, fd, path, &size);
    unpacker->bytes += size;
    if (err)
        return err;
    return ftruncate(fd, (off_t)size) == 0 ? NULL : sxt_fail_errno(path, "write");
}

// tar stores a file that it meets again as a hard link to the first.
static struct sxt_error *unpack_hard_link(const struct unpacker *unpacker, const char *first,
                                          const char *path)
{
    SXT_AUTO(sxt_text) struct sxt_text source = {0};
    sxt_text_printf(&source, "%s/%s", unpacker->folder, first);
    SXT_TRY(sxt_text_error(&source));
    return link(sxt_text_string(&source), path) == 0 ? NULL : creation_error(unpacker, path);
}

// What a link names in its own folder is read anyway, as with `latest`.
static bool links_to_neighbour(struct archive_entry *entry, const char *name)
{
    const char *target = archive_entry_symlink(entry);
    return target && *target && *target != '.' && !strchr(target, '/') &&
           strcmp(sxt_file_name(name), "metadata") != 0;
}

static struct sxt_error *unpack_entry(struct unpacker *unpacker, struct archive_entry *entry)
{
    const char *name = archive_entry_pathname(entry), *linked = archive_entry_hardlink(entry);
    if (!name)
        name = archive_entry_pathname_utf8(entry);
    if (archive_entry_filetype(entry) == AE_IFDIR)
        return NULL;
    if (name && stays_inside(name) && links_to_neighbour(entry, name))
        return NULL;
    bool inside = name && stays_inside(name) && (!linked || stays_inside(linked));
    if (!inside || (!linked && archive_entry_filetype(entry) != AE_IFREG))
        return left_out(unpacker, name, inside ? "is not a plain file" : "leads outside the archive");
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_printf(&text, "%s/%s", unpacker->folder, name);
    SXT_TRY(sxt_text_error(&text));
    const char *path = sxt_text_string(&text);
    SXT_AUTO_FREE char *parent = SXT_TRY_ALLOC(strndup(path, (size_t)(strrchr(path, '/') - path)));
    // Where the archive is at fault, making the file will say so. A folder that is just absent found no room.
    SXT_AUTO(sxt_error) struct sxt_error *no_folder = sxt_make_folders(parent, SXT_PRIVATE);
    if (no_folder && access(parent, F_OK) != 0 && errno == ENOENT)
        return SXT_TAKE(no_folder);
    if (linked && strcmp(linked, name) == 0)
        return NULL;
    unlink(path); // Of two entries with one name, the later is the newer.
    return linked ? unpack_hard_link(unpacker, linked, path) : unpack_file(unpacker, entry, path);
}

static struct sxt_error *unpack_all(struct unpacker *unpacker)
{
    for (size_t count = 0; count < MOST_ENTRIES; count++) {
        struct archive_entry *entry;
        int status = archive_read_next_header(unpacker->archive, &entry);
        if (status == ARCHIVE_EOF)
            return NULL;
        struct sxt_error *err = status == ARCHIVE_OK || status == ARCHIVE_WARN ? unpack_entry(unpacker, entry)
                                                                               : archive_error(unpacker);
        if (err && (err->code != SXT_E_CORRUPT || (unpacker->stuck && !unpacker->bytes)))
            return err;
        if (err)
            SXT_TRY(note_flaw(unpacker, err));
        if (unpacker->stuck)
            return NULL;
    }
    return placed(unpacker,
                  sxt_fail(SXT_E_LIMIT, "the archive passes the limit of %d entries", MOST_ENTRIES));
}

// libarchive converts names to the thread's locale, and loses those that do not fit it.
static struct sxt_error *unpack_in_utf8(struct unpacker *unpacker)
{
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(utf8);
    struct sxt_error *err = unpack_all(unpacker);
    uselocale(before);
    if (utf8)
        freelocale(utf8);
    return err;
}

// Whether the file starts as gzip, bzip2, xz or zstd data does.
static bool is_compressed(int fd)
{
    static const char *const magics[] = {"\x1f\x8b\x08", "BZh",
                                         "\xfd"
                                         "7zXZ",
                                         "\x28\xb5\x2f\xfd"};
    char start[8] = {0};
    bool found = false;
    for (size_t i = pread(fd, start, sizeof(start), 0) > 0 ? SXT_COUNT(magics) : 0; i-- > 0;)
        found |= memcmp(start, magics[i], strlen(magics[i])) == 0;
    return found;
}

static bool open_archive(struct unpacker *unpacker)
{
    archive_read_support_filter_gzip(unpacker->archive);
    archive_read_support_filter_bzip2(unpacker->archive);
    archive_read_support_filter_xz(unpacker->archive);
    archive_read_support_filter_zstd(unpacker->archive);
    archive_read_support_format_tar(unpacker->archive);
    archive_read_support_format_zip(unpacker->archive);
    return archive_read_open_filename(unpacker->archive, unpacker->path, READ_BYTES) == ARCHIVE_OK;
}

static struct sxt_error *unpack(struct unpacker *unpacker, struct sxt_cache_key key, unsigned flags,
                                struct sxt_cache_entry *ret)
{
    archive_read_free(SXT_TAKE(unpacker->archive));
    unpacker->bytes = unpacker->bytes_read = 0;
    unpacker->archive = SXT_TRY_ALLOC(archive_read_new());
    if (!open_archive(unpacker))
        return unpacker->compressed ? archive_error(unpacker) : NULL;
    SXT_TRY(sxt_cache_create(CACHE_KIND, key, SXT_CACHE_FOLDER | flags, ret));
    unpacker->folder = ret->path;
    struct sxt_error *err = unpack_in_utf8(unpacker);
    if (err)
        sxt_cache_discard(ret);
    else if (!unpacker->flawed && sxt_cache_seal(ret))
        sxt_cache_commit(ret);
    return err;
}

struct sxt_error *sxt_unpack_archive(const char *path, struct sxt_damage_log *log,
                                     struct sxt_monitor *monitor, struct sxt_cache_entry *ret)
{
    SXT_AUTO(sxt_fd) int fd = -1;
    uint64_t size;
    struct sxt_cache_key key = {0};
    SXT_TRY(sxt_file_open(path, &fd, &size));
    SXT_TRY(sxt_cache_key_add_file(&key, path));
    SXT_TRY(sxt_cache_find_sealed(CACHE_KIND, key, ret));
    if (ret->path)
        return NULL;

    SXT_AUTO(unpacker)
    struct unpacker unpacker = {
        .path = path,
        .compressed = is_compressed(fd),
        .log = log,
        .monitor = monitor,
        .most_bytes = SXT_MAX(ALWAYS_ALLOWED_BYTES, MOST_GROWTH * size),
    };
    sxt_progress_start(monitor, "unpacking", size);
    struct sxt_error *err = unpack(&unpacker, key, 0, ret);
    if (err && err->code == SXT_E_IO) {
        sxt_error_destroy(err);
        err = unpack(&unpacker, key, SXT_CACHE_ELSEWHERE, ret);
    }
    return err && err->code == SXT_E_IO ? sxt_error_wrap(err, "cannot unpack %s", path) : err;
}
