// stream.h: a stream is the packets of one producer (often one CPU) in time order, over one or more files.
// Its index is a list of chunks: runs of whole packets of about a megabyte. A chunk is what a seek finds and
// what a thread takes, and it keeps the index small however small the packets are.
#pragma once

#include "base/array.h"
#include "ctf/class.h"

struct sxt_chunk {
    uint32_t file;
    bool after_damage;
    uint64_t offset, size; // Bytes.
    uint64_t begin;        // The clock's value at its start, if the stream is seekable.
};

enum sxt_loss_kind {
    SXT_LOST_EVENTS,  // The tracer discarded events.
    SXT_LOST_PACKETS, // The tracer overwrote packets, or files are missing.
    SXT_LOST_TO_DAMAGE,
    SXT_LOST_TIME, // No event is missing, but the clock stepped back, so how much time passed is unknown.
};

// Events of one stream are missing somewhere in `span`.
struct sxt_loss {
    enum sxt_loss_kind kind;
    struct sxt_span span; // SXT_ALL_TIME when the stream cannot say.
    uint64_t count;       // Of events or packets; 0 when unknown.

    // Packets do not state both ends of the span (loss_times.h). The one that declares the loss lies here.
    bool vague;
    uint32_t file;
    uint64_t offset;
};

// From the event at this place on, `shift` is added to the times that were recorded.
struct sxt_clock_step {
    uint32_t file;
    uint64_t bit; // Of the file.
    sxt_ns shift;
};

struct sxt_stream {
    const struct sxt_stream_class *cls;
    uint64_t id;
    int32_t cpu; // Of its first packet, or SXT_NO_CPU.

    SXT_ARRAY(const char *) files; // Paths, borrowed from the trace set.
    SXT_ARRAY(struct sxt_chunk) chunks;
    SXT_ARRAY(struct sxt_loss) losses; // What the packets declare, in time order, on the stream's own clock.
    uint64_t bytes, packets, discarded_events, lost_packets;

    bool independent;     // Each packet sets the clock afresh, so chunks decode in any order.
    bool seekable;        // It is independent, and its packets' times never step back.
    bool continued;       // Its first packet has a sequence number above 0.
    bool closed;          // Its last packet says when it ends.
    struct sxt_span span; // On its own clock, by its packets; empty when they carry no times.

    // Assigned by the trace set. The index is also the stream's rank among events of equal time.
    uint32_t index, host;
    const struct sxt_trace *trace;
    bool steps_back; // Its losses say where.
    SXT_ARRAY(struct sxt_clock_step) clock_steps;
};

struct sxt_stream_list {
    struct sxt_stream *items;
    size_t count, capacity;
};

void sxt_stream_deinit(struct sxt_stream *stream);
void sxt_stream_sort_losses(struct sxt_stream *stream);

// What its clock's steps add to the time of an event at this place.
sxt_ns sxt_stream_shift(const struct sxt_stream *stream, uint32_t file, uint64_t bit);
