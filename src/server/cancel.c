// The route `cancel`: gives up the indexing. What needs no index goes on answering.
#include "server/dataset.h"

static struct sxt_error *answer(struct sxt_call *call)
{
    sxt_dataset_give_up(call->dataset);
    if (call->dataset->corrected)
        sxt_dataset_give_up(call->dataset->corrected);
    return NULL;
}

const struct sxt_http_route sxt_cancel_route = {
    .name = "cancel", .needs = SXT_NEEDS_NOTHING, .answer = answer, .acts = true};
