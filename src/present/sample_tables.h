// sample_tables.h: functions by their samples, on the CPU and off it.
#pragma once

#include "program/samples.h"

extern const struct sxt_table sxt_off_cpu_table;

// The first fills sxt_functions_table.
SXT_MUST_USE struct sxt_error *sxt_report_on_cpu(struct sxt_report *report, const struct sxt_stacks *stacks,
                                                 const struct sxt_sample_profile *profile, uint64_t top);
SXT_MUST_USE struct sxt_error *sxt_report_off_cpu(struct sxt_report *report, const struct sxt_stacks *stacks,
                                                  const struct sxt_sample_profile *profile, uint64_t top);
SXT_MUST_USE struct sxt_error *sxt_report_sampled_stacks(struct sxt_report *report, struct sxt_stacks *stacks,
                                                         const struct sxt_sample_profile *profile,
                                                         bool as_lines);
