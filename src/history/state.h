// state.h: the attributes, states and intervals that a history (history.h) is made of.
#pragma once

#include "base/map.h"
#include "base/ns.h"
#include "base/text.h"
#include "base/value.h"

// Dense from 0, which is the nameless root. A parent's is below its children's. SXT_NONE is no attribute.
typedef uint32_t sxt_attr;

enum { SXT_ROOT_ATTR = 0 };

enum sxt_state_kind {
    SXT_STATE_UNSET,   // It has no value: the thing does not exist, or the model cleared it.
    SXT_STATE_UNKNOWN, // It may have one, but the trace does not say which.
    SXT_STATE_INT,
    SXT_STATE_UINT, // Only above INT64_MAX, so that equal numbers are equal states.
    SXT_STATE_FLOAT,
    SXT_STATE_STRING,
};

struct sxt_state {
    enum sxt_state_kind kind;
    union {
        int64_t i;
        uint64_t u; // For a string, its number in this history. 0 when unset or unknown.
        double f;
    };
};

#define SXT_UNSET ((struct sxt_state){.kind = SXT_STATE_UNSET})
#define SXT_UNKNOWN ((struct sxt_state){.kind = SXT_STATE_UNKNOWN})

static inline bool sxt_state_equal(struct sxt_state a, struct sxt_state b)
{
    return a.kind == b.kind && a.u == b.u;
}

// The first starts at SXT_NS_MIN and the last ends at SXT_NS_MAX. Neighbours differ in state.
struct sxt_interval {
    sxt_ns start, end;
    struct sxt_state state;
};

static inline bool sxt_interval_holds(const struct sxt_interval *interval, sxt_ns time)
{
    return interval->start <= time && time < interval->end;
}
