#include "base/permissions.h"

#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"

static bool has_acl(const char *path, const char *name)
{
    return getxattr(path, name, NULL, 0) > 0;
}

void sxt_permissions_init(struct sxt_permissions *readers, const char *folder)
{
    *readers = (struct sxt_permissions){.withheld = SXT_PRIVATE};
    struct stat status;
    if (!sxt_resolve_existing(folder, readers->place) || stat(readers->place, &status) != 0)
        return;
    readers->withheld = 0;
    readers->group = status.st_mode & S_ISGID ? status.st_gid : getegid();
    readers->group_is_wider = has_acl(readers->place, "system.posix_acl_default");
}

static void count(struct sxt_permissions *readers, const char *path)
{
    struct stat status;
    // With an ACL, the mode does not say who is shut out.
    if (stat(path, &status) != 0 || has_acl(path, "system.posix_acl_access")) {
        readers->withheld = SXT_PRIVATE;
        return;
    }
    mode_t needed = S_ISDIR(status.st_mode) ? S_IROTH | S_IXOTH : S_IROTH;
    bool group = (status.st_mode >> 3 & needed) == needed, others = (status.st_mode & needed) == needed;
    if (!group || !others) {
        bool same_group = group && status.st_gid == readers->group && !readers->group_is_wider;
        readers->withheld |= same_group ? S_IRWXO : SXT_PRIVATE;
    }
}

void sxt_permissions_limit(struct sxt_permissions *readers, const char *source)
{
    char real[PATH_MAX];
    struct stat status;
    if (!sxt_resolve_existing(source, real) || stat(real, &status) != 0 || S_ISDIR(status.st_mode)) {
        readers->withheld = SXT_PRIVATE;
        return;
    }
    count(readers, real);
    char *folder = dirname(real);
    if (strcmp(folder, readers->folder) == 0)
        return;
    (void)snprintf(readers->folder, sizeof(readers->folder), "%s", folder);
    for (; readers->withheld != SXT_PRIVATE && !sxt_lies_in(readers->place, folder); folder = dirname(folder))
        count(readers, folder);
}
