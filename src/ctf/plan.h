// plan.h: metadata compiled for speed. A plan finds the end of an event, or the start of one of its fields,
// without visiting the fields on the way; a header plan reads an event's class and time in two loads.
// Whatever does not fit a plan is left to a walk (walk.h), which tests hold equal to it.
#pragma once

#include "base/array.h"
#include "base/bytes.h"
#include "ctf/class.h"

// Align, pass a run of fixed-size fields, then walk one field that is not fixed, if there is one.
struct sxt_step {
    uint64_t alignment, bits;
    const struct sxt_field_class *field;
};

// It starts where the event header ends. Most have one step and no field.
struct sxt_plan {
    bool general;      // The steps do not apply: walk from the event header, whose slots or the packet's are
                       // needed.
    bool strings_only; // It goes in whole bytes, and all that varies is UTF-8 ended by a zero.
    uint32_t step_count;
    struct sxt_step steps[];
};

// An unsigned integer at a known place in a header. With no mask it is absent, and reads as 0.
struct sxt_header_field {
    uint64_t mask;
    uint32_t byte, shift;
};

// One layout of an event header, such as LTTng's compact or extended one.
struct sxt_header_form {
    uint64_t low, high; // The values of the first id that choose it.
    // Its fields lie `skip` bits and an alignment after the header's start. Unless the form is more strictly
    // aligned than the header, that is the start itself.
    uint32_t skip, alignment, bits;
    struct sxt_header_field id, clock;
    uint64_t largest_step; // The general path looks at an event whose time is further from the last.
};

#define SXT_BODY_VARIES UINT32_MAX

// All that the decoder needs of most classes.
struct sxt_class_entry {
    const struct sxt_event_class *cls; // NULL sends the event down the general path.
    uint32_t padding;                  // The most that the body's alignment can add.
    uint32_t bits;                     // Of the body, or SXT_BODY_VARIES.
};

// Headers so common that the decoder has a loop for each, with their layout as constants.
enum sxt_header_shape { SXT_HEADER_ANY, SXT_HEADER_COMPACT, SXT_HEADER_LARGE };

struct sxt_stream_plan {
    enum sxt_header_shape shape;
    bool fast; // The header has a shape that the members below describe.
    bool big_endian;
    uint32_t alignment;
    struct sxt_header_field id;
    struct sxt_header_form usual, other;
    uint64_t stamp_mask;  // Of the narrowest timestamp that a header can have; all ones if none.
    bool whole_stamps;    // A header can have all 64 bits of the clock.
    bool variable_stamps; // A timestamp has as many bits as it needs.
    const struct sxt_class_entry *classes; // By id.
    uint64_t class_limit;
    // By id, for those two shapes: the size of an event with the usual header, or 0 unless that is a
    // constant.
    const uint16_t *event_bytes;

    const struct sxt_field_class *packet_cpu, *event_cpu; // The `cpu_id` members of the contexts, or NULL.
    bool perf_cpu;                 // Payloads have the CPU, as early versions of perf wrote it.
    const struct sxt_plan *common; // Through the common context.
};

// Completes a trace class that was just built.
SXT_MUST_USE struct sxt_error *sxt_compile_plans(struct sxt_trace_class *trace);

// Fills in the header's part of a plan, or leaves it not `fast`.
void sxt_plan_header(const struct sxt_field_class *header, struct sxt_stream_plan *plan);

// LTTng never stamps an event before the last, and writes the whole clock where few bits would not do.
bool sxt_stamps_never_step_back(const struct sxt_stream_class *stream);

// A plan that stops at the start of `target`, which is reached through structures only from the root of
// `scope`, a context or the payload.
SXT_MUST_USE struct sxt_error *sxt_plan_to_field(struct sxt_arena *arena, const struct sxt_event_class *cls,
                                                 enum sxt_scope scope, const struct sxt_field_class *target,
                                                 const struct sxt_plan **ret);
