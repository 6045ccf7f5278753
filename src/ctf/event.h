// event.h: an event is a class, a time and a pointer into its packet. Its fields are read when asked for:
// one through an accessor (accessor.h), or all in order with a walk (walk.h).
//
// An event and its packet borrow the reader's buffers. To keep one, copy it together with the bytes that it
// points at, and its packet likewise; leave SXT_READ_SLACK readable bytes after each copy.
#pragma once

#include "ctf/class.h"

// Loads are a word wide whatever the field, so they can reach past the end of the data.
enum { SXT_READ_SLACK = 64 };

enum { SXT_NO_CPU = -1 };

struct sxt_packet {
    const struct sxt_stream *stream;
    const struct sxt_stream_class *cls;
    uint32_t stream_index, host; // As in the stream, one load nearer.
    int32_t cpu;                 // `cpu_id` of the packet context, or SXT_NO_CPU.
    uint32_t file;               // Which of the stream's files; with `offset`, this identifies the packet.
    uint64_t offset;

    const uint8_t *head; // The packet header and context.
    uint32_t context_bit, head_bits;
    uint64_t slots[SXT_FIRST_STREAM_SLOT];
};

struct sxt_event {
    sxt_ns time; // Or SXT_NO_TIME.
    const struct sxt_event_class *cls;
    const struct sxt_packet *packet;
    const uint8_t *data; // The byte that holds the event's first bit.
    uint64_t cycles;     // The clock's raw value.
    uint64_t start;      // The event's first bit, counted from the start of the packet.
    uint32_t body, end;  // Where its header ends and where it ends, in bits from `data`.
};

static inline size_t sxt_event_size(const struct sxt_event *event)
{
    return ((size_t)event->end + 7) / 8;
}

static inline size_t sxt_packet_head_size(const struct sxt_packet *packet)
{
    return ((size_t)packet->head_bits + 7) / 8;
}

int32_t sxt_event_context_cpu(const struct sxt_event *event);

// From the packet, else from the event's common context, its header or perf's field, else SXT_NO_CPU.
static inline int32_t sxt_event_cpu(const struct sxt_event *event)
{
    return SXT_LIKELY(event->packet->cpu != SXT_NO_CPU) ? event->packet->cpu : sxt_event_context_cpu(event);
}
