// Follows each case's path, and adds its segments up by cause.
#include "explain/explain.h"
#include "index/clocks.h"
#include "index/threads/lookup.h"

// Ordinary pairs with very long paths make do with a smaller sample.
enum { SAMPLE_SEGMENTS = 2000000, ENOUGH_SAMPLES = 15 };

struct follower {
    struct sxt_why *why;
    struct sxt_pathfinder *finder;
    struct sxt_edge_reader **readers; // By host, each made on first use.
    struct sxt_path path;
    SXT_ARRAY(uint32_t) share_of; // By segment.
    struct sxt_text detail;
    struct sxt_map busy_threads; // Those of the open cases, to their place in `last_seen`.
    SXT_ARRAY(sxt_ns) last_seen;
    sxt_ns first_open;
};

static void follower_cleanup(struct follower *self)
{
    for (size_t i = 0; self->readers && i < self->why->scene.query->set->host_count; i++)
        sxt_edge_reader_destroy(self->readers[i]);
    free(self->readers);
    sxt_pathfinder_destroy(self->finder);
    sxt_path_deinit(&self->path);
    free(self->share_of.items);
    sxt_text_deinit(&self->detail);
    sxt_map_deinit(&self->busy_threads);
    free(self->last_seen.items);
}

struct sxt_error *sxt_why_find_cause(struct sxt_why *why, uint32_t host, const char *name,
                                     enum sxt_path_state state, const char *detail, uint32_t *ret)
{
    struct sxt_str stem = sxt_name_stem(name);
    uint32_t head[] = {host, state};
    SXT_AUTO(sxt_text) struct sxt_text key = {0};
    sxt_text_append(&key, head, sizeof(head));
    sxt_text_append(&key, stem.data, stem.length);
    sxt_text_char(&key, '\0');
    sxt_text_add(&key, detail);
    SXT_TRY(sxt_text_error(&key));
    SXT_TRY(sxt_intern(&why->cause_keys, (struct sxt_str){key.data, key.length}, ret));
    if (*ret == why->causes.count) {
        const char *kept = why->cause_keys.strings.items[*ret].data + sizeof(head);
        return SXT_PUSH(&why->causes,
                        (struct sxt_delay_cause){host, state, kept, kept + stem.length + 1, name});
    }
    struct sxt_delay_cause *cause = &why->causes.items[*ret];
    if (cause->name && (!name || strcmp(cause->name, name) != 0))
        cause->name = NULL;
    return NULL;
}

static struct sxt_error *blame_no_one(struct sxt_why *why, struct sxt_case *pair, enum sxt_case_kind kind,
                                      sxt_ns time)
{
    struct sxt_share share = {
        .time = time, .longest = {.state = SXT_PATH_UNKNOWN, .host = SXT_NONE}, .span_tid = SXT_NO_TID};
    pair->kind = kind;
    SXT_TRY(sxt_why_find_cause(why, SXT_NONE, NULL, SXT_PATH_UNKNOWN, sxt_case_reason(kind), &share.cause));
    return SXT_PUSH(&pair->shares, share);
}

// The thread that held the event's CPU, or SXT_NONE.
static struct sxt_error *thread_on_cpu(struct follower *self, const struct sxt_end *end, sxt_ns own_time,
                                       uint32_t *ret)
{
    const struct sxt_graph *graph = self->why->scene.world->execution[end->host];
    uint32_t cpu = sxt_graph_find(graph, end->host, SXT_OBJECT_CPU, end->cpu, own_time);
    const struct sxt_edge *edge = NULL;
    if (!self->readers[end->host])
        SXT_TRY(sxt_edge_reader_create(graph, &self->readers[end->host]));
    if (cpu != SXT_NONE)
        SXT_TRY(sxt_edge_seek(self->readers[end->host], cpu, own_time, &edge));
    *ret = edge && edge->kind == SXT_EDGE_RUNNING && edge->start < own_time ? edge->about : SXT_NONE;
    return NULL;
}

// A switch happens in the thread that leaves, but a pair that is keyed by the one that comes is about that.
static struct sxt_value tid_in_key(const struct sxt_why *why, const struct sxt_case *pair)
{
    const struct sxt_matcher *matcher = &why->latency.matcher;
    for (size_t i = 0; matcher->kernel && i < matcher->to.key.count; i++) {
        if (strcmp(matcher->to.key.names[i], "next_tid") == 0 ||
            strcmp(matcher->to.key.names[i], "next_pid") == 0)
            return pair->labels[i];
    }
    return sxt_null();
}

// The graph alone can answer where it agrees with the event's context, which spares building a history.
static struct sxt_error *find_thread(struct follower *self, const struct sxt_case *pair, uint32_t *ret)
{
    const struct sxt_set *set = self->why->scene.query->set;
    const struct sxt_end *end = pair->open ? &pair->from : &pair->to;
    const struct sxt_graph *graph = self->why->scene.world->execution[end->host];
    sxt_ns own_time = sxt_host_own_time(&set->hosts[end->host], end->time);
    struct sxt_value tid = tid_in_key(self->why, pair);
    if (tid.kind == SXT_NULL) {
        SXT_TRY(thread_on_cpu(self, end, own_time, ret));
        if (*ret != SXT_NONE && (end->tid == SXT_NO_TID || sxt_graph_object(graph, *ret)->id == end->tid))
            return NULL;
        struct sxt_event_ref event_ref = {set->classes[end->class_index], end->time, end->cpu,
                                          end->tid == SXT_NO_TID ? sxt_null() : sxt_int(end->tid)};
        SXT_TRY(sxt_thread_lookup_tid(set, &event_ref, &tid));
    }
    bool known = (tid.kind == SXT_INT || tid.kind == SXT_UINT) && tid.i > 0;
    *ret = known ? sxt_graph_find(graph, end->host, SXT_OBJECT_THREAD, tid.i, own_time) : SXT_NONE;
    return NULL;
}

static sxt_ns length_of(const struct sxt_segment *segment)
{
    return sxt_ns_sub(segment->end, segment->start);
}

static struct sxt_error *add_segment(struct follower *self, struct sxt_case *pair, struct sxt_map *shares,
                                     const struct sxt_segment *segment)
{
    const struct sxt_scene *scene = &self->why->scene;
    self->detail.length = 0;
    sxt_text_lasting_detail(&self->detail, scene, segment);
    const char *detail = sxt_text_string(&self->detail);
    SXT_TRY(sxt_text_error(&self->detail));
    uint32_t cause;
    SXT_TRY(sxt_why_find_cause(self->why, segment->host, sxt_world_name(scene->world, segment->thread),
                               segment->state, detail, &cause));
    uint32_t at = sxt_map_get(shares, cause);
    if (at == SXT_NONE) {
        at = (uint32_t)pair->shares.count;
        SXT_TRY(sxt_map_put(shares, cause, at));
        SXT_TRY(SXT_PUSH(&pair->shares, (struct sxt_share){.cause = cause, .span_tid = SXT_NO_TID}));
    }
    struct sxt_share *share = &pair->shares.items[at];
    share->time = sxt_ns_add(share->time, length_of(segment));
    if (length_of(segment) > length_of(&share->longest))
        share->longest = *segment;
    return SXT_PUSH(&self->share_of, at);
}

// A share is told by its longest segment, whose waiter may have waited for little of the rest.
static struct sxt_error *drop_minor_waiters(const struct follower *self, struct sxt_case *pair)
{
    SXT_AUTO_FREE sxt_ns *waited = calloc(pair->shares.count + 1, sizeof(*waited));
    if (!waited)
        return sxt_no_memory();
    for (size_t i = 0; i < self->share_of.count; i++) {
        const struct sxt_segment *segment = sxt_path_at(&self->path, i);
        uint32_t at = self->share_of.items[i];
        if (segment->waiter == pair->shares.items[at].longest.waiter)
            waited[at] = sxt_ns_add(waited[at], length_of(segment));
    }
    for (size_t i = 0; i < pair->shares.count; i++) {
        struct sxt_share *share = &pair->shares.items[i];
        if (waited[i] < share->time - share->time / 4 && !sxt_segment_holds_lock(&share->longest))
            share->longest.waiter = NULL;
    }
    return NULL;
}

// The interrupts that a lock's holder takes on its CPU are part of the one long hold that its waiter sees.
static void count_interrupts_as_holding(struct sxt_path *path)
{
    for (size_t i = path->count; i-- > 1;) {
        struct sxt_segment *segment = sxt_path_at(path, i - 1);
        const struct sxt_segment *next = sxt_path_at(path, i);
        if (segment->state == SXT_PATH_INTERRUPTED && next->state == SXT_PATH_RUNNING &&
            segment->thread == next->thread && sxt_segment_holds_lock(segment)) {
            segment->state = SXT_PATH_RUNNING;
            segment->what = NULL;
        }
    }
}

static struct sxt_error *add_up(struct follower *self, struct sxt_case *pair)
{
    sxt_ns unknown = 0, beyond_clocks = 0;
    for (size_t i = 0; i < self->path.count; i++) {
        const struct sxt_segment *segment = sxt_path_at(&self->path, i);
        if (segment->state == SXT_PATH_UNKNOWN && !segment->still_waiting)
            unknown = sxt_ns_add(unknown, length_of(segment));
        if (segment->clocks_disagree)
            beyond_clocks = sxt_ns_add(beyond_clocks, length_of(segment));
    }
    if (unknown > pair->latency / 2 && beyond_clocks > unknown / 2)
        return blame_no_one(self->why, pair, SXT_CASE_CLOCKS, unknown);
    if (unknown > pair->latency / 2)
        return blame_no_one(self->why, pair, SXT_CASE_MOSTLY_UNKNOWN, unknown);
    SXT_AUTO(sxt_map) struct sxt_map shares = {0};
    self->share_of.count = 0;
    count_interrupts_as_holding(&self->path);
    for (size_t i = 0; i < self->path.count; i++)
        SXT_TRY(add_segment(self, pair, &shares, sxt_path_at(&self->path, i)));
    return drop_minor_waiters(self, pair);
}

// Tells threads apart, as far as the event's context or the graph does; or gives 0.
static struct sxt_error *identify(struct follower *self, const struct sxt_end *end, uint64_t *ret)
{
    const struct sxt_graph *graph = self->why->scene.world->execution[end->host];
    const struct sxt_host *host = &self->why->scene.query->set->hosts[end->host];
    uint32_t thread = SXT_NONE;
    if (graph && end->tid == SXT_NO_TID)
        SXT_TRY(thread_on_cpu(self, end, sxt_host_own_time(host, end->time), &thread));
    int64_t tid = thread == SXT_NONE ? end->tid : sxt_graph_object(graph, thread)->id;
    *ret = tid == SXT_NO_TID ? 0 : (uint64_t)(end->host + 1) << 40 ^ (uint64_t)tid;
    return NULL;
}

static struct sxt_error *see_end(void *context, const struct sxt_key *key, const struct sxt_end *end)
{
    (void)key;
    struct follower *self = context;
    uint64_t thread = 0;
    if (end->time > self->first_open)
        SXT_TRY(identify(self, end, &thread));
    uint32_t at = thread ? sxt_map_get(&self->busy_threads, thread) : SXT_NONE;
    if (at < self->last_seen.count)
        self->last_seen.items[at] = SXT_MAX(self->last_seen.items[at], end->time);
    return NULL;
}

static struct sxt_error *see_pair(void *context, const struct sxt_pair *pair)
{
    SXT_TRY(see_end(context, pair->key, pair->from));
    return see_end(context, pair->key, pair->to);
}

// What a thread does after it has turned to other requests says nothing of the one that it left open.
static struct sxt_error *find_moved_on(struct follower *self)
{
    struct sxt_why *why = self->why;
    uint64_t thread;
    self->first_open = SXT_NS_MAX;
    for (uint32_t i = 0; i < why->open_count; i++) {
        SXT_TRY(identify(self, &why->cases.items[i].from, &thread));
        SXT_TRY(sxt_map_put(&self->busy_threads, thread, i));
        SXT_TRY(SXT_PUSH(&self->last_seen, SXT_NS_MIN));
        self->first_open = SXT_MIN(self->first_open, why->cases.items[i].from.time);
    }
    SXT_TRY(sxt_match(&why->latency.matcher,
                      &(struct sxt_match_sink){.pairs = {see_pair, see_end, self}, .damage_is_known = true}));
    for (size_t i = 0; i < why->open_count; i++) {
        struct sxt_case *pair = &why->cases.items[i];
        SXT_TRY(identify(self, &pair->from, &thread));
        uint32_t at = sxt_map_get(&self->busy_threads, thread);
        pair->moved_on = at < self->last_seen.count && self->last_seen.items[at] > pair->from.time;
    }
    return NULL;
}

// An open case has no second event to name its thread, so that must be the key's, or usually the first's.
static bool is_handed_on(const struct sxt_why *why, const struct sxt_case *pair)
{
    bool unproven = why->latency.matcher.rules.early_ends && (!why->pairs || pair->from.tid == SXT_NO_TID);
    return tid_in_key(why, pair).kind == SXT_NULL &&
           (pair->moved_on || unproven || why->handed_on > why->pairs / 2);
}

static struct sxt_error *follow(struct follower *self, struct sxt_case *pair)
{
    const struct sxt_world *world = self->why->scene.world;
    self->path.count = 0;
    if (pair->doubtful)
        return blame_no_one(self->why, pair, SXT_CASE_DOUBTFUL, pair->latency);
    if (!sxt_clocks_are_tied(self->why->scene.query->set, pair->from.host, pair->to.host))
        return blame_no_one(self->why, pair, SXT_CASE_UNTIED, pair->latency);
    if (!world || !world->execution[pair->to.host]) {
        pair->kind = SXT_CASE_SPANS;
        return NULL;
    }
    if (pair->open && is_handed_on(self->why, pair))
        return blame_no_one(self->why, pair, SXT_CASE_HANDED_ON, pair->latency);
    uint32_t thread = SXT_NONE;
    SXT_TRY(find_thread(self, pair, &thread));
    if (thread == SXT_NONE)
        return blame_no_one(self->why, pair, SXT_CASE_NO_THREAD, pair->latency);
    pair->thread = sxt_graph_object(world->execution[pair->to.host], thread);
    SXT_AUTO(sxt_error)
    struct sxt_error *err =
        sxt_find_path(self->finder, pair->to.host, thread, pair->from.time, pair->to.time, &self->path);
    if (err && err->code == SXT_E_LIMIT)
        return blame_no_one(self->why, pair, SXT_CASE_TOO_LONG, pair->latency);
    return err ? SXT_TAKE(err) : add_up(self, pair);
}

static struct sxt_error *follow_ordinary(struct follower *self, struct sxt_why_group *group)
{
    size_t segments = 0;
    for (size_t i = 0; i < group->ordinary_count; i++) {
        SXT_TRY(follow(self, &self->why->cases.items[group->first_ordinary + i]));
        SXT_TRY(sxt_progress_add(self->why->scene.query->monitor, 1));
        segments += self->path.count;
        if (segments > SAMPLE_SEGMENTS && i + 1 >= ENOUGH_SAMPLES)
            group->ordinary_count = i + 1;
    }
    return NULL;
}

struct sxt_error *sxt_why_follow_paths(struct sxt_why *why)
{
    const struct sxt_query *query = why->scene.query;
    SXT_AUTO(follower)
    struct follower self = {.why = why, .readers = calloc(query->set->host_count + 1, sizeof(void *))};
    if (!self.readers)
        return sxt_no_memory();
    if (why->scene.world)
        SXT_TRY(sxt_pathfinder_create(why->scene.world, &self.finder));
    if (why->scene.world && why->open_count && why->latency.matcher.rules.owed_an_end)
        SXT_TRY(find_moved_on(&self));
    sxt_progress_start(query->monitor, "following paths", why->cases.count);
    for (size_t i = 0; i < why->slowest_count; i++) {
        if (i < why->listed || sxt_case_is_slow(why, &why->cases.items[i]))
            SXT_TRY(follow(&self, &why->cases.items[i]));
        SXT_TRY(sxt_progress_add(query->monitor, 1));
    }
    for (size_t i = 0; i < why->groups.count; i++)
        SXT_TRY(follow_ordinary(&self, &why->groups.items[i]));
    return NULL;
}
