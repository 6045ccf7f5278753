// options.h: what a recording is asked for, and what became of it.
#pragma once

#include "base/ns.h"

struct sxt_record_options {
    const char *folder;
    sxt_ns duration, ring; // 0 for none.
    bool with_lttng, payload;
    const char *const *command; // Ended by NULL; or NULL.
};

struct sxt_record_outcome {
    sxt_ns length; // Of what was kept; 0 if nothing was.
    uint64_t bytes, lost_events, lost_packets;
    int command_status; // As waitpid gives it.
};
