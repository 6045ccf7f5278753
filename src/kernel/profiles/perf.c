// What `perf data convert --to-ctf` writes: the kernel's own tracepoints and priorities.
#include "kernel/profile.h"

static bool recognizes(const struct sxt_trace_class *trace)
{
    const char *tracer = sxt_env_string(trace, "tracer_name");
    return tracer && strcmp(tracer, "perf") == 0;
}

const struct sxt_profile sxt_perf_profile = {
    .recognizes = recognizes,
    .linux_events = true,
    .context_scope = SXT_PAYLOAD,
    .context_tid = "perf_tid",
    .context_pid = "perf_pid",
    .context_flags = "common_flags",
    .priority_offset = -100,
    .skips_cpus = true,
    .idle_name = "swapper",
    .tracer = &sxt_lttng_tracer,
};
