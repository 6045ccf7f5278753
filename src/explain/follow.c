// Finds the thread of each chosen request and follows its path, or else says why there is none to go by.
#include "explain/backlog.h"
#include "explain/explain.h"
#include "index/clocks.h"
#include "index/threads/lookup.h"
#include "traffic/routes.h"

// Ordinary requests with very long paths make do with a smaller sample.
enum { SAMPLE_SEGMENTS = 2000000, ENOUGH_SAMPLES = 15 };

struct follower {
    struct sxt_explainer *explainer;
    const struct sxt_set *set;
    const struct sxt_world *world;
    struct sxt_pathfinder *finder;
    struct sxt_route route;
    struct sxt_path path;
    struct sxt_map open_threads; // Those of the open requests, to their place in `last_seen`.
    SXT_ARRAY(sxt_ns) last_seen; // When each last started or ended any request.
    sxt_ns first_open;
};

static void follower_cleanup(struct follower *self)
{
    sxt_pathfinder_destroy(self->finder);
    sxt_path_deinit(&self->path);
    free(self->route.legs.items);
    sxt_map_deinit(&self->open_threads);
    free(self->last_seen.items);
}

// The thread that held the event's CPU, or SXT_NONE.
static struct sxt_error *thread_on_cpu(struct follower *self, const struct sxt_request_event *at,
                                       uint32_t *ret)
{
    sxt_ns own_time = sxt_host_own_time(&self->set->hosts[at->host], at->time);
    return sxt_find_cpu_holder(&self->explainer->reader, at->host, at->cpu, own_time, ret);
}

static struct sxt_value tid_in_key(const struct sxt_service *service, const struct sxt_finding *finding)
{
    if (service->is_described)
        return sxt_tid_value(finding->to.tid);
    for (size_t i = 0; i < service->key->count; i++) {
        if (service->key->names[i] == service->thread_label)
            return finding->labels[i];
    }
    return sxt_null();
}

// The graph alone can answer where it agrees with the event's context, which spares building a history.
static struct sxt_error *find_thread(struct follower *self, const struct sxt_finding *finding, uint32_t *ret)
{
    const struct sxt_request_event *at = finding->open ? &finding->from : &finding->to;
    const struct sxt_graph *graph = self->world->execution[at->host];
    struct sxt_value tid = tid_in_key(self->explainer->service, finding);
    if (tid.kind == SXT_NULL && !self->explainer->service->is_described) {
        SXT_TRY(thread_on_cpu(self, at, ret));
        if (*ret != SXT_NONE && (at->tid == SXT_NO_TID || sxt_graph_object(graph, *ret)->id == at->tid))
            return NULL;
        struct sxt_event_ref event = {self->set->classes[at->class_index], at->time, at->cpu,
                                      sxt_tid_value(at->tid)};
        SXT_TRY(sxt_thread_lookup_tid(self->set, &event, &tid));
    }
    bool known = (tid.kind == SXT_INT || tid.kind == SXT_UINT) && tid.i > 0;
    sxt_ns own_time = sxt_host_own_time(&self->set->hosts[at->host], at->time);
    *ret = known ? sxt_graph_find(graph, at->host, SXT_OBJECT_THREAD, tid.i, own_time) : SXT_NONE;
    return NULL;
}

// Tells threads apart, as far as the event's context or the graph does; or gives 0.
static struct sxt_error *identify(struct follower *self, struct sxt_request_event at, uint64_t *ret)
{
    const struct sxt_graph *graph = self->world->execution[at.host];
    uint32_t thread = SXT_NONE;
    if (graph && at.tid == SXT_NO_TID)
        SXT_TRY(thread_on_cpu(self, &at, &thread));
    int64_t tid = thread == SXT_NONE ? at.tid : sxt_graph_object(graph, thread)->id;
    *ret = tid == SXT_NO_TID ? 0 : (uint64_t)(at.host + 1) << 40 ^ (uint64_t)tid;
    return NULL;
}

static struct sxt_error *see_end(struct follower *self, const struct sxt_end *end)
{
    uint64_t thread = 0;
    if (end->time > self->first_open)
        SXT_TRY(identify(self, sxt_request_event_of(end), &thread));
    uint32_t at = thread ? sxt_map_get(&self->open_threads, thread) : SXT_NONE;
    if (at < self->last_seen.count)
        self->last_seen.items[at] = SXT_MAX(self->last_seen.items[at], end->time);
    return NULL;
}

static struct sxt_error *see_request(void *context, const struct sxt_request *request)
{
    SXT_TRY(see_end(context, request->from));
    return request->to ? see_end(context, request->to) : NULL;
}

static struct sxt_error *find_last_seen(struct follower *self)
{
    const struct sxt_explanation *result = &self->explainer->result;
    self->first_open = SXT_NS_MAX;
    for (uint32_t i = 0; i < result->open_count; i++) {
        uint64_t thread;
        SXT_TRY(identify(self, result->findings.items[i].from, &thread));
        SXT_TRY(sxt_map_put(&self->open_threads, thread, i));
        SXT_TRY(SXT_PUSH(&self->last_seen, SXT_NS_MIN));
        self->first_open = SXT_MIN(self->first_open, result->findings.items[i].from.time);
    }
    return sxt_service_reread(self->explainer->service,
                              &(struct sxt_request_sink){NULL, see_request, see_request, self, .once = true});
}

// An open request has no end to name its thread, so that must be the key's, or usually the start's. What a
// thread does after it has turned to other requests says nothing of the one that it left open.
static struct sxt_error *is_handed_on(struct follower *self, const struct sxt_finding *open, bool *ret)
{
    const struct sxt_explainer *explainer = self->explainer;
    uint64_t thread, ended = explainer->result.ended;
    SXT_TRY(identify(self, open->from, &thread));
    uint32_t at = sxt_map_get(&self->open_threads, thread);
    bool moved_on = at < self->last_seen.count && self->last_seen.items[at] > open->from.time;
    bool unproven = explainer->service->may_be_handed_on && (!ended || open->from.tid == SXT_NO_TID);
    *ret = tid_in_key(explainer->service, open).kind == SXT_NULL &&
           (moved_on || unproven || explainer->handed_on > ended / 2);
    return NULL;
}

static struct sxt_error *follow_route(struct follower *self, struct sxt_finding *finding, uint32_t thread)
{
    struct sxt_traffic *traffic = self->explainer->service->traffic;
    struct sxt_span span = {finding->from.time, finding->to.time};
    struct sxt_guide guide = sxt_traffic_guide(traffic);
    const struct sxt_busy_time *backlog = sxt_backlog_of(self->explainer, finding);
    enum sxt_request_kind kind = finding->description.kind;
    if (backlog)
        SXT_TRY(sxt_route_backlog(finding, backlog, thread, &self->route));
    else if (kind == SXT_KIND_SOCKET)
        SXT_TRY(sxt_route_request(traffic, finding->to.host, finding->to.tag, span, &self->route));
    else if (kind == SXT_KIND_PROCESS || kind == SXT_KIND_ACTIVATION)
        SXT_TRY(sxt_route_whole_thread(finding->to.host, thread, span, &self->route));
    else
        SXT_TRY(sxt_route_thread(traffic, finding->to.host, thread, span, &self->route));
    SXT_AUTO(sxt_error)
    struct sxt_error *err = sxt_follow_route(self->finder, &self->route, &guide, span, &self->path);
    if (err && err->code == SXT_E_LIMIT)
        return sxt_share_unknown(self->explainer, finding, SXT_NO_CAUSE_TOO_LONG, finding->latency);
    return err ? SXT_TAKE(err) : sxt_share_path(self->explainer, finding, &self->path);
}

static struct sxt_error *follow(struct follower *self, struct sxt_finding *finding)
{
    struct sxt_explainer *explainer = self->explainer;
    uint32_t host = finding->to.host, thread = SXT_NONE;
    self->path.count = 0;
    if (finding->doubtful)
        return sxt_share_unknown(explainer, finding, SXT_NO_CAUSE_DOUBTFUL, finding->latency);
    if (!sxt_clocks_are_tied(self->set, finding->from.host, host))
        return sxt_share_unknown(explainer, finding, SXT_NO_CAUSE_UNTIED, finding->latency);
    if (!self->world || !self->world->execution[host]) {
        finding->basis = SXT_FROM_SPANS;
        return NULL;
    }
    bool handed_on = false, has_route = finding->description.kind == SXT_KIND_SOCKET;
    SXT_TRY(finding->open && !has_route ? is_handed_on(self, finding, &handed_on) : NULL);
    if (handed_on)
        return sxt_share_unknown(explainer, finding, SXT_NO_CAUSE_HANDED_ON, finding->latency);
    SXT_TRY(find_thread(self, finding, &thread));
    if (thread == SXT_NONE && !has_route)
        return sxt_share_unknown(explainer, finding, SXT_NO_CAUSE_NO_THREAD, finding->latency);
    finding->thread = sxt_graph_object(self->world->execution[host], thread);
    return follow_route(self, finding, thread);
}

struct sxt_error *sxt_retrace_path(struct sxt_explainer *explainer, const struct sxt_finding *finding,
                                   const struct sxt_segment_sink *sink)
{
    if (finding->basis != SXT_FROM_PATH && finding->basis != SXT_NO_CAUSE_MOSTLY_UNKNOWN &&
        finding->basis != SXT_NO_CAUSE_CLOCKS)
        return NULL;
    const struct sxt_world *world = explainer->result.world;
    SXT_AUTO(follower) struct follower self = {explainer, explainer->service->query->set, .world = world};
    SXT_TRY(sxt_pathfinder_create(world, &self.finder));
    struct sxt_finding copy = *finding;
    memset(&copy.shares, 0, sizeof(copy.shares));
    explainer->segments = sink;
    struct sxt_error *err =
        follow_route(&self, &copy, finding->thread ? sxt_world_number(world, finding->thread) : SXT_NONE);
    explainer->segments = NULL;
    free(copy.shares.items);
    return err;
}

static struct sxt_error *follow_ordinary(struct follower *self, struct sxt_baseline *baseline)
{
    size_t segments = 0;
    for (size_t i = 0; i < baseline->count; i++) {
        SXT_TRY(follow(self, &self->explainer->result.findings.items[baseline->first + i]));
        SXT_TRY(sxt_progress_add(self->explainer->service->query->monitor, 1));
        segments += self->path.count;
        if (segments > SAMPLE_SEGMENTS && i + 1 >= ENOUGH_SAMPLES)
            baseline->count = i + 1;
    }
    return NULL;
}

struct sxt_error *sxt_follow_paths(struct sxt_explainer *explainer)
{
    const struct sxt_query *query = explainer->service->query;
    struct sxt_explanation *result = &explainer->result;
    SXT_AUTO(follower) struct follower self = {explainer, query->set, .world = result->world};
    if (self.world)
        SXT_TRY(sxt_pathfinder_create(self.world, &self.finder));
    if (self.world && result->open_count && explainer->service->each_should_end)
        SXT_TRY(find_last_seen(&self));
    sxt_progress_start(query->monitor, "following paths", result->findings.count);
    for (size_t i = 0; i < result->slowest_count; i++) {
        if (i < result->listed || result->findings.items[i].slow)
            SXT_TRY(follow(&self, &result->findings.items[i]));
        SXT_TRY(sxt_progress_add(query->monitor, 1));
    }
    for (size_t i = 0; i < explainer->baselines.count; i++)
        SXT_TRY(follow_ordinary(&self, &explainer->baselines.items[i]));
    return NULL;
}
