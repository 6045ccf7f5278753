// A thread waited for something until a time limit ran out. Evidence: a timer ended its wait, which was for a
// lock, in a call that does not just sleep, or between a question to a peer and going on without the answer.
#include "explain/cause.h"

static bool starts_with_any(const struct sxt_resource *call, const char *const *names)
{
    for (; call && *names; names++) {
        if (strncmp(call->name, *names, strlen(*names)) == 0)
            return true;
    }
    return false;
}

static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    static const char *const sleeps[] = {"nanosleep", "clock_nanosleep", NULL};
    static const char *const transfers[] = {"recv", "send", "connect", "semtimedop", "mq_timed", NULL};
    const struct sxt_segment *segment = at->segment;
    const struct sxt_leg *leg = segment->leg;
    bool gives_up = leg->gives_up && (!segment->link || segment->link->leg != leg) &&
                    !starts_with_any(segment->resource, sleeps);
    if (segment->state != SXT_PATH_TIMER ||
        !(gives_up || segment->for_lock || starts_with_any(segment->resource, transfers)))
        return false;
    ret->detail = SXT_PHRASE({"", SXT_TERM_ALIKE, .resource = segment->resource});
    ret->predicate = SXT_PHRASE({.words = segment->for_lock ? " waited for a lock"
                                          : gives_up        ? " waited for an answer"
                                                            : " waited"},
                                {" from ", SXT_TERM_ALIKE, .resource = gives_up ? leg->connection : NULL},
                                {.words = " until its time limit ran out"});
    return true;
}

const struct sxt_cause_type sxt_timeout_cause = {
    .word = "timeout",
    .advice = "Find out why nothing came in time, and whether the limit should be shorter.",
    .recognize = recognize,
};
