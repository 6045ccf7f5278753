// record_stream.h: RTEMS record streams, by hand or from a simulated target that knows its true times.
#pragma once

#include "base/array.h"
#include "base/text.h"
#include "support/testing.h"

enum { RECORD_LE32 = 0x11, RECORD_LE64 = 0x22, RECORD_BE32 = 0x33, RECORD_BE64 = 0x44 };
enum { RECORD_IDLE = 0x09010001, RECORD_TASK = 0x0a010001 };

struct record_target {
    uint8_t format;
    unsigned version, cpus;
    uint64_t hz;
    uint32_t ring; // Items.
};

struct record_switch {
    unsigned cpu;
    uint64_t time; // Nanoseconds of uptime.
    uint32_t prev, next;
};

struct record_stream {
    struct record_target target;
    struct sxt_text bytes;
    SXT_ARRAY(struct record_switch) switches; // Those that were sent whole, in order within each CPU.
    uint64_t lost;                            // Items.
};

// Appends a header and the opening items, which name the idle threads "IDLE" and eight tasks "task-N".
void record_open(struct record_stream *stream, struct record_target target);
void record_stream_deinit(struct record_stream *stream);
SXT_DEFINE_AUTO_VALUE(record_stream)

// The stamp is the low bits of `count`.
void record_put(struct record_stream *stream, const char *event, uint64_t count, uint64_t data);
void record_name(struct record_stream *stream, const char *name);
void record_uptime(struct record_stream *stream, uint64_t count);
void record_switch(struct record_stream *stream, uint64_t count, uint32_t prev, uint32_t next);

// Appends `chunks` chunks for each CPU, in each of which it records about `items` items. More than the ring
// holds overflow it. The uptime is the count, and starts at `seconds`.
void record_simulate(struct record_stream *stream, uint64_t seed, unsigned seconds, unsigned chunks,
                     unsigned items);
