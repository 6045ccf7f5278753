// causal.h: moves corrected times, one instant at a time, until no message arrives before it was sent and no
// clock runs backwards. That is possible whenever the messages allow any order of events at all.
#pragma once

#include "sync/solution.h"

// A time at which a host sent or received.
struct sxt_instant {
    sxt_ns own, corrected;
    sxt_ns latest; // That `corrected` may become.
    uint32_t host;
    size_t first_end; // Its ends go up to the next instant's.
};

// One end of a message.
struct sxt_message_end {
    sxt_ns own;
    uint32_t host;
    bool receives, dropped;
    size_t message;
    size_t peer; // The instant of the other end.
};

struct sxt_causal_host {
    size_t next, first, end; // Instants.
    size_t blocker;          // The end that `next` waits at.
    bool queued, pinned, moved;
};

// Start from zero, add messages, then put them in order once.
struct sxt_causality {
    SXT_ARRAY(struct sxt_message_end) ends; // By host and time, once in order.
    struct sxt_instant *instants;           // Likewise.
    size_t instant_count, *order;
    struct sxt_causal_host *hosts;
    uint64_t dropped; // Messages that contradict the others, and are ignored.
    struct sxt_arena arena;
};

SXT_MUST_USE struct sxt_error *sxt_causality_add(struct sxt_causality *causality,
                                                 const struct sxt_route_ends *route,
                                                 const struct sxt_message *message);

// The corrected times start as the solution gives them.
SXT_MUST_USE struct sxt_error *sxt_causality_order(struct sxt_causality *causality,
                                                   const struct sxt_solution *solution);

// Makes every message take `margin` or more, and notes which hosts moved. If a pinned host would have to
// move, it gives false and moves nothing.
bool sxt_causality_enforce(struct sxt_causality *causality, sxt_ns margin);

void sxt_causality_deinit(struct sxt_causality *causality);
