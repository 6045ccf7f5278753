// other_records.h: the kernel's records that are neither samples nor losses, as sideband records.
#pragma once

#include "import/perf/order.h"
#include "import/sideband.h"

typedef struct sxt_error *sxt_perf_sideband_fn(void *context, const struct sxt_sideband *record);

// Gives as many as it stands for, which may be none.
SXT_MUST_USE struct sxt_error *sxt_perf_to_sideband(const struct sxt_perf_recording *recording,
                                                    const struct sxt_perf_ordered *from,
                                                    sxt_perf_sideband_fn *take, void *context);
