// observer.h: logs a host's actions and sockets while its kernel events are replayed. system_calls.c goes
// from threads to descriptors, and packets.c from the network to flows. A descriptor gets its flow when the
// kernel shows one inside a call on it, so connections that are older than the trace are found too.
#pragma once

#include "traffic/callers.h"

// Fills a zeroed one. The machine and the log are borrowed.
SXT_MUST_USE struct sxt_error *sxt_io_observer_init(struct sxt_io_observer *self,
                                                    const struct sxt_machine *machine, struct sxt_io_log *log,
                                                    struct sxt_observer *ret);
// After the replay.
SXT_MUST_USE struct sxt_error *sxt_io_observer_finish(struct sxt_io_observer *self);
void sxt_io_observer_deinit(struct sxt_io_observer *self);
SXT_DEFINE_AUTO_VALUE(sxt_io_observer)
