// query.h: what one run of a command reads, and where its answer goes.
#pragma once

#include <sys/types.h>

#include "expr/expr.h"
#include "table/report.h"
#include "trace/set.h"

// What every analysis is given, from the options that all share.
struct sxt_query {
    const struct sxt_set *set;
    struct sxt_span span;          // --begin and --end.
    const struct sxt_expr *filter; // Or NULL.
    const char *filter_text;       // As it was given; or NULL.
    struct sxt_texts models;       // --model, or else that which the set was opened with.
    struct sxt_report *report;
    struct sxt_monitor *monitor;
    const char *traces;     // The TRACE arguments, quoted for a shell, for commands that an answer suggests.
    const char *same_clock; // The options that give such a command the same times, each after a space.
    const char *file;       // In place of `set`, for an analysis that takes one; or NULL.
    const struct sxt_clock_options *clock_options; // See clocks.h.
    const struct sxt_solution *solution;           // NULL unless the clocks were corrected.
    const struct sxt_sides *sides;   // In place of `set`, for an analysis that compares; or NULL.
    struct sxt_text *failed_options; // Or NULL. With which the explaining command finds what failed a check.
    sxt_ns oldest_open;              // The analysis sets this to the age of what never ended, for --check.
    bool check_failed;               // The analysis sets this when a --check does not hold.
};

// The classes that the filter can hold for, by index, from malloc. NULL when there is no filter.
SXT_MUST_USE struct sxt_error *sxt_query_classes(const struct sxt_query *query, bool **ret);

// The column for one expression of --key or --by.
struct sxt_column sxt_key_column(const struct sxt_expr_list *keys, size_t index);
// Begins a table whose SXT_COLUMN_KEYS stands for all of `keys`.
SXT_MUST_USE struct sxt_error *sxt_begin_keyed_table(struct sxt_report *report, const struct sxt_table *table,
                                                     const struct sxt_expr_list *keys);

// The permissions that output in `folder` must be created without, to be no more readable than the input.
mode_t sxt_query_withheld(const struct sxt_query *query, const char *folder);

// Appends --begin and --end to a suggested command, but for an end that is open. `trace` may be empty; it
// lets the date be left out.
void sxt_shell_span(struct sxt_text *out, const struct sxt_set *set, struct sxt_span span,
                    struct sxt_span trace);
void sxt_shell_time(struct sxt_text *out, const struct sxt_set *set, const char *option, sxt_ns time,
                    struct sxt_span trace);

// NULL when memory runs out.
const struct sxt_event_class **sxt_classes_by_name(const struct sxt_set *set, struct sxt_arena *arena);
