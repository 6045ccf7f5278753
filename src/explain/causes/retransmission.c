// A packet was lost, and sent again. Evidence: between a write and the arrival of its bytes, the kernel
// reports a retransmission on that connection, or sends the same sequence numbers twice.
#include "explain/cause.h"

static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    const struct sxt_resource *connection = at->segment->resource;
    if (at->segment->leg->kind != SXT_LEG_RESENT)
        return false;
    ret->detail =
        SXT_PHRASE({.words = "sent again"}, {" to or from ", SXT_TERM_ALIKE, .resource = connection});
    ret->predicate = SXT_PHRASE({.words = " waited while a packet"},
                                {" to or from ", SXT_TERM_ALIKE, .resource = connection},
                                {.words = " was lost and sent again"});
    return true;
}

const struct sxt_cause_type sxt_retransmission_cause = {
    .word = "retransmission",
    .advice = "Look for drops on the way: a firewall, a full queue or backlog, a bad link.",
    .recognize = recognize,
};
