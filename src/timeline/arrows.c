#include "timeline/arrows.h"

#include "timeline/message_graphs.h"

enum {
    MAX_ARROWS = 4000,
    PIXELS_PER_ARROW = 4,
    SAMPLE_SHARE = 4,     // A sample is this much thinner than the most that a row may have.
    EDGES_PER_ARROW = 32, // Most of a thread's edges are its own states.
    EDGES_PAST_THE_END = 32,
    MAX_THREADS_OF_CPUS = 200,
};

// An object whose edges may make arrows to a row.
struct target {
    const struct sxt_graph *graph;
    uint32_t object;
    struct sxt_row row;
    sxt_follow_fn *follow;
};

struct arrow_search {
    struct sxt_edge_lookup lookup;
    struct sxt_viewport viewport;
    SXT_ARRAY(struct target) targets;
    struct sxt_arrows *found;
    struct sxt_edge_reader *reader; // For `graph`.
    const struct sxt_graph *graph;
};

static void arrow_search_cleanup(struct arrow_search *search)
{
    sxt_edge_lookup_deinit(&search->lookup);
    sxt_edge_reader_destroy(search->reader);
    free(search->targets.items);
}

static sxt_ns own_time(const struct arrow_search *search, uint32_t host, sxt_ns time)
{
    return sxt_host_own_time(&search->lookup.timeline->set->hosts[host], time);
}

// Each life of the identity that is in the window.
static struct sxt_error *add_lives(struct arrow_search *search, const struct sxt_graph *graph,
                                   enum sxt_object_type type, struct sxt_row row, sxt_follow_fn *follow)
{
    sxt_ns time = own_time(search, row.host, search->viewport.end),
           begin = own_time(search, row.host, search->viewport.begin);
    for (uint32_t last = SXT_NONE; graph && time >= begin;) {
        uint32_t object = sxt_graph_find(graph, row.host, type, row.number, time);
        if (object == SXT_NONE || object == last)
            break;
        if (search->targets.count == MAX_ARROWS) {
            search->found->truncated = true;
            break;
        }
        SXT_TRY(SXT_PUSH(&search->targets, (struct target){graph, object, row, follow}));
        time = sxt_ns_sub(sxt_graph_object(graph, object)->span.begin, 1);
        last = object;
    }
    return NULL;
}

// Messages arrive at threads, any of which may have run on a CPU. So a host's are all taken, once.
static struct sxt_error *add_receiving_threads(struct arrow_search *search, struct sxt_row cpu)
{
    const struct sxt_graph *graph = search->lookup.messages;
    if (SXT_ANY(i, search->targets.count,
                search->targets.items[i].row.kind == SXT_ROW_CPU &&
                    search->targets.items[i].row.host == cpu.host))
        return NULL;
    for (uint32_t object = 0; object < sxt_graph_object_count(graph); object++) {
        if (sxt_graph_object(graph, object)->host != cpu.host)
            continue;
        if (search->targets.count >= MAX_THREADS_OF_CPUS) {
            search->found->truncated = true;
            break;
        }
        SXT_TRY(SXT_PUSH(&search->targets, (struct target){graph, object, cpu, sxt_follow_message}));
    }
    return NULL;
}

static struct sxt_error *add_targets(struct arrow_search *search, enum sxt_arrow_layer layer,
                                     struct sxt_row row)
{
    const struct sxt_world *world = sxt_graphs_world(search->lookup.timeline->graphs);
    const struct sxt_graph *execution = world->execution[row.host];
    if (row.kind == SXT_ROW_THREAD && layer == SXT_LAYER_MESSAGES)
        return add_lives(search, search->lookup.messages, SXT_OBJECT_THREAD, row, sxt_follow_message);
    if (row.kind == SXT_ROW_THREAD)
        return add_lives(search, execution, SXT_OBJECT_THREAD, row,
                         layer == SXT_LAYER_WAKEUPS ? sxt_follow_wakeup : sxt_follow_waking_packet);
    if (row.kind == SXT_ROW_NETWORK && layer == SXT_LAYER_PACKETS)
        return add_lives(search, world->packets, SXT_OBJECT_NETWORK, row, sxt_follow_packet);
    if (row.kind != SXT_ROW_CPU)
        return NULL;
    if (layer == SXT_LAYER_WAKEUPS)
        return add_lives(search, execution, SXT_OBJECT_CPU, row, sxt_follow_wakeup_of_cpu);
    return layer == SXT_LAYER_PACKETS
               ? add_lives(search, world->packets, SXT_OBJECT_RECEIVER, row, sxt_follow_packet)
               : add_receiving_threads(search, row);
}

static struct sxt_error *add_arrow(struct arrow_search *search, const struct target *target,
                                   const struct sxt_edge *edge)
{
    struct sxt_arrow arrow = {.to = target->row};
    SXT_TRY(target->follow(&search->lookup, target->graph, edge, &arrow));
    // On raw clocks an arrow may point backwards.
    bool seen = SXT_MIN(arrow.start, arrow.end) <= search->viewport.end &&
                SXT_MAX(arrow.start, arrow.end) >= search->viewport.begin;
    return arrow.from.kind && arrow.to.kind && seen ? SXT_PUSH(&search->found->list, arrow) : NULL;
}

// Takes the edges that arrive in `span`, and `beyond` more, until it has `most` arrows or has looked enough.
static struct sxt_error *scan(struct arrow_search *search, const struct target *target, struct sxt_span span,
                              size_t beyond, size_t most, bool *finished)
{
    size_t full = search->found->list.count + most;
    const struct sxt_edge *edge;
    *finished = false;
    SXT_TRY(sxt_edge_seek(search->reader, target->object, span.begin, &edge));
    for (size_t looked = 0; edge && (edge->end <= span.end || beyond--); looked++) {
        if (search->found->list.count == full || looked == most * EDGES_PER_ARROW) {
            *finished = edge->end > span.end;
            return NULL;
        }
        SXT_TRY(add_arrow(search, target, edge));
        SXT_TRY(sxt_edge_next(search->reader, &edge));
    }
    *finished = true;
    return NULL;
}

static struct sxt_error *gather(struct arrow_search *search, const struct target *target, size_t most)
{
    if (search->graph != target->graph) {
        sxt_edge_reader_destroy(SXT_TAKE(search->reader));
        SXT_TRY(sxt_edge_reader_create(target->graph, &search->reader));
        search->graph = target->graph;
    }
    struct sxt_span span = {own_time(search, target->row.host, search->viewport.begin),
                            own_time(search, target->row.host, search->viewport.end)};
    size_t before = search->found->list.count, stretches = SXT_MAX(most / SAMPLE_SHARE, (size_t)1);
    bool finished = false;
    uint64_t edges;
    SXT_TRY(sxt_edge_estimate(search->reader, target->object, span, &edges));
    if (edges <= 2 * most * EDGES_PER_ARROW) // With more, a scan would only be thrown away.
        SXT_TRY(scan(search, target, span, EDGES_PAST_THE_END, most, &finished));
    if (finished)
        return NULL;
    search->found->truncated = true;
    search->found->list.count = before;
    span = sxt_span_intersection(span, sxt_graph_object(target->graph, target->object)->span);
    sxt_i128 width = (sxt_i128)span.end - span.begin + 1;
    for (size_t i = 0; i < stretches; i++) {
        struct sxt_span stretch = {
            sxt_ns_clamp(span.begin + width * (sxt_i128)i / (sxt_i128)stretches),
            sxt_ns_clamp(span.begin + width * (sxt_i128)(i + 1) / (sxt_i128)stretches - 1)};
        SXT_TRY(scan(search, target, stretch, 0, 1, &finished));
    }
    return NULL;
}

struct sxt_error *sxt_arrows_find(struct sxt_arrows *arrows, struct sxt_timeline *timeline,
                                  const struct sxt_arrow_choice *choice)
{
    SXT_AUTO(arrow_search)
    struct arrow_search search = {.lookup.timeline = timeline, .viewport = choice->viewport, .found = arrows};
    if (choice->layer == SXT_LAYER_MESSAGES)
        SXT_TRY(sxt_timeline_messages(timeline, &choice->messages, &arrows->spare, &search.lookup.messages));
    for (size_t i = 0; i < choice->rows.count; i++)
        SXT_TRY(add_targets(&search, choice->layer, choice->rows.items[i]));
    for (size_t i = 0; i < search.targets.count; i++) {
        // What earlier rows did not use goes to later ones.
        size_t share = (MAX_ARROWS - arrows->list.count) / (search.targets.count - i);
        SXT_TRY(gather(&search, &search.targets.items[i],
                       SXT_MIN(share, (search.viewport.pixels - 1) / PIXELS_PER_ARROW + 1)));
        SXT_TRY(sxt_timeline_check(timeline));
    }
    return NULL;
}

void sxt_arrows_deinit(struct sxt_arrows *arrows)
{
    free(arrows->list.items);
    sxt_graph_file_deinit(&arrows->spare);
}
