// options.h: the options that all analyses share, and finding an option by name. Errors are SXT_E_USAGE.
#pragma once

#include "analysis/analysis.h"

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

// Whether it is a common option that changes which events the traces have, or their times.
bool sxt_option_shapes_the_set(const char *name);
