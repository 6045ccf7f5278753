// twins.h: whether two traces hold the same events, so that reading both would count each twice.
#pragma once

#include "trace/set.h"

// Whether they begin with the same events at the same times: one is a copy of the other, in any format.
SXT_MUST_USE struct sxt_error *sxt_traces_begin_alike(const struct sxt_set *set, const struct sxt_trace *a,
                                                      const struct sxt_trace *b, bool *ret);

bool sxt_trace_has_switches(const struct sxt_trace *trace);

// Whether a run of a's switches, from the time `from`, is also b's within `window`: two tracers ran on one
// machine at once. Only threads and gaps are compared, so their clocks may differ.
SXT_MUST_USE struct sxt_error *sxt_traces_share_switches(const struct sxt_set *set, const struct sxt_trace *a,
                                                         sxt_ns from, const struct sxt_trace *b,
                                                         struct sxt_span window, bool *ret);
