// event_page.h: a page of the event table. Rows have no numbers, which would take a read of the whole trace:
// a position is a time, and a count of matches to skip from there.
#pragma once

#include "timeline/search.h"

// Set the first four members, the last of them to SXT_NO_TIME, and zero the rest.
struct sxt_event_page {
    struct sxt_search search;
    void (*visit)(void *context, const struct sxt_event *event);
    void *context;
    sxt_ns previous; // The time of the match before the one that is visited.
    bool more;
    sxt_ns scanned_to;

    uint64_t to_skip, to_show;
    bool peek;       // Look for one more match than is shown.
    sxt_ns patience; // The caller could not go on from a search that broke off while skipping.
};

// These visit up to `count` matches that start, or end, at a position.
SXT_MUST_USE struct sxt_error *sxt_event_page_on(struct sxt_event_page *page, sxt_ns at, uint64_t skip,
                                                 uint64_t count);
SXT_MUST_USE struct sxt_error *sxt_event_page_back(struct sxt_event_page *page, sxt_ns at, uint64_t skip,
                                                   uint64_t count);

// The matches in the whole set.
SXT_MUST_USE struct sxt_error *
sxt_event_page_estimate(struct sxt_event_page *page, struct sxt_timeline *timeline, struct sxt_estimate *ret);
