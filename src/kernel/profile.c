#include "kernel/profile.h"

// The first that recognizes a trace has it. Any other trace gets LTTng's, whose names other producers borrow.
// clang-format off
#define PROFILES(X) \
    X(rtems) \
    X(perf) \
    X(ftrace) \
    X(converted_perf)
// clang-format on

#define DECLARE(name) extern const struct sxt_profile sxt_##name##_profile;
#define ENTRY(name) &sxt_##name##_profile,

PROFILES(DECLARE)
DECLARE(lttng)
static const struct sxt_profile *const profiles[] = {PROFILES(ENTRY)};

static const struct sxt_profile *recognize(const struct sxt_trace_class *trace)
{
    for (size_t i = 0; i < SXT_COUNT(profiles); i++) {
        if (profiles[i]->recognizes(trace))
            return profiles[i];
    }
    return &sxt_lttng_profile;
}

const struct sxt_profile *sxt_profile_of(const struct sxt_trace_class *trace)
{
    if (!trace->profile)
        ((struct sxt_trace_class *)trace)->profile = recognize(trace);
    return trace->profile;
}

const struct sxt_profile *sxt_host_profile(const struct sxt_host *host)
{
    return host && host->kernel ? sxt_profile_of(host->kernel->cls) : &sxt_lttng_profile;
}

const struct sxt_tracer *sxt_tracer_for(const struct sxt_host *host)
{
    const struct sxt_tracer *own = sxt_host_profile(host)->tracer;
    return own ? own : &sxt_lttng_tracer;
}
