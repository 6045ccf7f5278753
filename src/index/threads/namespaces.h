// namespaces.h: one numbering for the threads of all of a host's PID namespaces, with no kernel trace.
// A namespace keeps its own numbers unless an earlier one uses some of them. Then all of its numbers rise by
// a multiple of SXT_ID_STEP. Once made, it may be read by any thread.
#pragma once

#include "base/map.h"
#include "index/threads/context_ids.h"

// Above Linux's greatest id, and round, so that the id in the container can still be read.
enum { SXT_ID_STEP = 10000000 };

// A zeroed one changes no number.
struct sxt_namespaces {
    struct sxt_map steps; // By space, for each that has events.
    bool renumbers;
};

// Whether the metadata leaves room for two threads with one number. It reads no events.
bool sxt_may_share_ids(const struct sxt_set *set, const struct sxt_host *host);

// Reads the host's events, unless the cache has the result.
SXT_MUST_USE struct sxt_error *sxt_namespaces_init(struct sxt_namespaces *namespaces,
                                                   const struct sxt_set *set, const struct sxt_host *host);
void sxt_namespaces_deinit(struct sxt_namespaces *namespaces);

static inline void sxt_renumber(const struct sxt_namespaces *namespaces, struct sxt_context_ids *ids)
{
    uint32_t steps = namespaces->renumbers ? sxt_map_get(&namespaces->steps, ids->space) : SXT_NONE;
    if (steps == SXT_NONE)
        return;
    ids->vtid += ids->vtid > 0 && ids->vtid < SXT_ID_STEP ? (int64_t)steps * SXT_ID_STEP : 0;
    ids->vpid += ids->vpid > 0 && ids->vpid < SXT_ID_STEP ? (int64_t)steps * SXT_ID_STEP : 0;
}
