// build_id_cache.h: where `perf record` keeps copies of the binaries that it saw, and `perf archive` unpacks
// them.
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "symbols/origin.h"

enum { SXT_BUILD_ID_CACHES = 3 };

// The path of `leaf` in one of the caches: empty if there can be none, and NULL for lack of memory.
static inline const char *sxt_cached_by_build_id(struct sxt_arena *arena,
                                                 const struct sxt_recording_origin *origin, unsigned cache,
                                                 const char *build_id, const char *leaf)
{
    const char *root = cache < 2 ? origin->folders[0] : getenv("HOME");
    if (!root || strlen(build_id) < 3)
        return "";
    return sxt_arena_printf(arena, "%s/%s.build-id/%.2s/%s%s", root, cache ? ".debug/" : "", build_id,
                            build_id + 2, leaf);
}

// Before 5.11, perf padded a shorter id with zeros to 20 bytes.
static inline bool sxt_same_build(const char *recorded, const char *actual)
{
    size_t length = strlen(actual);
    return length && strncmp(recorded, actual, length) == 0 &&
           !recorded[length + strspn(recorded + length, "0")];
}
