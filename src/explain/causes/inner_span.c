// A request's thread was in a function or another span, and no kernel trace says more. Evidence: the spans of
// that thread within the request's time, each for as long as it was the innermost.
#include "explain/cause.h"
#include "explain/spans.h"

enum { MOST_SHARES = 8, LEAST_PART = 50 };

// A pair's inner pairs are the next cause's, which also finds them on other threads.
static bool is_inside(const void *context, const struct sxt_span_kind *kind,
                      const struct sxt_indexed_span *span)
{
    const struct sxt_finding *finding = context;
    return span->start >= finding->from.time && span->end <= finding->to.time &&
           span->ending != SXT_SPAN_CUT && (span->ending == SXT_SPAN_ENDED || finding->open) &&
           (kind->origin != SXT_SPAN_PAIR || finding->description.kind == SXT_KIND_SPAN);
}

static struct sxt_error *share_inner_spans(struct sxt_explainer *explainer)
{
    struct sxt_service *service = explainer->service;
    SXT_AUTO_FREE struct sxt_own_times times = {0};
    SXT_EACH(finding, &explainer->result.findings) {
        uint32_t thread = SXT_NONE;
        if (finding->basis != SXT_FROM_SPANS || finding->shares.count || sxt_is_message(explainer, finding) ||
            finding->from.tid != finding->to.tid)
            continue;
        SXT_TRY(sxt_service_find_named_spans(service));
        if (!service->has_named_spans)
            return NULL;
        SXT_TRY(sxt_explainer_open_spans(explainer));
        SXT_TRY(sxt_span_thread_of(explainer, finding, &thread));
        SXT_TRY(sxt_divide_among_spans(service->spans, thread,
                                       (struct sxt_span){finding->from.time, finding->to.time}, is_inside,
                                       finding, &times));
        SXT_EACH_OF(own, times.items, SXT_MIN(times.count, (size_t)MOST_SHARES)) {
            const char *name = own->kind->name;
            bool is_own = finding->description.service && sxt_is(name, finding->description.service);
            struct sxt_share share = {.time = own->time,
                                      .blame.hold = SXT_PHRASE({" was in ", SXT_TERM_NAME, .name = name},
                                                               {.words = is_own ? " itself" : ""}),
                                      .waiting_in = own->kind->origin == SXT_SPAN_CALL ? name : NULL};
            if (own->time >= finding->latency / LEAST_PART)
                SXT_TRY(sxt_add_span_share(explainer, finding, &sxt_inner_span_cause, thread,
                                           SXT_PHRASE({"", SXT_TERM_NAME, .name = name}), share));
        }
    }
    return NULL;
}

const struct sxt_cause_type sxt_inner_span_cause = {.word = "span", .without_path = share_inner_spans};
