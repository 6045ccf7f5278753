// Whatever no other cause has evidence for.
#include "explain/cause.h"

static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    if (!at->segment->still_waiting)
        return sxt_describe_wait(at, " was out of the trace's sight", ", in ", ret);
    sxt_describe_wait(at, " was waiting", " in ", ret);
    ret->predicate.terms[2].words = ", and nothing had woken it when the trace ended";
    return true;
}

const struct sxt_cause_type sxt_unknown_cause = {.recognize = recognize};
