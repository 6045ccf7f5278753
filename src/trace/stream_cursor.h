// stream_cursor.h: reads the selected events of one stream, on the set's clock. Scans and cursors use it.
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
struct sxt_stream_cursor {
    struct sxt_reader reader;
    struct sxt_span span;
    bool own_clock;
    struct sxt_monitor *monitor;
};

// `open_count` of them are open at once, this one included. They share a budget of memory and of file
// descriptors.
void sxt_stream_cursor_init(struct sxt_stream_cursor *cursor, const struct sxt_set *set,
                            const struct sxt_selection *selection, size_t open_count);
void sxt_stream_cursor_deinit(struct sxt_stream_cursor *cursor);
SXT_DEFINE_AUTO_VALUE(sxt_stream_cursor)

// For a look ahead that is no part of the answer: it reports no damage and no progress.
void sxt_stream_cursor_silence(struct sxt_stream_cursor *cursor);

// The next selected events, of one packet and good until the next call; none at the end.
SXT_MUST_USE struct sxt_error *sxt_stream_cursor_read(struct sxt_stream_cursor *cursor,
                                                      struct sxt_event *events, size_t capacity,
                                                      size_t *count);
