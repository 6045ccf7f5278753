// scan.h: reads events in no order, on all of the set's threads. For work such as counting.
#pragma once

#include "trace/set.h"

// A run of consecutive selected events of one packet, good during the call. `worker` is below the set's
// `jobs`, and no two running calls share it.
typedef struct sxt_error *sxt_scan_fn(void *context, unsigned worker, const struct sxt_event *events,
                                      size_t count);

// Reports progress to the set's monitor. Damage goes to the set's log and is no failure.
SXT_MUST_USE struct sxt_error *sxt_scan(const struct sxt_set *set, const struct sxt_selection *selection,
                                        sxt_scan_fn *visit, void *context);

// How many events each class has, by index, from malloc. It is a scan that builds no events, so it is faster.
SXT_MUST_USE struct sxt_error *sxt_scan_tally(const struct sxt_set *set, uint64_t **ret);
