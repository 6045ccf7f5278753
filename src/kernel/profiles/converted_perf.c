// What `perf data convert --to-ctf` writes: the kernel's own tracepoints and priorities.
#include "kernel/profile.h"

static bool recognizes(const struct sxt_trace_class *trace)
{
    const char *tracer = sxt_env_string(trace, "tracer_name");
    const struct sxt_stream_class *stream = trace->streams;
    const struct sxt_field_class *first =
        trace->stream_count && stream->event_count ? stream->events->payload : NULL;
    // A tool that rewrites the trace may drop or change the name, but keeps perf's fields.
    return (tracer && strcmp(tracer, "perf") == 0) ||
           (first && (sxt_child_find(first, "perf_tid") || sxt_child_find(first, "common_flags")));
}

const struct sxt_profile sxt_converted_perf_profile = {
    .recognizes = recognizes,
    .events = sxt_lttng_events, // Such a tool may also rename fields for viewers that know only LTTng.
    .linux_events = true,
    .context_scope = SXT_PAYLOAD,
    .context_tid = "perf_tid",
    .context_pid = "perf_pid",
    .context_flags = "common_flags",
    .priority_offset = -100,
    .skips_cpus = true,
    .idle_name = "swapper",
    .tracer = &sxt_perf_tracer,
};
