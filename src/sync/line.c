#include "sync/line.h"

#include <math.h>

#include "sync/curve.h"
#include "sync/hull.h"

// The search for the least error is cubic, so it tries only so many corners of each hull.
enum { TRIED_CORNERS = 48 };

static const struct sxt_line no_line = {.slope = NAN};

// A line in exact numbers. There is none while its step is zero.
struct limit {
    struct sxt_point through, step;
};

static struct sxt_line line_of(struct limit limit)
{
    return limit.step.x ? (struct sxt_line){limit.through, (double)limit.step.y / (double)limit.step.x}
                        : no_line;
}

// Each pair of opposite messages limits the slope. The pairs that matter are those touched by two parallel
// lines as they roll round the hulls.
static bool find_slope_limits(struct sxt_points ceiling, struct sxt_points floor, struct limit *least,
                              struct limit *greatest)
{
    const struct sxt_point *high = ceiling.items, *last = high + ceiling.count - 1;
    const struct sxt_point *low = floor.items + floor.count - 1;
    for (;;) {
        if (high->x > low->x) {
            struct sxt_point step = sxt_step_between(*low, *high);
            if (!greatest->step.x || sxt_is_flatter(step, greatest->step))
                *greatest = (struct limit){*low, step};
        } else if (high->x < low->x) {
            struct sxt_point step = sxt_step_between(*high, *low);
            if (!least->step.x || sxt_is_flatter(least->step, step))
                *least = (struct limit){*high, step};
        } else if (high->y < low->y) {
            return false;
        }
        if (high == last && low == floor.items)
            return true;
        if (low == floor.items || (high != last && sxt_is_flatter(sxt_step_between(high[0], high[1]),
                                                                  sxt_step_between(low[-1], low[0]))))
            high++;
        else
            low--;
    }
}

// The level line midway between the highest floor and the lowest ceiling.
static struct sxt_line level_line(const struct sxt_link *link)
{
    struct sxt_span room = SXT_ALL_TIME;
    for (size_t i = 0; i < link->backward_hull.count; i++)
        room.begin = SXT_MAX(room.begin, link->backward_hull.items[i].y);
    for (size_t i = 0; i < link->forward_hull.count; i++)
        room.end = SXT_MIN(room.end, link->forward_hull.items[i].y);
    return (struct sxt_line){{link->forward_hull.items[0].x, sxt_span_middle(room)}, 0};
}

void sxt_link_find_limits(struct sxt_link *link)
{
    link->least = link->greatest = no_line;
    link->kind = SXT_LINK_ABSENT;
    if (!link->forward_hull.count || !link->backward_hull.count)
        return;
    struct limit least = {0}, greatest = {0};
    link->kind = SXT_LINK_APPROXIMATE;
    if (!find_slope_limits(link->forward_hull, link->backward_hull, &least, &greatest))
        return;
    bool both = least.step.x && greatest.step.x;
    if ((greatest.step.x && greatest.step.y <= 0) || (both && sxt_is_flatter(greatest.step, least.step)))
        return;
    link->kind = both ? SXT_LINK_ACCURATE : SXT_LINK_INCOMPLETE;
    link->least = least.step.y < 0 ? level_line(link) : line_of(least);
    link->greatest = line_of(greatest);
}

struct sxt_span sxt_link_span(const struct sxt_link *link)
{
    struct sxt_span span = SXT_EMPTY_SPAN;
    const struct sxt_points hulls[] = {link->forward_hull, link->backward_hull};
    for (size_t i = 0; i < SXT_COUNT(hulls); i++)
        if (hulls[i].count)
            span = sxt_span_union(
                span, (struct sxt_span){hulls[i].items[0].x, hulls[i].items[hulls[i].count - 1].x});
    return span;
}

double sxt_line_room(struct sxt_line line, struct sxt_points hull, int side)
{
    double room = INFINITY;
    for (size_t i = 0; i < hull.count; i++)
        room = fmin(room, -side * sxt_line_above(line, hull.items[i]));
    return room;
}

// The limits can cross on a message, which rounding might then invert.
static struct sxt_line clear_of_hulls(const struct sxt_link *link, struct sxt_line line)
{
    double up = sxt_line_room(line, link->forward_hull, 1),
           down = sxt_line_room(line, link->backward_hull, -1);
    double margin = fmin(2, (up + down) / 2);
    line.through.y = sxt_ns_shift(line.through.y, fmax(0, margin - down) - fmax(0, margin - up));
    return line;
}

struct sxt_line sxt_link_middle(const struct sxt_link *link)
{
    struct sxt_line least = link->least, greatest = link->greatest;
    double slope = least.slope, share = 0.5;
    if (greatest.slope > least.slope) {
        // The bisector divides the opposite side of a triangle as the two other sides do.
        share = hypot(1, least.slope) / (hypot(1, least.slope) + hypot(1, greatest.slope));
        slope += share * (greatest.slope - least.slope);
    }
    // It is pinned at the nearest corner, so that it is exact where it has least room.
    struct sxt_point at = greatest.through;
    double nearest = INFINITY;
    for (size_t i = 0; i < link->forward_hull.count; i++) {
        struct sxt_point corner = link->forward_hull.items[i];
        double above = (1 - share) * sxt_line_above(least, corner) + share * sxt_line_above(greatest, corner);
        if (fabs(above) < nearest) {
            nearest = fabs(above);
            at = (struct sxt_point){corner.x, sxt_ns_shift(corner.y, above)};
        }
    }
    return clear_of_hulls(link, (struct sxt_line){at, slope});
}

static double error_of(const struct sxt_link *link, struct sxt_line line)
{
    double sum = 0;
    for (size_t i = 0; i < link->forward_hull.count; i++)
        sum += fmax(0, sxt_line_above(line, link->forward_hull.items[i]));
    for (size_t i = 0; i < link->backward_hull.count; i++)
        sum += fmax(0, -sxt_line_above(line, link->backward_hull.items[i]));
    return sum;
}

struct sxt_line sxt_link_least_error(const struct sxt_link *link)
{
    struct sxt_points ceiling = link->forward_hull, floor = link->backward_hull;
    // If no such line rises, the clocks are taken to run alike.
    struct sxt_line best = {{sxt_span_middle(sxt_link_span(link)), level_line(link).through.y}, 1};
    double least = INFINITY;
    for (size_t i = 0; i < ceiling.count; i += 1 + ceiling.count / TRIED_CORNERS) {
        for (size_t j = 0; j < floor.count; j += 1 + floor.count / TRIED_CORNERS) {
            struct sxt_line line =
                line_of((struct limit){floor.items[j], sxt_step_between(floor.items[j], ceiling.items[i])});
            double error = line.slope > 0 ? error_of(link, line) : INFINITY;
            if (error < least) {
                least = error;
                best = line;
            }
        }
    }
    return best;
}

// A link seen from either of its hosts.
struct link_view {
    bool mirrored;
    double least, greatest;
};

static struct sxt_point seen(struct link_view view, struct sxt_point point)
{
    return view.mirrored ? (struct sxt_point){point.y, point.x} : point;
}

// The furthest that an allowed line gets at `x`: upwards under a ceiling (`side` 1), or downwards over a
// floor (-1). It is held back by each corner, given the limits of its slope, and by the edge across `x`.
static sxt_ns furthest(struct link_view view, struct sxt_points hull, int side, sxt_ns x)
{
    sxt_ns tightest = side * SXT_NS_MAX;
    for (size_t i = 0; i < hull.count; i++) {
        struct sxt_point corner = seen(view, hull.items[i]);
        double run = (double)sxt_ns_sub(x, corner.x);
        double rise = run == 0 ? 0 : run * (side * run > 0 ? view.greatest : view.least);
        struct sxt_point next = seen(view, hull.items[i + (i + 1 < hull.count)]);
        if (corner.x < x && x < next.x) {
            double along = run * (double)(next.y - corner.y) / (double)(next.x - corner.x);
            rise = side > 0 ? fmin(rise, along) : fmax(rise, along);
        }
        // Rounding is outwards, with room for the last digits of the slope.
        sxt_ns y = sxt_ns_shift(corner.y, side * ceil(side * rise + fabs(rise) * 1e-15));
        tightest = side > 0 ? SXT_MIN(tightest, y) : SXT_MAX(tightest, y);
    }
    return tightest;
}

struct sxt_span sxt_link_carry(const struct sxt_link *link, uint32_t host, struct sxt_span times)
{
    bool mirrored = host != link->from;
    if (link->kind != SXT_LINK_ACCURATE || sxt_span_is_all(times) || (mirrored && link->least.slope == 0))
        return SXT_ALL_TIME;
    struct link_view view = {mirrored, mirrored ? 1 / link->greatest.slope : link->least.slope,
                             mirrored ? 1 / link->least.slope : link->greatest.slope};
    struct sxt_span range = {
        furthest(view, mirrored ? link->forward_hull : link->backward_hull, -1, times.begin),
        furthest(view, mirrored ? link->backward_hull : link->forward_hull, 1, times.end)};
    return range.begin == -SXT_NS_MAX || range.end == SXT_NS_MAX ? SXT_ALL_TIME : range;
}

struct sxt_span sxt_link_range(const struct sxt_link *link, sxt_ns x)
{
    return sxt_link_carry(link, link->from, (struct sxt_span){x, x});
}
