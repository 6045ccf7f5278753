#include "sync/forest.h"

#include "base/heap.h"
#include "sync/curve.h"
#include "sync/line.h"

// In a larger group, the reference is chosen by its distances to a sample of this many hosts.
enum { MAX_JUDGES = 256 };

struct edge {
    uint32_t host;
    bool sends, receives; // Whether messages go to that host, and come from it.
    double length;        // Infinite if the link may not be used.
    const struct sxt_link *link;
};

struct host_node {
    struct edge *edges;
    uint32_t edge_count;
    uint32_t loop;       // Shared by hosts that messages can go round; from 1.
    uint32_t downstream; // The latest loop from which messages were found to lead here.
    uint32_t search;     // The latest search that set `distance`.
    double distance, total;
    bool placed;
};

struct host_distance {
    double distance;
    uint32_t host;
};

struct host_graph {
    struct host_node *nodes;
    struct host_distance *heap; // Room for every edge.
    size_t heap_count;
    uint32_t *members, search;
    struct sxt_forest *forest;
};

// A link's uncertainty in ns. Any path of a better kind is shorter than a link of a worse one.
static double length_of(const struct sxt_link *link, enum sxt_fit_method method)
{
    if (link->kind == SXT_LINK_ACCURATE) {
        struct sxt_span span = sxt_link_span(link);
        double width = fmax(sxt_span_width(sxt_link_range(link, span.begin)),
                            sxt_span_width(sxt_link_range(link, span.end)));
        return 1 + fmin(width, 1e11);
    }
    if (method == SXT_FIT_REGRESSION)
        return link->fit.count ? 1 + round(link->scatter) : INFINITY;
    return link->kind == SXT_LINK_PIECEWISE ? 1e13 : link->fit.count ? 1e15 : 1e17;
}

static struct sxt_error *add_edges(struct sxt_fitting *fitting, struct host_node *nodes)
{
    const struct sxt_solution *solution = fitting->solution;
    const struct sxt_link *end = solution->links + solution->link_count;
    struct edge *edges = SXT_TRY_NEW_ARRAY(&fitting->scratch, struct edge, 2 * solution->link_count + 1);
    for (const struct sxt_link *link = solution->links; link < end; link++) {
        nodes[link->from].edge_count++;
        nodes[link->to].edge_count++;
    }
    SXT_EACH_OF(node, nodes, solution->host_count) {
        node->edges = edges;
        edges += node->edge_count;
        node->edge_count = 0;
    }
    for (const struct sxt_link *link = solution->links; link < end; link++) {
        double length = length_of(link, fitting->options->method);
        struct host_node *from = &nodes[link->from], *to = &nodes[link->to];
        from->edges[from->edge_count++] =
            (struct edge){link->to, link->forward > 0, link->backward > 0, length, link};
        to->edges[to->edge_count++] =
            (struct edge){link->from, link->backward > 0, link->forward > 0, length, link};
    }
    return NULL;
}

// Follows messages forwards from `start`; or backwards among the hosts so found, which gives its loop.
static void flood(struct host_graph *graph, uint32_t start, bool forwards)
{
    uint32_t loop = start + 1, count = 0;
    graph->members[count++] = start;
    graph->nodes[start].loop = loop;
    while (count) {
        const struct host_node *node = &graph->nodes[graph->members[--count]];
        SXT_EACH_OF(edge, node->edges, node->edge_count) {
            struct host_node *next = &graph->nodes[edge->host];
            if (next->loop || !(forwards ? edge->sends : edge->receives) ||
                (next->downstream == loop) == forwards)
                continue;
            *(forwards ? &next->downstream : &next->loop) = loop;
            graph->members[count++] = edge->host;
        }
    }
}

static void cut_open_links(struct host_graph *graph, uint32_t host_count, const bool *loose)
{
    for (uint32_t host = 0; host < host_count; host++) {
        if (!graph->nodes[host].loop) {
            flood(graph, host, true);
            flood(graph, host, false);
        }
    }
    for (uint32_t host = 0; host < host_count; host++) {
        const struct host_node *node = &graph->nodes[host];
        SXT_EACH_OF(edge, node->edges, node->edge_count)
            if (!edge->link->fit.count &&
                (loose[host] || loose[edge->host] || graph->nodes[edge->host].loop != node->loop))
                edge->length = INFINITY;
    }
}

static void push(struct host_graph *graph, struct host_distance visit)
{
    SXT_HEAP_ADD(graph->heap, graph->heap_count++, visit, a->distance < b->distance);
    graph->nodes[visit.host].search = graph->search;
    graph->nodes[visit.host].distance = visit.distance;
}

static struct host_distance pop(struct host_graph *graph)
{
    struct host_distance nearest = graph->heap[0];
    graph->heap[0] = graph->heap[--graph->heap_count];
    SXT_HEAP_SIFT(graph->heap, graph->heap_count, 0, a->distance < b->distance);
    return nearest;
}

// Dijkstra's search. It sets the branches, lists the group in `order`, nearest first, and gives its size.
static uint32_t find_paths(struct host_graph *graph, uint32_t root, uint32_t *order)
{
    uint32_t count = 0;
    graph->search++;
    graph->forest->hosts[root] = (struct sxt_branch){root, root, NULL};
    push(graph, (struct host_distance){0, root});
    while (graph->heap_count) {
        struct host_distance visit = pop(graph);
        const struct host_node *node = &graph->nodes[visit.host];
        if (visit.distance > node->distance)
            continue;
        order[count++] = visit.host;
        SXT_EACH_OF(edge, node->edges, node->edge_count) {
            const struct host_node *next = &graph->nodes[edge->host];
            double distance = visit.distance + edge->length;
            if (distance < (next->search == graph->search ? next->distance : INFINITY)) {
                graph->forest->hosts[edge->host] = (struct sxt_branch){root, visit.host, edge->link};
                push(graph, (struct host_distance){distance, edge->host});
            }
        }
    }
    return count;
}

// The host with the least sum of distances to the others; the lowest on a tie.
static uint32_t most_central(struct host_graph *graph, const uint32_t *group, uint32_t count)
{
    for (uint32_t judge = 0; judge < count; judge += 1 + count / (MAX_JUDGES + 1)) {
        find_paths(graph, group[judge], graph->members);
        for (uint32_t i = 0; i < count; i++)
            graph->nodes[group[i]].total += graph->nodes[group[i]].distance;
    }
    uint32_t best = group[0];
    for (uint32_t i = 1; i < count; i++) {
        double lead = graph->nodes[best].total - graph->nodes[group[i]].total;
        if (lead > 0 || (lead == 0 && group[i] < best))
            best = group[i];
    }
    return best;
}

struct sxt_error *sxt_forest_grow(struct sxt_fitting *fitting, const bool *loose, struct sxt_forest *ret)
{
    struct sxt_arena *arena = &fitting->scratch;
    uint32_t host_count = fitting->solution->host_count, told = fitting->options->reference;
    *ret = (struct sxt_forest){.hosts = SXT_TRY_NEW_ARRAY(arena, struct sxt_branch, host_count),
                               .order = SXT_TRY_NEW_ARRAY(arena, uint32_t, host_count)};
    struct host_graph graph = {
        .nodes = SXT_TRY_NEW_ARRAY(arena, struct host_node, host_count),
        .heap = SXT_TRY_NEW_ARRAY(arena, struct host_distance, 2 * fitting->solution->link_count + 1),
        .members = SXT_TRY_NEW_ARRAY(arena, uint32_t, host_count),
        .forest = ret};
    SXT_TRY(add_edges(fitting, graph.nodes));
    cut_open_links(&graph, host_count, loose);

    uint32_t *group = ret->order, largest = 0;
    for (uint32_t host = 0; host < host_count; host++) {
        if (graph.nodes[host].placed)
            continue;
        uint32_t count = find_paths(&graph, host, group);
        bool has_told = told != SXT_NONE && graph.nodes[told].search == graph.search;
        uint32_t root = has_told ? told : most_central(&graph, group, count);
        find_paths(&graph, root, group);
        if (has_told || count > largest) {
            largest = has_told ? host_count : count;
            ret->main_root = root;
        }
        while (count--)
            graph.nodes[*group++].placed = true;
    }
    return NULL;
}
