// staging.h: output is made under a temporary name beside its real one, which it only gets when it is whole.
#pragma once

#include "query/query.h"

struct sxt_staging {
    const char *path;   // Where to make the file or folder, which does not exist yet.
    const char *target; // Its real name, with the links in its folder's path resolved.
    const char *shown;  // As the user gave it.
    char *folder;       // The temporary one.
    int lock;           // On that.
    mode_t withheld;    // The permissions that the output must be created without.
    bool replace, overwrite;
    struct sxt_monitor *monitor;
    struct sxt_arena arena;
};

// Refuses a target that lies in a trace, holds one of the set's, or exists. `replace` allows the last for an
// earlier output. Call sxt_staging_deinit even after a failure.
SXT_MUST_USE struct sxt_error *sxt_staging_init(struct sxt_staging *staging, const struct sxt_query *query,
                                                const char *target, bool replace);
// For one file, where the caller has made sure that whatever is at `target` may go.
SXT_MUST_USE struct sxt_error *sxt_staging_init_over(struct sxt_staging *staging,
                                                     const struct sxt_query *query, const char *target);
SXT_MUST_USE struct sxt_error *sxt_staging_commit(struct sxt_staging *staging);
// Removes what was not committed, or what was replaced.
void sxt_staging_deinit(struct sxt_staging *staging);
SXT_DEFINE_AUTO_VALUE(sxt_staging)
