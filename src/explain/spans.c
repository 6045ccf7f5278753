#include "explain/spans.h"

#include "explain/cause.h"
#include "index/threads/lookup.h"

struct sxt_error *sxt_explainer_open_spans(struct sxt_explainer *explainer)
{
    if (explainer->sought_spans)
        return NULL;
    explainer->sought_spans = true;
    struct sxt_error *err = sxt_service_open_spans(explainer->service);
    if (!err || err->code != SXT_E_LIMIT)
        return err;
    sxt_say_error(explainer->service->query->monitor, SXT_WARNING, sxt_error_wrap(err, "spans are left out"));
    return NULL;
}

struct sxt_error *sxt_span_thread_of(struct sxt_explainer *explainer, const struct sxt_finding *finding,
                                     uint32_t *ret)
{
    const struct sxt_service *service = explainer->service;
    const struct sxt_set *set = service->query->set;
    const struct sxt_request_event *at = &finding->to;
    struct sxt_value tid = sxt_tid_value(at->tid);
    *ret = SXT_NONE;
    if (!service->spans || !sxt_spans_thread_count(service->spans))
        return NULL;
    if (finding->description.kind == SXT_KIND_SPAN && !finding->open) {
        *ret = at->tag;
        return NULL;
    }
    if (!service->is_described)
        SXT_TRY(sxt_thread_lookup_tid(
            set, &(struct sxt_event_ref){set->classes[at->class_index], at->time, at->cpu, tid}, &tid));
    if (tid.kind == SXT_INT || tid.kind == SXT_UINT)
        *ret = sxt_spans_find_thread(service->spans, at->host, tid.i);
    return NULL;
}

bool sxt_is_call(const void *context, const struct sxt_span_kind *kind, const struct sxt_indexed_span *span)
{
    (void)context;
    (void)span;
    return kind->origin == SXT_SPAN_CALL;
}

struct time_division {
    struct sxt_spans *spans;
    struct sxt_span time;
    sxt_span_test *test;
    const void *context;
    struct sxt_own_times *times;
    struct sxt_map places;     // In `times`, by kind.
    SXT_ARRAY(sxt_ns) claimed; // By depth: by the spans since the last one further out.
};

static void time_division_cleanup(struct time_division *self)
{
    sxt_map_deinit(&self->places);
    free(self->claimed.items);
}

// Inner spans come first.
static struct sxt_error *claim_time(void *context, const struct sxt_indexed_span *span)
{
    struct time_division *self = context;
    const struct sxt_span_kind *kind;
    if (!span->nests)
        return NULL;
    SXT_TRY(sxt_spans_kind(self->spans, span->kind, &kind));
    SXT_TRY(SXT_REACH(&self->claimed, span->depth + 1));
    struct sxt_span part = sxt_span_intersection(self->time, (struct sxt_span){span->start, span->end});
    sxt_ns *claimed = &self->claimed.items[span->depth], inside = claimed[1];
    bool passes = self->test(self->context, kind, span);
    sxt_ns whole = passes ? sxt_ns_sub(part.end, part.begin) : inside;
    sxt_ns own = whole - SXT_MIN(whole, inside);
    claimed[0] = sxt_ns_add(claimed[0], whole);
    claimed[1] = 0;
    if (!own)
        return NULL;
    uint32_t place = sxt_map_get(&self->places, span->kind);
    if (place >= self->times->count) {
        SXT_TRY(sxt_map_put(&self->places, span->kind, (uint32_t)self->times->count));
        return SXT_PUSH(self->times, (struct sxt_own_time){kind, own});
    }
    sxt_ns *sum = &self->times->items[place].time;
    *sum = SXT_MIN(sxt_ns_add(*sum, own), sxt_ns_sub(self->time.end, self->time.begin));
    return NULL;
}

static int most_first(const void *left, const void *right)
{
    const struct sxt_own_time *a = left, *b = right;
    return SXT_COMPARE(b->time, a->time) ?: strcmp(a->kind->name, b->kind->name);
}

struct sxt_error *sxt_divide_among_spans(struct sxt_spans *spans, uint32_t thread, struct sxt_span time,
                                         sxt_span_test *test, const void *context, struct sxt_own_times *ret)
{
    SXT_AUTO(time_division) struct time_division self = {spans, time, test, context, .times = ret};
    ret->count = 0;
    if (thread != SXT_NONE && time.begin < time.end)
        SXT_TRY(sxt_spans_read(spans, (struct sxt_span_choice){time, thread, 0}, claim_time, &self));
    SXT_SORT(ret, most_first);
    return NULL;
}

struct sxt_error *sxt_main_function(struct sxt_spans *spans, uint32_t thread, struct sxt_span time,
                                    const char **ret)
{
    SXT_AUTO_FREE struct sxt_own_times times = {0};
    SXT_TRY(sxt_divide_among_spans(spans, thread, time, sxt_is_call, NULL, &times));
    *ret = times.count && times.items->time >= sxt_ns_sub(time.end, time.begin) / 4 ? times.items->kind->name
                                                                                    : NULL;
    return NULL;
}

struct sxt_error *sxt_add_span_share(struct sxt_explainer *explainer, struct sxt_finding *finding,
                                     const struct sxt_cause_type *type, uint32_t thread,
                                     struct sxt_phrase detail, struct sxt_share share)
{
    const struct sxt_span_thread *waiter = sxt_spans_thread(explainer->service->spans, thread);
    struct sxt_delay_cause cause = {SXT_FROM_SPANS, waiter->host, SXT_PATH_UNKNOWN, waiter->comm,
                                    .detail = detail};
    share.longest = (struct sxt_segment){.state = cause.state, .host = cause.host};
    share.tid = sxt_tid_value(waiter->tid);
    share.comm = waiter->comm;
    share.predicate = share.predicate.terms[0].words ? share.predicate : detail;
    SXT_TRY(sxt_find_cause(explainer, type, &cause, &share.cause));
    share.far_cause = share.cause;
    SXT_EACH(known, &finding->shares) { // Several kinds may have one name.
        if (known->cause == share.cause) {
            known->time = SXT_MIN(sxt_ns_add(known->time, share.time), finding->latency);
            return NULL;
        }
    }
    return SXT_PUSH(&finding->shares, share);
}

struct sxt_error *sxt_find_called_functions(struct sxt_explainer *explainer, struct sxt_share *share)
{
    struct sxt_service *service = explainer->service;
    const struct sxt_segment *segment = &share->longest;
    bool runs = segment->state == SXT_PATH_RUNNING && segment->thread;
    const struct sxt_object *threads[] = {
        runs ? segment->thread : NULL,
        runs && share->blame.waiter == segment->thread ? NULL : share->blame.waiter};
    const char **functions[] = {&share->running_in, &share->waiting_in};
    SXT_TRY(sxt_service_find_named_spans(service));
    SXT_TRY(service->has_named_spans ? sxt_explainer_open_spans(explainer) : NULL);
    for (size_t i = 0; service->spans && i < SXT_COUNT(threads); i++) {
        if (threads[i] && !*functions[i])
            SXT_TRY(sxt_main_function(service->spans,
                                      sxt_spans_find_thread(service->spans, threads[i]->host, threads[i]->id),
                                      (struct sxt_span){segment->start, segment->end}, functions[i]));
    }
    return NULL;
}
