// output.h: the CTF trace that a trace.dat or an ftrace text becomes. Classes and streams are made as events
// need them, and the metadata is written last.
//
//     sxt_ftrace_output_init ─► sxt_ftrace_lane ─► sxt_ftrace_begin, the payload, sxt_ftrace_commit ─►
//     sxt_ftrace_finish
#pragma once

#include "base/intern.h"
#include "base/text.h"
#include "import/format.h"
#include "import/tracepoints/tracepoint.h"

enum { SXT_COMM_BYTES = 16, SXT_FTRACE_MOST_CPUS = 8192 };

// Who made an event, and when.
struct sxt_ftrace_context {
    uint64_t time;
    int32_t tid, pid; // Either is -1 if unknown.
    char comm[SXT_COMM_BYTES];
    uint8_t flags;
};

// The events of one CPU in one instance. A stream's time cannot fall, so one that does starts another stream.
struct sxt_ftrace_lane {
    struct sxt_ctf_stream stream;
    struct sxt_ftrace_lane *overflow;
    const char *instance;
    uint32_t cpu;
    bool cut_short; // Nothing is known of it after its last event.
};

struct sxt_ftrace_output {
    // Set these before sxt_ftrace_output_init.
    struct sxt_conversion *conversion;
    bool has_pid, has_flags, has_instances;

    const char *folder;
    struct sxt_builder builder;
    struct sxt_clock_class *clock;
    SXT_ARRAY(struct sxt_ftrace_lane *) lanes;
    struct sxt_ctf_stream *current;
    bool has_switches;
    uint64_t events, moved; // Those moved were given a later time than their own.

    // For fields.h.
    struct sxt_interner shapes;
    SXT_ARRAY(uint32_t) shape_classes;
};

SXT_MUST_USE struct sxt_error *sxt_ftrace_output_init(struct sxt_ftrace_output *output);
// Accepts a zeroed struct.
void sxt_ftrace_output_deinit(struct sxt_ftrace_output *output);
SXT_DEFINE_AUTO_VALUE(sxt_ftrace_output)

// Adds to the environment, unless the text is empty.
SXT_MUST_USE struct sxt_error *sxt_ftrace_describe(struct sxt_ftrace_output *output, const char *name,
                                                   struct sxt_str text);
// As sxt_tracepoint_declare, with the next id.
SXT_MUST_USE struct sxt_error *sxt_ftrace_declare(struct sxt_ftrace_output *output, const char *name,
                                                  const struct sxt_tracepoint *tracepoint,
                                                  const struct sxt_tracepoint_field *extras, size_t count,
                                                  uint32_t *id);
// Makes a lane. `instance` must outlive the output.
SXT_MUST_USE struct sxt_error *sxt_ftrace_lane(struct sxt_ftrace_output *output, const char *instance,
                                               uint32_t cpu, struct sxt_ftrace_lane **ret);
// Declares that events are missing before `until`. A `count` of 0 is not known.
SXT_MUST_USE struct sxt_error *sxt_ftrace_lose(struct sxt_ftrace_lane *lane, uint64_t count, uint64_t until);
SXT_MUST_USE struct sxt_error *sxt_ftrace_finish(struct sxt_ftrace_output *output);

// Sets `current` to a stream that takes the time, which it may have to raise.
SXT_COLD SXT_MUST_USE struct sxt_error *sxt_ftrace_overflow(struct sxt_ftrace_output *output,
                                                            struct sxt_ftrace_lane *lane, uint64_t *time);

// Starts an event, and gives the place for up to `room` bytes of payload. Without a commit it is dropped.
SXT_ALWAYS_INLINE struct sxt_error *sxt_ftrace_begin(struct sxt_ftrace_output *output,
                                                     struct sxt_ftrace_lane *lane, uint32_t id,
                                                     const struct sxt_ftrace_context *context, size_t room,
                                                     uint8_t **ret)
{
    uint64_t time = context->time;
    output->current = &lane->stream;
    if (SXT_UNLIKELY(time < lane->stream.clock))
        SXT_TRY(sxt_ftrace_overflow(output, lane, &time));
    SXT_TRY(sxt_ctf_room(output->current, time, sizeof(*context) + room));
    uint8_t *out = sxt_ctf_put_header(output->current, id, time);
    sxt_store_le32(out, (uint32_t)context->tid);
    sxt_store_le32(out + 4, (uint32_t)context->pid);
    out = mempcpy(out + (output->has_pid ? 8 : 4), context->comm, SXT_COMM_BYTES);
    *out = context->flags;
    *ret = out + output->has_flags;
    return NULL;
}

SXT_ALWAYS_INLINE void sxt_ftrace_commit(struct sxt_ftrace_output *output, uint8_t *end)
{
    sxt_ctf_commit(output->current, end);
    output->events++;
}

static inline void sxt_set_comm(char comm[SXT_COMM_BYTES], struct sxt_str name)
{
    memset(comm, 0, SXT_COMM_BYTES);
    memcpy(comm, name.data, SXT_MIN(name.length, (size_t)SXT_COMM_BYTES));
}
