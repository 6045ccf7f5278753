// A thread ran. Evidence: the scheduler had switched to it.
#include "explain/cause.h"

static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    const struct sxt_segment *segment = at->segment;
    if (segment->state != SXT_PATH_RUNNING)
        return false;
    ret->predicate = SXT_PHRASE({.words = " was running"});
    return true;
}

const struct sxt_cause_type sxt_cpu_cause = {
    .word = "cpu",
    .advice = "Profile that thread over this time, with `sextant calls`.",
    .recognize = recognize,
};
