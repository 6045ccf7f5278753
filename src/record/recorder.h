// recorder.h: what perf, LTTng and the packet capture each provide to record.c.
#pragma once

#include "base/monitor.h"
#include "record/options.h"
#include "record/output.h"
#include "record/readiness.h"

enum { SXT_RING_PIECES = 8 }; // To a ring's length.

struct sxt_session {
    const struct sxt_record_options *options;
    struct sxt_monitor *monitor;
    struct sxt_record_outcome *outcome;
    struct sxt_recorded_machine machine;
    struct sxt_record_folder folder;
    uint64_t cpus, buffer_bytes; // The second is for each of the first.
    sxt_ns now;                  // Since the start.
    struct sxt_ring ring;
};

// `self` is `size` bytes, zeroed before `start`.
struct sxt_recorder_kind {
    size_t size;
    // Returns when events are being recorded. *fd becomes readable when there is something to take; or stays
    // -1.
    struct sxt_error *(*start)(void *self, struct sxt_session *session, int *fd);
    // Takes what there is. It is called at least a few times a second.
    struct sxt_error *(*take)(void *self, struct sxt_session *session);
    // Stops recording, and completes the files.
    struct sxt_error *(*stop)(void *self, struct sxt_session *session);
    // Leaves nothing running, however far `start` came.
    void (*deinit)(void *self);
};

extern const struct sxt_recorder_kind sxt_perf_recorder, sxt_lttng_recorder, sxt_packet_recorder;

// How many of a frame's `size` bytes are headers. `link` is a LINKTYPE number.
size_t sxt_header_bytes(uint32_t link, const uint8_t *frame, size_t size, uint32_t length);
