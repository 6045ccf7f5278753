// legs.h: adds legs to a route, backwards. Above all it divides a thread's time between two of a request's
// actions: what was work for that request, and what was for others.
#pragma once

#include "traffic/traffic.h"

struct sxt_route_builder {
    struct sxt_traffic *traffic;
    struct sxt_route *route;
    struct sxt_span left; // What has no legs yet, on the common clock. Its end only falls.
    // Where the route has come to. All other times and numbers are this host's own.
    uint32_t host;
    const struct sxt_io_log *log;
};

// Takes the route back to `start`, as far as is left. The leg's thread is given as the log's, and its times
// and host are filled in.
SXT_MUST_USE struct sxt_error *sxt_add_leg(struct sxt_route_builder *router, sxt_ns start,
                                           struct sxt_leg leg);

struct sxt_thread_stretch {
    sxt_ns start;
    uint32_t cause, effect; // The request's actions before it and at its end. Either may be SXT_NONE.
    // The thread, the request and what it waits for. Its kind is that of a time for which the thread has set
    // the request aside, unless a timer ends that.
    struct sxt_leg leg;
};

SXT_MUST_USE struct sxt_error *sxt_divide_stretch(struct sxt_route_builder *router,
                                                  const struct sxt_thread_stretch *stretch);
