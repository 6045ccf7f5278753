// arrows: the edges that arrive at some rows. While a row's are few it gets them all, and otherwise one from
// each of some equal stretches, so the cost follows rows and pixels.
#include "server/arrows.h"

#include "index/clocks.h"
#include "index/question_graph.h"

enum {
    MAX_ARROWS = 4000,
    PIXELS_PER_ARROW = 4,
    SAMPLE_SHARE = 4,     // A sample is this much thinner than the most that a row may have.
    EDGES_PER_ARROW = 32, // Most of a thread's edges are its own states.
    EDGES_PAST_THE_END = 32,
    MAX_THREADS_OF_CPUS = 200,
};

enum layer { WAKEUPS, PACKETS, MESSAGES };

// An object whose edges may make arrows to a row.
struct target {
    const struct sxt_graph *graph;
    uint32_t object;
    struct sxt_row row;
    sxt_aim_fn *aim;
};

struct quiver {
    struct sxt_archer archer;
    struct sxt_viewport viewport;
    SXT_ARRAY(struct target) targets;
    SXT_ARRAY(struct sxt_arrow) arrows;
    struct sxt_edge_reader *reader; // For `graph`.
    const struct sxt_graph *graph;
    bool truncated;
};

static void quiver_cleanup(struct quiver *quiver)
{
    sxt_archer_deinit(&quiver->archer);
    sxt_edge_reader_destroy(quiver->reader);
    free(quiver->targets.items);
    free(quiver->arrows.items);
}

static sxt_ns own_time(const struct quiver *quiver, uint32_t host, sxt_ns time)
{
    return sxt_host_own_time(&quiver->archer.call->set->hosts[host], time);
}

// Each life of the identity that is in the window.
static struct sxt_error *add_lives(struct quiver *quiver, const struct sxt_graph *graph,
                                   enum sxt_object_type type, struct sxt_row row, sxt_aim_fn *aim)
{
    sxt_ns time = own_time(quiver, row.host, quiver->viewport.end),
           begin = own_time(quiver, row.host, quiver->viewport.begin);
    for (uint32_t last = SXT_NONE; graph && time >= begin;) {
        uint32_t object = sxt_graph_find(graph, row.host, type, row.number, time);
        if (object == SXT_NONE || object == last)
            break;
        if (quiver->targets.count == MAX_ARROWS) {
            quiver->truncated = true;
            break;
        }
        SXT_TRY(SXT_PUSH(&quiver->targets, (struct target){graph, object, row, aim}));
        time = sxt_ns_sub(sxt_graph_object(graph, object)->span.begin, 1);
        last = object;
    }
    return NULL;
}

// Messages arrive at threads, any of which may have run on a CPU. So a host's are all taken, once.
static struct sxt_error *add_receiving_threads(struct quiver *quiver, struct sxt_row cpu)
{
    const struct sxt_graph *graph = quiver->archer.messages;
    for (size_t i = 0; i < quiver->targets.count; i++)
        if (quiver->targets.items[i].row.kind == SXT_ROW_CPU && quiver->targets.items[i].row.host == cpu.host)
            return NULL;
    for (uint32_t object = 0; object < sxt_graph_object_count(graph); object++) {
        if (sxt_graph_object(graph, object)->host != cpu.host)
            continue;
        if (quiver->targets.count >= MAX_THREADS_OF_CPUS) {
            quiver->truncated = true;
            break;
        }
        SXT_TRY(SXT_PUSH(&quiver->targets, (struct target){graph, object, cpu, sxt_aim_message}));
    }
    return NULL;
}

static struct sxt_error *add_targets(struct quiver *quiver, enum layer layer, struct sxt_row row)
{
    const struct sxt_world *world = sxt_graphs_world(quiver->archer.call->graphs);
    const struct sxt_graph *execution = world->execution[row.host];
    if (row.kind == SXT_ROW_THREAD && layer == MESSAGES)
        return add_lives(quiver, quiver->archer.messages, SXT_OBJECT_THREAD, row, sxt_aim_message);
    if (row.kind == SXT_ROW_THREAD)
        return add_lives(quiver, execution, SXT_OBJECT_THREAD, row,
                         layer == WAKEUPS ? sxt_aim_wakeup : sxt_aim_waking_packet);
    if (row.kind == SXT_ROW_NETWORK && layer == PACKETS)
        return add_lives(quiver, world->packets, SXT_OBJECT_NETWORK, row, sxt_aim_packet);
    if (row.kind != SXT_ROW_CPU)
        return NULL;
    if (layer == WAKEUPS)
        return add_lives(quiver, execution, SXT_OBJECT_CPU, row, sxt_aim_wakeup_of_cpu);
    return layer == PACKETS ? add_lives(quiver, world->packets, SXT_OBJECT_RECEIVER, row, sxt_aim_packet)
                            : add_receiving_threads(quiver, row);
}

static struct sxt_error *shoot(struct quiver *quiver, const struct target *target,
                               const struct sxt_edge *edge)
{
    struct sxt_arrow arrow = {.to = target->row};
    SXT_TRY(target->aim(&quiver->archer, target->graph, edge, &arrow));
    // On raw clocks an arrow may point backwards.
    bool seen = SXT_MIN(arrow.start, arrow.end) <= quiver->viewport.end &&
                SXT_MAX(arrow.start, arrow.end) >= quiver->viewport.begin;
    return arrow.from.kind && arrow.to.kind && seen ? SXT_PUSH(&quiver->arrows, arrow) : NULL;
}

// Takes the edges that arrive in `span`, and `beyond` more, until it has `most` arrows or has looked enough.
static struct sxt_error *scan(struct quiver *quiver, const struct target *target, struct sxt_span span,
                              size_t beyond, size_t most, bool *finished)
{
    size_t full = quiver->arrows.count + most;
    const struct sxt_edge *edge;
    *finished = false;
    SXT_TRY(sxt_edge_seek(quiver->reader, target->object, span.begin, &edge));
    for (size_t looked = 0; edge && (edge->end <= span.end || beyond--); looked++) {
        if (quiver->arrows.count == full || looked == most * EDGES_PER_ARROW) {
            *finished = edge->end > span.end;
            return NULL;
        }
        SXT_TRY(shoot(quiver, target, edge));
        SXT_TRY(sxt_edge_next(quiver->reader, &edge));
    }
    *finished = true;
    return NULL;
}

static struct sxt_error *gather(struct quiver *quiver, const struct target *target, size_t most)
{
    if (quiver->graph != target->graph) {
        sxt_edge_reader_destroy(SXT_TAKE(quiver->reader));
        SXT_TRY(sxt_edge_reader_create(target->graph, &quiver->reader));
        quiver->graph = target->graph;
    }
    struct sxt_span span = {own_time(quiver, target->row.host, quiver->viewport.begin),
                            own_time(quiver, target->row.host, quiver->viewport.end)};
    size_t before = quiver->arrows.count, stretches = SXT_MAX(most / SAMPLE_SHARE, (size_t)1);
    bool finished = false;
    uint64_t edges;
    SXT_TRY(sxt_edge_estimate(quiver->reader, target->object, span, &edges));
    if (edges <= 2 * most * EDGES_PER_ARROW) // With more, a scan would only be thrown away.
        SXT_TRY(scan(quiver, target, span, EDGES_PAST_THE_END, most, &finished));
    if (finished)
        return NULL;
    quiver->truncated = true;
    quiver->arrows.count = before;
    span = sxt_span_intersection(span, sxt_graph_object(target->graph, target->object)->span);
    sxt_i128 width = (sxt_i128)span.end - span.begin + 1;
    for (size_t i = 0; i < stretches; i++) {
        struct sxt_span stretch = {
            sxt_ns_clamp(span.begin + width * (sxt_i128)i / (sxt_i128)stretches),
            sxt_ns_clamp(span.begin + width * (sxt_i128)(i + 1) / (sxt_i128)stretches - 1)};
        SXT_TRY(scan(quiver, target, stretch, 0, 1, &finished));
    }
    return NULL;
}

static void put_arrow(struct sxt_call *call, const struct sxt_arrow *arrow)
{
    sxt_ns error = sxt_clocks_error(call->set, call->raw_clocks ? NULL : call->set->solution,
                                    arrow->from.host, arrow->start, arrow->to.host, arrow->end);
    struct sxt_text *out = &call->out;
    char id[SXT_ROW_ID_ROOM];
    sxt_put_open(out, NULL, '{');
    sxt_put_ns(out, "start", arrow->start);
    sxt_put_ns(out, "end", arrow->end);
    sxt_put_string(out, "from_row", sxt_row_id(arrow->from, id));
    sxt_put_string(out, "to_row", sxt_row_id(arrow->to, id));
    sxt_put_int(out, "from_host", arrow->from.host);
    sxt_put_int(out, "to_host", arrow->to.host);
    sxt_put_string(out, "label", arrow->label);
    sxt_put_ns(out, "error", error == SXT_NO_BOUND ? SXT_NO_TIME : error);
    sxt_put_close(out, '}');
}

static struct sxt_error *read_layer(const struct sxt_call *call, enum layer *ret)
{
    static const char *const names[] = {
        [WAKEUPS] = "wakeups", [PACKETS] = "packets", [MESSAGES] = "messages"};
    const char *name = sxt_call_text(call, "layer");
    for (*ret = WAKEUPS; name && *ret <= MESSAGES; ++*ret)
        if (strcmp(name, names[*ret]) == 0)
            return NULL;
    return sxt_fail(SXT_E_USAGE, "layer must be wakeups, packets or messages");
}

static struct sxt_error *answer(struct sxt_call *call)
{
    SXT_AUTO(sxt_graph_file) struct sxt_graph_file spare = {0};
    SXT_AUTO(quiver) struct quiver quiver = {.archer.call = call};
    struct sxt_rows rows;
    enum layer layer;
    SXT_TRY(read_layer(call, &layer));
    SXT_TRY(sxt_call_viewport(call, &quiver.viewport));
    SXT_TRY(sxt_call_rows(call, &rows));
    SXT_TRY(layer == MESSAGES ? sxt_call_messages(call, &spare, &quiver.archer.messages) : NULL);
    for (size_t i = 0; i < rows.count; i++)
        SXT_TRY(add_targets(&quiver, layer, rows.items[i]));
    for (size_t i = 0; i < quiver.targets.count; i++) {
        // What earlier rows did not use goes to later ones.
        size_t share = (MAX_ARROWS - quiver.arrows.count) / (quiver.targets.count - i);
        SXT_TRY(gather(&quiver, &quiver.targets.items[i],
                       SXT_MIN(share, (quiver.viewport.pixels - 1) / PIXELS_PER_ARROW + 1)));
        SXT_TRY(sxt_call_check(call));
    }
    sxt_put_open(&call->out, NULL, '{');
    sxt_put_open(&call->out, "arrows", '[');
    for (size_t i = 0; i < quiver.arrows.count; i++)
        put_arrow(call, &quiver.arrows.items[i]);
    sxt_put_close(&call->out, ']');
    sxt_put_bool(&call->out, "truncated", quiver.truncated);
    sxt_put_close(&call->out, '}');
    return NULL;
}

const struct sxt_route sxt_arrows_route = {.name = "arrows", .needs = SXT_NEEDS_INDEX, .answer = answer};
