// The route `cancel`: gives up the indexing. What needs no index goes on answering.
#include "server/subject.h"

static struct sxt_error *answer(struct sxt_call *call)
{
    sxt_subject_give_up(call->subject);
    if (call->subject->corrected)
        sxt_subject_give_up(call->subject->corrected);
    sxt_text_add(&call->out, "{}");
    return NULL;
}

const struct sxt_route sxt_cancel_route = {
    .name = "cancel", .needs = SXT_NEEDS_NOTHING, .answer = answer, .acts = true};
