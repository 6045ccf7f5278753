// fitting.h: what the stages of sxt_solve share. docs/clock-fitting.md describes the method.
#pragma once

#include "sync/solution.h"

struct sxt_fitting {
    struct sxt_evidence *evidence;
    const struct sxt_solve_options *options;
    struct sxt_solution *solution;
    uint32_t *link_of_route; // SXT_NONE if the route's hosts have no link.
    struct sxt_span *spans;  // By host: all that was traced, its messages included.
    struct sxt_arena scratch;
};

struct sxt_marks {
    struct sxt_mark *items;
    size_t count, capacity;
};

static inline struct sxt_mark sxt_mark_of(const struct sxt_evidence *evidence,
                                          const struct sxt_message *message)
{
    const struct sxt_route_ends *route = &evidence->routes.items[message->route];
    bool floor = route->from > route->to;
    return (struct sxt_mark){floor ? message->received : message->sent,
                             floor ? message->sent : message->received, floor};
}

// By x, with floors first, then by y.
int sxt_compare_marks(const void *left, const void *right);

// Fills in the solution's links, and the spans.
SXT_MUST_USE struct sxt_error *sxt_fit_links(struct sxt_fitting *fitting);

// Fills in the solution's hosts.
SXT_MUST_USE struct sxt_error *sxt_reduce(struct sxt_fitting *fitting);
