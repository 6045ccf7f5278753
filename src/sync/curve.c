#include "sync/curve.h"

// Rounds `rise / run` to a piece's slope.
static int64_t slope_of(sxt_i128 rise, sxt_i128 run)
{
    return sxt_ns_clamp((rise * SXT_SLOPE_ONE + run / 2) / run);
}

struct sxt_error *sxt_curve_of_line(struct sxt_line line, struct sxt_arena *arena, struct sxt_transform *ret)
{
    struct sxt_piece *pieces = SXT_TRY_NEW_ARRAY(arena, struct sxt_piece, 1);
    *ret = (struct sxt_transform){pieces, 0};
    pieces[ret->count++] = (struct sxt_piece){line.through.x, line.through.y,
                                              sxt_ns_shift(0, fmax(0, line.slope) * (double)SXT_SLOPE_ONE)};
    return NULL;
}

static int64_t slope_after(const struct sxt_point *knot)
{
    return slope_of((sxt_i128)knot[1].y - knot[0].y, (sxt_i128)knot[1].x - knot[0].x);
}

// The slope of the piece that lasts longest on both clocks, which a step never does.
static int64_t usual_slope(struct sxt_points knots)
{
    int64_t slope = SXT_SLOPE_ONE;
    sxt_ns longest = 0;
    for (const struct sxt_point *knot = knots.items; knot + 1 < knots.items + knots.count; knot++) {
        sxt_ns length = SXT_MIN(sxt_ns_sub(knot[1].x, knot[0].x), sxt_ns_sub(knot[1].y, knot[0].y));
        if (length > longest) {
            longest = length;
            slope = slope_after(knot);
        }
    }
    return slope;
}

static bool is_step(int64_t slope, int64_t usual)
{
    return llabs(slope - usual) > usual / 1000;
}

struct sxt_error *sxt_curve_of_knots(struct sxt_points knots, struct sxt_arena *arena,
                                     struct sxt_transform *ret)
{
    struct sxt_piece *pieces = SXT_TRY_NEW_ARRAY(arena, struct sxt_piece, knots.count + 1);
    *ret = (struct sxt_transform){pieces, 0};
    const struct sxt_point *first = knots.items, *last = first + knots.count - 1;
    // The outer pieces go on for ever, so a step must not be one of them.
    int64_t usual = usual_slope(knots);
    if (first != last && is_step(slope_after(first), usual))
        pieces[ret->count++] = (struct sxt_piece){sxt_ns_sub(first->x, 1), sxt_ns_sub(first->y, 1), usual};
    for (const struct sxt_point *knot = first; knot < last; knot++)
        pieces[ret->count++] = (struct sxt_piece){knot->x, knot->y, slope_after(knot)};
    if (first == last || is_step(slope_after(last - 1), usual) ||
        sxt_transform_apply(*ret, last->x) != last->y)
        pieces[ret->count++] = (struct sxt_piece){last->x, last->y, usual};
    return NULL;
}

struct sxt_error *sxt_curve_inverse(struct sxt_transform curve, struct sxt_arena *arena,
                                    struct sxt_transform *ret)
{
    struct sxt_piece *pieces = SXT_TRY_NEW_ARRAY(arena, struct sxt_piece, curve.count);
    *ret = (struct sxt_transform){pieces, 0};
    for (const struct sxt_piece *piece = curve.pieces; piece < curve.pieces + curve.count; piece++) {
        if (ret->count && pieces[ret->count - 1].from == piece->to)
            ret->count--;
        pieces[ret->count++] =
            (struct sxt_piece){piece->to, piece->from, slope_of(SXT_SLOPE_ONE, SXT_MAX(piece->slope, 1))};
    }
    return NULL;
}

struct sxt_error *sxt_curve_compose(struct sxt_transform first, struct sxt_transform second,
                                    struct sxt_arena *arena, struct sxt_transform *ret)
{
    if (!second.count) {
        *ret = first;
        return NULL;
    }
    struct sxt_piece *pieces = SXT_TRY_NEW_ARRAY(arena, struct sxt_piece, first.count + second.count);
    *ret = (struct sxt_transform){pieces, 0};
    // The first piece of either also covers all before it, so only the later ones start a new piece.
    size_t inner = 0, outer = 0;
    sxt_ns from = first.pieces[0].from;
    for (;;) {
        sxt_ns next_inner = inner + 1 < first.count ? first.pieces[inner + 1].from : SXT_NS_MAX;
        sxt_ns next_outer = SXT_NS_MAX;
        if (outer + 1 < second.count)
            next_outer =
                sxt_ns_add(sxt_transform_invert(first, sxt_ns_sub(second.pieces[outer + 1].from, 1)), 1);
        sxt_ns next = SXT_MIN(next_inner, next_outer);
        if (!ret->count)
            from = SXT_MIN(from, next - 1);
        if (from < next) {
            sxt_i128 slope = (sxt_i128)first.pieces[inner].slope * second.pieces[outer].slope;
            pieces[ret->count++] =
                (struct sxt_piece){from, sxt_transform_apply(second, sxt_transform_apply(first, from)),
                                   sxt_ns_clamp((slope + SXT_SLOPE_ONE / 2) >> SXT_SLOPE_BITS)};
        }
        if (next == SXT_NS_MAX)
            return NULL;
        inner += next == next_inner;
        outer += next == next_outer;
        from = next;
    }
}
