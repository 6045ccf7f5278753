// totals.h: adds up values by key, for more keys than fit in memory, and then gives the sums in an order of
// the caller's. When the table is full it is set aside on disk, and equal keys meet again in a sort. One
// thread at a time.
#pragma once

#include "base/intern.h"
#include "base/sorter.h"

struct sxt_totals_kind {
    size_t value_size;
    // The parts of one key may come in any order.
    void (*add)(void *sum, const void *part);
    sxt_record_order *rank; // A record is a sum, followed by its key.
};

// Start from {.kind = ...}.
struct sxt_totals {
    const struct sxt_totals_kind *kind;
    size_t memory_bytes; // 0 for the usual.

    struct sxt_interner keys;
    struct sxt_text sums; // By the number of the key.
    struct sxt_sorter set_aside;
    struct sxt_sorter ranked; // Holds the result.
};

SXT_MUST_USE struct sxt_error *sxt_totals_add(struct sxt_totals *totals, struct sxt_str key,
                                              const void *value);
// Fills `ranked`. No more can be added.
SXT_MUST_USE struct sxt_error *sxt_totals_rank(struct sxt_totals *totals);

void sxt_totals_deinit(struct sxt_totals *totals);
SXT_DEFINE_AUTO_VALUE(sxt_totals)
