// An outlier is a message that stands out alone from those around it, or one that contradicts the order of
// events. A curve or a step does neither, so pieces are left to follow it.
#include "sync/curve.h"
#include "sync/hull.h"
#include "sync/line.h"
#include "sync/pieces.h"

enum { LEAST_MESSAGES = 20, MESSAGES_PER_OUTLIER = 50, NEIGHBOURS = 4 };

// Where the clocks bend or step anyway, a message may lie between two steps. It must then stand out this much
// more.
enum { BENT_FACTOR = 64 };

// The two most demanding of the nearest opposite messages on one side.
struct neighbours {
    double tightest, second;
};

struct suspect {
    struct neighbours sides[2];
    sxt_ns next_ceiling; // The lowest from here on.
    bool outlier, in_conflict;
};

// The offset between the clocks that the mark gives, as seen by a mark of the kind `floor`: more is further
// out.
static double offset_of(const struct sxt_marks *marks, size_t at, bool floor)
{
    struct sxt_mark mark = marks->items[at], origin = marks->items[0];
    double offset = (double)((sxt_i128)(mark.y - origin.y) - (mark.x - origin.x));
    return floor ? offset : -offset;
}

static void find_neighbours(const struct sxt_marks *marks, struct suspect *suspects, int side)
{
    double recent[2][NEIGHBOURS];
    size_t seen[2] = {0};
    for (size_t step = 0; step < marks->count; step++) {
        size_t at = side ? marks->count - 1 - step : step;
        bool floor = marks->items[at].floor;
        struct neighbours found = {INFINITY, INFINITY};
        for (size_t i = 0; i < SXT_MIN(seen[!floor], NEIGHBOURS); i++) {
            found.second = fmin(found.second, fmax(found.tightest, recent[!floor][i]));
            found.tightest = fmin(found.tightest, recent[!floor][i]);
        }
        suspects[at].sides[side] = found;
        recent[floor][seen[floor]++ % NEIGHBOURS] = offset_of(marks, at, !floor);
    }
}

// Two neighbours on each side must contradict it, and by `factor` times what they differ among themselves.
static bool stands_out(const struct sxt_marks *marks, const struct suspect *suspects, size_t at, int factor)
{
    const struct neighbours *sides = suspects[at].sides;
    double agreed = fmax(sides[0].second, sides[1].second);
    return offset_of(marks, at, marks->items[at].floor) - agreed >
           factor * (agreed - fmin(sides[0].tightest, sides[1].tightest));
}

// A floor above a later ceiling is a conflict, as when a clock steps back. In each stretch of conflicts the
// direction with fewer messages gives way. Returns how many do.
static size_t settle_conflicts(const struct sxt_marks *marks, struct suspect *suspects)
{
    sxt_ns ceiling = SXT_NS_MAX, floor = SXT_NS_MIN;
    for (size_t at = marks->count; at--;) {
        suspects[at].next_ceiling = ceiling;
        if (!marks->items[at].floor && !suspects[at].outlier)
            ceiling = SXT_MIN(ceiling, marks->items[at].y);
    }
    size_t start = 0, counts[2] = {0}, total = 0;
    for (size_t at = 0; at < marks->count; at++) {
        struct sxt_mark mark = marks->items[at];
        struct suspect *suspect = &suspects[at];
        suspect->in_conflict =
            !suspect->outlier && (mark.floor ? mark.y > suspect->next_ceiling : mark.y < floor);
        counts[mark.floor] += suspect->in_conflict;
        if (mark.floor && !suspect->outlier)
            floor = SXT_MAX(floor, mark.y);
        if (floor > suspect->next_ceiling)
            continue;
        bool blamed = counts[true] < counts[false];
        for (; start <= at; start++)
            suspects[start].outlier |= suspects[start].in_conflict && marks->items[start].floor == blamed;
        total += counts[blamed];
        counts[false] = counts[true] = 0;
    }
    return total;
}

// Whether the outliers are rare. With `bent` clocks, two in a row of one direction are taken for a step.
static bool mark_outliers(const struct sxt_marks *marks, struct suspect *suspects, bool bent)
{
    struct suspect *before[2] = {NULL}; // By direction: the latest message, if it stood out.
    for (size_t at = 0; at < marks->count; at++) {
        struct suspect *suspect = &suspects[at], **previous = &before[marks->items[at].floor];
        bool odd = suspect->outlier = stands_out(marks, suspects, at, bent ? BENT_FACTOR : 1);
        if (bent && odd && *previous)
            suspect->outlier = (*previous)->outlier = false;
        *previous = odd ? suspect : NULL;
    }
    size_t count = SXT_SUM(at, marks->count, suspects[at].outlier);
    return count + settle_conflicts(marks, suspects) <= 1 + marks->count / MESSAGES_PER_OUTLIER;
}

static struct sxt_error *line_fits_the_rest(const struct sxt_marks *marks, const struct suspect *suspects,
                                            bool *ret)
{
    SXT_AUTO(sxt_corridor) struct sxt_corridor corridor = {0};
    for (size_t at = 0; at < marks->count; at++)
        if (!suspects[at].outlier)
            SXT_TRY(sxt_corridor_add(&corridor, marks->items[at]));
    struct sxt_link link = {0};
    SXT_TRY(sxt_corridor_close(&corridor, &link));
    sxt_link_find_limits(&link);
    *ret = link.kind == SXT_LINK_ACCURATE;
    return NULL;
}

struct sxt_error *sxt_set_aside(struct sxt_marks *marks, struct sxt_marks *outliers)
{
    if (marks->count < LEAST_MESSAGES)
        return NULL;
    SXT_AUTO_FREE struct suspect *suspects = SXT_TRY_ALLOC(calloc(marks->count, sizeof(*suspects)));
    find_neighbours(marks, suspects, 0);
    find_neighbours(marks, suspects, 1);
    bool straight = false;
    if (mark_outliers(marks, suspects, false))
        SXT_TRY(line_fits_the_rest(marks, suspects, &straight));
    if (!straight && !mark_outliers(marks, suspects, true))
        return NULL;
    size_t kept = 0;
    for (size_t at = 0; at < marks->count; at++) {
        if (suspects[at].outlier)
            SXT_TRY(SXT_PUSH(outliers, marks->items[at]));
        else
            marks->items[kept++] = marks->items[at];
    }
    marks->count = kept;
    return NULL;
}
