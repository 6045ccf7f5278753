// A thread waited for a page of its memory. Evidence: it slept, and could not be interrupted, in no system
// call.
#include "explain/cause.h"

// One of the kernel's threads fetches the page.
static bool holds(const struct sxt_path_place *at, size_t depth, struct sxt_cause_description *ret)
{
    const struct sxt_wait_link *link = depth < at->link_count ? at->links[depth] : NULL;
    if (!link || !sxt_resource_is(link->wait.resource, SXT_RESOURCE_FAULT))
        return false;
    ret->detail = SXT_PHRASE({.words = "while another waits for a page"});
    ret->blame = (struct sxt_blame){
        link->wait.waiter, .hold = SXT_PHRASE({.words = " waited in a page fault"}), link->wait.waiter};
    return true;
}

static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    return at->segment->in_fault && sxt_describe_wait(at, " waited in page faults for the disk", " ", ret);
}

const struct sxt_cause_type sxt_page_fault_cause = {
    .word = "page_fault",
    .advice = "Look for a mapped file that is not cached, or for swapping.",
    .holds = holds,
    .recognize = recognize,
};
