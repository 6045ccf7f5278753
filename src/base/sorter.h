// sorter.h: sorts records of any length, which may outgrow memory: they go to a temporary file in sorted
// runs, and those are merged on the way out. A spool is quicker for records of one size. One thread at a
// time.
#pragma once

#include "base/array.h"
#include "base/cache.h"
#include "base/text.h"
#include "base/value.h"

// Records are aligned for 64-bit numbers.
typedef int sxt_record_order(struct sxt_str a, struct sxt_str b);

// Start from {.compare = ...}. Records that compare equal come in any order.
struct sxt_sorter {
    sxt_record_order *compare;
    size_t memory_bytes; // 0 for the usual.
    uint64_t count;

    struct sxt_text held; // The latest records, each after its length.
    SXT_ARRAY(size_t) starts;
    struct sxt_cache_entry file;
    uint64_t file_bytes;
    SXT_ARRAY(struct sxt_sorted_run) runs;
    bool reading;
    size_t given;
};

// The record is `head` followed by `tail`.
SXT_MUST_USE struct sxt_error *sxt_sorter_add(struct sxt_sorter *sorter, const void *head, size_t head_size,
                                              struct sxt_str tail);
// The next record in order, good until the next call; its `data` is NULL after the last. No more can be
// added.
SXT_MUST_USE struct sxt_error *sxt_sorter_next(struct sxt_sorter *sorter, struct sxt_str *ret);

static inline const void *sxt_record_head(struct sxt_str record)
{
    return record.data;
}

static inline struct sxt_str sxt_record_tail(struct sxt_str record, size_t head_size)
{
    return (struct sxt_str){record.data + head_size, record.length - head_size};
}

// Leaves it empty, and usable.
void sxt_sorter_deinit(struct sxt_sorter *sorter);
SXT_DEFINE_AUTO_VALUE(sxt_sorter)
