// run.h: which analyses a browser may run.
#pragma once

#include "analysis/analysis.h"

bool sxt_analysis_is_served(const struct sxt_analysis *analysis);
