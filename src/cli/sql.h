// sql.h: the `sql` command. It is described as an analysis is, but each statement has a table of its own, so
// it writes to the terminal itself, and what is written from its report must be discarded.
#pragma once

#include "analysis/analysis.h"

extern const struct sxt_analysis sql_command;
