// report.h: the `report` command. It is described as an analysis is, but it runs others, and needs the page.
#pragma once

#include "cli/run.h"

extern const struct sxt_analysis report_command;

SXT_MUST_USE struct sxt_error *report(const struct command_line *line, const struct sxt_output *output,
                                      enum status *ret);
