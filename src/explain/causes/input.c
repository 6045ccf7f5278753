// A thread waited for a person. Evidence: the interrupt of a keyboard or a serial line woke it.
#include "explain/cause.h"

static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    return at->segment->state == SXT_PATH_INPUT && sxt_describe_wait(at, " waited for input", " from ", ret);
}

const struct sxt_cause_type sxt_input_cause = {
    .word = "input",
    .recognize = recognize,
};
