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
    struct sxt_clock_options clocks; // Last.
};

// Among the analysis's own options, then the common ones. `analysis` may be NULL.
SXT_MUST_USE struct sxt_error *sxt_option_find(const struct sxt_analysis *analysis, const char *name,
                                               const struct sxt_option **ret);
// NULL when no option has this short form.
const struct sxt_option *sxt_option_by_letter(const struct sxt_analysis *analysis, char letter);

// What a common option decides, besides the question.
enum sxt_option_role {
    SXT_SHAPES_SET = 1 << 0,  // Which events the traces have, or their times.
    SXT_READS_FILES = 1 << 1, // How the traces are read, on whatever clock.
    SXT_FITS_CLOCKS = 1 << 2, // How hosts are put on one clock.
};

// Whether it is a common option with one of these roles.
bool sxt_option_has_role(const char *name, unsigned roles);
