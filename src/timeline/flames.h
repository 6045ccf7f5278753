// flames.h: a thread's calls over time. Every stack is followed once, into a history in which
// `HOST/TID/DEPTH` holds the function's name; from then on each depth is cut like any other row.
#pragma once

#include "program/probes.h"
#include "timeline/slicer.h"

SXT_MUST_USE struct sxt_error *sxt_flames_open(struct sxt_timeline *timeline, const struct sxt_history **ret);

struct sxt_flame_thread {
    sxt_attr attr;
    int64_t host, tid;
};

// Start with a zeroed one. False after the last.
bool sxt_flames_next_thread(const struct sxt_history *history, struct sxt_flame_thread *thread);

typedef void sxt_frame_fn(void *context, int64_t depth, const struct sxt_slice *frame, struct sxt_value name);

// `thread` may be SXT_NONE.
SXT_MUST_USE struct sxt_error *sxt_visit_frames(struct sxt_timeline *timeline,
                                                const struct sxt_history *history, sxt_attr thread,
                                                struct sxt_viewport viewport, sxt_frame_fn *visit,
                                                void *context);
