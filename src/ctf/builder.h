// builder.h: assembles a trace class, whichever language declares it.
//
// A front end adds stream and event classes in any order, and fills in their field classes, with new ones for
// each use of an alias. The builder holds the limits, numbers the slots, and at the end works out all that
// follows from the rest. Its errors have no place: the front end adds one. One thread at a time.
#pragma once

#include "base/array.h"
#include "ctf/class.h"

// See docs/limits.md.
enum {
    SXT_MAX_FIELD_CLASSES = 1 << 21,
    SXT_MAX_EVENT_CLASSES = 1 << 19,
    SXT_MAX_STREAM_CLASSES = 1 << 16,
    SXT_MAX_ALIGNMENT = 1 << 30,
};

struct sxt_stream_draft {
    struct sxt_stream_class cls; // Without its events.
    SXT_ARRAY(struct sxt_event_class) events;
    struct sxt_map event_ids;
    uint16_t packet_slot_count;
};

struct sxt_builder {
    struct sxt_trace_class *trace;              // The front end sets its version, UUID and packet header.
    SXT_ARRAY(struct sxt_stream_draft) streams; // In the order added.
    struct sxt_map stream_ids;                  // From an id to an index of `streams`.
    SXT_ARRAY(struct sxt_env_entry) env;        // Its text must be in the trace's arena.
    size_t field_count, event_count;
    uint16_t trace_slot_count;
};

// The classes whose scopes are being filled in. Those that do not apply are NULL.
struct sxt_owner {
    struct sxt_stream_draft *stream;
    struct sxt_event_class *event;
};

SXT_MUST_USE struct sxt_error *sxt_builder_init(struct sxt_builder *builder);
void sxt_builder_deinit(struct sxt_builder *builder);
SXT_DEFINE_AUTO_VALUE(sxt_builder)

// These refuse an id that is taken. *ret is good until the next class of its kind is added.
SXT_MUST_USE struct sxt_error *sxt_builder_add_stream(struct sxt_builder *builder, uint64_t id,
                                                      struct sxt_stream_draft **ret);
SXT_MUST_USE struct sxt_error *sxt_builder_add_event(struct sxt_builder *builder,
                                                     struct sxt_stream_draft *stream, uint64_t id,
                                                     struct sxt_event_class **ret);

// `count` zeroed field classes that lie at `depth`, where a root's is 1. They never move.
SXT_MUST_USE struct sxt_error *sxt_builder_fields(struct sxt_builder *builder, size_t count, unsigned depth,
                                                  struct sxt_field_class **ret);

// Gives `field`, which lies in `scope`, a slot unless it has one.
SXT_MUST_USE struct sxt_error *sxt_builder_slot(struct sxt_builder *builder, struct sxt_owner owner,
                                                enum sxt_scope scope, struct sxt_field_class *field);

// Sorts the classes, raises the alignments of containers to their children's, settles what is hidden, and
// compiles the plans. A field is hidden if it was marked so or has a role, unless it has a slot.
SXT_MUST_USE struct sxt_error *sxt_builder_finish(struct sxt_builder *builder, struct sxt_trace_class **ret);

SXT_MUST_USE struct sxt_error *sxt_check_alignment(uint64_t bits);
SXT_MUST_USE struct sxt_error *sxt_check_depth(unsigned depth);
// "the metadata has more than LIMIT WHAT".
SXT_ERROR_MAKER struct sxt_error *sxt_metadata_limit(size_t limit, const char *what);

// Brings an offset in seconds and cycles to the model's form. The clock must have its frequency.
SXT_MUST_USE struct sxt_error *sxt_clock_set_offset(struct sxt_clock_class *clock, sxt_i128 seconds,
                                                    sxt_i128 cycles);
