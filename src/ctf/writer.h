// writer.h: writes a CTF trace, with packets, event headers and an index as LTTng has them.
//
//     sxt_ctf_declare_trace, sxt_ctf_declare_event ─► sxt_builder_finish ─► sxt_ctf_write_metadata ─►
//     sxt_ctf_stream_init ─► sxt_ctf_room, sxt_ctf_put_header, the fields, sxt_ctf_commit ─► sxt_ctf_cut
//
// The trace on disk is valid at every moment: a packet is appended whole, and one that fails is taken back,
// after which its stream takes no more. No existing file is ever written to. Times are cycles of the stream's
// clock, and must not fall. No file stays open, so there may be any number of streams, each used by one
// thread at a time.
#pragma once

#include <sys/types.h>

#include "base/bytes.h"
#include "base/value.h"
#include "ctf/builder.h"

// Field classes for byte-aligned, little-endian data.
#define SXT_CTF_INTEGER(name_, kind_, bits, ...)                                                             \
    {                                                                                                        \
        .name = (name_), .kind = (kind_), .length = (bits), .alignment = 8, __VA_ARGS__                      \
    }

// Makes *ret a structure of copies of `members`, which must have no children. Their names are not copied.
SXT_MUST_USE struct sxt_error *sxt_ctf_declare_struct(struct sxt_builder *builder,
                                                      const struct sxt_field_class *members, size_t count,
                                                      struct sxt_field_class **ret);
// Gives the stream class the packet context and event header that are written here, and the trace its packet
// header. The packet context ends with copies of `extras`, such as `cpu_id`.
SXT_MUST_USE struct sxt_error *sxt_ctf_declare_framing(struct sxt_builder *builder,
                                                       struct sxt_stream_draft *stream,
                                                       const struct sxt_field_class *extras, size_t count);
// Fills a zeroed builder with the usual trace: one stream class, so framed, with a clock in nanoseconds.
SXT_MUST_USE struct sxt_error *sxt_ctf_declare_trace(struct sxt_builder *builder, const uint8_t uuid[16],
                                                     const struct sxt_field_class *extras, size_t count);
// Adds an event class to the latest stream class. `name` is copied.
SXT_MUST_USE struct sxt_error *sxt_ctf_declare_event(struct sxt_builder *builder, uint32_t id,
                                                     const char *name, const struct sxt_field_class *fields,
                                                     size_t count);

// For a stream class without a clock: its packets lose their times, and its event header is a 32-bit id.
void sxt_ctf_drop_times(struct sxt_stream_class *stream);

// Starts a trace, in the version of CTF that it declares, in a folder that exists. A failure leaves no
// metadata of ours behind.
SXT_MUST_USE struct sxt_error *sxt_ctf_write_metadata(const char *folder, mode_t withheld,
                                                      const struct sxt_trace_class *trace);

struct sxt_ctf_stream_options {
    const char *folder, *name;
    const struct sxt_stream_class *cls;
    uint64_t id;
    struct sxt_str extras; // The bytes of the packet context's extra fields.
    size_t packet_bytes;   // Or 0 for 64 KiB. Only an event that needs more gets a larger packet.
    mode_t withheld;       // The permissions that its files are created without.
    bool untimed;          // Its class has had sxt_ctf_drop_times.
};

struct sxt_ctf_stream {
    uint8_t *at, *limit; // The free part of the packet in hand.
    uint64_t clock;      // The latest time that the stream has reached.
    uint8_t *packet;     // Alignment counts from here.
    size_t head_bytes, capacity;
    uint64_t class_id, id, begin, discarded, sequence;
    uint64_t packets, size; // On disk.
    bool started, failed, untimed;
    bool held;          // The packet in hand grows rather than end, as it declares a loss that lasts longer.
    uint8_t spare_bits; // Of the last byte in hand, which its writer sets if fields may end within a byte.
    uint8_t head_spare_bits;
    mode_t withheld;
    char *path, *index_path;
};

// The files appear with the first packet.
SXT_MUST_USE struct sxt_error *sxt_ctf_stream_init(struct sxt_ctf_stream *stream,
                                                   const struct sxt_ctf_stream_options *options);
// Drops what has not been cut. Accepts a zeroed struct.
void sxt_ctf_stream_deinit(struct sxt_ctf_stream *stream);
SXT_DEFINE_AUTO_VALUE(sxt_ctf_stream)

// Where the packet context's extra fields start, in bytes.
size_t sxt_ctf_extras_offset(bool untimed);
// Gives the extra fields new values, of any size. If they differ, that ends a packet that has events.
SXT_MUST_USE struct sxt_error *sxt_ctf_set_extras(struct sxt_ctf_stream *stream, const uint8_t *bytes,
                                                  uint64_t bits);

enum { SXT_CTF_HEADER_ROOM = 14, SXT_CTF_EXTENDED_ID = 0xffff };

SXT_MUST_USE struct sxt_error *sxt_ctf_make_room(struct sxt_ctf_stream *stream, uint64_t time, size_t bytes);

// Makes room at `stream->at` for an event at `time` with up to `bytes` after its header.
SXT_ALWAYS_INLINE struct sxt_error *sxt_ctf_room(struct sxt_ctf_stream *stream, uint64_t time, size_t bytes)
{
    if (SXT_LIKELY((size_t)(stream->limit - stream->at) >= SXT_CTF_HEADER_ROOM + bytes))
        return NULL;
    return sxt_ctf_make_room(stream, time, SXT_CTF_HEADER_ROOM + bytes);
}

// Starts the event in that room, and gives the place for its fields.
SXT_ALWAYS_INLINE uint8_t *sxt_ctf_put_header(struct sxt_ctf_stream *stream, uint32_t id, uint64_t time)
{
    uint8_t *out = stream->at;
    uint64_t step = time - stream->clock;
    stream->clock = time;
    // Half the range, so that no reader takes a long step for a short one backwards.
    if (SXT_LIKELY(step <= INT32_MAX && id < SXT_CTF_EXTENDED_ID)) {
        sxt_store_le64(out, id | time << 16);
        return out + 6;
    }
    sxt_store_le16(out, SXT_CTF_EXTENDED_ID);
    sxt_store_le32(out + 2, id);
    sxt_store_le64(out + 6, time);
    return out + SXT_CTF_HEADER_ROOM;
}

SXT_ALWAYS_INLINE void sxt_ctf_commit(struct sxt_ctf_stream *stream, uint8_t *end)
{
    stream->at = end;
}

// Puts the packet in hand on disk, as lasting until `time` or its last event. One without events is written
// only if it has something to tell: that the stream exists, or that it has lasted longer.
SXT_MUST_USE struct sxt_error *sxt_ctf_cut(struct sxt_ctf_stream *stream, uint64_t time);

// Declares that events, or whole packets, are missing between the stream's latest time and `until`. That
// takes an empty packet, as readers know no finer place for a loss than the packet that declares it.
SXT_MUST_USE struct sxt_error *sxt_ctf_lose_events(struct sxt_ctf_stream *stream, uint64_t count,
                                                   uint64_t until);
SXT_MUST_USE struct sxt_error *sxt_ctf_lose_packets(struct sxt_ctf_stream *stream, uint64_t count,
                                                    uint64_t until);
