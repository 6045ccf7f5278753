#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

void sxt_fd_cleanup(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

struct sxt_error *sxt_file_open(const char *path, int *fd, uint64_t *size)
{
    SXT_AUTO(sxt_fd) int opened = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (opened < 0 || fstat(opened, &status) != 0)
        return sxt_fail_errno(path, "open");
    if (!S_ISREG(status.st_mode))
        return sxt_error_at_offset(sxt_fail(SXT_E_IO, "not a regular file"), path, SXT_NO_OFFSET);
    *size = (uint64_t)status.st_size;
    *fd = opened;
    opened = -1;
    return NULL;
}

struct sxt_error *sxt_read_at(int fd, const char *path, void *buffer, size_t size, uint64_t offset,
                              size_t *got)
{
    for (*got = 0; *got < size;) {
        ssize_t count = pread(fd, (char *)buffer + *got, size - *got, (off_t)(offset + *got));
        if (count == 0)
            break;
        if (count > 0)
            *got += (size_t)count;
        else if (errno != EINTR)
            return sxt_error_at_offset(sxt_fail_errno(path, "read"), NULL, offset + *got);
    }
    return NULL;
}

struct sxt_error *sxt_write_all(int fd, const char *path, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(fd, (const char *)bytes + done, size - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno == EPIPE)
            return sxt_fail(SXT_E_CANCELLED, "the reader of the output went away");
        else if (errno != EINTR)
            return sxt_fail_errno(path, "write");
    }
    return NULL;
}

static struct sxt_error *too_large(const char *path, size_t limit)
{
    struct sxt_error *err = sxt_fail(SXT_E_LIMIT, "the file is larger than the limit of %zu bytes", limit);
    return sxt_error_at_offset(err, path, SXT_NO_OFFSET);
}

struct sxt_error *sxt_read_file(const char *path, size_t limit, struct sxt_text *out)
{
    SXT_AUTO(sxt_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return sxt_fail_errno(path, "open");
    if ((uint64_t)status.st_size > limit)
        return too_large(path, limit);
    for (size_t total = 0; total <= limit;) {
        size_t room = total < (size_t)status.st_size ? (size_t)status.st_size - total + 4096 : 4096;
        char *at = SXT_TRY_ALLOC(sxt_text_reserve(out, room));
        ssize_t count = read(fd, at, room);
        if (count == 0)
            return NULL;
        if (count < 0 && errno != EINTR)
            return sxt_fail_errno(path, "read");
        if (count > 0) {
            out->length += (size_t)count;
            total += (size_t)count;
        }
    }
    return too_large(path, limit);
}

size_t sxt_read_head(const char *path, void *buffer, size_t size)
{
    // Merely opening a FIFO would disturb its writer.
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    SXT_AUTO(sxt_fd) int fd = -1;
    uint64_t total;
    size_t got = 0;
    SXT_AUTO(sxt_error) struct sxt_error *err = sxt_file_open(path, &fd, &total);
    err = err ? err : sxt_read_at(fd, path, buffer, size, 0, &got);
    return got;
}

struct sxt_error *sxt_make_folders(const char *path, mode_t withheld)
{
    if (mkdir(path, 0777 & ~withheld) == 0 || errno == EEXIST)
        return NULL;
    const char *slash = strrchr(path, '/');
    if (errno == ENOENT && slash && slash != path) {
        SXT_AUTO_FREE char *parent = strndup(path, (size_t)(slash - path));
        SXT_TRY(parent ? sxt_make_folders(parent, withheld) : sxt_no_memory());
        if (mkdir(path, 0777 & ~withheld) == 0 || errno == EEXIST)
            return NULL;
    }
    return sxt_fail_errno(path, "make the folder");
}

bool sxt_resolve_existing(const char *path, char *real)
{
    char copy[PATH_MAX];
    if (snprintf(copy, sizeof(copy), "%s", path) >= PATH_MAX)
        return false;
    for (char *part = copy; !realpath(part, real); part = dirname(part)) {
        if ((errno != ENOENT && errno != ENOTDIR) || strcmp(part, ".") == 0 ||
            strcmp(basename(part), "..") == 0)
            return false;
    }
    return true;
}

bool sxt_lies_in(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

const char *sxt_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
