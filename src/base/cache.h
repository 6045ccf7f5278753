// cache.h: the folder for whatever is built from a trace: $SEXTANT_CACHE, or else `sextant` in the user's
// cache.
//
// An entry is a file or a folder, named by its kind and by a key that covers all that it was made from. It is
// built under a temporary name and renamed, so that a crash leaves nothing half-made under a real one.
// Whoever uses an entry holds a lock on it, and trimming removes the longest unused of the others. Only names
// of this module's own making are ever removed, whatever folder the user chose. Only its owner can read an
// entry.
#pragma once

#include "base/error.h"

// Refuses environment variables that make no sense, with SXT_E_USAGE.
SXT_MUST_USE struct sxt_error *sxt_cache_check_settings(void);

// Removes the unfinished entries of processes that have ended, from the cache and the temporary folder.
void sxt_cache_remove_abandoned(void);

struct sxt_cache_key {
    uint64_t words[2]; // Start from zero.
};

void sxt_cache_key_add(struct sxt_cache_key *key, const void *bytes, size_t length);
// Adds what changes when the file does: its identity, size and times.
SXT_MUST_USE struct sxt_error *sxt_cache_key_add_file(struct sxt_cache_key *key, const char *path);

// A zeroed one is no entry.
struct sxt_cache_entry {
    char *path;       // NULL when there is none.
    int fd;           // Holds the lock. A file that is being built is open for reading and writing.
    bool temporary;   // It goes when it is closed.
    char *final_path; // NULL when the cache could not be written, so that it lives in the temporary folder.
};

// `kind` is a lower-case word. Leaves no entry if the cache has none.
SXT_MUST_USE struct sxt_error *sxt_cache_find(const char *kind, struct sxt_cache_key key,
                                              struct sxt_cache_entry *ret);

enum sxt_cache_flag {
    SXT_CACHE_FOLDER = 1 << 0,
    SXT_CACHE_ELSEWHERE = 1 << 1, // Go straight to the temporary folder, as when the cache's disk is full.
};

SXT_MUST_USE struct sxt_error *sxt_cache_create(const char *kind, struct sxt_cache_key key, unsigned flags,
                                                struct sxt_cache_entry *ret);

// Keeps a complete entry for later runs if it can, and trims the cache. Either way the entry stays usable,
// though its path may change.
void sxt_cache_commit(struct sxt_cache_entry *entry);

// Removes an entry that turned out to be damaged, and closes it.
void sxt_cache_discard(struct sxt_cache_entry *entry);

void sxt_cache_entry_deinit(struct sxt_cache_entry *entry);
SXT_DEFINE_AUTO_VALUE(sxt_cache_entry)

// Whether a file's name is that of an entry.
bool sxt_is_cache_name(const char *name);

// Marks a folder's files as they are now; false if it cannot.
bool sxt_cache_seal(const struct sxt_cache_entry *entry);
// As sxt_cache_find, but discards a folder that has changed since it was sealed.
SXT_MUST_USE struct sxt_error *sxt_cache_find_sealed(const char *kind, struct sxt_cache_key key,
                                                     struct sxt_cache_entry *ret);
