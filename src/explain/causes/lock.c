// A thread ran while another waited for its lock. Evidence: it woke that other from a futex wait whose
// arguments are those of a contended lock.
#include "explain/cause.h"

// The interrupts that a lock's holder takes on its CPU are part of the one long hold that its waiter sees.
static void relabel(struct sxt_path *path)
{
    for (size_t i = path->count; i-- > 1;) {
        struct sxt_segment *segment = sxt_path_at(path, i - 1);
        const struct sxt_segment *next = sxt_path_at(path, i);
        if (segment->state == SXT_PATH_INTERRUPTED && next->state == SXT_PATH_RUNNING &&
            segment->thread == next->thread && sxt_segment_holds_lock(segment)) {
            segment->state = SXT_PATH_RUNNING;
            segment->resource = NULL;
        }
    }
}

static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    const struct sxt_segment *segment = at->segment;
    if (segment->state != SXT_PATH_RUNNING || !sxt_segment_holds_lock(segment))
        return false;
    ret->detail = SXT_PHRASE({.words = "while another waits for a lock"});
    ret->predicate = SXT_PHRASE({.words = " was running"});
    return true;
}

const struct sxt_cause_type sxt_lock_cause = {.relabel = relabel, .recognize = recognize};
