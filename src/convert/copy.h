// copy.h: copies what a query selects of one stream into a new one, with its losses. Any number of streams
// may be copied at once.
#pragma once

#include "ctf/writer.h"
#include "query/query.h"

// How to copy the body of a class's events. Alignment is in bits.
struct sxt_body_shape {
    const struct sxt_event_class *made; // The new class.
    uint32_t alignment; // Of its start; 0 if it gains fields, or its padding depends on where it starts.
    bool needs_test;    // The filter holds for only some of its events.
};

struct sxt_body_shape sxt_body_shape(const struct sxt_query *query, const struct sxt_event_class *cls,
                                     const struct sxt_event_class *made);

struct sxt_stream_copy {
    const struct sxt_stream *from;
    struct sxt_ctf_stream_options to;
    uint64_t events; // How many were written.
};

// `shapes` is by class index.
SXT_MUST_USE struct sxt_error *sxt_copy_stream(const struct sxt_query *query,
                                               const struct sxt_selection *selection,
                                               const struct sxt_body_shape *shapes,
                                               struct sxt_stream_copy *copy);
