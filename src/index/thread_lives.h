// thread_lives.h: what each thread of a history did over a span. A thread lives while it has a status, so a
// reused tid has several lives. Without a status, it has one that never ends.
#pragma once

#include "index/schedule.h"

struct sxt_life {
    struct sxt_numbered thread; // Its `attr` is SXT_NONE if only CPUs tell of it.
    sxt_ns start, end;          // Not looked for beyond the span.
    sxt_ns running, runnable, blocked, unknown;
    uint64_t switches;
    bool has_status;
};

typedef struct sxt_error *sxt_life_fn(void *context, const struct sxt_life *life);

// Visits the lives that touch `span`, with times clipped to it, in about the order of their attributes.
SXT_MUST_USE struct sxt_error *sxt_visit_lives(const struct sxt_host_history *history, struct sxt_span span,
                                               sxt_life_fn *visit, void *context);
