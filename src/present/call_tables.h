// call_tables.h: a program's functions by their time, and its folded stacks as a table or as lines.
#pragma once

#include "program/call_stacks.h"

extern const struct sxt_table sxt_functions_table, sxt_stacks_table;

SXT_MUST_USE struct sxt_error *sxt_report_functions(const struct sxt_call_stacks *stacks, uint64_t top);
SXT_MUST_USE struct sxt_error *sxt_report_stacks(const struct sxt_call_stacks *stacks, bool as_lines);
