// zephyr_irqs.h: `irqs` for Zephyr's CTF tracing. It reads the events as models/zephyr.yaml does.
#pragma once

#include "timing/timing.h"

SXT_MUST_USE struct sxt_error *sxt_zephyr_irqs_declared(const struct sxt_set *set, bool *ret);
// Replays all hosts that have such events.
SXT_MUST_USE struct sxt_error *sxt_zephyr_irqs_replay(struct sxt_timing *timing);
