// route.h: where a request was at each time: with which thread, or on its way between two. A thread's own
// path follows whoever woke it, and a server's threads are mostly woken for other requests. So a request's
// path (path.h) follows threads only within the legs of its route. Times are on the common clock.
#pragma once

#include "base/array.h"
#include "graph/edge.h"

enum sxt_leg_kind {
    // The thread is followed.
    SXT_LEG_THREAD, // All that it does counts, and its waits have yet to be routed.
    SXT_LEG_WORK,   // It worked for the request.
    SXT_LEG_READY,  // The request was there for it, and it had nothing else to do first.
    SXT_LEG_BUSY,   // It was doing something that was for no known request,
    SXT_LEG_QUEUED, // or for another.
    // The thread is only the one that waits.
    SXT_LEG_TRANSIT,
    SXT_LEG_RESENT,  // What was sent had to be sent again.
    SXT_LEG_TIMER,   // An event loop had set the request aside, until a timer fired,
    SXT_LEG_UNKNOWN, // or until no one knows what.
};

struct sxt_leg {
    sxt_ns start, end;
    enum sxt_leg_kind kind;
    uint32_t host;
    uint32_t thread;  // In that host's execution graph; or SXT_NONE.
    uint32_t request; // The host's own number for the one that this is part of; or SXT_NONE.
    uint32_t behind;  // When queued or busy, the other one; or SXT_NONE.
    // What the thread waits for, if that is a peer; and the peer's host, or SXT_NONE if it was not traced.
    const struct sxt_resource *connection;
    uint32_t sending_host;
    bool in_transit; // It starts when the peer sent, as the arrival was not seen.
    bool gives_up;   // It has asked a peer, and goes on with no answer.
    bool for_client; // The thread is a client, for which a server waits.
};

// The legs tile a stretch of time, the last one first.
struct sxt_route {
    SXT_ARRAY(struct sxt_leg) legs;
};

struct sxt_guide {
    // Adds the legs that explain the `span` of a thread's wait, if that was for a socket. `wait` is the whole
    // of it, on the thread's own clock. In a leg that is `routed` already, it only adds one for a wait that
    // was for another request.
    struct sxt_error *(*route)(void *context, const struct sxt_object *thread, const struct sxt_leg *routed,
                               struct sxt_span wait, struct sxt_span span, struct sxt_route *ret);
    void *context;
};
