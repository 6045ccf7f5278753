// series.h: turns each attribute's changes into a tree of blocks (format.h), from the leaves up. Private to
// this folder. One thread at a time.
//
// A series has one unfinished block at each height. Any of them can be set aside in the file, after which the
// series takes no memory but its handle, and is read back when it is next needed. So the trees are the same
// whatever the budget.
#pragma once

#include "history/store.h"
#include "history/tally.h"

// 0 when empty; if odd, twice the reference to a fragment, plus one; else the address of an open block.
typedef uint64_t sxt_series;

// What all the series of a file share.
struct sxt_series_pool {
    struct sxt_store store;
    struct sxt_time_tally tally;
    sxt_ns origin;
    bool has_origin;
    unsigned leaf_changes, node_children;
    size_t open_bytes;
};

// `time` is later than the one before. The state that the series has already is no change.
SXT_MUST_USE struct sxt_error *sxt_series_add(struct sxt_series_pool *pool, sxt_series *series, sxt_ns time,
                                              struct sxt_state state);
// Frees its memory, and loses nothing.
SXT_MUST_USE struct sxt_error *sxt_series_set_aside(struct sxt_series_pool *pool, sxt_series *series);

enum { SXT_MAX_ROOT = SXT_MAX_VARINT + SXT_MAX_INLINE_LEAF };

// Completes the tree, writes its entry in a page at `*out`, and moves that on by at most SXT_MAX_ROOT bytes.
SXT_MUST_USE struct sxt_error *sxt_series_finish(struct sxt_series_pool *pool, sxt_series *series,
                                                 uint8_t **out);
// Moves what it has in memory to the result. One that is set aside is copied, and its place not written to.
sxt_series sxt_series_take(sxt_series *series);
// Leaves it empty.
void sxt_series_drop(struct sxt_series_pool *pool, sxt_series *series);
