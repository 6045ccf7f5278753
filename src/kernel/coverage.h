// coverage.h: when each CPU of a host is in sight, which is when none of its events are missing. It is worked
// out before the replay, since a loss is only declared after it has happened, and who runs at first only
// shows at the next switch.
#pragma once

#include "kernel/layout.h"

// A CPU comes into sight or goes out of it, before the events of this time.
struct sxt_coverage_change {
    sxt_ns time;
    int32_t cpu;
    bool blind;
    int64_t tid; // Who is running as it comes into sight, or SXT_UNKNOWN_ID.
};

struct sxt_coverage {
    SXT_ARRAY(struct sxt_coverage_change)
    changes;       // By time, on the host's own clock. Every CPU starts out blind.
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
