// snapshot.h: what a trace does not hold, read from /proc and /sys, in the format of import/saved_state.h.
// No process's arguments or environment are read. What vanishes or cannot be read is left out.
#pragma once

#include "base/text.h"

// Both append. `root` is what comes before /proc.
void sxt_describe_machine(const char *root, struct sxt_text *out);
SXT_MUST_USE struct sxt_error *sxt_take_snapshot(const char *root, bool with_mappings, struct sxt_text *out);
