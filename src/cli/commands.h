// commands.h: the one list of the program's commands, which parsing, help, man pages and completion all read.
#pragma once

#include "analysis/analysis.h"

// The registry's analyses, then the program's own commands; NULL after the last.
const struct sxt_analysis *command_at(size_t index);

// Among those and one more. An unknown name is SXT_E_USAGE, with the nearest ones.
SXT_MUST_USE struct sxt_error *command_find(const char *name, const struct sxt_analysis *unlisted,
                                            const struct sxt_analysis **ret);
