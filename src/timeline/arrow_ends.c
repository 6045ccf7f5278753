#include "timeline/arrow_ends.h"

#include "index/question_graph.h"

enum { MAX_AT_ONE_TIME = 16, MAX_DEFERRALS = 4, FEW_CPUS = 4, MAX_STEPS_BACK = 256 };

#define KIND(name) (1U << SXT_EDGE_##name)

struct sxt_host_cpus {
    SXT_ARRAY(uint32_t) objects;
};

void sxt_edge_lookup_deinit(struct sxt_edge_lookup *lookup)
{
    for (size_t i = 0; i < lookup->readers.count; i++)
        sxt_edge_reader_destroy(lookup->readers.items[i]);
    free(lookup->readers.items);
    for (size_t i = 0; lookup->cpus && i < lookup->timeline->set->host_count; i++)
        free(lookup->cpus[i].objects.items);
    free(lookup->cpus);
}

static const struct sxt_world *world_of(const struct sxt_edge_lookup *lookup)
{
    return sxt_graphs_world(lookup->timeline->graphs);
}

// The first edge of these kinds among the few that arrive at `time`, or with `or_later` from then on. If
// there is none, `ret->to` is SXT_NONE. `place` is a host, or their count for the packets.
static struct sxt_error *find_edge(struct sxt_edge_lookup *lookup, uint32_t place, uint32_t object,
                                   sxt_ns time, bool or_later, unsigned kinds, struct sxt_edge *ret)
{
    const struct sxt_world *world = world_of(lookup);
    const struct sxt_graph *graph = place < world->host_count ? world->execution[place] : world->packets;
    *ret = (struct sxt_edge){.from = SXT_NONE, .to = SXT_NONE, .about = SXT_NONE};
    if (!graph || object == SXT_NONE)
        return NULL;
    SXT_TRY(SXT_REACH(&lookup->readers, place));
    struct sxt_edge_reader **reader = &lookup->readers.items[place];
    SXT_TRY(*reader ? NULL : sxt_edge_reader_create(graph, reader));
    const struct sxt_edge *edge;
    SXT_TRY(sxt_edge_seek(*reader, object, time, &edge));
    for (int i = 0; edge && (or_later || edge->end == time) && i < MAX_AT_ONE_TIME; i++) {
        if (kinds & 1U << edge->kind) {
            *ret = *edge;
            break;
        }
        SXT_TRY(sxt_edge_next(*reader, &edge));
    }
    return NULL;
}

static struct sxt_row row_of(const struct sxt_object *object)
{
    if (object->type == SXT_OBJECT_NETWORK)
        return (struct sxt_row){SXT_ROW_NETWORK, object->host, 0};
    return (struct sxt_row){object->type == SXT_OBJECT_THREAD ? SXT_ROW_THREAD : SXT_ROW_CPU, object->host,
                            object->id};
}

static void take_edge(const struct sxt_edge_lookup *lookup, const struct sxt_graph *graph,
                      const struct sxt_edge *edge, struct sxt_arrow *arrow)
{
    const struct sxt_host *hosts = lookup->timeline->set->hosts;
    arrow->from = row_of(sxt_graph_object(graph, edge->from));
    arrow->start = sxt_host_time(&hosts[arrow->from.host], edge->start);
    arrow->end = sxt_host_time(&hosts[arrow->to.host], edge->end);
    arrow->label = edge->kind == SXT_EDGE_FORK ? "fork" : sxt_graph_label(graph, edge->label);
}

static struct sxt_error *list_cpus(struct sxt_edge_lookup *lookup, uint32_t host)
{
    const struct sxt_graph *graph = world_of(lookup)->execution[host];
    if (!lookup->cpus)
        lookup->cpus = SXT_TRY_ALLOC(calloc(lookup->timeline->set->host_count, sizeof(*lookup->cpus)));
    if (!graph || lookup->cpus[host].objects.count)
        return NULL;
    // Whichever is shorter: all objects, or all numbers that a CPU can have.
    bool few = sxt_graph_object_count(graph) < SXT_MAX_CPUS;
    for (uint32_t i = 0; i < SXT_MIN(sxt_graph_object_count(graph), (uint32_t)SXT_MAX_CPUS); i++) {
        uint32_t object = few ? i : sxt_graph_find(graph, host, SXT_OBJECT_CPU, i, 0);
        if (object != SXT_NONE && sxt_graph_object(graph, object)->type == SXT_OBJECT_CPU)
            SXT_TRY(SXT_PUSH(&lookup->cpus[host].objects, object));
    }
    return NULL;
}

// The CPU that the thread last waited for, if that was lately; or SXT_NONE.
static struct sxt_error *guess_cpu(struct sxt_edge_lookup *lookup, struct sxt_row thread, sxt_ns time,
                                   uint32_t *ret)
{
    const struct sxt_graph *graph = world_of(lookup)->execution[thread.host];
    struct sxt_edge edge = {.start = time,
                            .to = sxt_graph_find(graph, thread.host, SXT_OBJECT_THREAD, thread.number, time)};
    for (int i = 0; i < MAX_STEPS_BACK && edge.to != SXT_NONE && edge.kind != SXT_EDGE_PREEMPTED; i++)
        SXT_TRY(find_edge(lookup, thread.host, edge.to, edge.start, true,
                          KIND(RUNNING) | KIND(INTERRUPTED) | KIND(PREEMPTED), &edge));
    *ret = edge.kind == SXT_EDGE_PREEMPTED ? edge.about : SXT_NONE;
    return NULL;
}

// Turns a thread's row into that of the CPU that it held at a time of its host's own, or else into kind 0.
static struct sxt_error *move_to_cpu(struct sxt_edge_lookup *lookup, sxt_ns time, struct sxt_row *row)
{
    const struct sxt_graph *graph = world_of(lookup)->execution[row->host];
    SXT_TRY(list_cpus(lookup, row->host));
    const struct sxt_host_cpus *cpus = &lookup->cpus[row->host];
    uint32_t guess = SXT_NONE;
    SXT_TRY(cpus->objects.count > FEW_CPUS ? guess_cpu(lookup, *row, time, &guess) : NULL);
    for (size_t i = 0; i <= cpus->objects.count; i++) {
        struct sxt_edge held;
        SXT_TRY(find_edge(lookup, row->host, i ? cpus->objects.items[i - 1] : guess, time, true,
                          KIND(RUNNING), &held));
        const struct sxt_object *holder = held.to == SXT_NONE ? NULL : sxt_graph_object(graph, held.about);
        if (holder && holder->id == row->number && held.start <= time) {
            *row = row_of(sxt_graph_object(graph, held.to));
            return NULL;
        }
    }
    *row = (struct sxt_row){0};
    return NULL;
}

struct sxt_error *sxt_follow_wakeup(struct sxt_edge_lookup *lookup, const struct sxt_graph *graph,
                                    const struct sxt_edge *edge, struct sxt_arrow *arrow)
{
    if ((edge->kind == SXT_EDGE_WAKE || edge->kind == SXT_EDGE_FORK) &&
        sxt_graph_object(graph, edge->from)->type == SXT_OBJECT_THREAD)
        take_edge(lookup, graph, edge, arrow);
    return NULL;
}

// From the waker's CPU to where the thread then began to run.
struct sxt_error *sxt_follow_wakeup_of_cpu(struct sxt_edge_lookup *lookup, const struct sxt_graph *graph,
                                           const struct sxt_edge *edge, struct sxt_arrow *arrow)
{
    uint32_t host = arrow->to.host;
    struct sxt_edge wait = {.start = edge->start, .to = edge->about}, wake = {.to = SXT_NONE};
    // It may have waited for one CPU and then for another.
    for (int i = 0; i < MAX_DEFERRALS && wait.to != SXT_NONE && wake.to == SXT_NONE; i++) {
        SXT_TRY(find_edge(lookup, host, wait.to, wait.start, false, KIND(PREEMPTED), &wait));
        SXT_TRY(find_edge(lookup, host, wait.to, wait.start, false, KIND(WAKE) | KIND(FORK), &wake));
    }
    SXT_TRY(wake.to == SXT_NONE ? NULL : sxt_follow_wakeup(lookup, graph, &wake, arrow));
    if (!arrow->from.kind)
        return NULL;
    arrow->end = sxt_host_time(&lookup->timeline->set->hosts[host], edge->start);
    return move_to_cpu(lookup, wake.start, &arrow->from);
}

// Turns a sender's row into that of the thread that sent, where there is one.
static struct sxt_error *move_to_thread(struct sxt_edge_lookup *lookup, sxt_ns time, struct sxt_row *row)
{
    const struct sxt_graph *graph = world_of(lookup)->execution[row->host];
    struct sxt_edge send = {.start = time};
    send.from = graph ? sxt_graph_find(graph, row->host, SXT_OBJECT_SENDER, row->number, time) : SXT_NONE;
    for (int i = 0; i < MAX_DEFERRALS && send.from != SXT_NONE; i++) {
        SXT_TRY(find_edge(lookup, row->host, send.from, send.start, false, KIND(SEND), &send));
        const struct sxt_object *origin = sxt_graph_object(graph, send.from);
        if (origin && origin->type == SXT_OBJECT_THREAD)
            *row = row_of(origin);
        if (!origin || origin->type != SXT_OBJECT_SENDER)
            break;
    }
    return NULL;
}

#define ARRIVALS (KIND(PACKET) | KIND(NEVER_SEEN_SENT) | KIND(NEVER_RECEIVED))

struct sxt_error *sxt_follow_packet(struct sxt_edge_lookup *lookup, const struct sxt_graph *graph,
                                    const struct sxt_edge *edge, struct sxt_arrow *arrow)
{
    if (ARRIVALS & 1U << edge->kind)
        take_edge(lookup, graph, edge, arrow);
    return NULL;
}

struct sxt_error *sxt_follow_waking_packet(struct sxt_edge_lookup *lookup, const struct sxt_graph *graph,
                                           const struct sxt_edge *edge, struct sxt_arrow *arrow)
{
    const struct sxt_world *world = world_of(lookup);
    const struct sxt_object *waker = sxt_graph_object(graph, edge->from);
    if (edge->kind != SXT_EDGE_WAKE || waker->type != SXT_OBJECT_RECEIVER || !world->packets)
        return NULL;
    uint32_t receiver =
        sxt_graph_find(world->packets, waker->host, SXT_OBJECT_RECEIVER, waker->id, edge->start);
    struct sxt_edge packet;
    SXT_TRY(find_edge(lookup, world->host_count, receiver, edge->start, false, ARRIVALS, &packet));
    if (packet.to == SXT_NONE)
        return NULL;
    take_edge(lookup, world->packets, &packet, arrow);
    return packet.kind == SXT_EDGE_PACKET ? move_to_thread(lookup, packet.start, &arrow->from) : NULL;
}

struct sxt_error *sxt_follow_message(struct sxt_edge_lookup *lookup, const struct sxt_graph *graph,
                                     const struct sxt_edge *edge, struct sxt_arrow *arrow)
{
    if (sxt_graph_object(graph, edge->from)->id == SXT_NO_TID)
        return NULL;
    take_edge(lookup, graph, edge, arrow);
    if (arrow->to.kind == SXT_ROW_THREAD)
        return NULL;
    arrow->to = row_of(sxt_graph_object(graph, edge->to));
    SXT_TRY(move_to_cpu(lookup, edge->end, &arrow->to));
    return move_to_cpu(lookup, edge->start, &arrow->from);
}
