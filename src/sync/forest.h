// forest.h: groups of connected hosts, each with its reference and the most accurate path from every host to
// it.
#pragma once

#include "sync/fitting.h"

struct sxt_branch {
    uint32_t root, parent;       // A root is its own parent.
    const struct sxt_link *link; // To the parent; NULL at a root.
};

struct sxt_forest {
    struct sxt_branch *hosts;
    uint32_t *order; // Group by group: the root, then each host after its parent.
    uint32_t main_root;
};

// A link that has no fit joins its hosts only if messages lead from each to the other, by any way round, and
// neither is `loose`. The forest lives in the fitting's scratch arena.
SXT_MUST_USE struct sxt_error *sxt_forest_grow(struct sxt_fitting *fitting, const bool *loose,
                                               struct sxt_forest *ret);
