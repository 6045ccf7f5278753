// search.h: finds the events that pass a filter, forwards or backwards from a time.
// It reads a window of time after another, each wider than the last, so that a near match costs little and a
// search for a far one can be broken off. One thread at a time.
#pragma once

#include "expr/expr.h"
#include "timeline/timeline.h"

// An event's place: its time, and how many matches of the same time come before it.
struct sxt_place {
    sxt_ns time;
    uint64_t rank;
};

struct sxt_search {
    const struct sxt_set *set;
    struct sxt_span trace;
    struct sxt_expr *filter; // Or NULL.
    bool *classes;           // Those that it can hold for; or NULL.
    struct sxt_expr_env env;
    uint64_t bytes;
    bool seekable; // Otherwise any window costs a whole read, so there is just one.
};

SXT_MUST_USE struct sxt_error *sxt_search_init(struct sxt_search *search, const struct sxt_timeline *timeline,
                                               const char *filter);
void sxt_search_deinit(struct sxt_search *search);
SXT_DEFINE_AUTO_VALUE(sxt_search)

// How far a search went.
struct sxt_reach {
    sxt_ns time;     // It has seen every event up to this one, or back to it.
    bool broken_off; // Its patience ran out.
};

// Gives `visit` the matches at or after `from` until it returns false, or until `*patience` ns have passed.
// The visitor may change that.
SXT_MUST_USE struct sxt_error *sxt_search_on(struct sxt_search *search, sxt_ns from, const sxt_ns *patience,
                                             bool (*visit)(void *context, const struct sxt_event *event),
                                             void *context, struct sxt_reach *ret);

struct sxt_lookback {
    uint64_t count;
    struct sxt_place first; // The earliest of those, if there are any.
    struct sxt_reach reach;
};

// Looks for the last `wanted` matches before `time`.
SXT_MUST_USE struct sxt_error *sxt_search_back(struct sxt_search *search, sxt_ns time, uint64_t wanted,
                                               sxt_ns patience, struct sxt_lookback *ret);

struct sxt_estimate {
    uint64_t count;
    bool exact;
};

// How many events match: exact for a small trace, and else from samples spread over it.
SXT_MUST_USE struct sxt_error *sxt_search_estimate(struct sxt_search *search, struct sxt_estimate *ret);
