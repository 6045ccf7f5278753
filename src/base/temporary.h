// temporary.h: files and folders that must not outlast their process. Each is locked while it is in use, so
// that another process can tell what a killed one left behind.
#pragma once

#include "base/error.h"

// Makes a file or a folder that only its owner can read, whose path starts with `stem`. Gives its path, from
// malloc, and in `fd` the descriptor that holds the lock. NULL on failure, with errno set.
char *sxt_temporary_create(const char *stem, bool is_folder, int *fd);

// Whether the name is one that sxt_temporary_create makes, on any machine.
bool sxt_is_temporary_name(const char *name);

// Removes a file or folder of this user's unless it is locked, and says whether it did. Locks may not reach
// across machines, so another machine's temporary must also have been left alone for a day.
bool sxt_remove_unless_in_use(const char *path);

// Removes what it can of a file or folder. Links are not followed.
void sxt_remove_tree(const char *path);
