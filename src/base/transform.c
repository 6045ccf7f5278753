#include "base/transform.h"

#include "base/array.h"

sxt_ns sxt_transform_apply(struct sxt_transform transform, sxt_ns time)
{
    if (!transform.count || time == SXT_NS_MIN || time == SXT_NS_MAX)
        return time;
    const struct sxt_piece *piece =
        transform.pieces + SXT_PARTITION_POINT(i, transform.count - 1, transform.pieces[i + 1].from <= time);
    sxt_i128 scaled = ((sxt_i128)time - piece->from) * piece->slope + SXT_SLOPE_ONE / 2;
    sxt_ns mapped = sxt_ns_clamp(piece->to + (scaled >> SXT_SLOPE_BITS));
    // Rounding must not carry a piece past the start of the next.
    return piece + 1 < transform.pieces + transform.count ? SXT_MIN(mapped, piece[1].to) : mapped;
}

sxt_ns sxt_transform_invert(struct sxt_transform transform, sxt_ns time)
{
    if (!transform.count || time == SXT_NS_MIN || time == SXT_NS_MAX)
        return time;
    // A search is exact whatever the rounding, and this is never on a hot path.
    sxt_ns low = SXT_NS_MIN, high = SXT_NS_MAX;
    while ((uint64_t)high - (uint64_t)low > 1) {
        sxt_ns middle = low + (sxt_ns)(((uint64_t)high - (uint64_t)low) / 2);
        if (sxt_transform_apply(transform, middle) <= time)
            low = middle;
        else
            high = middle;
    }
    return low;
}
