// A thread waited for a disk. Evidence: the completion of a block request woke it.
#include "explain/cause.h"

static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    return at->segment->state == SXT_PATH_DISK && sxt_describe_wait(at, " waited for the disk", " ", ret);
}

const struct sxt_cause_type sxt_disk_cause = {
    .word = "disk",
    .advice = "See who else used that disk then, with `sextant io`.",
    .recognize = recognize,
};
