#include "base/transform.h"

sxt_ns sxt_transform_apply(struct sxt_transform transform, sxt_ns time)
{
    if (!transform.count || time == SXT_NS_MIN || time == SXT_NS_MAX)
        return time;
    size_t low = 0, high = transform.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (transform.pieces[middle].from <= time)
            low = middle;
        else
            high = middle;
    }
    const struct sxt_piece *piece = &transform.pieces[low];
    sxt_i128 scaled = ((sxt_i128)time - piece->from) * piece->slope + SXT_SLOPE_ONE / 2;
    sxt_ns mapped = sxt_ns_clamp(piece->to + (scaled >> SXT_SLOPE_BITS));
    // Rounding must not carry a piece past the start of the next.
    return high < transform.count ? SXT_MIN(mapped, piece[1].to) : mapped;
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
