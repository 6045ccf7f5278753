// temp_trace.h: a hand-written trace in a temporary folder. Whatever goes wrong fails the test.
//
//     SXT_AUTO(temp_trace) struct temp_trace *trace = temp_trace_create();
//     temp_trace_declare(trace, "event { id = 0; name = tick; fields := struct { u16 n; string s; }; };");
//     temp_trace_event(trace, 0, 1000);
//     temp_trace_number(trace, 7, 16);
//     temp_trace_string(trace, "seven");
//     const struct sxt_set *set = temp_trace_open(trace, NULL);
//
// For any other layout, write each file with temp_trace_write.
#pragma once

#include "support/bit_writer.h"
#include "trace/open.h"
#include "trace/set.h"

struct temp_trace {
    char *path;
    struct bit_writer stream; // Saved as the file `stream` on opening, unless it is empty.
    struct sxt_set *set;
};

struct temp_trace *temp_trace_create(void);
// Closes the set and removes the folder.
void temp_trace_destroy(struct temp_trace *trace);
SXT_DEFINE_AUTO(temp_trace)

// `name` may start with folders, which are made.
void temp_trace_write(const struct temp_trace *trace, const char *name, const void *bytes, size_t size);

// Writes metadata for a little-endian trace with one stream, no packets and a 1 GHz clock, followed by
// `tsdl`. That can use the unpadded types u8 to u64, s8 to s64, f32 and f64.
void temp_trace_declare(const struct temp_trace *trace, const char *tsdl);
// Starts an event in that stream. Its fields follow.
void temp_trace_event(struct temp_trace *trace, uint16_t id, uint64_t time);
void temp_trace_number(struct temp_trace *trace, uint64_t value, unsigned bits);
void temp_trace_double(struct temp_trace *trace, double value);
void temp_trace_string(struct temp_trace *trace, const char *string);

// `options` may be NULL. The set is good until the trace is opened again or destroyed.
struct sxt_set *temp_trace_open(struct temp_trace *trace, const struct sxt_open_options *options);

// Calls `visit`, unless it is NULL, on each selected event in time order, and gives their number.
size_t visit_events(const struct sxt_set *set, const struct sxt_selection *selection,
                    void (*visit)(void *context, const struct sxt_event *event), void *context);
