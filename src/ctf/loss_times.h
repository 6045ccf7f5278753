// loss_times.h: finds the times of losses from the events around them. A packet that is cut short, or has no
// times of its own, does not say when a loss beside it begins or ends. The nearest events do, and what comes
// before them is then as sound as ever.
#pragma once

#include "base/monitor.h"
#include "ctf/stream.h"

// Reads no more of the stream than its `vague` losses need.
SXT_MUST_USE struct sxt_error *sxt_time_losses(struct sxt_stream *stream, struct sxt_monitor *monitor);
