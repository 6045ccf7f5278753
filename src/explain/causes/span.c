// A request was inside a span, and no kernel trace says more. Evidence: another pair of events that has the
// request's key, or else runs on its thread, and lies within its time. On another host, whose clock may be
// far off, it is the pair with that key that is nearest in time.
#include "explain/backlog.h"
#include "explain/cause.h"
#include "match/infer.h"
#include "match/verbs.h"

enum { MOST_KINDS = 8, NEIGHBOURS = 8 };

struct outer {
    uint64_t hash; // Of its key, or of its thread.
    struct sxt_finding *request;
    sxt_ns time, longest, distance;
    struct sxt_end end; // Of the longest span inside it.
};

struct nesting {
    struct sxt_explainer *explainer;
    bool by_key, lossy;
    SXT_ARRAY(struct outer) outers; // By hash, then start.
    struct sxt_text packed;
};

static void nesting_cleanup(struct nesting *self)
{
    free(self->outers.items);
    sxt_text_deinit(&self->packed);
}

static uint64_t hash_thread(struct sxt_request_event at)
{
    return sxt_hash_u64(sxt_hash_u64(at.host) + (uint64_t)at.tid);
}

static uint64_t hash_values(struct nesting *self, const struct sxt_value *values)
{
    self->packed.length = 0;
    for (size_t i = 0; i < self->explainer->service->key->count; i++)
        sxt_key_pack(&self->packed, values[i]);
    return sxt_hash_bytes(sxt_text_string(&self->packed), self->packed.length, 0);
}

static int compare_outer(const struct outer *outer, uint64_t hash, sxt_ns start)
{
    return outer->hash != hash ? SXT_COMPARE(outer->hash, hash)
                               : SXT_COMPARE(outer->request->from.time, start);
}

static int compare_outers(const void *left, const void *right)
{
    const struct outer *a = left, *b = right;
    int order = compare_outer(a, b->hash, b->request->from.time);
    return order ? order : SXT_COMPARE(a->request, b->request);
}

static void offer(struct outer *outer, const struct sxt_pair *inner, bool by_key)
{
    const struct sxt_finding *request = outer->request;
    sxt_ns length = sxt_ns_sub(inner->to->time, inner->from->time);
    sxt_ns early = sxt_ns_sub(request->from.time, inner->from->time);
    sxt_ns late = sxt_ns_sub(inner->to->time, request->to.time);
    sxt_ns distance = SXT_MAX(early, late) > 0 ? SXT_MAX(early, late) : 0;
    bool elsewhere = by_key && inner->to->host != request->from.host && inner->to->host != request->to.host;
    if (length > request->latency || distance > outer->distance || (distance && !elsewhere))
        return;
    if (distance < outer->distance)
        outer->time = outer->longest = 0;
    outer->distance = distance;
    // Spans of one kind may overlap.
    outer->time = SXT_MIN(sxt_ns_add(outer->time, length), request->latency);
    if (length > outer->longest) {
        outer->longest = length;
        outer->end = *inner->to;
    }
}

// A span that never ended lasts as long as an open request around it.
static void offer_open(struct outer *outer, const struct sxt_end *start, bool by_key)
{
    struct sxt_end end = *start;
    end.time = outer->request->to.time;
    if (outer->request->open && end.time > start->time)
        offer(outer, &(struct sxt_pair){.from = start, .to = &end}, by_key);
}

// `inner->to` is NULL if it never ended.
static struct sxt_error *take_inner(void *context, const struct sxt_pair *inner)
{
    struct nesting *self = context;
    if (inner->doubtful || (inner->to && inner->to->time <= inner->from->time))
        return NULL;
    struct sxt_value key[SXT_MAX_KEYS];
    if (self->by_key)
        sxt_key_values(inner->key, self->explainer->service->key->count, key);
    uint64_t hash = self->by_key ? hash_values(self, key)
                                 : hash_thread(sxt_request_event_of(inner->to ? inner->to : inner->from));
    size_t low = SXT_PARTITION_POINT(i, self->outers.count,
                                     compare_outer(&self->outers.items[i], hash, inner->from->time) <= 0);
    for (size_t i = low > NEIGHBOURS ? low - NEIGHBOURS : 0; i < low + NEIGHBOURS && i < self->outers.count;
         i++) {
        struct outer *outer = &self->outers.items[i];
        if (outer->hash == hash && inner->to)
            offer(outer, inner, self->by_key);
        else if (outer->hash == hash)
            offer_open(outer, inner->from, self->by_key);
    }
    return sxt_text_error(&self->packed);
}

static struct sxt_error *take_unmatched(void *context, const struct sxt_key *key, const struct sxt_end *end)
{
    const struct nesting *self = context;
    return end->is_to || end->fate != SXT_NEVER_MET
               ? NULL
               : take_inner(context, &(struct sxt_pair){.key = key, .from = end, .doubtful = self->lossy});
}

static void start_again(void *context)
{
    struct nesting *self = context;
    for (size_t i = 0; i < self->outers.count; i++) {
        struct outer *outer = &self->outers.items[i];
        *outer = (struct outer){.hash = outer->hash, .request = outer->request, .distance = SXT_NS_MAX};
    }
}

// A thread's number means nothing on another host, so it does not count as a shared key.
static bool share_a_key(const struct sxt_expr_list *a, const struct sxt_expr_list *b)
{
    bool same = a->count && a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = strcmp(a->names[i], b->names[i]) == 0 && !strstr(a->names[i], "tid");
    return same;
}

static bool same_events(const struct sxt_service *service, const struct sxt_matcher *inner)
{
    return service->from_classes && service->from_classes[inner->from.first->index] &&
           service->to_classes[inner->to.first->index];
}

static struct sxt_error *add_shares(struct nesting *self, const struct sxt_matcher *inner)
{
    const char *from = SXT_TRY_ALLOC(sxt_arena_printf(&self->explainer->arena, "%s", inner->from.name));
    const char *to = SXT_TRY_ALLOC(sxt_arena_printf(&self->explainer->arena, "%s", inner->to.name));
    struct sxt_phrase name =
        SXT_PHRASE({"", SXT_TERM_NAME, .name = from}, {" to ", SXT_TERM_NAME, .name = to});
    for (size_t i = 0; i < self->outers.count; i++) {
        const struct outer *outer = &self->outers.items[i];
        if (!outer->time)
            continue;
        struct sxt_delay_cause cause = {SXT_FROM_SPANS, outer->end.host, SXT_PATH_UNKNOWN, .detail = name};
        struct sxt_share share = {.time = outer->time,
                                  .longest = {.state = cause.state, .host = cause.host},
                                  .predicate = name,
                                  .tid = sxt_tid_value(outer->end.tid)};
        SXT_TRY(sxt_find_cause(self->explainer, &sxt_span_cause, &cause, &share.cause));
        share.far_cause = share.cause;
        SXT_TRY(SXT_PUSH(&outer->request->shares, share));
    }
    return NULL;
}

static struct sxt_error *find_kind(struct sxt_explainer *explainer, const struct sxt_question *question)
{
    SXT_AUTO(sxt_matcher) struct sxt_matcher inner = {0};
    SXT_TRY(sxt_matcher_init(&inner, explainer->service->query->set, question));
    if (same_events(explainer->service, &inner))
        return NULL;
    SXT_AUTO(nesting)
    struct nesting self = {.explainer = explainer,
                           .by_key = share_a_key(explainer->service->key, &inner.from.key)};
    for (size_t i = 0; i < explainer->result.findings.count; i++) {
        struct sxt_finding *request = &explainer->result.findings.items[i];
        if (request->basis != SXT_FROM_SPANS)
            continue;
        uint64_t hash = self.by_key ? hash_values(&self, request->labels) : hash_thread(request->to);
        SXT_TRY(
            SXT_PUSH(&self.outers, (struct outer){.hash = hash, .request = request, .distance = SXT_NS_MAX}));
    }
    SXT_AUTO(sxt_gaps) struct sxt_gaps gaps = {0};
    SXT_TRY(sxt_gaps_init(&gaps, inner.set, inner.classes, SXT_ALL_TIME));
    self.lossy = gaps.list.count;
    SXT_SORT(&self.outers, compare_outers);
    SXT_TRY(sxt_match(&inner, &(struct sxt_match_sink){.pairs = {take_inner, take_unmatched, &self},
                                                       .restart = start_again}));
    return add_shares(&self, &inner);
}

static bool is_only_kind(const struct sxt_explainer *explainer, const struct sxt_candidates *kinds)
{
    const struct sxt_question *kind = &kinds->list.items[0].question;
    return kinds->list.count == 1 && strcmp(kind->from, explainer->service->names.from) == 0 &&
           strcmp(kind->to, explainer->service->names.to) == 0;
}

// The index has the spans that go by many names. A message's handler comes after it, and the other work of
// that thread is its queue.
static struct sxt_error *drop_unrelated(struct sxt_explainer *explainer, struct sxt_candidates *kinds)
{
    SXT_TRY(sxt_service_find_named_spans(explainer->service));
    bool has_backlogs = SXT_ANY(i, explainer->result.findings.count,
                                sxt_backlog_of(explainer, &explainer->result.findings.items[i]));
    size_t kept = 0;
    SXT_EACH(kind, &kinds->list) {
        struct sxt_pairing_rules rules;
        SXT_TRY(sxt_rules_by_name(kind->question.from, kind->question.to, kind->kernel, &rules));
        if (!sxt_service_leaves_to_spans(explainer->service, kind->question.from) &&
            !(has_backlogs && rules.pairing == SXT_LIFO))
            kinds->list.items[kept++] = *kind;
    }
    kinds->list.count = kept;
    return NULL;
}

static struct sxt_error *find_spans(struct sxt_explainer *explainer)
{
    const struct sxt_finding *findings = explainer->result.findings.items;
    if (!SXT_ANY(i, explainer->result.findings.count, findings[i].basis == SXT_FROM_SPANS) ||
        findings->description.kind == SXT_KIND_SPAN || findings->description.kind == SXT_KIND_CHAIN)
        return NULL;
    SXT_AUTO(sxt_candidates) struct sxt_candidates kinds = {0};
    SXT_AUTO(sxt_error)
    struct sxt_error *err =
        sxt_candidates_init(&kinds, explainer->service->query->set, &(struct sxt_question){0});
    if (!err)
        err = drop_unrelated(explainer, &kinds);
    if (!err && kinds.list.count && !kinds.list.items[0].kernel && !is_only_kind(explainer, &kinds))
        err = sxt_candidates_verify(&kinds, explainer->service->query->set);
    if (err)
        return err->code == SXT_E_NOT_FOUND ? NULL : SXT_TAKE(err);
    for (size_t i = 0; i < kinds.list.count && i <= MOST_KINDS; i++) {
        if (!kinds.list.items[i].kernel)
            SXT_TRY(find_kind(explainer, &kinds.list.items[i].question));
    }
    return NULL;
}

const struct sxt_cause_type sxt_span_cause = {.word = "span", .without_path = find_spans};
