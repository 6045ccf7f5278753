// significance.h: the chance of seeing `high` this far above `low`, if it were truly at most `factor` times
// as great. Each test allows for requests that are slow together, as they are in a stall or a busy spell.
#pragma once

#include "compare/digest.h"

// For two distributions, by the ranks of their samples (Mann and Whitney).
double sxt_chance_of_shift(const struct sxt_series *low, const struct sxt_series *high, double factor);
// For two distributions, by how often each goes far beyond what is usual in `low`.
double sxt_chance_of_tail(const struct sxt_series *low, const struct sxt_series *high, double factor);

// Totals, and what they are to be divided by, in each slice.
struct sxt_ratio {
    const int64_t *amounts, *units;
};

double sxt_ratio_value(struct sxt_ratio ratio);
// By how much the slices vary (Welch's test on batch means).
double sxt_chance_of_ratio(struct sxt_ratio low, struct sxt_ratio high, double factor);
