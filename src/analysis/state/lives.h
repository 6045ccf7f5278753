// lives.h: what each thread of a history did over a span. A thread lives while it has a status, so a reused
// tid has several lives. Without a status, it has one that never ends.
#pragma once

#include "analysis/state/schedule.h"

struct sxt_life {
    struct sxt_numbered thread; // Its `attr` is SXT_NONE if only CPUs tell of it.
    sxt_ns start, end;          // Not looked for beyond the span.
    sxt_ns running, runnable, blocked, unknown;
    uint64_t switches;
    bool has_status;
};

// Free `items` when done.
struct sxt_life_list {
    struct sxt_life *items;
    size_t count, capacity;
};

// The lives that touch `span`, with times clipped to it.
SXT_MUST_USE struct sxt_error *sxt_list_lives(const struct sxt_host_history *history, struct sxt_span span,
                                              struct sxt_life_list *out);
