// folder.h: a recording's folder. Each file is new, private and the owner's from the moment that it is made.
#pragma once

#include <sys/types.h>

#include "base/text.h"

struct sxt_user {
    uid_t uid;
    gid_t gid;
};

// Whoever ran sudo, or else this user.
struct sxt_user sxt_sudo_user(void);

struct sxt_record_folder {
    const char *path; // NULL until it is made.
    int fd;
    struct sxt_user owner;
    uint64_t reserve; // The room to leave on its disk.
};

// Fails if `path` exists, or if its disk is nearly full.
SXT_MUST_USE struct sxt_error *sxt_record_folder_init(struct sxt_record_folder *folder, const char *path,
                                                      struct sxt_user owner);
void sxt_record_folder_deinit(struct sxt_record_folder *folder);

// Free bytes, less those that only root may use.
uint64_t sxt_folder_room(const struct sxt_record_folder *folder);
uint64_t sxt_folder_bytes(const struct sxt_record_folder *folder);

// Opens a new file for reading and writing.
SXT_MUST_USE struct sxt_error *sxt_folder_create_file(const struct sxt_record_folder *folder,
                                                      const char *name, int *ret);
// Makes a folder in it, which the caller then releases.
SXT_MUST_USE struct sxt_error *sxt_folder_create_inner(const struct sxt_record_folder *folder,
                                                       const char *name, struct sxt_record_folder *ret);
