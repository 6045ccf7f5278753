#include "explain/backlog.h"

#include "explain/spans.h"
#include "match/verbs.h"

enum { ENOUGH_MESSAGES = 8 };

struct waiting_message {
    uint32_t thread;
    struct sxt_span time;
    size_t finding;
    struct sxt_busy_time backlog;
    // Of the last span before the reception, which may be the wait for the message.
    uint32_t last_kind; // Or SXT_NONE.
    bool last_was_open; // At the send.
};

struct kept_span {
    struct sxt_span time;
    uint64_t first; // The place of the first that is kept of those inside it; else its own.
    uint32_t kind;
};

// Messages that wait for one thread at one time share a reading of its spans.
struct message_crowd {
    const bool *waits;                // By kind.
    struct waiting_message *messages; // By reception.
    size_t count;
    struct sxt_span time;
    struct sxt_pager pager;
    struct sxt_paged spans; // By end.
    size_t kept;
};

static void message_crowd_cleanup(struct message_crowd *self)
{
    sxt_paged_deinit(&self->spans);
    sxt_pager_deinit(&self->pager);
}

static struct kept_span *span_at(const struct message_crowd *self, size_t place)
{
    return SXT_PAGED_AT(&self->spans, struct kept_span, place);
}

// What is inside a span only matters to a message that was received in it.
static struct sxt_error *keep_span(void *context, const struct sxt_indexed_span *span)
{
    struct message_crowd *self = context;
    if (!span->nests || span->ending != SXT_SPAN_ENDED || span->end > self->time.end)
        return NULL;
    size_t first = self->kept;
    while (first && span_at(self, first - 1)->time.begin >= span->start)
        first = span_at(self, first - 1)->first;
    if (first < self->kept) {
        size_t next = SXT_PARTITION_POINT(i, self->count, self->messages[i].time.end < span->start);
        self->kept = next < self->count && self->messages[next].time.end < span->end ? self->kept : first;
    }
    SXT_TRY(self->kept == self->spans.count ? sxt_paged_extend(&self->spans, self->kept + 1) : NULL);
    *span_at(self, self->kept++) = (struct kept_span){{span->start, span->end}, first, span->kind};
    return NULL;
}

// Goes back from `place`, and keeps the stretch in which busy time is furthest ahead of idle time.
static struct sxt_busy_time sum_backlog(const struct message_crowd *self,
                                        const struct waiting_message *message, size_t place)
{
    sxt_ns end = message->time.end;
    struct sxt_busy_time best = {true, .thread = message->thread}, sum = best;
    sxt_ns best_lead = 0;
    sum.busy.begin = end;
    for (; place && span_at(self, place - 1)->time.end > message->time.begin;
         place = span_at(self, place - 1)->first) {
        struct sxt_span whole = span_at(self, place - 1)->time;
        struct sxt_span part =
            sxt_span_intersection(whole, (struct sxt_span){message->time.begin, sum.busy.begin});
        if (part.begin >= part.end || self->waits[span_at(self, place - 1)->kind])
            continue;
        sxt_ns time = sxt_ns_sub(part.end, part.begin);
        sum.busy = (struct sxt_span){part.begin, sum.count++ ? sum.busy.end : part.end};
        sum.time = sxt_ns_add(sum.time, time);
        if (time > sum.longest_time) {
            sum.longest = whole;
            sum.longest_time = time;
        }
        sxt_ns lead = sxt_ns_sub(sum.time, sxt_ns_sub(sxt_ns_sub(end, part.begin), sum.time));
        if (lead > best_lead) {
            best = sum;
            best_lead = lead;
        }
    }
    return best;
}

static void measure(const struct message_crowd *self, struct waiting_message *message)
{
    size_t place = SXT_PARTITION_POINT(i, self->kept, span_at(self, i)->time.end <= message->time.end);
    const struct kept_span *last = place ? span_at(self, place - 1) : NULL;
    message->backlog = sum_backlog(self, message, place);
    if (!last || last->time.end <= message->time.begin)
        return;
    message->last_kind = last->kind;
    message->last_was_open = last->time.begin <= message->time.begin;
}

static int by_reception(const void *left, const void *right)
{
    const struct waiting_message *a = left, *b = right;
    return SXT_COMPARE(a->thread, b->thread) ?: SXT_COMPARE(a->time.end, b->time.end);
}

static struct sxt_error *measure_all(const struct sxt_spans *spans, const bool *waits,
                                     struct waiting_message *messages, size_t count)
{
    SXT_AUTO(message_crowd) struct message_crowd self = {.waits = waits};
    self.spans = SXT_PAGED(&self.pager, struct kept_span);
    sxt_sort(messages, count, sizeof(*messages), by_reception);
    for (size_t end = count, first; end; end = first) {
        uint32_t thread = messages[end - 1].thread;
        self.time = messages[end - 1].time;
        for (first = end - 1;
             first && messages[first - 1].thread == thread && messages[first - 1].time.end >= self.time.begin;
             first--)
            self.time = sxt_span_union(self.time, messages[first - 1].time);
        self.messages = messages + first;
        self.count = end - first;
        self.kept = 0;
        SXT_TRY(sxt_spans_read(spans, (struct sxt_span_choice){self.time, thread, 0}, keep_span, &self));
        SXT_EACH_OF(message, self.messages, self.count)
            measure(&self, message);
    }
    return NULL;
}

// A thread that waits for messages in a span leaves it before nearly each one, and is often in it at the
// send. A handler is the last span that often only under a load at which several lie between the two.
// `ordinary` go by thread, and only the threads count on which it is ever last.
static bool is_wait(const struct sxt_span_kind *kind, uint32_t number, const struct waiting_message *ordinary,
                    size_t count)
{
    size_t all = 0, last = 0, open = 0;
    for (size_t first = 0, end, before; first < count; first = end) {
        before = last;
        for (end = first; end < count && ordinary[end].thread == ordinary[first].thread; end++) {
            last += ordinary[end].last_kind == number;
            open += ordinary[end].last_kind == number && ordinary[end].last_was_open;
        }
        all += last > before ? end - first : 0;
    }
    bool by_name = sxt_name_has_word(kind->name, "wait poll epoll select recv receive dequeue idle");
    if (kind->origin == SXT_SPAN_DECLARED || count < ENOUGH_MESSAGES)
        return kind->origin != SXT_SPAN_DECLARED && by_name;
    return last >= ENOUGH_MESSAGES / 2 && last >= all - all / 10 && (by_name || open >= all / 4);
}

// The kinds of wait are found from the ordinary messages, which are measured twice for that.
static struct sxt_error *find_waits(struct sxt_spans *spans, struct waiting_message *ordinary, size_t count,
                                    bool *waits)
{
    SXT_TRY(measure_all(spans, waits, ordinary, count));
    for (uint32_t i = 0; i < sxt_spans_kind_count(spans); i++) {
        const struct sxt_span_kind *kind;
        if (count >= ENOUGH_MESSAGES && !SXT_ANY(at, count, ordinary[at].last_kind == i))
            continue;
        SXT_TRY(sxt_spans_kind(spans, i, &kind));
        waits[i] = is_wait(kind, i, ordinary, count);
    }
    return NULL;
}

struct sxt_error *sxt_find_backlogs(struct sxt_explainer *explainer)
{
    const struct sxt_explanation *result = &explainer->result;
    if (!result->findings.count || !sxt_is_message(explainer, result->findings.items))
        return NULL;
    SXT_TRY(sxt_explainer_open_spans(explainer));
    struct sxt_spans *spans = explainer->service->spans;
    SXT_AUTO_ARRAY(struct waiting_message) messages = {0};
    size_t ordinary = 0;
    for (size_t i = result->open_count; i < result->findings.count; i++) {
        const struct sxt_finding *finding = &result->findings.items[i];
        struct waiting_message message = {
            SXT_NONE, {finding->from.time, finding->to.time}, i, .last_kind = SXT_NONE};
        SXT_TRY(sxt_is_followed(result, i) ? sxt_span_thread_of(explainer, finding, &message.thread) : NULL);
        SXT_TRY(message.thread == SXT_NONE ? NULL : SXT_PUSH(&messages, message));
        ordinary += message.thread != SXT_NONE && i >= result->slowest_count;
    }
    if (!messages.count)
        return NULL;
    bool *waits = SXT_TRY_NEW_ARRAY(&explainer->arena, bool, sxt_spans_kind_count(spans) + 1);
    SXT_TRY(find_waits(spans, messages.items + messages.count - ordinary, ordinary, waits));
    SXT_TRY(measure_all(spans, waits, messages.items, messages.count));
    explainer->backlogs = SXT_TRY_NEW_ARRAY(&explainer->arena, struct sxt_busy_time, result->findings.count);
    SXT_EACH(message, &messages)
        explainer->backlogs[message->finding] = message->backlog;
    return NULL;
}

struct sxt_error *sxt_route_backlog(const struct sxt_finding *finding, const struct sxt_busy_time *backlog,
                                    uint32_t thread, struct sxt_route *ret)
{
    const sxt_ns times[] = {finding->to.time, backlog->busy.end, backlog->busy.begin, finding->from.time};
    ret->legs.count = 0;
    for (size_t i = 1; i < SXT_COUNT(times); i++) {
        struct sxt_leg leg = {times[i],
                              times[i - 1],
                              i == 2 ? SXT_LEG_QUEUED : SXT_LEG_THREAD,
                              finding->to.host,
                              thread,
                              SXT_NONE,
                              SXT_NONE,
                              .sending_host = SXT_NONE};
        SXT_TRY(leg.start < leg.end ? SXT_PUSH(&ret->legs, leg) : NULL);
    }
    return NULL;
}
