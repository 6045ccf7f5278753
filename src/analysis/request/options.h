// options.h: turns an option's text into the value that its table entry describes. Errors are SXT_E_USAGE.
#pragma once

#include "analysis/shared/clocks.h"

// The options that every analysis takes, and where they are stored.
extern const struct sxt_option sxt_common_options[];

struct sxt_common_args {
    int format; // 1 + enum sxt_format
    const char *table, *filter, *metadata, *unwrap;
    sxt_ns begin, end;
    uint64_t jobs;
    bool reordered;
    struct sxt_clock_options clocks;
};

// Among the analysis's own options, then the common ones. `analysis` may be NULL.
SXT_MUST_USE struct sxt_error *sxt_option_find(const struct sxt_analysis *analysis, const char *name,
                                               const struct sxt_option **ret);
// NULL when no option has this short form.
const struct sxt_option *sxt_option_by_letter(const struct sxt_analysis *analysis, char letter);

// Stores `text` in `args`, with strings in `arena`. A flag takes NULL, "true" or "false". Not for times,
// which need the trace.
SXT_MUST_USE struct sxt_error *sxt_option_store(const struct sxt_option *option, const char *text,
                                                struct sxt_arena *arena, void *args);

// Puts "--NAME: " before the message of `err`, which it takes. NULL stays NULL.
SXT_MUST_USE struct sxt_error *sxt_option_blame(const char *name, struct sxt_error *err);

// For doors that others can reach: a file is not theirs to name, and a count may cost memory.
bool sxt_option_names_a_file(const struct sxt_option *option);
bool sxt_option_is_a_count(const struct sxt_option *option);

// Whether it is a common option that changes which events the traces have, or their times.
bool sxt_option_shapes_the_set(const char *name);
