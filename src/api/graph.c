#include <inttypes.h>

#include "analysis/edges.h"
#include "api/api.h"
#include "index/clocks.h"

struct sextant_graph {
    const struct sxt_set *set;
    struct sxt_graphs *graphs;
    bool packets;

    const struct sxt_graph *walked; // NULL until a seek succeeds.
    struct sxt_edge_reader *reader;
    const struct sxt_edge *edge; // NULL at the end.
    bool given;                  // The caller has had that edge.

    struct sxt_heading heading;
    struct sxt_edge_row cells;
    sextant_row row;
};

static struct sxt_error *open_graph(sextant_graph *graph, const struct sxt_set *set, const char *name)
{
    graph->set = set;
    graph->packets = strcmp(name, "packets") == 0;
    graph->heading = (struct sxt_heading){&sxt_edges_table, sxt_edges_table.columns, SXT_EDGE_COLUMNS};
    graph->row = (sextant_row){&graph->heading, graph->cells.cells};
    if (!graph->packets && strcmp(name, "execution") != 0)
        return sxt_fail(SXT_E_USAGE, "there is no graph '%s'; there are execution and packets", name);
    SXT_TRY(sxt_require_graph(set, graph->packets));
    return sxt_graphs_open(set, NULL, &graph->graphs);
}

sextant_error *sextant_graph_open(const sextant_traces *traces, const char *name, sextant_graph **ret)
{
    sextant_graph *graph = calloc(1, sizeof(*graph));
    struct sxt_error *err = graph ? open_graph(graph, traces->set, name) : sxt_no_memory();
    if (err)
        sextant_graph_close(graph);
    else
        *ret = graph;
    return sxt_public_error(err);
}

void sextant_graph_close(sextant_graph *graph)
{
    if (!graph)
        return;
    sxt_edge_reader_destroy(graph->reader);
    sxt_graphs_destroy(graph->graphs);
    free(graph);
}

static struct sxt_error *find_type(const char *name, enum sxt_object_type *ret)
{
    for (unsigned type = 0; type < SXT_OBJECT_TYPES; type++) {
        *ret = (enum sxt_object_type)type;
        if (strcmp(sxt_object_type_names[type], name) == 0)
            return NULL;
    }
    return sxt_fail(SXT_E_USAGE, "'%s' is not one of thread, cpu, sender, receiver and network", name);
}

// A reader keeps blocks at hand, so it is only replaced on the way to another host's graph.
static struct sxt_error *enter(sextant_graph *graph, const struct sxt_graph *inner)
{
    if (inner == graph->walked)
        return NULL;
    struct sxt_edge_reader *reader;
    SXT_TRY(sxt_edge_reader_create(inner, &reader));
    sxt_edge_reader_destroy(graph->reader);
    graph->reader = reader;
    graph->walked = inner;
    return NULL;
}

static struct sxt_error *seek(sextant_graph *graph, const char *host_name, const char *type_name, int64_t id,
                              sxt_ns time)
{
    graph->edge = NULL;
    graph->given = false;
    uint32_t index;
    enum sxt_object_type type;
    SXT_TRY(sxt_find_host(graph->set, host_name, &index));
    SXT_TRY(find_type(type_name, &type));
    if (index == SXT_NONE)
        return sxt_fail(SXT_E_USAGE, "a host is needed");
    const struct sxt_world *world = sxt_graphs_world(graph->graphs);
    const struct sxt_graph *inner = graph->packets ? world->packets : world->execution[index];
    sxt_ns own_time = sxt_first_own_time(&graph->set->hosts[index], time);
    uint32_t object = inner ? sxt_graph_find(inner, index, type, id, own_time) : SXT_NONE;
    if (object == SXT_NONE)
        return sxt_fail(SXT_E_NOT_FOUND, "the graph has no %s %" PRId64 " on %s", type_name, id, host_name);
    SXT_TRY(enter(graph, inner));
    const struct sxt_edge *edge;
    SXT_TRY(sxt_edge_seek(graph->reader, object, own_time, &edge));
    graph->edge = edge;
    return NULL;
}

sextant_error *sextant_graph_seek(sextant_graph *graph, const char *host, const char *type, int64_t id,
                                  int64_t time)
{
    return sxt_public_error(seek(graph, host, type, id, time));
}

sextant_error *sextant_graph_next(sextant_graph *graph, const sextant_row **ret)
{
    if (!graph->walked)
        return sxt_public_error(sxt_fail(SXT_E_USAGE, "seek an object before asking for its edges"));
    struct sxt_error *err = graph->edge && graph->given ? sxt_edge_next(graph->reader, &graph->edge) : NULL;
    if (err) {
        graph->edge = NULL;
        return sxt_public_error(err);
    }
    graph->given = true;
    if (graph->edge)
        graph->cells = sxt_edge_row(graph->set, graph->walked, graph->edge);
    *ret = graph->edge ? &graph->row : NULL;
    return NULL;
}
