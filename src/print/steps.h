// steps.h: fields compiled for printing. A script is a flat list of steps, each of which copies the literal
// text that has gathered since the value before, aligns, and writes one value. Structures leave only their
// punctuation. The commonest integers and strings have steps of their own; the rest goes to field.h.
#pragma once

#include "base/array.h"
#include "print/field.h"

enum sxt_print_op {
    // Little-endian integers that start on a byte.
    SXT_PRINT_PACKED, // Decimal, in whole bytes and with no padding: a run of them has a loop of its own.
    SXT_PRINT_DECIMAL,
    SXT_PRINT_HEX,
    SXT_PRINT_DECIMALS, // A short array of a fixed length. The step has the sizes of one element.
    // UTF-8. Those that are long or need escapes go the general way.
    SXT_PRINT_TERMINATED,
    SXT_PRINT_STATIC_TEXT,

    SXT_PRINT_LITERAL,
    SXT_PRINT_GENERAL,
    SXT_PRINT_SKIP,
    SXT_PRINT_END,
};

enum { SXT_LITERAL_CHUNK = 32, SXT_SHORT_STRING = 256, SXT_SHORT_ARRAY = 32 };

struct sxt_print_step {
    char literal[SXT_LITERAL_CHUNK]; // Always copied whole, which is faster than copying just enough.
    const struct sxt_field_class *field;
    uint64_t alignment_mask; // The alignment less one.
    uint64_t mask, sign;     // An integer's bits, and its sign bit if it has one.
    uint32_t bits;
    uint8_t op, literal_length;

    struct sxt_notation notation;
};

struct sxt_script {
    const struct sxt_print_step *steps;
    size_t room; // The most that the steps write by themselves.
    bool walks;  // It needs the walk's slots.
    bool idle;   // It neither writes nor moves on.
};

// Zeroed is empty. The owner may set the notation and add to the literal between fields.
struct sxt_script_builder {
    struct sxt_notation notation;
    struct sxt_text literal;
    uint64_t alignment_mask;
    SXT_ARRAY(struct sxt_print_step) steps;
    struct sxt_script script;
};

void sxt_script_builder_deinit(struct sxt_script_builder *builder);
SXT_DEFINE_AUTO_VALUE(sxt_script_builder)

// Aligns for a structure, whose members the caller then adds.
void sxt_script_enter(struct sxt_script_builder *builder, const struct sxt_field_class *structure);
// A hidden field is passed over.
SXT_MUST_USE struct sxt_error *sxt_script_add(struct sxt_script_builder *builder,
                                              const struct sxt_field_class *field);
SXT_MUST_USE struct sxt_error *sxt_script_finish(struct sxt_script_builder *builder, struct sxt_arena *arena,
                                                 struct sxt_script *ret);

// Runs a script from the position of the writer's walk, and moves that on. `out` is the uncommitted end of
// the writer's text, with `room` bytes there for this script and any that follow. Gives the new end, or NULL.
char *sxt_script_run(const struct sxt_script *script, struct sxt_field_writer *writer, size_t room,
                     char *out);
