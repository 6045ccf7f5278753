// A thread waited for a packet that was on its way. Evidence: the packet's send and its reception.
#include "explain/cause.h"

static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    const struct sxt_segment *segment = at->segment;
    if (segment->state != SXT_PATH_NETWORK)
        return false;
    ret->detail = SXT_PHRASE({"from ", SXT_TERM_HOST, .host = segment->sending_host});
    ret->predicate = SXT_PHRASE({" waited for a packet from ", SXT_TERM_HOST, .host = segment->sending_host},
                                {.words = " that was on its way"});
    return true;
}

const struct sxt_cause_type sxt_network_cause = {
    .word = "network",
    .advice = "Look at the link between the two, and at its queues.",
    .recognize = recognize,
};
