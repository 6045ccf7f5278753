#include "request/pairs/open_starts.h"

#include "index/clocks.h"

enum { CLOSING_SECONDS = 2 };

// Where the pairs so far have ended, by host.
enum { ENDS_OWN, SENDS_AWAY, RECEIVES, ROLES };

// A thread that is woken while it still has a CPU waits for no switch. Threads and CPUs go by hashes, as a
// collision only costs one open wake-up.
enum { THREAD_SLOTS = 1 << 16, CPU_SLOTS = 1 << 14, CPUS_PER_HOST = 257 };

struct sxt_switches {
    uint16_t running[CPU_SLOTS];
    sxt_ns ran_until[THREAD_SLOTS];
};

static uint16_t thread_slot(const struct sxt_key *key, const struct sxt_end *end)
{
    return (uint16_t)(key->shape == SXT_KEY_PACKED ? sxt_key_hash(key) : key->integers[0] + end->host * 7919);
}

void sxt_open_starts_note_end(struct sxt_open_starts *starts, const struct sxt_key *key,
                              const struct sxt_end *end)
{
    struct sxt_switches *switches = starts->switches;
    if (!switches)
        return;
    uint16_t *running = &switches->running[(end->host * CPUS_PER_HOST + (uint16_t)end->cpu) % CPU_SLOTS];
    switches->ran_until[*running] = end->time;
    *running = thread_slot(key, end);
    switches->ran_until[*running] = SXT_NS_MAX;
}

enum { BACKLOGS = 1 << 16 };

// By the hash of its key.
struct sxt_backlog {
    uint64_t hash; // Inverted, so that a zeroed one is no key's.
    sxt_ns since;
};

static void note_queue(struct sxt_open_starts *starts, const struct sxt_pair *pair)
{
    uint64_t hash = sxt_key_hash(pair->key);
    struct sxt_backlog *backlog = &starts->backlogs[hash % BACKLOGS];
    if (pair->contested && backlog->hash != ~hash)
        *backlog = (struct sxt_backlog){~hash, pair->from->time};
    else if (!pair->contested && backlog->hash == ~hash)
        backlog->hash = 0;
}

sxt_ns sxt_open_starts_queued_since(const struct sxt_open_starts *starts, const struct sxt_key *key)
{
    uint64_t hash = sxt_key_hash(key);
    const struct sxt_backlog *backlog = starts->backlogs ? &starts->backlogs[hash % BACKLOGS] : NULL;
    return backlog && backlog->hash == ~hash ? backlog->since : SXT_NO_TIME;
}

void sxt_open_starts_deinit(struct sxt_open_starts *starts)
{
    sxt_gaps_deinit(&starts->gaps);
    free(starts->roles);
    free(starts->switches);
    free(starts->backlogs);
    free(starts->windows);
    *starts = (struct sxt_open_starts){0};
}

struct sxt_error *sxt_open_starts_init(struct sxt_open_starts *starts, const struct sxt_matcher *matcher,
                                       bool track_queues)
{
    size_t hosts = matcher->set->host_count;
    *starts = (struct sxt_open_starts){.matcher = matcher};
    starts->roles = SXT_TRY_ALLOC(calloc(hosts * ROLES + 1, sizeof(*starts->roles)));
    starts->windows = SXT_TRY_ALLOC(calloc(hosts + 1, sizeof(*starts->windows)));
    if (track_queues)
        starts->backlogs = SXT_TRY_ALLOC(calloc(BACKLOGS, sizeof(*starts->backlogs)));
    bool wake_ups = matcher->kernel && !matcher->rules.owed_an_end && !matcher->periodic;
    if (wake_ups)
        starts->switches = SXT_TRY_ALLOC(calloc(1, sizeof(*starts->switches)));
    return sxt_gaps_init(&starts->gaps, matcher->set, matcher->classes, SXT_ALL_TIME);
}

void sxt_open_starts_note_pair(struct sxt_open_starts *starts, const struct sxt_pair *pair)
{
    uint32_t from = pair->from->host, to = pair->to->host;
    sxt_open_starts_note_end(starts, pair->key, pair->to);
    if (starts->backlogs)
        note_queue(starts, pair);
    if (starts->matcher->rules.within_host)
        return;
    starts->roles[(size_t)from * ROLES + (from == to ? ENDS_OWN : SENDS_AWAY)] = 1;
    starts->roles[(size_t)to * ROLES + RECEIVES] |= from != to;
}

struct sxt_error *sxt_open_starts_settle(struct sxt_open_starts *starts)
{
    const struct sxt_set *set = starts->matcher->set;
    starts->settled = true;
    memset(starts->windows, 0, set->host_count * sizeof(*starts->windows));
    return sxt_team_sum(set->team, starts->roles, set->host_count * ROLES);
}

static bool has_role(const struct sxt_open_starts *starts, uint32_t host, int role)
{
    return starts->settled && starts->roles[(size_t)host * ROLES + role];
}

static bool may_end_on(const struct sxt_open_starts *starts, uint32_t start_host, uint32_t host)
{
    const struct sxt_matcher *matcher = starts->matcher;
    bool away = has_role(starts, start_host, SENDS_AWAY), own = has_role(starts, start_host, ENDS_OWN);
    if (host == start_host)
        return own || !away;
    if (matcher->rules.within_host || (own && !away) || !sxt_clocks_are_tied(matcher->set, start_host, host))
        return false;
    return !away || has_role(starts, host, RECEIVES);
}

// A program that hangs writes no more events, so only its packets say how long it was traced. But they are
// closed a while after tracing stops, so a short silence means nothing, and a kernel's events are a better
// guide.
static struct sxt_error *find_traced(const struct sxt_set *set, const struct sxt_host *host,
                                     struct sxt_span *ret)
{
    SXT_TRY(sxt_host_own_span(set, host, ret));
    *ret = sxt_span_is_empty(*ret)
               ? *ret
               : (struct sxt_span){sxt_host_time(host, ret->begin), sxt_host_time(host, ret->end)};
    sxt_ns surely_silent = sxt_ns_add(ret->end, CLOSING_SECONDS * SXT_SECOND);
    for (const struct sxt_stream *stream = set->streams; stream < set->streams + set->stream_count;
         stream++) {
        if (stream->host != host->index || sxt_span_is_empty(stream->span))
            continue;
        struct sxt_span packets = sxt_stream_span(stream, stream->span);
        ret->begin = SXT_MIN(ret->begin, packets.begin);
        if (!host->kernel && stream->closed && packets.end > surely_silent)
            ret->end = SXT_MAX(ret->end, packets.end);
    }
    return NULL;
}

static struct sxt_error *add_host(const struct sxt_open_starts *starts, uint32_t host,
                                  struct sxt_traced_time *window)
{
    const struct sxt_set *set = starts->matcher->set;
    bool holds_ends = false;
    for (const struct sxt_stream *stream = set->streams; stream < set->streams + set->stream_count;
         stream++) {
        if (stream->host != host || !sxt_stream_class_has_any(stream->cls, starts->matcher->to.classes))
            continue;
        holds_ends = true;
        // In a snapshot, a busy stream has been overwritten further than the others.
        if (stream->continued && !sxt_span_is_empty(stream->span))
            window->whole.begin = SXT_MAX(window->whole.begin, sxt_stream_span(stream, stream->span).begin);
    }
    struct sxt_span traced = SXT_EMPTY_SPAN;
    SXT_TRY(holds_ends ? find_traced(set, &set->hosts[host], &traced) : NULL);
    if (sxt_span_is_empty(traced))
        return NULL;
    window->whole = sxt_span_intersection(window->whole, traced);
    window->end = SXT_MAX(window->end, traced.end);
    for (size_t i = 0; i < starts->gaps.list.count; i++)
        if (starts->gaps.list.items[i].host == host)
            window->last_loss = SXT_MAX(window->last_loss, starts->gaps.list.items[i].span.end);
    return NULL;
}

struct sxt_error *sxt_open_starts_window(struct sxt_open_starts *starts, uint32_t host,
                                         const struct sxt_traced_time **ret)
{
    const struct sxt_set *set = starts->matcher->set;
    struct sxt_traced_time *window = &starts->windows[host];
    *ret = window;
    if (window->known)
        return NULL;
    *window = (struct sxt_traced_time){.whole = SXT_ALL_TIME, .end = SXT_NS_MIN, .last_loss = SXT_NS_MIN};
    SXT_TRY(find_traced(set, &set->hosts[host], &window->own));
    for (uint32_t other = 0; other < set->host_count; other++)
        if (may_end_on(starts, host, other))
            SXT_TRY(add_host(starts, other, window));
    if (window->end == SXT_NS_MIN) // Its ends are on a clock that says nothing of this one.
        window->whole = SXT_EMPTY_SPAN;
    window->known = true;
    return NULL;
}

static bool awaits_end(const struct sxt_open_starts *starts, const struct sxt_key *key,
                       const struct sxt_end *start)
{
    const struct sxt_matcher *matcher = starts->matcher;
    if (start->fate == SXT_REPLACED)
        return matcher->rules.partners && !matcher->periodic;
    if (starts->switches && starts->switches->ran_until[thread_slot(key, start)] > start->time)
        return false;
    // exit and exit_group do not return.
    const char *name = matcher->set->classes[start->class_index]->name;
    if (matcher->periodic || (matcher->kernel && strstr(name, "entry_exit")))
        return false;
    return matcher->rules.owed_an_end || start->fate == SXT_NEVER_MET;
}

struct sxt_error *sxt_open_starts_classify(struct sxt_open_starts *starts, struct sxt_request *request)
{
    const struct sxt_end *start = request->from;
    if (!awaits_end(starts, request->key, start))
        return NULL;
    const struct sxt_traced_time *window;
    SXT_TRY(sxt_open_starts_window(starts, start->host, &window));
    sxt_ns until = SXT_MAX(window->end, window->own.end);
    if (start->fate == SXT_LACKS_KEY) {
        request->status = SXT_REQUEST_KEYLESS;
    } else if (start->fate == SXT_END_WAS_LOST || start->time <= window->last_loss) {
        request->status = SXT_REQUEST_LOST;
    } else if (start->time > window->whole.end) {
        request->status = SXT_REQUEST_UNTRACED;
    } else {
        request->status = start->time < window->whole.begin ? SXT_REQUEST_UNTRACED : SXT_REQUEST_OPEN;
        until = request->status == SXT_REQUEST_OPEN ? window->end : window->whole.begin;
    }
    request->duration = sxt_ns_sub(until, start->time);
    return NULL;
}
