// A thread was held up by an interrupt. Evidence: one ran on top of it, or woke it for no better known
// reason.
#include "explain/cause.h"

static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    const struct sxt_segment *segment = at->segment;
    if (segment->state != SXT_PATH_INTERRUPTED)
        return false;
    // A device has an interrupt for each queue.
    ret->detail = SXT_PHRASE({"", SXT_TERM_POOL, .name = sxt_resource_name(segment->resource)});
    ret->predicate = SXT_PHRASE({.words = " was held up by an interrupt"},
                                {", ", SXT_TERM_NAME, .name = sxt_resource_name(segment->resource)});
    return true;
}

const struct sxt_cause_type sxt_interrupt_cause = {
    .word = "interrupt",
    .advice = "See which interrupts took the time, with `sextant irqs`.",
    .recognize = recognize,
};
