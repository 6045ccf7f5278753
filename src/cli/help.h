// help.h: --help, written from the registry.
#pragma once

#include "analysis/analysis.h"
#include "table/sink.h"

// For one command, or with NULL for the program. `output` gives the width and says whether to use bold.
void help_describe(const struct sxt_analysis *analysis, const struct sxt_output *output,
                   struct sxt_text *out);

// The parts that man pages share with it.
extern const char help_statuses[];
void help_purpose(struct sxt_text *out);
void help_usage(const struct sxt_analysis *analysis, struct sxt_text *out);
// Its title and its columns.
void help_table(const struct sxt_table *table, struct sxt_text *out);
