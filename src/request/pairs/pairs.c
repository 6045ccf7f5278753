// The source whose requests are pairs of events with the same key (docs/latency.md). What the user leaves out
// of the question is guessed, and the first reading tests the guess.
#include "base/pack.h"
#include "match/verbs.h"
#include "request/pairs/notices.h"
#include "request/pairs/open_starts.h"
#include "request/source.h"
#include "request/threads.h"

enum { RECENT_KEYS = 1 << 16 };

// An end's tag is its group, and this bit. So it is zero when there is neither --by nor --filter.
#define FILTERED_OUT (UINT32_C(1) << 31)

struct pairs {
    struct sxt_service *service;
    struct sxt_candidates candidates; // The first is the question.
    struct sxt_matcher matcher;

    struct sxt_gaps lost_time;
    struct sxt_open_starts starts;
    uint64_t *recent_keys; // Hashes, if it matters whether a key is used twice.
    bool has_more_to_note; // Than the usual pair needs.
    bool is_plain;         // Nor is any left out or put in a group.
};

static void forget(void *state)
{
    struct pairs *self = state;
    sxt_open_starts_deinit(&self->starts);
    sxt_gaps_deinit(&self->lost_time);
    free(SXT_TAKE(self->recent_keys));
}

static void close_pairs(void *state)
{
    struct pairs *self = state;
    forget(self);
    sxt_matcher_deinit(&self->matcher);
    sxt_candidates_deinit(&self->candidates);
    free(self);
}

static const char *without_provider(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

// "request" for app:request_begin and app:request_end, and "pair" where the names give no such word.
static struct sxt_str choose_noun(const struct sxt_matcher *matcher)
{
    const char *from = without_provider(matcher->from.name), *to = without_provider(matcher->to.name);
    size_t length = strspn(from, "abcdefghijklmnopqrstuvwxyz");
    bool shared = length > 2 && from[length] == '_' && strncmp(from, to, length + 1) == 0;
    bool is_span = matcher->rules.within_host && !matcher->kernel;
    return shared && is_span && !strchr(from + length + 1, '_') ? (struct sxt_str){from, length}
                                                                : sxt_str("pair");
}

// What the names of the two events begin with: app:request for app:request_begin and app:request_end.
static const char *common_name(struct sxt_arena *arena, const struct sxt_question *question)
{
    const char *from = question->from, *to = question->to;
    size_t length = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++)
        length = strchr("_:.-", from[i]) ? i : length;
    return length ? sxt_arena_copy(arena, from, length) : from;
}

// A switch happens in the thread that leaves, but a pair that is keyed by the one that comes is about that.
static const char *choose_thread_label(const struct sxt_matcher *matcher)
{
    for (size_t i = 0; matcher->kernel && i < matcher->to.key.count; i++) {
        const char *field = matcher->to.key.names[i];
        if (strcmp(field, "next_tid") == 0 || strcmp(field, "next_pid") == 0)
            return matcher->from.key.names[i];
    }
    return NULL;
}

static bool are_messages(const struct sxt_matcher *matcher)
{
    const char *from = without_provider(matcher->from.name), *to = without_provider(matcher->to.name);
    return matcher->rules.early_ends && !matcher->kernel && !matcher->periodic &&
           sxt_name_has_word(from, "send sent tx transmit enqueue enqueued push produce publish post") &&
           sxt_name_has_word(
               to, "receive received recv rx deliver delivered dequeue dequeued pop consume begin start "
                   "started entry enter");
}

static struct sxt_error *compile(struct pairs *self)
{
    struct sxt_service *service = self->service;
    struct sxt_matcher *matcher = &self->matcher;
    sxt_matcher_deinit(matcher);
    SXT_TRY(sxt_matcher_init(matcher, service->query->set, &self->candidates.list.items[0].question));
    service->names =
        (struct sxt_request_names){choose_noun(matcher), .from = matcher->from.name, matcher->to.name};
    service->names.service =
        SXT_TRY_ALLOC(common_name(&self->candidates.arena, &self->candidates.list.items[0].question));
    service->pairs_are_messages = are_messages(matcher);
    if (service->pairs_are_messages && !service->options.only_pairs)
        service->names.noun = sxt_str("message");
    service->from_classes = matcher->from.classes;
    service->to_classes = matcher->to.classes;
    service->thread_label = choose_thread_label(matcher);
    service->may_be_handed_on = matcher->rules.early_ends;
    service->each_should_end = matcher->rules.owed_an_end;
    return sxt_service_set_key(service, &matcher->from.key, matcher->classes);
}

// Returns `err`, which may be NULL. A failure may be due to a guess, so this says what that was.
static struct sxt_error *with_choice(const struct pairs *self, struct sxt_error *err)
{
    if (err && err->code != SXT_E_CANCELLED)
        sxt_error_destroy(sxt_pairs_say_choice(self->service, &self->candidates));
    return err;
}

// The query has no filter if its text names a field that no event has.
static struct sxt_error *check_filter(const struct sxt_query *query)
{
    SXT_AUTO(sxt_expr) struct sxt_expr *filter = NULL;
    return query->filter_text && !query->filter
               ? sxt_option_blame("filter", sxt_expr_create(query->set, NULL, query->filter_text, &filter))
               : NULL;
}

static struct sxt_error *open_pairs(struct sxt_service *service)
{
    struct pairs *self = service->state = SXT_TRY_ALLOC(calloc(1, sizeof(*self)));
    self->service = service;
    SXT_TRY(check_filter(service->query));
    SXT_TRY(sxt_candidates_init(&self->candidates, service->query->set, &service->options.pairs));
    return with_choice(self, compile(self));
}

// Leaves only the candidates that --service names, if it is given. A function's entry and exit are no
// service.
static struct sxt_error *keep_named(struct sxt_service *service, struct sxt_candidates *candidates)
{
    const char *wanted = service->options.service;
    size_t kept = 0;
    SXT_TRY(candidates->list.count ? sxt_service_find_named_spans(service) : NULL);
    for (size_t i = 0; i < candidates->list.count; i++) {
        const char *name =
            SXT_TRY_ALLOC(common_name(&candidates->arena, &candidates->list.items[i].question));
        if ((!wanted || strcmp(name, wanted) == 0 || strcmp(without_provider(name), wanted) == 0) &&
            !sxt_service_leaves_to_spans(service, candidates->list.items[i].question.from))
            candidates->list.items[kept++] = candidates->list.items[i];
    }
    candidates->list.count = kept;
    return NULL;
}

static struct sxt_error *open_own_pairs(struct sxt_service *service)
{
    struct pairs *self = service->state = SXT_TRY_ALLOC(calloc(1, sizeof(*self)));
    self->service = service;
    SXT_TRY(sxt_candidates_init_own(&self->candidates, service->query->set));
    SXT_TRY(keep_named(service, &self->candidates));
    if (!self->candidates.list.count)
        return sxt_fail(SXT_E_NOT_FOUND, "the application has no such pairs of events");
    SXT_TRY(with_choice(self, compile(self)));
    return check_filter(service->query);
}

static struct sxt_error *tag_event(void *context, const struct sxt_event *event, struct sxt_expr_env *env,
                                   uint32_t *tag)
{
    struct sxt_service *service = ((struct pairs *)context)->service;
    if (service->by.count) {
        struct sxt_value name[SXT_MAX_KEYS];
        for (size_t i = 0; i < service->by.count; i++)
            name[i] = sxt_expr_eval(service->by.items[i], event, env);
        SXT_TRY(sxt_service_find_group(service, name, tag));
    }
    if (service->query->filter && !sxt_expr_holds(service->query->filter, event, env))
        *tag |= FILTERED_OUT;
    return NULL;
}

// An end that goes to another peer takes its group's name along. A sink that reads only once cannot wait to
// ask for the end's thread, so that goes too.
static struct sxt_error *depart(void *context, const struct sxt_end *end, struct sxt_text *extra)
{
    const struct sxt_service *service = ((struct pairs *)context)->service;
    if (service->sink->once) {
        struct sxt_value tid;
        SXT_TRY(sxt_thread_of_end(service->query->set, end, &tid));
        SXT_PUT(extra, int64_t, tid.kind == SXT_NULL ? SXT_NO_TID : tid.i);
    }
    if (service->by.count)
        sxt_pack_bytes(extra, sxt_packed_name_of(&service->groups, end->tag & ~FILTERED_OUT));
    return NULL;
}

static struct sxt_error *arrive(void *context, struct sxt_end *end, struct sxt_str extra)
{
    struct sxt_service *service = ((struct pairs *)context)->service;
    uint32_t group = 0;
    if (service->sink->once)
        end->tid = SXT_GET(&extra, int64_t);
    if (service->by.count)
        SXT_TRY(sxt_service_find_packed_group(service, sxt_unpack_bytes(&extra), &group));
    end->tag = (end->tag & FILTERED_OUT) | group;
    return NULL;
}

// The start names the group, and the end fills in whatever the start lacks.
static SXT_NOINLINE struct sxt_error *join_groups(struct sxt_service *service, uint32_t to, uint32_t *group)
{
    struct sxt_value name[SXT_MAX_KEYS], other[SXT_MAX_KEYS];
    sxt_distributions_name(&service->groups, *group, name);
    sxt_distributions_name(&service->groups, to, other);
    bool filled = false;
    for (size_t i = 0; i < service->by.count; i++) {
        if (name[i].kind == SXT_NULL) {
            name[i] = other[i];
            filled = true;
        }
    }
    return filled ? sxt_service_find_group(service, name, group) : NULL;
}

static inline bool is_left_out(const struct sxt_service *service, const struct sxt_end *from,
                               const struct sxt_end *to)
{
    return from->tag & to->tag & FILTERED_OUT || !sxt_span_holds(service->query->span, from->time);
}

static inline struct sxt_request request_of(const struct sxt_pair *pair, uint32_t group)
{
    return (struct sxt_request){pair->key, pair->from,
                                pair->to,  sxt_ns_sub(pair->to->time, pair->from->time),
                                group,     .doubtful = pair->doubtful};
}

static struct sxt_error *unended_request(struct pairs *self, const struct sxt_key *key,
                                         const struct sxt_end *end, struct sxt_request *ret)
{
    bool left_out = is_left_out(self->service, end, end);
    *ret =
        (struct sxt_request){key, end, .group = end->tag, .status = SXT_REQUEST_STRAY, .left_out = left_out};
    return left_out || end->is_to ? NULL : sxt_open_starts_classify(&self->starts, ret);
}

// Returns whether the pair spans a step back of the clock.
static bool note_pair(struct pairs *self, const struct sxt_pair *pair)
{
    const struct sxt_end *from = pair->from, *to = pair->to;
    sxt_open_starts_note_pair(&self->starts, pair);
    // A loss can join one pair's start to another's end, but only if the two have the same key.
    if (self->recent_keys) {
        uint64_t hash = sxt_key_hash(pair->key), *recent = &self->recent_keys[hash % RECENT_KEYS];
        self->service->distrust_doubtful |= *recent == ~hash;
        *recent = ~hash;
    }
    return self->lost_time.list.count &&
           (sxt_gaps_touch(&self->lost_time, from->host, from->time, to->time) ||
            sxt_gaps_touch(&self->lost_time, to->host, from->time, to->time));
}

SXT_ALWAYS_INLINE struct sxt_error *add_pair(struct sxt_service *service, const struct sxt_pair *pair,
                                             uint32_t group)
{
    if (SXT_UNLIKELY(pair->contested))
        sxt_counts_of(service, group)->contested++;
    return sxt_service_add(service, request_of(pair, group));
}

static SXT_NOINLINE struct sxt_error *take_any_pair(struct pairs *self, const struct sxt_pair *pair)
{
    struct sxt_service *service = self->service;
    bool untimed = self->has_more_to_note && note_pair(self, pair);
    if (is_left_out(service, pair->from, pair->to))
        return NULL;
    uint32_t group = pair->from->tag & ~FILTERED_OUT, to = pair->to->tag & ~FILTERED_OUT;
    SXT_TRY(group == to ? NULL : join_groups(service, to, &group));
    if (!untimed)
        return add_pair(service, pair, group);
    sxt_counts_of(service, group)->untimed++;
    sxt_counts_of(service, group)->longest_unseen = SXT_NS_MAX;
    return NULL;
}

static struct sxt_error *take_pair(void *context, const struct sxt_pair *pair)
{
    struct pairs *self = context;
    return self->is_plain ? add_pair(self->service, pair, 0) : take_any_pair(self, pair);
}

static struct sxt_error *take_unmatched(void *context, const struct sxt_key *key, const struct sxt_end *end)
{
    struct pairs *self = context;
    struct sxt_request request;
    if (end->is_to)
        sxt_open_starts_note_end(&self->starts, key, end);
    SXT_TRY(unended_request(self, key, end, &request));
    if (request.left_out)
        return NULL;
    sxt_ns since =
        request.status == SXT_REQUEST_OPEN ? sxt_open_starts_queued_since(&self->starts, key) : SXT_NO_TIME;
    if (since != SXT_NO_TIME) {
        struct sxt_request_counts *counts = sxt_counts_of(self->service, request.group);
        counts->queued++;
        counts->longest_unseen =
            SXT_MAX(counts->longest_unseen, sxt_ns_add(request.duration, sxt_ns_sub(end->time, since)));
    }
    return sxt_service_add_unended(self->service, &request);
}

// A gap that could be anywhere says nothing against any one pair.
static bool has_placed_gap(const struct sxt_gaps *gaps)
{
    for (size_t i = 0; i < gaps->list.count; i++)
        if (!sxt_span_is_all(gaps->list.items[i].span))
            return true;
    return false;
}

static struct sxt_error *begin_pass(void *context)
{
    struct pairs *self = context;
    struct sxt_service *service = self->service;
    const struct sxt_set *set = service->query->set;
    SXT_TRY(sxt_service_begin(service));
    bool guessed_fifo = self->matcher.rules.pairing == SXT_FIFO && !service->options.pairs.pairing;
    SXT_TRY(sxt_open_starts_init(&self->starts, &self->matcher, service->options.for_check && guessed_fifo));
    SXT_TRY(sxt_gaps_add_lost_time(&self->lost_time, set, self->matcher.classes));
    service->distrust_doubtful = false;
    if (has_placed_gap(&self->starts.gaps))
        self->recent_keys = SXT_TRY_ALLOC(calloc(RECENT_KEYS, sizeof(uint64_t)));
    self->has_more_to_note = self->recent_keys || self->starts.backlogs || self->starts.switches ||
                             self->lost_time.list.count || set->host_count > 1;
    self->is_plain = !self->has_more_to_note && !service->by.count && !service->query->filter &&
                     sxt_span_is_all(service->query->span);
    return NULL;
}

static struct sxt_error *before_open(void *context)
{
    struct pairs *self = context;
    SXT_TRY(sxt_team_any(self->matcher.set->team, &self->service->distrust_doubtful));
    return sxt_open_starts_settle(&self->starts);
}

static struct sxt_error *match(struct pairs *self, struct sxt_match_sink sink)
{
    sink.tag = self->service->by.count || self->service->query->filter ? tag_event : NULL;
    sink.damage_is_known = true;
    sink.depart = depart;
    sink.arrive = arrive;
    return sxt_match(&self->matcher, &sink);
}

static struct sxt_error *make_pass(struct pairs *self, struct sxt_pairing_tally *tally)
{
    forget(self);
    return match(self, (struct sxt_match_sink){.pairs = {take_pair, take_unmatched, self},
                                               .restart = self->service->sink->once ? NULL : forget,
                                               .begin = begin_pass,
                                               .before_open = before_open,
                                               .tally = tally});
}

static struct sxt_error *name_siblings(struct sxt_service *service, struct sxt_candidates *candidates)
{
    for (size_t i = 1, count = 0; i < candidates->list.count; i++) {
        const char *name =
            SXT_TRY_ALLOC(common_name(&candidates->arena, &candidates->list.items[i].question));
        bool known = strcmp(name, service->names.service) == 0;
        for (size_t j = 0; j < count; j++)
            known |= strcmp(name, service->siblings[j]) == 0;
        if (!known && count == SXT_MAX_SIBLINGS) {
            sxt_say(service->query->monitor, SXT_NOTE,
                    "more pairs of events are not listed, such as --service %s", name);
            break;
        }
        if (!known)
            service->siblings[count++] = name;
    }
    return NULL;
}

// Where many ends are left over, a trial shows whether their starts were taken by others.
static struct sxt_error *look_for_several_ends(struct pairs *self, const struct sxt_pairing_tally *tally)
{
    struct sxt_matcher trial = self->matcher;
    if (self->service->options.pairs.pairing || !trial.rules.early_ends || !trial.from.key.count ||
        tally->unmatched[1] <= tally->pairs / 4)
        return NULL;
    trial.rules.pairing = SXT_ALL;
    trial.rules.never_full = true;
    struct sxt_pairing_tally all = SXT_EMPTY_TALLY;
    SXT_TRY(sxt_match(&trial, &(struct sxt_match_sink){.pairs = {sxt_skip_pair, sxt_skip_unmatched, NULL},
                                                       .damage_is_known = true,
                                                       .tally = &all}));
    if (all.unmatched[1] < tally->unmatched[1] / 2 + 1 && all.pairs > tally->pairs &&
        sxt_team_leads(trial.set->team))
        sxt_say(self->service->query->monitor, SXT_WARNING,
                "each %s can have several %s with its key, and only one is paired; to pair them all, give "
                "--pairing all",
                trial.from.name, trial.to.name);
    return NULL;
}

static struct sxt_error *read_pairs(struct sxt_service *service)
{
    struct pairs *self = service->state;
    bool once = service->sink->once;
    struct sxt_pairing_tally tally = SXT_EMPTY_TALLY;
    SXT_TRY(once ? NULL : with_choice(self, make_pass(self, &tally)));
    const struct sxt_question *now = &self->candidates.list.items[0].question, before = *now;
    SXT_TRY(sxt_candidates_verify_first(&self->candidates, service->query->set, once ? NULL : &tally));
    SXT_TRY(sxt_pairs_say_choice(service, &self->candidates));
    bool changed = now->from != before.from || now->to != before.to || now->key != before.key ||
                   now->pairing != before.pairing;
    SXT_TRY(changed ? compile(self) : NULL);
    if (service->options.all_services && !service->options.service)
        SXT_TRY(name_siblings(service, &self->candidates));
    SXT_TRY(once || changed ? make_pass(self, &tally) : NULL);
    return look_for_several_ends(self, &tally);
}

static struct sxt_error *repeat_pair(void *context, const struct sxt_pair *pair)
{
    const struct sxt_service *service = ((struct pairs *)context)->service;
    struct sxt_request request = request_of(pair, 0);
    request.left_out = is_left_out(service, pair->from, pair->to);
    return service->sink->ended(service->sink->context, &request);
}

static struct sxt_error *repeat_unmatched(void *context, const struct sxt_key *key, const struct sxt_end *end)
{
    struct pairs *self = context;
    struct sxt_request request;
    SXT_TRY(unended_request(self, key, end, &request));
    return self->service->sink->unended(self->service->sink->context, &request);
}

static struct sxt_error *reread(struct sxt_service *service)
{
    return match(service->state,
                 (struct sxt_match_sink){.pairs = {repeat_pair, repeat_unmatched, service->state}});
}

static void warn(const struct sxt_service *service)
{
    sxt_pairs_warn(service, ((struct pairs *)service->state)->matcher.rules.pairing);
}

// A start that was lost may have stayed open to the end of the trace.
static struct sxt_error *count_losses(const struct sxt_service *service, struct sxt_request_losses *ret)
{
    struct pairs *self = service->state;
    const struct sxt_query *query = service->query;
    SXT_AUTO(sxt_gaps) struct sxt_gaps gaps = {0};
    SXT_TRY(sxt_gaps_init(&gaps, query->set, self->matcher.classes, query->span));
    *ret = (struct sxt_request_losses){sxt_lost_count(&gaps), sxt_lost_count(&self->starts.gaps), 0};
    for (size_t i = 0; i < gaps.list.count; i++) {
        const struct sxt_gap *gap = &gaps.list.items[i];
        const struct sxt_traced_time *window;
        SXT_TRY(sxt_open_starts_window(&self->starts, gap->host, &window));
        // Damage can reach past the last event that is left, by any length.
        sxt_ns end = SXT_MAX(SXT_MAX(window->end, window->own.end), gap->span.end);
        ret->longest = SXT_MAX(ret->longest, sxt_ns_sub(end, SXT_MAX(gap->span.begin, query->span.begin)));
    }
    return NULL;
}

const struct sxt_request_source sxt_pair_source = {
    .open = open_pairs,
    .read = read_pairs,
    .reread = reread,
    .warn = warn,
    .count_losses = count_losses,
    .close = close_pairs,
    .is_likely = sxt_names_suggest_pairs,
};

const struct sxt_request_source sxt_own_pair_source = {
    .open = open_own_pairs,
    .read = read_pairs,
    .reread = reread,
    .warn = warn,
    .count_losses = count_losses,
    .close = close_pairs,
};
