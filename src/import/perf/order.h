// order.h: the second pass, which gives the kernel's records in time order, and at one time in file order.
//
// perf empties one CPU's buffer after another, so times come in runs of any length. Blocks are loaded in the
// order of their earliest times and merged, which keeps about one for each buffer in memory. If too many
// overlap, the rest of the records are sorted on disk.
#pragma once

#include "import/perf/survey.h"

struct sxt_perf_ordered {
    struct sxt_perf_record record;
    uint64_t time; // Or 0.
    uint32_t attr;
    uint32_t file, breaks; // As its block has them.
    uint64_t offset;       // For messages: where it lies in the file, or else the compressed record does.
};

typedef struct sxt_error *sxt_perf_ordered_fn(void *context, const struct sxt_perf_ordered *next);

SXT_MUST_USE struct sxt_error *sxt_perf_read_in_order(const struct sxt_perf_recording *recording,
                                                      struct sxt_perf_survey *survey,
                                                      sxt_perf_ordered_fn *take, void *context);
