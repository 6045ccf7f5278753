// The path is found backwards. `front` is the time from which it is known, and only ever falls, so the
// segments tile the stretch whatever the graphs say and however the clocks disagree. Each wait that is being
// explained is a task on a stack of our own, with the wait's start as its bound.
#include "graph/path.h"

// Steps without progress before a loop is assumed. Only clocks that disagree can make one.
enum { MOST_IDLE_STEPS = 1 << 20 };

struct task {
    uint32_t host, object; // In the host's execution graph.
    sxt_ns now;            // On that host's clock.
    sxt_ns bound;
    // What the segments say of who waits, and of the packet that is being followed.
    struct sxt_wait wait;
    const struct sxt_object *woken;
    const struct sxt_resource *connection;
    uint32_t receiving_host, sending_host;
};

struct sxt_pathfinder {
    const struct sxt_world *world;
    struct sxt_edge_reader **readers; // By host, each made on first use; then that of the packets.
    SXT_ARRAY(struct task) tasks;
    bool *compared;              // By host: the packets that it received have been held against the clocks.
    struct sxt_map contradicted; // Pairs of hosts.
    struct sxt_path *path;
    sxt_ns front;
};

const char *sxt_path_state_name(enum sxt_path_state state)
{
    static const char *const names[] = {"running", "preempted", "interrupted", "timer",
                                        "disk",    "network",   "input",       "unknown"};
    return names[state];
}

const char *sxt_segment_label(const struct sxt_segment *segment)
{
    return segment->clocks_disagree ? "the hosts' clocks contradict their packets"
                                    : sxt_resource_name(segment->resource);
}

const char *sxt_world_name(const struct sxt_world *world, const struct sxt_object *object)
{
    return object ? sxt_graph_label(world->execution[object->host], object->name) : NULL;
}

struct sxt_error *sxt_pathfinder_create(const struct sxt_world *world, struct sxt_pathfinder **ret)
{
    SXT_AUTO(sxt_pathfinder) struct sxt_pathfinder *finder = SXT_TRY_ALLOC(calloc(1, sizeof(*finder)));
    finder->readers = SXT_TRY_ALLOC(calloc((size_t)world->host_count + 1, sizeof(void *)));
    finder->compared = SXT_TRY_ALLOC(calloc((size_t)world->host_count + 1, sizeof(bool)));
    finder->world = world;
    *ret = SXT_TAKE(finder);
    return NULL;
}

void sxt_pathfinder_destroy(struct sxt_pathfinder *finder)
{
    if (!finder)
        return;
    for (size_t i = 0; finder->world && i <= finder->world->host_count; i++)
        sxt_edge_reader_destroy(finder->readers[i]);
    free(finder->readers);
    free(finder->compared);
    sxt_map_deinit(&finder->contradicted);
    free(finder->tasks.items);
    free(finder);
}

// The edges that arrive at the first vertex at or after a time. One that is absent has no `to`.
struct arrival {
    struct sxt_edge own, cause;
};

// A `host` of the world's count stands for the graph of packets.
static struct sxt_error *look(struct sxt_pathfinder *finder, uint32_t host, uint32_t object, sxt_ns time,
                              struct arrival *ret)
{
    const struct sxt_world *world = finder->world;
    if (!finder->readers[host])
        SXT_TRY(sxt_edge_reader_create(host < world->host_count ? world->execution[host] : world->packets,
                                       &finder->readers[host]));
    const struct sxt_edge *edge;
    SXT_TRY(sxt_edge_seek(finder->readers[host], object, time, &edge));
    *ret = (struct arrival){.own.to = SXT_NONE, .cause.to = SXT_NONE};
    for (sxt_ns vertex = edge ? edge->end : 0; edge && edge->end == vertex;) {
        struct sxt_edge *place = edge->kind <= SXT_EDGE_BLOCKED ? &ret->own : &ret->cause;
        if (place->to == SXT_NONE)
            *place = *edge;
        if (edge->kind != SXT_EDGE_BLOCKED) // Only the end of a wait has more to it, which comes next.
            break;
        SXT_TRY(sxt_edge_next(finder->readers[host], &edge));
    }
    return NULL;
}

struct sxt_error *sxt_find_cpu_holder(struct sxt_pathfinder *finder, uint32_t host, int64_t cpu,
                                      sxt_ns own_time, uint32_t *ret)
{
    uint32_t object = sxt_graph_find(finder->world->execution[host], host, SXT_OBJECT_CPU, cpu, own_time);
    struct arrival held;
    SXT_TRY(look(finder, host, object, own_time, &held));
    *ret = held.own.kind == SXT_EDGE_RUNNING && held.own.start < own_time ? held.own.about : SXT_NONE;
    return NULL;
}

static sxt_ns common_time(const struct sxt_pathfinder *finder, uint32_t host, sxt_ns own_time)
{
    return sxt_transform_apply(finder->world->transforms[host], own_time);
}

static bool same_resource(const struct sxt_resource *a, const struct sxt_resource *b)
{
    return a == b || (a && b && strcmp(a->name, b->name) == 0);
}

static bool continues(const struct sxt_segment *a, const struct sxt_segment *b)
{
    return a->state == b->state && a->host == b->host && a->thread == b->thread &&
           same_resource(a->resource, b->resource) && a->cpu == b->cpu && a->holder == b->holder &&
           a->cpu_idle == b->cpu_idle && a->still_waiting == b->still_waiting &&
           a->clocks_disagree == b->clocks_disagree && a->sending_host == b->sending_host &&
           a->wait.waiter == b->wait.waiter && a->wait.for_lock == b->wait.for_lock &&
           same_resource(a->wait.resource, b->wait.resource);
}

// Takes the path back to `start`, or as far as the task's bound allows.
static struct sxt_error *extend(struct sxt_pathfinder *finder, const struct task *task, sxt_ns start,
                                struct sxt_segment segment)
{
    struct sxt_path *path = finder->path;
    segment.start = SXT_MAX(start, task->bound);
    segment.end = finder->front;
    segment.wait = task->wait;
    if (segment.start >= segment.end)
        return NULL;
    finder->front = segment.start;
    if (path->count && continues(&segment, sxt_path_at(path, 0))) {
        sxt_path_at(path, 0)->start = segment.start;
        return NULL;
    }
    SXT_TRY(sxt_paged_extend(&path->backwards, path->count + 1));
    path->count++;
    *sxt_path_at(path, 0) = segment;
    return NULL;
}

static struct sxt_segment segment_on(const struct sxt_pathfinder *finder, const struct task *task,
                                     enum sxt_path_state state, uint32_t label)
{
    const struct sxt_graph *graph = finder->world->execution[task->host];
    const struct sxt_object *object = sxt_graph_object(graph, task->object);
    return (struct sxt_segment){.state = state,
                                .host = task->host,
                                .thread = object->type == SXT_OBJECT_THREAD ? object : NULL,
                                .resource = sxt_graph_resource(graph, label),
                                .sending_host = SXT_NONE};
}

static struct sxt_error *give_up(struct sxt_pathfinder *finder, const struct task *task)
{
    return extend(finder, task, task->bound, segment_on(finder, task, SXT_PATH_UNKNOWN, SXT_NONE));
}

// A segment for each thread that held the CPU in turn.
static struct sxt_error *follow_cpu(struct sxt_pathfinder *finder, const struct task *task,
                                    const struct sxt_edge *wait)
{
    const struct sxt_graph *graph = finder->world->execution[task->host];
    for (sxt_ns now = task->now; now > wait->start && finder->front > task->bound;) {
        struct arrival held;
        SXT_TRY(look(finder, task->host, wait->about, now, &held));
        struct sxt_segment segment = segment_on(finder, task, SXT_PATH_PREEMPTED, SXT_NONE);
        bool known = held.own.to != SXT_NONE && held.own.start < now;
        segment.cpu = sxt_graph_object(graph, wait->about);
        if (known && held.own.kind == SXT_EDGE_RUNNING && held.own.about != task->object) {
            segment.holder = sxt_graph_object(graph, held.own.about);
            segment.cpu_idle = !segment.holder;
        }
        now = known ? SXT_MAX(held.own.start, wait->start) : wait->start;
        SXT_TRY(extend(finder, task, common_time(finder, task->host, now), segment));
    }
    return NULL;
}

static struct sxt_error *follow_wait(struct sxt_pathfinder *finder, struct task *task,
                                     const struct arrival *arrival)
{
    const struct sxt_graph *graph = finder->world->execution[task->host];
    const struct sxt_object *thread = sxt_graph_object(graph, task->object);
    struct task explanation = {
        .host = task->host,
        .object = arrival->cause.from,
        .now = arrival->cause.start,
        .bound = SXT_MAX(task->bound, common_time(finder, task->host, arrival->own.start)),
        .wait = {thread, sxt_graph_resource(graph, arrival->own.label), arrival->own.about != SXT_NONE},
        .woken = thread,
    };
    task->now = arrival->own.start;
    finder->tasks.count -= explanation.bound == task->bound; // Then the task has nothing left to do.
    return SXT_PUSH(&finder->tasks, explanation);
}

static struct sxt_error *step_thread(struct sxt_pathfinder *finder, struct task *task,
                                     const struct sxt_object *thread)
{
    static const enum sxt_path_state states[] = {
        [SXT_EDGE_UNKNOWN] = SXT_PATH_UNKNOWN,
        [SXT_EDGE_RUNNING] = SXT_PATH_RUNNING,
        [SXT_EDGE_INTERRUPTED] = SXT_PATH_INTERRUPTED,
        [SXT_EDGE_TIMER] = SXT_PATH_TIMER,
        [SXT_EDGE_DISK] = SXT_PATH_DISK,
        [SXT_EDGE_INPUT] = SXT_PATH_INPUT,
        [SXT_EDGE_BLOCKED] = SXT_PATH_UNKNOWN,
    };
    // The path may end in the middle of a wait, long before the wake-up that led here.
    if (common_time(finder, task->host, task->now) > finder->front)
        task->now = sxt_transform_invert(finder->world->transforms[task->host], finder->front);
    if (task->now > thread->span.end) {
        task->now = thread->span.end;
        return extend(finder, task, common_time(finder, task->host, task->now),
                      segment_on(finder, task, SXT_PATH_UNKNOWN, SXT_NONE));
    }
    struct arrival arrival;
    SXT_TRY(look(finder, task->host, task->object, task->now, &arrival));
    const struct sxt_edge *edge = &arrival.own;
    if (edge->to == SXT_NONE && arrival.cause.to != SXT_NONE && arrival.cause.kind == SXT_EDGE_FORK) {
        task->object = arrival.cause.from;
        return NULL;
    }
    if (edge->to == SXT_NONE || edge->start >= task->now)
        return give_up(finder, task);
    if (edge->kind == SXT_EDGE_BLOCKED && arrival.cause.to != SXT_NONE)
        return follow_wait(finder, task, &arrival);
    struct sxt_segment segment = segment_on(finder, task, states[edge->kind], edge->label);
    segment.still_waiting = edge->kind == SXT_EDGE_BLOCKED && edge->end == thread->span.end;
    SXT_TRY(edge->kind == SXT_EDGE_PREEMPTED
                ? follow_cpu(finder, task, edge)
                : extend(finder, task, common_time(finder, task->host, edge->start), segment));
    task->now = edge->start;
    return NULL;
}

static struct sxt_error *on_network(struct sxt_pathfinder *finder, const struct task *task, sxt_ns start)
{
    return extend(finder, task, start,
                  (struct sxt_segment){.state = SXT_PATH_NETWORK,
                                       .host = task->receiving_host,
                                       .thread = task->woken,
                                       .resource = task->connection,
                                       .sending_host = task->sending_host});
}

static bool arrives_at(const struct sxt_edge *edge, sxt_ns time)
{
    return edge->to != SXT_NONE && edge->end == time;
}

static uint64_t pair_of_hosts(uint32_t a, uint32_t b)
{
    return (uint64_t)SXT_MIN(a, b) << 32 | SXT_MAX(a, b);
}

static struct sxt_error *compare_arrivals(struct sxt_pathfinder *finder, uint32_t host, uint32_t receiver)
{
    const struct sxt_world *world = finder->world;
    struct sxt_edge_reader *reader = finder->readers[world->host_count];
    const struct sxt_edge *edge;
    SXT_TRY(sxt_edge_seek(reader, receiver, SXT_NS_MIN, &edge));
    while (edge) {
        uint32_t from =
            edge->kind == SXT_EDGE_PACKET ? sxt_graph_object(world->packets, edge->from)->host : host;
        if (from != host && common_time(finder, host, edge->end) < common_time(finder, from, edge->start))
            SXT_TRY(sxt_map_put(&finder->contradicted, pair_of_hosts(from, host), 0));
        SXT_TRY(sxt_edge_next(reader, &edge));
    }
    return NULL;
}

// A wrong clock makes packets early in one direction only, and late in the other, so both have to be seen.
static struct sxt_error *clocks_disagree(struct sxt_pathfinder *finder, uint32_t a, uint32_t b, bool *ret)
{
    const struct sxt_world *world = finder->world;
    *ret = false;
    if (world->clocks[a] == world->clocks[b])
        return NULL;
    for (uint32_t i = 0;
         !(finder->compared[a] && finder->compared[b]) && i < sxt_graph_object_count(world->packets); i++) {
        const struct sxt_object *object = sxt_graph_object(world->packets, i);
        if (object->type == SXT_OBJECT_RECEIVER && (object->host == a || object->host == b) &&
            !finder->compared[object->host])
            SXT_TRY(compare_arrivals(finder, object->host, i));
    }
    finder->compared[a] = finder->compared[b] = true;
    *ret = sxt_map_get(&finder->contradicted, pair_of_hosts(a, b)) != SXT_NONE;
    return NULL;
}

static struct sxt_error *stop_at_clocks(struct sxt_pathfinder *finder, const struct task *task)
{
    return extend(finder, task, task->bound,
                  (struct sxt_segment){.state = SXT_PATH_UNKNOWN,
                                       .host = task->receiving_host,
                                       .thread = task->woken,
                                       .clocks_disagree = true,
                                       .sending_host = task->sending_host});
}

// From a packet's reception back to its send. With no send to go to, the rest of the wait is the network's.
static struct sxt_error *step_receiver(struct sxt_pathfinder *finder, struct task *task,
                                       const struct sxt_object *receiver)
{
    const struct sxt_world *world = finder->world;
    struct arrival packet = {.cause.to = SXT_NONE};
    if (world->packets)
        SXT_TRY(look(finder, world->host_count,
                     sxt_graph_find(world->packets, task->host, SXT_OBJECT_RECEIVER, receiver->id, task->now),
                     task->now, &packet));
    bool seen = arrives_at(&packet.cause, task->now);
    const struct sxt_object *sender = seen && packet.cause.kind == SXT_EDGE_PACKET
                                          ? sxt_graph_object(world->packets, packet.cause.from)
                                          : NULL;
    task->connection = seen ? sxt_graph_resource(world->packets, packet.cause.label) : NULL;
    task->receiving_host = task->host;
    task->sending_host = sender ? sender->host : SXT_NONE;
    if (!sender)
        return on_network(finder, task, task->bound);
    bool disagree;
    SXT_TRY(clocks_disagree(finder, task->host, sender->host, &disagree));
    if (disagree)
        return stop_at_clocks(finder, task);
    SXT_TRY(on_network(finder, task, common_time(finder, sender->host, packet.cause.start)));
    const struct sxt_graph *graph = world->execution[sender->host];
    uint32_t object =
        graph ? sxt_graph_find(graph, sender->host, SXT_OBJECT_SENDER, sender->id, packet.cause.start)
              : SXT_NONE;
    if (object == SXT_NONE)
        return give_up(finder, task);
    task->host = sender->host;
    task->object = object;
    task->now = packet.cause.start;
    return NULL;
}

static struct sxt_error *step_sender(struct sxt_pathfinder *finder, struct task *task)
{
    struct arrival send;
    SXT_TRY(look(finder, task->host, task->object, task->now, &send));
    if (!arrives_at(&send.cause, task->now))
        return give_up(finder, task);
    task->object = send.cause.from;
    task->now = send.cause.start;
    if (sxt_graph_object(finder->world->execution[task->host], task->object)->type == SXT_OBJECT_SENDER)
        return on_network(finder, task, common_time(finder, task->host, task->now));
    task->woken = NULL; // A packet that the kernel answers by itself wakes no one.
    return NULL;
}

static struct sxt_error *step(struct sxt_pathfinder *finder, struct task *task)
{
    const struct sxt_object *object = sxt_graph_object(finder->world->execution[task->host], task->object);
    if (object->type == SXT_OBJECT_THREAD)
        return step_thread(finder, task, object);
    return object->type == SXT_OBJECT_RECEIVER ? step_receiver(finder, task, object)
                                               : step_sender(finder, task);
}

struct sxt_error *sxt_find_path(struct sxt_pathfinder *finder, uint32_t host, uint32_t thread, sxt_ns start,
                                sxt_ns end, struct sxt_path *path)
{
    path->count = finder->tasks.count = 0;
    if (!path->backwards.pager)
        path->backwards = SXT_PAGED(&path->pager, struct sxt_segment);
    finder->path = path;
    finder->front = end;
    struct task whole = {.host = host,
                         .object = thread,
                         .now = sxt_transform_invert(finder->world->transforms[host], end),
                         .bound = start};
    SXT_TRY(SXT_PUSH(&finder->tasks, whole));
    for (size_t idle_steps = 0; finder->tasks.count;) {
        struct task *task = &finder->tasks.items[finder->tasks.count - 1];
        sxt_ns before = finder->front;
        if (before <= task->bound) {
            finder->tasks.count--;
            continue;
        }
        SXT_TRY(idle_steps < MOST_IDLE_STEPS ? step(finder, task) : give_up(finder, task));
        idle_steps = finder->front < before ? 0 : idle_steps + 1;
    }
    return NULL;
}

void sxt_path_deinit(struct sxt_path *path)
{
    sxt_paged_deinit(&path->backwards);
    sxt_pager_deinit(&path->pager);
    path->count = 0;
}

static uint32_t label_for(struct sxt_graph_writer *writer, const char *text)
{
    return text ? sxt_graph_intern(writer, sxt_str(text)) : SXT_NONE;
}

static uint32_t copy_object(const struct sxt_world *world, const struct sxt_object *object,
                            struct sxt_graph_writer *writer)
{
    uint32_t copy = object ? sxt_graph_object_for(writer, object->host, object->type, object->id) : SXT_NONE;
    sxt_graph_name(writer, copy, label_for(writer, sxt_world_name(world, object)));
    return copy;
}

void sxt_path_write(const struct sxt_world *world, const struct sxt_path *path,
                    struct sxt_graph_writer *writer)
{
    static const enum sxt_edge_kind kinds[] = {SXT_EDGE_RUNNING, SXT_EDGE_PREEMPTED, SXT_EDGE_INTERRUPTED,
                                               SXT_EDGE_TIMER,   SXT_EDGE_DISK,      SXT_EDGE_PACKET,
                                               SXT_EDGE_INPUT,   SXT_EDGE_UNKNOWN};
    uint32_t previous = SXT_NONE;
    sxt_ns left_at = 0;
    for (size_t i = 0; i < path->count; i++) {
        const struct sxt_segment *segment = sxt_path_at(path, i);
        bool on_thread = segment->thread && segment->state != SXT_PATH_NETWORK;
        uint32_t object = on_thread ? copy_object(world, segment->thread, writer)
                                    : sxt_graph_object_for(writer, segment->host, SXT_OBJECT_NETWORK, 0);
        sxt_ns start = sxt_transform_invert(world->transforms[segment->host], segment->start);
        if (previous != object)
            sxt_graph_add(writer, (struct sxt_edge){left_at, start, previous, object, SXT_NONE, SXT_NONE,
                                                    SXT_EDGE_WAKE});
        left_at = sxt_transform_invert(world->transforms[segment->host], segment->end);
        uint32_t cpu = copy_object(world, segment->cpu, writer);
        sxt_graph_add(writer, (struct sxt_edge){start, left_at, object, object, cpu,
                                                label_for(writer, sxt_segment_label(segment)),
                                                kinds[segment->state]});
        previous = object;
    }
}
