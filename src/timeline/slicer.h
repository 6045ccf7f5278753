// slicer.h: cuts one row of the timeline into slices, at most one a pixel, from some attributes of a history.
//
// While changes are few, every slice is exact. Otherwise those that cover a few pixels still are, and what
// lies between them is summarized pixel by pixel, with equal neighbours joined. One thread at a time.
#pragma once

#include "history/summary.h"
#include "timeline/timeline.h"

// What is drawn. `state` is static text, compared by address, and NULL for nothing.
struct sxt_look {
    const char *state;
    struct sxt_state detail; // What its label comes from.
};

struct sxt_slice {
    sxt_ns start, end; // On the set's clock. An exact one may reach outside the window.
    struct sxt_look look;
    bool merged;
    bool sparse; // Merged, and what it shows did not last longest. Only with an `owner`.
};

// Where some strings occur in any of the attributes. Slicers that differ only in their focus share one, so
// that the attributes are read once for them all. Fill in `marks`, and zero the rest.
struct sxt_occurrences {
    struct sxt_map marks;       // As for a sketch.
    struct sxt_bucket *buckets; // Once it has been needed. `marks` and `unknown_time` are of all attributes.
};

void sxt_occurrences_deinit(struct sxt_occurrences *occurrences);

struct sxt_slicer {
    const struct sxt_history *history;
    const struct sxt_host_history *owner; // Of `history`; NULL if that is on the set's clock already.
    SXT_ARRAY(sxt_attr) attrs;            // Any may be SXT_NONE.

    // Adds the state of each attribute in turn to a look that starts out as nothing.
    void (*fold)(const struct sxt_slicer *slicer, size_t index, struct sxt_state state,
                 struct sxt_look *look);
    // A pixel shows a value however brief, so that nothing vanishes; but with this, only the first
    // attribute's.
    bool rest_are_details;
    bool zero_is_rest;      // The first attribute's 0 counts as no value there.
    struct sxt_state focus; // With `occurrences`, which marks it: the only string that matters.
    struct sxt_occurrences *occurrences;

    SXT_ARRAY(struct sxt_slice) slices;
};

void sxt_slicer_deinit(struct sxt_slicer *slicer);
SXT_DEFINE_AUTO_VALUE(sxt_slicer)

// Replaces `slices`. None reaches outside `bounds`.
SXT_MUST_USE struct sxt_error *sxt_slicer_cut(struct sxt_slicer *slicer, struct sxt_viewport viewport,
                                              struct sxt_span bounds);

// A bucket for each pixel, on the history's own clock. `owner` is as above.
SXT_MUST_USE struct sxt_error *sxt_sketch_pixels(const struct sxt_history *history,
                                                 const struct sxt_host_history *owner, sxt_attr attr,
                                                 struct sxt_viewport viewport,
                                                 struct sxt_sketch_options options, struct sxt_bucket *ret);
