// notices.h: what any answer may need said beside it, through the monitor.
#pragma once

#include "query/query.h"

// "from X to Y", "from X on" or "up to Y".
void sxt_text_span(struct sxt_text *out, struct sxt_span span);

// Warns if the query's span misses the trace altogether.
SXT_MUST_USE struct sxt_error *sxt_tell_if_outside(const struct sxt_query *query);

// For an answer with nothing in it: says whether the trace, the span or the filter left no event.
SXT_MUST_USE struct sxt_error *sxt_tell_why_empty(const struct sxt_query *query);

// One warning for what the tracer lost in `span`, then SXT_DAMAGE for the damaged places found so far.
// Nothing may be reading the set.
void sxt_tell_gaps(const struct sxt_set *set, struct sxt_span span, struct sxt_monitor *monitor);

// For an answer that is made from no events: warns if there is a filter, and drops it. `advice` is a clause.
void sxt_ignore_filter(struct sxt_query *query, const char *advice);
