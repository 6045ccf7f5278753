// Whatever no other cause has evidence for.
#include "explain/cause.h"

static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    const struct sxt_segment *segment = at->segment;
    if (segment->leg->kind == SXT_LEG_UNKNOWN && segment->thread) {
        ret->detail = SXT_PHRASE({"from ", SXT_TERM_ALIKE, .resource = segment->resource});
        ret->predicate =
            segment->resource
                ? SXT_PHRASE({" waited for ", SXT_TERM_ALIKE, .resource = segment->resource},
                             {.words = ", where the trace does not show which work was for this request"})
                : SXT_PHRASE({.words = " had set the request aside, and the trace does not show until what"});
        return true;
    }
    if (!segment->still_waiting)
        return sxt_describe_wait(at, " was out of the trace's sight", ", in ", ret);
    sxt_describe_wait(at, " was waiting", " in ", ret);
    ret->predicate.terms[2].words = ", and nothing had woken it when the trace ended";
    return true;
}

const struct sxt_cause_type sxt_unknown_cause = {
    .word = "unknown",
    .recognize = recognize,
};
