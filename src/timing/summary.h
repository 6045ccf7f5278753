// summary.h: the groups of a timing command, of which there may be more than fit in memory. When their table
// is full it is set aside on disk, and the parts of each group meet again in a sort. Zeroed is empty.
#pragma once

#include "aggregate/distribution.h"
#include "base/sorter.h"

struct sxt_timing_figures {
    uint64_t count, failures;
    sxt_ns min, mean, p99, max, total;
};

struct sxt_timing_summary {
    struct sxt_distributions groups; // Once ranked, one that has all the durations.
    SXT_ARRAY(uint64_t) failures;    // By group.
    struct sxt_sorter set_aside;
    struct sxt_sorter ranked; // Figures, each followed by the packed name. The greatest total is first.
};

SXT_MUST_USE struct sxt_error *sxt_timing_summary_add(struct sxt_timing_summary *summary,
                                                      const struct sxt_value *name, size_t count,
                                                      sxt_ns duration, bool failed);
// No more can be added.
SXT_MUST_USE struct sxt_error *sxt_timing_summary_rank(struct sxt_timing_summary *summary);
void sxt_timing_summary_deinit(struct sxt_timing_summary *summary);
