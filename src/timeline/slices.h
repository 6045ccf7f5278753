// slices.h: what rows show in a window. This says what states mean; slicer.h does the cutting.
#pragma once

#include "timeline/slicer.h"

// For some rows in one window. Set the first two members, and zero the rest.
struct sxt_slice_reader {
    struct sxt_timeline *timeline;
    struct sxt_rows rows;
    struct sxt_occurrences irqs;
    uint32_t irq_host;
};

SXT_DEFINE_AUTO_MEMBER(sxt_slice_reader, irqs, sxt_occurrences_deinit)

typedef void sxt_slice_fn(void *context, const struct sxt_slice *slice, struct sxt_value label);

// Those of the row at `index`, which is no curve.
SXT_MUST_USE struct sxt_error *sxt_visit_slices(struct sxt_slice_reader *reader, size_t index,
                                                struct sxt_viewport viewport, sxt_slice_fn *visit,
                                                void *context);
