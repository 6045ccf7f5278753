// sketches.h: a sink for the table `paths`, which keeps each path to a number of pieces however long it is.
// Short neighbours are merged, and the longest of them stands for all. Pieces that are alike share a `look`.
#pragma once

#include "base/intern.h"
#include "table/sink.h"

enum { SXT_SKETCH_COLUMNS = 8 };

struct sxt_sketch_piece {
    sxt_ns length, longest;
    uint64_t segments;
    struct sxt_text look; // As JSON.
};

struct sxt_sketches {
    struct sxt_sink sink;
    size_t most_pieces, most_bytes;
    size_t columns[SXT_SKETCH_COLUMNS];
    uint64_t request;                          // The one whose rows are coming,
    SXT_ARRAY(struct sxt_sketch_piece) pieces; // and its path so far.
    struct sxt_text done, look_list;           // The elements of two JSON arrays.
    struct sxt_interner looks;
    bool truncated;
};

// Once it holds `most_bytes`, it leaves out the paths that follow, and stops the analysis with SXT_E_LIMIT.
void sxt_sketches_init(struct sxt_sketches *sketches, size_t most_pieces, size_t most_bytes);
// Writes members of the object that is open.
void sxt_put_sketches(struct sxt_text *out, const struct sxt_sketches *sketches);
void sxt_sketches_deinit(struct sxt_sketches *sketches);
SXT_DEFINE_AUTO_VALUE(sxt_sketches)
