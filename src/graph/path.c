// The path is found backwards. `front` is the time from which it is known, and only ever falls, so the
// segments tile the stretch whatever the graphs say and however the clocks disagree. Each wait that is being
// explained is a task on a stack of our own, with the wait's start as its bound.
#include "graph/path.h"

// Steps without progress before a loop is assumed. Only clocks that disagree can make one.
enum { MOST_IDLE_STEPS = 1 << 20 };
// Whatever held a request up shows in the first waits, however long the chain behind them.
enum { MOST_LINKS = 64 };
// A CPU may go idle just as a thread is being woken on it, but is then soon back.
#define PASSED_OVER_FOR (2 * SXT_MILLISECOND)
// One that was idle already may be slow to wake, above all in a virtual machine.
#define LONGEST_WAKING (100 * SXT_MILLISECOND)
// A thread that runs for longer between two waits has done more than to try again.
#define RETRY_WITHIN (2 * SXT_MILLISECOND)

struct task {
    uint32_t host, object; // In the host's execution graph.
    sxt_ns now;            // On that host's clock.
    sxt_ns bound;
    // What the segments say of who waits, and of the packet that is being followed.
    struct sxt_wait wait;
    const struct sxt_object *woken;
    const struct sxt_resource *connection;
    uint32_t receiving_host, sending_host;

    // On a route.
    const struct sxt_leg *leg;
    struct sxt_wait_link *link, *leg_link; // The innermost; and the one that the leg explains.
    unsigned links;
    bool is_routed; // The leg is already the explanation of this thread's waits for its sockets.
};

struct sxt_pathfinder {
    const struct sxt_world *world;
    struct sxt_world_reader reader;
    const struct sxt_guide *guide; // While it follows a route.
    struct sxt_route route;        // For the guide to fill.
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

struct sxt_error *sxt_pathfinder_create(const struct sxt_world *world, struct sxt_pathfinder **ret)
{
    SXT_AUTO(sxt_pathfinder) struct sxt_pathfinder *finder = SXT_TRY_ALLOC(calloc(1, sizeof(*finder)));
    finder->compared = SXT_TRY_ALLOC(calloc((size_t)world->host_count + 1, sizeof(bool)));
    finder->world = finder->reader.world = world;
    *ret = SXT_TAKE(finder);
    return NULL;
}

void sxt_pathfinder_destroy(struct sxt_pathfinder *finder)
{
    if (!finder)
        return;
    sxt_world_reader_deinit(&finder->reader);
    free(finder->route.legs.items);
    free(finder->compared);
    sxt_map_deinit(&finder->contradicted);
    free(finder->tasks.items);
    free(finder);
}

static sxt_ns common_time(const struct sxt_pathfinder *finder, uint32_t host, sxt_ns own_time)
{
    return sxt_transform_apply(finder->world->transforms[host], own_time);
}

static bool continues(const struct sxt_segment *a, const struct sxt_segment *b)
{
    return a->state == b->state && a->host == b->host && a->thread == b->thread &&
           sxt_same_resource(a->resource, b->resource) && a->cpu == b->cpu && a->holder == b->holder &&
           a->in_fault == b->in_fault && a->passed_over == b->passed_over && a->cpu_idle == b->cpu_idle &&
           a->still_waiting == b->still_waiting && a->clocks_disagree == b->clocks_disagree &&
           a->sending_host == b->sending_host && a->wait.waiter == b->wait.waiter &&
           a->wait.for_lock == b->wait.for_lock && sxt_same_resource(a->wait.resource, b->wait.resource) &&
           a->leg == b->leg && a->link == b->link;
}

// Takes the path back to `start`, or as far as the task's bound allows.
static struct sxt_error *extend(struct sxt_pathfinder *finder, const struct task *task, sxt_ns start,
                                struct sxt_segment segment)
{
    struct sxt_path *path = finder->path;
    segment.start = SXT_MAX(start, task->bound);
    segment.end = finder->front;
    segment.wait = task->wait;
    segment.leg = task->leg;
    segment.link = task->link;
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
    bool passed_over = false;
    for (sxt_ns now = task->now; now > wait->start && finder->front > task->bound;) {
        struct sxt_arrival held;
        SXT_TRY(sxt_world_look(&finder->reader, task->host, wait->about, now, &held));
        struct sxt_segment segment = segment_on(finder, task, SXT_PATH_PREEMPTED, SXT_NONE);
        bool known = held.own.to != SXT_NONE && held.own.start < now;
        segment.cpu = sxt_graph_object(graph, wait->about);
        if (known && held.own.kind == SXT_EDGE_RUNNING && held.own.about != task->object) {
            segment.holder = sxt_graph_object(graph, held.own.about);
            segment.cpu_idle = !segment.holder;
        }
        sxt_ns idle = sxt_ns_sub(SXT_MIN(held.own.end, wait->end), SXT_MAX(held.own.start, wait->start));
        passed_over |= finder->guide && segment.cpu_idle &&
                       idle >= (held.own.start >= wait->start ? PASSED_OVER_FOR : LONGEST_WAKING);
        segment.passed_over = passed_over;
        now = known ? SXT_MAX(held.own.start, wait->start) : wait->start;
        SXT_TRY(extend(finder, task, common_time(finder, task->host, now), segment));
    }
    return NULL;
}

// A thread that waits for a lock with a time limit waits again at once. All its tries are one wait, which
// whoever ends the last explains.
static struct sxt_error *include_retries(struct sxt_pathfinder *finder, const struct task *task,
                                         const struct sxt_resource *resource, sxt_ns *start)
{
    const struct sxt_graph *graph = finder->world->execution[task->host];
    for (sxt_ns now = *start; common_time(finder, task->host, *start) > task->bound;) {
        struct sxt_arrival before;
        SXT_TRY(sxt_world_look(&finder->reader, task->host, task->object, now, &before));
        const struct sxt_edge *edge = &before.own;
        if (edge->to == SXT_NONE || edge->start >= now || edge->kind == SXT_EDGE_UNKNOWN)
            break;
        now = edge->start;
        if (edge->kind == SXT_EDGE_RUNNING && edge->end - edge->start > RETRY_WITHIN)
            break;
        if (edge->kind <= SXT_EDGE_INTERRUPTED)
            continue;
        if (edge->kind != SXT_EDGE_TIMER ||
            !sxt_same_resource(sxt_graph_resource(graph, edge->label), resource))
            break;
        *start = now;
    }
    return NULL;
}

static struct sxt_error *add_link(struct sxt_pathfinder *finder, struct task *explanation,
                                  struct sxt_wait_link link)
{
    struct sxt_paged *links = &finder->path->links;
    if (explanation->links == MOST_LINKS)
        return NULL;
    link.outer = explanation->link;
    link.leg = explanation->leg;
    link.wait = explanation->wait;
    SXT_TRY(sxt_paged_push(links, &link));
    explanation->link = SXT_PAGED_AT(links, struct sxt_wait_link, links->count - 1);
    explanation->links++;
    return NULL;
}

// Has the legs explain what `task` was to.
static struct sxt_error *push_legs(struct sxt_pathfinder *finder, struct task task,
                                   const struct sxt_route *route)
{
    struct sxt_paged *kept = &finder->path->legs;
    sxt_ns bound = task.bound;
    task.leg_link = task.link;
    for (size_t i = route->legs.count; i-- > 0;) {
        SXT_TRY(sxt_paged_push(kept, &route->legs.items[i]));
        const struct sxt_leg *leg = task.leg = SXT_PAGED_AT(kept, struct sxt_leg, kept->count - 1);
        task.is_routed = leg->kind == SXT_LEG_WORK || leg->kind == SXT_LEG_READY;
        task.host = leg->host;
        task.object = leg->thread;
        task.now = sxt_transform_invert(finder->world->transforms[leg->host], leg->end);
        task.bound = i + 1 == route->legs.count ? bound : SXT_MAX(bound, leg->start);
        SXT_TRY(SXT_PUSH(&finder->tasks, task));
    }
    return NULL;
}

// Gives the task that is to explain the wait back to `start`, and moves this one, which may be gone then,
// past it.
static struct task skip_wait(struct sxt_pathfinder *finder, struct task *task, const struct sxt_edge *wait,
                             sxt_ns start)
{
    const struct sxt_graph *graph = finder->world->execution[task->host];
    struct task explanation = *task;
    explanation.woken = sxt_graph_object(graph, task->object);
    explanation.wait =
        (struct sxt_wait){explanation.woken, sxt_graph_resource(graph, wait->label), wait->about == wait->to};
    explanation.connection = NULL;
    explanation.is_routed = false;
    explanation.bound = SXT_MAX(task->bound, common_time(finder, task->host, start));
    task->now = start;
    finder->tasks.count -= explanation.bound == task->bound;
    return explanation;
}

static bool may_be_for_socket(const struct sxt_pathfinder *finder, const struct task *task,
                              const struct sxt_edge *wait)
{
    if ((wait->kind != SXT_EDGE_BLOCKED && wait->kind != SXT_EDGE_TIMER) || wait->about != SXT_NONE)
        return false;
    const struct sxt_resource *call = sxt_graph_resource(finder->world->execution[task->host], wait->label);
    return !call || call->kind == SXT_RESOURCE_NAMED;
}

// Leaves the route empty unless the guide knows the wait.
static struct sxt_error *route_wait(struct sxt_pathfinder *finder, struct task *task,
                                    const struct sxt_edge *wait)
{
    const struct sxt_object *thread = sxt_graph_object(finder->world->execution[task->host], task->object);
    struct sxt_span own = {wait->start, wait->end},
                    span = {SXT_MAX(task->bound, common_time(finder, task->host, wait->start)),
                            finder->front};
    SXT_TRY(finder->guide->route(finder->guide->context, thread, task->is_routed ? task->leg : NULL, own,
                                 span, &finder->route));
    if (!finder->route.legs.count)
        return NULL;
    struct task explanation = skip_wait(finder, task, wait, wait->start);
    SXT_TRY(add_link(finder, &explanation, (struct sxt_wait_link){.own = own}));
    explanation.wait = (struct sxt_wait){0};
    return push_legs(finder, explanation, &finder->route);
}

static struct sxt_error *follow_wait(struct sxt_pathfinder *finder, struct task *task,
                                     const struct sxt_arrival *arrival)
{
    const struct sxt_graph *graph = finder->world->execution[task->host];
    const struct sxt_edge *wait = &arrival->own;
    const struct sxt_resource *resource = sxt_graph_resource(graph, wait->label);
    const struct sxt_object *waker = sxt_graph_object(graph, arrival->cause.from);
    struct sxt_wait_link link = {
        .waker = waker->type == SXT_OBJECT_THREAD ? waker : NULL,
        .stopper = wait->about == wait->to ? NULL : sxt_graph_object(graph, wait->about),
        .how = sxt_graph_resource(graph, arrival->cause.label),
        .own = {wait->start, wait->end},
    };
    if (finder->guide && link.waker &&
        (sxt_resource_is(link.how, SXT_RESOURCE_SIGNAL) || sxt_resource_is(resource, SXT_RESOURCE_FUTEX)))
        SXT_TRY(include_retries(finder, task, resource, &link.own.begin));
    struct task explanation = skip_wait(finder, task, wait, link.own.begin);
    explanation.object = arrival->cause.from;
    explanation.now = arrival->cause.start;
    SXT_TRY(finder->guide ? add_link(finder, &explanation, link) : NULL);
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
    struct sxt_arrival arrival;
    SXT_TRY(sxt_world_look(&finder->reader, task->host, task->object, task->now, &arrival));
    const struct sxt_edge *edge = &arrival.own;
    if (edge->to == SXT_NONE && arrival.cause.to != SXT_NONE && arrival.cause.kind == SXT_EDGE_FORK) {
        task->object = arrival.cause.from;
        task->is_routed = false;
        return NULL;
    }
    if (edge->to == SXT_NONE || edge->start >= task->now)
        return give_up(finder, task);
    if (finder->guide && task->links < MOST_LINKS && may_be_for_socket(finder, task, edge)) {
        finder->route.legs.count = 0;
        SXT_TRY(route_wait(finder, task, edge));
        if (finder->route.legs.count)
            return NULL;
    }
    if (edge->kind == SXT_EDGE_BLOCKED && arrival.cause.to != SXT_NONE)
        return follow_wait(finder, task, &arrival);
    struct sxt_segment segment = segment_on(finder, task, states[edge->kind], edge->label);
    segment.in_fault = edge->kind == SXT_EDGE_DISK && edge->about == edge->to;
    segment.for_lock = edge->kind == SXT_EDGE_TIMER && edge->about == edge->to;
    if (sxt_resource_is(segment.resource, SXT_RESOURCE_STOP))
        segment.holder = sxt_graph_object(finder->world->execution[task->host], edge->about);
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
    struct sxt_edge_reader *reader = finder->reader.readers.items[world->host_count];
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
    struct sxt_arrival packet = {.cause.to = SXT_NONE};
    const struct sxt_leg *leg = task->leg;
    bool is_known = leg && leg->in_transit && task->link && task->link->outer == task->leg_link;
    bool is_earlier = common_time(finder, task->host, task->now) <= task->bound;
    bool is_sought = !leg || !(is_known || is_earlier);
    SXT_TRY(is_sought && world->open_packets ? world->open_packets(world->context) : NULL);
    if (is_sought && world->packets)
        SXT_TRY(sxt_world_look(
            &finder->reader, world->host_count,
            sxt_graph_find(world->packets, task->host, SXT_OBJECT_RECEIVER, receiver->id, task->now),
            task->now, &packet));
    bool seen = arrives_at(&packet.cause, task->now);
    const struct sxt_object *sender = seen && packet.cause.kind == SXT_EDGE_PACKET
                                          ? sxt_graph_object(world->packets, packet.cause.from)
                                          : NULL;
    task->connection = seen ? sxt_graph_resource(world->packets, packet.cause.label) : NULL;
    task->receiving_host = task->host;
    task->sending_host = sender ? sender->host : SXT_NONE;
    if (!sender && leg && task->link && task->link->outer == task->leg_link) {
        task->connection = leg->connection ? leg->connection : task->connection;
        task->sending_host = leg->sending_host;
    }
    if (!sender && !is_sought && is_earlier && task->sending_host == SXT_NONE)
        task->sending_host = task->host; // All that is left of the wait is this kernel's work on the packet.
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
    struct sxt_arrival send;
    SXT_TRY(sxt_world_look(&finder->reader, task->host, task->object, task->now, &send));
    if (!arrives_at(&send.cause, task->now))
        return give_up(finder, task);
    task->object = send.cause.from;
    task->now = send.cause.start;
    if (sxt_graph_object(finder->world->execution[task->host], task->object)->type == SXT_OBJECT_SENDER)
        return on_network(finder, task, common_time(finder, task->host, task->now));
    task->woken = NULL; // A packet that the kernel answers by itself wakes no one.
    return NULL;
}

// A leg in which no thread is followed.
static struct sxt_error *step_leg(struct sxt_pathfinder *finder, const struct task *task)
{
    const struct sxt_leg *leg = task->leg;
    const struct sxt_graph *graph = finder->world->execution[leg->host];
    bool travels = leg->kind == SXT_LEG_TRANSIT || leg->kind == SXT_LEG_RESENT;
    return extend(finder, task, task->bound,
                  (struct sxt_segment){.state = travels                      ? SXT_PATH_NETWORK
                                                : leg->kind == SXT_LEG_TIMER ? SXT_PATH_TIMER
                                                                             : SXT_PATH_UNKNOWN,
                                       .host = leg->host,
                                       .thread = graph ? sxt_graph_object(graph, leg->thread) : NULL,
                                       .resource = leg->kind == SXT_LEG_TIMER ? NULL : leg->connection,
                                       .sending_host = travels ? leg->sending_host : SXT_NONE});
}

static struct sxt_error *step(struct sxt_pathfinder *finder, struct task *task)
{
    if (task->leg && (task->leg->kind >= SXT_LEG_TRANSIT || task->object == SXT_NONE))
        return step_leg(finder, task);
    const struct sxt_object *object = sxt_graph_object(finder->world->execution[task->host], task->object);
    if (object->type == SXT_OBJECT_THREAD)
        return step_thread(finder, task, object);
    return object->type == SXT_OBJECT_RECEIVER ? step_receiver(finder, task, object)
                                               : step_sender(finder, task);
}

static void start_path(struct sxt_pathfinder *finder, const struct sxt_guide *guide, sxt_ns end,
                       struct sxt_path *path)
{
    if (!path->backwards.pager) {
        path->backwards = SXT_PAGED(&path->pager, struct sxt_segment);
        path->legs = SXT_PAGED(&path->pager, struct sxt_leg);
        path->links = SXT_PAGED(&path->pager, struct sxt_wait_link);
    }
    path->count = path->legs.count = path->links.count = finder->tasks.count = 0;
    finder->guide = guide;
    finder->path = path;
    finder->front = end;
}

static struct sxt_error *do_tasks(struct sxt_pathfinder *finder)
{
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

struct sxt_error *sxt_find_path(struct sxt_pathfinder *finder, uint32_t host, uint32_t thread, sxt_ns start,
                                sxt_ns end, struct sxt_path *path)
{
    start_path(finder, NULL, end, path);
    struct task whole = {.host = host,
                         .object = thread,
                         .now = sxt_transform_invert(finder->world->transforms[host], end),
                         .bound = start};
    SXT_TRY(SXT_PUSH(&finder->tasks, whole));
    return do_tasks(finder);
}

struct sxt_error *sxt_follow_route(struct sxt_pathfinder *finder, const struct sxt_route *route,
                                   const struct sxt_guide *guide, struct sxt_span span, struct sxt_path *path)
{
    start_path(finder, guide, span.end, path);
    SXT_TRY(push_legs(finder, (struct task){.bound = span.begin}, route));
    return do_tasks(finder);
}

void sxt_path_deinit(struct sxt_path *path)
{
    sxt_paged_deinit(&path->backwards);
    sxt_paged_deinit(&path->legs);
    sxt_paged_deinit(&path->links);
    sxt_pager_deinit(&path->pager);
    path->count = 0;
}
