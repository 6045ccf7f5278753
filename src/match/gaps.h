// gaps.h: the stretches of time in which some kinds of event may be missing, by host, on the set's clock.
// A zeroed struct has none. Any number of readers.
#pragma once

#include "trace/set.h"

struct sxt_gap {
    uint32_t host;
    struct sxt_span span;
};

struct sxt_gaps {
    SXT_ARRAY(struct sxt_gap) list; // By host, then time. Those of one host do not overlap.
    uint64_t lost_events;           // At least: a loss of unknown size counts as one, as does a packet.
    bool uncounted;                 // There is such a loss.
};

// What the tracer lost and the damage known so far, where they touch `span`, in the streams that can hold one
// of `classes` (by index; NULL for all). Nothing may be reading the set.
SXT_MUST_USE struct sxt_error *sxt_gaps_init(struct sxt_gaps *gaps, const struct sxt_set *set,
                                             const bool *classes, struct sxt_span span);
void sxt_gaps_deinit(struct sxt_gaps *gaps);
SXT_DEFINE_AUTO_VALUE(sxt_gaps)

// Adds where the clock of such a stream stepped back. No event is missing there, but no duration across is
// known.
SXT_MUST_USE struct sxt_error *sxt_gaps_add_lost_time(struct sxt_gaps *gaps, const struct sxt_set *set,
                                                      const bool *classes);

// The host's first gap that ends at `time` or later; or NULL.
const struct sxt_span *sxt_gap_after(const struct sxt_gaps *gaps, uint32_t host, sxt_ns time);

// Whether one of the host's gaps touches the time between `a` and `b`, which may come in either order.
static inline bool sxt_gaps_touch(const struct sxt_gaps *gaps, uint32_t host, sxt_ns a, sxt_ns b)
{
    const struct sxt_span *gap = sxt_gap_after(gaps, host, SXT_MIN(a, b));
    return gap && gap->begin <= SXT_MAX(a, b);
}
