// help.h: --help, written from the registry.
#pragma once

#include "analysis/analysis.h"
#include "table/sink.h"

// For one command, or with NULL for the program. `output` gives the width and says whether to use bold.
void help_describe(const struct sxt_analysis *analysis, const struct sxt_output *output,
                   struct sxt_text *out);
