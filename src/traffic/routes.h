// routes.h: the route (graph/route.h) of a request, through the threads that worked for it and the calls that
// they made. The traffic must have its graphs. Each function replaces the route's legs.
#pragma once

#include "traffic/traffic.h"

// For one of the host's requests, over a span that ends with its answer, or with the trace.
SXT_MUST_USE struct sxt_error *sxt_route_request(struct sxt_traffic *traffic, uint32_t host, uint32_t request,
                                                 struct sxt_span span, struct sxt_route *ret);
// For whatever a thread of the host's graph was doing at the end of the span.
SXT_MUST_USE struct sxt_error *sxt_route_thread(struct sxt_traffic *traffic, uint32_t host, uint32_t thread,
                                                struct sxt_span span, struct sxt_route *ret);

// For all that such a thread did.
SXT_MUST_USE struct sxt_error *sxt_route_whole_thread(uint32_t host, uint32_t thread, struct sxt_span span,
                                                      struct sxt_route *ret);

struct sxt_guide sxt_traffic_guide(struct sxt_traffic *traffic);
