// run.h: which analyses a browser may run.
#pragma once

#include "server/dataset.h"

// Writes them as a JSON array, each with what the set lacks for it. That can take reading some events.
SXT_MUST_USE struct sxt_error *sxt_put_analyses(const struct sxt_set *set, struct sxt_text *out);

// Writes the whole reply of an analysis, which gets a set of its own.
SXT_MUST_USE struct sxt_error *sxt_call_analysis(struct sxt_call *call, const struct sxt_analysis *analysis,
                                                 const struct sxt_settings *settings);
