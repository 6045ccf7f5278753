// run.h: which analyses a browser may run.
#pragma once

#include "analysis/analysis.h"

// Writes them as a JSON array, each with what the set lacks for it. That can take reading some events.
SXT_MUST_USE struct sxt_error *sxt_put_analyses(const struct sxt_set *set, struct sxt_text *out);
