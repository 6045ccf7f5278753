// line.h: the straight lines that a link's hulls allow.
#pragma once

#include "sync/solution.h"

// Sets the link's kind and the limits of its slope. The kind is approximate if no rising line fits.
void sxt_link_find_limits(struct sxt_link *link);

// Of an accurate link: the line that halves the angle between its limits.
struct sxt_line sxt_link_middle(const struct sxt_link *link);

// The rising line through a corner of each hull that leaves the least sum of distances on the wrong side.
struct sxt_line sxt_link_least_error(const struct sxt_link *link);

// How far the line can rise (`side` 1) or fall (-1) before it meets a corner of the hull.
double sxt_line_room(struct sxt_line line, struct sxt_points hull, int side);

// The x of the first and last corners of the hulls.
struct sxt_span sxt_link_span(const struct sxt_link *link);

// The times that an accurate link allows on its other clock while that of `host` is within `times`.
// It is all time when there is no limit.
struct sxt_span sxt_link_carry(const struct sxt_link *link, uint32_t host, struct sxt_span times);

// How far the line passes above a point.
static inline double sxt_line_above(struct sxt_line line, struct sxt_point point)
{
    return (double)sxt_ns_sub(line.through.y, point.y) +
           line.slope * (double)sxt_ns_sub(point.x, line.through.x);
}
