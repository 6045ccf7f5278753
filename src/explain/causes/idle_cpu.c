// A thread waited for a CPU to wake. Evidence: it could run, and the CPU that it was queued on was idle.
#include "explain/cause.h"

static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    const struct sxt_segment *segment = at->segment;
    if (segment->state != SXT_PATH_PREEMPTED || !segment->cpu_idle)
        return false;
    ret->detail = SXT_PHRASE({.words = "the CPU was idle"});
    ret->predicate = SXT_PHRASE({" was ready to run, and waited for ", SXT_TERM_CPU, .object = segment->cpu},
                                {.words = " to wake from idle"});
    return true;
}

const struct sxt_cause_type sxt_idle_cpu_cause = {
    .word = "preempted",
    .advice = "Look at its group's CPU quota, the CPU's sleep states, or a virtual machine's host.",
    .recognize = recognize,
};
