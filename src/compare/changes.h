// changes.h: compares two digests. A change is significant if chance does not explain it, however many
// things were compared, and if it is large enough to matter (docs/diff.md).
#pragma once

#include "compare/digest.h"

struct sxt_compare_options {
    const char *service; // Or NULL for all.
    double threshold;    // The part by which something must have grown, such as 0.1.
};

// Fills a zeroed comparison, which borrows from the digests. Only their scratch space changes.
SXT_MUST_USE struct sxt_error *sxt_compare_digests(struct sxt_digest digests[SXT_SIDES],
                                                   struct sxt_compare_options options,
                                                   struct sxt_comparison *comparison);
