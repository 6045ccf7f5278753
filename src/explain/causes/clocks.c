// A thread waited for a host to which the path cannot follow. Evidence: some packets between the two arrive
// before they were sent.
#include "explain/cause.h"

static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    const struct sxt_segment *segment = at->segment;
    if (!segment->clocks_disagree)
        return false;
    ret->detail = SXT_PHRASE({.words = sxt_segment_label(segment)});
    ret->predicate =
        SXT_PHRASE({" waited for ", SXT_TERM_HOST, .host = segment->sending_host},
                   {.words = ", where the path cannot follow, as their clocks contradict their packets"});
    return true;
}

const struct sxt_cause_type sxt_clocks_cause = {
    .word = "unknown",
    .advice = "Run `sextant sync` to see why the clocks disagree.",
    .recognize = recognize,
};
