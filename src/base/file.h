// file.h: whole reads and writes that survive interruptions, with errors that name the file.
#pragma once

#include <sys/types.h>

#include "base/text.h"

// `SXT_AUTO(sxt_fd) int fd = -1` closes a descriptor when its scope ends.
void sxt_fd_cleanup(const int *fd);

// Opens a regular file for reading. Anything else is refused, since a FIFO would block for ever.
SXT_MUST_USE struct sxt_error *sxt_file_open(const char *path, int *fd, uint64_t *size);

// Reads `size` bytes at `offset`, or fewer where the file ends. `path` is for the error.
SXT_MUST_USE struct sxt_error *sxt_read_at(int fd, const char *path, void *buffer, size_t size,
                                           uint64_t offset, size_t *got);

// A closed pipe gives SXT_E_CANCELLED.
SXT_MUST_USE struct sxt_error *sxt_write_all(int fd, const char *path, const void *bytes, size_t size);

// Appends a whole file or pipe to `out`. More than `limit` bytes give SXT_E_LIMIT.
SXT_MUST_USE struct sxt_error *sxt_read_file(const char *path, size_t limit, struct sxt_text *out);

// Reads the start of a regular file, and gives how many bytes that was: none if it cannot.
size_t sxt_read_head(const char *path, void *buffer, size_t size);

// What follows the last slash, or all of it.
const char *sxt_file_name(const char *path);

// Makes a folder and those above it, where they are missing, without the permissions `withheld`.
SXT_MUST_USE struct sxt_error *sxt_make_folders(const char *path, mode_t withheld);

// Resolves as much of `path` as exists into `real`, of PATH_MAX bytes. False if `..` follows what is missing.
bool sxt_resolve_existing(const char *path, char *real);
// Whether `path` is `folder` or below it. Both are resolved.
bool sxt_lies_in(const char *path, const char *folder);
