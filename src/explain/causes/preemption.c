// A thread was kept off its CPU. Evidence: it could run, and did not; the switches on that CPU say who did.
#include "explain/cause.h"

static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    const struct sxt_segment *segment = at->segment;
    if (segment->state != SXT_PATH_PREEMPTED)
        return false;
    const char *holder = sxt_world_name(at->world, segment->holder);
    if (holder)
        ret->detail = SXT_PHRASE({"by ", SXT_TERM_POOL, .name = holder});
    ret->blame.culprit = segment->holder;
    if (segment->holder)
        ret->predicate = SXT_PHRASE({" was kept off ", SXT_TERM_CPU, .object = segment->cpu},
                                    {" by ", SXT_TERM_THREAD, .object = segment->holder});
    else
        ret->predicate =
            SXT_PHRASE({" was ready to run, and waited for ", SXT_TERM_CPU, .object = segment->cpu});
    return true;
}

const struct sxt_cause_type sxt_preemption_cause = {
    .word = "preempted",
    .advice = "Compare the two threads' priorities and allowed CPUs, and see `sextant sched`.",
    .recognize = recognize,
};
