// reader.h: reads the events of some chunks of one stream, in the stream's order, through one window.
// Damage is logged and passed over: after a bad event, reading resumes where that is safe. One thread at a
// time.
#pragma once

#include "base/text.h"
#include "ctf/decode.h"
#include "ctf/packet.h"

// The largest event. A window grows to hold it.
enum { SXT_MAX_EVENT_BYTES = 64 << 20 };

struct sxt_reader_options {
    struct sxt_damage_log *log;
    const bool *classes; // Those to deliver, by index; NULL for all.
    size_t window_bytes;
    bool keep_open, general_path;
};

// It points into itself, so it must not move.
struct sxt_reader {
    bool done;
    uint64_t bytes_passed; // For progress; the caller may reset it.
    uint64_t *tally; // If the caller sets it, events are counted there by class index, and none is delivered.

    const struct sxt_chunk *next_chunk, *end_chunk;
    struct sxt_packet_source source;
    struct sxt_head head;
    struct sxt_text head_copy; // The window moves on within a packet.
    struct sxt_decoder decoder;
    enum sxt_wrap_rule wrap_rule;
    bool in_packet;
    uint64_t stop; // The bit at which the packet's content ends, or a tail of zeros starts.

    uint64_t
        resumes_left; // In this packet. Each is a place in the log, which must stay small beside the trace.

    size_t wanted; // Bytes that the next event is known to need.

    // Where the latest run of good events starts, so that the last can be named if a bad one follows.
    uint64_t run_at, run_clock;
};

void sxt_reader_init(struct sxt_reader *reader, const struct sxt_reader_options *options);
void sxt_reader_deinit(struct sxt_reader *reader);
SXT_DEFINE_AUTO_VALUE(sxt_reader)

// Chunks `first` to `end` - 1. Only an independent stream can start after its first chunk.
void sxt_reader_seek(struct sxt_reader *reader, const struct sxt_stream *stream, size_t first, size_t end);

// Does a bounded piece of work, which may deliver no event: call it until `done`. The events are of one
// packet, on the stream's own clock, and good until the next call.
SXT_MUST_USE struct sxt_error *sxt_reader_read(struct sxt_reader *reader, struct sxt_event *events,
                                               size_t capacity, size_t *count);
