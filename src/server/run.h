// run.h: runs an analysis for a route.
#pragma once

#include "server/dataset.h"

// Writes the whole reply of an analysis, which gets a set of its own.
SXT_MUST_USE struct sxt_error *sxt_call_analysis(struct sxt_call *call, const struct sxt_analysis *analysis,
                                                 const struct sxt_settings *settings);
