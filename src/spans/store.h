// store.h: the file of spans. They are written as they end, in blocks that say what time and threads they
// touch.
//
//     blocks | a struct for each block | the catalog | the number of blocks, where those structs start, a
//     hash
//
// A span is varints: kind, thread, depth with flags, end after the last one's, duration, time that is not its
// own, and the length of its values, which follow.
#pragma once

#include "base/pager.h"
#include "spans/records.h"

struct sxt_span_block {
    uint64_t offset, size, hash;
    struct sxt_span time;
    sxt_ns longest;
    uint64_t threads; // A bit for each number, modulo 64.
};

// Set `file`, and zero the rest.
struct sxt_span_store {
    struct sxt_file_place file;
    SXT_ARRAY(struct sxt_span_block) blocks;

    // While it is written.
    struct sxt_span_block next;
    struct sxt_text bytes;
    sxt_ns last_end;
};

void sxt_span_store_deinit(struct sxt_span_store *store);
SXT_DEFINE_AUTO_VALUE(sxt_span_store)

SXT_MUST_USE struct sxt_error *sxt_span_store_add(struct sxt_span_store *store,
                                                  const struct sxt_indexed_span *span);
SXT_MUST_USE struct sxt_error *sxt_span_store_finish(struct sxt_span_store *store, struct sxt_str catalog);

// Verifies the whole file unless it `is_new`, which may give SXT_E_CORRUPT. `catalog` is borrowed from the
// store.
SXT_MUST_USE struct sxt_error *sxt_span_store_load(struct sxt_span_store *store, bool is_new,
                                                   struct sxt_str *catalog);
// Any number of threads may do this at once. Spans must have a kind and a thread below these counts.
SXT_MUST_USE struct sxt_error *sxt_span_store_read(const struct sxt_span_store *store, size_t kinds,
                                                   size_t threads, struct sxt_span_choice choice,
                                                   sxt_span_fn *take, void *context);
