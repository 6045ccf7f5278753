// manual.h: the `manual` command, which installing runs. It writes man pages and shell completion from the
// list of commands (commands.h), and is not on that list itself.
#pragma once

#include "analysis/analysis.h"

extern const struct sxt_analysis manual_command;

// For one command, or with NULL for the program.
void manual_page(const struct sxt_analysis *command, struct sxt_text *out);
void manual_bash(struct sxt_text *out);
void manual_zsh(struct sxt_text *out);
