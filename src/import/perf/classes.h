// classes.h: a recording's CTF classes, and a sample's fields as they declare them. An event class has the
// number of its attr.
#pragma once

#include "import/perf/sample.h"

// There is a stream class for each combination that the samples have.
enum { SXT_PERF_NO_CPU = 1, SXT_PERF_NO_TIME = 2, SXT_PERF_STREAM_KINDS = 4 };

enum { SXT_PERF_COMM_BYTES = 16 };

struct sxt_perf_class {
    bool declared;
    // A tracepoint as perf usually records it: little-endian, with a time, a CPU and a thread, and with at
    // most a cgroup after its bytes.
    bool usual;
    uint8_t stream_kind;
    const struct sxt_tracepoint *tracepoint; // Or NULL.
    uint32_t fields;                         // Those of perf's own, as bits of a table in classes.c.
};

struct sxt_perf_classes {
    struct sxt_trace_class *trace;
    const struct sxt_stream_class *streams[SXT_PERF_STREAM_KINDS]; // Or NULL.
    struct sxt_perf_class *events;
    bool has_flags; // The common context does.
};

SXT_MUST_USE struct sxt_error *sxt_perf_classes_init(struct sxt_perf_classes *classes,
                                                     const struct sxt_perf_recording *recording);
void sxt_perf_classes_deinit(struct sxt_perf_classes *classes);

// The most that sxt_perf_write_event writes for a record of `size` bytes.
static inline size_t sxt_perf_event_room(const struct sxt_perf_class *cls, size_t size)
{
    return 256 + size + (cls->tracepoint ? sxt_tracepoint_room(cls->tracepoint, size) : 0);
}

// Writes the common context and the payload, and gives their end; or NULL if the sample is damaged.
uint8_t *sxt_perf_write_event(const struct sxt_perf_recording *recording,
                              const struct sxt_perf_classes *classes, const struct sxt_perf_class *cls,
                              const struct sxt_perf_sample *sample, const char comm[SXT_PERF_COMM_BYTES],
                              uint8_t *out);
