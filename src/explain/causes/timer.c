// A thread slept. Evidence: a timer woke it; or timers were not traced, and it was in a call that sleeps.
#include "explain/cause.h"

static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    return at->segment->state == SXT_PATH_TIMER && sxt_describe_wait(at, " slept on a timer", ", in ", ret);
}

const struct sxt_cause_type sxt_timer_cause = {
    .word = "timer",
    .advice = "Look for a sleep, a back-off or a polling interval in that code.",
    .recognize = recognize,
};
