// A thread was stopped or frozen. Evidence: it left its CPU in the stopped state, or a write woke it from a
// wait in no system call. The last signal to stop its process tells who did it.
#include "explain/cause.h"

static struct sxt_phrase say_stopped(const struct sxt_resource *how, const struct sxt_object *sender)
{
    return SXT_PHRASE({" was ", SXT_TERM_NAME, .name = how->name},
                      {sender ? " by " : NULL, SXT_TERM_THREAD, .object = sender});
}

static bool holds(const struct sxt_path_place *at, size_t depth, struct sxt_cause_description *ret)
{
    const struct sxt_wait_link *link = depth < at->link_count ? at->links[depth] : NULL;
    if (!link || !sxt_resource_is(link->wait.resource, SXT_RESOURCE_STOP))
        return false;
    const struct sxt_object *sender = link->stopper ? link->stopper : link->waker;
    ret->detail = SXT_PHRASE({"while another is ", SXT_TERM_ALIKE, .resource = link->wait.resource});
    ret->blame =
        (struct sxt_blame){link->wait.waiter, sender, .hold = say_stopped(link->wait.resource, sender)};
    return true;
}

// No thread was seen to end the stop.
static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    const struct sxt_segment *segment = at->segment;
    if (!sxt_resource_is(segment->resource, SXT_RESOURCE_STOP))
        return false;
    ret->detail = SXT_PHRASE({"", SXT_TERM_ALIKE, .resource = segment->resource});
    ret->predicate = say_stopped(segment->resource, segment->holder);
    ret->blame.culprit = segment->holder;
    return true;
}

const struct sxt_cause_type sxt_stopped_cause = {
    .word = "stopped",
    .advice = "Look for a debugger, a snapshot or job control at that time.",
    .holds = holds,
    .recognize = recognize,
};
