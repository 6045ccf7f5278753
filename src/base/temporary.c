#include "base/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"

// A name ends in "@", the machine's eight digits, "-" and six random characters.
enum { MACHINE_LENGTH = 10, TAIL_LENGTH = MACHINE_LENGTH + 6, ATTEMPTS = 8, DAY_SECONDS = 86400 };

struct machine_tag {
    char text[MACHINE_LENGTH + 1];
};

static struct machine_tag this_machine(void)
{
    char name[HOST_NAME_MAX + 1] = "";
    (void)gethostname(name, HOST_NAME_MAX);
    struct machine_tag machine;
    (void)snprintf(machine.text, sizeof(machine.text), "@%08x-",
                   (unsigned)sxt_hash_bytes(name, strlen(name), 0));
    return machine;
}

char *sxt_temporary_create(const char *stem, bool is_folder, int *fd)
{
    // Until it is locked, another process may take it for abandoned.
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        char *path;
        if (asprintf(&path, "%s%sXXXXXX", stem, this_machine().text) < 0)
            return NULL;
        bool made = is_folder ? mkdtemp(path) != NULL : (*fd = mkostemp(path, O_CLOEXEC)) >= 0;
        if (made && is_folder)
            *fd = open(path, O_RDONLY | O_CLOEXEC);
        if (made && *fd >= 0) {
            if ((flock(*fd, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK) && access(path, F_OK) == 0)
                return path;
            close(*fd);
        }
        int cause = errno;
        if (made)
            remove(path);
        free(path);
        errno = cause;
        if (!made)
            break;
    }
    return NULL;
}

bool sxt_is_temporary_name(const char *name)
{
    size_t length = strlen(name);
    return length > TAIL_LENGTH && name[length - TAIL_LENGTH] == '@';
}

// Gives the time of the latest change.
static time_t walk(const char *path, bool removing)
{
    time_t latest = 0;
    FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    for (const FTSENT *item; tree && (item = fts_read(tree));) {
        if (item->fts_info == FTS_F || item->fts_info == FTS_D)
            latest = SXT_MAX(latest, item->fts_statp->st_mtime);
        if (removing && item->fts_info != FTS_D)
            remove(item->fts_accpath);
    }
    if (tree)
        fts_close(tree);
    return latest;
}

void sxt_remove_tree(const char *path)
{
    walk(path, true);
}

bool sxt_remove_unless_in_use(const char *path)
{
    // NFS only locks a file that is open for writing.
    const int flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    SXT_AUTO(sxt_fd) int fd = open(path, O_RDWR | flags);
    fd = fd >= 0 ? fd : open(path, O_RDONLY | flags);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || status.st_uid != geteuid())
        return false;
    bool locked = flock(fd, LOCK_EX | LOCK_NB) == 0;
    if (!locked && errno == EWOULDBLOCK)
        return false;
    if (sxt_is_temporary_name(path)) {
        bool local = memcmp(path + strlen(path) - TAIL_LENGTH, this_machine().text, MACHINE_LENGTH) == 0;
        if (!(locked && local) && time(NULL) - walk(path, false) < DAY_SECONDS)
            return false;
    }
    sxt_remove_tree(path);
    return true;
}
