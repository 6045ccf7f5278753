// nearest_switch.h: who held a CPU at one instant, from the two switches around it, at the cost of a few
// chunks.
#pragma once

#include "kernel/layout.h"

// `time` is on the host's own clock. Gives SXT_UNKNOWN_ID unless both switches are near, agree, and have
// nothing missing between them: that is, unless the Linux model is sure to say the same.
SXT_MUST_USE struct sxt_error *sxt_thread_at_nearest_switch(const struct sxt_set *set,
                                                            const struct sxt_host *host,
                                                            const struct sxt_kernel_layout *layout,
                                                            int32_t cpu, sxt_ns time, int64_t *ret);
