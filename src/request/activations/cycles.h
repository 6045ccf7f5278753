// cycles.h: a thread's activations, from its edges in the execution graph. Each lasts from when the thread
// was due to wake until it next sleeps of its own accord. Times are on the host's own clock.
#pragma once

#include "findings/requests.h"
#include "graph/graph.h"

struct sxt_cycle {
    sxt_ns due, ran, end; // `ran` is when it first got a CPU, or SXT_NO_TIME.
    // One that the thread's exit ends is a stray. One with lost events ends by `end`, if not before.
    enum sxt_request_status status;
    bool prompted; // A thread or a packet woke it, in place of the clock that drives it.
};

// The caller sets the first four, and sxt_find_rhythm the rest.
struct sxt_cycles {
    const struct sxt_graph *graph;
    struct sxt_edge_reader *reader;
    uint32_t thread;
    sxt_ns trace_end;

    bool by_clock;    // A clock drives it, so that its other waits are part of an activation.
    const char *call; // Then the system call in which it sleeps; or NULL if that is unknown.
    sxt_ns period;    // Or 0.
    sxt_ns slack;     // How far from the beat an ordinary wake-up may be.
};

SXT_MUST_USE struct sxt_error *sxt_find_rhythm(struct sxt_cycles *cycles);

// `previous` is NULL for the first.
typedef struct sxt_error *sxt_cycle_fn(void *context, const struct sxt_cycle *previous,
                                       const struct sxt_cycle *cycle);
SXT_MUST_USE struct sxt_error *sxt_visit_cycles(const struct sxt_cycles *cycles, sxt_cycle_fn *visit,
                                                void *context);

// For a periodic thread: how far the time from one's `ran` to the other's is from a whole number of periods;
// or SXT_NO_TIME if that says nothing.
sxt_ns sxt_jitter_between(const struct sxt_cycles *cycles, const struct sxt_cycle *previous,
                          const struct sxt_cycle *cycle);
