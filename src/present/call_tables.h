// call_tables.h: a program's functions by their time, and its folded stacks as a table or as lines.
#pragma once

#include "program/call_stacks.h"

extern const struct sxt_table sxt_functions_table, sxt_stacks_table;

SXT_MUST_USE struct sxt_error *sxt_report_functions(const struct sxt_call_stacks *stacks, uint64_t top);
SXT_MUST_USE struct sxt_error *sxt_report_stacks(const struct sxt_call_stacks *stacks, bool as_lines);

// Stacks, and what names their sites.
struct sxt_folding {
    const struct sxt_call_path *paths;
    size_t count;
    struct sxt_error *(*name)(void *context, uint32_t site, const char **ret);
    void *context;
    bool counts; // Their weights are no durations.
};

SXT_MUST_USE struct sxt_error *sxt_report_folded(struct sxt_report *report, const struct sxt_folding *folding,
                                                 bool as_lines);
