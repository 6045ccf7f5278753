// A message had been sent, and the thread that took it was busy. Evidence: spans of that thread, which ended
// between the send and the reception (backlog.h).
#include "explain/backlog.h"
#include "explain/cause.h"
#include "explain/spans.h"
#include "index/threads/lookup.h"
#include "trace/cursor.h"

// Each search for a reception reads part of the trace again.
enum { MOST_SEARCHES = 50 };
enum { TOGETHER = 20 }; // Within this part of a latency.
#define SEARCH_REACH (10 * SXT_MILLISECOND)

struct named_work {
    const char *behind, *function;
};

struct work_namer {
    struct sxt_explainer *explainer;
    struct sxt_map places; // In `known`, by thread and start.
    SXT_ARRAY(struct named_work) known;
    unsigned searches;

    struct sxt_span time; // Of the span at hand.
    int worth;            // Of what `text` names: 2 with fields, and 0 for a function.
    struct sxt_text text;
};

static void work_namer_cleanup(struct work_namer *self)
{
    sxt_map_deinit(&self->places);
    free(self->known.items);
    sxt_text_deinit(&self->text);
}

// The outermost span that takes most of the time and is no mere function; or else the outermost.
static struct sxt_error *offer_span(void *context, const struct sxt_indexed_span *span)
{
    struct work_namer *self = context;
    const struct sxt_span_kind *kind;
    if (!span->nests || span->start < self->time.begin || span->end > self->time.end)
        return NULL;
    SXT_TRY(sxt_spans_kind(self->explainer->service->spans, span->kind, &kind));
    int worth = span->values.length ? 2 : kind->origin != SXT_SPAN_CALL;
    if (worth < self->worth)
        return NULL;
    self->worth = worth;
    self->text.length = 0;
    sxt_text_named_span(&self->text, kind, span->values);
    return NULL;
}

// For a span without fields: the reception that came last before it, or else first in it.
static struct sxt_error *add_reception(struct work_namer *self, const struct sxt_span_thread *thread)
{
    const struct sxt_service *service = self->explainer->service;
    const struct sxt_set *set = service->query->set;
    SXT_AUTO(sxt_arena) struct sxt_arena arena = {0};
    SXT_AUTO(sxt_expr) struct sxt_expr *tid = NULL;
    SXT_AUTO(sxt_expr_env) struct sxt_expr_env env = {0};
    SXT_TRY(sxt_expr_create(set, service->to_classes, "$tid", &tid));
    struct sxt_selection selection = {
        {sxt_ns_sub(self->time.begin, SEARCH_REACH),
         SXT_MIN(sxt_ns_add(self->time.begin, SEARCH_REACH), self->time.end - 1)},
        .classes = service->to_classes};
    size_t length = self->text.length;
    SXT_EACH_EVENT(event, set, &selection) {
        struct sxt_value id = sxt_expr_eval(tid, event, &env);
        if (event->packet->host != thread->host || id.kind == SXT_NULL || id.i != thread->tid)
            continue;
        bool is_inside = event->time > self->time.begin;
        struct sxt_field_reader reader;
        uint8_t room[SXT_MAX_PACKED_VALUES];
        sxt_arena_reset(&arena);
        SXT_TRY(sxt_field_reader_init(&reader, &arena, event->cls));
        self->text.length = length;
        sxt_text_add(&self->text, is_inside ? " around " : " after ");
        sxt_text_named_span(&self->text, &reader.kind, sxt_field_reader_pack(&reader, event, &arena, room));
        if (is_inside)
            return NULL;
    }
    return NULL;
}

static struct sxt_error *name_work(struct work_namer *self, const struct sxt_busy_time *backlog,
                                   struct named_work *ret)
{
    struct sxt_service *service = self->explainer->service;
    uint64_t key = sxt_hash_u64(sxt_hash_u64(backlog->thread) + (uint64_t)backlog->longest.begin) +
                   (uint64_t)backlog->longest.end;
    uint32_t place = sxt_map_get(&self->places, key);
    if (place < self->known.count) {
        *ret = self->known.items[place];
        return NULL;
    }
    self->time = backlog->longest;
    self->worth = 0;
    self->text.length = 0;
    struct sxt_span_choice choice = {self->time, backlog->thread,
                                     sxt_ns_sub(self->time.end, self->time.begin) / 2};
    SXT_TRY(sxt_spans_read(service->spans, choice, offer_span, self));
    if (self->worth < 2 && service->to_classes && self->searches++ < MOST_SEARCHES)
        SXT_TRY(add_reception(self, sxt_spans_thread(service->spans, backlog->thread)));
    ret->behind = SXT_TRY_ALLOC(sxt_arena_printf(&self->explainer->arena, "%s", SXT_TRY_STRING(&self->text)));
    SXT_TRY(sxt_main_function(service->spans, backlog->thread, self->time, &ret->function));
    SXT_TRY(sxt_map_put(&self->places, key, (uint32_t)self->known.count));
    return SXT_PUSH(&self->known, *ret);
}

static struct sxt_error *describe(struct work_namer *self, const struct sxt_busy_time *backlog, bool has_path,
                                  struct sxt_share *share)
{
    struct named_work work;
    SXT_TRY(name_work(self, backlog, &work));
    bool is_one = backlog->longest_time >= backlog->time / 2;
    share->blame.behind = SXT_PHRASE({"", SXT_TERM_NAME, .name = work.behind});
    share->blame.hold = SXT_PHRASE({.words = " was busy"}, {" in ", SXT_TERM_NAME, .name = work.function},
                                   {.words = work.function ? ", with " : " with "});
    if (!is_one)
        share->blame.hold = SXT_PHRASE({.words = " was busy with a backlog, of which the longest was "});
    if (has_path)
        return NULL;
    share->predicate = SXT_PHRASE({"busy with ", SXT_TERM_NAME, .name = work.behind});
    share->waiting_in = is_one ? work.function : NULL;
    return NULL;
}

static struct sxt_error *add_share(struct sxt_explainer *explainer, struct sxt_finding *finding,
                                   const struct sxt_busy_time *backlog)
{
    const struct sxt_span_thread *thread = sxt_spans_thread(explainer->service->spans, backlog->thread);
    struct sxt_share share = {.time = backlog->time,
                              .span = backlog->busy,
                              .blame.hold = SXT_PHRASE({.words = " was busy with other work"}),
                              .culprit = {thread->host, sxt_tid_value(thread->tid), thread->comm}};
    return sxt_add_span_share(explainer, finding, &sxt_message_queue_cause, backlog->thread,
                              SXT_PHRASE({.words = "while messages queue"}), share);
}

// Such messages are one incident if they arrive together.
static struct sxt_error *add_rest(struct sxt_explainer *explainer, struct sxt_finding *finding,
                                  const struct sxt_busy_time *backlog)
{
    struct sxt_share share = {
        .time = sxt_ns_sub(finding->latency, backlog->time),
        .span = {finding->to.time - finding->latency / TOGETHER, finding->to.time},
        .blame.hold = SXT_PHRASE(
            {.words = " was not seen to be busy: the message was on its way, or the thread did not run"})};
    return share.time > 0
               ? sxt_add_span_share(explainer, finding, &sxt_unknown_cause, backlog->thread,
                                    SXT_PHRASE({.words = "the receiver was not seen to be busy"}), share)
               : NULL;
}

static struct sxt_error *share_backlogs(struct sxt_explainer *explainer)
{
    struct sxt_explanation *result = &explainer->result;
    SXT_AUTO(work_namer) struct work_namer self = {.explainer = explainer};
    for (size_t i = 0; i < result->findings.count; i++) {
        struct sxt_finding *finding = &result->findings.items[i];
        const struct sxt_busy_time *backlog = sxt_backlog_of(explainer, finding);
        SXT_TRY(backlog && finding->basis == SXT_FROM_SPANS ? add_share(explainer, finding, backlog) : NULL);
        if (explainer->backlogs && explainer->backlogs[i].is_known && finding->basis == SXT_FROM_SPANS)
            SXT_TRY(add_rest(explainer, finding, &explainer->backlogs[i]));
        SXT_EACH(share, &finding->shares) {
            const struct sxt_cause_type *type = sxt_type_of_cause(explainer, share->cause);
            if (backlog && i < result->slowest_count &&
                (type == &sxt_message_queue_cause ||
                 (type == &sxt_queue_cause && share->blame.waiter == finding->thread)))
                SXT_TRY(describe(&self, backlog, type == &sxt_queue_cause, share));
        }
    }
    return NULL;
}

const struct sxt_cause_type sxt_message_queue_cause = {
    .word = "queue",
    .advice = "Shorten that work, or move it to another worker.",
    .without_path = share_backlogs,
};
