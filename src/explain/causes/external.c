// A thread waited for a peer that was not traced. Evidence: a packet woke it, which no host was seen to send.
#include "explain/cause.h"

static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    const struct sxt_segment *segment = at->segment;
    if (segment->state != SXT_PATH_NETWORK || segment->sending_host != SXT_NONE)
        return false;
    ret->detail = SXT_PHRASE({"from ", SXT_TERM_ALIKE, .resource = segment->resource});
    ret->predicate = SXT_PHRASE({" waited for a packet from ", SXT_TERM_ALIKE, .resource = segment->resource},
                                {.words = ", whose sending was not traced"});
    if (!segment->resource) {
        ret->detail.terms[0] = (struct sxt_phrase_term){.words = "from an untraced sender"};
        ret->predicate.terms[0] =
            (struct sxt_phrase_term){.words = " waited for a packet from an untraced sender"};
    }
    return true;
}

const struct sxt_cause_type sxt_external_cause = {
    .word = "external",
    .advice = "Record on that peer too, and give both recordings.",
    .recognize = recognize,
};
