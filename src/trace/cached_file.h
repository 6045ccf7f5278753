// cached_file.h: a file that is built from one host's traces, such as its history: found in the cache, or
// built.
//
// A change to the traces gives another key, so nothing stale is ever found. An entry that will not open is
// built again. If the cache is full or cannot be written, the file goes to the temporary folder for this run.
// Nor is it kept if reading met damage, so that the next run meets that damage and reports it too.
// Hosts are independent: several may be built at once.
#pragma once

#include "trace/set.h"

struct sxt_file_recipe {
    const char *kind;         // A lower-case word.
    unsigned version;         // Changes whenever the same traces would give another file.
    struct sxt_cache_key key; // Of whatever else decides the file; may be zero.
    void *context;
    // Optional. Does the reading before `build`, once. For a file of all hosts, it is the whole team's step.
    struct sxt_error *(*gather)(void *context);
    // Fills an empty file, and may be called twice. A failure to write is an SXT_E_IO that names `path`.
    struct sxt_error *(*build)(void *context, int fd, const char *path);
    // Makes the file ready for use. Both arguments last as long as the entry.
    struct sxt_error *(*open)(void *context, int fd, const char *path);
};

// A zeroed one is no file.
struct sxt_cached_file {
    struct sxt_cache_entry entry; // It is `temporary` if it was not kept.
    bool built;                   // Rather than found.
};

// With a NULL host, the file is built from all of them. That is collective, and only the leader gets the
// file.
SXT_MUST_USE struct sxt_error *sxt_cached_file_open(const struct sxt_set *set, const struct sxt_host *host,
                                                    const struct sxt_file_recipe *recipe,
                                                    struct sxt_cached_file *ret);

// A table that is small enough to keep in memory. `fill` appends its bytes, and is called at most once.
struct sxt_table_recipe {
    const char *kind;
    unsigned version;
    struct sxt_error *(*fill)(void *context, struct sxt_text *out);
    void *context;
    struct sxt_cache_key key; // May be zero.
};

// Replaces the text of *ret. With a NULL host it is collective, and every peer gets the table.
SXT_MUST_USE struct sxt_error *sxt_cached_table_read(const struct sxt_set *set, const struct sxt_host *host,
                                                     struct sxt_table_recipe recipe, struct sxt_text *ret);

// For damage that only shows in use: takes the file out of the cache, so that sxt_cached_file_open builds
// another. It stays open. Then answer again, or if part of the answer is out, fail with
// sxt_fail_damaged_cache.
void sxt_cached_file_discard(struct sxt_cached_file *cached);
SXT_ERROR_MAKER struct sxt_error *sxt_fail_damaged_cache(struct sxt_error *damage);

void sxt_cached_file_deinit(struct sxt_cached_file *cached);
SXT_DEFINE_AUTO_VALUE(sxt_cached_file)
