// The route `pairs`: the ways to complete a question for `latency`, `why` and the layer of messages.
#include "match/infer.h"
#include "server/route.h"

enum { MOST_PAIRS = 100 };

static void put_part(struct sxt_text *out, const char *name, const char *value)
{
    if (value)
        sxt_put_string(out, name, value);
}

static struct sxt_error *answer(struct sxt_call *call)
{
    struct sxt_question partial = sxt_call_question(call);
    SXT_AUTO(sxt_candidates) struct sxt_candidates candidates = {0};
    SXT_AUTO(sxt_error)
    struct sxt_error *err = sxt_candidates_init(&candidates, call->timeline.set, &partial);
    if (!err)
        err = sxt_candidates_verify(&candidates, call->timeline.set);
    if (err && err->code != SXT_E_NOT_FOUND)
        return SXT_TAKE(err);
    struct sxt_text *out = &call->out;
    sxt_put_open(out, "pairs", '[');
    for (size_t i = 0; !err && i < candidates.list.count && i < MOST_PAIRS; i++) {
        struct sxt_question question = sxt_candidate_offer(&candidates.list.items[i]);
        sxt_put_open(out, NULL, '{');
        put_part(out, "from", question.from);
        put_part(out, "to", question.to);
        put_part(out, "key", question.key);
        put_part(out, "to-key", question.to_key);
        sxt_put_close(out, '}');
    }
    sxt_put_close(out, ']');
    return NULL;
}

const struct sxt_http_route sxt_pairs_route = {.name = "pairs", .needs = SXT_NEEDS_INDEX, .answer = answer};
