// clock_steps.h: finds where a clock steps back. A wide timestamp falls back when a narrower counter wraps,
// or when the clock is set. How much time passed there is unknown, and what is built from a trace needs time
// to go forward. So each step becomes a loss of time, and the events after it count on from it. Where a
// host's streams do not step together, they keep their times, and the loss is the whole stretch that the
// clock went through twice.
#pragma once

#include "trace/set.h"

// Of this peer's hosts. It reads only the streams whose packets do not prove their order.
SXT_MUST_USE struct sxt_error *sxt_find_clock_steps(struct sxt_set *set);

// Whether the host's clock steps back within `span`, of the set's clock.
bool sxt_host_loses_time(const struct sxt_set *set, const struct sxt_host *host, struct sxt_span span);
