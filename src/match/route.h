// route.h: takes ends from the peer that read them to the peer that pairs them. They go by their key, in
// bounded batches, and arrive in the order in which one process would have read them.
#pragma once

#include "base/shuffle.h"
#include "match/sink.h"

// Takes an end that has arrived, which is borrowed for the call. It is not `complete` if it lacks part of its
// key.
typedef struct sxt_error *sxt_arrival_fn(void *context, const struct sxt_keyed_end *end, bool complete);

struct sxt_router {
    const struct sxt_match_sink *sink;
    sxt_arrival_fn *take;
    void *context;
    struct sxt_shuffle shuffle;
    struct sxt_text record;
};

// Fill in the first three members, and leave the rest zeroed. It must not move afterwards.
SXT_MUST_USE struct sxt_error *sxt_router_init(struct sxt_router *router, struct sxt_team *team);
// Ends go in the cursor's order. Sending and finishing are collective, as in a shuffle. `end` is copied
// before any other arrives.
SXT_MUST_USE struct sxt_error *sxt_router_send(struct sxt_router *router, uint32_t stream,
                                               const struct sxt_keyed_end *end, bool complete);
SXT_MUST_USE struct sxt_error *sxt_router_finish(struct sxt_router *router);
void sxt_router_deinit(struct sxt_router *router);
