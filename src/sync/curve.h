// curve.h: points and lines between two clocks, and the transforms that are made from them and from each
// other. A transform's pieces live in the given arena.
#pragma once

#include <math.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/transform.h"

// x on the clock of a link's `from`, y on that of its `to`.
struct sxt_point {
    sxt_ns x, y;
};

struct sxt_points {
    const struct sxt_point *items;
    size_t count;
};

// A message as a limit on a map from x to y. The map passes at or above a floor (a message that x's host
// received), and at or below any other mark.
struct sxt_mark {
    sxt_ns x, y;
    bool floor;
};

// The slope is NaN when there is no such line.
struct sxt_line {
    struct sxt_point through;
    double slope;
};

// Rounds, and saturates.
static inline sxt_ns sxt_ns_shift(sxt_ns time, double by)
{
    if (SXT_LIKELY(fabs(by) < 0x1p62))
        return sxt_ns_add(time, llrint(by));
    return by < 0 ? -SXT_NS_MAX : SXT_NS_MAX;
}

static inline sxt_ns sxt_span_middle(struct sxt_span span)
{
    return (sxt_ns)(((sxt_i128)span.begin + span.end) / 2);
}

static inline double sxt_span_width(struct sxt_span span)
{
    return (double)sxt_ns_sub(span.end, span.begin);
}

SXT_MUST_USE struct sxt_error *sxt_curve_of_line(struct sxt_line line, struct sxt_arena *arena,
                                                 struct sxt_transform *ret);

// Passes exactly through the knots: one or more, by rising x, with a y that never falls.
SXT_MUST_USE struct sxt_error *sxt_curve_of_knots(struct sxt_points knots, struct sxt_arena *arena,
                                                  struct sxt_transform *ret);

// A flat piece becomes a jump.
SXT_MUST_USE struct sxt_error *sxt_curve_inverse(struct sxt_transform curve, struct sxt_arena *arena,
                                                 struct sxt_transform *ret);

// `first`, which has pieces, and then `second`.
SXT_MUST_USE struct sxt_error *sxt_curve_compose(struct sxt_transform first, struct sxt_transform second,
                                                 struct sxt_arena *arena, struct sxt_transform *ret);
