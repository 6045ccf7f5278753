// gen.h: random traces that know their own truth. A seed decides everything.
//
// gen_classes.c invents the classes, gen_data.c the events and their bytes, and a metadata writer such as
// gen_tsdl.c describes them. None of them uses the reader's model or code, so the two cannot share a mistake.
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/ns.h"
#include "base/value.h"
#include "support/rng.h"
#include "support/temp_trace.h"
#include "support/testing.h"

enum gen_kind { GEN_INTEGER, GEN_FLOAT, GEN_STRING, GEN_TEXT, GEN_STRUCT, GEN_ARRAY, GEN_VARIANT };

// What an integer is for, which decides its values.
enum gen_role {
    GEN_ANY,
    GEN_LENGTH, // Small.
    GEN_TAG,    // Always has a label.
    // The rest are dictated by the packet or the event.
    GEN_MAGIC,
    GEN_STREAM_CLASS,
    GEN_STREAM_ID,
    GEN_BEGIN,
    GEN_END,
    GEN_CONTENT_SIZE,
    GEN_PACKET_SIZE,
    GEN_DISCARDED,
    GEN_SEQUENCE,
    GEN_CPU,
    GEN_SHORT_ID, // In LTTng's headers: the event's id, or all ones before the extended form.
    GEN_EVENT_ID,
    GEN_TIME,
    GEN_ROLE_COUNT,
};

struct gen_label {
    const char *name;
    int64_t low, high;
};

enum { GEN_MAX_CHILDREN = 16, GEN_MAX_LABELS = 4, GEN_MAX_CLASSES = 6, GEN_MAX_STREAMS = 6 };

struct gen_field {
    enum gen_kind kind;
    enum gen_role role;
    const char *name; // NULL for a root or an element.
    enum sxt_scope scope;
    const struct gen_field *parent;

    unsigned alignment; // As declared: a structure or array also takes its children's.
    unsigned length;    // Bits of a number; bytes or elements where there is no `source`.
    bool is_signed, big_endian;
    struct gen_label labels[GEN_MAX_LABELS];
    size_t label_count;

    const struct gen_field *source; // The length, or the tag, whose labels are the options in order.
    bool absolute; // The source is named from its root. Else it is in an enclosing structure.
    struct gen_field *children[GEN_MAX_CHILDREN];
    size_t child_count;

    uint64_t latest; // The value last written.
};

struct gen_event_class {
    const char *name; // Unique in the trace.
    uint64_t id;
    struct gen_field *context, *payload; // Any scope may be NULL.
};

struct gen_stream_class {
    uint64_t id;
    struct gen_field *packet_context, *header, *context;
    unsigned time_bits;     // Of the header's usual timestamp; 0 without one.
    unsigned short_id_bits; // 0 unless the header is LTTng's.
    bool timed_packets;
    struct gen_event_class events[GEN_MAX_CLASSES];
    size_t event_count;
};

struct gen_value {
    const struct gen_field *field; // NULL for an absent scope.
    struct sxt_value scalar;
    struct gen_value *children; // Members, elements, or the one chosen option.
    size_t count;
};

struct gen_event {
    sxt_ns time;
    uint64_t cycles, end_bit; // Its end counts from the start of its packet.
    size_t stream, serial;
    const struct gen_event_class *cls;
    struct gen_value scopes[SXT_SCOPE_COUNT];
};

struct gen_stream {
    uint64_t packets, discarded_events;
};

struct gen_trace {
    uint64_t seed;
    struct rng rng;
    struct sxt_arena arena;

    bool big_endian;
    uint64_t frequency; // 0 when there is no clock.
    int64_t offset_seconds;
    uint64_t offset_cycles;
    struct gen_field *packet_header;
    struct gen_stream_class classes[2];
    size_t class_count;

    struct gen_stream streams[GEN_MAX_STREAMS]; // In the order that settles equal times.
    size_t stream_count;
    SXT_ARRAY(struct gen_event) events; // In the order that a cursor must give.
    struct temp_trace *folder;
};

typedef void gen_metadata_writer(const struct gen_trace *trace, struct sxt_text *out);
gen_metadata_writer gen_write_tsdl;
// The first spells out every class and gives every location an origin. The second makes every class an alias,
// and leaves the origin out where TSDL would.
gen_metadata_writer gen_write_ctf2, gen_write_ctf2_aliased;

// Invents a trace, and writes it into a temporary folder.
struct gen_trace *gen_trace_create(uint64_t seed, gen_metadata_writer *write_metadata);
void gen_trace_destroy(struct gen_trace *trace);
SXT_DEFINE_AUTO(gen_trace)

void gen_invent_classes(struct gen_trace *trace);
