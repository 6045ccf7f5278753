// open.h: opens a trace set: finds the traces, loads their metadata and indexes their packets. A team opens
// one together.
#pragma once

#include "trace/set.h"

struct sxt_open_options {
    const char *metadata;           // A metadata file for streams that have none; or NULL.
    sxt_ns clock_offset;            // Added to every clock.
    bool keep_offsets;              // Do not move a host's traces to its kernel trace's clock offset.
    bool keep_steps;                // Where a clock steps back, give the times as recorded (clock_steps.h).
    struct sxt_clock_repair repair; // For every trace.
    unsigned jobs;                  // Threads to read with; 0 for the cores available.
    struct sxt_monitor *monitor;    // Borrowed for the set's lifetime; may be NULL.
    struct sxt_team *team;          // Likewise.

    // For tests, which hold the results equal either way.
    bool general_path;   // Decode without plans.
    size_t window_bytes; // Read this much at a time; 0 to choose.
};

// Each path is a folder, searched at any depth, a metadata file or an archive. A trace that cannot be read is
// damage as long as another can.
SXT_MUST_USE struct sxt_error *sxt_set_open(const char *const *paths, size_t count,
                                            const struct sxt_open_options *options, struct sxt_set **ret);
