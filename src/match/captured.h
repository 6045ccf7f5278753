// captured.h: a host's captured packets as its sends and receives, with no kernel events to go by.
//
// Not every capture says which way a packet went. Then the host's own addresses are those that acknowledge
// data sooner than their peers do, since no network lies between them and the capture.
#pragma once

#include "kernel/net.h"

// The event is on its host's own clock.
typedef struct sxt_error *sxt_captured_end_fn(void *context, const struct sxt_event *event,
                                              const struct sxt_net_header *header, bool is_receive);

// Leaves out a packet whose way is unknown.
SXT_MUST_USE struct sxt_error *sxt_read_captured_ends(const struct sxt_set *set, const struct sxt_host *host,
                                                      sxt_captured_end_fn *visit, void *context);
