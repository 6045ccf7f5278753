// coverage.h: the gaps of each CPU of a host, which are the times when events may be missing. They are worked
// out before the replay, since a loss is only declared after it has happened, and who runs at first only
// shows at the next switch.
#pragma once

#include "kernel/layout.h"

// A CPU enters or leaves a gap, before the events of this time.
struct sxt_coverage_change {
    sxt_ns time;
    int32_t cpu;
    bool in_gap;
    int64_t tid; // Who is running as the gap ends, or SXT_UNKNOWN_ID.
};

struct sxt_coverage {
    SXT_ARRAY(struct sxt_coverage_change)
    changes;       // By time, on the host's own clock. Every CPU starts in a gap.
    bool *streams; // By index: those to replay. Of kernel traces that overlap, only the largest is used.
    struct sxt_span span; // Of their events.
};

SXT_MUST_USE struct sxt_error *sxt_coverage_init(struct sxt_coverage *coverage, const struct sxt_set *set,
                                                 const struct sxt_host *host,
                                                 const struct sxt_kernel_layout *layout);
void sxt_coverage_deinit(struct sxt_coverage *coverage);

// A trace that names no CPU is taken to be of one.
static inline int32_t sxt_cpu_or_first(int32_t cpu)
{
    return cpu == SXT_NO_CPU ? 0 : cpu;
}
