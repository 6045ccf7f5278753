// span_sink.h: how anything adds spans to the index. A span is a named stretch of time on a thread.
//
// A producer only says where spans begin and end, in any order. The index pairs the marks, nests the spans
// with all others of their thread, and leaves a span without an end if events were lost meanwhile.
#pragma once

#include "base/error.h"
#include "base/ns.h"
#include "base/value.h"

enum sxt_span_mark_type {
    SXT_MARK_BEGIN,
    SXT_MARK_END,   // Of the latest open span with the same `tid`, `family` and `key`.
    SXT_MARK_WHOLE, // A span from `time` to `end`. It is dropped if that is negative.
};

enum { SXT_MAX_SPAN_FIELDS = 8 };

// All is borrowed for the call. Text is cut at 255 bytes.
struct sxt_span_mark {
    enum sxt_span_mark_type type;
    sxt_ns time, end; // On the host's own clock.
    int64_t tid;      // As $tid has it; or INT64_MIN for a span of no thread, which nests with nothing.
    uint32_t family;  // The producer's own number, such as that of a declaration.
    uint64_t key;     // A hash of whatever else ties an end to its beginning; or 0.
    bool any_thread;  // In both marks: `tid` need not agree, and the span is on that of its beginning.

    // An end has none of these.
    struct sxt_str name;  // Spans are summed and compared by it.
    struct sxt_str label; // What sets some of one name apart, such as a topic; may be empty.
    struct sxt_str comm;  // The thread's name; may be empty.
    size_t field_count;   // Values that tell this one from the rest.
    const char *const *field_names;
    const struct sxt_value *fields;
};

// Takes the marks of one host.
struct sxt_span_sink {
    struct sxt_error *(*add)(void *context, const struct sxt_span_mark *mark);
    void *context;
};
