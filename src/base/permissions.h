// permissions.h: who may read output that is made from other files. It is no more readable than they are.
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/error.h"

// The permissions of all but the owner.
enum { SXT_PRIVATE = 0077 };

struct sxt_permissions {
    mode_t withheld;       // The permissions that the output must be created without.
    gid_t group;           // The one that the output will get.
    bool group_is_wider;   // A default ACL there would give the group's permissions to others too.
    char place[PATH_MAX];  // The nearest folder above the output that exists.
    char folder[PATH_MAX]; // That of the last source, which has been counted.
};

// For output that is made in `folder`, which need not exist yet.
void sxt_permissions_init(struct sxt_permissions *permissions, const char *folder);

// Leaves out those who cannot read this file, or one of the folders that lead to it and not to the output.
// A path that goes on into an archive stands for the archive. What has no file, such as a pipe, is private.
void sxt_permissions_limit(struct sxt_permissions *permissions, const char *source);
