// beats.h: how well the spans that a model declares `every` so often kept time.
#pragma once

#include "model/observer.h"
#include "request/source.h"

// Start from {.service = ..., .gaps = ...}.
struct sxt_beats {
    const struct sxt_service *service;
    const struct sxt_gaps *gaps;
    SXT_ARRAY(struct sxt_beat) list;
    struct sxt_map by_key;
    struct sxt_arena arena;
};

// The hook of a span listener, whose context is the beats. It takes what the service's options admit.
SXT_MUST_USE struct sxt_error *sxt_beats_take(void *context, const struct sxt_host *host,
                                              const struct sxt_span_mark *mark, sxt_ns period);
// Their text is borrowed from the beats.
SXT_MUST_USE struct sxt_error *sxt_beats_add_periods(const struct sxt_beats *beats,
                                                     struct sxt_service *service);
void sxt_beats_deinit(struct sxt_beats *beats);
