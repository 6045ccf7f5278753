// A chain was in one of its messages, or in the handler between two, and no kernel trace says more. Evidence:
// the times at which each was sent, and its handling began.
#include "explain/cause.h"
#include "request/source.h"

struct chain_walk {
    struct sxt_explainer *explainer;
    struct sxt_finding *finding;
    struct sxt_request_step before;
};

static struct sxt_error *add_part(const struct chain_walk *walk, const struct sxt_request_step *hop,
                                  bool is_handling, sxt_ns time)
{
    // Causes are told apart by their values, so which part it is must be one.
    struct sxt_phrase name =
        SXT_PHRASE({"the ", SXT_TERM_NAME, .name = is_handling ? "handling" : "delivery"},
                   {" of ", SXT_TERM_NAME, .name = hop->service});
    if (hop->label)
        name.terms[2] = (struct sxt_phrase_term){" in ", SXT_TERM_NAME, .name = hop->label};
    struct sxt_phrase predicate = name;
    predicate.terms[0].words = is_handling ? "start to next send in the " : "start to end of the ";
    struct sxt_delay_cause cause = {SXT_FROM_SPANS, hop->host, SXT_PATH_UNKNOWN, .detail = name};
    struct sxt_share share = {.time = time,
                              .longest = {.state = cause.state, .host = cause.host},
                              .predicate = predicate,
                              .tid = sxt_tid_value(hop->tid),
                              .comm = hop->comm};
    SXT_TRY(sxt_find_cause(walk->explainer, &sxt_hop_cause, &cause, &share.cause));
    share.far_cause = share.cause;
    return time > 0 ? SXT_PUSH(&walk->finding->shares, share) : NULL;
}

static struct sxt_error *add_hop(void *context, const struct sxt_request_step *hop)
{
    struct chain_walk *walk = context;
    if (hop->depth)
        SXT_TRY(add_part(walk, &walk->before, true, sxt_ns_sub(hop->start, walk->before.end)));
    walk->before = *hop;
    return add_part(walk, hop, false, sxt_ns_sub(hop->end, hop->start));
}

static struct sxt_error *share_hops(struct sxt_explainer *explainer)
{
    const struct sxt_service *service = explainer->service;
    SXT_EACH(finding, &explainer->result.findings) {
        if (finding->basis == SXT_FROM_SPANS && finding->description.kind == SXT_KIND_CHAIN)
            SXT_TRY(service->source->list_hops(service, finding->from.tag, finding->to.tag, add_hop,
                                               &(struct chain_walk){explainer, .finding = finding}));
    }
    return NULL;
}

const struct sxt_cause_type sxt_hop_cause = {.word = "span", .without_path = share_hops};
