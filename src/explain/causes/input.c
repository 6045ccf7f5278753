// A thread waited for a person. Evidence: the interrupt of a keyboard or a serial line woke it.
#include "explain/cause.h"

static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    const struct sxt_segment *segment = at->segment;
    if (segment->state != SXT_PATH_INPUT)
        return false;
    ret->detail = SXT_PHRASE({"", SXT_TERM_ALIKE, .resource = segment->resource});
    ret->predicate = SXT_PHRASE({.words = " waited for input"},
                                {" from ", SXT_TERM_NAME, .name = sxt_resource_name(segment->resource)});
    return true;
}

const struct sxt_cause_type sxt_input_cause = {.recognize = recognize};
