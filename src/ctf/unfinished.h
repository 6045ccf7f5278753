// unfinished.h: whether LTTng is still recording a trace, whose latest events are then in its buffers. It
// writes a packet when that is full. Stopping a session closes the packets of all streams at one moment,
// however little they hold; but the files stay open until the session is destroyed or rotated.
#pragma once

#include "ctf/stream_builder.h"

// Start with `ends` empty.
struct sxt_recording {
    const char *file;     // The latest of its stream files.
    bool any_empty;       // A stream has no packet yet.
    bool any_unfilled;    // A stream ends in a packet that was closed before it was full.
    uint64_t filled_odds; // Against a stop leaving the others as full as they are; 0 if there are none.
    bool any_unindexed;   // LTTng did not write that file.
    bool just_rotated;    // A stream's last file holds only the empty packet that starts a chunk.
    struct sxt_span ends; // Of the streams.
};

void sxt_recording_add_empty(struct sxt_recording *recording, const char *path);
void sxt_recording_add_stream(struct sxt_recording *recording, const struct sxt_stream_builder *builder);

// Leaves an oddity in the log, if the trace is unfinished.
SXT_MUST_USE struct sxt_error *sxt_recording_tell(const struct sxt_recording *recording,
                                                  const struct sxt_trace_class *trace,
                                                  struct sxt_damage_log *log);
