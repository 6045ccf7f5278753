// scratch.h: a history that the timeline makes for itself, in a temporary file, so that what is not state can
// be drawn at a cost that follows the pixels too.
#pragma once

#include "history/writer.h"
#include "timeline/timeline.h"

struct sxt_scratch {
    struct sxt_history *history;
    struct sxt_cache_entry file;
};

typedef struct sxt_error *sxt_scratch_fill(struct sxt_timeline *timeline, struct sxt_history_writer *writer,
                                           void *context);

SXT_MUST_USE struct sxt_error *sxt_scratch_init(struct sxt_scratch *scratch, struct sxt_timeline *timeline,
                                                sxt_scratch_fill *fill, void *context);
void sxt_scratch_deinit(void *scratch); // It suits a cached result.

// Makes the child if it is new.
sxt_attr sxt_writer_numbered(struct sxt_history_writer *writer, sxt_attr parent, int64_t number);
