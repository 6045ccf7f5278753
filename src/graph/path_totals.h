// path_totals.h: the time that a path spends on each thread.
#pragma once

#include "base/totals.h"
#include "graph/path.h"

struct sxt_path_total {
    uint32_t host;
    const struct sxt_object *thread; // Or NULL.
    enum sxt_path_state state;
    sxt_ns first, time;
};

// Fills zeroed totals, whose ranked records each start with a struct sxt_path_total, the greatest first.
// Without `by_state`, a thread's states are added up.
SXT_MUST_USE struct sxt_error *sxt_path_add_up(const struct sxt_path *path, bool by_state,
                                               struct sxt_totals *ret);
