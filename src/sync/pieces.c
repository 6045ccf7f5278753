// The marks become gates, one for each x, and the map threads them greedily: each piece goes as far as it
// can. It turns off the piece before if it gets far that way, and otherwise starts afresh after a short step.
#include "sync/pieces.h"

#include "sync/curve.h"
#include "sync/hull.h"
#include "sync/line.h"

// Gates are narrowed by this many ns on each side, so that rounding inverts nothing.
enum { MARGIN = 2 };

enum { MAX_PINNINGS = 8 };

// Neither side ever falls from one gate to the next, so passing a gate never shuts a later one.
struct gate {
    sxt_ns x, low, high;   // SXT_NS_MIN and SXT_NS_MAX where there is no limit.
    sxt_ns floor, ceiling; // The same, before narrowing.
};

// A line that passes the gates from `first` to `last`.
struct piece_run {
    size_t first, last;
    struct sxt_line line;
};

struct piece_thread {
    SXT_ARRAY(struct gate) gates;
    SXT_ARRAY(struct sxt_point) knots;
    sxt_ns height; // The next run starts no lower.
};

static void piece_thread_cleanup(struct piece_thread *thread)
{
    free(thread->gates.items);
    free(thread->knots.items);
}

// Leaves no gates if one is shut.
static struct sxt_error *make_gates(struct piece_thread *thread, const struct sxt_marks *marks)
{
    struct gate *gate = NULL;
    SXT_EACH(mark, marks) {
        if (!gate || gate->x != mark->x) {
            struct gate next = {.x = mark->x, .low = gate ? gate->low : SXT_NS_MIN, .high = SXT_NS_MAX};
            SXT_TRY(SXT_PUSH(&thread->gates, next));
            gate = &thread->gates.items[thread->gates.count - 1];
        }
        if (mark->floor)
            gate->low = SXT_MAX(gate->low, mark->y);
        else
            gate->high = SXT_MIN(gate->high, mark->y);
    }
    sxt_ns high = SXT_NS_MAX;
    for (size_t at = thread->gates.count; at--;) {
        gate = &thread->gates.items[at];
        high = SXT_MIN(high, gate->high);
        if (gate->low > high) {
            thread->gates.count = 0;
            break;
        }
        gate->floor = gate->low;
        gate->ceiling = high;
        sxt_ns middle = sxt_span_middle((struct sxt_span){gate->low, high});
        bool has_low = gate->low != SXT_NS_MIN, has_high = high != SXT_NS_MAX;
        gate->low = has_low ? SXT_MIN(gate->low + MARGIN, has_high ? middle : high) : SXT_NS_MIN;
        gate->high = has_high ? SXT_MAX(high - MARGIN, has_low ? middle : SXT_NS_MIN) : SXT_NS_MAX;
    }
    return NULL;
}

// The middle of close limits. Wide ones say little, and then the clocks are taken to run alike if they may.
static double choose_slope(double least, double greatest)
{
    least = fmax(least, 0);
    return greatest - least < 0.01 ? (least + greatest) / 2 : fmin(fmax(1, least), greatest);
}

// The line of that slope midway between the hulls, or along the only one.
static struct sxt_line centre_line(const struct sxt_link *link, double slope)
{
    struct sxt_points ceiling = link->forward_hull, floor = link->backward_hull;
    struct sxt_line line = {ceiling.count ? ceiling.items[0] : floor.items[0], slope};
    double up = sxt_line_room(line, ceiling, 1), down = sxt_line_room(line, floor, -1);
    line.through.y = sxt_ns_shift(line.through.y, !floor.count     ? up
                                                  : !ceiling.count ? -down
                                                                   : (up - down) / 2);
    return line;
}

// Lengthens the run to `last`, if a line passes all those gates.
static struct sxt_error *try_run(const struct piece_thread *thread, size_t last, struct piece_run *run)
{
    SXT_AUTO(sxt_corridor) struct sxt_corridor corridor = {0};
    for (size_t at = run->first; at <= last; at++) {
        struct gate gate = thread->gates.items[at];
        sxt_ns low = SXT_MAX(gate.low, thread->height);
        if (low != SXT_NS_MIN)
            SXT_TRY(sxt_corridor_add(&corridor, (struct sxt_mark){gate.x, low, true}));
        if (gate.high != SXT_NS_MAX)
            SXT_TRY(sxt_corridor_add(&corridor, (struct sxt_mark){gate.x, gate.high, false}));
    }
    struct sxt_link link = {0};
    SXT_TRY(sxt_corridor_close(&corridor, &link));
    sxt_link_find_limits(&link);
    if (link.kind != SXT_LINK_APPROXIMATE) {
        run->last = last;
        run->line = centre_line(&link, choose_slope(link.least.slope, link.greatest.slope));
    }
    return NULL;
}

// The longest run from gate `first`, found by doubling and then halving.
static struct sxt_error *run_afresh(const struct piece_thread *thread, size_t first, struct piece_run *run)
{
    *run = (struct piece_run){.first = first, .last = first};
    SXT_TRY(try_run(thread, first, run));
    size_t too_far = thread->gates.count;
    while (run->last + 1 < too_far) {
        size_t last = too_far == thread->gates.count ? SXT_MIN(2 * run->last - first + 1, too_far - 1)
                                                     : (run->last + too_far) / 2;
        SXT_TRY(try_run(thread, last, run));
        if (run->last != last)
            too_far = last;
    }
    return NULL;
}

static struct sxt_point point_on(const struct piece_thread *thread, struct sxt_line line, size_t at)
{
    struct gate gate = thread->gates.items[at];
    sxt_ns y = sxt_ns_shift(line.through.y, line.slope * (double)(gate.x - line.through.x));
    sxt_ns low =
        thread->knots.count ? SXT_MAX(gate.low, thread->knots.items[thread->knots.count - 1].y) : gate.low;
    y = SXT_MIN(SXT_MAX(y, low), gate.high);
    return (struct sxt_point){gate.x, sxt_within_fit_limit(y)};
}

// The longest run that turns off `line` at gate `first`.
static struct piece_run run_from(const struct piece_thread *thread, struct sxt_line line, size_t first)
{
    struct sxt_point turn = point_on(thread, line, first);
    double least = 0, greatest = INFINITY;
    size_t last = first;
    for (; last + 1 < thread->gates.count; last++) {
        struct gate gate = thread->gates.items[last + 1];
        double run = (double)(gate.x - turn.x);
        double low = fmax(least, (double)sxt_ns_sub(gate.low, turn.y) / run);
        double high = gate.high == SXT_NS_MAX ? greatest : fmin(greatest, (double)(gate.high - turn.y) / run);
        if (low > high)
            break;
        least = low;
        greatest = high;
    }
    return (struct piece_run){first, last, {turn, choose_slope(least, greatest)}};
}

static struct piece_run best_turn(const struct piece_thread *thread, struct piece_run before)
{
    struct piece_run best = run_from(thread, before.line, before.last);
    for (size_t back = 1; back < before.last - before.first; back += 1 + back / 2) {
        struct piece_run run = run_from(thread, before.line, before.last - back);
        if (run.last > best.last)
            best = run;
    }
    return best;
}

static struct sxt_error *add_knot(struct piece_thread *thread, struct sxt_point knot)
{
    if (thread->knots.count && thread->knots.items[thread->knots.count - 1].x == knot.x)
        return NULL;
    return SXT_PUSH(&thread->knots, knot);
}

// Ends `run`, and puts the next one in its place.
static struct sxt_error *go_on(struct piece_thread *thread, struct piece_run *run)
{
    struct sxt_point end = point_on(thread, run->line, run->last);
    struct piece_run turn = best_turn(thread, *run), fresh;
    thread->height = end.y;
    SXT_TRY(run_afresh(thread, run->last + 1, &fresh));
    // A fresh start costs a piece more, so a turn may fall somewhat short of it, except at the very end.
    size_t allowance = fresh.last + 1 == thread->gates.count ? 0 : (fresh.last - run->last) / 4;
    if (turn.last + allowance >= fresh.last) {
        *run = turn;
        return add_knot(thread, turn.line.through);
    }
    *run = fresh;
    SXT_TRY(add_knot(thread, end));
    return add_knot(thread, point_on(thread, fresh.line, fresh.first));
}

// Rounding can miss a gate that leaves no room. A knot there is exact.
static struct sxt_error *pin_missed_gates(struct piece_thread *thread, struct sxt_transform curve)
{
    size_t count = thread->knots.count;
    SXT_EACH(gate, &thread->gates) {
        sxt_ns y = sxt_transform_apply(curve, gate->x);
        if (y < gate->floor || y > gate->ceiling)
            SXT_TRY(SXT_PUSH(&thread->knots,
                             (struct sxt_point){gate->x, y < gate->floor ? gate->floor : gate->ceiling}));
    }
    if (thread->knots.count > count)
        SXT_SORT(&thread->knots, sxt_compare_points);
    return NULL;
}

struct sxt_error *sxt_fit_pieces(const struct sxt_marks *marks, struct sxt_arena *arena,
                                 struct sxt_transform *ret)
{
    *ret = (struct sxt_transform){0};
    SXT_AUTO(piece_thread) struct piece_thread thread = {.height = SXT_NS_MIN};
    SXT_TRY(make_gates(&thread, marks));
    if (!thread.gates.count)
        return NULL;
    struct piece_run run;
    SXT_TRY(run_afresh(&thread, 0, &run));
    SXT_TRY(add_knot(&thread, point_on(&thread, run.line, 0)));
    while (run.last + 1 < thread.gates.count)
        SXT_TRY(go_on(&thread, &run));
    SXT_TRY(add_knot(&thread, point_on(&thread, run.line, run.last)));
    for (size_t round = 0, count = 0; round < MAX_PINNINGS && thread.knots.count > count; round++) {
        count = thread.knots.count;
        SXT_TRY(sxt_curve_of_knots((struct sxt_points){thread.knots.items, count}, arena, ret));
        SXT_TRY(pin_missed_gates(&thread, *ret));
    }
    return NULL;
}
