// record.h: the `record` command. It is described as an analysis is, but it makes what those read.
#pragma once

#include "analysis/invocation.h"

extern const struct sxt_analysis record_command;

// `words` are the operands, of which `before_dashes` came before any `--`.
SXT_MUST_USE struct sxt_error *record(const struct sxt_setting *settings, size_t count,
                                      struct sxt_paths words, size_t before_dashes);
