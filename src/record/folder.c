#include "record/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "table/human.h"

enum { LEAST_RESERVE = 16 << 20, MOST_RESERVE = 1 << 30, RESERVED_SHARE = 20 };

static bool read_id(const char *variable, unsigned *ret)
{
    const char *text = getenv(variable);
    if (!text || !*text || text[strspn(text, "0123456789")] || strtoull(text, NULL, 10) >= UINT32_MAX)
        return false;
    *ret = (unsigned)strtoul(text, NULL, 10);
    return true;
}

struct sxt_user sxt_sudo_user(void)
{
    struct sxt_user owner;
    if (geteuid() == 0 && read_id("SUDO_UID", &owner.uid) && read_id("SUDO_GID", &owner.gid))
        return owner;
    return (struct sxt_user){geteuid(), getegid()};
}

static struct sxt_error *make_folder(int parent, const char *name, struct sxt_record_folder *folder)
{
    if (mkdirat(parent, name, 0700) != 0) {
        if (errno != EEXIST)
            return sxt_fail_errno(name, "create the folder");
        return sxt_error_hint(sxt_fail(SXT_E_IO, "%s exists, and record overwrites nothing", name),
                              "give -o a new name");
    }
    folder->fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder->fd >= 0 && fchown(folder->fd, folder->owner.uid, folder->owner.gid) == 0) {
        folder->path = name;
        return NULL;
    }
    struct sxt_error *err = sxt_fail_errno(name, "give the folder to its owner");
    if (folder->fd >= 0)
        close(folder->fd);
    unlinkat(parent, name, AT_REMOVEDIR);
    return err;
}

struct sxt_error *sxt_record_folder_init(struct sxt_record_folder *folder, const char *path,
                                         struct sxt_user owner)
{
    *folder = (struct sxt_record_folder){.owner = owner};
    SXT_TRY(make_folder(AT_FDCWD, path, folder));
    struct statvfs disk = {0};
    fstatvfs(folder->fd, &disk);
    uint64_t share = (uint64_t)disk.f_blocks * disk.f_frsize / RESERVED_SHARE;
    folder->reserve = SXT_MAX(SXT_MIN(share, (uint64_t)MOST_RESERVE), (uint64_t)LEAST_RESERVE);
    if (sxt_folder_room(folder) > folder->reserve)
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text sizes = {0};
    sxt_text_size(&sizes, sxt_folder_room(folder));
    sxt_text_add(&sizes, " are free, and record leaves ");
    sxt_text_size(&sizes, folder->reserve);
    return sxt_error_hint(
        sxt_fail(SXT_E_IO, "the disk of %s is nearly full: %s", path, sxt_text_string(&sizes)),
        "give -o a folder on another disk");
}

void sxt_record_folder_deinit(struct sxt_record_folder *folder)
{
    if (folder->path)
        close(folder->fd);
}

uint64_t sxt_folder_room(const struct sxt_record_folder *folder)
{
    struct statvfs disk;
    // Some file systems, such as ramfs, have no size.
    return fstatvfs(folder->fd, &disk) == 0 && disk.f_blocks ? (uint64_t)disk.f_bavail * disk.f_frsize
                                                             : UINT64_MAX;
}

uint64_t sxt_folder_bytes(const struct sxt_record_folder *folder)
{
    uint64_t bytes = 0;
    FTS *tree = fts_open((char *[]){(char *)folder->path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!tree)
        return 0;
    for (const FTSENT *entry; (entry = fts_read(tree));)
        bytes += entry->fts_info == FTS_F ? (uint64_t)entry->fts_statp->st_size : 0;
    fts_close(tree);
    return bytes;
}

struct sxt_error *sxt_folder_create_file(const struct sxt_record_folder *folder, const char *name, int *ret)
{
    *ret = openat(folder->fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return *ret >= 0 && fchown(*ret, folder->owner.uid, folder->owner.gid) == 0
               ? NULL
               : sxt_fail_errno(name, "create");
}

struct sxt_error *sxt_folder_create_inner(const struct sxt_record_folder *folder, const char *name,
                                          struct sxt_record_folder *ret)
{
    *ret = (struct sxt_record_folder){.owner = folder->owner, .reserve = folder->reserve};
    return make_folder(folder->fd, name, ret);
}
