// commands.h: the one list of the program's commands, which parsing, help, man pages and completion all read.
#pragma once

#include "analysis/analysis.h"

// The registry's analyses, then the program's own commands; NULL after the last.
const struct sxt_analysis *command_at(size_t index);
