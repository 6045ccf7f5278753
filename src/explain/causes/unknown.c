// Whatever no other cause has evidence for.
#include "explain/cause.h"

static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    const struct sxt_segment *segment = at->segment;
    ret->detail = SXT_PHRASE({"", SXT_TERM_ALIKE, .resource = segment->resource});
    const char *call = sxt_resource_name(segment->resource);
    if (segment->still_waiting)
        ret->predicate = SXT_PHRASE({.words = " was waiting"}, {" in ", SXT_TERM_NAME, .name = call},
                                    {.words = ", and nothing had woken it when the trace ended"});
    else
        ret->predicate =
            SXT_PHRASE({.words = " was out of the trace's sight"}, {", in ", SXT_TERM_NAME, .name = call});
    return true;
}

const struct sxt_cause_type sxt_unknown_cause = {.recognize = recognize};
