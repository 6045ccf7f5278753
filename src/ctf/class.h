// class.h: what a trace's metadata declares, in one model for CTF 1.8 and CTF 2.
//
//     trace class ─► stream classes ─► event classes
//
// Each owns up to three root structures, the scopes. The model follows CTF 2: meaning comes from roles and
// never from names, an enumeration is an integer with mappings, and text is a string however it is stored.
// Field classes form trees with nothing shared, as an alias is copied wherever it is used.
// A loaded trace class never changes, lives in its own arena, and may be read by any number of threads.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/ns.h"
#include "base/value.h"

enum sxt_scope {
    SXT_PACKET_HEADER,
    SXT_PACKET_CONTEXT,
    SXT_EVENT_HEADER,
    SXT_COMMON_CONTEXT,
    SXT_SPECIFIC_CONTEXT,
    SXT_PAYLOAD,
    SXT_SCOPE_COUNT,
};

enum sxt_field_kind {
    SXT_FIELD_UNSIGNED,
    SXT_FIELD_SIGNED,
    SXT_FIELD_BOOL,
    SXT_FIELD_BITS, // A bit array; with mappings a bit map, whose ranges are bit indexes.
    SXT_FIELD_FLOAT,
    SXT_FIELD_STRING,
    SXT_FIELD_BLOB,
    SXT_FIELD_STRUCT,
    SXT_FIELD_ARRAY,
    SXT_FIELD_OPTIONAL,
    SXT_FIELD_VARIANT,
};

// How the length of a number, string, blob or array is known.
enum sxt_extent {
    SXT_EXTENT_STATIC,     // It is `length`.
    SXT_EXTENT_DYNAMIC,    // An earlier field left it in the slot `source`.
    SXT_EXTENT_TERMINATED, // The data shows its end: LEB128, or a null-terminated string.
};

enum sxt_encoding { SXT_UTF8, SXT_UTF16_LE, SXT_UTF16_BE, SXT_UTF32_LE, SXT_UTF32_BE };

enum sxt_role {
    SXT_ROLE_MAGIC = 1 << 0,
    SXT_ROLE_UUID = 1 << 1, // On a static blob of 16 bytes; the other roles are on integers.
    SXT_ROLE_STREAM_CLASS_ID = 1 << 2,
    SXT_ROLE_STREAM_ID = 1 << 3,
    SXT_ROLE_PACKET_BITS = 1 << 4,
    SXT_ROLE_CONTENT_BITS = 1 << 5,
    SXT_ROLE_CLOCK = 1 << 6, // A packet's start or an event's time, by scope.
    SXT_ROLE_END_CLOCK = 1 << 7,
    SXT_ROLE_DISCARDED = 1 << 8,
    SXT_ROLE_SEQUENCE = 1 << 9,
    SXT_ROLE_EVENT_CLASS_ID = 1 << 10,
};

// Whatever walks a field class may recurse: loading refuses anything deeper.
enum { SXT_MAX_DEPTH = 100 };

// A field that gives a later one its length or selector leaves its value in a numbered slot. Slot 0 means
// none. Each owner numbers its slots upwards from its own first one, so owners never collide.
enum {
    SXT_FIRST_TRACE_SLOT = 1,   // Packet header.
    SXT_FIRST_PACKET_SLOT = 12, // Packet context.
    SXT_FIRST_STREAM_SLOT = 32, // Event header and common context.
    SXT_FIRST_EVENT_SLOT = 128, // Specific context and payload.
    SXT_SLOT_COUNT = 1024,
};

// Both ends included. They are two's complement when the integer that they test is signed.
struct sxt_range {
    uint64_t low, high;
};

struct sxt_ranges {
    const struct sxt_range *items;
    size_t count;
};

// Labels are distinct, and in order of first declaration. Their ranges may overlap or leave gaps.
struct sxt_mapping {
    const char *label;
    struct sxt_ranges ranges;
};

#define SXT_NOT_FIXED UINT64_MAX

struct sxt_field_class {
    const char *name; // As users see it. NULL for a root, an element, or an option without one.

    uint8_t kind;     // enum sxt_field_kind
    uint8_t extent;   // enum sxt_extent
    uint8_t encoding; // enum sxt_encoding
    uint8_t base;     // 2, 8, 10 or 16: how an integer prefers to be shown.
    bool big_endian;
    bool reversed;      // The bit order is not the usual one for the byte order.
    bool hidden;        // It only serves decoding, so `print` leaves it out.
    bool signed_source; // The selector of this variant or optional is signed.

    uint16_t roles;  // enum sxt_role
    uint16_t slot;   // Where this integer or boolean leaves its value, or 0.
    uint16_t source; // The slot with this field's length or selector, or 0.

    // In bits, a power of two. A structure's or array's covers its children's; a variant's or optional's
    // is 1.
    uint32_t alignment;
    uint32_t child_count, mapping_count;

    // With a static extent: bits of a number (1 to 64, but for a float or bit array), bytes of a string or
    // blob, elements of an array.
    uint64_t length;
    // Set by sxt_compile_plans: the size, if that is constant and nothing inside has a slot.
    uint64_t fixed_bits;

    // A structure's members, a variant's options, or the one child of an array or optional.
    struct sxt_field_class *children;
    // On an option, or the child of an optional: the selector's values that choose it. The first option that
    // holds the value wins. A boolean's slot holds 0 or 1.
    struct sxt_ranges chosen_by;
    const struct sxt_mapping *mappings;
};

struct sxt_clock_class {
    const char *name;
    const char *uid;    // A UUID in its usual text form for LTTng; or NULL.
    uint64_t frequency; // Hz, above 0.
    int64_t offset_seconds;
    uint64_t offset_cycles; // Below the frequency.
    bool unix_epoch;        // Its origin is known to be 1970.
};

enum { SXT_NO_LOG_LEVEL = -1 };

struct sxt_event_class {
    const char *name; // Empty when the metadata gives none.
    uint64_t id;
    // Unique and dense over a trace set, which assigns it: per-class tables are arrays indexed by it.
    uint32_t index;
    int log_level;          // LTTng's 0 (emergency) to 14 (debug), or SXT_NO_LOG_LEVEL.
    const char *emf_uri;    // Or NULL.
    const char *statements; // CTF 2's attribute `sextant`, key `state`, joined by semicolons; or NULL.
    const struct sxt_stream_class *stream;
    struct sxt_field_class *specific_context, *payload; // Any scope may be NULL.
    uint16_t slot_count;
    // How far back in the set the first class is that has these very fields (metadata_cache.h); 0 if this is
    // it.
    uint32_t original_gap;
    const struct sxt_plan *plan; // Set by sxt_compile_plans.
};

struct sxt_stream_class {
    uint64_t id;
    const struct sxt_trace_class *trace;
    const struct sxt_clock_class *clock; // NULL when events have no time.
    struct sxt_field_class *packet_context, *event_header, *common_context;
    uint16_t slot_count;            // Of the event header and common context.
    struct sxt_event_class *events; // By rising id.
    size_t event_count;
    const struct sxt_stream_plan *plan; // Set by sxt_compile_plans.
};

struct sxt_env_entry {
    const char *name;
    struct sxt_value value; // An integer, or a terminated string.
};

// What a user knows of a producer's timestamps that its metadata does not say.
struct sxt_clock_repair {
    unsigned counter_bits; // They come from a counter this wide, whatever their fields' width; 0 if not.
    sxt_ns period;         // Or from one that returns to 0 after this long.
    bool reordered;        // A step of almost a full wrap is a step back, whatever else the trace says.
};

struct sxt_trace_class {
    unsigned major, minor; // Of CTF, as declared.
    bool has_uuid;
    uint8_t uuid[16];
    struct sxt_env_entry *env; // In order of declaration.
    size_t env_count;
    struct sxt_field_class *packet_header;
    struct sxt_stream_class *streams; // By rising id; at least one.
    size_t stream_count;
    struct sxt_clock_repair repair; // Set by whoever opens the trace, before any packet is read.
    // Likewise, if it was converted from another format: what its stream files are called, before a number.
    const char *converted_streams;
    struct sxt_arena arena;
    const struct sxt_profile *_Atomic profile; // A note that sxt_profile_of keeps; NULL until then.
    _Atomic uint64_t kernel_kinds;             // A note that sxt_kernel_kinds keeps; 0 until then.
    struct sxt_trace_class *lender; // Whose field classes and plans it uses (metadata_cache.h); or NULL.
    _Atomic unsigned sharers;       // Owners besides the first. Each destroys it, and the last for good.
};

void sxt_trace_class_destroy(struct sxt_trace_class *trace);
SXT_DEFINE_AUTO(sxt_trace_class)

bool sxt_written_by_lttng(const struct sxt_trace_class *trace);

// Each of these gives NULL when there is no such thing.
const struct sxt_value *sxt_env_find(const struct sxt_trace_class *trace, const char *name);
const char *sxt_env_string(const struct sxt_trace_class *trace, const char *name);
const struct sxt_stream_class *sxt_stream_class_find(const struct sxt_trace_class *trace, uint64_t id);
const struct sxt_event_class *sxt_event_class_find(const struct sxt_stream_class *stream, uint64_t id);
const struct sxt_field_class *sxt_scope_root(const struct sxt_event_class *cls, enum sxt_scope scope);
// A structure's member or a variant's option. `parent` may be NULL.
const struct sxt_field_class *sxt_child_find(const struct sxt_field_class *parent, const char *name);

// Whether it has one of `classes`, which go by index. NULL stands for all.
bool sxt_stream_class_has_any(const struct sxt_stream_class *stream, const bool *classes);

bool sxt_ranges_equal(struct sxt_ranges a, struct sxt_ranges b);
bool sxt_ranges_hold(struct sxt_ranges ranges, uint64_t value, bool is_signed);
// Whether `value` of this integer has the label, or for a bit map whether the flag is on.
bool sxt_mapping_holds(const struct sxt_field_class *field, const struct sxt_mapping *mapping,
                       uint64_t value);

static inline bool sxt_field_is_number(const struct sxt_field_class *field)
{
    return field->kind <= SXT_FIELD_FLOAT;
}

static inline bool sxt_field_is_integer(const struct sxt_field_class *field)
{
    return field->kind <= SXT_FIELD_SIGNED;
}

static inline bool sxt_field_is_compound(const struct sxt_field_class *field)
{
    return field->kind >= SXT_FIELD_STRUCT;
}

// The cycles after which the stream's timestamps return to 0, by the trace's repair; 0 if it does not say.
uint64_t sxt_clock_period(const struct sxt_stream_class *stream);

// Nanoseconds from the clock's origin. Unless the clock runs at 1 GHz this rounds as babeltrace2 does, so
// that the times in the two tools' output are the same.
sxt_ns sxt_clock_time(const struct sxt_clock_class *clock, uint64_t cycles);
