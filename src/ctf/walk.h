// walk.h: the general, bit-level way through fields, on which every faster way falls back.
//
// A walk is a position in a packet. The caller follows the field class and makes one call per field. Every
// call checks its bounds. The first fault sticks: the walk stops moving, and later calls give zero or
// nothing. An event that a reader delivered has been checked whole, so walking it cannot fault.
#pragma once

#include "base/bytes.h"
#include "base/text.h"
#include "ctf/event.h"

enum sxt_fault {
    SXT_FAULT_NONE,
    SXT_FAULT_PAST_END,
    SXT_FAULT_NO_OPTION,   // A variant's selector chooses nothing.
    SXT_FAULT_WIDE_NUMBER, // LEB128 beyond 64 bits.
    SXT_FAULT_TOO_MANY,    // Past SXT_MAX_EMPTY_ELEMENTS.
};

// Elements of no size cost time but no input, so one event may have only this many. Each field inside one
// counts too.
enum { SXT_MAX_EMPTY_ELEMENTS = 1 << 16 };

struct sxt_walk {
    const uint8_t *data;
    uint64_t origin;  // The bit of the packet at which `data` starts; alignment counts from the packet.
    uint64_t at, end; // In bits from `data`.
    uint32_t empty_elements;
    enum sxt_fault fault;
    const struct sxt_field_class *culprit;
    uint64_t reached; // How far it had looked when it faulted.
    uint64_t slots[SXT_SLOT_COUNT];
};

// Puts a walk at the start of `end` bits of data, with its slots as they were.
static inline void sxt_walk_over(struct sxt_walk *walk, const uint8_t *data, uint64_t origin, uint64_t end)
{
    walk->data = data;
    walk->origin = origin;
    walk->at = 0;
    walk->end = end;
    walk->empty_elements = 0;
    walk->fault = SXT_FAULT_NONE;
}

static inline void sxt_walk_inherit(struct sxt_walk *walk, const struct sxt_packet *packet)
{
    memcpy(walk->slots, packet->slots, sizeof(packet->slots));
}

// A field inside a variant or optional may never be reached. Its slot then holds this, which is too long for
// a length, and not what an earlier event left there.
#define SXT_UNSET_SLOT UINT64_MAX

static inline void sxt_walk_unset(struct sxt_walk *walk, unsigned first, unsigned count)
{
    for (unsigned slot = first; slot < first + count; slot++)
        walk->slots[slot] = SXT_UNSET_SLOT;
}

// Unsets the slots that an event of this class fills.
static inline void sxt_walk_forget(struct sxt_walk *walk, const struct sxt_event_class *cls)
{
    sxt_walk_unset(walk, SXT_FIRST_STREAM_SLOT, cls->stream->slot_count);
    sxt_walk_unset(walk, SXT_FIRST_EVENT_SLOT, cls->slot_count);
}

// Puts a walk, which needs no initialising, at the start of one of an event's scopes. After an event header
// or context, the same walk goes on into the next scope.
void sxt_walk_start(struct sxt_walk *walk, const struct sxt_event *event, enum sxt_scope scope);

SXT_COLD void sxt_walk_fail(struct sxt_walk *walk, enum sxt_fault fault, const struct sxt_field_class *field);

// Aligns for `field`, and moves on by `bits`. Gives the position between the two, or the end on a fault.
static inline uint64_t sxt_walk_take(struct sxt_walk *walk, const struct sxt_field_class *field,
                                     uint64_t bits)
{
    uint64_t at = sxt_align_up(walk->origin + walk->at, field->alignment) - walk->origin;
    if (SXT_UNLIKELY(at > walk->end || bits > walk->end - at)) {
        sxt_walk_fail(walk, SXT_FAULT_PAST_END, field);
        return walk->end;
    }
    walk->at = at + bits;
    return at;
}

// Up to 64 bits out of a number of any length, from its bit `lowest` upwards. Slow.
uint64_t sxt_load_bit_slice(const uint8_t *data, uint64_t at, const struct sxt_field_class *field,
                            uint64_t lowest, unsigned count);
uint64_t sxt_load_odd_bits(const uint8_t *data, uint64_t at, const struct sxt_field_class *field);

// A fixed-length number of up to 64 bits, `at` bits from `data`. A signed one is extended.
static inline uint64_t sxt_load_number(const uint8_t *data, uint64_t at, const struct sxt_field_class *field)
{
    unsigned bits = (unsigned)field->length, shift = at % 8;
    uint64_t value;
    if (SXT_UNLIKELY(field->reversed || shift + bits > 64))
        value = sxt_load_odd_bits(data, at, field);
    else if (field->big_endian)
        value = sxt_load_be64(data + at / 8) << shift >> (64 - bits);
    else
        value = (sxt_load_le64(data + at / 8) >> shift) & sxt_low_mask(bits);
    return field->kind == SXT_FIELD_SIGNED ? (uint64_t)sxt_sign_extend(value, bits) : value;
}

uint64_t sxt_walk_unusual_integer(struct sxt_walk *walk, const struct sxt_field_class *field);

// An integer, a boolean (0 or 1), or a bit array (its low 64 bits).
static inline uint64_t sxt_walk_integer(struct sxt_walk *walk, const struct sxt_field_class *field)
{
    if (SXT_UNLIKELY(!sxt_field_is_integer(field) || field->extent != SXT_EXTENT_STATIC))
        return sxt_walk_unusual_integer(walk, field);
    uint64_t at = sxt_walk_take(walk, field, field->length);
    uint64_t value = SXT_LIKELY(!walk->fault) ? sxt_load_number(walk->data, at, field) : 0;
    walk->slots[field->slot] = value; // Slot 0 is never read.
    return value;
}

double sxt_walk_float(struct sxt_walk *walk, const struct sxt_field_class *field);

// Every byte of a string or blob, in its own encoding, without a terminator.
struct sxt_str sxt_walk_bytes(struct sxt_walk *walk, const struct sxt_field_class *field);

// A string's text as UTF-8, up to its first zero. Other encodings are converted into `scratch`.
struct sxt_str sxt_walk_text(struct sxt_walk *walk, const struct sxt_field_class *field,
                             struct sxt_arena *scratch);

// Aligns for a structure, whose members come next.
static inline void sxt_walk_struct(struct sxt_walk *walk, const struct sxt_field_class *field)
{
    sxt_walk_take(walk, field, 0);
}

// Aligns for an array, and gives the number of elements that come next.
uint64_t sxt_walk_array(struct sxt_walk *walk, const struct sxt_field_class *field);

// The child of a variant or optional that comes next; NULL when an optional is absent.
const struct sxt_field_class *sxt_walk_choice(struct sxt_walk *walk, const struct sxt_field_class *field);

// Passes over the fields that a plan covers (plan.h).
void sxt_plan_run(const struct sxt_plan *plan, struct sxt_walk *walk);

// Passes over a whole field of any kind, which may be NULL.
void sxt_walk_skip(struct sxt_walk *walk, const struct sxt_field_class *field);
void sxt_walk_skip_elements(struct sxt_walk *walk, const struct sxt_field_class *array, uint64_t count);
// From the start of a structure to the start of one of its members.
void sxt_walk_to_member(struct sxt_walk *walk, const struct sxt_field_class *parent,
                        const struct sxt_field_class *member);
// From the start of a context, reads the member that names the CPU.
int32_t sxt_walk_cpu(struct sxt_walk *walk, const struct sxt_field_class *context,
                     const struct sxt_field_class *member);

// Reads a whole field as one value, looking through variants and optionals. A blob becomes hexadecimal text,
// and a structure or array JSON text, in `scratch`. Gives the class of what was read, or NULL if it is
// absent.
const struct sxt_field_class *sxt_walk_value(struct sxt_walk *walk, const struct sxt_field_class *field,
                                             struct sxt_arena *scratch, struct sxt_value *ret);

// Appends a whole field as JSON. An enumeration is its number, and a variant is {"option": value}.
void sxt_walk_json(struct sxt_walk *walk, const struct sxt_field_class *field, struct sxt_text *out);
