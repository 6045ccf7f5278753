// A thread waited for one of lower priority, which a third kept off the CPU. Evidence: the threads'
// priorities, and the switches on that CPU.
#include "explain/cause.h"

enum { HIGHEST_NICE = -20 }; // Below it is real time.

static bool holds(const struct sxt_path_place *at, size_t depth, struct sxt_cause_description *ret)
{
    const struct sxt_segment *segment = at->segment;
    const struct sxt_wait_link *link = depth < at->link_count ? at->links[depth] : NULL;
    if (!link || !link->waker || segment->state != SXT_PATH_PREEMPTED || !segment->holder ||
        segment->passed_over)
        return false;
    const struct sxt_object *waiter = link->wait.waiter;
    // An ordinary thread that hands work to a nicer one means it to take its turn.
    if (segment->host != waiter->host || segment->thread->nice <= waiter->nice || segment->holder == waiter ||
        (link->verdict == SXT_WAIT_FOR_HELP && waiter->nice >= HIGHEST_NICE))
        return false;
    ret->detail = SXT_PHRASE({.words = "while one of higher priority waits"});
    ret->blame = (struct sxt_blame){waiter, segment->holder,
                                    SXT_PHRASE({" waited for ", SXT_TERM_THREAD, .object = segment->thread},
                                               {.words = ", of lower priority,"}),
                                    .holder = segment->thread};
    return true;
}

const struct sxt_cause_type sxt_inversion_cause = {
    .word = "inversion",
    .advice =
        "Give the lock priority inheritance (PTHREAD_PRIO_INHERIT), or do not share it across priorities.",
    .holds = holds,
};
