// spool.h: a list of fixed-size records that may outgrow memory. It moves to a temporary file when it must,
// can be sorted there, and is read from start to end as often as needed. One thread at a time.
#pragma once

#include "base/cache.h"

// Start from SXT_SPOOL(type).
struct sxt_spool {
    size_t record_size;
    size_t memory_bytes; // The most that it keeps in memory. Sorting takes up to twice as much.
    uint64_t count;

    char *held; // The latest records.
    size_t held_count, held_capacity;
    struct sxt_cache_entry file; // All the earlier ones.
};

#define SXT_SPOOL(type) ((struct sxt_spool){.record_size = sizeof(type), .memory_bytes = 8 << 20})

// An empty spool for the same records, with the same limit on memory.
static inline struct sxt_spool sxt_spool_like(const struct sxt_spool *spool)
{
    return (struct sxt_spool){.record_size = spool->record_size, .memory_bytes = spool->memory_bytes};
}

SXT_MUST_USE struct sxt_error *sxt_spool_add(struct sxt_spool *spool, const void *record);

// Records that compare equal come in any order.
SXT_MUST_USE struct sxt_error *sxt_spool_sort(struct sxt_spool *spool,
                                              int (*compare)(const void *, const void *));

// Is given some consecutive records, good during the call.
typedef struct sxt_error *sxt_spool_fn(void *context, const void *records, size_t count);
SXT_MUST_USE struct sxt_error *sxt_spool_read(const struct sxt_spool *spool, sxt_spool_fn *visit,
                                              void *context);

// Leaves it empty, and usable.
void sxt_spool_deinit(struct sxt_spool *spool);
SXT_DEFINE_AUTO_VALUE(sxt_spool)
