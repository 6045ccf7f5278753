// tracepoint.h: a kind of kernel event, as its `format` file describes it, and its records as CTF payloads.
//
//     sxt_tracepoint_parse ─► sxt_tracepoint_declare, once ─► sxt_tracepoint_room, sxt_tracepoint_write
//
// A payload has the record's fields but `common_*`, in their own byte order and with no padding. Text of
// varying length ends with a zero. Any other array of varying length follows its count, `_NAME_length`, of 32
// bits, little-endian.
//
// libtraceevent reads these files too, but its parser keeps global state and writes to standard error.
#pragma once

#include "ctf/writer.h"

enum sxt_field_place {
    SXT_IN_PLACE, // `size` bytes at `offset`.
    SXT_DATA_LOC, // The word there has a length in its high half, and in its low half an offset in the
                  // record,
    SXT_REL_LOC,  // or one from the word's end.
    SXT_TO_END,   // From `offset` to the record's end.
};

struct sxt_tracepoint_field {
    const char *name;
    uint32_t offset, size;
    uint8_t place;        // enum sxt_field_place
    uint8_t element_size; // Of an integer, or of each one in an array: 1, 2, 4 or 8.
    bool is_array, is_text, is_signed, is_address;
};

// Copies `size` bytes, then writes a field of varying length if there is one.
struct sxt_copy_step {
    uint32_t offset, size;
    const struct sxt_tracepoint_field *then;
};

struct sxt_tracepoint {
    const char *system, *name;
    uint32_t id; // A record starts with it, in 16 bits.
    bool big_endian;
    struct sxt_tracepoint_field *fields;
    uint32_t field_count;

    const struct sxt_copy_step *steps;
    uint32_t step_count, varying_count;
    uint32_t least_size;  // Of a record.
    uint32_t fixed_bytes; // Of a payload.
};

// What every record starts with, after its id.
enum { SXT_COMMON_FLAGS = 2, SXT_COMMON_PREEMPT_COUNT = 3, SXT_COMMON_PID = 4, SXT_COMMON_BYTES = 8 };

// Reads one line such as `field:char comm[16]; offset:8; size:16; signed:0;`. The name goes to *name alone.
bool sxt_tracepoint_field_parse(struct sxt_str line, unsigned long_size, struct sxt_str *name,
                                struct sxt_tracepoint_field *ret);
// Fills in all but `system` and `big_endian`. Text that is no format is SXT_E_CORRUPT.
SXT_MUST_USE struct sxt_error *sxt_tracepoint_parse(struct sxt_arena *arena, struct sxt_str format,
                                                    unsigned long_size, struct sxt_tracepoint *ret);
// Works out the steps again, after a change to the fields.
SXT_MUST_USE struct sxt_error *sxt_tracepoint_plan(struct sxt_arena *arena,
                                                   struct sxt_tracepoint *tracepoint);

// NULL if there is none.
struct sxt_tracepoint_field *sxt_tracepoint_field(const struct sxt_tracepoint *tracepoint, const char *name);

// Adds an event class to the latest stream class. Its payload has the tracepoint's fields, if that is not
// NULL, and then the `extras`, which the caller writes little-endian. A name that is taken gains an
// underscore at its end. Names are copied.
SXT_MUST_USE struct sxt_error *sxt_tracepoint_declare(struct sxt_builder *builder, uint32_t id,
                                                      const char *name,
                                                      const struct sxt_tracepoint *tracepoint,
                                                      const struct sxt_tracepoint_field *extras,
                                                      size_t extra_count);

// The most that the payload of a record of `size` bytes takes.
static inline size_t sxt_tracepoint_room(const struct sxt_tracepoint *tracepoint, size_t size)
{
    return tracepoint->fixed_bytes + tracepoint->varying_count * (size + 4);
}

// Writes the payload and gives its end; or NULL if a field lies outside the record.
uint8_t *sxt_tracepoint_write(const struct sxt_tracepoint *tracepoint, const uint8_t *record, size_t size,
                              uint8_t *out);

// The bytes of a field, in a record of at least `least_size`. False if they lie outside it.
bool sxt_tracepoint_bytes(const struct sxt_tracepoint *tracepoint, const struct sxt_tracepoint_field *field,
                          const uint8_t *record, size_t size, struct sxt_str *ret);
