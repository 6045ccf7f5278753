// transform.h: maps one clock onto another. It is piecewise linear, continuous and never decreasing, and
// works in integers throughout. A zeroed transform is the identity.
#pragma once

#include "base/ns.h"

// A slope is a fixed-point number. Its rounding costs under a nanosecond in three days.
enum { SXT_SLOPE_BITS = 48 };
#define SXT_SLOPE_ONE (INT64_C(1) << SXT_SLOPE_BITS)

// From `from` up to the next piece, time t becomes to + slope * (t - from). The first piece also covers all
// before it.
struct sxt_piece {
    sxt_ns from, to;
    int64_t slope; // 0 or more.
};

struct sxt_transform {
    const struct sxt_piece *pieces; // Borrowed; by rising `from` and `to`.
    size_t count;
};

// SXT_NS_MIN and SXT_NS_MAX stand for no time or for ever, and stay as they are.
sxt_ns sxt_transform_apply(struct sxt_transform transform, sxt_ns time);

// The latest time that maps to `time` or earlier: what holds then is what holds at `time` on the other clock.
sxt_ns sxt_transform_invert(struct sxt_transform transform, sxt_ns time);
