// histogram.h: the distribution of signed durations, in memory that does not grow with their number.
// The count, least, greatest and total are exact. Up to 256 values are kept as they are; after that
// each power of two is cut into 512 buckets, so a quantile is within 0.1 % of the true one. What it answers
// depends only on the values, not on their order or on how histograms were merged.
// A zeroed struct is empty. One thread at a time.
#pragma once

#include "base/array.h"
#include "base/ns.h"
#include "base/pack.h"

struct sxt_histogram {
    uint64_t count;
    sxt_ns min, max; // Only when there are values.
    sxt_i128 total;
    size_t bytes; // Held, for callers that enforce a limit.

    // One of these holds it, whichever is smallest for its count.
    SXT_ARRAY(sxt_ns) values;
    SXT_ARRAY(uint16_t) codes; // Each value's bucket.
    uint64_t **pages;          // Counts for runs of buckets, each made when it is first needed.
};

SXT_MUST_USE struct sxt_error *sxt_histogram_add(struct sxt_histogram *histogram, sxt_ns value);
SXT_MUST_USE struct sxt_error *sxt_histogram_merge(struct sxt_histogram *into,
                                                   const struct sxt_histogram *from);

// The same merge, with `from` in another process.
void sxt_histogram_pack(const struct sxt_histogram *from, struct sxt_text *out);
SXT_MUST_USE struct sxt_error *sxt_histogram_absorb(struct sxt_histogram *into, struct sxt_str *packed);

// These two need a value. The mean is rounded to the nearest nanosecond.
sxt_ns sxt_histogram_mean(const struct sxt_histogram *histogram);
// The least value that `per_mille` thousandths of all do not exceed.
sxt_ns sxt_histogram_quantile(struct sxt_histogram *histogram, unsigned per_mille);
// The same by position, from 1.
sxt_ns sxt_histogram_at_rank(struct sxt_histogram *histogram, uint64_t rank);

// Exact counts for display, in rising order: ... [-4, -2) [-2, -1) [-1, 0) [0, 1) [1, 2) [2, 4) ...
enum { SXT_OCTAVES = 128, SXT_OCTAVE_OF_ZERO = 64 };
void sxt_histogram_octaves(const struct sxt_histogram *histogram, uint64_t counts[SXT_OCTAVES]);
// Where an octave starts, which is where the one before it ends. Saturates.
sxt_ns sxt_octave_start(unsigned octave);

void sxt_histogram_deinit(struct sxt_histogram *histogram);
SXT_DEFINE_AUTO_VALUE(sxt_histogram)
