// A thread slept. Evidence: a timer woke it; or timers were not traced, and it was in a call that sleeps.
#include "explain/cause.h"

static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    const struct sxt_segment *segment = at->segment;
    if (segment->state != SXT_PATH_TIMER)
        return false;
    ret->detail = SXT_PHRASE({"", SXT_TERM_ALIKE, .resource = segment->resource});
    ret->predicate = SXT_PHRASE({.words = " slept on a timer"},
                                {", in ", SXT_TERM_NAME, .name = sxt_resource_name(segment->resource)});
    return true;
}

const struct sxt_cause_type sxt_timer_cause = {.recognize = recognize};
