// density.h: how much happens when. Where that takes little reading the events are counted, and otherwise the
// packet index's bytes stand for them, so that the cost never follows the size of the trace.
#pragma once

#include "timeline/timeline.h"

// The caller sets the first three members.
struct sxt_density {
    struct sxt_span span;
    size_t count;
    double *values; // One for each of `count` buckets, zeroed.
    bool exact;     // They count events, not bytes.
    double scale;   // Buckets per nanosecond.
};

SXT_MUST_USE struct sxt_error *sxt_density_measure(struct sxt_density *density,
                                                   const struct sxt_timeline *timeline);
