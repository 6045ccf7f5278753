// ns.h: time is a signed count of nanoseconds from a clock's origin; a duration has the same type.
// Subtract an origin before any floating point: a double holds a time since 1970 only to 256 ns.
#pragma once

#include <time.h>

#include "base/compiler.h"

typedef int64_t sxt_ns;

#define SXT_NS_MIN INT64_MIN
#define SXT_NS_MAX INT64_MAX
#define SXT_SECOND INT64_C(1000000000)
#define SXT_MILLISECOND (SXT_SECOND / 1000)

// The time of an event whose stream has no clock. It sorts before every real time.
#define SXT_NO_TIME SXT_NS_MIN

// A stretch of time, both ends included.
struct sxt_span {
    sxt_ns begin, end;
};

#define SXT_ALL_TIME ((struct sxt_span){SXT_NS_MIN, SXT_NS_MAX})
// Holds nothing, and grows to whatever is added to it.
#define SXT_EMPTY_SPAN ((struct sxt_span){SXT_NS_MAX, SXT_NS_MIN})

static inline bool sxt_span_is_empty(struct sxt_span span)
{
    return span.begin > span.end;
}

static inline bool sxt_span_is_all(struct sxt_span span)
{
    return span.begin == SXT_NS_MIN && span.end == SXT_NS_MAX;
}

static inline bool sxt_span_holds(struct sxt_span span, sxt_ns time)
{
    return span.begin <= time && time <= span.end;
}

static inline struct sxt_span sxt_span_union(struct sxt_span a, struct sxt_span b)
{
    return (struct sxt_span){SXT_MIN(a.begin, b.begin), SXT_MAX(a.end, b.end)};
}

static inline struct sxt_span sxt_span_intersection(struct sxt_span a, struct sxt_span b)
{
    return (struct sxt_span){SXT_MAX(a.begin, b.begin), SXT_MIN(a.end, b.end)};
}

static inline bool sxt_spans_overlap(struct sxt_span a, struct sxt_span b)
{
    return !sxt_span_is_empty(sxt_span_intersection(a, b));
}

// A damaged trace can hold any time at all, so arithmetic on times saturates. It never gives SXT_NO_TIME.
static inline sxt_ns sxt_ns_clamp(sxt_i128 wide)
{
    if (SXT_UNLIKELY(wide > SXT_NS_MAX))
        return SXT_NS_MAX;
    return SXT_UNLIKELY(wide <= SXT_NS_MIN) ? SXT_NS_MIN + 1 : (sxt_ns)wide;
}

static inline sxt_ns sxt_ns_add(sxt_ns a, sxt_ns b)
{
    sxt_ns sum;
    if (SXT_UNLIKELY(__builtin_add_overflow(a, b, &sum) || sum == SXT_NO_TIME))
        return b > 0 ? SXT_NS_MAX : SXT_NS_MIN + 1;
    return sum;
}

static inline sxt_ns sxt_ns_sub(sxt_ns a, sxt_ns b)
{
    sxt_ns difference;
    if (SXT_UNLIKELY(__builtin_sub_overflow(a, b, &difference) || difference == SXT_NO_TIME))
        return b < 0 ? SXT_NS_MAX : SXT_NS_MIN + 1;
    return difference;
}

// For timing the program itself. Its origin means nothing.
static inline sxt_ns sxt_monotonic_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SXT_SECOND + now.tv_nsec;
}
