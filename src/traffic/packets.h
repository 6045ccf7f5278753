// packets.h: events of the network, as the flows of sockets and as what the kernel did on them.
#pragma once

#include "traffic/callers.h"

// For SXT_TCP_KINDS, and for SXT_NET_KINDS.
SXT_MUST_USE struct sxt_error *sxt_observe_tcp(struct sxt_io_observer *self,
                                               const struct sxt_kernel_event *event);
SXT_MUST_USE struct sxt_error *sxt_observe_packet(struct sxt_io_observer *self,
                                                  const struct sxt_kernel_event *event);
