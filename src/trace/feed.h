// feed.h: one stream's share of a selection, on the set's clock. Scans and cursors are made of feeds.
#pragma once

#include "ctf/reader.h"
#include "trace/set.h"

struct sxt_chunk_range {
    size_t first, end;
    uint64_t bytes;
};

// The chunks that may hold selected events; none if the stream has nothing to give.
struct sxt_chunk_range sxt_select_chunks(const struct sxt_stream *stream,
                                         const struct sxt_selection *selection);

// It points into itself, so it must not move. Start it with sxt_reader_seek.
struct sxt_feed {
    struct sxt_reader reader;
    struct sxt_span span;
    bool own_clock;
    struct sxt_monitor *monitor;
};

// `peers` feeds are open at once, this one included. They share a budget of memory and of file descriptors.
void sxt_feed_init(struct sxt_feed *feed, const struct sxt_set *set, const struct sxt_selection *selection,
                   size_t peers);
void sxt_feed_deinit(struct sxt_feed *feed);
SXT_DEFINE_AUTO_VALUE(sxt_feed)

// Spares sxt_trace_own_span its reading.
void sxt_trace_know_span(const struct sxt_trace *trace, struct sxt_span own_span);

// For a look ahead that is no part of the answer: it reports no damage and no progress.
void sxt_feed_hush(struct sxt_feed *feed);

// The next selected events, of one packet and good until the next call; none at the end.
SXT_MUST_USE struct sxt_error *sxt_feed_read(struct sxt_feed *feed, struct sxt_event *events, size_t capacity,
                                             size_t *count);
