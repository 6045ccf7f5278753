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

void sxt_permissions_init(struct sxt_permissions *permissions, const char *folder)
{
    *permissions = (struct sxt_permissions){.withheld = SXT_PRIVATE};
    struct stat status;
    if (!sxt_resolve_existing(folder, permissions->place) || stat(permissions->place, &status) != 0)
        return;
    permissions->withheld = 0;
    permissions->group = status.st_mode & S_ISGID ? status.st_gid : getegid();
    permissions->group_is_wider = has_acl(permissions->place, "system.posix_acl_default");
}

static void count(struct sxt_permissions *permissions, const char *path)
{
    struct stat status;
    // With an ACL, the mode does not say who is shut out.
    if (stat(path, &status) != 0 || has_acl(path, "system.posix_acl_access")) {
        permissions->withheld = SXT_PRIVATE;
        return;
    }
    mode_t needed = S_ISDIR(status.st_mode) ? S_IROTH | S_IXOTH : S_IROTH;
    bool group = (status.st_mode >> 3 & needed) == needed, others = (status.st_mode & needed) == needed;
    if (!group || !others) {
        bool same_group = group && status.st_gid == permissions->group && !permissions->group_is_wider;
        permissions->withheld |= same_group ? S_IRWXO : SXT_PRIVATE;
    }
}

void sxt_permissions_limit(struct sxt_permissions *permissions, const char *source)
{
    char real[PATH_MAX];
    struct stat status;
    if (!sxt_resolve_existing(source, real) || stat(real, &status) != 0 || S_ISDIR(status.st_mode)) {
        permissions->withheld = SXT_PRIVATE;
        return;
    }
    count(permissions, real);
    char *folder = dirname(real);
    if (strcmp(folder, permissions->folder) == 0)
        return;
    (void)snprintf(permissions->folder, sizeof(permissions->folder), "%s", folder);
    for (; permissions->withheld != SXT_PRIVATE && !sxt_lies_in(permissions->place, folder);
         folder = dirname(folder))
        count(permissions, folder);
}
