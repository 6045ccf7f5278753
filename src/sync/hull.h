// hull.h: the only messages that can limit a straight line between two clocks: the lower convex hull of the
// ceilings and the upper one of the floors. Points come in any order, and memory follows the hulls' size.
// The arithmetic is exact for times within SXT_FIT_TIME_LIMIT of zero.
#pragma once

#include "sync/solution.h"

#define SXT_FIT_TIME_LIMIT ((INT64_C(1) << 62) - 16)

static inline sxt_ns sxt_within_fit_limit(sxt_ns time)
{
    return SXT_MIN(SXT_MAX(time, -SXT_FIT_TIME_LIMIT), SXT_FIT_TIME_LIMIT);
}

// A lower hull. A zeroed one is empty.
struct sxt_hull {
    SXT_ARRAY(struct sxt_point) corners; // By rising x.
    SXT_ARRAY(struct sxt_point) waiting; // Points that would be dear to insert one by one.
};

// A zeroed one is empty.
struct sxt_corridor {
    struct sxt_hull ceiling, floor; // The floor is upside down until the corridor is closed.
};

SXT_MUST_USE struct sxt_error *sxt_hull_add(struct sxt_hull *hull, struct sxt_point point);

static inline struct sxt_error *sxt_corridor_add(struct sxt_corridor *corridor, struct sxt_mark mark)
{
    return sxt_hull_add(mark.floor ? &corridor->floor : &corridor->ceiling,
                        (struct sxt_point){mark.x, mark.floor ? -mark.y : mark.y});
}

// Both are for a corridor that is still open. Only points that may be corners travel.
void sxt_corridor_pack(const struct sxt_corridor *corridor, struct sxt_text *out);
SXT_MUST_USE struct sxt_error *sxt_corridor_absorb(struct sxt_corridor *corridor, struct sxt_str *packed);

// Ends the adding, and lends the corridor's hulls to `link`.
SXT_MUST_USE struct sxt_error *sxt_corridor_close(struct sxt_corridor *corridor, struct sxt_link *link);

// Leaves it empty, and usable.
void sxt_corridor_deinit(struct sxt_corridor *corridor);
SXT_DEFINE_AUTO_VALUE(sxt_corridor)

// By x, then y.
int sxt_compare_points(const void *left, const void *right);

// Whether step `a` rises less steeply than step `b`. Both go to the right.
static inline bool sxt_is_flatter(struct sxt_point a, struct sxt_point b)
{
    return (sxt_i128)a.y * b.x < (sxt_i128)b.y * a.x;
}

static inline struct sxt_point sxt_step_between(struct sxt_point from, struct sxt_point to)
{
    return (struct sxt_point){to.x - from.x, to.y - from.y};
}
