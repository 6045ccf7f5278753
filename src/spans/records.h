// records.h: what the index of spans holds. Times are on the set's clock.
#pragma once

#include "base/varint.h"
#include "match/pairer.h"
#include "trace/span_sink.h"

enum sxt_span_origin {
    SXT_SPAN_PAIR,     // Two events that are named like a beginning and an end.
    SXT_SPAN_CALL,     // A function, or a region of OTF2.
    SXT_SPAN_MARKER,   // Of ftrace.
    SXT_SPAN_ZEPHYR,   // A pair whose thread only the switches tell.
    SXT_SPAN_DECLARED, // By a model.
};

enum sxt_span_ending {
    SXT_SPAN_ENDED,
    SXT_SPAN_OPEN, // It lasted to the end of the trace.
    SXT_SPAN_CUT,  // Its end was lost or skipped.
};

// A declared span has a label beside its fields.
enum { SXT_SPAN_VALUES = SXT_MAX_SPAN_FIELDS + 1, SXT_NO_LABEL = SXT_SPAN_VALUES, SXT_MAX_SPAN_TEXT = 255 };

// What like spans share. Several kinds may have one name.
struct sxt_span_kind {
    const char *name;
    enum sxt_span_origin origin;
    unsigned field_count;
    unsigned label; // Which of the fields; or SXT_NO_LABEL.
    unsigned hex;   // A bit for each field that is shown in hexadecimal.
    const char *fields[SXT_SPAN_VALUES];
};

// With no `tid`, it is a stream, a CPU's interrupts, or all that a host has without a thread.
struct sxt_span_thread {
    uint32_t host;
    int64_t tid;      // Or SXT_NO_TID.
    const char *comm; // Or NULL.
};

struct sxt_indexed_span {
    sxt_ns start, end; // Unless it ended, `end` is until when it is known to have lasted.
    sxt_ns self;       // While it was the latest to begin of those that were open on its thread.
    uint32_t kind, thread;
    uint32_t depth; // How many were open on its thread when it began.
    enum sxt_span_ending ending;
    bool nests;            // If not, its thread only began it, and it has depth 0 and all its time to itself.
    struct sxt_str values; // Of its kind's fields, packed.
};

enum { SXT_MAX_PACKED_VALUES = SXT_SPAN_VALUES * (1 + SXT_MAX_VARINT + SXT_MAX_SPAN_TEXT) };

// How much of it is kept: whole characters only.
static inline size_t sxt_span_text_length(struct sxt_str text)
{
    size_t length = SXT_MIN(text.length, (size_t)SXT_MAX_SPAN_TEXT);
    while (length && length < text.length && (text.data[length] & 0xc0) == 0x80)
        length--;
    return length;
}

// Returns the end of what it wrote.
static inline uint8_t *sxt_put_span_value(uint8_t *out, struct sxt_value value)
{
    *out++ = (uint8_t)value.kind;
    if (value.kind != SXT_STRING)
        return sxt_put_varint(out, value.kind == SXT_INT ? sxt_zigzag(value.u) : value.u);
    size_t length = sxt_span_text_length(value.s);
    out = sxt_put_varint(out, length);
    return length ? mempcpy(out, value.s.data, length) : out;
}

// Gives the first `count`; those that it lacks are null. Text is borrowed from `packed`.
static inline void sxt_get_span_values(struct sxt_str packed, size_t count, struct sxt_value *values)
{
    struct sxt_scan scan = sxt_scan_of((const uint8_t *)packed.data, packed.length);
    for (struct sxt_value *value = values; value < values + count; value++) {
        value->kind = (enum sxt_value_kind)sxt_scan_varint(&scan);
        value->u = sxt_scan_varint(&scan);
        if (value->kind == SXT_INT)
            value->u = sxt_unzigzag(value->u);
        if (value->kind == SXT_STRING) {
            struct sxt_scan text = sxt_scan_part(&scan, value->u);
            value->s = (struct sxt_str){(const char *)text.at, sxt_scan_left(&text)};
        }
    }
}

// Which spans to read. Start from SXT_ALL_SPANS.
struct sxt_span_choice {
    struct sxt_span time; // Those that touch it.
    uint32_t thread;      // Or SXT_NONE.
    sxt_ns shortest;
};

#define SXT_ALL_SPANS ((struct sxt_span_choice){SXT_ALL_TIME, SXT_NONE, 0})

// The span is borrowed for the call.
typedef struct sxt_error *sxt_span_fn(void *context, const struct sxt_indexed_span *span);
